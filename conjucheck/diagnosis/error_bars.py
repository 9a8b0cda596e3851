"""Whether an estimator is biased, or understates its error."""

from statistics import mean, median, stdev

from conjucheck.diagnosis.examiner import Examiner, Observation

_REPEATS = 10


def about_error_bars(examiner: Examiner, seen: Observation) -> list[str]:
    """Bias and scatter are told apart by asking about one case again and again."""
    again = (examiner.observe(seen.case, seen.trial.profile, i + 1) for i in range(_REPEATS))
    checks = [c for each in again if each for c in each.checks if c.error is not None]
    if len(checks) < _REPEATS // 2:
        return []
    errors = [check.error or 0.0 for check in checks]
    bias, scatter = mean(errors), stdev(errors)
    stated = median(check.standard_error or 0.0 for check in checks)
    figures = (
        f"over {len(errors)} calls on one case, your estimate is off by {bias:+.2g} nats on "
        f"average and scatters by {scatter:.2g}, where you state a standard error of {stated:.2g}."
    )
    findings = []
    if abs(bias) > 4 * scatter / len(errors) ** 0.5:
        findings.append("Your estimator is biased")
    if scatter > 2 * stated:
        findings.append(
            "its error bars are too small" if findings else "Your error bars are too small"
        )
    return [f"{', and '.join(findings) or 'The fault is in rare, large errors'}: {figures}"]
