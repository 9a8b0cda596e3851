"""Bridge sampling for any log density: the estimator from end to end."""

import math
import zlib
from numbers import Integral, Real

import numpy as np
from numpy.typing import ArrayLike

from mcmc_reference.bridge import equation, reliability
from mcmc_reference.bridge.estimate import BridgeEstimate
from mcmc_reference.bridge.folds import REPLICATES, cross_fit, sample
from mcmc_reference.bridge.target import LogDensity, Target
from mcmc_reference.errors import InvalidArgumentError, UnreliableEstimateError

Seed = int | np.random.SeedSequence | np.random.Generator | None

DEFAULT_PROPOSAL_DRAWS = 2**15
MIN_PROPOSAL_DRAWS = 2**11
MAX_PROPOSAL_DRAWS = 2**24
MAX_DIMENSION = 2000
MIN_CHAIN_LENGTH = 20

# Two folds, each with its replicates, each with mirrored pairs.
_POINTS_PER_PAIR = 2 * REPLICATES * 2


def bridge_sample_density(
    log_density: LogDensity,
    draws: ArrayLike,
    rng: Seed = 0,
    *,
    proposal_draws: int = DEFAULT_PROPOSAL_DRAWS,
    target_error: float | None = None,
) -> BridgeEstimate:
    """Estimate log ∫ exp(log_density) from draws of the normalised density.

    Args:
        log_density: (m, d) -> (m,), with all constants and Jacobians; -inf outside the support.
        draws: (chain, draw, d), in unconstrained coordinates and in the order they were drawn.
        rng: A seed or a generator.
        proposal_draws: The number of proposal points, rounded up to a power of two.
        target_error: If given, more points are drawn until the standard error is at most this.

    Raises:
        InvalidArgumentError: An argument is malformed, or there are too few draws.
        UnreliableEstimateError: The chains have not converged, the draws are not from this
            density, the proposal overlaps too little, or `target_error` is out of reach.
    """
    target = Target(log_density)
    check_effort(proposal_draws, target_error)
    # (d, chain, draw) is the layout in which the arithmetic is fastest.
    columns = np.ascontiguousarray(np.moveaxis(checked_draws(draws), -1, 0))
    # Estimates from different draws stay independent even when they are given the same seed.
    seed = int(as_generator(rng).integers(2**63))
    generator = np.random.default_rng([seed, zlib.crc32(columns.data)])
    values = _values_at_draws(target, columns)
    effective_draws = reliability.check_convergence(columns, values)

    points = 1 << (int(proposal_draws) - 1).bit_length()
    while True:
        folds = cross_fit(target, columns, values, points)
        samples = [sample(target, fold, points // _POINTS_PER_PAIR, generator) for fold in folds]
        solution = equation.solve(folds, samples, effective_draws)
        reliability.check_bridge(folds, samples, solution)
        if target_error is None or solution.standard_error <= target_error:
            reliability.check_precision(solution)
            return BridgeEstimate(**vars(solution), evaluations=target.evaluations)
        points = _more_points(points, solution.standard_error, target_error)


def check_effort(proposal_draws: int, target_error: float | None) -> None:
    """Refuse an effort that is malformed or beyond the limits."""
    if not (
        isinstance(proposal_draws, Integral)
        and MIN_PROPOSAL_DRAWS <= proposal_draws <= MAX_PROPOSAL_DRAWS
    ):
        raise InvalidArgumentError(
            f"proposal_draws={proposal_draws!r} must be an integer from {MIN_PROPOSAL_DRAWS:,} "
            f"to {MAX_PROPOSAL_DRAWS:,}"
        )
    if target_error is not None and not (isinstance(target_error, Real) and target_error > 0):
        raise InvalidArgumentError(f"target_error={target_error!r} must be a positive number")


def as_generator(rng: Seed) -> np.random.Generator:
    """NumPy's generator for a seed, with an error that names the argument."""
    try:
        return np.random.default_rng(rng)
    except (TypeError, ValueError) as error:
        raise InvalidArgumentError(f"rng={rng!r} is not a seed or a generator: {error}") from error


def _more_points(points: int, error: float, target_error: float) -> int:
    """The size of the next, fresh sample. The error falls at best as points^(−3/2)."""
    if error * (points / MAX_PROPOSAL_DRAWS) ** 1.5 > target_error:
        raise UnreliableEstimateError(
            f"target_error={target_error:g} is out of reach: the standard error is {error:.2g} "
            f"with {points:,} proposal points, and the limit is {MAX_PROPOSAL_DRAWS:,}. Ask for "
            "less, or give more posterior draws."
        )
    # Aim below the target, so that stopping seldom depends on a standard error's luck.
    doublings = math.ceil(2 * math.log2(1.25 * error / target_error))
    return min(points << min(doublings, 4), MAX_PROPOSAL_DRAWS)


def checked_draws(draws: ArrayLike) -> np.ndarray:
    """The draws as a finite array (chain, draw, d), if there are enough of them."""
    try:
        array = np.asarray(draws).astype(float, casting="same_kind", copy=False)
    except (TypeError, ValueError) as error:
        raise InvalidArgumentError(f"draws must be an array of real numbers: {error}") from error
    if array.ndim != 3 or 0 in array.shape:
        raise InvalidArgumentError(
            f"draws must have shape (chain, draw, d), not {array.shape}. For one chain of shape "
            "(draw, d), pass draws[None]."
        )
    chains, length, dimension = array.shape
    if dimension > MAX_DIMENSION:
        raise InvalidArgumentError(
            f"draws has {dimension:,} dimensions; the limit is {MAX_DIMENSION:,}"
        )
    needed = max(200, 6 * dimension)
    if length < MIN_CHAIN_LENGTH or chains * length < needed:
        raise InvalidArgumentError(
            f"too few draws: {chains} chains of {length} in {dimension} dimensions. Give at least "
            f"{needed} draws in all, and {MIN_CHAIN_LENGTH} in each chain."
        )
    if not np.isfinite(array).all():
        raise InvalidArgumentError("draws holds NaN or infinite values")
    return array


def _values_at_draws(target: Target, draws: np.ndarray) -> np.ndarray:
    values = target(draws.reshape(len(draws), -1)).reshape(draws.shape[1:])
    if not np.isfinite(values).all():
        chain, draw = np.argwhere(~np.isfinite(values))[0]
        raise InvalidArgumentError(
            f"the log density is {values[chain, draw]} at draw {draw} of chain {chain}, so these "
            "draws do not come from it"
        )
    return values
