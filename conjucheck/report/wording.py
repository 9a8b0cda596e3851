"""How numbers, names and other people's text are written in a report."""

import math
import re
from pathlib import Path

MISSING = "–"
MOST_CHARACTERS = 2000

ORACLES = {
    "arbitrary_precision": "Ball arithmetic",
    "identity": "Bayes identity",
    "mcmc": "NUTS",
    "bridge": "Bridge sampling",
    "smc": "SMC",
    "subject": "No oracle",
}
_LABELS = {
    "ar1": "AR(1)",
    "arma": "ARMA",
    "gaussian": "Gaussian",
    "more_columns_than_rows": "p > n",
    "single_row": "single row",
    "dummy_coded": "dummy-coded",
    "rank_deficient": "rank-deficient",
    "off_centre": "off-centre",
}
_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_FOLDERS = re.compile(
    r"(?:(?<![\w./)\]…~<*])(?<!:(?=//))/(?:[\w.@+~-]+/)+|\b[A-Z]:\\(?:[^\\\n'\"]+\\)+)(?=[\w.])"
)
# Colour codes, and what XML can't hold or a page can't show.
_UNPRINTABLE = re.compile(r"\x1b\[[0-9;]*m|[\x00-\x08\x0b-\x1f\x7f\ud800-\udfff\ufffe\uffff]")


def number(value: float | None, digits: int = 2) -> str:
    """To so many significant digits, with a real minus sign and a power of ten if it needs one."""
    if value is None or math.isnan(value):
        return MISSING
    if math.isinf(value):
        return "∞" if value > 0 else "−∞"
    mantissa, exponent = f"{value:.{digits - 1}e}".split("e")
    if value and not -4 <= int(exponent) < max(digits, 6):
        if digits > 4:
            mantissa = mantissa.rstrip("0").rstrip(".")
        return f"{mantissa}×{power_of_ten(int(exponent))}".replace("-", "−")
    plain = f"{float(f'{mantissa}e{exponent}'):.{max(digits - 1 - int(exponent), 0)}f}"
    if "." in plain and (digits > 4 or not value):
        plain = plain.rstrip("0").rstrip(".")
    return plain.replace("-", "−") if value else "0"


def power_of_ten(exponent: float) -> str:
    return "10" + str(round(exponent)).translate(_RAISED)


def percent(share: float | None, digits: int = 2) -> str:
    return MISSING if share is None else f"{number(100 * share, digits)}%"


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{number(seconds)} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"


def label(name: str) -> str:
    """A kind of design, V or prior, in words."""
    return _LABELS.get(name, name.replace("_", " "))


def oracle(name: str) -> str:
    return ORACLES.get(name, name)


def public(text: object, most: int = MOST_CHARACTERS) -> str:
    """Someone's text, fit to publish: printable, of bounded length and without their folders.

    A path below the working directory becomes relative, so that commands still run from there.
    """
    shown = _UNPRINTABLE.sub("", str(text)[: 4 * most])
    if "/" in shown or "\\" in shown:
        for folder, instead in [(Path.cwd(), ""), (Path.home(), "~/")]:
            if folder != folder.parent:
                start = re.escape(str(folder / "_")[:-1])
                shown = re.sub(rf"(?<![\w./]){start}", instead, shown)
        shown = _FOLDERS.sub("…/", shown)
    return shown if len(shown) <= most else f"{shown[:most]} […]"
