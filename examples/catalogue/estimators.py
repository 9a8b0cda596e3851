"""Estimators of the normal-gamma log evidence: two that are right, then wrong ones.

They integrate over θ = (z, log τ), where z is β standardised given τ.
"""

import numpy as np
from scipy import linalg, optimize, signal, special, stats

DRAWS = 2000


class _Model:
    def __init__(self, X, y, V, mu0, Lambda0, a0, b0):
        (self.n, self.p), self.a0, self.b0 = X.shape, a0, b0
        L, U = np.linalg.cholesky(V), np.linalg.cholesky(Lambda0).T
        data = linalg.solve_triangular(L, np.column_stack([X, y]), lower=True)
        R = np.linalg.qr(np.vstack([data, np.column_stack([U, U @ mu0])]), mode="r")
        self.a_n, self.b_n = a0 + self.n / 2, b0 + R[-1, -1] ** 2 / 2
        self.determinants = _log_diagonal(U) - _log_diagonal(L) - _log_diagonal(R[:-1, :-1])

    def log_density(self, theta, constants=True, jacobian=True, support=None):
        z, log_tau = theta[:, :-1], theta[:, -1]
        kernel = (self.a_n - 1) * log_tau - self.b_n * np.exp(log_tau) - np.sum(z**2, axis=1) / 2
        of_prior = self.a0 * np.log(self.b0) - special.gammaln(self.a0)
        two_pi = (self.n + self.p) / 2 * np.log(2 * np.pi)
        density = kernel + self.determinants + of_prior - constants * two_pi + jacobian * log_tau
        return density if support is None else np.where(support(z), density, -np.inf)

    def posterior_draws(self, rng, rho=0.0):
        """A stationary chain in which each coordinate has autocorrelation `rho`."""
        kicks = rng.standard_normal((DRAWS + 1, self.p + 1))
        scale = np.sqrt(1 - rho**2)
        theta = signal.lfilter([scale], [1, -rho], kicks[1:], axis=0, zi=rho * kicks[:1])[0]
        theta[:, -1] = np.log(special.gammaincinv(self.a_n, special.ndtr(theta[:, -1])) / self.b_n)
        return theta

    def log_weights(self, rng, **density):
        """Of draws from a proposal that is wider than the posterior in every direction."""
        spread, shape = np.sqrt(1 + 1 / self.p), 0.7 * self.a_n
        of_log_tau = shape, np.log(self.a_n / shape / self.b_n)
        z = rng.normal(0, spread, (DRAWS, self.p))
        log_tau = stats.loggamma.rvs(*of_log_tau, size=DRAWS, random_state=rng)
        proposal = stats.norm.logpdf(z, 0, spread).sum(axis=1)
        proposal += stats.loggamma.logpdf(log_tau, *of_log_tau)
        return self.log_density(np.column_stack([z, log_tau]), **density) - proposal


def _log_diagonal(triangle):
    return np.log(np.abs(np.diag(triangle))).sum()


def _log_mean(logs):
    """The log of the mean of exp(logs), with the standard error that independent values have."""
    values = np.exp(logs - logs.max())
    error = values.std(ddof=1) / values.mean() / np.sqrt(len(values))
    return {"log_evidence": logs.max() + np.log(values.mean()), "standard_error": error}


def _bridge(model, fitting, bridging, rng, iterations=None):
    """Meng and Wong's estimate, with a normal proposal fitted to the draws `fitting`."""
    proposal = stats.multivariate_normal(fitting.mean(axis=0), np.cov(fitting.T))
    proposed = proposal.rvs(len(bridging), rng)
    ours, theirs = (model.log_density(t) - proposal.logpdf(t) for t in (bridging, proposed))

    def sides(log_evidence):
        above = _log_mean(special.log_expit(theirs - log_evidence))
        below = _log_mean(special.log_expit(log_evidence - ours))
        error = np.hypot(above["standard_error"], below["standard_error"])
        return above["log_evidence"] - below["log_evidence"], error

    if iterations is None:
        estimate = optimize.brentq(lambda guess: sides(guess)[0], ours.min() - 9, ours.max() + 9)
    else:
        estimate = 0.0
        for _ in range(iterations):
            estimate += np.clip(sides(estimate)[0], -10, 10)
    return {"log_evidence": estimate, "standard_error": sides(estimate)[1]}


