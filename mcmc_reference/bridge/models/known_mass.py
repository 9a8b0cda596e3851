"""The mass that one variable's prior has within the range of its transform, where it is known.

PyMC applies a transform without renormalising, so one that covers only part of the support
leaves a prior whose mass is less than one.
"""

from collections.abc import Callable
from math import lgamma, prod
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.custom import CustomDistRV, CustomSymbolicDistRV
from pymc.distributions.transforms import LogExpM1, Ordered, _default_transform
from pymc.logprob.transforms import (
    ChainedTransform,
    IntervalTransform,
    LogOddsTransform,
    LogTransform,
)
from pytensor.graph.basic import equal_computations
from pytensor.tensor.random.op import RandomVariable

from mcmc_reference.bridge.models.coordinates import Coordinates
from mcmc_reference.bridge.models.support import WRONG_CONSTANT, distributions

ELEMENTWISE = (LogTransform, LogOddsTransform, IntervalTransform, LogExpM1)

# So far out that an elementwise transform has reached its bound, yet exp is still finite.
FAR = 300.0

# Evaluates a graph at some posterior draws: (m, size).
Probe = Callable[[Any], np.ndarray]


def known_log_mass(coordinates: Coordinates, rv: Any, points: np.ndarray) -> float | None:
    """The log mass, or None if it is not known to be the same at all `points` (m, d)."""
    model = coordinates.model
    if not all(map(_is_normalized, distributions(model, rv))):
        return None
    transform = model.rvs_to_transforms[rv]
    if transform is None:
        return 0.0

    def probe(graph: Any) -> np.ndarray:
        return coordinates.function(pt.as_tensor(graph).ravel())(points)

    chain = transform.transform_list if isinstance(transform, ChainedTransform) else [transform]
    narrowing = chain[1:] if _is_default(chain[0], rv, probe) else chain
    shape = coordinates.shapes[coordinates.variables.index(rv)]
    if not narrowing:
        return 0.0
    if len(narrowing) == 1 and isinstance(narrowing[0], Ordered) and not narrowing[0].positive:
        # Exchangeable components are equally likely to come in any of their K! orders.
        return -prod(shape[:-1]) * lgamma(shape[-1] + 1) if _exchangeable(rv, probe) else None
    if all(isinstance(link, ELEMENTWISE) for link in chain):
        return _between_bounds(rv, transform, shape, probe)
    return None


def _is_normalized(op: Any) -> bool:
    built_in = type(op).__module__.startswith(("pymc.distributions.", "pytensor."))
    return built_in and not isinstance(op, (*WRONG_CONSTANT, CustomDistRV, CustomSymbolicDistRV))


def _is_default(transform: Any, rv: Any, probe: Probe) -> bool:
    """Whether this is the distribution's own transform, which covers its support exactly."""
    default = _default_transform(rv.owner.op, rv)
    if transform is default:
        return True
    if type(transform) is not type(default):
        return False
    ours, usual = (each.forward(rv, *rv.owner.inputs) for each in (transform, default))
    return equal_computations([ours], [usual]) or not probe(ours - usual).any()


def _exchangeable(rv: Any, probe: Probe) -> bool:
    op = rv.owner.op
    if not isinstance(op, RandomVariable) or op.ndim_supp or any(op.ndims_params):
        return False
    vectors = [parameter for parameter in op.dist_params(rv.owner) if parameter.ndim]
    return not any(probe(pt.neq(vector, vector[..., :1])).any() for vector in vectors)


def _between_bounds(rv: Any, transform: Any, shape: tuple[int, ...], probe: Probe) -> float | None:
    ends = [transform.backward(pt.full(shape, end), *rv.owner.inputs) for end in (-FAR, FAR)]
    try:
        log_cdfs = [pm.logcdf(rv, end, warn_rvs=False) for end in ends]
    except NotImplementedError:
        return None
    low, high = np.sort([probe(log_cdf) for log_cdf in log_cdfs], axis=0)
    with np.errstate(divide="ignore", invalid="ignore"):
        masses = (high + np.log(-np.expm1(low - high))).sum(axis=1)
    return float(masses[0]) if np.isfinite(masses).all() and np.ptp(masses) < 1e-9 else None
