"""Any positive definite matrix, given as a covariance or as a precision."""

import numpy as np
from numpy.typing import ArrayLike

from closed_form.algebra import cholesky, triangular
from closed_form.arguments import Array, real_array, require_shape
from closed_form.covariance.base import Covariance, require_dense_fits
from closed_form.errors import InvalidArgumentError


def _checked_root(name: str, matrix: ArrayLike) -> Array:
    matrix = real_array(name, matrix, 2)
    require_dense_fits(min(matrix.shape), name)
    return cholesky.root(name, cholesky.symmetric_matrix(name, matrix))


class Dense(Covariance):
    """V as an (n, n) array. Only its Cholesky factor is kept. Errors call it `name`."""

    def __init__(self, V: ArrayLike, *, name: str = "V") -> None:
        self._root = _checked_root(name, V)
        self.size = len(self._root)

    @property
    def log_det(self) -> float:
        return triangular.log_det(self._root)

    def diagonal(self) -> Array:
        return np.einsum("ij,ij->j", self._root, self._root)

    def _whiten(self, B: Array) -> Array:
        return triangular.solve(self._root, B, transposed=True)

    def _dense(self) -> Array:
        return self._root.T @ self._root

    def _subset(self, keep: np.ndarray) -> Covariance:
        part = object.__new__(Dense)
        part._root = np.asfortranarray(triangular.householder(self._root[:, keep]))
        part.size = len(part._root)
        return part


class DensePrecision(Covariance):
    """P = V⁻¹ as an (n, n) array. A fit never inverts it."""

    def __init__(self, P: ArrayLike) -> None:
        self._root = _checked_root("P", P)
        self.size = len(self._root)

    @property
    def log_det(self) -> float:
        return -triangular.log_det(self._root)

    def diagonal(self) -> Array:
        return np.sum(triangular.inverse(self._root) ** 2, axis=1)

    def _whiten(self, B: Array) -> Array:
        return self._root @ B

    def _dense(self) -> Array:
        factor = triangular.inverse(self._root)
        return factor @ factor.T


def as_covariance(name: str, V: Covariance | ArrayLike, rows: int | None = None) -> Covariance:
    """A covariance object or an array as a covariance object, of `rows` rows if that is given."""
    if not isinstance(V, Covariance):
        V = real_array(name, V, 2)
        if rows is not None:
            require_shape(name, V, (rows, rows), "a row and column per row of data")
        return Dense(V, name=name)
    if rows is not None and V.size != rows:
        raise InvalidArgumentError(f"{name} has {V.size} rows, but the data have {rows}")
    return V
