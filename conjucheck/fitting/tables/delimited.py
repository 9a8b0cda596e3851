"""CSV and TSV files, read by DuckDB.

DuckDB chooses the delimiter, and nothing else. Left to itself it takes a row that starts with # for
a comment, and rows of another width at the top for a title, and drops both without a word.
"""

import csv
import itertools
import math
import re
import tempfile
from collections.abc import Container, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import duckdb
import numpy as np
import pandas as pd

from conjucheck.errors import UsageError
from conjucheck.fitting.tables import numerals
from conjucheck.fitting.tables.request import Reading, Wanted, folded, renamings
from conjucheck.fitting.tables.table import Table

_SAMPLE_LINES = 200
_WRAPPED_LINES = 20
_BLOCK_CHARACTERS = 2**16
_OFFLINE: Any = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
_DIALECT = """header = true, quote = '"', escape = '"', comment = '', hive_partitioning = false"""


@dataclass(frozen=True)
class _Header:
    """It takes up the lines from `start` to before `stop`, counted from 0."""

    start: int
    stop: int
    delimiter: str
    cells: list[str]


@dataclass(frozen=True)
class _Body:
    """The rows, copied to `path`. `lines` are their line numbers in the user's file."""

    path: Path
    header: _Header
    lines: np.ndarray
    has_underscores: bool
    notes: list[str]


def read(path: Path, wanted: Wanted, reading: Reading) -> Table:
    with text_file(path, reading) as file, _database() as (database, scratch):
        count = reading.header_candidates.stop + _SAMPLE_LINES
        head = [line.removeprefix("\ufeff") for line in itertools.islice(file, count)]
        header = _header(database, scratch, head, wanted, reading, path.name)
        positions = wanted.positions(header.cells, path.name, _advice(header))
        blocks = iter(lambda: file.read(_BLOCK_CHARACTERS) + file.readline(), "")
        body = _copy_rows(itertools.chain(head[header.stop :], blocks), header, scratch)
        sample = _sample(head[header.stop :], header, reading)
        mark = reading.mark or _decimal_mark(sample, positions.values(), header.delimiter)
        texts = {positions[name] for name in wanted.labels & positions.keys()}
        texts |= {i for i in positions.values() if not _all_numbers(sample[i], mark)}
        try:
            found = _columns(database, body, set(positions.values()), texts, mark, reading)
        except duckdb.InvalidInputException as error:
            raise _unreadable(error, path.name, body) from error
    columns = {name: found[i] for name, i in positions.items()}
    notes = body.notes + renamings(positions, header.cells)
    notes += [f"The header is line {header.start + 1}."] if header.start else []
    notes += ["Commas are read as decimal marks."] if mark == "," and not reading.mark else []
    rows = len(next(iter(columns.values())))
    if rows == len(body.lines):
        return Table(path.name, columns, body.lines, "line", reading, notes, mark)
    return Table(path.name, columns, np.arange(1, rows + 1), "data row", reading, notes, mark)


@contextmanager
def text_file(path: Path, reading: Reading) -> Iterator[IO[str]]:
    """With any line end as a newline."""
    try:
        with path.open(encoding=reading.encoding) as file:
            yield file
    except UnicodeError as error:
        raise UsageError(
            f"{path.name} is not {reading.encoding} text. Name its encoding: Excel on Windows "
            "writes --encoding cp1252 for CSV, and --encoding utf-16 for Unicode text. "
            "Unpack a compressed file, and save any other kind as CSV, Parquet or xlsx."
        ) from error


@contextmanager
def _database() -> Iterator[tuple[Any, Path]]:
    """DuckDB reads only the scratch file, never a path that could be a pattern or a URL."""
    with tempfile.TemporaryDirectory() as folder, duckdb.connect(config=_OFFLINE) as database:
        database.execute("set enable_progress_bar = false").fetchall()
        # This one turns try_cast into a cast that raises.
        database.execute("set disabled_optimizers = 'type_pushdown'").fetchall()
        yield database, Path(folder, "table.csv")


def delimiter_of(line: str) -> str:
    with _database() as (database, scratch):
        return _sniff(database, scratch, line)


def _sniff(database: Any, scratch: Path, line: str) -> str:
    """From the header alone, where no decimal comma can pass for a delimiter."""
    scratch.write_text(line, encoding="utf-8", newline="")
    query = f"select Delimiter from sniff_csv(?, {_DIALECT}, skip = 0, ignore_errors = true)"
    try:
        return database.execute(query, [str(scratch)]).fetchall()[0][0]
    except duckdb.InvalidInputException as error:
        raise UsageError(
            f"No delimiter suits the line {line.strip()[:60]!r}. Name it with --delimiter."
        ) from error


def _header(
    database: Any, scratch: Path, head: list[str], wanted: Wanted, reading: Reading, source: str
) -> _Header:
    """The first line that holds the most of the wanted names."""
    starts = [i for i in reading.header_candidates if i < len(head) and head[i].strip()]
    if not starts:
        where = f" at line {reading.header_row}" if reading.header_row else ""
        raise UsageError(f"{source} is empty{where}.")
    parts = [folded(name).split(" ")[0] for name in wanted.names]
    likely = [i for i in starts if any(part in folded(head[i]) for part in parts)]
    headers = []
    for start in likely or starts[:1]:
        text, stop = _record(head, start)
        delimiter = reading.delimiter or _sniff(database, scratch, text)
        headers.append(_Header(start, stop, delimiter, next(_split([text], delimiter))))
        if wanted.found_in(headers[-1].cells) == len(wanted.names):
            break
    return max(headers, key=lambda header: wanted.found_in(header.cells))


