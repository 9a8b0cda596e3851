"""Normal-gamma formulas with one mistake each."""

import numpy as np
from scipy import linalg
from scipy.special import digamma, gamma, gammaln

LOG_2PI = np.log(2 * np.pi)


def _logdet(M):
    return np.linalg.slogdet(M)[1]


def _update(X, y, P, mu0, Lambda0, a0, b0):
    """The right update: mu_n, Lambda_n, a_n, b_n."""
    Lambda_n = X.T @ P @ X + Lambda0
    mu_n = np.linalg.solve(Lambda_n, X.T @ P @ y + Lambda0 @ mu0)
    residual, shift = y - X @ mu_n, mu_n - mu0
    b_n = b0 + (residual @ P @ residual + shift @ Lambda0 @ shift) / 2
    return mu_n, Lambda_n, a0 + len(y) / 2, b_n


def _of_noise(a0, b0, a_n, b_n):
    return gammaln(a_n) - gammaln(a0) + a0 * np.log(b0) - a_n * np.log(b_n)


def _of_determinants(P, Lambda0, Lambda_n):
    return (_logdet(P) - len(P) * LOG_2PI + _logdet(Lambda0) - _logdet(Lambda_n)) / 2


def _claim(P, Lambda0, a0, b0, mu_n, Lambda_n, a_n, b_n):
    """The right evidence for a posterior."""
    evidence = _of_determinants(P, Lambda0, Lambda_n) + _of_noise(a0, b0, a_n, b_n)
    return {"log_evidence": evidence, "mu_n": mu_n, "Lambda_n": Lambda_n, "a_n": a_n, "b_n": b_n}


def _right(X, y, P, mu0, Lambda0, a0, b0):
    return _claim(P, Lambda0, a0, b0, *_update(X, y, P, mu0, Lambda0, a0, b0))


# The terms of the log evidence


def posterior_determinant_sign(X, y, P, mu0, Lambda0, a0, b0):
    """The posterior's log determinant is added."""
    _, Lambda_n, a_n, b_n = _update(X, y, P, mu0, Lambda0, a0, b0)
    determinants = _logdet(P) + _logdet(Lambda0) + _logdet(Lambda_n)
    return (determinants - len(y) * LOG_2PI) / 2 + _of_noise(a0, b0, a_n, b_n)


def no_two_pi(X, y, P, mu0, Lambda0, a0, b0):
    """(n/2) log 2π is left out, which no Bayes factor would show."""
    _, Lambda_n, a_n, b_n = _update(X, y, P, mu0, Lambda0, a0, b0)
    return (_logdet(P) + _logdet(Lambda0) - _logdet(Lambda_n)) / 2 + _of_noise(a0, b0, a_n, b_n)


def no_noise_determinant(X, y, V, mu0, Lambda0, a0, b0):
    """The data are whitened, and the Jacobian ½ log|P| is forgotten."""
    L = np.linalg.cholesky(V)
    Xw, yw = (linalg.solve_triangular(L, A, lower=True) for A in (X, y))
    return _right(Xw, yw, np.eye(len(y)), mu0, Lambda0, a0, b0)


def prior_determinant_from_diagonal(X, y, P, mu0, Lambda0, a0, b0):
    """log|Λ₀| is taken as the sum of the logs of its diagonal."""
    _, Lambda_n, a_n, b_n = _update(X, y, P, mu0, Lambda0, a0, b0)
    return _of_determinants(P, np.diag(np.diag(Lambda0)), Lambda_n) + _of_noise(a0, b0, a_n, b_n)


def cholesky_determinant_not_doubled(X, y, P, mu0, Lambda0, a0, b0):
    """log|Λₙ| is taken as the log determinant of its Cholesky factor."""
    _, Lambda_n, a_n, b_n = _update(X, y, P, mu0, Lambda0, a0, b0)
    return _of_determinants(P, Lambda0, np.linalg.cholesky(Lambda_n)) + _of_noise(a0, b0, a_n, b_n)


def no_prior_gamma_function(X, y, P, mu0, Lambda0, a0, b0):
    """log Γ(a₀) is left out. It is 0 at a₀ = 1 and at 2."""
    _, Lambda_n, a_n, b_n = _update(X, y, P, mu0, Lambda0, a0, b0)
    of_noise = gammaln(a_n) + a0 * np.log(b0) - a_n * np.log(b_n)
    return _of_determinants(P, Lambda0, Lambda_n) + of_noise


