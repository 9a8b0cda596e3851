"""Other libraries as subjects, through the adapters in examples/scoreboard.

Finished runs are kept in --scratch, so the script can be stopped and started again.
"""

import argparse
import subprocess
from dataclasses import dataclass, field
from importlib import metadata
from pathlib import Path

import conjucheck
from conjucheck.report import write_markdown_page

SEED = 1
EASY = {"max_n": 50, "max_p": 3, "full_rank": True, "priors": ("plain", "weak")}
SLOW = EASY | {"cases": 12, "fail_fast": True, "timeout": 600}


@dataclass(frozen=True)
class Entry:
    library: str
    what: str
    adapter: str
    options: dict = field(default_factory=dict)


NIG = {"family": "normal_inverse_gamma"}
ENTRIES = [
    Entry("conjugate-models", "update and predictive", "conjugate_models.py:update", NIG),
    Entry(
        "conjugate-models",
        "update and predictive, on hard cases",
        "conjugate_models.py:update",
        NIG | {"profile": "hard", "quick": True, "max_p": 16},
    ),
    Entry(
        "conjugate-models",
        "one row of the predictive",
        "conjugate_models.py:indexed_predictive",
        NIG | {"quick": True},
    ),
    Entry(
        "conjugate-models",
        "`sample_beta` with a generator",
        "conjugate_models.py:draws_from_a_generator",
        NIG | {"cases": 50},
    ),
    Entry(
        "conjugate-models",
        "`sample_beta` with an integer seed",
        "conjugate_models.py:draws_from_an_integer_seed",
        NIG | {"cases": 50, "fail_fast": True},
    ),
    Entry(
        "scikit-learn",
        "`BayesianRidge`, precisions held fixed",
        "scikit_learn.py:bayesian_ridge",
        {"family": "known_variance"},
    ),
    Entry("scipy", "Laplace's approximation", "laplace.py:laplace", EASY | {"cases": 50}),
    Entry("bridgesampling", "R, normal proposal", "bridgesampling.R", EASY | {"cases": 100}),
    Entry("dynesty", "nested sampling", "nested_sampling.py:nested", SLOW),
    Entry("pymc", "NUTS", "pymc_methods.py:nuts", SLOW),
    Entry("pymc", "mean-field ADVI", "pymc_methods.py:advi", SLOW),
    Entry("pymc", "SMC's evidence", "pymc_methods.py:smc", SLOW),
]

INTRODUCTION = f"""Each library is called through a small adapter in `examples/scoreboard`, on
seed {SEED}. A failure means that the result is not the exact one: an approximation such as ADVI or
Laplace's never claimed that it would be. The slow methods get few and easy cases (n ≤ 50, p ≤ 3,
full rank) and stop at a first failure, so their passes say less than the others'. Rebuild the
table with `python -m benchmarks.scoreboard`.

| library | version | what | verdict | cases failed | finding |
|---|---|---|---|--:|---|
"""


def version(library: str) -> str:
    if library != "bridgesampling":
        return metadata.version(library)
    code = 'cat(format(packageVersion("bridgesampling")))'
    return subprocess.check_output(["Rscript", "-e", code], text=True)


def run(entry: Entry, out: Path, workers: int | None) -> conjucheck.Results:
    if (out / "results.json").exists():
        return conjucheck.read_results(out)
    path = f"examples/scoreboard/{entry.adapter}"
    subject = {"subject": path}
    if path.endswith(".R"):
        subject = {"command": f"Rscript {path}", "arguments": ["X", "y", "rng"]}
    options = {"seed": SEED, "out": out, "resume": True, "report": False, "workers": workers}
    options["remember"] = False
    return conjucheck.validate(**subject, **options, **entry.options)


def finding(results: conjucheck.Results) -> str:
    sentences = []
    if grade := results.grade:
        sentences.append(
            f"Bias {grade.bias:+.2g} nats, RMSE {grade.rmse:.2g}, median stated error "
            f"{grade.median_standard_error:.2g}; {grade.coverage:.0%} of 95% intervals cover."
        )
    elif results.verdict == "pass":
        least = min(s.everywhere for s in results.sensitivity if s.quantity == "spread")
        sentences.append(f"A spread wrong by {100 * least:.2g}% would have failed.")
    if results.failures:
        sentences += results.failures[0].diagnosis[:3]
    return " ".join(sentences).replace("|", "\\|")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scratch", type=Path, default=Path("reports/runs/scoreboard"))
    parser.add_argument("--page", type=Path, default=Path("reports/scoreboard.html"))
    parser.add_argument("--workers", type=int)
    given = parser.parse_args()
    rows = []
    for number, entry in enumerate(ENTRIES):
        results = run(entry, given.scratch / str(number), given.workers)
        failed = f"{results.counts['fail']} of {len(results.cases)}"
        cells = [entry.library, version(entry.library), entry.what, results.verdict, failed]
        rows.append(f"| {' | '.join([*cells, finding(results)])} |")
        print(rows[-1], flush=True)
    write_markdown_page("Scoreboard", INTRODUCTION + "\n".join(rows), given.page)


if __name__ == "__main__":
    main()
