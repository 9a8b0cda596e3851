"""Read a model's draws from InferenceData or a DataTree, whichever sampler made it."""

from typing import Any

import numpy as np
import pytensor

from mcmc_reference.bridge.models.coordinates import Coordinates
from mcmc_reference.errors import InvalidArgumentError

_NOT_THIS_MODEL = "so these draws do not belong to this model"


def posterior_points(coordinates: Coordinates, idata: Any) -> np.ndarray:
    """The draws in unconstrained coordinates: (chain, draw, d)."""
    if not hasattr(idata, "posterior"):
        raise InvalidArgumentError(
            f"idata ({type(idata).__name__}) has no posterior group: pass what pm.sample returned"
        )
    _check_observed(coordinates.model, idata)
    draws = [
        _draws_of(rv.name, shape, idata.posterior)
        for rv, shape in zip(coordinates.variables, coordinates.shapes, strict=True)
    ]
    chains, length = draws[0].shape[:2]
    if chains * length == 0:
        raise InvalidArgumentError("too few draws: idata.posterior is empty")
    points, valid = coordinates.unconstrain([x.reshape(chains * length, -1) for x in draws])
    for rv, inside in zip(coordinates.variables, valid.T, strict=True):
        if not inside.all():
            raise InvalidArgumentError(
                f"{(~inside).sum()} draws of {rv.name!r} are on or outside the edge of its "
                "support. Either they do not belong to this model, or they were rounded onto the "
                "edge and the variable needs another parametrisation."
            )
    return points.reshape(chains, length, -1)


def _draws_of(name: str, shape: tuple[int, ...], posterior: Any) -> np.ndarray:
    if name not in posterior.data_vars:
        raise InvalidArgumentError(
            f"idata.posterior has no draws of {name!r}: they belong to another model, or "
            "var_names left the variable out"
        )
    if not {"chain", "draw"} <= set(posterior[name].dims):
        raise InvalidArgumentError(f"the draws of {name!r} need the dimensions chain and draw")
    draws = posterior[name].transpose("chain", "draw", ...).to_numpy()
    if draws.shape[2:] != shape:
        raise InvalidArgumentError(
            f"{name!r} has shape {shape} in the model and {draws.shape[2:]} in idata, "
            f"{_NOT_THIS_MODEL}"
        )
    return draws


def _check_observed(model: Any, idata: Any) -> None:
    """Catch the commonest mix-up by name: data that were changed after sampling."""
    recorded = idata.observed_data.data_vars if hasattr(idata, "observed_data") else {}
    for rv in model.observed_RVs:
        if rv.name in recorded:
            with pytensor.config.change_flags(cxx=""):
                now = np.ravel(model.rvs_to_values[rv].eval(mode="FAST_COMPILE"))
            then = np.ravel(recorded[rv.name])
            if now.shape != then.shape or not np.allclose(now, then, 1e-6, 0, equal_nan=True):
                raise InvalidArgumentError(
                    f"the observed values of {rv.name!r} differ between the model and idata, "
                    f"{_NOT_THIS_MODEL}. If pm.set_data changed them, set them back."
                )
