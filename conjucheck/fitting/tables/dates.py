"""Dates in a column. Only ISO 8601 is read from text by default: 01/02/2024 has two readings."""

import re
from collections.abc import Iterable
from datetime import date, datetime

import pandas as pd

from conjucheck.errors import UsageError

_ZONE = re.compile(r"(:\d\d(?:\.\d+)?) ?(?:Z|[-+]\d\d:?(?:\d\d)?)$")


def naive(dates: pd.DatetimeIndex, local: bool) -> pd.DatetimeIndex:
    """In UTC or, if `local`, as the clock and the calendar of their own zone showed them."""
    return dates.tz_localize(None) if local or dates.tz is None else dates.tz_convert(None)


def parsed(cells: Iterable[str | date], spelling: str | None, local: bool) -> pd.DatetimeIndex:
    """As `naive` gives them, with NaT for a cell that is not a date."""
    pattern = spelling or "ISO8601"
    if local:
        cells, pattern = map(_without_zone, cells), pattern.removesuffix("%z").rstrip()
    try:
        dates = pd.to_datetime(list(cells), format=pattern, errors="coerce", utc=True)
    except (ValueError, re.error) as error:
        raise UsageError(f"--date-format {spelling!r} is not a format: {error}.") from error
    return dates.tz_convert(None)


def _without_zone(cell: str | date) -> str | date:
    if isinstance(cell, str):
        return _ZONE.sub(r"\1", cell)
    return cell.replace(tzinfo=None) if isinstance(cell, datetime) else cell
