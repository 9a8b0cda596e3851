"""Layers for skew and heavy tails: of single coordinates, and of all of them at once."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import special

from mcmc_reference.bridge.proposal.flow import squared_norm
from mcmc_reference.bridge.proposal.spline import OUTER_KNOTS, Spline, knot_probabilities


@dataclass(frozen=True)
class Marginals:
    """yⱼ = gⱼ(xⱼ) for the coordinates j that have a spline."""

    splines: dict[int, Spline]

    @classmethod
    def started(cls, x: np.ndarray, coordinates: list[int]) -> Self:
        """Splines that give these coordinates of the draws a normal's quantiles."""
        quantiles = special.ndtri(knot_probabilities(x.shape[1]))
        return cls({j: Spline.matching(x[j], quantiles) for j in coordinates})

    @property
    def size(self) -> int:
        return sum(spline.size for spline in self.splines.values())

    def forward(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self._replace_rows(x, [g.forward(x[j]) for j, g in self.splines.items()])

    def inverse(self, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self._replace_rows(y, [g.inverse(y[j]) for j, g in self.splines.items()])

    def pull_back(self, x: np.ndarray, score: np.ndarray, out: np.ndarray) -> np.ndarray:
        result = score.copy()
        for j, spline, share in self._shares(out):
            result[j] = spline.pull_back(x[j], score[j], share)
        return result

    def moved(self, step: np.ndarray) -> Self:
        return type(self)({j: spline.moved(share) for j, spline, share in self._shares(step)})

    def _shares(self, array: np.ndarray) -> list[tuple[int, Spline, np.ndarray]]:
        shares = np.split(array, len(self.splines))
        return list(zip(self.splines, self.splines.values(), shares, strict=True))

    def _replace_rows(
        self, x: np.ndarray, mapped: list[tuple[np.ndarray, np.ndarray]]
    ) -> tuple[np.ndarray, np.ndarray]:
        rows, log_slopes = zip(*mapped, strict=True)
        result = x.copy()
        result[list(self.splines)] = rows
        return result, np.sum(log_slopes, axis=0)


@dataclass(frozen=True)
class Radial:
    """log |y| = g(log |x|), with the direction kept. A multivariate t is of this form."""

    spline: Spline

    @classmethod
    def started(cls, x: np.ndarray) -> Self:
        """The spline that gives the draws' lengths a standard normal's quantiles."""
        squares = special.chdtri(len(x), 1 - knot_probabilities(x.shape[1]))
        spline = Spline.matching(_log_length(x), np.log(squares) / 2)
        # A smooth density is flat near its centre, as the normal is: no heavier tail there.
        slopes = spline.slopes.copy()
        slopes[: OUTER_KNOTS + 1] = slopes[OUTER_KNOTS + 1]
        return cls(replace(spline, slopes=slopes))

    @property
    def size(self) -> int:
        return self.spline.size

    def forward(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        before = _log_length(x)
        after, log_slope = self.spline.forward(before)
        return x * np.exp(after - before), log_slope + len(x) * (after - before)

    def inverse(self, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        after = _log_length(y)
        before, log_slope = self.spline.inverse(after)
        return y * np.exp(before - after), log_slope + len(y) * (after - before)

    def pull_back(self, x: np.ndarray, score: np.ndarray, out: np.ndarray) -> np.ndarray:
        before = _log_length(x)
        stretch = np.exp(self.spline.forward(before)[0] - before)
        by_after = stretch * np.einsum("ij,ij->j", score, x) + len(x)
        by_before = self.spline.pull_back(before, by_after, out) - by_after
        return score * stretch + x * (by_before * np.exp(-2 * before))

    def moved(self, step: np.ndarray) -> Self:
        return type(self)(self.spline.moved(step))


def _log_length(x: np.ndarray) -> np.ndarray:
    return np.log(squared_norm(x)) / 2
