"""The verdict rules, on made-up measurements whose law is known."""

import math
from collections import Counter

import numpy as np
import pytest
from scipy import stats

from conjucheck.oracles.posterior import NoAnswer
from conjucheck.results.records import CaseResult, Check, Pooled, case_verdict
from conjucheck.verdicts import pooling, rounding
from conjucheck.verdicts.grading import grade
from conjucheck.verdicts.retesting import Measurement, Plan, run_checks
from conjucheck.verdicts.trial import case_budget

PLAN = Plan(screening=1e-3, efforts=(1, 4, 4))


def retested(*errors, budget=1e-9):
    def measure(stage):
        if errors[stage] is None:
            raise NoAnswer("no mixing")
        return {"log_evidence": Measurement(errors[stage], 0.0, 1.0)}

    (check,) = run_checks("bridge", measure, PLAN, budget)
    return check


@pytest.mark.parametrize(
    ("errors", "verdict", "retests"),
    [
        ((3.2,), "pass", ()),
        ((3.4, 0.5), "pass", (0.5,)),
        ((3.4, 3.2), "pass", (3.2,)),
        ((3.4, 3.4, 3.2), "pass", (3.4, 3.2)),
        ((3.4, -9.0), "pass", (-9.0,)),
        ((3.4, 3.4, 3.4), "fail", (3.4, 3.4)),
        ((-3.4, -3.4, -3.4), "fail", (-3.4, -3.4)),
        ((9.0, None), "inconclusive", ()),
    ],
)
def test_a_check_fails_only_if_every_fresh_sample_agrees(errors, verdict, retests):
    check = retested(*errors)  # each of the three stages has a rate of 1e-3: 3.29 standard errors
    assert (check.verdict, check.retests, check.claimed) == (verdict, retests, errors[0])
    assert check.tolerance == pytest.approx(stats.norm.isf(5e-4))


def test_checks_share_their_budget():
    def verdicts(count):
        measurements = {f"q{i}": Measurement(3.4, 0.0, 1.0) for i in range(count)}
        return {c.verdict for c in run_checks("mcmc", lambda stage: measurements, PLAN, 1e-9)}

    assert (verdicts(1), verdicts(10)) == ({"fail"}, {"pass"})


def test_false_alarms_stay_within_the_budget():
    rng, plan = np.random.default_rng(0), Plan(screening=0.2, efforts=(1, 1, 1))

    def alarms():
        def measure(stage):
            return {f"q{i}": Measurement(z, 0.0, 1.0) for i, z in enumerate(rng.normal(size=4))}

        return any(c.verdict == "fail" for c in run_checks("mcmc", measure, plan, 0.1))

    # Asking for the same direction three times leaves a quarter of the budget.
    assert np.mean([alarms() for _ in range(2000)]) == pytest.approx(0.025, abs=0.012)


def test_few_degrees_of_freedom_and_an_allowance_widen_the_threshold():
    found = Measurement(0.0, 0.0, 2.0, degrees_of_freedom=4, allowance=0.5)
    assert found.threshold(0.05) == pytest.approx(0.5 + 2 * stats.t.isf(0.025, 4))


def test_the_stated_resolution_is_caught_95_times_in_100():
    assert retested(0.0).resolution == pytest.approx(stats.norm.isf(5e-4) + 1.645)


def test_the_cases_of_an_endless_run_spend_half_the_budget():
    assert sum(case_budget(1e-6, i) for i in range(10**5)) == pytest.approx(5e-7, rel=1e-4)


@pytest.mark.parametrize(
    ("claimed", "nats", "verdict"),
    [
        ([1.0, 2.0], 1e-9, "pass"),
        ([1.0, 2.0009], 1e-9, "pass"),
        ([1.0, 1.9989], 1e-9, "fail"),
        ([1.00001, 2.0], 1e-9, "fail"),
        ([1.0, 2.0], 1.1e-3, "inconclusive"),
        ([1.0, 3.0], 1.1e-3, "fail"),
    ],
)
def test_each_entry_has_its_own_rounding_bound(claimed, nats, verdict):
    reference, bound = np.array([1.0, 2.0]), np.array([1e-6, 1e-3])
    check = rounding.compare("mu_n", "identity", np.array(claimed), reference, bound, nats=nats)
    assert check.verdict == verdict


@pytest.mark.parametrize(
    ("verdicts", "expected"),
    [
        (["pass", "not_run"], "pass"),
        (["pass", "inconclusive"], "inconclusive"),
        (["inconclusive", "fail", "pass"], "fail"),
        (["not_run"], "inconclusive"),
        ([], "inconclusive"),
    ],
)
def test_case_verdict(verdicts, expected):
    assert case_verdict(Check("q", "mcmc", verdict) for verdict in verdicts) == expected


