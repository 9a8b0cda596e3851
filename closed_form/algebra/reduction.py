"""Least squares problems, reduced by orthogonal transformations to a few rows."""

from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import blas, lapack, qr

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

    def stacked(self, R0: Array, Y0: Array, joint: bool) -> "Reduced":
        """The problem with the rows R₀β = Y₀ added. R₀ is zero below its diagonal, and Y₀ may hold
        one column for all outcomes. Reflections that know both triangles take a fifth of the work.
        """
        if len(R0) == 0:
            return self
        (q, k), r = self.Z.shape, len(R0)
        R, reflectors, T, _ = lapack.dtpqrt(r, triangular.panel(q), self.R, R0)
        if not factor_together(q, k, joint):
            # For many outcomes, one product with Q is quicker than the reflections.
            Q = np.hstack(lapack.dtpmqrt(r, reflectors, T, *np.hsplit(np.eye(q + r), [q]), "R")[:2])
            both = Q[:q].T @ self.Z
            both += Q[q:].T @ Y0
            return Reduced(R, both[:q], np.hypot(residual_root(both[q:], joint), self.E))
        rest = np.empty((r + len(self.E), k))
        rest[:r], rest[r:] = Y0, self.E
        # Transposed, both arrays are in LAPACK's order, and `rest` changes in place.
        Z = lapack.dtpmqrt(r, reflectors, T, self.Z.T, rest[:r].T, "R", "N", False, True)[0].T
        return Reduced(R, Z, residual_root(rest, joint))


def lone(values: Array) -> Any:
    """A float if there is but one outcome, since NumPy's overhead is most of a small fit."""
    return values.item() if len(values) == 1 else values


def factor_together(q: int, k: int, joint: bool) -> bool:
    """Whether to factor [A Y] whole, at a cost that grows with (q + k)²."""
    return joint or k <= q + _FEW_OUTCOMES


def split(R: Array, q: int, joint: bool) -> Reduced:
    """Read the parts off the triangular factor of [A Y]."""
    E = R[q:, q:]
    return Reduced(R[:q, :q], R[:q, q:], E if joint or len(E) == 1 else residual_root(E, joint))


def residual_root(residuals: Array, joint: bool) -> Array:
    """The E of `Reduced`, from residuals in any number of rows."""
    if joint:
        return triangular.householder(residuals)
    return triangular.column_norms(residuals)[None]


def project(A: Array, Y: Array) -> Reduced:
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
        outcomes = buffer if start + buffer.shape[1] <= k else np.empty_like(Y[:, block])
        outcomes[:] = Y[:, block]
        Z[:rank, block], misfit = _projected(Q, outcomes)
        E[:, block] = residual_root(misfit, joint=False)
    return Reduced(R, Z, E)


def _projected(Q: Array, Y: Array) -> tuple[Array, Array]:
    """Z = QᵀY, and Y − QZ written over Y, which may be stored by columns or by rows."""
    if Y.flags.f_contiguous:
        Z = blas.dgemm(1.0, Q, Y, trans_a=True)
        return Z, blas.dgemm(-1.0, Q, Z, 1.0, Y, overwrite_c=True)
    Z = blas.dgemm(1.0, Y.T, Q).T
    return Z, blas.dgemm(-1.0, Z.T, Q, 1.0, Y.T, trans_b=True, overwrite_c=True).T
