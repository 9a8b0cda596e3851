"""Fit a proposal to draws."""

from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Proposal:
    mean: np.ndarray
    factor: np.ndarray

    def _log(self, z: np.ndarray) -> np.ndarray:
        constant = np.log(np.diag(self.factor)).sum() + len(z) / 2 * np.log(2 * np.pi)
        return -0.5 * (z * z).sum(axis=0) - constant

    def to_normal(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        z = np.linalg.solve(self.factor, x - self.mean)
        return z, self._log(z)

    def from_normal(self, z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.mean + self.factor @ z, self._log(z)


def fit_proposal(x: np.ndarray, values: np.ndarray, density: Any) -> Proposal:
    return Proposal(x.mean(axis=1, keepdims=True), np.linalg.cholesky(np.atleast_2d(np.cov(x))))