def _record(head: list[str], start: int) -> tuple[str, int]:
    """A spreadsheet's header may have line breaks inside its quotes."""
    for stop in range(start + 1, start + _WRAPPED_LINES):
        if (text := "".join(head[start:stop])).count('"') % 2 == 0:
            return text, stop
    return head[start], start + 1


def _split(lines: Iterable[str], delimiter: str) -> Iterator[list[str]]:
    try:
        yield from csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    except csv.Error as error:
        raise UsageError(f"The file is not a table: {error}.") from error


def _advice(header: _Header) -> str:
    return (
        f" They come from line {header.start + 1}, split at {header.delimiter!r}; "
        "--header-row and --delimiter change that."
    )


def _copy_rows(blocks: Iterable[str], header: _Header, scratch: Path) -> _Body:
    """Write the lines that hold anything, as UTF-8. Each block is whole lines."""
    empty_line = re.compile(rf'\n(?:[^\S\n]|{re.escape(header.delimiter)}|"")*+(?=\n)')
    empty, count, has_underscores = [], 0, False
    with scratch.open("w", encoding="utf-8", newline="") as copy:
        copy.write(header.delimiter.join("x" * len(header.cells)) + "\n")
        for block in blocks:
            text = f"\n{block}" if block.endswith("\n") else f"\n{block}\n"
            pieces = empty_line.split(text)
            for piece in pieces[:-1]:
                count += piece.count("\n") + 1
                empty.append(count - 1)
            count += pieces[-1].count("\n") - 1
            has_underscores |= "_" in block
            copy.write("".join(pieces)[1:])
    rows, first = np.delete(np.arange(count), empty), header.stop + 1
    inside = [first + row for row in empty if len(rows) and row < rows[-1]]
    notes = [f"Empty lines skipped: {len(inside):,}, from line {inside[0]}."] if inside else []
    return _Body(scratch, header, first + rows, has_underscores, notes)


def _sample(lines: list[str], header: _Header, reading: Reading) -> list[set[str]]:
    """The first values of each column."""
    width = len(header.cells)
    rows = [row for row in _split(lines, header.delimiter) if len(row) >= width]
    return [{row[i].strip() for row in rows} - {"", *reading.missing} for i in range(width)]


def _decimal_mark(sample: list[set[str]], used: Iterable[int], delimiter: str) -> str | None:
    """Semicolons come from places where 1.234 may be a thousand, so they leave the mark open."""
    mark = numerals.decimal_mark(cell for i in used for cell in sample[i])
    mark = mark or numerals.decimal_mark(cell for column in sample for cell in column)
    return mark or (None if delimiter == ";" else ".")


def _all_numbers(cells: set[str], mark: str | None) -> bool:
    return not any(math.isnan(numerals.number(cell, mark)) for cell in cells)


def _columns(
    database: Any, body: _Body, used: set[int], texts: set[int], mark: str | None, reading: Reading
) -> dict[int, pd.Series]:
    """As numbers if each cell is plainly one or missing, and otherwise as text, for `Table`."""
    as_written, numbers = {i: f"c{i}" for i in used}, used - texts
    # DuckDB would read the label 1_1 as eleven, and a point as a decimal mark in any file.
    refused = "_" * body.has_underscores + "." * (mark != ".")
    if not refused:
        # A third quicker than casting, but it stops at a cell such as NA.
        with suppress(duckdb.ConversionException):
            return _select(database, body, as_written, numbers)
    casts = {i: _number(f"c{i}", refused, mark, reading) for i in numbers}
    found = _select(database, body, as_written | casts)
    doubtful = {i: as_written[i] for i in numbers if np.isinf(found[i]).any()}
    return found | _select(database, body, doubtful) if doubtful else found


def _number(cell: str, refused: str, mark: str | None, reading: Reading) -> str:
    """SQL for the cell's value: NaN if it is missing, and infinity if it is not a number."""
    plain = f"replace({cell}, ',', '.')" if mark == "," else cell
    doubt = " or ".join(f"contains({cell}, '{sign}')" for sign in refused) or "false"
    missing = ", ".join(str(duckdb.ConstantExpression(text)) for text in ["", *reading.missing])
    value = f"case when {doubt} then null else try_cast({plain} as double) end"
    other = f"case when trim({cell}) not in ({missing}) then 'inf' else 'nan' end"
    return f"coalesce({value}, ({other})::double)"


def _select(
    database: Any, body: _Body, expressions: dict[int, str], numbers: Container[int] = ()
) -> dict[int, pd.Series]:
    width = len(body.header.cells)
    types = {f"c{i}": "DOUBLE" if i in numbers else "VARCHAR" for i in range(width)}
    source = f"read_csv(?, auto_detect = false, {_DIALECT}, delim = ?, columns = {types})"
    selected = ", ".join(f"{sql} as v{i}" for i, sql in expressions.items())
    parameters = [str(body.path), body.header.delimiter]
    result = database.execute(f"select {selected} from {source}", parameters).fetchnumpy()
    return {i: pd.Series(result[f"v{i}"], copy=False) for i in expressions}


def _unreadable(error: Exception, source: str, body: _Body) -> UsageError:
    text, header, place = str(error), body.header, source
    if line := re.search(r"on Line: (\d+)", text):
        place = f"Line {body.lines[min(int(line[1]) - 2, len(body.lines) - 1)]} of {source}"
    if "Expected Number of Columns" in text:
        shown = re.search(r"Original Line: (.{0,60})", text)
        return UsageError(
            f"{place} does not have the header's {len(header.cells)} fields, split at "
            f"{header.delimiter!r}: {shown[1] if shown else ''!r}. Remove it if it is a note, put "
            "quotes around a field that holds the delimiter, or name another with --delimiter."
        )
    cause = text.partition("Possible")[0].strip().splitlines()[-1]
    return UsageError(f"{place} can't be read as a table: {cause[:200]}")
