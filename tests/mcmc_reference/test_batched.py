import tracemalloc

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
import pytest
from pytensor.compile.mode import Mode
from pytensor.sparse import structured_dot
from scipy import linalg, sparse, special, stats

from mcmc_reference.batched import batched


@pytest.mark.parametrize(("n", "p"), [(5, 2), (2500, 4), (0, 3)])
def test_shared_data_are_read_when_the_function_is_made(n, p, rng):
    data, point = rng.normal(size=(n, p)), pt.vector(shape=(p,))
    X = pytensor.shared(data)
    function = batched(point, pt.softplus(X @ point).sum())
    X.set_value(np.zeros((1, p)))
    rows = rng.normal(size=(200, p))
    np.testing.assert_allclose(function(rows), np.logaddexp(0, rows @ data.T).sum(axis=1))
    assert function(np.empty((0, p))).shape == (0,)


def test_a_sum_of_softplus_keeps_its_relative_precision():
    point = pt.vector(shape=(2,))
    rows = np.array([[-700, -650], [-40, -30], [-1, -1], [0, 0], [800, -np.inf], [np.inf, 1]])
    values = batched(point, pt.softplus(point).sum())(rows)
    np.testing.assert_allclose(values, np.logaddexp(0, rows).sum(axis=1), rtol=1e-14)


U = np.linspace(-2, 2, 12)
COUNTS = np.arange(12) % 3
LIKELIHOODS = {
    "logit": lambda h: (pm.Bernoulli.dist(logit_p=h[0] * U + h[1]), COUNTS % 2),
    "logit of NaN": lambda h: (pm.Bernoulli.dist(logit_p=pt.sqrt(h[0]) * U), COUNTS % 2),
    "binomial": lambda h: (pm.Binomial.dist(2, logit_p=h[0] * U), COUNTS),
    "invalid scale": lambda h: (pm.Normal.dist(h[0] * U, h[1]), U),
    "skew normal": lambda h: (pm.SkewNormal.dist(h[0], mu=h[1] * U), U),
    "ordinal": lambda h: (pm.OrderedLogistic.dist(h[0] * U, pt.exp(h[1:]).cumsum()), COUNTS),
    "censored": lambda h: (pm.Censored.dist(pm.Normal.dist(h[0] * U), -1, 1), U.clip(-1, 1)),
    "mixture": lambda h: (pm.NormalMixture.dist(pt.special.softmax(h, -1), h, pt.exp(h)), U),
    "Gaussian process": lambda h: (
        pm.MvNormal.dist(h[1] * U, pm.gp.cov.ExpQuad(1, pt.exp(h[0]))(U[:, None]) + np.eye(12)),
        U**2,
    ),
    "free Cholesky factor": lambda h: (
        pm.MvNormal.dist(h[:2], chol=pt.stack([[pt.exp(h[0]), 0], [h[1], pt.exp(h[2])]])),
        U.reshape(6, 2),
    ),
}


@pytest.mark.parametrize("name", LIKELIHOODS)
def test_likelihoods_match_pymcs_own_function(name, rng):
    point, rows = pt.vector(shape=(3,)), rng.normal(size=(20, 3))
    value = pm.logp(*LIKELIHOODS[name](point)).sum()
    with pytensor.config.change_flags(cxx=""), np.errstate(invalid="ignore"):
        one = pm.compile([point], value, mode=Mode("py", "fast_compile"))
        expected = [one(row) for row in rows]
    np.testing.assert_allclose(batched(point, value)(rows), expected, rtol=1e-7)


@pytest.mark.parametrize("lower", [True, False])
@pytest.mark.parametrize("unit_diagonal", [True, False])
@pytest.mark.parametrize("shape", [(4,), (4, 2)])
def test_triangular_solves_match_scipy_for_few_rows_and_many(lower, unit_diagonal, shape, rng):
    point, b = pt.vector(shape=(16,)), rng.normal(size=shape)
    options = {"lower": lower, "unit_diagonal": unit_diagonal}
    function = batched(
        point, pt.linalg.solve_triangular(point.reshape((4, 4)), b, **options).ravel()
    )
    for count in (2, 9):
        rows = rng.normal(size=(count, 16))
        expected = [linalg.solve_triangular(x.reshape(4, 4), b, **options).ravel() for x in rows]
        np.testing.assert_allclose(function(rows), expected)


def test_an_invalid_parameter_spoils_only_its_own_row():
    point = pt.vector()
    function = batched(point, pm.logp(pm.Normal.dist(0, point[0]), 1.0))
    np.testing.assert_allclose(function([[2.0], [-1.0]]), [stats.norm.logpdf(1, 0, 2), -np.inf])


def test_functions_spelled_out_for_numpy_keep_their_values():
    x, point = np.array([-800, -5, -0.1, -1e-20]), pt.vector()
    h = point[0]
    value = pt.stack([pt.softplus(-h), pt.log1mexp(h), pt.clip(h, -6, -1), pt.logsumexp(point)])
    expected = [
        np.logaddexp(0, -x),
        np.log(-np.expm1(x)),
        x.clip(-6, -1),
        special.logsumexp([x, x], 0),
    ]
    np.testing.assert_allclose(batched(point, value)(np.column_stack([x, x])).T, expected)


def test_a_constant_is_repeated_for_each_row():
    np.testing.assert_array_equal(
        batched(pt.vector(), pt.full(2, 3.0))(np.ones((3, 1))), [[3, 3]] * 3
    )


def test_a_graph_with_a_loop():
    point = pt.vector()
    with pytensor.config.change_flags(mode="FAST_COMPILE", cxx=""):
        sums = pytensor.scan(lambda x, s: s / 2 + x, point, pt.zeros(()), return_updates=False)
        np.testing.assert_allclose(batched(point, sums[-1])([[4.0, 2, 1], [0, 0, 1]]), [3, 1])


def test_a_graph_with_a_branch():
    point = pt.vector()
    with pytensor.config.change_flags(mode="FAST_COMPILE", cxx=""):
        function = batched(point, pytensor.ifelse(point[0] > 0, point[:1], point[1:]).sum())
    np.testing.assert_allclose(function([[4.0, 2, 1], [-1, 2, 1]]), [4, 3])


def test_shared_sparse_data(rng):
    point, rows = pt.vector(shape=(3,)), rng.normal(size=(5, 3))
    X = pytensor.shared(sparse.csr_matrix(np.diag([1.0, 0, 2])))
    with pytensor.config.change_flags(mode="FAST_COMPILE", cxx=""):
        function = batched(point, structured_dot(X, point[:, None]).sum())
    np.testing.assert_allclose(function(rows), rows @ [1, 0, 2])


def test_memory_follows_the_batch_and_not_the_rows(rng):
    point, grid = pt.vector(), pt.as_tensor(np.linspace(0, 1, 200))
    function = batched(point, pt.exp(-pt.outer(grid * point[0], grid)).sum())
    tracemalloc.start()
    function(rng.uniform(size=(1000, 1)))  # 320 MB for each array, if taken at once
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6
