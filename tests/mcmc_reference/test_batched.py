import tracemalloc

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from scipy import special, stats

from mcmc_reference.batched import batched


def test_shared_data_may_change_shape_between_calls(rng):
    X, point = pytensor.shared(np.zeros((1, 1))), pt.vector()
    function = batched(point, pt.softplus(X @ point).sum())
    for n, p in ((5, 2), (700, 4), (0, 3)):
        X.set_value(rng.normal(size=(n, p)))
        rows = rng.normal(size=(1000, p))
        expected = np.logaddexp(0, rows @ X.get_value().T).sum(axis=1)
        np.testing.assert_allclose(function(rows), expected)
    assert function(np.empty((0, 3))).shape == (0,)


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


def test_memory_follows_the_batch_and_not_the_rows(rng):
    point, grid = pt.vector(), pt.as_tensor(np.linspace(0, 1, 200))
    function = batched(point, pt.exp(-pt.outer(grid * point[0], grid)).sum())
    tracemalloc.start()
    function(rng.uniform(size=(1000, 1)))  # 320 MB for each array, if taken at once
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6
