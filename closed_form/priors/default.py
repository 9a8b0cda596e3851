"""Priors that need no opinion on the coefficients: they are flat, or borrow the design's shape."""

import math
from dataclasses import dataclass

import numpy as np

from closed_form import refinement
from closed_form.algebra import triangular
from closed_form.arguments import Array, number, positive_number
from closed_form.data import Summary
from closed_form.errors import InvalidArgumentError
from closed_form.noise import GammaNoise
from closed_form.priors.base import Conjugate, Prior
from closed_form.priors.normal_gamma import NormalGamma
from closed_form.update import Belief

# Past this, what separates the columns could be the factorisation's own rounding.
_COLLINEAR_CONDITION = 2.0**43


class _Default(Prior):
    def check(self, columns: int, outcomes: tuple[int, ...]) -> None:
        """Any shapes will do."""

    def posterior_type(self) -> type[Conjugate]:
        return NormalGamma

    def _design_root(self, summary: Summary, offset: bool) -> Array:
        """The root of XᵀPX, with X centred if there is an offset. It must have full rank."""
        R = summary.reduced.R
        if summary.n < len(R):
            raise InvalidArgumentError(
                f"X has {summary.n} rows, but {self} needs at least one for each of the {len(R)} "
                "coefficients; use a NormalGamma prior"
            )
        if triangular.condition(R, triangular.column_norms(R)) > _COLLINEAR_CONDITION:
            consequence = f"{self} needs independent columns; use a NormalGamma prior or"
            raise refinement.collinear(R, _COLLINEAR_CONDITION, offset, consequence)
        return R[offset:, offset:]


@dataclass(frozen=True)
class Reference(_Default):
    """p(β, σ²) ∝ 1/σ². The posterior is classical least squares, with aₙ = (n − p)/2."""

    def belief(self, summary: Summary, offset: bool) -> Belief:
        p = len(self._design_root(summary, offset))
        return Belief(np.zeros((0, p)), np.zeros((p, 1)), GammaNoise(0.0, 0.0), flat=p)


@dataclass(frozen=True)
class GPrior(_Default):
    """Zellner's β | σ² ~ N(0, gσ²(XᵀPX)⁻¹), with X centred if there is an offset.

    τ ~ Gam(shape, rate), or p(σ²) = 1/σ² if both are 0. In the limit g = inf the mean is least
    squares, as under `Reference`, but aₙ = shape + n/2.
    """

    g: float
    shape: float = 0.0
    rate: float = 0.0

    def __post_init__(self) -> None:
        g = number("g", self.g)
        if not g > 0:
            raise InvalidArgumentError(f"g must be positive, but is {g}")
        shape, rate = number("shape", self.shape), number("rate", self.rate)
        if (shape, rate) != (0, 0):
            positive_number("shape (unless rate is 0 too)", shape)
            positive_number("rate (unless shape is 0 too)", rate)
        vars(self).update(g=g, shape=shape, rate=rate)

    def belief(self, summary: Summary, offset: bool) -> Belief:
        R = self._design_root(summary, offset)
        root = R[:0] if self.g == math.inf else R / math.sqrt(self.g)
        return Belief(root, np.zeros((len(R), 1)), GammaNoise(self.shape, self.rate))


@dataclass(frozen=True)
class UnitInformation(_Default):
    """`GPrior` with g = n: the prior holds as much information as one row."""

    shape: float = 0.0
    rate: float = 0.0

    def __post_init__(self) -> None:
        GPrior(1.0, self.shape, self.rate)

    def belief(self, summary: Summary, offset: bool) -> Belief:
        return GPrior(max(summary.n, 1), self.shape, self.rate).belief(summary, offset)
