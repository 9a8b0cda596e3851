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
        slopes = np.gradient(_extended(quantiles, 1.0, 1.0)) / np.gradient(knots)
        return cls(knots[1:-1], float(quantiles[INNER_KNOTS // 2]), slopes[1:-1])

    @property
    def size(self) -> int:
        return 1 + len(self.knots)

    def forward(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """g(x) and log g′(x)."""
        piece, left = _locate(self.knots, x)
        dx, start = x - self.knots[left], self.slopes[left]
        slope = start + self._curvatures[piece] * dx
        return self._values[left] + dx * (start + slope) / 2, np.log(slope)

    def inverse(self, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The x with g(x) = y, and log g′(x)."""
        piece, left = _locate(self._values, y)
        dy, start = y - self._values[left], self.slopes[left]
        squared = start * start + 2 * self._curvatures[piece] * dy
        slope = np.sqrt(np.maximum(squared, self.slopes.min() ** 2))
        return self.knots[left] + 2 * dy / (start + slope), np.log(slope)

    def pull_back(self, x: np.ndarray, score: np.ndarray, out: np.ndarray) -> np.ndarray:
        """As Layer.pull_back."""
        piece, left = _locate(self.knots, x)
        dx = x - self.knots[left]
        along = dx * _padded(1 / np.diff(self.knots))[piece]
        curvature = self._curvatures[piece]
        slope = self.slopes[left] + curvature * dx
        to_right = along * (score * dx / 2 + 1 / slope)
        by_slope = self._areas.T[:, left] * score
        point = np.arange(len(x))
        by_slope[left, point] += score * dx + 1 / slope - to_right
        by_slope[np.minimum(left + 1, len(self.knots) - 1), point] += to_right
        out[0], out[1:] = score, by_slope * self.slopes[:, None]
        return score * slope + curvature / slope

    def moved(self, step: np.ndarray) -> Self:
        slopes = self.slopes * np.exp(step[1:].clip(-1, 1))
        return type(self)(self.knots, self.middle + step[0], slopes)

    @cached_property
    def _areas(self) -> np.ndarray:
        """The trapezium rule as a matrix: g(knots) = middle + areas @ slopes."""
        count = len(self.knots)
        pieces = np.eye(count, k=-1) + np.eye(count)
        pieces *= np.diff(self.knots, prepend=self.knots[0])[:, None] / 2
        areas = pieces.cumsum(axis=0)
        return areas - areas[count // 2]

    @cached_property
    def _values(self) -> np.ndarray:
        return self.middle + self._areas @ self.slopes

    @cached_property
    def _curvatures(self) -> np.ndarray:
        return _padded(np.diff(self.slopes) / np.diff(self.knots))


def _padded(between_knots: np.ndarray) -> np.ndarray:
    return np.concatenate([[0.0], between_knots, [0.0]])


def _locate(knots: np.ndarray, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each point's piece (0 is the left tail), and the knot that the piece is measured from."""
    # With so few knots, counting is several times faster than a binary search.
    piece = (knots[:, None] <= x).sum(axis=0, dtype=np.int8).astype(np.intp)
    return piece, np.maximum(piece - 1, 0)


def _growth(knots: np.ndarray) -> float:
    return float(np.clip((knots[-1] - knots[-2]) / (knots[-2] - knots[-3]), *GAP_GROWTH))


def _extended(knots: np.ndarray, below: float, above: float) -> np.ndarray:
    """With the outer knots, and one more on each side to take differences with."""
    steps = np.arange(1, OUTER_KNOTS + 2)
    left = knots[0] - (knots[1] - knots[0]) * np.cumsum(below**steps)
    right = knots[-1] + (knots[-1] - knots[-2]) * np.cumsum(above**steps)
    return np.concatenate([left[::-1], knots, right])
