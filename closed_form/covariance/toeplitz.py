"""Any stationary covariance at equal steps, factored by the Schur algorithm."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import toeplitz

from closed_form.algebra import cholesky, triangular
from closed_form.arguments import Array, finite_array
from closed_form.covariance.base import Covariance
from closed_form.errors import TooLargeError

MAX_ROWS = 100_000
_PANEL = 32


class Toeplitz(Covariance):
    """V[i, j] = first_column[abs(i − j)], in quadratic time and linear memory.

    For a long series use `ARMA` or `Banded`, which take linear time.
    """

    def __init__(self, first_column: ArrayLike) -> None:
        self._column = finite_array("first_column", first_column, 1).copy()
        self.size = len(self._column)
        if self.size > MAX_ROWS:
            raise TooLargeError(
                f"first_column has {self.size:,} entries, but Toeplitz takes quadratic time and is "
                f"limited to {MAX_ROWS:,}; use ARMA or Banded"
            )
        self._log_det = 2 * math.fsum(math.log(row[0]) for row in self._root_rows())

    def _root_rows(self) -> Iterator[Array]:
        """The Cholesky factor's rows from the diagonal on, in the stable (mixed) form."""
        n = self.size
        if n == 0:
            return
        variance = self._column[0]
        if variance <= 0:
            raise cholesky.not_positive_definite("the Toeplitz matrix of first_column", 1)
        u = v = self._column / math.sqrt(variance)
        yield u
        for order in range(2, n + 1):
            u, v = u[:-1], v[1:]
            sine = v[0] / u[0]
            cosine = math.sqrt(max((1 - sine) * (1 + sine), 0.0))
            if cholesky.lost_pivots(u[0] * cosine, variance, n):
                raise cholesky.not_positive_definite("the Toeplitz matrix of first_column", order)
            u = (u - sine * v) / cosine
            v = cosine * v - sine * u
            yield u

    @property
    def log_det(self) -> float:
        return self._log_det

    def diagonal(self) -> Array:
        return np.repeat(self._column[:1], self.size)

    def _whiten(self, B: Array) -> Array:
        white, rows = B.copy(), self._root_rows()
        for start in range(0, self.size, _PANEL):
            height = min(_PANEL, self.size - start)
            panel, stop = np.zeros((height, self.size - start)), start + height
            for i in range(height):
                panel[i, i:] = next(rows)
            solved = triangular.solve(panel[:, :height], white[start:stop], transposed=True)
            white[start:stop] = solved
            white[stop:] -= panel[:, height:].T @ solved
        return white

    def _dense(self) -> Array:
        return toeplitz(self._column)
