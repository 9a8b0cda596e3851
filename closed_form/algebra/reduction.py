"""Least squares problems, reduced by orthogonal transformations to a few rows."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import qr

from closed_form.algebra import triangular
from closed_form.arguments import Array

_FEW_OUTCOMES = 8
_BLOCK_NUMBERS = 2**18


class Reduced(NamedTuple):
    """Qᵀ[A Y] = [[R, Z], [0, E]], so that ‖Y − Aβ‖² = ‖Z − Rβ‖² + ‖E‖² for every β.

    R is (q, q) and Z is (q, k). E is the (k, k) root of the residuals' cross products if the
    outcomes are `joint`, and otherwise one row that holds their norms.
    """

    R: Array
    Z: Array
    E: Array

    def as_rows(self) -> tuple[Array, Array]:
        """A short A and Y that pose the same problem."""
        padding = np.zeros((len(self.E), len(self.R)))
        return np.concatenate([self.R, padding]), np.concatenate([self.Z, self.E])


def factor_together(q: int, k: int, joint: bool) -> bool:
    """Whether to factor [A Y] whole, at a cost that grows with (q + k)²."""
    return joint or k <= q + _FEW_OUTCOMES


def split(R: Array, q: int, joint: bool) -> Reduced:
    """Read the parts off the triangular factor of [A Y]."""
    E = R[q:, q:]
    return Reduced(R[:q, :q], R[:q, q:], E if joint or len(E) == 1 else residual_root(E, joint))


def reduce(A: Array, Y: Array, joint: bool) -> Reduced:
    if factor_together(A.shape[1], Y.shape[1], joint):
        return split(triangular.householder(np.concatenate([A, Y], axis=1)), A.shape[1], joint)
    return _project(A, Y)


def residual_root(residuals: Array, joint: bool) -> Array:
    """The E of `Reduced`, from residuals in any number of rows."""
    if joint:
        return triangular.householder(residuals)
    return np.sqrt(np.einsum("ij,ij->j", residuals, residuals))[None]


def _project(A: Array, Y: Array) -> Reduced:
    """Z = QᵀY and the norms of Y − QZ, a cache-sized block of outcomes at a time."""
    (n, q), k = A.shape, Y.shape[1]
    R, Z, E = np.zeros((q, q)), np.zeros((q, k)), np.empty((1, k))
    if A.size == 0:
        return Reduced(R, Z, residual_root(Y, joint=False))
    rank = min(n, q)
    Q, R[:rank] = qr(A, mode="economic", check_finite=False)
    width = max(_BLOCK_NUMBERS // n, 32)
    buffer = np.empty_like(Y[:, :width])
    for start in range(0, k, width):
        block = slice(start, start + width)
        projection = np.matmul(Q.T, Y[:, block], out=Z[:rank, block])
        misfit = np.matmul(Q, projection, out=buffer[:, : projection.shape[1]])
        misfit -= Y[:, block]
        E[:, block] = residual_root(misfit, joint=False)
    return Reduced(R, Z, E)
