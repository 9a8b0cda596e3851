"""ArviZ's convergence diagnostics on plain arrays: (chain, draw, k) -> (k,)."""

import numpy as np
from arviz_stats.base import array_stats
from numpy.typing import ArrayLike


def rhat(draws: ArrayLike) -> np.ndarray:
    """Rank-normalised split R-hat: the larger of the bulk and the folded one."""
    return np.asarray(array_stats.rhat(_by_column(draws), method="rank"))


def effective_size(draws: ArrayLike) -> np.ndarray:
    """Effective sample size of the mean."""
    return np.asarray(array_stats.ess(_standardized(_by_column(draws)), method="mean"))


def _by_column(draws: ArrayLike) -> np.ndarray:
    return np.ascontiguousarray(np.moveaxis(np.asarray(draws, dtype=float), (0, 1), (-2, -1)))


def _standardized(columns: np.ndarray) -> np.ndarray:
    # ArviZ takes any column whose range is under 1e-15 for a constant, whatever its units.
    spread = np.ptp(columns, axis=(-2, -1), keepdims=True)
    return columns / np.where(spread > 0, spread, 1.0)
