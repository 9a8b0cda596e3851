"""Densities with known integrals, each with a source of 4 × 1,000 draws."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import nutpie
import pymc as pm
from scipy import integrate, signal, special, stats

import closed_form as cf
from mcmc_reference.bridge.models.coordinates import Coordinates
from mcmc_reference.bridge.models.posterior import posterior_points

CHAINS, LENGTH, BURN_IN = 4, 1000, 50
AUTOCORRELATIONS = (0.0, 0.5, 0.8)


@dataclass(frozen=True)
class Target:
    """`family` names the same density in peer.R, which reads `data`."""

    name: str
    family: str
    data: dict
    log_density: Callable[[np.ndarray], np.ndarray]
    log_evidence: float
    draw: Callable[[int], np.ndarray]  # seed -> (chain, draw, d), by NUTS if there is a model
    draw_cheaply: Callable[[int], np.ndarray]


def by_nuts(model):
    """PyMC's own log density, and a source of draws from nutpie."""
    compiled = nutpie.compile_pymc_model(model)
    coordinates = Coordinates(model, model.free_RVs)

    def draw(seed):
        idata = nutpie.sample(
            compiled, draws=LENGTH, chains=CHAINS, cores=1, seed=seed + 1, progress_bar=False
        )
        return posterior_points(coordinates, idata)

    return coordinates.function(model.logp()), draw


def by_latent_chain(latents, transform):
    """A function of a stationary normal AR(1) chain: exact draws, autocorrelated for most seeds."""

    def draw(seed):
        rho = AUTOCORRELATIONS[seed % len(AUTOCORRELATIONS)]
        shocks = np.random.default_rng(seed).normal(size=(CHAINS, LENGTH, latents))
        shocks[:, 1:] *= np.sqrt(1 - rho**2)
        return transform(signal.lfilter([1], [1, -rho], shocks, axis=1))

    return draw


def by_metropolis(log_density, pilot):
    """Independence Metropolis from a wide Student t, which repeats about half of its draws."""
    pilot = pilot.reshape(-1, pilot.shape[-1])
    proposal = stats.multivariate_t(pilot.mean(axis=0), 1.3 * np.cov(pilot.T), df=5)

    def draw(seed):
        rng = np.random.default_rng(seed)
        points = proposal.rvs(CHAINS * (BURN_IN + LENGTH), random_state=rng)
        weights = log_density(points) - proposal.logpdf(points)
        states, state = [], 0
        for index, bid in enumerate(weights + rng.exponential(size=len(points))):
            state = index if bid > weights[state] else state
            states.append(state)
        return points[np.reshape(states, (CHAINS, -1))[:, BURN_IN:]]

    return draw


def conjugate(n, p):
    """Normal-gamma regression on correlated, uncentred predictors, in (β, log τ)."""
    rng = np.random.default_rng([n, p])
    X = rng.normal(size=(n, p)) + 0.7 * rng.normal(size=(n, 1)) + 0.5
    y = X @ rng.normal(size=p) + 1.5 * rng.normal(size=n)
    with pm.Model() as model:
        tau = pm.Gamma("tau", 2.5, 1.5)
        beta = pm.Normal("beta", 0.25, tau=0.5 * tau, shape=p)
        pm.Normal("y", pm.math.dot(X, beta), tau=tau, observed=y)
    prior = cf.NormalGamma(mean=np.full(p, 0.25), precision=0.5 * np.eye(p), shape=2.5, rate=1.5)
    fit = cf.fit(X, y, prior)
    posterior = fit.posterior
    factor = np.linalg.cholesky(np.linalg.inv(posterior.precision))

    def transform(z):
        tau = special.gammaincinv(posterior.shape, special.ndtr(z[..., :1])) / posterior.rate
        return np.dstack([np.log(tau), posterior.mean + z[..., 1:] @ factor.T / np.sqrt(tau)])

    log_density, nuts = by_nuts(model)
    name, exact = f"conjugate, n = {n}, p = {p}", by_latent_chain(p + 1, transform)
    return Target(name, "conjugate", {"X": X, "y": y}, log_density, fit.log_evidence, nuts, exact)


