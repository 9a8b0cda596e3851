"""Find, from draws in any order of coordinates, which layers a proposal needs.

The scores below are tests for independent draws, with generous thresholds. A wrong answer costs
time or precision, never correctness: any proposal gives a consistent estimate.
"""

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


def find_structure(
    x: np.ndarray, values: np.ndarray, centre: np.ndarray, covariance: np.ndarray
) -> Structure:
    """Drivers first; then what they leave alone, skewed or well connected coordinates leading."""
    spread = np.sqrt(np.diag(covariance))[:, None]
    x = (x - centre) / spread
    precision = np.linalg.inv(covariance / spread / spread.T)
    gradient = precision @ x
    inflation = abs(np.diag(precision))
    residuals = gradient / np.sqrt(inflation)[:, None]
    x = x.clip(-6, 6)

    drivers = _clear_drivers(x, residuals) if len(x) > 1 else []
    clear = len(drivers)
    if not drivers:
        misfit = values + np.einsum("ij,ij->j", x, gradient) / 2
        drivers = [_likeliest_driver(x, residuals, misfit)]

    driven = (abs(correlation_scores(np.sqrt(abs(x)), x[drivers])) > 10).any(axis=1)
    departure = _jarque_bera(x)
    rest = np.lexsort((-inflation, -departure * (departure > NOT_NORMAL), driven))
    order = np.array([*drivers, *(j for j in rest if j not in drivers)])
    return Structure(order, len(drivers), clear)


def scales_move_together(x: np.ndarray) -> bool:
    """Whether a draw that is far out in one coordinate tends to be far out in the others."""
    total = unit_rows(np.sqrt(abs(x))).sum(axis=0)
    return bool(total @ total / len(x) > 1 + 8 * np.sqrt(2 / x.shape[1]))


def not_normal(x: np.ndarray) -> list[int]:
    """The coordinates that are skewed or have the wrong tails, the worst first."""
    departure = _jarque_bera(x)
    return [int(j) for j in np.argsort(-departure) if departure[j] > NOT_NORMAL]


def _clear_drivers(x: np.ndarray, residuals: np.ndarray) -> list[int]:
    """Greedily, the coordinates that predict the others' size, or bend their mean."""
    dimension, count = x.shape
    candidates, sizes = unit_rows(x), unit_rows(np.sqrt(abs(residuals)))
    squares = unit_rows(x * x)
    squares = unit_rows(squares - candidates * (squares * candidates).sum(axis=1, keepdims=True))
    bends = count * (unit_rows(residuals.clip(-4, 4)) @ squares.T) ** 2
    others = ~np.eye(dimension, dtype=bool)
    drivers: list[int] = []
    while len(drivers) < min(MAX_DRIVERS, dimension - 1):
        # Curvature counts for less: heavy tails inflate its score.
        scores = ((count * (sizes @ candidates.T) ** 2 + bends / 4) * others).sum(axis=0)
        best = int(scores.argmax())
        if scores[best] < 3 * dimension + 30:
            break
        drivers.append(best)
        others[best] = others[:, best] = False
        explained = np.linalg.qr(np.column_stack([candidates[best], squares[best]]))[0]
        sizes -= sizes @ explained @ explained.T
    return drivers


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
