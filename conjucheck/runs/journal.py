"""The journal: a header line, then a line for each case as soon as it is finished."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import msgspec

from conjucheck.cases.files import SavedCase
from conjucheck.results.files import decode, replacing
from conjucheck.results.records import CaseResult, SubjectRecord
from conjucheck.runs.settings import Settings


@dataclass(frozen=True)
class Header:
    """All that the cases' results depend on."""

    format: int
    settings: Settings
    subject: SubjectRecord
    versions: dict[str, str]
    saved: tuple[SavedCase, ...] = ()  # earlier failures, whose indices count up to −1


@dataclass(frozen=True)
class _Entry:
    index: int
    round: int
    elapsed: float  # seconds that the run had taken, over all its sittings
    case: CaseResult


def read_header(path: Path) -> Header:
    with path.open("rb") as file:
        return decode(file.readline(), Header, path, versioned=True)


class Journal:
    """Only where each case lies in the file is kept in memory."""

    def __init__(self, path: Path, header: Header) -> None:
        if not path.exists():
            with replacing(path) as file:
                file.write(msgspec.json.encode(header) + b"\n")
        self.path, self.elapsed = path, 0.0
        self._places: dict[tuple[int, int], tuple[int, int]] = {}
        with path.open("rb") as file:
            end = len(file.readline())
            for line in file:
                if line.endswith(b"\n"):  # otherwise it was cut short, and is written again
                    self._note(decode(line, _Entry, path), end, len(line))
                    end += len(line)
        self._file = path.open("r+b", buffering=0)
        self._file.truncate(end)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._file.close()

    def __len__(self) -> int:
        return len(self._places)

    def has(self, index: int, round: int = 0) -> bool:
        return (index, round) in self._places

    def add(self, index: int, round: int, elapsed: float, case: CaseResult) -> None:
        entry = _Entry(index, round, elapsed, case)
        line = memoryview(msgspec.json.encode(entry) + b"\n")
        start, written = self._file.seek(0, os.SEEK_END), 0
        while written < len(line):  # a short write is followed by the error that caused it
            written += self._file.write(line[written:])
        os.fsync(self._file.fileno())
        self._note(entry, start, len(line))

    def case(self, index: int, round: int = 0) -> CaseResult:
        start, length = self._places[index, round]
        self._file.seek(start)
        return decode(self._file.read(length), _Entry, self.path).case

    def _note(self, entry: _Entry, start: int, length: int) -> None:
        self._places[entry.index, entry.round] = start, length
        self.elapsed = max(self.elapsed, entry.elapsed)


@dataclass(frozen=True)
class Journalled(Sequence[CaseResult]):
    """Cases that are read from the journal as they are asked for."""

    journal: Journal
    indices: Sequence[int]
    round: int = 0

    def __len__(self) -> int:
        return len(self.indices)

    def __getitem__(self, position: Any) -> Any:
        return self.journal.case(self.indices[position], self.round)

    def __iter__(self) -> Iterator[CaseResult]:
        return (self.journal.case(index, self.round) for index in self.indices)
