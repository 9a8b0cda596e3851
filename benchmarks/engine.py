"""The engine beside its arithmetic floor or its fastest peer: python -m benchmarks.engine."""

import argparse
import subprocess
import sys
import time
import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import scipy.linalg

import closed_form as cf
from closed_form import covariance

Job = Callable[[], object]
Row = tuple[str, str, str, str]


def best_times(jobs: list[Job], clock: Callable[[], float], repeats: int) -> list[float]:
    """The jobs take turns, so that a busy moment slows them alike."""
    times = np.empty((repeats, len(jobs)))
    for repeat, index in np.ndindex(times.shape):
        start = clock()
        jobs[index]()
        times[repeat, index] = clock() - start
    return times.min(axis=0).tolist()


def peak_bytes(job: Job) -> int:
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def regression(n: int, p: int, design: str = "Gaussian") -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n, p))
    if design == "uncentred":
        X += 10.0
    elif design == "correlated":
        X[:, 1::2] = X[:, ::2] + 0.01 * X[:, 1::2]
    return X, X @ rng.standard_normal(p) + rng.standard_normal(n)


def weak_prior(p: int) -> cf.NormalGamma:
    return cf.NormalGamma(np.zeros(p), 0.1 * np.eye(p), 2.0, 1.0)


def answer(X: np.ndarray, y: np.ndarray, prior: cf.Prior, V: object = None) -> object:
    """A fit is lazy, so ask it for the posterior and the evidence."""
    fit = cf.fit(X, y, prior, V)
    return fit.posterior, fit.log_evidence


class Benchmarks:
    def __init__(self, clock: Callable[[], float]) -> None:
        self.times = partial(best_times, clock=clock)

    def slower(
        self, name: str, ours: Job, peer: str, theirs: Job, target: str, repeats: int
    ) -> Row:
        mine, other = self.times([ours, theirs], repeats=repeats)
        return name, f"{mine:.3g} s", f"{mine / other:.2f}x the time of {peer}", target

    def faster(self, name: str, ours: Job, peer: str, theirs: Job, target: str) -> Row:
        (mine,), (other,) = self.times([ours], repeats=3), self.times([theirs], repeats=2)
        return name, f"{mine:.3g} s", f"{other / mine:.1f}x faster than {peer}", target

    def small(self) -> Iterator[Row]:
        (X, y), prior = regression(50, 3), weak_prior(3)
        jobs = {
            "100 fits, n = 50, p = 3": (lambda: answer(X, y, prior), "at most 8x"),
            "the same, each with a new prior": (lambda: answer(X, y, weak_prior(3)), ""),
        }
        for name, (job, target) in jobs.items():
            yield self.slower(
                name,
                lambda job=job: [job() for _ in range(100)],
                "`lstsq`",
                lambda: [np.linalg.lstsq(X, y) for _ in range(100)],
                target,
                repeats=30,
            )

    def outcomes(self) -> Iterator[Row]:
        X, y = regression(200, 10)
        Y = y[:, None] + np.random.default_rng(1).standard_normal((200, 100_000))
        yield self.slower(
            "100,000 outcomes, n = 200, p = 10",
            lambda: answer(X, Y, weak_prior(10)),
            "`X.T @ Y` and Y's sums of squares",
            lambda: (X.T @ Y, np.einsum("ij,ij->j", Y, Y)),
            "at most 3x",
            repeats=7,
        )

    def dense(self) -> Iterator[Row]:
        X, y = regression(4000, 10)
        V = scipy.linalg.toeplitz(1 / (1 + np.arange(4000.0)))
        yield self.slower(
            "dense V, n = 4,000",
            lambda: answer(X, y, weak_prior(10), V),
            "one Cholesky factorisation",
            lambda: scipy.linalg.cholesky(V.T, check_finite=False),
            "at most 1.5x",
            repeats=3,
        )

    def tall(self) -> Iterator[Row]:
        for design in ("uncentred", "correlated"):
            X, y = regression(1_000_000, 50, design)
            job, name = partial(answer, X, y, weak_prior(50)), f"n = 1,000,000, p = 50, {design}"
            yield self.faster(name, job, "`lstsq`", partial(np.linalg.lstsq, X, y), "at least 4x")
            yield name, "", f"extra memory {peak_bytes(job) / X.nbytes:.1%} of X", "under 50%"

    def structured(self) -> Iterator[Row]:
        for name, build in STRUCTURES.items():
            jobs = [structured_job(build, n) for n in (100_000, 1_000_000)]
            small, large = self.times(jobs, repeats=3)
            memory = peak_bytes(jobs[1]) / peak_bytes(jobs[0])
            growth = f"{large / small:.1f}x the time, {memory:.1f}x the memory of n = 100,000"
            yield f"{name}, n = 1,000,000, p = 5", f"{large:.3g} s", growth, "linear (10x)"

    def evidence(self) -> Iterator[Row]:
        from sklearn.linear_model import BayesianRidge

        for n, p in ((20_000, 500), (1_000_000, 50)):
            X, y = regression(n, p)
            yield self.faster(
                f"evidence procedure, {n:,} × {p}",
                partial(cf.maximize_evidence, X, y),
                "`BayesianRidge`",
                partial(BayesianRidge(fit_intercept=False).fit, X, y),
                "at least 4x",
            )

    def imports(self) -> Iterator[Row]:
        def run(code: str) -> Job:
            return partial(subprocess.run, [sys.executable, "-c", code], check=True)

        jobs = [run("import closed_form"), run("import scipy.linalg")]
        mine, other = best_times(jobs, time.perf_counter, repeats=3)
        yield "`import closed_form`", f"{mine:.3g} s", f"{mine / other:.2f}x `scipy.linalg`", ""


def unequal_groups(n: int) -> np.ndarray:
    return np.cumsum(np.random.default_rng(2).random(n) < 0.1)


STRUCTURES: dict[str, Callable[[int], Callable[[], covariance.Covariance]]] = {
    "AR(1)": lambda n: partial(covariance.AR1, n, 0.8),
    "AR(1) at irregular times in groups": lambda n: partial(
        covariance.AR1, n, 0.8, times=np.arange(n) ** 1.1, groups=unequal_groups(n)
    ),
    "ARMA(2, 1) in groups": lambda n: partial(
        covariance.ARMA, n, [0.5, 0.2], [0.3], groups=unequal_groups(n)
    ),
    "compound symmetry": lambda n: partial(covariance.CompoundSymmetry, unequal_groups(n), 0.4),
    "banded": lambda n: partial(covariance.Banded, np.outer([2.0, 0.5, 0.2], np.ones(n))),
    "blocks of 5": lambda n: partial(covariance.BlockDiagonal, [np.eye(5) + 0.5] * (n // 5)),
    "rank 5 plus diagonal": lambda n: partial(
        covariance.LowRank, np.ones(n), np.random.default_rng(3).standard_normal((n, 5))
    ),
}


def structured_job(build: Callable[[int], Callable[[], covariance.Covariance]], n: int) -> Job:
    """Building the covariance is part of the job; making its arguments is not."""
    (X, y), make = regression(n, 5), build(n)
    return lambda: answer(X, y, weak_prior(5), make())


def main() -> None:
    parts = ["small", "outcomes", "dense", "tall", "structured", "evidence", "imports"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--cpu-time", action="store_true", help="for a busy machine and 1 thread")
    options = parser.parse_args()
    benchmarks = Benchmarks(time.process_time if options.cpu_time else time.perf_counter)
    print("| job | time | measured | target |\n| --- | ---: | --- | --- |")
    for part in options.only:
        for row in getattr(benchmarks, part)():
            print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
