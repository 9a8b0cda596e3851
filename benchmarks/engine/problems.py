"""The inputs that the engine is timed on."""

import numpy as np

import closed_form as cf

SMALL, LARGE = (37, 4), (60_000, 35)


def regression(n: int, p: int, design: str = "Gaussian") -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n, p))
    if design == "uncentred":
        X += 10.0
    elif design == "correlated":
        X[:, 1::2] = X[:, ::2] + 0.01 * X[:, 1::2]
    elif design == "mixed":
        X += 0.7 * rng.standard_normal((n, 1)) + rng.uniform(-2, 2, p)
        X *= rng.uniform(0.2, 5, p)
    return X, X @ rng.standard_normal(p) + rng.standard_normal(n)


def mixed(n: int, p: int) -> tuple[np.ndarray, np.ndarray, str]:
    """Columns that are correlated, off centre and in different units; and the size in words."""
    return *regression(n, p, "mixed"), f"{n:,} × {p:,}"


def unequal_groups(n: int) -> np.ndarray:
    return np.cumsum(np.random.default_rng(2).random(n) < 0.1)


def weak_prior(p: int) -> cf.NormalGamma:
    return cf.NormalGamma(np.zeros(p), 0.1 * np.eye(p), 2.0, 1.0)


def answer(X: np.ndarray, y: np.ndarray, prior: cf.Prior, V: object = None) -> object:
    """A fit is lazy, so ask it for the posterior and the evidence."""
    fit = cf.fit(X, y, prior, V)
    return fit.posterior, fit.log_evidence


def asked(fit: cf.Fit) -> object:
    """The same, where the prior may be improper."""
    return fit.posterior, fit.relative_log_evidence
