"""The models with proper priors, written the usual way: slow, but they can be sampled forwards."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from numpy import ndarray as Array

from mcmc_reference.regression.problems import Observations


def normal_gamma(data: Observations, mu0: Array, Lambda0: Array, a0: float, b0: float) -> pm.Model:
    with pm.Model() as model:
        tau = pm.Gamma("tau", alpha=a0, beta=b0)
        beta = pm.MvNormal("beta", mu=mu0, tau=tau * Lambda0)
        pm.MvNormal("y", mu=pt.dot(data.X, beta), cov=_V(data) / tau, observed=data.y)
    return model


def normal_inverse_gamma(
    data: Observations, w0: Array, V0: Array, a0: float, b0: float
) -> pm.Model:
    with pm.Model() as model:
        sigma2 = pm.InverseGamma("sigma2", alpha=a0, beta=b0)
        beta = pm.MvNormal("beta", mu=w0, cov=sigma2 * V0)
        pm.MvNormal("y", mu=pt.dot(data.X, beta), cov=sigma2 * _V(data), observed=data.y)
    return model


def known_variance(data: Observations, w0: Array, V0: Array, sigma2: float) -> pm.Model:
    with pm.Model() as model:
        beta = pm.MvNormal("beta", mu=w0, cov=V0)
        pm.MvNormal("y", mu=pt.dot(data.X, beta), cov=sigma2 * _V(data), observed=data.y)
    return model


def _V(data: Observations) -> Array:
    return np.eye(len(data.X)) if data.V is None else data.V
