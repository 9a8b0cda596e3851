"""Formulas with one mistake each, for predictions and for the other model families."""

import numpy as np
from scipy.special import gammaln, multigammaln

inv = np.linalg.inv


def _update(X, y, w0, V0, a0, b0):
    """The right normal-inverse-gamma update: w_n, V_n, a_n, b_n."""
    V_n = inv(inv(V0) + X.T @ X)
    w_n = V_n @ (inv(V0) @ w0 + X.T @ y)
    squares = np.sum((y - X @ w_n) ** 2) + (w_n - w0) @ inv(V0) @ (w_n - w0)
    return w_n, V_n, a0 + len(y) / 2, b0 + squares / 2


def _known_update(X, y, w0, V0, sigma2):
    """The right update for a known variance: w_n, V_n."""
    V_n = inv(inv(V0) + X.T @ X / sigma2)
    return V_n @ (inv(V0) @ w0 + X.T @ y / sigma2), V_n


def _least_squares(X, y):
    """The estimate, and the residual sum of squares."""
    w = np.linalg.lstsq(X, y)[0]
    return w, np.sum((y - X @ w) ** 2)


def _centred(A):
    return A - A.mean(axis=0)


# normal_inverse_gamma


def squared_scale_as_scale(X, y, w0, V0, a0, b0, X_new):
    """The diagonal of the Student t's matrix is used as its margins' scale, without a root."""
    w_n, V_n, a_n, b_n = _update(X, y, w0, V0, a0, b0)
    matrix = b_n / a_n * (np.eye(len(X_new)) + X_new @ V_n @ X_new.T)
    return {"predictive_mean": X_new @ w_n, "predictive_marginal_scale": np.diag(matrix)}


def covariance_as_scale(X, y, w0, V0, a0, b0, X_new):
    """E[σ²] = bₙ/(aₙ − 1) gives the Student t's covariance, not its scale."""
    w_n, V_n, a_n, b_n = _update(X, y, w0, V0, a0, b0)
    matrix = b_n / (a_n - 1) * (np.eye(len(X_new)) + X_new @ V_n @ X_new.T)
    return {"predictive_mean": X_new @ w_n, "predictive_scale": matrix, "predictive_df": 2 * a_n}


def prediction_without_noise(X, y, w0, V0, a0, b0, X_new):
    """The uncertainty of the regression line is given as that of new observations."""
    w_n, V_n, a_n, b_n = _update(X, y, w0, V0, a0, b0)
    return {"predictive_mean": X_new @ w_n, "predictive_scale": b_n / a_n * X_new @ V_n @ X_new.T}


def degrees_of_freedom_halved(X, y, w0, V0, a0, b0, X_new):
    """The Student t has aₙ degrees of freedom, not 2aₙ."""
    w_n, _, a_n, _ = _update(X, y, w0, V0, a0, b0)
    return {"predictive_mean": X_new @ w_n, "predictive_df": a_n}


# known_variance


def prior_scaled_by_the_noise(X, y, w0, V0, sigma2):
    """V₀ is read as a covariance over σ², as in the unknown-variance half of the slides."""
    w_n, V_n = _known_update(X, y, w0, sigma2 * V0, sigma2)
    return {"w_n": w_n, "V_n": V_n}


def precisions_swapped(X, y, V0, sigma2):
    """The noise's and the weights' precisions change places, as α and λ do between texts."""
    of_noise, of_weights = np.mean(1 / np.diag(V0)), inv(V0) / np.mean(1 / np.diag(V0)) / sigma2
    return {"V_n": inv(of_weights + of_noise * X.T @ X)}


def plug_in_prediction(X, y, w0, V0, sigma2, X_new):
    """The plug-in approximation, with its constant error bar."""
    w_n, _ = _known_update(X, y, w0, V0, sigma2)
    return {"predictive_mean": X_new @ w_n, "predictive_variance": np.full(len(X_new), sigma2)}


# known_variance_offset


def only_y_centred(X, y, w0, V0, sigma2):
    """The flat offset is removed by centring y, as printed. X needs centring too."""
    return {"w_n": _known_update(X, _centred(y), w0, V0, sigma2)[0]}


def offset_known_when_predicting(X, y, w0, V0, sigma2, X_new):
    """The predictive variance as printed, σ² + xᵀVₙx, lacks the offset's σ²/n."""
    _, V_n = _known_update(_centred(X), _centred(y), w0, V0, sigma2)
    x = X_new - X.mean(axis=0)
    return {"predictive_variance": sigma2 + np.sum(x @ V_n * x, axis=1)}


