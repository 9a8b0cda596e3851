"""Work and memory: only what the job needs, and a refusal where that is too much."""

from types import SimpleNamespace

import numpy as np
import psutil
import pytest

import closed_form as cf
from closed_form import covariance, refinement
from closed_form.algebra import extended
from tests.closed_form.problems import peak_bytes, problem, wishart_prior


@pytest.mark.parametrize("offset", [False, True])
def test_a_tall_design_is_not_copied(offset):
    table = np.random.default_rng(0).normal(size=(60_000, 21)) + 30
    X, y = table[:, 1:], table[:, 0]
    assert peak_bytes(lambda: cf.fit(X, y, cf.Reference(), offset=offset)) < X.nbytes / 4


def test_many_outcomes_are_not_copied():
    rng = np.random.default_rng(0)
    X, Y = rng.normal(size=(400, 2)), rng.normal(size=(400, 4000))
    assert peak_bytes(lambda: cf.fit(X, Y, cf.Reference())) < Y.nbytes / 3


@pytest.mark.parametrize(("n", "mean"), [(100, 100.0), (30_000, 20_000.0)])
def test_an_ordinary_problem_is_not_refined(n, mean, monkeypatch):
    monkeypatch.delattr(extended, "product")
    rng = np.random.default_rng(0)
    X, y = np.c_[np.ones(n), rng.normal(size=(n, 2)) + 2], mean + rng.normal(size=n)
    prior = cf.NormalGamma([mean, 0, 0], np.eye(3), 1, 1)
    assert cf.fit(X, y, prior).posterior.mean[0] == pytest.approx(mean, abs=1)


def test_refinement_stops_once_it_has_converged(monkeypatch):
    passes, gradient = [], refinement._gradient
    monkeypatch.setattr(refinement, "_gradient", lambda *args: passes.append(1) or gradient(*args))
    X, y, *_ = problem()
    cf.fit(X, y + 1e9, cf.Reference(), offset=True)
    assert len(passes) == 1


def test_leave_one_out_refits_only_extreme_rows(monkeypatch):
    X, y, *_ = case = problem()
    monkeypatch.delattr(cf.cross_validation, "_by_refitting")
    for prior in (case.prior, cf.KnownVariance.ridge(3, 1)):
        assert np.isfinite(cf.leave_one_out(X, y, prior).log_evidence)


def test_a_refusal_states_the_memory_needed(monkeypatch):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=1.6e9))
    X, Y, *_ = case = problem(outcomes=(3,))
    X_new, half = np.ones((10_000, 3)), np.arange(20_000) % 2 == 0
    for needed, job in [
        ("2.4", lambda: cf.fit(X, Y[:, 0], cf.Reference()).predict(X_new).scale),
        ("4.0", lambda: cf.fit(X, Y, case.prior).predict(X_new).scale),
        ("8.8", lambda: cf.fit(X, Y, wishart_prior(case)).predict(X_new).scale),
        ("8.0", lambda: cf.fit(X_new.T, Y[:3], cf.Reference())),
        ("1.6", lambda: covariance.require_dense_fits(10_001)),
        ("4.8", lambda: covariance.Covariance._subset(covariance.AR1(20_000, 0.5), half)),
    ]:
        with pytest.raises(cf.TooLargeError, match=f"needs {needed} GB of memory, and 1.6 GB is"):
            job()
    covariance.require_dense_fits(10_000)
