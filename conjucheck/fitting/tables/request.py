"""Which columns to read, and how the file is written."""

import difflib
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import msgspec

from conjucheck.errors import UsageError

MISSING = ("NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "#N/A", ".")
#: The header is looked for among this many rows, unless `header_row` says where it is.
HEADER_ROWS = 100
_NAMES_SHOWN = 30


@dataclass(frozen=True)
class Reading:
    """What a file does not say of itself."""

    delimiter: str | None = None
    decimal: str | None = None
    thousands: str | None = None
    encoding: str = "utf-8"
    header_row: int | None = None
    sheet: str | None = None
    missing: Sequence[str] = MISSING
    date_format: str | None = None

    @classmethod
    def of(cls, options: dict[str, Any]) -> "Reading":
        if options.get("delimiter") in ("tab", "\\t"):
            options = options | {"delimiter": "\t"}
        try:
            return msgspec.convert(options, cls)
        except msgspec.ValidationError as error:
            raise UsageError(str(error).replace("`$.", "`")) from error

    def __post_init__(self) -> None:
        if self.delimiter is not None and (len(self.delimiter) != 1 or self.delimiter in '"\r\n'):
            raise UsageError(f"--delimiter must be one character or tab, not {self.delimiter!r}.")
        if self.decimal not in (None, ".", ","):
            raise UsageError(f"--decimal must be '.' or ',', not {self.decimal!r}.")
        if self.thousands not in (None, ".", ",", " ", "'"):
            raise UsageError(
                f"--thousands must be '.', ',', a space or an apostrophe, not {self.thousands!r}."
            )
        if self.decimal is not None and self.decimal == self.thousands:
            raise UsageError("--decimal and --thousands must differ.")
        if self.header_row is not None and self.header_row < 1:
            raise UsageError(f"--header-row counts from 1, so it can't be {self.header_row}.")
        try:
            "".encode(self.encoding)
        except LookupError as error:
            raise UsageError(f"Unknown --encoding {self.encoding!r}.") from error

    @property
    def mark(self) -> str | None:
        """The decimal mark, if an option settles it."""
        return self.decimal or {".": ",", ",": "."}.get(self.thousands or "")

    @property
    def header_candidates(self) -> range:
        """Positions from 0."""
        if self.header_row is None:
            return range(HEADER_ROWS)
        return range(self.header_row - 1, self.header_row)


@dataclass(frozen=True)
class Wanted:
    """Columns, by the names that the models use.

    `labels` are those that only tell rows apart. An `optional` name is a column if the table has
    one of that name. With `everything`, the other named columns are read too.
    """

    names: tuple[str, ...] = ()
    labels: frozenset[str] = frozenset()
    optional: tuple[str, ...] = ()
    everything: bool = False

    def __or__(self, other: "Wanted") -> "Wanted":
        return Wanted(
            tuple(dict.fromkeys(self.names + other.names)),
            self.labels | other.labels,
            tuple(dict.fromkeys(self.optional + other.optional)),
            self.everything or other.everything,
        )

    def found_in(self, header: Iterable[str]) -> int:
        """How many of the names this row holds."""
        cells = {folded(cell) for cell in header}
        return sum(folded(name) in cells for name in self.names)

    def positions(self, header: Sequence[str], source: str, advice: str = "") -> dict[str, int]:
        """Where each column is. Case counts only if it tells two columns apart."""
        tidy = [tidied(cell) for cell in header]
        found = {name: _position(name, tidy, source, advice) for name in self.names}
        others = [name for name in self.optional if name in tidy]
        if self.everything:
            others += [name for i, name in enumerate(tidy) if name and i not in found.values()]
        return found | {name: _position(name, tidy, source, advice) for name in others}


def tidied(name: str) -> str:
    """Python normalises the names in a formula's code in the same way."""
    return " ".join(unicodedata.normalize("NFKC", name).split())


def folded(name: str) -> str:
    return tidied(name).casefold()


def renamings(positions: dict[str, int], header: Sequence[str]) -> list[str]:
    """A note for each column that was found under another letter case."""
    return [
        f"{name!r} is taken to mean the column {tidied(header[i])!r}."
        for name, i in positions.items()
        if tidied(name) != tidied(header[i])
    ]


def _position(name: str, header: list[str], source: str, advice: str) -> int:
    exact = [i for i, cell in enumerate(header) if cell == tidied(name)]
    found = exact or [i for i, cell in enumerate(header) if folded(cell) == folded(name)]
    if len(found) > 1:
        raise UsageError(
            f"Columns {found[0] + 1} and {found[1] + 1} of {source} are both named {name!r}. "
            "Rename one of them."
        )
    if not found:
        raise UsageError(f"{source} has no column {name!r}.{_hint(name, header)}{advice}")
    return found[0]


def _hint(name: str, header: list[str]) -> str:
    names = {folded(cell): cell for cell in header if cell}
    near = difflib.get_close_matches(folded(name), names, n=1)
    near = near or [key for key in names if key.startswith(folded(name))]
    hint = ""
    if near:
        meant = names[near[0]]
        quoting = "" if meant.isidentifier() else " A formula needs `backticks` around that name."
        hint = f" Did you mean {meant[:60]!r}?{quoting}"
    shown = [repr(cell[:60]) for cell in header if cell]
    more = ", …" if len(shown) > _NAMES_SHOWN else ""
    return f"{hint} Its columns are: {', '.join(shown[:_NAMES_SHOWN]) or 'none'}{more}."
