"""The conjugate-models package: its update, its predictive and its draws."""

from conjugate.distributions import NormalInverseGamma
from conjugate.models import linear_regression, linear_regression_predictive


def _posterior(X, y, w0, V0, a0, b0):
    prior = NormalInverseGamma(mu=w0, delta_inverse=V0, alpha=a0, beta=b0)
    return linear_regression(X=X, y=y, prior=prior)


def update(X, y, w0, V0, a0, b0, X_new):
    found = _posterior(X, y, w0, V0, a0, b0)
    predictive = linear_regression_predictive(distribution=found, X=X_new)
    return {
        "w_n": found.mu,
        "V_n": found.delta_inverse,
        "a_n": found.alpha,
        "b_n": found.beta,
        "predictive_mean": predictive.mu,
        "predictive_scale": predictive.sigma,
        "predictive_df": predictive.nu,
    }


def indexed_predictive(X, y, w0, V0, a0, b0, X_new):
    found = _posterior(X, y, w0, V0, a0, b0)
    predictive = linear_regression_predictive(distribution=found, X=X_new)
    return {"predictive_marginal_scale": [predictive[i].sigma for i in range(len(X_new))]}


def _draws(found, random_state):
    beta, sigma2 = found.sample_beta(1000, return_variance=True, random_state=random_state)
    return {"beta": beta.reshape(2, 500, -1), "sigma2": sigma2.reshape(2, 500)}


def draws_from_a_generator(X, y, w0, V0, a0, b0, rng):
    return _draws(_posterior(X, y, w0, V0, a0, b0), rng)


def draws_from_an_integer_seed(X, y, w0, V0, a0, b0, rng):
    return _draws(_posterior(X, y, w0, V0, a0, b0), int(rng.integers(2**31)))
