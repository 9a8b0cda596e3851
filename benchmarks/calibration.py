"""How well the oracles' standard errors describe their errors, in the results of an engine run.

conjucheck validate --family normal_gamma --cases 2000 --out DIR
python -m benchmarks.calibration DIR
"""

import sys
from collections import Counter, defaultdict

import numpy as np

import conjucheck


def main(folder: str) -> None:
    results = conjucheck.read_results(folder)
    errors, of_evidence, others, worst = defaultdict(list), [], Counter(), 0.0
    for case in results.cases:
        others["cases sampled again"] += bool(case.diagnostics and case.diagnostics.attempts > 1)
        others["cases retested"] += any(check.retests for check in case.checks)
        for check in case.checks:
            others[f"cases without {check.oracle}"] += check.verdict == "not_run"
            if check.standard_error:
                name = check.quantity.partition("[")[0] + "[j]" * ("[" in check.quantity)
                errors[name].append(check.standardised_error)
                if check.oracle == "mcmc":
                    errors["every posterior check"].append(check.standardised_error)
            if (check.oracle, check.quantity) == (
                "bridge",
                "log_evidence",
            ) and check.standard_error:
                of_evidence.append(check.standard_error)
            if (check.oracle, check.quantity) == ("arbitrary_precision", "log_evidence"):
                worst = max(worst, abs(check.error) / max(1, abs(check.reference)))

    print(f"`{results.command}`: {results.verdict}, {results.counts}, {dict(+others)}.")
    print(f"Median bridge standard error: {np.median(of_evidence):.2g} nats.")
    print(f"Largest |error| / max(1, |log evidence|) against ball arithmetic: {worst:.2g}.\n")
    print("| quantity | checks | mean | standard deviation |\n|---|--:|--:|--:|")
    for name, values in errors.items():
        print(f"| {name} | {len(values)} | {np.mean(values):+.3f} | {np.std(values):.3f} |")


if __name__ == "__main__":
    main(sys.argv[1])
