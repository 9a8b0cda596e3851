"""Columns as they were read, and as numbers, labels or times once a model says which it needs."""

import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_complex_dtype, is_datetime64_any_dtype, is_numeric_dtype

from conjucheck.errors import UsageError
from conjucheck.fitting.tables import dates, numerals
from conjucheck.fitting.tables.request import Reading, folded
from conjucheck.results.summary import listed

_EXACT_INTEGERS = 2.0**53
_ROWS_NAMED = 5


@dataclass(frozen=True, eq=False)
class Cells:
    """A column's distinct cells, and each row's place among them (−1 if it is missing)."""

    distinct: np.ndarray
    codes: np.ndarray
    mark: str | None
    thousands: str | None

    @cached_property
    def values(self) -> np.ndarray:
        """Each distinct cell as a number, or NaN."""
        mark = self.mark or numerals.decimal_mark(self.distinct)
        return np.array([numerals.number(cell, mark, self.thousands) for cell in self.distinct])

    def among(self, rows: np.ndarray | slice) -> tuple[np.ndarray, np.ndarray]:
        """Which of the distinct cells these rows have, and each row's place among those."""
        codes = self.codes[rows]
        present = np.bincount(codes, minlength=len(self.distinct)) > 0
        return present, (np.cumsum(present) - 1)[codes]


