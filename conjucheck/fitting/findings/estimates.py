"""A model's coefficients, noise and residuals, by name."""

import math

import numpy as np
from scipy import special

import closed_form as cf
from conjucheck.errors import UsageError
from conjucheck.fitting.models.model import Model
from conjucheck.fitting.records import Coefficient, Points, Sigma

_POINTS = 600


def coefficients(model: Model, level: float) -> dict[str, Coefficient]:
    """With several responses, each name starts with its response's."""
    names, outcomes = model.design.names, model.design.outcomes
    if len(outcomes) > 1:
        names = [f"{outcome}: {name}" for outcome in outcomes for name in names]
    t = model.fit.joint_posterior.coefficients
    if not (finite := np.isfinite(np.ravel(t.marginal_scale.T))).all():
        name = names[int(np.argmin(finite))]
        raise UsageError(f"The variance of the coefficient {name!r} overflows. Change its units.")
    columns = (np.ravel(part.T).tolist() for part in (t.mean, t.marginal_scale, *t.interval(level)))
    return {
        name: Coefficient(mean, scale / math.sqrt(1 - 2 / t.df) if t.df > 2 else None, scale, *ends)
        for name, mean, scale, *ends in zip(names, *columns, strict=True)
    }


def sigma(model: Model, level: float) -> dict[str, Sigma]:
    """σ² ~ IG(a, b), which each diagonal entry of an inverse Wishart is too."""
    posterior, outcomes = model.fit.posterior, model.design.outcomes
    if isinstance(posterior, cf.KnownVariance):
        return {outcomes[0]: Sigma(*[math.sqrt(posterior.noise_variance)] * 3)}
    a = posterior.noise.df / 2
    rates = a * np.diagonal(np.atleast_2d(posterior.noise.scale()))
    tail = (1 - level) / 2
    divisors = np.array([a, special.gammainccinv(a, tail), special.gammaincinv(a, tail)])
    return {
        outcome: Sigma(*np.sqrt(b / divisors).tolist())
        for outcome, b in zip(outcomes, rates, strict=True)
    }


def noise_correlation(model: Model) -> list[list[float]] | None:
    if len(model.design.outcomes) == 1:
        return None
    scale = model.fit.posterior.inverse_scale
    spreads = np.sqrt(scale.diagonal())
    return (scale / np.outer(spreads, spreads)).tolist()


def some_rows(n: int) -> slice:
    return slice(None, None, -(-n // _POINTS))


def first_response(values: np.ndarray) -> np.ndarray:
    return values if values.ndim == 1 else values[:, 0]


def residuals(model: Model) -> Points:
    """Each is divided by the root of its entry on V's diagonal. A series is set against time."""
    rows, V = some_rows(len(model.X)), model.noise.operator
    fitted = first_response(model.fit.predict_mean(model.X[rows]).mean)
    spreads = 1.0 if V is None else np.sqrt(V.diagonal()[rows])
    left = (first_response(model.design.y)[rows] - fitted) / spreads
    time = model.noise.spec.time
    if time is not None and model.noise.spec.unit is None:
        return Points(time, model.noise.table.numbers(time)[rows].tolist(), left.tolist())
    if np.ptp(fitted) == 0:
        return Points("row", np.arange(1.0, len(model.X) + 1)[rows].tolist(), left.tolist())
    return Points("fitted value", fitted.tolist(), left.tolist())
