"""Predictions averaged over models."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from closed_form.arguments import (
    Array,
    finite_array,
    number_between,
    real_array,
    require,
    require_shape,
)
from closed_form.errors import InvalidArgumentError
from closed_form.student import StudentT

_SUM_TOLERANCE = 1e-8


@dataclass(frozen=True, eq=False)
class Mixture:
    """Σ p(model | y)·p(ỹ | y, model). Its methods treat each entry of `mean` on its own."""

    components: tuple[StudentT, ...]
    weights: Array

    @cached_property
    def mean(self) -> Array:
        return self._average([part.mean for part in self.components])

    @cached_property
    def variance(self) -> Array:
        """The spread within models plus that between them; infinite if any has df ≤ 2."""
        return self._average(
            [_variance(part) + (part.mean - self.mean) ** 2 for part in self.components]
        )

    def cdf(self, values: ArrayLike) -> Array:
        from scipy.special import stdtr

        values = self._values(values)
        return self._average(
            [stdtr(part.df, (values - part.mean) / _width(part)) for part in self.components]
        )

    def pdf(self, values: ArrayLike) -> Array:
        values = self._values(values)
        return self._average([part.marginals().pdf(values) for part in self.components])

    def interval(self, level: float = 0.95) -> tuple[Array, Array]:
        """The lower and upper ends of each entry's central credible interval."""
        tail = (1 - number_between("level", level, 0, 1)) / 2
        return self._lower_quantile(tail, 1.0), -self._lower_quantile(tail, -1.0)

    def _lower_quantile(self, tail: float, sign: float) -> Array:
        """Of sign·ỹ. It lies between the components' own quantiles."""
        from scipy.optimize.elementwise import find_root
        from scipy.special import stdtr, stdtrit

        count = len(self.components)
        df = np.array([[part.df] for part in self.components])
        means = sign * np.reshape([part.mean for part in self.components], (count, -1))
        scales = np.reshape([_width(part) for part in self.components], (count, -1))
        weights = np.reshape([w * np.ones_like(self.mean) for w in self.weights], (count, -1))

        def excess(x: Any, entry: Any) -> Any:
            below = stdtr(df, (x - means[:, entry]) / scales[:, entry])
            return np.sum(weights[:, entry] * below, axis=0) - tail

        ends = means + scales * stdtrit(df, tail)
        bracket = (ends - scales).min(axis=0), (ends + scales).max(axis=0)
        return find_root(excess, bracket, args=(np.arange(self.mean.size),)).x.reshape(
            self.mean.shape
        )

    def _values(self, values: ArrayLike) -> Array:
        values = real_array("values", values)
        if values.ndim:
            require_shape("values", values, self.mean.shape, "that of the mean")
        return values

    def _average(self, values: list[Array]) -> Array:
        """A model of weight 0 adds nothing, even if its value is infinite."""
        terms = (w * np.where(w > 0, v, 0.0) for w, v in zip(self.weights, values, strict=True))
        return sum(terms, np.zeros_like(values[0]))


def _width(part: StudentT) -> Array:
    """The scale, with a value that is certain spread over its last digit."""
    return np.maximum(part.marginal_scale, np.spacing(np.abs(part.mean) + 1e-100))


def _variance(part: StudentT) -> Array:
    if part.df <= 2:
        return np.where(part.marginal_scale > 0, np.inf, 0.0)
    return part.marginal_scale**2 / (1 - 2 / part.df)


def average_predictions(predictions: Sequence[StudentT], probabilities: ArrayLike) -> Mixture:
    """Mix each model's `predict` or `predict_mean` of the same rows, by `model_probabilities`."""
    parts = tuple(predictions)
    if not parts or not all(isinstance(part, StudentT) for part in parts):
        raise InvalidArgumentError("predictions must hold one result of predict for each model")
    shape = parts[0].mean.shape
    for index, part in enumerate(parts):
        require_shape(f"predictions[{index}]", part.mean, shape, "that of the first")
    weights = finite_array("probabilities", probabilities, 1, 2)
    wanted = (len(parts), *shape[1 : weights.ndim])
    require_shape("probabilities", weights, wanted, "one for each prediction")
    require("probabilities", weights, weights >= 0, "zero or more")
    totals = weights.sum(axis=0)
    if np.any(np.abs(totals - 1) > _SUM_TOLERANCE):
        raise InvalidArgumentError(f"probabilities must sum to 1, but sum to {totals}")
    return Mixture(parts, weights / totals)
