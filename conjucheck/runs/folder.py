"""A run's output folder. It holds one run, which nothing overwrites unasked."""

import itertools
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from filelock import FileLock, Timeout

from conjucheck.errors import UsageError

RUNS = Path("reports", "runs")


@dataclass(frozen=True)
class Folder:
    path: Path

    @property
    def results(self) -> Path:
        return self.path / "results.json"

    @property
    def report(self) -> Path:
        return self.path / "report.html"

    @property
    def journal(self) -> Path:
        return self.path / "journal.jsonl"

    def failing_case(self, number: int) -> Path:
        return self.path / f"failing-case-{number}.json"

    @property
    def outputs(self) -> list[Path]:
        paths = [self.results, self.report, self.journal, *self.path.glob("failing-case-?.json")]
        return [path for path in paths if path.exists()]


@contextmanager
def claim(
    out: Path | str | None, *, resume: bool = False, overwrite: bool = False
) -> Iterator[Folder]:
    """The folder, locked against other runs. Without `out` it is a new one under `reports/runs`."""
    if resume and overwrite:
        raise UsageError("Give resume or overwrite, not both.")
    try:
        folder = Folder(Path(out) if out is not None else _unfinished() if resume else _new())
        folder.path.mkdir(parents=True, exist_ok=True)
        lock = FileLock(folder.path / ".lock", timeout=0)
        lock.acquire()
    except Timeout as error:
        raise UsageError(f"Another run is writing to the output folder {out or RUNS}.") from error
    except OSError as error:
        raise UsageError(
            f"Can't write to the output folder {out or RUNS}: {error.strerror}."
        ) from error
    try:
        if overwrite:
            for path in folder.outputs:
                path.unlink()
        if folder.outputs and not resume:
            finish = "finish it with --resume, " if folder.journal.exists() else ""
            raise UsageError(
                f"The output folder {folder.path} holds another run: {finish}"
                "choose another --out, or replace it with --overwrite."
            )
        yield folder
    finally:
        lock.release()


def _new() -> Path:
    RUNS.mkdir(parents=True, exist_ok=True)
    stamp = datetime.now().strftime("%Y-%m-%d-%H%M%S")
    for number in itertools.count(1):
        path = RUNS / (stamp if number == 1 else f"{stamp}-{number}")
        try:
            path.mkdir()
        except FileExistsError:
            continue
        break
    return path


def _unfinished() -> Path:
    journals = sorted(RUNS.glob("*/journal.jsonl"))
    if not journals:
        raise UsageError(f"No unfinished run is under {RUNS}. Name its folder with --out.")
    return journals[-1].parent