def inverse_wishart_normaliser(X, y, P, mu0, Lambda0, a0, b0):
    """The noise prior as an inverse Wishart, whose constant has det(S)^(−ν/2) as printed."""
    _, Lambda_n, a_n, b_n = _update(X, y, P, mu0, Lambda0, a0, b0)
    S, nu = 1 / (2 * b0), 2 * a0
    log_Z = -nu / 2 * np.log(S) + nu / 2 * np.log(2) + gammaln(nu / 2)
    return _of_determinants(P, Lambda0, Lambda_n) + gammaln(a_n) - a_n * np.log(b_n) - log_Z


def two_pi_of_the_prior_kept(X, y, P, mu0, Lambda0, a0, b0):
    """The prior's (2π)^(−p/2) is kept, though the integral over β cancels it."""
    (n, p), (_, Lambda_n, a_n, b_n) = X.shape, _update(X, y, P, mu0, Lambda0, a0, b0)
    determinants = _logdet(P) + _logdet(Lambda0) - _logdet(Lambda_n)
    return (determinants - (n + p) * LOG_2PI) / 2 + _of_noise(a0, b0, a_n, b_n)


def short_pi(X, y, P, mu0, Lambda0, a0, b0):
    """π is 3.14159, which costs 4e-7 nats a row."""
    _, Lambda_n, a_n, b_n = _update(X, y, P, mu0, Lambda0, a0, b0)
    determinants = _logdet(P) + _logdet(Lambda0) - _logdet(Lambda_n)
    return (determinants - len(y) * np.log(2 * 3.14159)) / 2 + _of_noise(a0, b0, a_n, b_n)


def complexity_without_a_half(X, y, P, mu0, Lambda0, a0, b0):
    """Accuracy minus complexity, with the ½ lost on tr(Λ₀Λₙ⁻¹)."""
    (n, p), (mu_n, Lambda_n, a_n, b_n) = X.shape, _update(X, y, P, mu0, Lambda0, a0, b0)
    residual, shift, V_n = y - X @ mu_n, mu_n - mu0, np.linalg.inv(Lambda_n)
    accuracy = (
        n * (digamma(a_n) - np.log(b_n) - LOG_2PI)
        + _logdet(P)
        - a_n / b_n * residual @ P @ residual
        - np.trace(X.T @ P @ X @ V_n)
    ) / 2
    complexity = (
        (a_n / b_n * shift @ Lambda0 @ shift + _logdet(Lambda_n) - _logdet(Lambda0) - p) / 2
        + np.trace(Lambda0 @ V_n)
        + a0 * np.log(b_n / b0)
        + (gammaln(a0) - gammaln(a_n))
        + (a_n - a0) * digamma(a_n)
        - (b_n - b0) * a_n / b_n
    )
    return accuracy - complexity


# The posterior


def shape_gains_n(X, y, P, mu0, Lambda0, a0, b0):
    """The shape gains n, not n/2."""
    mu_n, Lambda_n, _, b_n = _update(X, y, P, mu0, Lambda0, a0, b0)
    return _claim(P, Lambda0, a0, b0, mu_n, Lambda_n, a0 + len(y), b_n)