def pima(folder: Path):
    """Friel and Wyse's second logistic regression, under their wide prior."""
    table = np.genfromtxt(folder / "pima.csv", delimiter=",", names=True, dtype=None)
    columns = np.column_stack([table[name] for name in ("npreg", "glu", "bmi", "ped", "age")])
    X = np.column_stack([np.ones(len(table)), stats.zscore(columns, ddof=1)])
    y = (table["type"] == "Yes").astype(int)
    with pm.Model() as model:
        pm.Bernoulli("y", logit_p=pm.math.dot(X, pm.Normal("b", 0, 10, shape=6)), observed=y)
    cases = json.loads((folder / "pima.json").read_text())["expected"]["cases"]
    (truth,) = (case["log_ml"] for case in cases if (case["tau"], case["model"]) == (0.01, 2))
    log_density, nuts = by_nuts(model)
    cheap = by_metropolis(log_density, nuts(0))
    return Target("Pima, d = 6", "logistic", {"X": X, "y": y}, log_density, truth, nuts, cheap)


def hierarchical(folder: Path):
    """The centred hierarchical normal of bridgesampling's vignettes, with a free mean."""
    y = np.loadtxt(folder / "hierarchical_normal.csv", skiprows=1)
    with pm.Model() as model:
        mu, variance = pm.Normal("mu"), pm.InverseGamma("variance", 1, 1)
        pm.Normal("y", pm.Normal("theta", mu, pm.math.sqrt(variance), shape=len(y)), observed=y)
    expected = json.loads((folder / "hierarchical_normal.json").read_text())["expected"]
    truth = expected["computed"]["log_ml_H1"]
    log_density, nuts = by_nuts(model)
    name, exact = "hierarchical normal, d = 22", by_latent_chain(22, hierarchical_transform(y))
    return Target(name, "hierarchical", {"y": y}, log_density, truth, nuts, exact)


def hierarchical_transform(y):
    """Standard normals -> (μ, log variance, θ), by the variance's marginal on a fine grid."""
    n, grid = len(y), np.linspace(-5, 6, 50_001)
    total = 1 + np.exp(grid)
    quadratic = (y @ y - y.sum() ** 2 / (total + n)) / total
    log_marginal = -grid - np.exp(-grid) - ((n - 1) * np.log(total) + np.log(total + n)) / 2
    cdf = integrate.cumulative_trapezoid(np.exp(log_marginal - quadratic / 2), initial=0)

    def transform(z):
        log_variance = np.interp(special.ndtr(z[..., :1]), cdf / cdf[-1], grid)
        total, kept = 1 + np.exp(log_variance), special.expit(log_variance)
        mu = y.sum() / (total + n) + z[..., 1:2] * np.sqrt(total / (total + n))
        return np.dstack([mu, log_variance, mu + kept * (y - mu) + np.sqrt(kept) * z[..., 2:]])

    return transform


def funnel():
    """Neal's funnel: v ~ N(0, 3²), and nine xᵢ ~ N(0, exp v). v comes last."""

    def log_density(x):
        z, v = x[:, :9] * np.exp(-x[:, 9:] / 2), x[:, 9]
        return -((z * z).sum(axis=1) + 9 * v + v * v / 9) / 2 - 5 * np.log(2 * np.pi) - np.log(3)

    def transform(z):
        return np.concatenate([z[..., :9] * np.exp(1.5 * z[..., 9:]), 3 * z[..., 9:]], axis=-1)

    draw = by_latent_chain(10, transform)
    return Target("funnel, d = 10", "funnel", {}, log_density, 0.0, draw, draw)


def heavy_tailed():
    """A correlated multivariate t with 3 degrees of freedom."""
    factor = np.linalg.cholesky(0.6 ** abs(np.subtract.outer(range(10), range(10))))
    law = stats.multivariate_t(shape=factor @ factor.T, df=3)

    def transform(z):
        return z[..., :10] @ factor.T / np.sqrt(special.chdtri(3, special.ndtr(z[..., 10:])) / 3)

    data, draw = {"A": np.linalg.inv(factor)}, by_latent_chain(11, transform)
    return Target("Student t₃, d = 10", "student", data, law.logpdf, 0.0, draw, draw)


def skewed():
    """Logs of ten exponential variables, turned by a rotation so that no axis holds the skew."""
    rotation = stats.ortho_group.rvs(10, random_state=0)

    def log_density(x):
        u = x @ rotation.T
        return (u - np.exp(u)).sum(axis=1)

    def transform(z):
        return np.log(-special.log_ndtr(z)) @ rotation

    data, draw = {"A": rotation}, by_latent_chain(10, transform)
    return Target("rotated log-gamma, d = 10", "skewed", data, log_density, 0.0, draw, draw)
