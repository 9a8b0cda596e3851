"""Inputs with none of the symmetries that hide mistakes, and their answers in ball arithmetic."""

import tracemalloc
from typing import NamedTuple

import numpy as np
from flint import arb, arb_mat, ctx

import closed_form as cf


def positive_definite(rng, size):
    F = rng.normal(size=(size, size))
    return 1.7 * F @ F.T / max(size, 1) + 0.6 * np.eye(size)


def peak_bytes(job):
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


class Problem(NamedTuple):
    X: np.ndarray
    y: np.ndarray
    V: np.ndarray
    mean: np.ndarray
    matrix: np.ndarray

    @property
    def prior(self):
        return cf.NormalGamma(self.mean, self.matrix, 2.7, 1.9)


def problem(n=13, p=3, outcomes=(), seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, p)) + 0.5 + 20 * (np.arange(p) % 2)
    y = X @ rng.normal(size=(p, *outcomes)) / 5 + 1.6 * rng.normal(size=(n, *outcomes)) + 2
    mean = rng.normal(size=(p, *outcomes))
    return Problem(X, y, positive_definite(rng, n), mean, positive_definite(rng, p))


def priors(case):
    """One of each prior for independent outcomes."""
    return {
        "normal-gamma": case.prior,
        "normal-inverse-gamma": cf.NormalInverseGamma(case.mean, case.matrix, 3.2, 0.7),
        "known": cf.KnownVariance(case.mean, case.matrix, 2.3),
        "g": cf.GPrior(7.5, 1.4, 0.6),
        "unit": cf.UnitInformation(),
        "reference": cf.Reference(),
    }


PRIORS = list(priors(problem()))


def wishart_prior(case, seed=1):
    k = case.y.shape[1]
    scale = positive_definite(np.random.default_rng(seed), k)
    return cf.NormalWishart(case.mean, case.matrix, k + 2.4, scale)


class Exact(NamedTuple):
    log_evidence: float
    mean: np.ndarray
    rate: float
    log_det_precision: float


def exact(X, y, prior, V=None):
    """The proof's formulas as printed, at 600 bits."""
    with ctx.workprec(600):
        X, y, mu0, L0 = (_balls(M) for M in (X, y, prior.mean, prior.precision))
        n, a0, b0 = X.nrows(), arb(prior.shape), arb(prior.rate)
        PX, Py = (X, y) if V is None else (_balls(V).solve(X), _balls(V).solve(y))
        Ln = X.transpose() * PX + L0
        mu = Ln.solve(X.transpose() * Py + L0 * mu0)
        squares = y.transpose() * Py + mu0.transpose() * L0 * mu0 - mu.transpose() * Ln * mu
        an, bn = a0 + arb(n) / 2, b0 + squares[0, 0] / 2
        log_det_V = 0 if V is None else _balls(V).det().log()
        gaussian = (L0.det() / Ln.det()).log() - log_det_V - n * (2 * arb.pi()).log()
        evidence = gaussian / 2 + an.lgamma() - a0.lgamma() + a0 * b0.log() - an * bn.log()
        assert evidence.rad() < 1e-30
        mean = np.array([float(entry) for entry in mu.entries()])
        return Exact(float(evidence), mean, float(bn), float(Ln.det().log()))


def _balls(M):
    return arb_mat(np.reshape(M, (len(M), -1)).tolist())
