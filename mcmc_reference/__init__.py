"""PyMC models, NUTS and bridge sampling. A name's module is imported when it is first used."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from mcmc_reference.errors import (
    InvalidArgumentError,
    MonteCarloError,
    UnnormalizedPriorError,
    UnreliableEstimateError,
)

if TYPE_CHECKING:
    from mcmc_reference.bridge.comparison import (
        BayesFactor,
        ModelProbability,
        bayes_factor,
        model_probabilities,
    )
    from mcmc_reference.bridge.density import bridge_sample_density
    from mcmc_reference.bridge.estimate import BridgeEstimate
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

_MODULES = {
    "BayesFactor": "comparison",
    "BridgeEstimate": "estimate",
    "ModelProbability": "comparison",
    "bayes_factor": "comparison",
    "bridge_sample": "models.evidence",
    "bridge_sample_density": "density",
    "model_probabilities": "comparison",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.bridge.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
