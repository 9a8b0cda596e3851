"""A table from wherever it is: a file, by its extension, or a data frame."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd

from conjucheck.errors import UsageError
from conjucheck.fitting.tables.request import Reading, Wanted, renamings
from conjucheck.fitting.tables.table import Table

_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
_PARQUET = (".parquet", ".pq")


def read_table(data: Any, wanted: Wanted, reading: Reading, name: str = "the data") -> Table:
    """`name` stands for a frame in messages."""
    if not isinstance(data, str | os.PathLike):
        return _frame(data, wanted, reading, name)
    path = Path(data)
    try:
        if path.suffix.lower() in _PARQUET:
            return _parquet(path, wanted, reading)
        if path.suffix.lower() in _WORKBOOKS:
            from conjucheck.fitting.tables import workbook

            return workbook.read(path, wanted, reading)
        from conjucheck.fitting.tables import delimited

        return delimited.read(path, wanted, reading)
    except OSError as error:
        raise UsageError(f"Can't read {data}: {error.strerror or error}.") from error


def _parquet(path: Path, wanted: Wanted, reading: Reading) -> Table:
    from pyarrow import ArrowException, parquet

    try:
        with path.open("rb") as file:
            stored = parquet.ParquetFile(file)
            header = stored.schema_arrow.names
            positions = wanted.positions(header, path.name)
            found = stored.read(columns=list({header[i] for i in positions.values()}))
        columns = {name: found[header[i]].to_pandas() for name, i in positions.items()}
    except ArrowException as error:
        raise UsageError(f"{path.name} can't be read as Parquet: {error}") from error
    rows = np.arange(1, len(found) + 1)
    return Table(path.name, columns, rows, "row", reading, renamings(positions, header))


def _frame(data: Any, wanted: Wanted, reading: Reading, source: str) -> Table:
    try:
        data = pd.DataFrame(dict(data)) if isinstance(data, Mapping) else data
        if not isinstance(data, pd.DataFrame):
            data = nw.from_native(data).lazy().collect()
    except (TypeError, ValueError) as error:
        raise UsageError(
            f"{source.capitalize()} must be a path, a pandas or Polars frame, or a mapping of "
            f"equally long columns: {error}"
        ) from error
    header = [str(name) for name in data.columns]
    if isinstance(data, pd.DataFrame):
        rows, width = data.index.to_flat_index(), len(header)
        header += [name for name in data.index.names if name in set(wanted.names) - set(header)]
        positions = wanted.positions(header, source.capitalize())
        columns = {
            name: data.iloc[:, i] if i < width else pd.Series(data.index.get_level_values(name))
            for name, i in positions.items()
        }
    else:
        rows, positions = np.arange(len(data)), wanted.positions(header, source.capitalize())
        columns = {name: data[header[i]].to_pandas() for name, i in positions.items()}
    return Table(source, columns, rows, "row", reading, renamings(positions, header))
