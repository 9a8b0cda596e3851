"""A smooth increasing function of one variable, with an exact inverse."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import special

INNER_KNOTS = 9

# Knots beyond the draws' outer quantiles. Their gaps grow as the last two did, within these
# bounds, so that where no draw says otherwise the proposal's tail is heavier than a normal's.
OUTER_KNOTS = 2
GAP_GROWTH = (1.3, 12.0)


def knot_probabilities(count: int) -> np.ndarray:
    """Probabilities with evenly spaced normal scores, as far out as `count` draws reach."""
    reach = min(3.0, -special.ndtri(2.5 / count))
    return special.ndtr(np.linspace(-reach, reach, INNER_KNOTS))


@dataclass(frozen=True)
class Spline:
    """g, with g′ linear between the knots and constant beyond them.

    Its parameters are the value at the middle knot and the log slopes at all knots.
    """

    knots: np.ndarray
    areas: np.ndarray  # the trapezium rule as a matrix: g(knots) = middle + areas @ slopes
    middle: float
    slopes: np.ndarray

    @classmethod
    def matching(cls, draws: np.ndarray, quantiles: np.ndarray) -> Self:
        """A spline that takes the draws' quantiles at `knot_probabilities` near to `quantiles`."""
        ranks = (knot_probabilities(len(draws)) * len(draws)).astype(int)
        knots = np.sort(draws)[ranks]
        # A chain that repeats its draws can tie two quantiles.
        knots += 1e-3 * (knots[-1] - knots[0] + 1e-6) * np.linspace(-1, 1, INNER_KNOTS)
        knots = _extended(knots, _growth(knots[::-1]), _growth(knots))
        quantiles = _extended(quantiles, 1.0, 1.0)
        slopes = (quantiles[2:] - quantiles[:-2]) / (knots[2:] - knots[:-2])
        return cls(knots[1:-1], _areas(knots[1:-1]), float(quantiles[len(knots) // 2]), slopes)

    @property
    def size(self) -> int:
        return 1 + len(self.knots)

    def forward(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """g(x) and log g′(x)."""
        knot, value, start, curvature = self._pieces.take(_locate(self.knots, x), axis=1)
        dx = x - knot
        slope = start + curvature * dx
        return value + dx * (start + slope) / 2, np.log(slope)

    def inverse(self, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The x with g(x) = y, and log g′(x)."""
        piece = _locate(self._pieces[1, 1:], y)
        knot, value, start, curvature = self._pieces.take(piece, axis=1)
        dy = y - value
        slope = np.sqrt(np.maximum(start * start + 2 * curvature * dy, self.slopes.min() ** 2))
        return knot + 2 * dy / (start + slope), np.log(slope)

    def pull_back(self, x: np.ndarray, score: np.ndarray, out: np.ndarray) -> np.ndarray:
        """As Layer.pull_back."""
        piece = _locate(self.knots, x)
        knot, _, start, curvature = self._pieces.take(piece, axis=1)
        dx = x - knot
        slope = start + curvature * dx
        along = dx * _padded(1 / np.diff(self.knots)).take(piece)
        to_right = along * (score * dx / 2 + 1 / slope)
        to_left = score * dx + 1 / slope - to_right

        left, count = np.maximum(piece - 1, 0), len(x)
        right = np.minimum(piece, len(self.knots) - 1)
        by_slope = (self.areas * self.slopes).T.astype(out.dtype).take(left, axis=1)
        out[0] = score
        by_slope *= out[0]
        flat, point = by_slope.ravel(), np.arange(count)
        flat[left * count + point] += to_left * start
        flat[right * count + point] += to_right * self.slopes.take(right)
        out[1:] = by_slope
        return score * slope + curvature / slope

    def moved(self, step: np.ndarray) -> Self:
        slopes = self.slopes * np.exp(step[1:].clip(-1, 1))
        return type(self)(self.knots, self.areas, self.middle + step[0], slopes)

    @cached_property
    def _pieces(self) -> np.ndarray:
        """For each piece, from the left tail: the knot it is measured from, g, g′ and g″ there."""
        table = np.zeros((4, len(self.knots) + 1))
        table[:3, 1:] = self.knots, self.middle + self.areas @ self.slopes, self.slopes
        table[:3, 0] = table[:3, 1]
        table[3, 1:-1] = (self.slopes[1:] - self.slopes[:-1]) / (self.knots[1:] - self.knots[:-1])
        return table


def _areas(knots: np.ndarray) -> np.ndarray:
    pieces = np.eye(len(knots), k=-1) + np.eye(len(knots))
    pieces[0] = 0
    pieces[1:] *= np.diff(knots)[:, None] / 2
    areas = pieces.cumsum(axis=0)
    return areas - areas[len(knots) // 2]


def _padded(between_knots: np.ndarray) -> np.ndarray:
    return np.concatenate([[0.0], between_knots, [0.0]])


def _locate(knots: np.ndarray, x: np.ndarray) -> np.ndarray:
    """Each point's piece: 0 is the left tail."""
    # With so few knots, counting is several times faster than a binary search.
    return (knots[:, None] <= x).view(np.int8).sum(axis=0, dtype=np.int8).astype(np.intp)


def _growth(knots: np.ndarray) -> float:
    least, most = GAP_GROWTH
    return float(min(max((knots[-1] - knots[-2]) / (knots[-2] - knots[-3]), least), most))


def _extended(knots: np.ndarray, below: float, above: float) -> np.ndarray:
    """With the outer knots, and one more on each side to take differences with."""
    steps = np.arange(1, OUTER_KNOTS + 2)
    left = knots[0] - (knots[1] - knots[0]) * np.cumsum(below**steps)
    right = knots[-1] + (knots[-1] - knots[-2]) * np.cumsum(above**steps)
    return np.concatenate([left[::-1], knots, right])
