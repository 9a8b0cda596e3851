"""The mass of a model's prior, by which its evidence must be divided.

The posterior that PyMC samples is that of the prior renormalised as a whole, so the evidence
that goes with it is ∫ likelihood × prior / ∫ prior. Where the denominator is not known, it is
found as the numerator is: by bridge sampling, on exact draws from the part of the prior in doubt.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pymc as pm
import pytensor
from pytensor.compile.mode import Mode
from pytensor.graph.traversal import ancestors

from mcmc_reference.bridge.density import bridge_sample_density
from mcmc_reference.bridge.estimate import combined_error
from mcmc_reference.bridge.models.coordinates import Coordinates
from mcmc_reference.bridge.models.known_mass import known_log_mass
from mcmc_reference.bridge.models.support import IMPROPER, made_of
from mcmc_reference.errors import MonteCarloError, UnnormalizedPriorError

PROBES = 16
PRIOR_DRAWS = 2000

# Draws outside a transform's range, or cut by a potential, are rejected. Fewer than one kept in
# this many would take minutes.
MAX_TRIES_PER_DRAW = 200

_STATE_IT = "If you know the log of the whole prior's mass, pass it as log_prior_mass"


@dataclass(frozen=True)
class LogMass:
    """The log of a prior's mass, with its error."""

    value: float
    standard_error: float = 0.0
    degrees_of_freedom: float = float("inf")


def log_prior_mass_of(
    coordinates: Coordinates,
    points: np.ndarray,
    potentials: list[Any],
    rng: np.random.Generator,
    proposal_draws: int,
    target_error: float | None,
) -> LogMass:
    """The mass of the free variables' densities times the prior's `potentials`."""
    model = coordinates.model
    _refuse_improper(model)
    flat = points.reshape(-1, points.shape[-1])
    probes = flat[:: max(1, len(flat) // PROBES)]
    known = {rv: known_log_mass(coordinates, rv, probes) for rv in model.free_RVs}
    doubtful = [rv for rv, mass in known.items() if mass is None] + potentials
    groups = _with_ancestors(model, doubtful)

    share = None if target_error is None else target_error / np.sqrt(max(1, len(groups)))
    masses = []
    for group in groups:
        try:
            masses.append(_estimate(model, group, rng, proposal_draws, share))
        except (MonteCarloError, NotImplementedError) as error:
            names = ", ".join(repr(term.name) for term in doubtful if term in group)
            cause = str(error).splitlines()[0]  # PyTensor appends a description of the graph
            raise UnnormalizedPriorError(
                f"the prior of {names} may not integrate to one, and its mass could not be "
                f"estimated ({cause}). {_STATE_IT}: 0 if it is normalised."
            ) from error
    estimated = set().union(*groups)
    masses += [LogMass(mass) for rv, mass in known.items() if mass and rv not in estimated]
    errors = [(mass.standard_error, mass.degrees_of_freedom) for mass in masses]
    return LogMass(float(sum(mass.value for mass in masses)), *combined_error(*errors))


def _refuse_improper(model: Any) -> None:
    for rv in model.free_RVs:
        if made_of(model, rv, IMPROPER):
            raise UnnormalizedPriorError(
                f"the prior of {rv.name!r} is improper, so the model has no evidence. Give it a "
                f"proper prior. {_STATE_IT}; log_prior_mass=0 declares a flat density to be 1, "
                "which means something only between models that share that flat prior."
            )


def _with_ancestors(model: Any, terms: list[Any]) -> list[set[Any]]:
    """The terms with the free variables they depend on, in groups that share nothing."""
    groups: list[set[Any]] = []
    for term in terms:
        above = set(ancestors([term], blockers=model.observed_RVs))
        if above & set(model.observed_RVs):
            raise UnnormalizedPriorError(
                f"the prior term {term.name!r} depends on an observed variable, so its mass "
                f"cannot be estimated. {_STATE_IT}."
            )
        group = {term} | (above & set(model.free_RVs))
        touching = [other for other in groups if other & group]
        groups = [other for other in groups if not other & group] + [group.union(*touching)]
    return groups


def _estimate(
    model: Any,
    group: set[Any],
    rng: np.random.Generator,
    proposal_draws: int,
    target_error: float | None,
) -> LogMass:
    variables = [rv for rv in model.free_RVs if rv in group]
    potentials = [potential for potential in model.potentials if potential in group]
    if not variables:
        return LogMass(float(potentials[0].sum().eval(mode="FAST_COMPILE")))
    coordinates = Coordinates(model, variables)
    draws = _prior_points(coordinates, potentials, rng)
    log_density, draws = coordinates.density(variables + potentials, draws)
    estimate = bridge_sample_density(
        log_density, draws, rng, proposal_draws=proposal_draws, target_error=target_error
    )
    return LogMass(estimate.log_evidence, estimate.standard_error, estimate.degrees_of_freedom)


def _prior_points(
    coordinates: Coordinates, potentials: list[Any], rng: np.random.Generator
) -> np.ndarray:
    """Independent draws from the restricted prior, by rejection, as two chains."""
    wanted = max(PRIOR_DRAWS, 8 * coordinates.dimension)
    with pytensor.config.change_flags(cxx=""):
        draw = pm.compile(
            [],
            coordinates.variables,
            random_seed=int(rng.integers(2**30)),
            mode=Mode(linker="py", optimizer=None),
        )
    weigh = coordinates.function(sum(term.sum() for term in potentials)) if potentials else None
    points, keys = np.empty((0, coordinates.dimension)), np.empty(0)
    ceiling, tries = -np.inf, 0
    while len(points) < wanted:
        if tries > MAX_TRIES_PER_DRAW * (len(points) + 10):
            raise MonteCarloError(f"{len(points)} of {tries:,} draws from it met its constraints")
        with np.errstate(all="ignore"):
            draws = [draw() for _ in range(wanted)]
        new, valid = coordinates.unconstrain([np.array(x) for x in zip(*draws, strict=True)])
        new = new[valid.all(axis=1)]
        log_weights = (
            np.nan_to_num(weigh(new), nan=-np.inf, neginf=-np.inf) if weigh else np.zeros(len(new))
        )
        # Keep a draw with probability weight / ceiling, where the ceiling may still rise.
        ceiling = log_weights.max(initial=ceiling)
        points = np.vstack([points, new])
        keys = np.append(keys, log_weights + rng.exponential(size=len(new)))
        points, keys = points[keys > ceiling], keys[keys > ceiling]
        tries += wanted
    return points[:wanted].reshape(2, wanted // 2, -1)
