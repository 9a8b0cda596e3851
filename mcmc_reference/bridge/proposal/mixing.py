"""A full linear layer, for a posterior that is skewed along directions other than its axes.

Counts with dummy-coded predictors are an example: the skewed quantities are sums of coefficients.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

ITERATIONS = 20


@dataclass(frozen=True)
class Mixing:
    """y = matrix @ x, with every entry free."""

    matrix: np.ndarray

    @classmethod
    def started(cls, u: np.ndarray) -> Self:
        """The rotation of white draws that makes them most skewed (Hyvärinen's FastICA, 1999)."""
        rotation = np.eye(len(u))
        for _ in range(ITERATIONS):
            y = rotation @ u
            even = np.sqrt(1 + y * y)
            update = even @ u.T - (y / even).sum(axis=1)[:, None] * rotation
            left, _, right = np.linalg.svd(update)
            rotation = left @ right
        return cls(rotation)

    @property
    def size(self) -> int:
        return self.matrix.size

    def forward(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.matrix @ x, self._log_slope(x)

    def inverse(self, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return np.linalg.inv(self.matrix) @ y, self._log_slope(y)

    def pull_back(self, x: np.ndarray, score: np.ndarray, out: np.ndarray) -> None:
        by_entry = out.reshape(len(x), *x.shape)
        np.multiply(score[:, None].astype(out.dtype), x.astype(out.dtype), out=by_entry)
        by_entry += np.linalg.inv(self.matrix).T[..., None].astype(out.dtype)

    def moved(self, step: np.ndarray) -> Self:
        return type(self)(self.matrix + step.reshape(self.matrix.shape))

    def _log_slope(self, x: np.ndarray) -> np.ndarray:
        return np.full(x.shape[1], np.linalg.slogdet(self.matrix).logabsdet)