def importance(X, y, V, mu0, Lambda0, a0, b0, rng):
    """Importance sampling with bounded weights, so that its standard error can be trusted."""
    return _log_mean(_Model(X, y, V, mu0, Lambda0, a0, b0).log_weights(rng))


def bridge(X, y, V, mu0, Lambda0, a0, b0, rng):
    """Bridge sampling: half of the draws fit the proposal, and the other half are bridged."""
    model = _Model(X, y, V, mu0, Lambda0, a0, b0)
    return _bridge(model, *np.split(model.posterior_draws(rng), 2), rng)


# Wrong from here on


def density_without_constants(X, y, V, mu0, Lambda0, a0, b0, rng):
    """The log density drops its 2π's, as a sampler's may."""
    return _log_mean(_Model(X, y, V, mu0, Lambda0, a0, b0).log_weights(rng, constants=False))


def density_without_jacobian(X, y, V, mu0, Lambda0, a0, b0, rng):
    """The density of τ is integrated over log τ."""
    return _log_mean(_Model(X, y, V, mu0, Lambda0, a0, b0).log_weights(rng, jacobian=False))


def proposal_fitted_on_the_same_draws(X, y, V, mu0, Lambda0, a0, b0, rng):
    """The proposal is fitted to the very draws that it is bridged with."""
    model = _Model(X, y, V, mu0, Lambda0, a0, b0)
    draws = model.posterior_draws(rng)
    return _bridge(model, draws, draws, rng)


def draws_split_even_and_odd(X, y, V, mu0, Lambda0, a0, b0, rng):
    """Even draws fit the proposal and odd ones are bridged, though neighbours are correlated."""
    model = _Model(X, y, V, mu0, Lambda0, a0, b0)
    draws = model.posterior_draws(rng, rho=0.8)
    return _bridge(model, draws[::2], draws[1::2], rng)


def iteration_not_converged(X, y, V, mu0, Lambda0, a0, b0, rng):
    """The bridge iteration starts from 0 with damped steps, and its tenth value is used anyway."""
    model = _Model(X, y, V, mu0, Lambda0, a0, b0)
    return _bridge(model, *np.split(model.posterior_draws(rng), 2), rng, iterations=10)


def prior_truncated(X, y, V, mu0, Lambda0, a0, b0, rng):
    """The density is cut to a half-space through its centre, and isn't normalised again."""
    model = _Model(X, y, V, mu0, Lambda0, a0, b0)
    return _log_mean(model.log_weights(rng, support=lambda z: z[:, 0] > 0))


def components_ordered(X, y, V, mu0, Lambda0, a0, b0, rng):
    """Up to three exchangeable components are kept in order, which leaves 1/K! of the mass."""
    model = _Model(X, y, V, mu0, Lambda0, a0, b0)
    return _log_mean(model.log_weights(rng, support=lambda z: (np.diff(z[:, :3]) > 0).all(axis=1)))


def prior_with_mass_four(X, y, V, mu0, Lambda0, a0, b0, rng):
    """A prior's normalising constant is wrong by a factor of 4, as PyMC's 2 × 2 LKJ is."""
    return _log_mean(_Model(X, y, V, mu0, Lambda0, a0, b0).log_weights(rng) + np.log(4))


def flat_prior(X, y, V, mu0, Lambda0, a0, b0, rng):
    """The prior on β is taken as flat for its constant, so |Λ₀| never enters."""
    logs = _Model(X, y, V, mu0, Lambda0, a0, b0).log_weights(rng)
    return _log_mean(logs - np.linalg.slogdet(Lambda0)[1] / 2)


def mean_of_the_log_weights(X, y, V, mu0, Lambda0, a0, b0, rng):
    """The logs are averaged, which gives a lower bound: the ELBO."""
    logs = _Model(X, y, V, mu0, Lambda0, a0, b0).log_weights(rng)
    return {"log_evidence": logs.mean(), "standard_error": logs.std(ddof=1) / np.sqrt(DRAWS)}


def error_bars_halved(X, y, V, mu0, Lambda0, a0, b0, rng):
    """The estimate is sound, but its standard error counts four times the draws."""
    found = _log_mean(_Model(X, y, V, mu0, Lambda0, a0, b0).log_weights(rng))
    return found | {"standard_error": found["standard_error"] / 2}
