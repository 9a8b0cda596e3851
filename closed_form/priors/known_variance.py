"""The Gaussian prior, for a noise variance that is known."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from closed_form.algebra import cholesky
from closed_form.arguments import Array, positive_number, whole_number
from closed_form.noise import KnownNoise
from closed_form.priors.base import Conjugate, inverse_of, product_of


@dataclass(frozen=True, eq=False)
class KnownVariance(Conjugate):
    """w ~ N(mean, covariance), with σ² = noise_variance. The covariance is not scaled by σ²."""

    mean: Array
    covariance: Array
    noise_variance: float

    def __post_init__(self) -> None:
        variance = positive_number("noise_variance", self.noise_variance)
        self._set_normal("covariance", cholesky.root_of_inverse)
        self._set(noise_variance=variance, root=self.root * math.sqrt(variance))

    @classmethod
    def ridge(cls, columns: int, penalty: float, noise_variance: float = 1.0) -> "KnownVariance":
        """w ~ N(0, (σ²/penalty)I), whose posterior mean is (penalty·I + XᵀX)⁻¹Xᵀy."""
        columns = whole_number("columns", columns)
        noise = KnownNoise(positive_number("noise_variance", noise_variance))
        root = math.sqrt(positive_number("penalty", penalty)) * np.eye(columns)
        return cls.from_root(np.zeros(columns), root, noise)

    @classmethod
    def _fields(cls, root: Array, noise: KnownNoise) -> dict[str, Any]:
        covariance = inverse_of(root / math.sqrt(noise.variance))
        return {"covariance": covariance, "noise_variance": noise.variance}

    @property
    def noise(self) -> KnownNoise:
        return KnownNoise(self.noise_variance)

    @cached_property
    def precision(self) -> Array:
        """covariance⁻¹."""
        return product_of(self.root / math.sqrt(self.noise_variance))

    def log_density(self, coefficients: ArrayLike) -> Array:
        """log p(w), over any leading axes."""
        return self._log_normal(coefficients, 1 / self.noise_variance)
