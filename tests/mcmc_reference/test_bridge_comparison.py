import numpy as np
import pytest
from scipy import special

import mcmc_reference as mr


def estimate(log_evidence, error=0.01, freedom=60):
    return mr.BridgeEstimate(log_evidence, error, freedom, overlap=1.0, evaluations=0)


def test_bayes_factor_against_hand_arithmetic():
    factor = mr.bayes_factor(estimate(-10 + np.log(3), 0.03, np.inf), estimate(-10, 0.04, np.inf))
    assert (factor.value, factor.standard_error) == pytest.approx((3, 0.05))
    assert factor.interval() == pytest.approx(3 * np.exp(np.array([-0.05, 0.05]) * 1.959964))
    assert mr.bayes_factor(estimate(0), estimate(0)).degrees_of_freedom == pytest.approx(120)


def test_probabilities_against_simulated_errors(rng):
    centres, errors, prior = np.array([-5.0, -4, -6]), np.array([0.01, 0.03, 0.02]), [1, 2, 5]
    estimates = dict(zip("abc", map(estimate, centres, errors), strict=True))
    result = mr.model_probabilities(estimates, prior={"c": 5, "a": 1, "b": 2}).values()
    simulated = special.softmax(rng.normal(centres, errors, (100_000, 3)) + np.log(prior), axis=1)
    assert [p.probability for p in result] == pytest.approx(simulated.mean(axis=0), abs=2e-4)
    assert [p.standard_error for p in result] == pytest.approx(simulated.std(axis=0), rel=0.01)


def test_a_clear_winner_keeps_its_error():
    result = mr.model_probabilities({"a": estimate(0, 0.03), "b": estimate(-100, 0.04)})
    errors = [p.standard_error for p in result.values()]
    assert errors == pytest.approx([0.05 * np.exp(-100)] * 2, rel=1e-12, abs=0)


def test_evidences_far_apart():
    near, far = estimate(-10), estimate(-1440)
    assert mr.bayes_factor(near, far).value == np.inf
    assert mr.model_probabilities({"near": near, "far": far})["near"].probability == 1


@pytest.mark.parametrize("prior", [{"a": 1}, {"a": -1, "b": 2}, {"a": 0, "b": 0}, [0.5, 0.5]])
def test_bad_priors_are_refused(prior):
    with pytest.raises(mr.InvalidArgumentError, match="prior"):
        mr.model_probabilities({"a": estimate(0), "b": estimate(1)}, prior)


def test_a_bare_number_cannot_enter_a_bayes_factor():
    with pytest.raises(mr.InvalidArgumentError, match="denominator"):
        mr.bayes_factor(estimate(0), -3.0)
