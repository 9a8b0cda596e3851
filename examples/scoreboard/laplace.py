"""Laplace's approximation in (β, log τ), about the mode that SciPy's optimiser finds."""

import numpy as np
from scipy import optimize, stats


def laplace(X, y):
    p = X.shape[1]

    def minus_log_joint(theta):
        beta, tau = theta[:p], np.exp(theta[p])
        density = stats.norm.logpdf(np.append(y - X @ beta, beta), scale=tau**-0.5).sum()
        return -(density + stats.gamma.logpdf(tau, 2) + theta[p])

    found = optimize.minimize(minus_log_joint, np.zeros(p + 1), method="BFGS")
    beta, tau = found.x[:p], np.exp(found.x[p])
    squares = np.sum((y - X @ beta) ** 2) + beta @ beta
    # At the mode the Hessian has no cross terms.
    log_det = np.linalg.slogdet(tau * (X.T @ X + np.eye(p)))[1] + np.log(tau * (1 + squares / 2))
    log_evidence = -found.fun + (p + 1) / 2 * np.log(2 * np.pi) - log_det / 2
    return {"log_evidence": log_evidence, "standard_error": 0.0}  # it states no error
