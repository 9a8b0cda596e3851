"""dynesty's static nested sampler with its default settings."""

import dynesty
import numpy as np
from scipy import special


def nested(X, y, rng):
    n, p = X.shape

    def from_unit_cube(u):
        tau = special.gammaincinv(2, u[p])
        return np.append(special.ndtri(u[:p]) / np.sqrt(tau), tau)

    def log_likelihood(theta):
        residual = y - X @ theta[:p]
        return (n * np.log(theta[p] / (2 * np.pi)) - theta[p] * residual @ residual) / 2

    sampler = dynesty.NestedSampler(log_likelihood, from_unit_cube, p + 1, rstate=rng)
    sampler.run_nested(print_progress=False)
    results = sampler.results
    return {"log_evidence": results.logz[-1], "standard_error": results.logzerr[-1]}
