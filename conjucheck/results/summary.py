"""A run's outcome in a few plain sentences, for a terminal or a failed assertion."""

from collections.abc import Iterable

from conjucheck.results.records import Check, Results, Sensitivity


def listed(items: Iterable[str], word: str = "and") -> str:
    *first, last = items
    return f"{', '.join(first)} {word} {last}" if first else last


def headline(results: Results) -> str:
    counts, name = results.counts, results.subject.name
    total = sum(counts.values())
    share = {verdict: f"{count:,} of {total:,} cases" for verdict, count in counts.items()}
    if results.verdict == "pass":
        rest = f" ({counts['inconclusive']:,} inconclusive)" if counts["inconclusive"] else ""
        return f"PASS: {name} agrees with the oracles on {share['pass']}{rest}."
    if results.verdict == "inconclusive":
        if counts["inconclusive"] or not total:
            return f"INCONCLUSIVE: {share['inconclusive']} could not be settled."
        return "INCONCLUSIVE: a bias across the cases could be neither confirmed nor ruled out."
    if counts["fail"]:
        return f"FAIL: {name} fails {share['fail']}."
    return f"FAIL: {name} is biased across {total:,} cases, though no single case shows it."


def describe(check: Check) -> str:
    """One check, in a sentence."""
    about = f"{check.quantity} ({check.oracle})"
    if check.claimed is None or check.reference is None or check.tolerance is None:
        return check.note if check.oracle == "subject" else f"{about}: {check.note}"
    figures = f"{check.claimed:.10g} against {check.reference:.10g}"
    off = f"off by {check.claimed - check.reference:.2g} where {check.tolerance:.2g} is allowed"
    return f"{about}: {figures}, {off}{'; ' if check.note else ''}{check.note}"


def caught(sensitivity: list[Sensitivity]) -> list[str]:
    """What each oracle would have caught, had every case had the error."""
    lines = []
    for quantity, words, amount in [
        ("log_evidence", "log evidence", lambda size: f"{size:.2g} nats"),
        ("spread", "posterior spread", lambda size: f"{100 * size:.3g}%"),
    ]:
        sizes = [
            f"{amount(s.everywhere)} ({s.oracle})" for s in sensitivity if s.quantity == quantity
        ]
        if sizes:
            lines.append(f"Would have caught an error in the {words} of {', '.join(sizes)}.")
    return lines


def summary(results: Results) -> list[str]:
    lines = [headline(results), *results.notes]
    if results.subject.held:
        held = ", ".join(f"{name} = {value}" for name, value in results.subject.held.items())
        lines.append(f"Not varied, since the subject doesn't take them: {held}.")
    if grade := results.grade:
        lines.append(
            f"Bias {grade.bias:+.2g} nats, RMSE {grade.rmse:.2g}, median stated error "
            f"{grade.median_standard_error:.2g}; {grade.coverage:.0%} of its 95% intervals cover; "
            f"{grade.seconds_per_case:.2g} s a case."
        )
    if results.verdict == "pass":
        lines += caught(results.sensitivity)
    if results.verdict == "inconclusive":
        doubts = (c for case in results.cases for c in case.checks if c.verdict == "inconclusive")
        lines += [f"For example, {describe(check)}" for check in [next(doubts, None)] if check]
    for failure in results.failures:
        lines += ["", *failure.diagnosis]
        if failure.shrunk:
            lines.append("Smallest failing case found:")
            lines += [f"  {name} = {value}" for name, value in failure.shrunk.items()]
        if failure.replay:
            lines.append(f"Replay it: {failure.replay}")
    return [*lines, f"Repeat the run: {results.command}"]
