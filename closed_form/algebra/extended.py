"""Sums and matrix products to nearly twice float64's precision, as unevaluated pairs high + low.

Products follow Ozaki, Ogita, Oishi and Rump's error-free splitting: the factors are cut into slices
so short that BLAS multiplies them without rounding.
"""

import numpy as np
from numpy.typing import NDArray

from closed_form.arguments import Array


def two_sum(a: Array, b: Array) -> tuple[Array, Array]:
    """The rounded sum, and exactly what rounding took from it (Knuth)."""
    total = a + b
    b_taken = total - a
    return total, (a - (total - b_taken)) + (b - b_taken)


def product(A: Array, B: Array) -> tuple[Array, Array]:
    """AB, to about 2⁻⁹⁰ of (the largest entry in A's row) × (the largest in B's column)."""
    bits = (53 - A.shape[1].bit_length()) // 2
    A1, A2, A3 = _slices(A, _exponents(A, axis=1), bits)
    B1, B2, B3 = _slices(B, _exponents(B, axis=0), bits)
    high, low = two_sum(A1 @ B1, A1 @ B2 + A2 @ B1)
    return two_sum(high, low + (A1 @ B3 + A2 @ (B2 + B3) + A3 @ B))


def balanced_product(A: Array, B: Array) -> tuple[Array, Array]:
    """`product`, for an A whose columns are in different units."""
    units = np.ldexp(1.0, _exponents(A, axis=0))
    return product(A / units, B * units.T)


def _exponents(A: Array, axis: int) -> NDArray[np.intc]:
    return np.frexp(np.abs(A).max(axis=axis, keepdims=True, initial=0.0))[1]


def _slices(A: Array, exponents: NDArray[np.intc], bits: int) -> tuple[Array, Array, Array]:
    """A as its leading `bits` bits, the next `bits`, and the rest."""
    shifter = np.ldexp(1.5, exponents + (52 - bits))
    first = A + shifter
    first -= shifter
    rest = A - first
    shifter *= 2.0**-bits
    second = rest + shifter
    second -= shifter
    rest -= second
    return first, second, rest
