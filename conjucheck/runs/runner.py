"""A run from start to end: cases, then pooled evidence, then explanations, then the results."""

import platform
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime
from importlib import metadata

import msgspec

from conjucheck.families import FAMILIES
from conjucheck.results.records import FORMAT, CaseResult, Failure, Pooled, Results, SubjectRecord
from conjucheck.results.summary import describe
from conjucheck.runs.folder import Folder
from conjucheck.runs.journal import Header, Journal, Journalled
from conjucheck.runs.settings import Settings
from conjucheck.runs.workers import Workers
from conjucheck.subjects.subject import Subject
from conjucheck.verdicts import pooling
from conjucheck.verdicts.grading import grade

LIBRARIES = ("conjucheck", "numpy", "scipy", "pymc", "pytensor", "nutpie", "numba", "arviz-stats",
             "hypothesis", "python-flint")  # fmt: skip

#: Told what is being done, how much of it is finished, and how much there is.
Progress = Callable[[str, int, int | None], None]


def header(settings: Settings, subject: Subject) -> Header:
    held = {}
    for name in settings.families:
        held |= FAMILIES[name].describe_held(subject.arguments)
    record = SubjectRecord(subject.name, subject.digest, subject.arguments, held)
    versions = {"python": platform.python_version()} | {n: metadata.version(n) for n in LIBRARIES}
    return Header(FORMAT, settings, record, versions)


class Run:
    def __init__(
        self,
        about: Header,
        subject: Subject,
        journal: Journal,
        workers: Workers,
        progress: Progress,
        folder: Folder,
    ) -> None:
        self.about, self.settings, self.subject = about, about.settings, subject
        self._journal, self._workers, self._progress = journal, workers, progress
        self._folder = folder
        self._started = time.monotonic() - journal.elapsed
        self._end, self._notes = self.settings.cases, list[str]()

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._started

    def finish(self) -> Results:
        """Do whatever the journal doesn't hold yet."""
        settings = self.settings
        cases = self._cases()
        counts = Counter({"pass": 0, "fail": 0, "inconclusive": 0})
        kinds = Counter[str | None]()
        for case in cases:
            counts[case.verdict] += 1
            kinds[case.kind] += case.kind is not None
        again = None if counts["fail"] else self._again
        pooled = pooling.pool(cases, again, settings.false_alarm_budget)
        verdict = pooling.run_verdict(counts, pooled)
        kind = kinds.most_common(1)[0][0]
        if settings.is_quick and kind == "formula":
            self._notes.append("Quick mode: only the exact oracles ran, and nothing was sampled.")
        return Results(
            format=FORMAT,
            verdict=verdict,
            seed=settings.seed,
            versions=self.about.versions,
            subject=self.about.subject,
            settings=msgspec.to_builtins(settings),
            command=settings.command(self.subject, len(cases)),
            families={name: FAMILIES[name].title for name in settings.families},
            counts=dict(counts),
            kind=kind,  # type: ignore[arg-type]
            pooled=pooled,
            sensitivity=pooling.sensitivity(cases, pooled),
            grade=grade(cases),
            failures=self._explain(cases, pooled) if verdict == "fail" else [],
            notes=self._notes,
            finished=datetime.now(UTC).isoformat(timespec="seconds"),
            seconds=self.elapsed,
            cases=cases,
        )

    def _cases(self) -> Journalled:
        """The cases up to the first that ends the run, whichever order they finish in."""
        done = len(self._journal)
        total = None if self.settings.time_budget else self._end
        for index, case in self._results(self._indices(), 0):
            if self._ends_the_run(case):
                self._end = min(self._end, index + 1)
            done += 1
            self._progress("Checking cases", min(done, self._end), total)
        if self._end < self.settings.cases and self._ends_the_run(
            self._journal.case(self._end - 1)
        ):
            self._notes.append(f"The run stopped at its first such failure, case {self._end - 1}.")
        return Journalled(self._journal, range(self._end))

    def _indices(self) -> Iterator[int]:
        index, budget = 0, self.settings.time_budget
        while index < self._end:
            if budget and index and self.elapsed > budget and not self._journal.has(index):
                self._end = index
                return
            yield index
            index += 1

    def _ends_the_run(self, case: CaseResult) -> bool:
        """A subject that hangs once would cost the whole timeout again and again."""
        hung = any(check.quantity == "time" for check in case.checks)
        return case.verdict == "fail" and (hung or self.settings.fail_fast)

    def _results(self, indices: Iterator[int], round: int) -> Iterator[tuple[int, CaseResult]]:
        journal = self._journal

        def calls() -> Iterator[tuple[Settings, Subject, int, int]]:
            for index in indices:
                if not journal.has(index, round):
                    yield self.settings, self.subject, index, round
                elif round == 0 and self._ends_the_run(journal.case(index)):
                    self._end = min(self._end, index + 1)

        for (_, _, index, _), case in self._workers.map("conjucheck.runs.job:run_case", calls()):
            journal.add(index, round, self.elapsed, case)
            yield index, case

    def _again(self, group: str) -> Sequence[CaseResult]:
        indices = [i for i in range(self._end) if group in ("all", self.settings.family_at(i))]
        for done, _ in enumerate(self._results(iter(indices), 1), 1):
            self._progress("Confirming a suspected bias on fresh draws", done, len(indices))
        return Journalled(self._journal, indices, 1)

    def _explain(self, cases: Sequence[CaseResult], pooled: list[Pooled]) -> list[Failure]:
        for case in cases:
            if case.verdict == "fail":
                return [
                    Failure(case.id, [describe(c) for c in case.checks if c.verdict == "fail"][:5])
                ]
        return [Failure(None, [describe(p.check) for p in pooled if p.check.verdict == "fail"])]
