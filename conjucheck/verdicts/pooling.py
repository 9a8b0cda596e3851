"""Evidence pooled over cases, to expose a bias too small for any one of them; the run's verdict.

Each case gives one error per quantity, from its first sample. Under a right claim these have mean
zero, and they are averaged as they are: weighting by estimated errors would bias the mean.
"""

import math
import statistics
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Literal

from conjucheck.oracles.posterior import NoAnswer
from conjucheck.results.records import CaseResult, Check, Pooled, Sensitivity, Verdict
from conjucheck.verdicts.retesting import Measurement, Plan, run_checks

MOST_INCONCLUSIVE = 0.02
FEWEST_POOLED = 5
_PLAN = Plan(screening=1e-4, efforts=(1, 1))
_CAPPED = 16.0  # a squared standardised error counts for no more, so that no case decides alone


@dataclass
class _Sums:
    cases: int = 0
    claimed: float = 0.0
    errors: float = 0.0
    squares: float = 0.0
    variances: float = 0.0
    allowances: float = 0.0

    def add(self, claimed: float, error: float, variance: float, allowance: float) -> None:
        error = min(max(error, -1e100), 1e100)
        self.cases += 1
        self.claimed += claimed
        self.errors += error
        self.squares += error**2
        self.variances += variance
        self.allowances += allowance

    def measurement(self) -> Measurement:
        """The standard error is the stated one, or the cases' own scatter if that is larger."""
        n = self.cases
        scatter = (self.squares - self.errors**2 / n) * n / (n - 1)
        claimed, standard_error = self.claimed / n, math.sqrt(max(self.variances, scatter)) / n
        return Measurement(
            claimed, claimed - self.errors / n, standard_error, n, self.allowances / n
        )


def _contributions(
    case: CaseResult,
) -> Iterator[tuple[str, str, tuple[float, float, float, float]]]:
    for check in case.checks:
        error, stated, allowance = check.error, check.standard_error, check.allowance or 0.0
        if error is None or stated is None or "[" in check.quantity:
            continue
        is_evidence = check.quantity.startswith("log_")
        claimed = 0.0 if is_evidence else check.claimed or 0.0
        yield check.oracle, check.quantity, (claimed, error, stated**2, allowance)
        if case.kind == "estimator" and stated:
            # Honest error bars leave the mean of z² anywhere from 0 to 1.
            z = min(max(abs(error) - allowance, 0) / stated, _CAPPED)
            yield check.oracle, "error_bars", (0.5, 0.5 - min(z**2, _CAPPED), 2.0, 0.5)


def _sum(cases: Iterable[CaseResult]) -> dict[tuple[str, str, str], _Sums]:
    sums: dict[tuple[str, str, str], _Sums] = defaultdict(_Sums)
    for case in cases:
        for oracle, quantity, numbers in _contributions(case):
            for group in ("all", case.family):
                sums[group, oracle, quantity].add(*numbers)
    if len({group for group, _, _ in sums}) == 2:
        sums = {key: found for key, found in sums.items() if key[0] == "all"}
    return {key: found for key, found in sorted(sums.items()) if found.cases >= FEWEST_POOLED}


def pool(
    cases: Iterable[CaseResult], again: Callable[[str], Iterable[CaseResult]] | None, budget: float
) -> list[Pooled]:
    """`again(group)` repeats a group's cases on fresh draws. Without it, an alarm stays open.

    `budget` is the whole run's, of which the pooled checks spend half.
    """
    sums, repeated = _sum(cases), dict[str, Mapping[tuple[str, str, str], _Sums]]()

    def measure(key: tuple[str, str, str], stage: int) -> dict[str, Measurement]:
        if stage == 0:
            return {key[2]: sums[key].measurement()}
        if again is None:
            raise NoAnswer("the run has failed already")
        group = "all" if "all" in repeated else key[0]
        if group not in repeated:
            repeated[group] = _sum(again(group))
        # A group that is repeated alone is all that there is.
        found = repeated[group].get(key if group == "all" else ("all", *key[1:]))
        if found is None:
            raise NoAnswer("too few cases gave an answer the second time")
        return {key[2]: found.measurement()}

    pooled = []
    for key, found in sums.items():
        share = budget / 2 / len(sums)
        (check,) = run_checks(key[1], lambda stage, key=key: measure(key, stage), _PLAN, share)  # type: ignore[misc]
        pooled.append(Pooled(key[0], found.cases, _explained(check)))
    return pooled


def _explained(check: Check) -> Check:
    if check.quantity == "error_bars":
        note = "the mean of (error / stated error)² must not exceed 1"
    elif check.quantity.startswith("log_"):
        note = "with each claim taken as 0"
    else:
        return check
    return replace(check, note=check.note or note)


def run_verdict(counts: Mapping[str, int], pooled: Iterable[Pooled]) -> Verdict:
    verdicts = {entry.check.verdict for entry in pooled}
    if counts["fail"] or "fail" in verdicts:
        return "fail"
    in_doubt = counts["inconclusive"] > MOST_INCONCLUSIVE * sum(counts.values())
    return (
        "inconclusive" if in_doubt or "inconclusive" in verdicts or not counts["pass"] else "pass"
    )


def sensitivity(cases: Iterable[CaseResult], pooled: Iterable[Pooled]) -> list[Sensitivity]:
    """The least error that each oracle would have caught."""

    def about(check: Check) -> tuple[str, Literal["log_evidence", "spread"]]:
        return check.oracle, "log_evidence" if check.quantity == "log_evidence" else "spread"

    resolutions = defaultdict(list)
    for case in cases:
        for check in case.checks:
            if check.resolution is not None and check.verdict != "inconclusive":
                resolutions[about(check)].append(check.resolution)
    across = {
        about(p.check): p.check.resolution
        for p in pooled
        if p.group == "all" and p.check.resolution
    }
    return [
        Sensitivity(*key, min(*found, across.get(key) or math.inf), statistics.median(found))
        for key, found in sorted(resolutions.items())
    ]
