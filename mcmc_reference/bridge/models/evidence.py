"""Bridge sampling for a PyMC model."""

import math
from collections.abc import Mapping
from dataclasses import replace
from numbers import Real
from typing import Any

from mcmc_reference.bridge import density
from mcmc_reference.bridge.estimate import BridgeEstimate, combined_error
from mcmc_reference.bridge.models import support
from mcmc_reference.bridge.models.coordinates import Coordinates
from mcmc_reference.bridge.models.posterior import posterior_points
from mcmc_reference.bridge.models.prior_mass import LogMass, log_prior_mass_of
from mcmc_reference.errors import InvalidArgumentError


def bridge_sample(
    model: Any,
    idata: Any,
    rng: density.Seed = 0,
    *,
    proposal_draws: int = density.DEFAULT_PROPOSAL_DRAWS,
    target_error: float | None = None,
    potentials: Mapping[str, support.Role] | None = None,
    log_prior_mass: float | BridgeEstimate | None = None,
) -> BridgeEstimate:
    """Estimate the log evidence of a continuous PyMC model from its posterior draws.

    A prior whose mass is not one (ordered, LKJ, truncated by a transform) is renormalised.

    Args:
        model: The model, holding the data that it was sampled with.
        idata: What `pm.sample` returned, with any NUTS back end.
        rng: A seed or a generator.
        proposal_draws: The number of proposal points, rounded up to a power of two.
        target_error: If given, more points are drawn until the standard error is at most this.
        potentials: For each `pm.Potential` by name, whether it is part of the "prior" or of
            the "likelihood".
        log_prior_mass: The log of the whole prior's mass, potentials included, or an estimate
            of it. It replaces every check and correction of the mass.

    Raises:
        UnnormalizedPriorError: The prior is improper, or its mass can't be found.
        InvalidArgumentError: The model is not continuous, or the draws are not its own.
        UnreliableEstimateError: As in `bridge_sample_density`.
    """
    support.check_model(model)
    density.check_effort(proposal_draws, target_error)
    generator = density.as_generator(rng)
    mass = _stated(log_prior_mass)
    in_prior = support.prior_potentials(model, potentials or {}, mass is not None)
    coordinates = Coordinates(model, model.free_RVs)
    points = density.checked_draws(posterior_points(coordinates, idata))
    if mass is None:
        share = None if target_error is None else target_error / math.sqrt(2)
        mass = log_prior_mass_of(coordinates, points, in_prior, generator, proposal_draws, share)

    log_density, points = coordinates.density(model.basic_RVs + model.potentials, points)
    estimate = density.bridge_sample_density(
        log_density,
        points,
        generator,
        proposal_draws=proposal_draws,
        target_error=_remaining(target_error, mass.standard_error),
    )
    error, freedom = combined_error(
        (estimate.standard_error, estimate.degrees_of_freedom),
        (mass.standard_error, mass.degrees_of_freedom),
    )
    return replace(
        estimate,
        log_evidence=estimate.log_evidence - mass.value,
        standard_error=error,
        degrees_of_freedom=freedom,
        log_prior_mass=mass.value,
    )


def _stated(mass: float | BridgeEstimate | None) -> LogMass | None:
    if mass is None:
        return None
    if isinstance(mass, BridgeEstimate):
        return LogMass(mass.log_evidence, mass.standard_error, mass.degrees_of_freedom)
    if not (isinstance(mass, Real) and math.isfinite(mass)):
        raise InvalidArgumentError(
            f"log_prior_mass={mass!r} must be a finite number or an estimate"
        )
    return LogMass(float(mass))


def _remaining(target_error: float | None, spent: float) -> float | None:
    if target_error is None:
        return None
    if spent >= target_error:
        raise InvalidArgumentError(
            f"target_error={target_error:g} is below the error of log_prior_mass, {spent:.2g}"
        )
    return math.sqrt(target_error**2 - spent**2)
