"""PyMC's NUTS, ADVI and SMC with their default settings, on the model as a user would write it."""

import numpy as np
import pymc as pm


def _model(X, y):
    with pm.Model() as model:
        tau = pm.Gamma("tau", alpha=2, beta=1)
        beta = pm.Normal("beta", tau=tau, shape=X.shape[1])
        pm.Normal("y", mu=pm.Data("X", X) @ beta, tau=tau, observed=pm.Data("observed", y))
    return model


def _draws(trace):
    return {name: trace.posterior[name].to_numpy() for name in ("beta", "tau")}


def nuts(X, y, rng, draws):
    trace = pm.sample(
        draws, model=_model(X, y), chains=4, cores=1, random_seed=rng, progressbar=False
    )
    return _draws(trace)


def advi(X, y, rng, draws):
    """Mean-field, for three times the default number of steps."""
    seeds = rng.integers(2**31, size=2).tolist()
    fitted = pm.fit(30_000, model=_model(X, y), random_seed=seeds[0], progressbar=False)
    return _draws(fitted.sample(4 * draws, random_seed=seeds[1]))


def smc(X, y, rng):
    """PyMC states no error, so this one is from the scatter of eight runs."""
    trace = pm.sample_smc(model=_model(X, y), chains=8, cores=1, random_seed=rng, progressbar=False)
    stages = trace.sample_stats["log_marginal_likelihood"].to_numpy().reshape(8, -1)
    logs = np.array([np.nanmax(np.hstack(run).astype(float)) for run in stages])
    return {"log_evidence": logs.mean(), "standard_error": logs.std(ddof=1) / np.sqrt(8)}
