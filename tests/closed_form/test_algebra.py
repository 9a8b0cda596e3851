"""The numerical kernels, against rational arithmetic and Householder QR."""

from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_allclose

from closed_form.algebra import cholesky, extended, reduction, tall, triangular
from closed_form.errors import InvalidArgumentError

rational = np.vectorize(Fraction, otypes=[object])


@pytest.mark.parametrize("terms", [1, 7, 500])
def test_products_keep_about_ninety_bits(terms):
    rng = np.random.default_rng(0)
    A = (1 - rng.random((2, terms)) / 9) * [[1e-30], [-1e20]]
    B = (1 - rng.random((terms, 2)) / 9) * [1e50, 1.0]
    units = 10.0 ** rng.integers(-40, 40, terms)
    for product, left, right in [
        (extended.product, A, B),
        (extended.balanced_product, A * units, B / units[:, None]),
    ]:
        high, low = product(left, right)
        error = rational(left) @ rational(right) - rational(high) - rational(low)
        assert np.abs(error.astype(float) / high).max() < 2.0**-88
        assert (high + low == high).all()


def tall_matrix(kind):
    rng = np.random.default_rng(0)
    B = rng.normal(size=(15_001, 10))
    if kind == "uncentred":
        B += 1e3
    if kind == "well explained":
        B[:, 8:] += 1e4 * B[:, :8] @ rng.normal(size=(8, 2))
    if kind == "collinear":
        B[:, 3] = B[:, 2] + 1e-3 * B[:, 3]
    if kind == "collinear outside the sample":
        B[1, 2:4] = 1e6
    if kind == "zero column":
        B[:, 0] = 0
    if kind in ("underflow", "overflow"):
        B[:, 4] *= 1e-160 if kind == "underflow" else 1e145
    return B


GRAM = ["plain", "uncentred", "well explained"]
HOUSEHOLDER = ["collinear", "collinear outside the sample", "zero column", "underflow", "overflow"]


@pytest.mark.parametrize("kind", GRAM + HOUSEHOLDER)
@pytest.mark.parametrize("k", [1, 2])
def test_tall_factor_matches_householder_by_the_expected_route(kind, k, monkeypatch):
    B, reflected, by_reflections = tall_matrix(kind)[:, : 8 + k], [], tall._by_reflections
    monkeypatch.setattr(
        tall, "_by_reflections", lambda *args: reflected.append(1) or by_reflections(*args)
    )
    R = tall.factor(lambda rows: B[rows].copy(), len(B), 8, k)
    assert bool(reflected) == (kind in HOUSEHOLDER)
    first = int(kind == "zero column")
    R, expected = triangular.householder(R[:, first:]), np.linalg.qr(B[:, first:], mode="r")
    norms = triangular.column_norms(expected)
    assert_allclose(np.abs(R.diagonal()), np.abs(expected.diagonal()), rtol=1e-11)
    assert_allclose(np.abs(R) / norms, np.abs(expected) / norms, rtol=0, atol=1e-11)


def test_condition_ignores_units():
    R = np.array([[3e-100, 3e100], [0, 4e100]])
    assert triangular.condition(R, triangular.column_norms(R)) == pytest.approx(np.sqrt(50 / 16))
    assert triangular.condition(np.diag([1.0, 0.0]), np.ones(2)) == np.inf


@pytest.mark.parametrize("entry", [(1, 0), (299, 0), (130, 127), (128, 299), (298, 299)])
def test_asymmetry_is_found_in_every_tile(entry):
    M = 1e-20 * np.eye(300)
    M[entry] = 1e-27
    with pytest.raises(InvalidArgumentError, match=rf"M\[{entry[0]}, {entry[1]}\] is 1e-27"):
        cholesky.symmetric_matrix("M", M)


def test_asymmetry_from_rounding_is_averaged():
    M = cholesky.symmetric_matrix("M", [[4e10, 1e10 + 2], [1e10, 9e10]])
    assert M.tolist() == [[4e10, 1e10 + 1], [1e10 + 1, 9e10]]


@pytest.mark.parametrize("seed", range(20))
def test_a_singular_matrix_is_refused_however_it_rounds(seed):
    F = np.random.default_rng(seed).integers(-9, 9, (6, 5)).astype(float)
    with pytest.raises(InvalidArgumentError, match="positive definite"):
        cholesky.root("M", F @ F.T)


def test_tall_factor_without_outcomes():
    B = tall_matrix("collinear")
    R = tall.factor(lambda rows: B[rows].copy(), *B.shape)
    assert_allclose(R.T @ R, B.T @ B, atol=1e-9)


@pytest.mark.parametrize("rows", [1, 4, 900])
def test_column_norms_neither_overflow_nor_underflow(rows):
    units = np.resize([1e-300, 1e-160, -3.0, 1e160, -1e300, 0.0], 1200)
    norms = triangular.column_norms(np.ones((rows, 1)) * units)
    assert_allclose(norms, np.sqrt(rows) * np.abs(units), rtol=1e-13)


@pytest.mark.parametrize("order", "CF")
def test_projection_of_several_blocks_of_outcomes_matches_least_squares(order):
    rng = np.random.default_rng(0)
    A, Y = rng.normal(size=(300, 3)), np.array(rng.normal(size=(300, 1000)), order=order)
    given, (R, Z, E) = Y.copy(), reduction.project(A, Y)
    beta, squares, *_ = np.linalg.lstsq(A, given)
    assert_allclose(R @ beta, Z, atol=1e-12)
    assert_allclose(E[0] ** 2, squares, rtol=1e-12)
    assert (given == Y).all()
