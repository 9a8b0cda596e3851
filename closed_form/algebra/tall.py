"""The triangular factor of a tall matrix, read a block of rows at a time.

Forming BᵀB perturbs it, once its diagonal is scaled to 1, by a few rounding errors. If its smallest
eigenvalue is at least `_FLOOR`, that is a perturbation of B's columns at most 1/√_FLOOR times as
large, so its Cholesky factor is backward stable as Householder's is. Columns that break the floor
are orthogonalised in a second pass (CholeskyQR2) and held to the same test. Householder QR does
what is left.
"""

from collections.abc import Callable, Iterator

import numpy as np
from scipy.linalg import blas, lapack

from closed_form.algebra import triangular
from closed_form.arguments import Array

Reader = Callable[[slice], Array]

_FLOOR = 1 / 64
_BLOCK_NUMBERS = 2**15
_SAFE_SQUARES = (1e-280, 1e280)


def row_blocks(rows: int, columns: int) -> Iterator[slice]:
    """Slices of rows that fit the cache, yet are tall enough for BLAS to run at full speed."""
    height = _block_height(columns)
    return (slice(start, start + height) for start in range(0, rows, height))


def _block_height(columns: int) -> int:
    return max(_BLOCK_NUMBERS // max(columns, 1), 4 * columns)


def factor(read: Reader, rows: int, columns: int) -> Array:
    """The square R with RᵀR = BᵀB, where `read(s)` returns B[s]."""
    if rows <= 2 * _block_height(columns) or columns == 0:
        return triangular.householder(read(slice(None)))

    def blocks() -> Iterator[Array]:
        return map(read, row_blocks(rows, columns))

    R = _by_gram_matrix(blocks, columns)
    return _by_reflections(blocks(), columns) if R is None else R


def _by_gram_matrix(blocks: Callable[[], Iterator[Array]], columns: int) -> Array | None:
    """The factor, or None where this route is not provably stable."""
    G = np.zeros((columns, columns), order="F")
    for B in blocks():
        G = blas.dsyrk(1.0, B.T, 1.0, G, overwrite_c=True)
    R, failed = lapack.dpotrf(G)
    if failed or not _SAFE_SQUARES[0] < G.diagonal().min() <= G.diagonal().max() < _SAFE_SQUARES[1]:
        return None
    sound = _sound_columns(G)
    if sound == columns:
        return R
    # Sparing the sound columns saves time only if they are nearly all.
    kept = sound if 4 * sound > 3 * columns else 0
    T = _orthogonaliser(R, kept)
    G = _second_gram_matrix(blocks(), G, T, kept)
    return lapack.dpotrf(G)[0] @ T if _sound_columns(G) == columns else None


def _sound_columns(G: Array) -> int:
    """How many leading columns keep the scaled G's smallest eigenvalue above the floor."""
    failed_at = lapack.dpotrf(G - np.diag(_FLOOR * G.diagonal()))[1]
    return failed_at - 1 if failed_at else len(G)


def _orthogonaliser(R: Array, kept: int) -> Array:
    """The T for which BT⁻¹ has B's first `kept` columns, then ones orthonormal to all others."""
    T = R.copy()
    T[:kept, :kept] = np.eye(kept)
    T[:kept, kept:] = triangular.solve(R[:kept, :kept], R[:kept, kept:])
    return T


def _second_gram_matrix(blocks: Iterator[Array], G: Array, T: Array, kept: int) -> Array:
    """The Gram matrix of BT⁻¹, whose leading part is G's."""
    G = G.copy(order="F")
    G[:, kept:] = 0.0
    if kept == 0:
        for B in blocks:
            G = blas.dsyrk(1.0, triangular.divide(B, T).T, 1.0, G, overwrite_c=True)
        return G
    projector = np.vstack([-T[:kept, kept:], np.eye(len(T) - kept)])
    for B in blocks:
        C = triangular.divide(blas.dgemm(1.0, B.T, projector, trans_a=True), T[kept:, kept:])
        G[:kept, kept:] += blas.dgemm(1.0, B.T, C)[:kept]
        G[kept:, kept:] += blas.dsyrk(1.0, C, trans=True)
    return G


def _by_reflections(blocks: Iterator[Array], columns: int) -> Array:
    R = np.zeros((columns, columns), order="F")
    panel = min(columns, 8 if columns < 128 else 32)
    for B in blocks:
        R = lapack.dtpqrt(0, panel, R, B, overwrite_a=True)[0]
    return R
