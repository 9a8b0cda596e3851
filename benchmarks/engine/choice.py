"""Cross-validation, the evidence procedure, and comparing and averaging models."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
from scipy import special, stats
from sklearn.linear_model import BayesianRidge, RidgeCV

import closed_form as cf
from benchmarks.engine.fits import normal_equations
from benchmarks.engine.problems import LARGE, SMALL, mixed, weak_prior
from benchmarks.timing import Race


def validation(n: int, p: int) -> Iterator[Race]:
    (X, y, size), prior = mixed(n, p), weak_prior(p)
    yield Race(
        "`leave_one_out`",
        size,
        partial(cf.leave_one_out, X, y, prior),
        "scikit-learn's `RidgeCV`",
        partial(RidgeCV([0.1], fit_intercept=False, store_cv_results=True).fit, X, y),
    )
    folds = list(zip(np.array_split(X, 10), np.array_split(y, 10), strict=True))
    yield Race(
        "`cross_validate`",
        f"{size}, 10 folds",
        partial(cf.cross_validate, X, y, prior, folds=10),
        "the normal equations for each fold",
        lambda: [normal_equations(*folds[:i], *folds[i + 1 :]) for i in range(10)],
    )
    ours, peer = partial(cf.maximize_evidence, X, y), BayesianRidge(fit_intercept=False).fit
    yield Race("`maximize_evidence`", size, ours, "`BayesianRidge`", partial(peer, X, y))


def dense_validation(n: int) -> Iterator[Race]:
    (X, y, size), prior = mixed(n, 4), weak_prior(4)
    V = cf.covariance.AR1(n, 0.6).dense()
    for job in (cf.leave_one_out, cf.cross_validate):
        ours, peer = partial(job, X, y, prior, V), partial(np.linalg.inv, V)
        yield Race(f"`{job.__name__}`, dense V", size, ours, "`inv(V)`", peer)


def comparison(n: int, count: int) -> Iterator[Race]:
    X, y, _ = mixed(n, 3)
    fits = [cf.fit(X, y, cf.GPrior(g), offset=True) for g in range(1, count + 1)]
    size, labels = f"{count} fits of {n:,} rows", [i % 3 for i in range(count)]

    def checked(chosen: list[cf.Fit]) -> np.ndarray:
        assert all(np.array_equal(y, y) for _ in chosen[1:])
        return special.softmax([fit.relative_log_evidence for fit in chosen])

    peer = "comparing y, and `softmax`"
    ours = partial(cf.log_bayes_factor, *fits[:2])
    yield Race("`log_bayes_factor`", f"{n:,} rows", ours, peer, partial(checked, fits[:2]))
    ours = partial(cf.model_probabilities, fits)
    yield Race("`model_probabilities`", size, ours, peer, partial(checked, fits))
    ours = partial(cf.family_probabilities, fits, labels)
    yield Race("`family_probabilities`", size, ours, peer, partial(checked, fits))


def averaging(m: int, count: int) -> Iterator[Race]:
    (X, y, _), weights = mixed(m + 30, count), np.full(count, 1 / count)
    fits = [cf.fit(X[:30, :p], y[:30], cf.UnitInformation()) for p in range(1, count + 1)]
    parts = [fit.predict(X[30:, :p]) for p, fit in enumerate(fits, 1)]
    mixture, size = cf.average_predictions(parts, weights), f"{count} models, {m:,} rows"
    means, scales = np.array([[part.mean, part.marginal_scale] for part in parts]).swapaxes(0, 1)
    each, values = (parts[0].df, means, scales), y[30:]
    yield Race(
        "`average_predictions` and `variance`",
        size,
        lambda: cf.average_predictions(parts, weights).variance,
        "`stats.t.var`",
        lambda: weights @ (stats.t.var(*each) + (means - weights @ means) ** 2),
    )
    for name in ("pdf", "cdf"):
        yield Race(
            f"`Mixture.{name}`",
            size,
            lambda name=name: getattr(replace(mixture), name)(values),
            f"`stats.t.{name}`",
            lambda name=name: weights @ getattr(stats.t, name)(values, *each),
        )
    yield Race(
        "`Mixture.interval`",
        size,
        mixture.interval,
        "10 steps an end of `stats.t.cdf`",
        lambda: [weights @ stats.t.cdf(values, *each) for _ in range(20)],
    )


def races() -> Iterator[Race]:
    for shape in (SMALL, LARGE):
        yield from validation(*shape)
    yield from dense_validation(900)
    yield from comparison(37, count=4)
    yield from comparison(20_000, count=200)
    yield from averaging(5, count=3)
    yield from averaging(3000, count=8)
