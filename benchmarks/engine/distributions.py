"""Posteriors and predictions, beside SciPy and statsmodels."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
from scipy import linalg, signal, stats
from statsmodels.regression.linear_model import OLS

import closed_form as cf
from benchmarks.engine.problems import LARGE, SMALL, mixed, weak_prior
from benchmarks.timing import Race


def predictions(n: int, p: int) -> Iterator[Race]:
    X, y, size = mixed(n, p)
    fit, theirs = cf.fit(X, y, cf.Reference()), OLS(y, X).fit()
    for method, noisy in ((fit.predict, True), (fit.predict_mean, False)):
        yield Race(
            f"`{method.__name__}` and `interval`",
            size,
            lambda method=method: method(X).interval(),
            "statsmodels' `get_prediction`",
            lambda noisy=noisy: theirs.get_prediction(X).conf_int(obs=noisy),
        )
    yield Race(
        "`predict_plug_in` and `interval`",
        size,
        lambda: fit.predict_plug_in(X).interval(),
        "`X @ β` and `stats.t.interval`",
        lambda: np.add.outer(stats.t.interval(0.95, n - p), X @ theirs.params),
    )


def forecasts(n: int, m: int) -> Iterator[Race]:
    (X, y, _), V = mixed(n + m, 4), cf.covariance.AR1(n + m, 0.6).dense()
    fit, root = cf.fit(X[:n], y[:n], weak_prior(4), V[:n, :n]), linalg.cholesky(V[:n, :n])
    yield Race(
        "`predict` with `V_cross`",
        f"{m} rows from {n:,}",
        lambda: fit.predict(X[n:], V[n:, n:], V[n:, :n]).interval(),
        "solving V's factor for `V_cross`",
        partial(linalg.solve_triangular, root, V[:n, n:], "T", check_finite=False),
    )


def student(m: int, draws: int) -> Iterator[Race]:
    X, y, _ = mixed(m, 4)
    fit, size = cf.fit(X, y, weak_prior(4)), f"{m:,} rows"
    t = fit.predict(X)
    F, parameters = t.factor, (t.mean, t.scale, t.df)
    yield Race("`StudentT.scale`", size, lambda: replace(t).scale, "`F @ F.T`", lambda: F @ F.T)
    each, whole = (t.df, t.mean, t.marginal_scale), "`stats.multivariate_t`"
    yield Race("`StudentT.marginals`", size, t.marginals, "`stats.t`", partial(stats.t, *each))
    yield Race("`StudentT.joint`", size, t.joint, whole, partial(stats.multivariate_t, *parameters))
    peer = partial(stats.multivariate_t.logpdf, y, *parameters)
    yield Race("`StudentT.log_density`", size, partial(t.log_density, y), whole, peer)
    rng = np.random.default_rng(0)
    ours, size = partial(t.sample, draws, rng=rng), f"{size}, {draws:,} draws"
    peer = partial(stats.multivariate_t.rvs, *parameters, draws, rng)
    yield Race("`StudentT.sample`", size, ours, whole, peer)
    yield Race(
        "`StudentT.sample` with AR(1) noise",
        size,
        partial(fit.predict(X, cf.covariance.AR1(m, 0.6)).sample, draws, rng=rng),
        "`lfilter` of normal draws",
        lambda: signal.lfilter([0.8], [1, -0.6], rng.standard_normal((draws, m))),
    )


def normal_gamma(p: int, count: int) -> Iterator[Race]:
    X, y, _ = mixed(10 * p, p)
    posterior, rng = cf.fit(X, y, weak_prior(p)).posterior, np.random.default_rng(0)
    mean, covariance, shape = posterior.mean, posterior.covariance, posterior.shape
    size, draws = f"p = {p}, {count:,} draws", posterior.sample(count, rng=0)
    beta, tau, scale = draws.coefficients, draws.noise_precision, 1 / posterior.rate

    def sample() -> np.ndarray:
        unit = rng.multivariate_normal(0 * mean, covariance, count, method="cholesky")
        return mean + unit / np.sqrt(rng.gamma(shape, scale, (count, 1)))

    def log_density() -> np.ndarray:
        unit = (beta - mean) * np.sqrt(tau)[:, None]
        normal = stats.multivariate_normal.logpdf(unit, cov=covariance) + p / 2 * np.log(tau)
        return normal + stats.gamma.logpdf(tau, shape, scale=scale)

    ours = partial(posterior.sample, count, rng=rng)
    yield Race("`NormalGamma.sample`", size, ours, "NumPy's normal and gamma", sample)
    ours = partial(posterior.log_density, beta, tau)
    yield Race("`NormalGamma.log_density`", size, ours, "SciPy's normal and gamma", log_density)

    def interval() -> object:
        variances = np.linalg.inv(posterior.precision).diagonal() / (shape * scale)
        return stats.t.interval(0.95, 2 * shape, mean, np.sqrt(variances))

    size = f"p = {p}"
    yield Race("`NormalGamma.interval`", size, posterior.interval, "`inv` and `stats.t`", interval)
    ours, peer = posterior.to_normal_inverse_gamma, partial(np.linalg.inv, posterior.precision)
    yield Race("`to_normal_inverse_gamma`", size, ours, "`inv`", peer)


def normal_wishart(p: int, k: int, count: int) -> Iterator[Race]:
    prior = cf.NormalWishart(np.zeros((p, k)), np.eye(p) + 1, k + 3.0, np.eye(k) + 1)
    size, rng = f"p = {p}, {k} outcomes, {count:,} draws", np.random.default_rng(0)
    draws, noise = prior.sample(count, rng=rng), (prior.df, prior.inverse_scale)
    yield Race(
        "`NormalWishart.sample`",
        size,
        partial(prior.sample, count, rng=rng),
        "`stats.invwishart` and normal draws",
        lambda: (stats.invwishart.rvs(*noise, count, rng), rng.standard_normal((count, p, k))),
    )
    T = draws.noise_precision
    ours = partial(prior.log_density, draws.coefficients, T)
    peer = partial(stats.wishart.logpdf, T.T, prior.df, prior.scale)
    yield Race("`NormalWishart.log_density`", size, ours, "`stats.wishart` alone", peer)


def races() -> Iterator[Race]:
    for shape in (SMALL, LARGE):
        yield from predictions(*shape)
    yield from forecasts(37, 5)
    yield from forecasts(1500, 150)
    yield from student(9, draws=10)
    yield from student(600, draws=2000)
    yield from normal_gamma(4, count=10)
    yield from normal_gamma(150, count=10_000)
    yield from normal_wishart(4, 2, count=10)
    yield from normal_wishart(30, 6, count=2000)
