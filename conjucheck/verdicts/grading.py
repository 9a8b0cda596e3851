"""How an evidence estimator did over a run."""

from collections.abc import Iterable

import numpy as np

from conjucheck.results.measures import LARGEST
from conjucheck.results.records import CaseResult, Grade

_Z_95 = 1.96


def grade(cases: Iterable[CaseResult]) -> Grade | None:
    rows = [
        (check.error, check.standard_error, check.allowance, case.subject_seconds)
        for case in cases
        if case.kind == "estimator"
        for check in case.checks
        if check.error is not None
    ]
    if not rows:
        return None
    errors, stated, allowances, seconds = np.clip(np.array(rows, dtype=float), -LARGEST, LARGEST).T
    return Grade(
        bias=float(errors.mean()),
        rmse=float(np.sqrt(np.mean(errors**2))),
        median_standard_error=float(np.median(stated)),
        coverage=float(np.mean(np.abs(errors) <= _Z_95 * stated + allowances)),
        seconds_per_case=float(np.median(seconds)),
    )
