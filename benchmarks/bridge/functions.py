"""Each public function of the bridge sampler beside its floor.

For `bridge_sample` that is PyMC's own log density, built anew from the model with a warm compiler
cache, and called at as many points.
"""

from functools import partial

import numpy as np
import nutpie
import pymc as pm
from pymc.pytensorf import join_nonshared_inputs
from scipy import special, stats

import mcmc_reference as mr
from benchmarks.timing import Race


def location_and_scale(rng):
    pm.Normal("y", pm.Normal("mu"), pm.HalfNormal("sigma"), observed=rng.normal(size=8))


def grouped_counts(rng):
    X, group = rng.normal(size=(5000, 5)), rng.integers(100, size=5000)
    y = rng.poisson(np.exp(0.5 + 0.4 * rng.normal(size=100)[group] + 0.1 * X.sum(axis=1)))
    level = pm.Normal("level", pm.Normal("mu"), pm.HalfNormal("sigma"), shape=100)
    pm.Poisson("y", pm.math.exp(level[group] + X @ pm.Normal("slopes", shape=5)), observed=y)


MODELS = {
    "normal, 8 rows, d = 2": location_and_scale,
    "hierarchical Poisson, 5,000 rows, d = 107": grouped_counts,
}


def evaluate_with_pymc(model, start, count):
    outputs, point = join_nonshared_inputs(start, [model.logp()], model.value_vars)
    log_density = pm.compile([point], outputs[0], trust_input=True)
    x = np.concatenate([start[value.name].ravel() for value in model.value_vars])
    for _ in range(count):
        log_density(x)


def model_race(size):
    with pm.Model() as model:
        MODELS[size](np.random.default_rng(0))
    compiled = nutpie.compile_pymc_model(model)
    idata = nutpie.sample(compiled, chains=4, cores=1, seed=1, progress_bar=False)
    ours = partial(mr.bridge_sample, model, idata)
    floor = partial(evaluate_with_pymc, model, model.initial_point(), ours().evaluations)
    return Race("`bridge_sample`", size, ours, "PyMC's compiled log density alone", floor)


def density_race(dimension):
    rng = np.random.default_rng(0)
    law = stats.multivariate_t(shape=0.5 + 0.5 * np.eye(dimension), df=20)
    draws = law.rvs(4000, random_state=rng).reshape(4, 1000, dimension)
    ours = partial(mr.bridge_sample_density, law.logpdf, draws)
    count = ours().evaluations
    return Race(
        "`bridge_sample_density`",
        f"Student t, d = {dimension}",
        ours,
        "drawing and evaluating as many points",
        lambda: law.logpdf(law.rvs(count, random_state=rng)),
    )


def comparison_races():
    logs = np.random.default_rng(0).normal(size=10_000)
    estimates = [mr.BridgeEstimate(float(value), 1e-3, 60.0, 1.0, 0) for value in logs]
    yield Race(
        "`bayes_factor` and its interval",
        "2 models",
        lambda: mr.bayes_factor(*estimates[:2]).interval(),
        "SciPy's `t.interval`",
        lambda: np.exp(stats.t.interval(0.95, 120, logs[0] - logs[1], 1.4e-3)),
    )
    for count in (2, len(logs)):
        named = {f"model {i}": estimate for i, estimate in enumerate(estimates[:count])}
        ours, peer = partial(mr.model_probabilities, named), partial(softmax_by_name, named)
        yield Race("`model_probabilities`", f"{count:,} models", ours, "softmax, no errors", peer)


def softmax_by_name(named):
    values = special.softmax([estimate.log_evidence for estimate in named.values()])
    return dict(zip(named, values.tolist(), strict=True))


def races():
    yield from comparison_races()
    yield from map(density_race, (3, 200))
    yield from map(model_race, MODELS)