@pytest.mark.parametrize(
    ("counts", "of_pool", "expected"),
    [
        ({"pass": 98, "inconclusive": 2}, "pass", "pass"),
        ({"pass": 97, "inconclusive": 2}, "pass", "inconclusive"),
        ({"pass": 999, "fail": 1}, "pass", "fail"),
        ({"pass": 100}, "fail", "fail"),
        ({"pass": 100}, "inconclusive", "inconclusive"),
        ({}, "pass", "inconclusive"),
    ],
)
def test_run_verdict(counts, of_pool, expected):
    pooled = [Pooled("all", 100, Check("mean", "mcmc", of_pool))]
    assert pooling.run_verdict(Counter(counts), pooled) == expected


def estimates(errors, stated=0.01, family="a", kind="estimator", allowance=0.0):
    """The errors and the allowance are in units of the stated error."""
    return [
        CaseResult(f"{family}{stated}-{i}", "pass", family, {}, 1, 1, 1, kind, [check])
        for i, e in enumerate(errors)
        for check in [
            Check("log_evidence", "bridge", "pass", e * stated, 0, stated, allowance * stated)
        ]
    ]


def pooled_verdicts(first, again):
    pooled = pooling.pool(first, again, 1e-6)
    return {(p.group, p.check.quantity): p.check.verdict for p in pooled}


NOISE = stats.norm.ppf((np.arange(400) + 0.5) / 400)


@pytest.mark.parametrize(
    ("first", "second", "evidence", "error_bars"),
    [
        (NOISE, None, "pass", "pass"),
        (NOISE / 5, None, "pass", "pass"),
        (NOISE + 0.4, NOISE + 0.4, "fail", "pass"),
        (NOISE + 0.3, NOISE, "pass", "pass"),
        (NOISE * 1.3, NOISE * 1.3, "pass", "fail"),
    ],
)
def test_a_pooled_alarm_must_be_confirmed_on_fresh_draws(first, second, evidence, error_bars):
    verdicts = pooled_verdicts(estimates(first), lambda group: estimates(second))
    assert verdicts == {("all", "log_evidence"): evidence, ("all", "error_bars"): error_bars}


def test_a_pooled_alarm_that_is_not_retested_stays_open():
    assert pooled_verdicts(estimates(NOISE + 0.3), None)["all", "log_evidence"] == "inconclusive"


def test_one_vague_estimate_does_not_hide_a_bias_in_the_rest():
    cases = estimates(NOISE + 0.4) + estimates([-0.5], stated=1.0)
    assert pooled_verdicts(cases, lambda group: cases)["all", "log_evidence"] == "fail"


@pytest.mark.parametrize(("bias", "verdict"), [(-0.5, "pass"), (0.5, "fail")])
def test_the_log_of_an_unbiased_estimate_may_be_low_but_not_high(bias, verdict):
    cases = estimates(NOISE + bias, stated=1.0)
    assert pooled_verdicts(cases, lambda group: cases)["all", "log_evidence"] == verdict


def test_errors_that_go_with_their_stated_size_are_not_taken_for_a_bias():
    """As an importance sampler's do: a lucky high weight raises the estimate and its error."""

    def skewed(seed):
        errors = np.random.default_rng(seed).permutation(np.tile(NOISE, 3))
        checks = (Check("log_evidence", "bridge", "pass", e / 100, 0, 2**e / 100) for e in errors)
        return [
            CaseResult(str(i), "pass", "a", {}, 1, 1, 1, "estimator", [c])
            for i, c in enumerate(checks)
        ]

    (pooled,) = (
        p
        for p in pooling.pool(skewed(0), lambda group: skewed(1), 1e-6)
        if p.check.quantity == "log_evidence"
    )
    assert (pooled.check.verdict, len(pooled.check.retests)) == ("pass", 1)


def test_pooling_allows_what_each_case_allows():
    verdicts = pooled_verdicts(estimates(NOISE + 0.3, allowance=0.3), None)
    assert set(verdicts.values()) == {"pass"}


def test_a_bias_in_one_family_is_not_hidden_by_the_opposite_in_another():
    def again(group):
        return estimates(NOISE + {"a": 0.3, "b": -0.3}[group], family=group, kind="formula")

    assert pooled_verdicts(again("a") + again("b"), again) == {
        ("a", "log_evidence"): "fail",
        ("b", "log_evidence"): "fail",
        ("all", "log_evidence"): "pass",
    }


def test_sensitivity_takes_the_sharpest_check_and_the_median_case():
    def case(resolution, verdict="pass"):
        check = Check("log_evidence", "bridge", verdict, resolution=resolution)
        return CaseResult("", verdict, "a", {}, 1, 1, 1, "formula", [check])

    cases = [case(1.0), case(2.0), case(7.0), case(1e-9, "inconclusive")]
    across = Pooled("all", 3, Check("log_evidence", "bridge", "pass", resolution=0.5))
    for pooled, least in [([], 1.0), ([across], 0.5)]:
        (found,) = pooling.sensitivity(cases, pooled)
        assert (found.everywhere, found.in_one_case) == (least, 2.0)


def test_grade():
    found = grade(estimates([1.0, 1.0, 1.0, -3.0], stated=1.0))
    assert (found.bias, found.rmse, found.coverage) == (0, pytest.approx(math.sqrt(3)), 0.75)
    assert grade(estimates([1.0], kind="formula")) is None
