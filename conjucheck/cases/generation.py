"""A run's cases: the one at each index follows from the seed, whatever else is running.

Hypothesis's own search favours simple values and mixes in constants from imported modules. So a
run feeds the strategy uniform bytes through `fuzz_one_input`, which does neither.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from hypothesis import HealthCheck, Phase, Verbosity, given, settings
from hypothesis.database import InMemoryExampleDatabase
from hypothesis.strategies import SearchStrategy

from conjucheck.cases.case import Case
from conjucheck.errors import UsageError

_MOST_TRIES = 2000


def generate(strategy: SearchStrategy[Case], seed: int, index: int) -> Case:
    """The case at `index` of the run with this seed."""
    found: list[Case] = []
    _feed(_as_test(strategy, found.append), seed, index)
    return found[-1]


def shrink(
    strategy: SearchStrategy[Case], seed: int, index: int, fails: Callable[[Case], bool]
) -> Case | None:
    """The plainest case that `fails`, starting from the one at `index`; None if that one passes."""
    failing: list[Case] = []

    def check(case: Case) -> None:
        if fails(case):
            failing.append(case)
            raise _Failing

    test = _as_test(strategy, check)
    for step in (lambda: _feed(test, seed, index), test):
        try:
            step()
        except _Failing:
            continue
        break
    return failing[-1] if failing else None


class _Failing(Exception):
    pass


def _as_test(strategy: SearchStrategy[Case], use: Callable[[Case], None]) -> Any:
    @settings(
        database=InMemoryExampleDatabase(),
        derandomize=False,
        deadline=None,
        phases=[Phase.reuse, Phase.shrink],
        report_multiple_bugs=False,
        suppress_health_check=list(HealthCheck),
        verbosity=Verbosity.quiet,
    )
    @given(strategy)
    def test(case: Case) -> None:
        use(case)

    return test


def _feed(test: Any, seed: int, index: int) -> None:
    rng, run = np.random.default_rng([seed, index]), test.hypothesis.fuzz_one_input
    if not any(run(rng.bytes(512)) is not None for _ in range(_MOST_TRIES)):
        raise UsageError(
            f"No case within the profile's limit on rounding was found in {_MOST_TRIES} tries. "
            "Allow more kinds of design, covariance or prior."
        )
