"""Fitting, beside least squares. The normal equations are a floor: they square the condition."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
from scipy import linalg
from sklearn.linear_model import Ridge

import closed_form as cf
from benchmarks.engine.problems import LARGE, SMALL, answer, asked, mixed, weak_prior
from benchmarks.timing import Race

PRIORS = {
    "NormalGamma": weak_prior,
    "NormalInverseGamma": lambda p: cf.NormalInverseGamma(np.zeros(p), np.eye(p), 2.0, 1.0),
    "KnownVariance": lambda p: cf.KnownVariance(np.zeros(p), np.eye(p), 1.5),
    "GPrior": lambda p: cf.GPrior(50.0),
    "UnitInformation": lambda p: cf.UnitInformation(),
    "Reference": lambda p: cf.Reference(),
}


def normal_equations(*chunks: tuple[np.ndarray, np.ndarray], penalty: float = 0.0) -> object:
    G, moments, squares = penalty * np.eye(chunks[0][0].shape[1]), 0.0, 0.0
    for X, y in chunks:
        G, moments, squares = G + X.T @ X, moments + X.T @ y, squares + y.T @ y
    root = linalg.cho_factor(G, check_finite=False)
    return linalg.cho_solve(root, moments, check_finite=False), squares


def least_squares(X: np.ndarray, y: np.ndarray) -> tuple[str, partial]:
    """Whichever is quicker at this size."""
    if len(X) < 100:
        return "`lstsq`", partial(np.linalg.lstsq, X, y)
    return "the normal equations", partial(normal_equations, (X, y))


def with_each_prior(n: int, p: int) -> Iterator[Race]:
    X, y, size = mixed(n, p)
    peer = least_squares(X, y)
    for name, build in PRIORS.items():
        yield Race(f"`fit`, a new `{name}`", size, lambda b=build: asked(cf.fit(X, y, b(p))), *peer)
    Y = y[:, None] + np.random.default_rng(1).standard_normal((n, 3))
    yield Race(
        "`fit`, a new `NormalWishart`",
        f"{size}, 3 outcomes",
        lambda: answer(X, Y, cf.NormalWishart(np.zeros((p, 3)), np.eye(p), 5.0, np.eye(3))),
        *least_squares(X, Y),
    )
    yield Race(
        "`fit`, a new `KnownVariance.ridge`",
        size,
        lambda: answer(X, y, cf.KnownVariance.ridge(p, 0.5)),
        "scikit-learn's `Ridge`",
        partial(Ridge(0.5, fit_intercept=False, copy_X=False).fit, X, y),
    )
    with_offset = partial(cf.fit, X, y, weak_prior(p), offset=True)
    yield Race("`fit` with an offset", size, lambda: asked(with_offset()), *peer)
    fit = with_offset()
    yield Race(
        "`joint_posterior`, `offset_posterior` and `accuracy`",
        size,
        lambda: ((new := replace(fit)).joint_posterior, new.offset_posterior, new.accuracy),
        "the `fit` itself",
        lambda: asked(with_offset()),
    )
    yield Race("`Fit.update`", size, lambda: asked(fit.update(X, y)), *peer)


def other_shapes() -> Iterator[Race]:
    X, y, size = mixed(*LARGE)
    X, prior = np.asfortranarray(X), weak_prior(LARGE[1])
    ours = partial(answer, X, y, prior)
    yield Race("`fit`, X stored by columns", size, ours, *least_squares(X, y))
    for n, p in ((1500, 20), (3000, 400), (80, 700)):
        X, y, size = mixed(n, p)
        ours, peer = partial(answer, X, y, weak_prior(p)), partial(normal_equations, (X, y))
        yield Race("`fit`", size, ours, "the normal equations", partial(peer, penalty=0.1))


def in_chunks(n: int, p: int, count: int) -> Race:
    (X, y, size), prior = mixed(n, p), weak_prior(p)
    chunks = list(zip(np.array_split(X, count), np.array_split(y, count), strict=True))
    return Race(
        "`fit_chunks`",
        f"{size} in {count} chunks",
        lambda: asked(cf.fit_chunks(chunks, prior)),
        "summing the normal equations",
        partial(normal_equations, *chunks),
    )


def races() -> Iterator[Race]:
    for shape in (SMALL, LARGE):
        yield from with_each_prior(*shape)
    yield from other_shapes()
    yield in_chunks(*SMALL, count=37)
    yield in_chunks(*LARGE, count=30)
    yield in_chunks(2000, 150, count=200)
