"""PyMC models, NUTS and bridge sampling. PyMC is imported only by the parts that need it."""

from typing import TYPE_CHECKING, Any

from mcmc_reference.bridge.comparison import (
    BayesFactor,
    ModelProbability,
    bayes_factor,
    model_probabilities,
)
from mcmc_reference.bridge.density import bridge_sample_density
from mcmc_reference.bridge.estimate import BridgeEstimate
from mcmc_reference.errors import (
    InvalidArgumentError,
    MonteCarloError,
    UnnormalizedPriorError,
    UnreliableEstimateError,
)

if TYPE_CHECKING:
    from mcmc_reference.bridge.models.evidence import bridge_sample

__all__ = [
    "BayesFactor",
    "BridgeEstimate",
    "InvalidArgumentError",
    "ModelProbability",
    "MonteCarloError",
    "UnnormalizedPriorError",
    "UnreliableEstimateError",
    "bayes_factor",
    "bridge_sample",
    "bridge_sample_density",
    "model_probabilities",
]


def __getattr__(name: str) -> Any:
    if name == "bridge_sample":
        from mcmc_reference.bridge.models.evidence import bridge_sample

        return bridge_sample
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
