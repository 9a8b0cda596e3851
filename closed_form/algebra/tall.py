"""The triangular factor of a tall matrix [A Y], read a block of rows at a time.

Forming BᵀB perturbs it, once its diagonal is scaled to 1, by a few rounding errors. If its smallest
eigenvalue is at least `_FLOOR`, that equals a perturbation of B's columns at most 1/√_FLOOR times
as large, so the Cholesky factor is backward stable, as Householder's is, in half the arithmetic.

Two harmless things break the floor: a mean that all columns share, and an A that explains Y well. A
shear learnt from a sample of rows removes both. A poor sample costs time but never accuracy,
because the floor is tested on the whole; Householder QR does whatever fails it.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from scipy.linalg import blas, lapack

from closed_form.algebra import triangular
from closed_form.algebra.triangular import SAFE_SQUARES
from closed_form.arguments import Array

Reader = Callable[[slice], Array]

_FLOOR = 1 / 64
_BLOCK_NUMBERS = 2**15


def row_blocks(rows: int, columns: int) -> Iterator[slice]:
    """Slices of rows that fit the cache, yet are tall enough for BLAS to run at full speed."""
    height = _block_height(columns)
    return (slice(start, start + height) for start in range(0, rows, height))


def _block_height(columns: int) -> int:
    return max(_BLOCK_NUMBERS // max(columns, 1), 4 * columns)


def factor(read: Reader, rows: int, q: int, k: int = 0) -> Array:
    """The square R with RᵀR = BᵀB, for B = [A Y] of q + k columns. `read(s)` is a copy of B[s]."""
    blocks = rows // _block_height(q + k)
    if blocks < 4:
        return triangular.householder(read(slice(None)))
    # An odd stride is less likely to fall in step with the design.
    shear = _Shear.learn(read(slice(None, None, blocks | 1)), q) if q else None
    R = None if shear is None else _by_gram_matrix(read, rows, shear)
    return _by_reflections(read, rows, q + k) if R is None else R


class _Shear(NamedTuple):
    """Take `first` times column 0 from each column, and then B·`fitted` from Y."""

    first: Array
    fitted: Array

    @classmethod
    def learn(cls, sample: Array, q: int) -> "_Shear | None":
        """None if the sample suggests that no shear would do."""
        columns, leading = sample.shape[1], sample[:, 0]
        if not SAFE_SQUARES[0] < leading @ leading < SAFE_SQUARES[1]:
            return None
        first = np.append(0.0, leading @ sample[:, 1:] / (leading @ leading))
        G = blas.dsyrk(1.0, cls(first, np.zeros((columns, 0))).apply(sample).T)
        R = _sound_root(G[:q, :q])
        if R is None:
            return None
        fitted = np.zeros((columns, columns - q))
        fitted[:q] = triangular.solve(R, triangular.solve(R, G[:q, q:], transposed=True))
        return cls(first, fitted)

    def apply(self, B: Array) -> Array:
        """B is overwritten."""
        B = blas.dger(-1.0, self.first, B[:, 0].copy(), a=B.T, overwrite_a=True).T
        if (k := self.fitted.shape[1]) == 1:
            B[:, -1] -= blas.dgemv(1.0, B.T, self.fitted[:, 0], trans=1)
        elif k:
            B[:, -k:] -= blas.dgemm(1.0, B.T, self.fitted, trans_a=True)
        return B

    def undo(self, R: Array) -> Array:
        """B's factor, from that of the sheared B."""
        R[:, len(R) - self.fitted.shape[1] :] += R @ self.fitted
        R[0] += R[0, 0] * self.first
        return R


def _by_gram_matrix(read: Reader, rows: int, shear: _Shear) -> Array | None:
    columns = len(shear.first)
    G = np.zeros((columns, columns), order="F")
    for block in row_blocks(rows, columns):
        G = blas.dsyrk(1.0, shear.apply(read(block)).T, 1.0, G, lower=True, overwrite_c=True)
    R = _sound_root(G.T)
    return None if R is None else shear.undo(R)


def _sound_root(G: Array) -> Array | None:
    """The Cholesky factor, if no square underflowed and the scaled G keeps above the floor."""
    squares = G.diagonal()
    in_range = SAFE_SQUARES[0] < squares.min() and squares.max() < SAFE_SQUARES[1]
    if not in_range or lapack.dpotrf(G - np.diag(_FLOOR * squares))[1]:
        return None
    return lapack.dpotrf(G)[0]


def _by_reflections(read: Reader, rows: int, columns: int) -> Array:
    R = np.zeros((columns, columns), order="F")
    for block in row_blocks(rows, columns):
        R = triangular.with_rows(R, read(block))
    return R