def uncentred_test_points(X, y, w0, V0, sigma2, X_new):
    """The fit is to centred data, but the predictive variance takes the new rows as they come."""
    _, V_n = _known_update(_centred(X), _centred(y), w0, V0, sigma2)
    return {"predictive_variance": sigma2 * (1 + 1 / len(y)) + np.sum(X_new @ V_n * X_new, axis=1)}


# offset


def centred_data_keep_n_dimensions(X, y, w0, V0, a0, b0):
    """Centring uses up a dimension, so the shape should gain (n − 1)/2."""
    w_n, V_n, a_n, b_n = _update(_centred(X), _centred(y), w0, V0, a0, b0)
    return {"w_n": w_n, "V_n": V_n, "a_n": a_n, "b_n": b_n}


def offset_integral_without_its_width(X, y, w0, V0, a0, b0):
    """Integrating the offset out leaves a factor n^(−1/2), which is lost."""
    _, V_n, _, b_n = _update(_centred(X), _centred(y), w0, V0, a0, b0)
    rows = len(y) - 1
    a_n, determinants = a0 + rows / 2, np.linalg.slogdet(V_n)[1] - np.linalg.slogdet(V0)[1]
    of_noise = gammaln(a_n) - gammaln(a0) + a0 * np.log(b0) - a_n * np.log(b_n)
    return (determinants - rows * np.log(2 * np.pi)) / 2 + of_noise


# g_prior, g_prior_offset and reference


def g_prior_with_the_reference_shape(X, y, g):
    """a₀ = b₀ = 0 is taken to give aₙ = (n − p)/2, as printed. Under a g-prior it gives n/2."""
    (n, p), (w, residual) = X.shape, _least_squares(X, y)
    b_n = (residual + np.sum((X @ w) ** 2) / (1 + g)) / 2
    return {"w_n": g / (1 + g) * w, "a_n": (n - p) / 2, "b_n": b_n}


def bayes_factor_counts_the_offset(X, y, g):
    """The offset is counted among the coefficients that the g-prior penalises."""
    (n, p), (_, residual) = X.shape, _least_squares(_centred(X), _centred(y))
    unexplained = residual / np.sum(_centred(y) ** 2)
    return {
        "log_bayes_factor": ((n - 2 - p) * np.log1p(g) - (n - 1) * np.log1p(g * unexplained)) / 2
    }


def reference_prior_with_n_degrees_of_freedom(X, y):
    """The converse: under p(β, σ²) ∝ 1/σ², aₙ is (n − p)/2, not n/2."""
    w, residual = _least_squares(X, y)
    return {"w_n": w, "a_n": len(y) / 2, "b_n": residual / 2}


# normal_wishart


def _wishart_update(X, Y, M0, Lambda0):
    """M_n, Lambda_n, and the sums of squares and products."""
    Lambda_n = X.T @ X + Lambda0
    M_n = np.linalg.solve(Lambda_n, X.T @ Y + Lambda0 @ M0)
    return M_n, Lambda_n, (Y - X @ M_n).T @ (Y - X @ M_n) + (M_n - M0).T @ Lambda0 @ (M_n - M0)


def wishart_scale_updated(X, y, M0, Lambda0, nu0, S0):
    """The sums of squares are added to the Wishart's scale, not to its inverse."""
    M_n, Lambda_n, squares = _wishart_update(X, y, M0, Lambda0)
    return {"M_n": M_n, "Lambda_n": Lambda_n, "nu_n": nu0 + len(y), "S_n": S0 + squares}


def wishart_degrees_of_freedom(X, y, M0, Lambda0, nu0, S0):
    """Σ⁻¹ ~ Wi(S, ν) is taken to give Σ ~ IW(S⁻¹, ν + D + 1), as printed."""
    (n, D), (M_n, Lambda_n, squares) = y.shape, _wishart_update(X, y, M0, Lambda0)
    return {
        "M_n": M_n,
        "Lambda_n": Lambda_n,
        "nu_n": nu0 + D + 1 + n,
        "S_n": inv(inv(S0) + squares),
    }


def wishart_determinant_to_the_power_one(X, y, M0, Lambda0, nu0, S0):
    """|Λ₀|/|Λₙ| enters once, not once for each outcome."""
    (n, D), (_, Lambda_n, squares) = y.shape, _wishart_update(X, y, M0, Lambda0)
    logs = [np.linalg.slogdet(M)[1] for M in (Lambda0, Lambda_n, inv(S0), inv(S0) + squares)]
    gammas = multigammaln((nu0 + n) / 2, D) - multigammaln(nu0 / 2, D)
    return gammas + (np.dot(logs, [1, -1, nu0, -nu0 - n]) - n * D * np.log(np.pi)) / 2
