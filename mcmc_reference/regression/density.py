"""PyMC's log density of one regression, in one frame."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mcmc_reference.regression import compiled
from mcmc_reference.regression.frame import Frame
from mcmc_reference.regression.problems import Regression


@dataclass(frozen=True)
class Density:
    regression: Regression
    frame: Frame

    @property
    def size(self) -> int:
        """The length of θ."""
        return self.regression.noise_size + self.frame.centre.size

    @cached_property
    def inputs(self) -> np.ndarray:
        """The model's inputs, packed for the compiled functions."""
        problem, frame = self.regression, self.frame
        return compiled.pack(
            frame.rows(problem.observed),
            frame.rows(problem.prior),
            problem.noise,
            frame.placement,
            frame.exponent,
            frame.log_jacobian[1],
            problem.outcomes,
        )

    def __call__(self, theta: np.ndarray) -> np.ndarray:
        """log p(y, θ) at each row of θ, Jacobian included: it integrates to the evidence."""
        if theta.shape[1:] != (self.size,):
            raise ValueError(f"theta must have shape (m, {self.size}), not {theta.shape}")
        out = np.empty(len(theta))
        points = np.require(theta, float, ["C_CONTIGUOUS", "WRITEABLE"])
        compiled.log_density(self.regression.model)(points, self.inputs, out)
        return out + (self.regression.log_determinant + self.frame.log_jacobian[0])

    def log_joint(self, theta: np.ndarray) -> np.ndarray:
        """log p(y, B, T) at the parameters that each row of θ stands for."""
        constant, slope = self.frame.log_jacobian
        return self(theta) - (constant + theta[:, : len(slope)] @ slope)
