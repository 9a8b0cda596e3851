"""Spreadsheets, read by calamine. A formula's cell has the value that was last saved."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook

from conjucheck.errors import UsageError, unknown
from conjucheck.fitting.tables.request import Reading, Wanted, renamings
from conjucheck.fitting.tables.table import Table


def read(path: Path, wanted: Wanted, reading: Reading) -> Table:
    sheets = _sheets(path, reading)
    headers = {name: _header(rows, wanted, reading) for name, rows in sheets.items()}
    scores = {name: wanted.found_in(cells) for name, (_, cells) in headers.items()}
    whole = [name for name, score in scores.items() if score == len(wanted.names)]
    if len(whole) > 1:
        raise UsageError(
            f"The sheets {', '.join(map(repr, whole))} of {path.name} all have these columns. "
            "Choose one with --sheet."
        )
    sheet = max(scores, key=lambda name: scores[name])
    (start, cells), rows = headers[sheet], sheets[sheet]
    advice = f" They come from row {start + 1} of sheet {sheet!r}; see --header-row and --sheet."
    positions = wanted.positions(cells, path.name, advice)
    filled = [i for i in range(start + 1, len(rows)) if any(str(c).strip() for c in rows[i])]
    columns = {name: pd.Series([rows[i][j] for i in filled]) for name, j in positions.items()}
    notes = renamings(positions, cells)
    if start or len(sheets) > 1:
        notes.append(f"The header is row {start + 1} of sheet {sheet!r}.")
    if filled and (empty := filled[-1] - start - len(filled)):
        notes.append(f"Empty rows skipped: {empty:,}.")
    return Table(path.name, columns, np.array(filled) + 1, "row", reading, notes)


def _sheets(path: Path, reading: Reading) -> dict[str, list[Any]]:
    try:
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            if reading.sheet is not None and reading.sheet not in book.sheet_names:
                raise unknown("sheet", reading.sheet, book.sheet_names)
            return {
                name: book.get_sheet_by_name(name, load_merged_cells=False).to_python(
                    skip_empty_area=False
                )
                for name in (book.sheet_names if reading.sheet is None else [reading.sheet])
            }
    except CalamineError as error:
        raise UsageError(f"{path.name} can't be read as a workbook: {error}") from error


def _header(rows: list[Any], wanted: Wanted, reading: Reading) -> tuple[int, list[str]]:
    """The first row that holds the most of the wanted names."""
    candidates = [
        (i, [f"{cell:.15g}" if isinstance(cell, float) else str(cell) for cell in rows[i]])
        for i in reading.header_candidates
        if i < len(rows) and any(rows[i])
    ]
    return max(candidates, key=lambda row: wanted.found_in(row[1]), default=(0, []))
