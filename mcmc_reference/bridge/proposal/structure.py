"""Find, from draws in any order of coordinates, which layers a proposal needs.

The scores below are tests for independent draws, with generous thresholds. A wrong answer costs
time or precision, never correctness: any proposal gives a consistent estimate.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from mcmc_reference.bridge.proposal.conditional import correlation_scores, unit_rows

MAX_DRIVERS = 6

# Jarque and Bera's statistic is χ²₂ for normal draws.
NOT_NORMAL = 30.0


@dataclass(frozen=True)
class Structure:
    """An order of the coordinates that starts with its drivers, of which some are clear."""

    order: np.ndarray
    drivers: int
    clear_drivers: int


def find_structures(
    x: np.ndarray, values: np.ndarray, centre: np.ndarray, covariance: np.ndarray
) -> Iterator[Structure]:
    """The structure whose drivers set scales, then any other whose drivers bend means.

    In a funnel and in a banana each of two coordinates predicts the other, one its scale and one
    its mean. Only a fit can tell which is the cause.
    """
    spread = np.sqrt(np.diag(covariance))[:, None]
    x = (x - centre) / spread
    precision = np.linalg.inv(covariance / spread / spread.T)
    gradient = precision @ x
    misfit = values + np.einsum("ij,ij->j", x, gradient) / 2
    inflation = abs(np.diag(precision))
    residuals = gradient / np.sqrt(inflation)[:, None]
    x = x.clip(-6, 6)

    of_scale = _clear_drivers(x, np.sqrt(abs(residuals)))
    drivers = of_scale or [_likeliest_driver(x, residuals, misfit)]
    yield Structure(_order(x, drivers, inflation), len(drivers), len(of_scale))

    folded = _without(unit_rows(abs(x)), unit_rows(x))
    of_mean = _clear_drivers(folded, residuals.clip(-4, 4))
    if of_mean and of_mean != of_scale:
        yield Structure(_order(x, of_mean, inflation), len(of_mean), len(of_mean))


def scales_move_together(x: np.ndarray) -> bool:
    """Whether a draw that is far out in one coordinate tends to be far out in the others."""
    total = unit_rows(np.sqrt(abs(x))).sum(axis=0)
    return bool(total @ total / len(x) > 1 + 8 * np.sqrt(2 / x.shape[1]))


def not_normal(x: np.ndarray) -> list[int]:
    """The coordinates that are skewed or have the wrong tails, the worst first."""
    departure = _jarque_bera(x)
    return [int(j) for j in np.argsort(-departure) if departure[j] > NOT_NORMAL]


def _order(x: np.ndarray, drivers: list[int], inflation: np.ndarray) -> np.ndarray:
    """Drivers first; then what they leave alone, skewed or well connected coordinates leading."""
    driven = (abs(correlation_scores(np.sqrt(abs(x)), x[drivers])) > 10).any(axis=1)
    departure = _jarque_bera(x)
    rest = np.lexsort((-inflation, -departure * (departure > NOT_NORMAL), driven))
    return np.array([*drivers, *(j for j in rest if j not in drivers)])


def _clear_drivers(causes: np.ndarray, effects: np.ndarray) -> list[int]:
    """Greedily, the coordinates whose row of `causes` predicts the other rows of `effects`."""
    dimension = len(causes)
    causes, effects = unit_rows(causes), unit_rows(effects)
    others = ~np.eye(dimension, dtype=bool)
    drivers: list[int] = []
    while len(drivers) < min(MAX_DRIVERS, dimension - 1):
        scores = (correlation_scores(effects, causes) ** 2 * others).sum(axis=0)
        best = int(scores.argmax())
        if scores[best] < 3 * dimension + 30:
            break
        drivers.append(best)
        others[best] = others[:, best] = False
        effects = _without(effects, causes[best])
    return drivers


def _without(rows: np.ndarray, units: np.ndarray) -> np.ndarray:
    """Each row less its projection on a unit vector: its own, or one for all."""
    return rows - units * (rows * units).sum(axis=1, keepdims=True)


def _likeliest_driver(x: np.ndarray, residuals: np.ndarray, misfit: np.ndarray) -> int:
    """The coordinate whose effect on the others' scale best explains a normal's misfit.

    The density sees dependence that is too weak to show in the draws.
    """
    misfit = (misfit - np.median(misfit)).clip(-3, 3)
    excess = np.minimum(residuals * residuals, 16) - 1
    return int(abs((x * (excess.sum(axis=0) - excess)) @ misfit).argmax())


def _jarque_bera(x: np.ndarray) -> np.ndarray:
    # scipy.stats.jarque_bera gives the same, at the cost of a whole fit.
    count = x.shape[1]
    z = unit_rows(x)
    squares = z * z
    skew = np.einsum("ij,ij->i", squares, z) * np.sqrt(count)
    kurtosis = np.einsum("ij,ij->i", squares, squares) * count - 3
    return count * (skew**2 / 6 + kurtosis**2 / 24)
