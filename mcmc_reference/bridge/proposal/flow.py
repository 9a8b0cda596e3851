"""A proposal as a chain of invertible layers that ends in a standard normal."""

from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np


class Layer(Protocol):
    """An invertible map x -> y of points (d, m), with parameters that can be fitted."""

    @property
    def size(self) -> int:
        """The number of free parameters."""

    def forward(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """y, and log |∂y/∂x|."""

    def inverse(self, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """x, and log |∂y/∂x|."""

    def pull_back(self, x: np.ndarray, score: np.ndarray, out: np.ndarray) -> np.ndarray | None:
        """Given ∂ log q(y)/∂y, write ∂ log q(x)/∂parameters to `out` and return ∂ log q(x)/∂x.

        The first layer of a chain, which has none before it to serve, may return None.
        """

    def moved(self, step: np.ndarray) -> Self:
        """The layer with `step` added to its parameters."""


@dataclass(frozen=True)
class Flow:
    """The density q(x) = N(z; 0, I) |∂z/∂x|, where z is x passed through the layers in order."""

    layers: tuple[Layer, ...]

    @property
    def size(self) -> int:
        return sum(layer.size for layer in self.layers)

    def to_normal(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """z, and log q(x)."""
        stages, log_q = self.trace(x)
        return stages[-1], log_q

    def trace(self, x: np.ndarray) -> tuple[list[np.ndarray], np.ndarray]:
        """The points before each layer and after the last, and log q(x)."""
        stages, log_q = [x], np.zeros(x.shape[1])
        for layer in self.layers:
            x, log_slope = layer.forward(x)
            stages.append(x)
            log_q += log_slope
        return stages, log_q + _log_normal(x)

    def from_normal(self, z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """x, and log q(x)."""
        log_q = _log_normal(z)
        for layer in reversed(self.layers):
            z, log_slope = layer.inverse(z)
            log_q += log_slope
        return z, log_q

    def jacobian(self, stages: list[np.ndarray]) -> np.ndarray:
        """∂ log q(x)/∂parameters, (size, m), from x's trace. It only steers: float32 will do."""
        *inputs, z = stages
        score: np.ndarray | None = -z
        result = np.empty((self.size, z.shape[1]), dtype=np.float32)
        for layer, out in reversed(self._shares(result)):
            assert score is not None
            score = layer.pull_back(inputs.pop(), score, out)
        return result

    def moved(self, step: np.ndarray) -> "Flow":
        return Flow(tuple(layer.moved(share) for layer, share in self._shares(step)))

    def _shares(self, array: np.ndarray) -> list[tuple[Layer, np.ndarray]]:
        ends = np.cumsum([layer.size for layer in self.layers])
        return list(zip(self.layers, np.split(array, ends[:-1]), strict=True))


def squared_norm(x: np.ndarray) -> np.ndarray:
    """|x|² of each column."""
    return np.einsum("ij,ij->j", x, x)


def _log_normal(z: np.ndarray) -> np.ndarray:
    return -0.5 * (squared_norm(z) + len(z) * np.log(2 * np.pi))
