"""PyMC models, NUTS and bridge sampling. PyMC is imported only by the parts that need it."""

from mcmc_reference.bridge.density import bridge_sample_density
from mcmc_reference.bridge.estimate import BridgeEstimate
from mcmc_reference.errors import (
    InvalidArgumentError,
    MonteCarloError,
    UnnormalizedPriorError,
    UnreliableEstimateError,
)

__all__ = [
    "BridgeEstimate",
    "InvalidArgumentError",
    "MonteCarloError",
    "UnnormalizedPriorError",
    "UnreliableEstimateError",
    "bridge_sample_density",
]
