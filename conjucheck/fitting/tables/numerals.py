"""Numbers as people write them. A spelling with two readings is never given one by default."""

import math
import re
from collections.abc import Iterable
from decimal import Decimal
from functools import cache
from numbers import Real

# "1,234" and "1.234" are each about one or about a thousand.
_TWO_READINGS = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}")
_WITH_SEPARATORS = re.compile(r"[-+−]?[\d.,'\s]*\d([eE][-+]?\d+)?")
_STARTS_AS_A_NUMBER = re.compile(r"[<>≤≥~=(']*\s*[-+−]?\s*[$€£¥]?\s*[-+−]?[.,]?\d")
_INFINITY = re.compile(r"[-+]?inf(inity)?", re.IGNORECASE)


@cache
def _pattern(mark: str | None, thousands: str | None) -> re.Pattern[str]:
    between = r"\s" if thousands == " " else re.escape(thousands or "")
    whole = rf"(\d+|[1-9]\d{{0,2}}({between}\d{{3}})+)" if thousands else r"\d+"
    point = re.escape(mark or "")
    digits = rf"({whole}({point}\d*)?|{point}\d+)" if mark else whole
    return re.compile(rf"[-+−]?{digits}([eE][-+]?\d+)?")


def number(cell: object, mark: str | None, thousands: str | None = None) -> float:
    """The cell's value, or NaN if it isn't a number. Without a `mark`, only whole numbers are."""
    if not isinstance(cell, str):
        return float(cell) if isinstance(cell, Real | Decimal) else math.nan
    if _pattern(mark, thousands).fullmatch(cell):
        plain = "".join(cell.split()).replace(thousands or " ", "")
        return float(plain.replace(",", ".").replace("−", "-"))
    return float(cell) if _INFINITY.fullmatch(cell) else math.nan


def decimal_mark(cells: Iterable[object]) -> str | None:
    """The mark that most of the cells with only one reading use, if there are any."""
    marked = [cell for cell in cells if isinstance(cell, str) and ("." in cell or "," in cell)]
    plain = [cell for cell in marked if not _TWO_READINGS.fullmatch(cell)]
    votes = {mark: sum(map(bool, map(_pattern(mark, None).fullmatch, plain))) for mark in ".,"}
    return max(votes, key=lambda mark: votes[mark]) if any(votes.values()) else None


def resembles_number(cell: object) -> bool:
    """As "12 kg", "$5", "<0.01" and "2020-03-01" do."""
    return not isinstance(cell, str) or bool(_STARTS_AS_A_NUMBER.match(cell))


def advice(cell: object) -> str | None:
    """The options under which this cell would be a number, if any would do."""
    if not isinstance(cell, str) or not _WITH_SEPARATORS.fullmatch(cell):
        return None
    ways, spaced = [], " ".join(cell.split())
    for mark in ".,":
        thousands = next((other for other in ".,' " if other != mark and other in spaced), None)
        if not math.isnan(value := number(cell, mark, thousands)):
            options = f"--decimal {mark!r}" + (f" --thousands {thousands!r}" if thousands else "")
            ways.append(f"{options} if it means {value:.15g}")
    return f"Give {', or '.join(ways)}." if ways else None