def shape_by_integer_division(X, y, P, mu0, Lambda0, a0, b0):
    """n // 2, which is right for even n."""
    mu_n, Lambda_n, _, b_n = _update(X, y, P, mu0, Lambda0, a0, b0)
    return _claim(P, Lambda0, a0, b0, mu_n, Lambda_n, a0 + len(y) // 2, b_n)


def shape_of_the_full_conditional(X, y, P, mu0, Lambda0, a0, b0):
    """The shape of τ given β, as in a Gibbs sampler, is used for its marginal."""
    mu_n, Lambda_n, _, b_n = _update(X, y, P, mu0, Lambda0, a0, b0)
    return _claim(P, Lambda0, a0, b0, mu_n, Lambda_n, a0 + sum(X.shape) / 2, b_n)


def inverse_wishart_degrees_of_freedom(X, y, P, mu0, Lambda0, a0, b0):
    """τ ~ Wi(S, ν) is taken to give σ² ~ IW(1/S, ν + D + 1), with D = 1 and ν = 2a."""
    mu_n, Lambda_n, a_n, b_n = _update(X, y, P, mu0, Lambda0, a0, b0)
    nu, D = 2 * a_n, 1
    return {"w_n": mu_n, "V_n": np.linalg.inv(Lambda_n), "a_n": (nu + D + 1) / 2, "b_n": b_n}


def covariance_in_the_quadratic_form(X, y, P, mu0, Lambda0, a0, b0):
    """bₙ has μₙᵀΛₙ⁻¹μₙ where it needs μₙᵀΛₙμₙ."""
    mu_n, Lambda_n, a_n, _ = _update(X, y, P, mu0, Lambda0, a0, b0)
    b_n = b0 + (y @ P @ y + mu0 @ Lambda0 @ mu0 - mu_n @ np.linalg.inv(Lambda_n) @ mu_n) / 2
    return {"mu_n": mu_n, "Lambda_n": Lambda_n, "a_n": a_n, "b_n": b_n}


def rate_without_the_prior_mean(X, y, P, mu0, Lambda0, a0, b0):
    """bₙ lacks μ₀ᵀΛ₀μ₀."""
    mu_n, Lambda_n, a_n, _ = _update(X, y, P, mu0, Lambda0, a0, b0)
    b_n = b0 + (y @ P @ y - mu_n @ Lambda_n @ mu_n) / 2
    return {"mu_n": mu_n, "Lambda_n": Lambda_n, "a_n": a_n, "b_n": b_n}


def rate_from_residuals_alone(X, y, P, mu0, Lambda0, a0, b0):
    """bₙ lacks the distance from the prior mean, and only the evidence is returned."""
    mu_n, Lambda_n, a_n, _ = _update(X, y, P, mu0, Lambda0, a0, b0)
    b_n = b0 + (y - X @ mu_n) @ P @ (y - X @ mu_n) / 2
    return _of_determinants(P, Lambda0, Lambda_n) + _of_noise(a0, b0, a_n, b_n)


def mean_without_the_prior_mean(X, y, P, mu0, Lambda0, a0, b0):
    """The ridge estimate, which is the posterior mean only if μ₀ = 0."""
    Lambda_n = X.T @ P @ X + Lambda0
    return {"mu_n": np.linalg.solve(Lambda_n, X.T @ P @ y), "Lambda_n": Lambda_n}


def jitter(X, y, P, mu0, Lambda0, a0, b0):
    """1e-8 is added to the diagonal of Λₙ, to be safe."""
    Lambda_n = X.T @ P @ X + Lambda0 + 1e-8 * np.eye(len(mu0))
    return {"mu_n": np.linalg.solve(Lambda_n, X.T @ P @ y + Lambda0 @ mu0), "Lambda_n": Lambda_n}


def thin_svd(X, y):
    """With Λ₀ = I, the covariance from a thin SVD loses the directions that X doesn't see."""
    U, s, Wt = np.linalg.svd(X, full_matrices=False)
    return {"w_n": Wt.T @ (s / (s**2 + 1) * (U.T @ y)), "V_n": Wt.T / (s**2 + 1) @ Wt}


def marginal_mode_as_joint(X, y, P, mu0, Lambda0, a0, b0):
    """The mode of σ²'s marginal is given as its part of the joint mode."""
    mu_n, _, a_n, b_n = _update(X, y, P, mu0, Lambda0, a0, b0)
    return {"mu_n": mu_n, "sigma2_mode": b_n / (a_n + 1)}


def weights_taken_to_sum_to_n(X, y, P, mu0, Lambda0, a0, b0):
    """The weighted sum of squares is put together about the mean with n for the weights' sum."""
    mu_n, Lambda_n, a_n, _ = _update(X, y, P, mu0, Lambda0, a0, b0)
    mean = P.sum(axis=0) @ y / P.sum()
    squares = (y - mean) @ P @ (y - mean) + len(y) * mean**2
    b_n = b0 + (squares + mu0 @ Lambda0 @ mu0 - mu_n @ Lambda_n @ mu_n) / 2
    return {"mu_n": mu_n, "Lambda_n": Lambda_n, "a_n": a_n, "b_n": b_n}


# The inputs


def precision_in_the_covariance_slot(X, y, P, mu0, Lambda0, a0, b0):
    """The likelihood is N(Xβ, P/τ)."""
    return _right(X, y, np.linalg.inv(P), mu0, Lambda0, a0, b0)["log_evidence"]


def prior_covariance_as_precision(X, y, P, mu0, V0, a0, b0):
    """V₀ goes where Λ₀ = V₀⁻¹ belongs."""
    return _right(X, y, P, mu0, V0, a0, b0)["log_evidence"]


def rate_as_scale(X, y, P, mu0, Lambda0, a0, b0):
    """b₀ is read as the gamma's scale, as NumPy and SciPy have it."""
    return _right(X, y, P, mu0, Lambda0, a0, 1 / b0)["log_evidence"]


def correlations_ignored(X, y, V, mu0, Lambda0, a0, b0):
    """Only V's diagonal is used, as when folds of correlated data are scored apart."""
    return _right(X, y, np.diag(1 / np.diag(V)), mu0, Lambda0, a0, b0)["log_evidence"]


def whitened_by_the_transpose(X, y, V, mu0, Lambda0, a0, b0):
    """SciPy's Cholesky factor is the upper one, and is used as if it were the lower."""
    W = np.linalg.inv(linalg.cholesky(V))
    return _right(X, y, W.T @ W, mu0, Lambda0, a0, b0)["log_evidence"]


def row_major_assumed(X, y, P, mu0, Lambda0, a0, b0):
    """X's memory is read row by row, whatever its order, as a careless C extension would."""
    return _right(X.ravel(order="K").reshape(X.shape), y, P, mu0, Lambda0, a0, b0)


def leftover_row_dropped(X, y, V, mu0, Lambda0, a0, b0):
    """The rows are taken in two equal folds, and one that is left over is lost."""
    n = max(len(y) // 2 * 2, 1)
    return _right(X[:n], y[:n], np.linalg.inv(V[:n, :n]), mu0, Lambda0, a0, b0)["log_evidence"]


def column_broadcast(X, y, P, mu0, Lambda0, a0, b0):
    """y as an (n, 1) column, minus fitted values of shape (n,), is an n × n matrix."""
    mu_n, Lambda_n, a_n, _ = _update(X, y, P, mu0, Lambda0, a0, b0)
    residual, shift = y[:, None] - X @ mu_n, mu_n - mu0
    b_n = b0 + (np.sum(residual * (P @ residual)) + shift @ Lambda0 @ shift) / 2
    return _claim(P, Lambda0, a0, b0, mu_n, Lambda_n, a_n, b_n)


def hidden_hyperprior(X, y, P, mu0, Lambda0, a0, b0):
    """A default of 1e-6 is added to the rate, whatever the units of y."""
    mu_n, Lambda_n, a_n, b_n = _update(X, y, P, mu0, Lambda0, a0, b0)
    return {"mu_n": mu_n, "Lambda_n": Lambda_n, "a_n": a_n, "b_n": b_n + 1e-6}


# Floating point


def cancelling_rate(X, y, P, mu0, Lambda0, a0, b0):
    """bₙ as printed, a difference of quadratic forms, with all else by a stable QR."""
    W, U = np.linalg.cholesky(P).T, np.linalg.cholesky(Lambda0).T
    Q, _ = np.linalg.qr(np.vstack([W @ X, U]))
    fitted = Q.T @ np.concatenate([W @ y, U @ mu0])
    return {"b_n": b0 + (y @ P @ y + mu0 @ Lambda0 @ mu0 - fitted @ fitted) / 2}


def normal_equations(X, y, P, mu0, Lambda0, a0, b0):
    """XᵀPX is formed, which squares the condition number of nearly collinear columns."""
    return _right(X, y, P, mu0, Lambda0, a0, b0)["log_evidence"]


def determinant_overflows(X, y, P, mu0, Lambda0, a0, b0):
    """log(det(·)) in place of a log determinant."""
    _, Lambda_n, a_n, b_n = _update(X, y, P, mu0, Lambda0, a0, b0)
    logs = np.log([np.linalg.det(M) for M in (P, Lambda0, Lambda_n)])
    return (logs @ [1, 1, -1] - len(y) * LOG_2PI) / 2 + _of_noise(a0, b0, a_n, b_n)


def gamma_function_overflows(X, y, P, mu0, Lambda0, a0, b0):
    """log(Γ(·)) in place of a log gamma function."""
    _, Lambda_n, a_n, b_n = _update(X, y, P, mu0, Lambda0, a0, b0)
    of_noise = np.log(gamma(a_n) / gamma(a0)) + a0 * np.log(b0) - a_n * np.log(b_n)
    return _of_determinants(P, Lambda0, Lambda_n) + of_noise


def single_precision(X, y, P, mu0, Lambda0, a0, b0):
    """The data pass through float32, as on a GPU by default."""
    X, y = (A.astype(np.float32).astype(float) for A in (X, y))
    return _right(X, y, P, mu0, Lambda0, a0, b0)["log_evidence"]
