"""A fit with each structure of V, built anew, beside the quickest other way to the same estimate.

Every peer applies V's inverse or its root to [X y], with no checks, and calls `lstsq`.
"""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from scipy import linalg, signal
from statsmodels.tsa.innovations.api import arma_innovations

from benchmarks.engine.problems import answer, mixed, unequal_groups, weak_prior
from benchmarks.timing import Race
from closed_form import covariance as c

Structure = tuple[Callable[[], c.Covariance], str, Callable[[np.ndarray], np.ndarray]]


def by_cholesky(V: np.ndarray, B: np.ndarray) -> np.ndarray:
    root = linalg.cholesky(V.T, check_finite=False)
    return linalg.solve_triangular(root, B, "T", check_finite=False)


def linear_structures(n: int) -> Iterator[Structure]:
    rng, groups = np.random.default_rng(4), unequal_groups(n)
    scales, F = rng.uniform(0.5, 2, (n, 1)), rng.standard_normal((n, 3))
    bands = np.outer([2.0, 0.5, 0.2], np.ones(n))
    blocks = np.eye(4) + rng.random((n // 4, 1, 1))

    def by_filter(B: np.ndarray) -> np.ndarray:
        return signal.lfilter([1, -0.6], 1, B, axis=0)

    def by_innovations(B: np.ndarray) -> np.ndarray:
        return arma_innovations(B, [0.5, 0.2], [0.3], normalize=True)[0]

    def by_bands(B: np.ndarray) -> np.ndarray:
        return linalg.lapack.dtbtrs(linalg.cholesky_banded(bands, lower=True), B, "L")[0]

    def by_blocks(B: np.ndarray) -> np.ndarray:
        return np.linalg.solve(np.linalg.cholesky(blocks), B.reshape(n // 4, 4, -1)).reshape(n, -1)

    def by_group_means(B: np.ndarray) -> np.ndarray:
        counts = np.bincount(groups).clip(min=1)
        shares = (1 - np.sqrt(0.6 / (0.6 + 0.4 * counts))) / counts
        return B - np.array([shares * np.bincount(groups, column) for column in B.T]).T[groups]

    def by_svd(B: np.ndarray) -> np.ndarray:
        U, s, _ = np.linalg.svd(F / scales, full_matrices=False)
        return (B := B / scales) - U * (1 - (1 + s**2) ** -0.5) @ (U.T @ B)

    variances = scales[:, 0] ** 2
    yield partial(c.Diagonal, variances), "dividing", lambda B: B / scales
    yield partial(c.AR1, n, 0.6), "`lfilter`", by_filter
    yield (
        lambda: c.Scaled(c.AR1(n, 0.6), scales[:, 0]),
        "`lfilter`",
        lambda B: by_filter(B / scales),
    )
    yield partial(c.ARMA, n, [0.5, 0.2], [0.3]), "statsmodels' `arma_innovations`", by_innovations
    yield partial(c.Banded, bands), "`cholesky_banded`", by_bands
    yield partial(c.BlockDiagonal, blocks), "NumPy's stacked `cholesky`", by_blocks
    yield partial(c.CompoundSymmetry, groups, 0.4), "`bincount`", by_group_means
    yield partial(c.LowRank, variances, F), "the factor's SVD", by_svd


def quadratic_structures(n: int) -> Iterator[Structure]:
    column = 1 / (1 + np.arange(n))
    V = linalg.toeplitz(column)
    yield partial(c.Toeplitz, column), "`solve_toeplitz`", partial(linalg.solve_toeplitz, column)
    yield partial(c.Dense, V), "`cholesky`", partial(by_cholesky, V)
    yield partial(c.DensePrecision, V), "`cholesky`", lambda B: linalg.cholesky(V.T) @ B


def race(n: int, build: Callable[[], c.Covariance], peer: str, whiten: Callable) -> Race:
    (X, y, size), prior = mixed(n, 4), weak_prior(4)

    def theirs() -> object:
        white = whiten(np.column_stack([X, y]))
        return np.linalg.lstsq(white[:, :-1], white[:, -1])

    name = f"`fit`, a new `{type(build()).__name__}`"
    return Race(name, size, lambda: answer(X, y, prior, build()), f"{peer} and `lstsq`", theirs)


def races() -> Iterator[Race]:
    for structures, n in ((linear_structures, 120_000), (quadratic_structures, 1500)):
        for small, large in zip(structures(36), structures(n), strict=True):
            # In this order, a kernel that is compiled for large inputs is compiled for both.
            yield race(n, *large)
            yield race(36, *small)
