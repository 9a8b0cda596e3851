"""A whole validated case, beside a new PyMC model that only samples an easy one.

Everything is timed after a first pass has compiled it and filled the caches.
"""

import logging
import statistics
import tempfile
import time
from collections.abc import Callable

import numpy as np
import pymc as pm
from scipy import linalg
from threadpoolctl import threadpool_limits

import conjucheck

CASES = 120


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def new_pymc_model(seed: int) -> None:
    """Whitened by V's factor, with 4 chains of 1,000 draws on two cores."""
    rng = np.random.default_rng(seed)
    n, p = int(rng.integers(30, 100)), 4
    L = np.linalg.cholesky(linalg.toeplitz(0.5 ** np.arange(n)))
    X = rng.normal(size=(n, p))
    y = X @ rng.normal(size=p) + L @ rng.normal(size=n)
    X, y = (linalg.solve_triangular(L, A, lower=True) for A in (X, y))
    with pm.Model():
        tau = pm.Gamma("tau", alpha=2, beta=1)
        beta = pm.Normal("beta", tau=tau, shape=p)
        pm.Normal("y", mu=pm.Data("X", X) @ beta, tau=tau, observed=pm.Data("observed", y))
        pm.sample(chains=4, cores=2, random_seed=seed, progressbar=False)


def per_case(workers: int, family: str | None) -> float:
    def run(cases: int, seed: int) -> None:
        with tempfile.TemporaryDirectory() as out:
            options = {"workers": workers, "family": family, "report": False, "progress": False}
            results = conjucheck.validate(cases=cases, seed=seed, out=out, **options)
            assert results.verdict == "pass"

    run(36, 0)
    return seconds(lambda: run(CASES, 1)) / CASES


def main() -> None:
    logging.getLogger("pymc").setLevel(logging.ERROR)
    with threadpool_limits(1):
        peer = statistics.median([seconds(lambda s=s: new_pymc_model(s)) for s in range(4)][1:])
    one, two, every = per_case(1, "normal_gamma"), per_case(2, "normal_gamma"), per_case(2, None)
    print(f"PyMC {pm.__version__}\n\n| what | seconds | ratio |\n|---|--:|---|")
    print(f"| A new PyMC model samples an easy case | {peer:.2f} | |")
    print(
        f"| A validated normal-gamma case, two workers | {two:.3f} | 1/{peer / two:.0f} of that |"
    )
    print(f"| The same, over every family | {every:.3f} | 1/{peer / every:.0f} of that |")
    print(f"| A normal-gamma case, one worker | {one:.3f} | two are {one / two:.2f}x as fast |")


if __name__ == "__main__":
    main()
