"""One pass over a run's cases, which keeps totals and a few numbers a case, but no case."""

import math
import sys
from array import array
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np

from conjucheck.report.case_view import ORDER
from conjucheck.results.measures import Measures, Tally, bounded, measure, share_used
from conjucheck.results.records import CaseResult, Check, Diagnostics, Results

GROUPINGS = ("family", "design", "V", "prior", "hardship")
MOST_ROWS = 12_000
_SAMPLED_PER_WORST = 3
_MOST_DOUBTS = 5


@dataclass
class Quantity:
    """Of all the checks of one quantity by one oracle."""

    counts: Counter[str] = field(default_factory=Counter)
    worst_share: float | None = None


@dataclass
class Sampling:
    """The worst of the diagnostics."""

    cases: int = 0
    draws: int = 0
    rhat: float = 0.0
    effective_size: float = math.inf
    divergences: int = 0
    retried: int = 0

    def add(self, found: Diagnostics) -> None:
        self.cases += 1
        self.draws += found.draws
        self.rhat = max(self.rhat, found.rhat)
        self.effective_size = min(self.effective_size, found.effective_size)
        self.divergences += found.divergences
        self.retried += found.attempts > 1


@dataclass(frozen=True, slots=True)
class Row:
    """A case, as the table of cases has it."""

    id: str
    words: tuple[str, ...]  # its verdict, family, design, V and prior
    numbers: tuple[float | None, ...]  # n, p, the evidence's error, the largest z and share

    @classmethod
    def of(cls, case: CaseResult, measures: Measures) -> "Row":
        kinds = [case.labels.get(name, "") for name in ("design", "V", "prior")]
        evidence = measures.exact or measures.estimate
        figures = [
            evidence and abs(bounded(evidence.error)),
            max(map(abs, measures.evidence_z + measures.posterior_z), default=None),
            measures.worst_share,
        ]
        short = [None if value is None else float(f"{value:.2g}") for value in figures]
        words = map(sys.intern, [case.verdict, case.family, *kinds])
        return cls(case.id, tuple(words), (case.n, case.p, *short))


class Survey:
    def __init__(self, results: Results) -> None:
        self.total, self.sampling = Tally(), Sampling()
        self.groups = {name: defaultdict[str, Tally](Tally) for name in GROUPINGS}
        self.quantities = defaultdict[tuple[str, str], Quantity](Quantity)  # by oracle and name
        self.coverage = Counter[tuple[str, str]]()  # by design and V
        self.n, self.p = set[int](), set[int]()
        self.checks = self.retested = 0
        self.not_run = Counter[str]()  # cases, by oracle
        self.doubts: list[tuple[str, Check]] = []  # from the first few inconclusive cases
        self.evidence_z, self.posterior_z = Histogram(), Histogram()
        self.failures: dict[str, int] = {}  # the positions of the cases that are explained
        self._cases, self._rows, self._severities = results.cases, list[Row](), array("f")
        explained = {failure.case_id for failure in results.failures}
        for position, case in enumerate(results.cases):
            self._add(case, measure(case))
            if case.id in explained:
                self.failures[case.id] = position

    def _add(self, case: CaseResult, measures: Measures) -> None:
        self.total.add(case.verdict, measures)
        for name, value in ({"family": case.family} | case.labels).items():
            if name in self.groups:
                self.groups[name][value].add(case.verdict, measures)
        self.coverage[case.labels.get("design", ""), case.labels.get("V", "")] += 1
        self.n.add(case.n)
        self.p.add(case.p)
        self.evidence_z.add(measures.evidence_z)
        self.posterior_z.add(measures.posterior_z)
        if case.diagnostics:
            self.sampling.add(case.diagnostics)
        self._add_checks(case)
        if len(self._rows) < MOST_ROWS:
            self._rows.append(Row.of(case, measures))
        closeness = math.log10(max(measures.worst_share or 0, 1e-20))
        self._severities.append(closeness - 1000 * ORDER[case.verdict])

    def _add_checks(self, case: CaseResult) -> None:
        self.not_run.update({check.oracle for check in case.checks if check.verdict == "not_run"})
        for check in case.checks:
            if check.verdict == "not_run":
                continue
            self.checks += 1
            self.retested += bool(check.retests)
            quantity = self.quantities[check.oracle, _for_any_index(check.quantity)]
            quantity.counts[check.verdict] += 1
            if (share := share_used(check)) is not None:
                quantity.worst_share = max(share, quantity.worst_share or 0)
        if case.verdict == "inconclusive" and len(self.doubts) < _MOST_DOUBTS:
            self.doubts += [(case.id, c) for c in case.checks if c.verdict != "pass"][:1]

    @property
    def oracles(self) -> set[str]:
        """Those that checked something."""
        return {oracle for oracle, _ in self.quantities} - {"subject"}

    def row(self, position: int) -> Row:
        """Only the first are kept, so that memory doesn't grow with a run."""
        if position < len(self._rows):
            return self._rows[position]
        case = self._cases[position]
        return Row.of(case, measure(case))

    def chosen(self, most: int) -> list[int]:
        """Positions of cases. Any beginning of the list has the worst ones and a random sample."""
        worst = np.argsort(-np.asarray(self._severities), kind="stable")[:most].tolist()
        sample = np.random.default_rng(0).permutation(len(self._severities))[:most].tolist()
        mixed = list(self.failures.values())
        for rank, position in enumerate(worst):
            mixed += [
                position,
                *sample[rank * _SAMPLED_PER_WORST : (rank + 1) * _SAMPLED_PER_WORST],
            ]
        return list(dict.fromkeys(mixed))[:most]


@lru_cache(maxsize=1024)
def _for_any_index(quantity: str) -> str:
    name, bracket, _ = quantity.partition("[")
    return f"{name}[j]" if bracket else name


class Histogram:
    """Of standardised errors. The outer bins take everything beyond them."""

    REACH, PER_UNIT = 5, 4

    def __init__(self) -> None:
        self.counts = [0] * (2 * self.REACH * self.PER_UNIT)

    def add(self, values: list[float]) -> None:
        counts, middle, last = self.counts, self.REACH * self.PER_UNIT, len(self.counts) - 1
        for z in values:
            place = int(z * self.PER_UNIT + middle)
            counts[0 if place < 0 else last if place > last else place] += 1