@dataclass(frozen=True, eq=False)
class Table:
    """`row_names` and `row_word` say where a row is, as in "line 7".

    `kept` selects the rows that the models see. Every method answers for those rows alone.
    """

    source: str
    columns: dict[str, pd.Series]
    row_names: Any
    row_word: str
    reading: Reading
    notes: list[str]
    mark: str | None = None
    kept: np.ndarray | slice = field(default_factory=lambda: slice(None))
    _cells: dict[str, Cells] = field(default_factory=dict, repr=False)

    def __len__(self) -> int:
        return len(self.row_names) if isinstance(self.kept, slice) else len(self.kept)

    def where(self, *rows: int) -> str:
        """Kept rows, by position, as the user would look them up."""
        names = [str(name) for name in np.asarray(self.row_names)[self.kept][list(rows)]]
        return f"{self.row_word}{'s' * (len(rows) > 1)} {listed(names)}"

    def where_some(self, faulty: np.ndarray) -> str:
        rows = np.flatnonzero(faulty)
        more = f" and {len(rows) - _ROWS_NAMED:,} more" if len(rows) > _ROWS_NAMED else ""
        named = self.where(*rows[:_ROWS_NAMED])
        return named.replace(" and ", ", ") + more if more else named

    def missing(self, name: str) -> np.ndarray:
        column = self.columns[name]
        if not (self._is_plain(name) or is_datetime64_any_dtype(column)):
            return self.cells(name).codes[self.kept] < 0
        missing = np.asarray(pd.isna(column.array))
        if self._missing_numbers and self._is_plain(name):
            missing = missing | column.isin(self._missing_numbers).to_numpy(bool)
        return missing[self.kept]

    def complete(self, drop: bool, advice: str) -> "Table":
        """The rows with a value in every column. The others are refused, unless `drop`."""
        incomplete = np.zeros(len(self), bool)
        for name in self.columns:
            missing = self.missing(name)
            if missing.any() and not drop:
                raise UsageError(
                    f"Column {name!r} of {self.source} has a missing value in "
                    f"{self.where_some(missing)}{self._spelling(name, missing)}. {advice}"
                )
            incomplete |= missing
        if incomplete.all():
            raise UsageError(f"Found no {'complete ' * bool(len(self))}rows in {self.source}.")
        if not incomplete.any():
            return self
        note = f"Left out of every model for missing values: {self.where_some(incomplete)}."
        return replace(self, kept=np.flatnonzero(~incomplete), notes=[*self.notes, note])

    def numbers(self, name: str, advice: str = "") -> np.ndarray:
        if self._is_plain(name):
            values = self.columns[name].to_numpy(float, na_value=np.nan)[self.kept]
        else:
            cells = self.cells(name)
            values = cells.values[cells.codes[self.kept]]
        if not (finite := np.isfinite(values)).all():
            cell = self._cell(name, int(np.argmin(finite)))
            raise UsageError(
                f"Column {name!r} of {self.source} must hold finite numbers, but "
                f"{self.where(int(np.argmin(finite)))} has {str(cell)[:60]!r}. "
                + (numerals.advice(cell) or f"Correct it, or list it with --missing.{advice}")
            )
        return values

    def labels(self, name: str, *, as_text: bool | None = None) -> Any:
        """Numbers, so that they sort as such, if that merges no two cells; otherwise text."""
        column = self.columns[name]
        if isinstance(column.dtype, pd.CategoricalDtype) and as_text is None:
            return column.array[self.kept].remove_unused_categories()
        cells = self.cells(name)
        present, codes = cells.among(self.kept)
        values = cells.values[present]
        if as_text is None:
            exact = (np.abs(values) < _EXACT_INTEGERS).all()
            as_text = not exact or len(np.unique(values)) < len(values)
        if as_text:
            texts = [_text(cell) for cell in cells.distinct[present]]
            self._note_look_alikes(name, texts)
            return np.array(texts, object)[codes]
        if not np.isfinite(values).all():
            self.numbers(name)
        return (values.astype(np.int64) if (values % 1 == 0).all() else values)[codes]

    def predictor(self, name: str) -> Any:
        """Numbers, unless the column is categorical by type or holds nothing like a number."""
        if isinstance(self.columns[name].dtype, pd.CategoricalDtype):
            return self.labels(name)
        if not self._is_plain(name):
            cells = self.cells(name)
            present = cells.distinct[cells.among(self.kept)[0]]
            if not any(map(numerals.resembles_number, present)):
                return self.labels(name)
        quoted = name if name.isidentifier() else f"`{name}`"
        return self.numbers(name, f" If the column holds categories, write C({quoted}).")

    def is_numeric(self, name: str) -> bool:
        """Whether its first value is a number, under some decimal mark."""
        first = self._cell(name, 0)
        return self._is_plain(name) or any(
            not np.isnan(numerals.number(first, mark, self.reading.thousands)) for mark in ".,"
        )

    def holds_dates(self, name: str) -> bool:
        """Of a column of times, which are dates or numbers."""
        return self.reading.date_format is not None or not self.is_numeric(name)

    def dates(self, name: str, *, local: bool = False) -> pd.DatetimeIndex:
        """In UTC, unless `local`."""
        if is_datetime64_any_dtype(column := self.columns[name]):
            return dates.naive(pd.DatetimeIndex(column)[self.kept], local)
        cells, stated = self.cells(name), self.reading.date_format
        written = (cell if isinstance(cell, date) else _text(cell) for cell in cells.distinct)
        found = dates.parsed(written, stated, local)[cells.codes[self.kept]]
        if found.hasnans:
            row = int(np.argmax(found.isna()))
            raise UsageError(
                f"Column {name!r} of {self.source} must hold "
                f"{f'dates written as {stated}' if stated else 'numbers, or dates as 2024-01-31'}, "
                f"but {self.where(row)} has {str(self._cell(name, row))[:60]!r}. --date-format "
                "names another spelling, such as %d/%m/%Y for 31/01/2024."
            )
        return found

    def with_values_in(self, names: Iterable[str]) -> "Table":
        """All rows that have these columns, kept or not."""
        whole = replace(self, kept=slice(None))
        missing = sum((whole.missing(name) for name in names), np.zeros(len(whole), bool))
        return replace(self, kept=np.flatnonzero(~missing))

    def cells(self, name: str) -> Cells:
        if name not in self._cells:
            self._cells[name] = self._read_cells(name)
        return self._cells[name]

    def _read_cells(self, name: str) -> Cells:
        try:
            codes, found = pd.factorize(self.columns[name])
        except TypeError as error:
            raise UsageError(f"Column {name!r} of {self.source} holds lists or tables.") from error
        tidy = [_tidy(cell) if isinstance(cell, str) else cell for cell in found.tolist()]
        absent = {"", *self.reading.missing, *self._missing_numbers}
        merged, distinct = pd.factorize(
            pd.Series([None if cell in absent else cell for cell in tidy], dtype=object)
        )
        marks = self.mark or self.reading.mark, self.reading.thousands
        return Cells(distinct.to_numpy(), np.append(merged, -1)[codes], *marks)

    @cached_property
    def _missing_numbers(self) -> list[float]:
        """Codes such as −999."""
        values = [numerals.number(token, self.mark or ".") for token in self.reading.missing]
        return [value for value in values if not np.isnan(value)]

    def _is_plain(self, name: str) -> bool:
        column = self.columns[name]
        return is_numeric_dtype(column) and not is_complex_dtype(column)

    def _note_look_alikes(self, name: str, labels: list[str]) -> None:
        """They may be a slip, or genotypes such as AA and Aa."""
        first: dict[str, str] = {}
        for label in labels:
            if (other := first.setdefault(folded(label).rstrip("."), label)) != label:
                self.notes.append(
                    f"In column {name!r}, {other!r} and {label!r} count as different."
                )
                return

    def _cell(self, name: str, row: int) -> Any:
        cell = self.columns[name].array[row if isinstance(self.kept, slice) else self.kept[row]]
        return cell.strip() if isinstance(cell, str) else cell

    def _spelling(self, name: str, missing: np.ndarray) -> str:
        cell = self._cell(name, int(np.argmax(missing)))
        return f", written {cell!r}" if isinstance(cell, str) and cell else ""


def _tidy(cell: str) -> str:
    """Without padding, and with an accent written in one way."""
    return unicodedata.normalize("NFC", cell.strip("\0").strip())


def _text(cell: object) -> str:
    """A spreadsheet holds the label 7 as 7.0."""
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell)
