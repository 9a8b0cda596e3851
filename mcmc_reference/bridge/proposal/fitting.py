"""Learn a proposal: find the structure, start each layer from the draws, refine on the density."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from mcmc_reference.bridge.proposal import frame as frames
from mcmc_reference.bridge.proposal.conditional import Conditional
from mcmc_reference.bridge.proposal.flow import Flow, Layer
from mcmc_reference.bridge.proposal.refinement import Fit, assess, refine
from mcmc_reference.bridge.proposal.shapes import Marginals, Radial
from mcmc_reference.bridge.proposal.structure import (
    Structure,
    find_structure,
    not_normal,
    scales_move_together,
)
from mcmc_reference.bridge.target import Target

# Up to this dimension every correlation is fitted to the density's values. Above it they are
# too many for the draws, and come from the density's curvature, up to the second limit.
MAX_DENSE_DIMENSION = 20
MAX_CURVATURE_DIMENSION = 600

# Optional parameters are added only while each has this many training draws.
DRAWS_PER_PARAMETER = 4
SPLINE_SIZE = 14


@dataclass(frozen=True)
class Proposal:
    """A flow in the coordinates of a frame."""

    frame: frames.Frame
    flow: Flow

    def to_normal(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """z, which is standard normal under the proposal, and log q(x)."""
        z, log_q = self.flow.to_normal(self.frame.whiten(x))
        return z, log_q - self.frame.log_volume

    def from_normal(self, z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """x, and log q(x)."""
        u, log_q = self.flow.from_normal(z)
        return self.frame.color(u), log_q - self.frame.log_volume


def fit_proposal(x: np.ndarray, values: np.ndarray, target: Target) -> Proposal:
    """Fit a proposal to draws (d, m) and the log density's values there (m,)."""
    stride = max(1, len(values) // max(4000, 20 * len(x)))
    x, values = np.ascontiguousarray(x[:, ::stride]), values[::stride] - np.median(values)
    moments = frames.robust_moments(x)
    structure = find_structure(x, values, *moments)
    dense = len(x) <= MAX_DENSE_DIMENSION and len(x) ** 2 * DRAWS_PER_PARAMETER <= 2 * len(values)
    by_moments = frames.from_moments(*moments, structure.order)

    starts = []
    for frame in [by_moments] if dense else _frames(by_moments, structure.drivers, target):
        u = frame.whiten(x)
        starts.append((_start(u, values, structure, dense), frame, u))
        if starts[-1][0].misfit < len(x) ** 2 / (2 * len(values)):
            break  # already better than estimated correlations could be
    start, frame, u = min(starts, key=lambda entry: entry[0].misfit)
    return Proposal(frame, refine(start, u, values).flow)


def _frames(by_moments: frames.Frame, drivers: int, target: Target) -> Iterator[frames.Frame]:
    if drivers < len(by_moments.order) <= MAX_CURVATURE_DIMENSION:
        by_curvature = frames.from_curvature(by_moments, drivers, target)
        if by_curvature is not None:
            yield by_curvature
    yield frames.without_correlations(by_moments, drivers)
    yield by_moments


def _start(u: np.ndarray, values: np.ndarray, structure: Structure, dense: bool) -> Fit:
    """Build the layers in order, each from what the ones before it leave of the draws."""
    dimension, count = u.shape
    budget = count // DRAWS_PER_PARAMETER
    conditional = _conditional(dimension, structure, dense, budget).started(u)
    layers: list[Layer] = [conditional]
    y, _ = conditional.forward(u)
    if scales_move_together(y):
        layers.append(Radial.started(y))
        y, _ = layers[-1].forward(y)
    # Each spline is pinned down by its own coordinate, so they can share the draws more thinly.
    affordable = max(1, 2 * budget // SPLINE_SIZE)
    shaped = list(dict.fromkeys([*range(conditional.drivers), *not_normal(y)]))
    layers.append(Marginals.started(y, shaped[:affordable]))
    return assess(Flow(tuple(layers)), u, values)


def _conditional(dimension: int, structure: Structure, dense: bool, budget: int) -> Conditional:
    """The richest layer within the budget: curved functions go first, then all but one driver."""
    options = [(structure.drivers, curved) for curved in range(structure.clear_drivers, -1, -1)]
    options += [(drivers, 0) for drivers in range(structure.drivers - 1, 0, -1)]
    for drivers, curved in options:
        layer = Conditional.identity(dimension, drivers, curved, dense)
        if layer.size <= budget:
            break
    return layer
