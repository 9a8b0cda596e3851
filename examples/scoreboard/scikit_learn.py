"""scikit-learn's BayesianRidge, as the known-variance model with prior N(0, I).

It always re-estimates its two precisions. Its first score is taken before it does, and
overwhelming hyperpriors hold them still for the posterior.
"""

from sklearn.linear_model import BayesianRidge

_OVERWHELMING = 1e40


def _fit(X, y, sigma2, weight):
    model = BayesianRidge(
        alpha_init=1 / sigma2,
        lambda_init=1.0,
        alpha_1=weight,
        alpha_2=weight * sigma2,
        lambda_1=weight,
        lambda_2=weight,
        max_iter=1,
        fit_intercept=False,
        compute_score=True,
    )
    return model.fit(X, y)


def bayesian_ridge(X, y, sigma2, X_new):
    held = _fit(X, y, sigma2, _OVERWHELMING)
    mean, deviation = held.predict(X_new, return_std=True)
    return {
        "log_evidence": _fit(X, y, sigma2, 0.0).scores_[0],
        "w_n": held.coef_,
        "V_n": held.sigma_,
        "predictive_mean": mean,
        "predictive_variance": deviation**2,
    }
