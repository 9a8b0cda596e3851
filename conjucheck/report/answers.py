"""The first screen's answers, and a paragraph for a paper. Each says only what the run did."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from conjucheck.report import wording
from conjucheck.report.survey import Survey
from conjucheck.report.wording import counted, number, percent
from conjucheck.results.measures import EVIDENCE
from conjucheck.results.records import EXACT_ORACLES, HUNG, NO_CLAIM, Results, Sensitivity
from conjucheck.results.summary import headline, listed

_KINDS = {"design": "designs", "V": "covariances", "prior": "priors"}
_METHODS = {
    "arbitrary_precision": "certified ball arithmetic on the marginal distribution of the data",
    "identity": "values recovered from PyMC's log joint density",
    "mcmc": "NUTS draws",
    "bridge": "bridge sampling",
    "smc": "sequential Monte Carlo",
}


@dataclass(frozen=True)
class Answer:
    question: str
    figure: str
    meaning: str
    more: list[str]


def title(results: Results) -> str:
    """The terminal's headline, without the verdict that stands above it."""
    text = wording.public(headline(results).partition(": ")[2], 300)
    return text[0].upper() + text[1:] if text.startswith(("the ", "a ")) else text


def answers(results: Results, survey: Survey) -> list[Answer]:
    return [
        _how_closely(results, survey),
        _on_what(results, survey),
        _what_was_missed(results, survey),
    ]


def _how_closely(results: Results, survey: Survey) -> Answer:
    first, *rest = [*_closeness(results, survey)] or [("No figure", "no claim could be compared")]
    lines = [f"{meaning[0].upper()}{meaning[1:]}: {figure}." for figure, meaning in rest]
    return Answer("How closely?", *first, lines)


def _closeness(results: Results, survey: Survey) -> Iterator[tuple[str, str]]:
    """Figures and their meanings, the most telling first."""
    total = survey.total
    if grade := results.grade:
        yield f"{number(grade.rmse)} nats", "root mean square error in the log evidence"
        yield f"{number(grade.bias)} nats", "bias"
        yield f"{number(grade.median_standard_error)} nats", "median stated standard error"
        yield percent(grade.coverage, 3), "95% intervals that hold the exact value"
        yield wording.duration(grade.seconds_per_case), "time for a case"
    if (error := total.largest_exact_error) is not None:
        yield f"{number(error)} nats", "largest error in the log evidence, against exact arithmetic"
    if (share := total.exact_share) is not None:
        amount = percent(share) if share <= 1 else f"{number(share)} times"
        yield amount, "largest error in any quantity, relative to its rounding bound"
    if (error := total.median_estimate_error) is not None and not grade:
        estimator = "bridge sampling" if "bridge" in survey.oracles else "SMC"
        amount = f"{number(error)} nats (SE {number(total.median_standard_error)})"
        yield amount, f"median difference from {estimator}"
    if results.kind == "sampler":
        yield from _of_draws(results)
    if (deviation := total.posterior_z.deviation) is not None:
        yield number(deviation, 3), "SD of the draws' standardised errors (ideally 1)"


def _of_draws(results: Results) -> Iterator[tuple[str, str]]:
    pooled = {p.check.quantity: p.check.reference for p in results.pooled if p.group == "all"}
    if (variance := pooled.get("variance")) is not None:
        yield percent(variance**0.5, 4), "the draws' spread over the exact spread, across the cases"
    if (mean := pooled.get("mean")) is not None:
        yield f"{number(mean)} posterior SDs", "their mean shift"


def _on_what(results: Results, survey: Survey) -> Answer:
    groups = survey.groups
    models = [results.families.get(name, name) for name in groups["family"]]
    model = (
        f"for one model: {models[0]}" if len(models) == 1 else f"in {len(models)} families of model"
    )
    kinds = [
        counted(len(groups["design"]), "kind") + " of design",
        f"{len(groups['V'])} of noise covariance V",
        f"{len(groups['prior'])} of prior",
    ]
    return Answer(
        "On what?",
        counted(survey.total.cases, "case"),
        f"generated at random, {model}",
        [
            f"{listed(kinds)}.",
            f"n = {_span(survey.n)} rows and p = {_span(survey.p)} columns.",
            f"{counted(survey.checks, 'check')} by {counted(len(survey.oracles), 'oracle')}.",
        ],
    )


def _what_was_missed(results: Results, survey: Survey) -> Answer:
    question, gaps = "What could it have missed?", list(blind_spots(results, survey))
    limits = [
        best
        for quantity in ("log_evidence", "spread")
        for best in sorted(
            (s for s in results.sensitivity if s.quantity == quantity), key=lambda s: s.everywhere
        )[:1]
    ]
    if not limits:
        if survey.total.exact_share is not None:
            return Answer(question, "Rounding", "errors within each case's rounding bound", gaps)
        return Answer(question, "Any error", "no check of this run has a known resolution", gaps)
    best, *rest = limits
    of = {"log_evidence": "the log evidence", "spread": "the posterior's spread"}
    more = [f"In {of[s.quantity]}, errors under {size(s, s.in_one_case)}." for s in rest]
    meaning = f"in {of[best.quantity]} of one typical case, or {size(best)} in every case"
    return Answer(question, f"Under {size(best, best.in_one_case)}", meaning, more + gaps)


def size(of: Sensitivity, value: float | None = None) -> str:
    value = of.everywhere if value is None else value
    if of.quantity == "log_evidence":
        return f"{number(value)} nats"
    return percent(value) if value >= 1e-5 else f"{number(value)} (relative)"


def blind_spots(results: Results, survey: Survey) -> Iterator[str]:
    if held := results.subject.held:
        fixed = listed(f"{name} = {value}" for name, value in held.items())
        yield f"Errors that are hidden by {fixed}, which the subject doesn't take."
    names = {name for _, name in survey.quantities}
    if results.kind == "formula" and names <= {*EVIDENCE, NO_CLAIM, HUNG}:
        yield "Errors in the posterior, which the subject doesn't return."
    elif results.kind == "formula" and names.isdisjoint(EVIDENCE):
        yield "Errors in the log evidence, which the subject doesn't return."
    if count := results.counts.get("inconclusive"):
        yield f"Errors in {counted(count, 'inconclusive case')}."
    scope: Any = results.settings.get("scope", {})
    for name, setting in _KINDS.items():
        absent = [wording.label(k) for k in scope.get(setting, ()) if k not in survey.groups[name]]
        if absent and name not in held:
            some = listed(absent) if len(absent) < 4 else f"{len(absent)} of the kinds allowed"
            yield f"Errors that need a kind of {name} that wasn't drawn: {some}."
    beyond = "larger or other kinds of input"
    if scope.get("profile") == "standard":
        beyond = "ill-conditioned input (the hard profile), and " + beyond
    yield f"Errors that need {beyond}."


def paragraph(results: Results, survey: Survey) -> str:
    versions, counts, total = results.versions, results.counts, survey.total
    used = [words for oracle, words in _METHODS.items() if oracle in survey.oracles]
    kind = {"sampler": "the draws of ", "estimator": "the evidence estimates of "}
    sentences = [
        f"We checked {kind.get(results.kind or '', '')}{results.subject.name} with conjucheck "
        f"{versions.get('conjucheck', '')} on {counted(total.cases, 'generated regression')} "
        f"(n = {_span(survey.n)}, p = {_span(survey.p)}; seed {results.seed})"
        + (f", against {listed(used)}." if used else "."),
        f"Of these, {counts['pass']:,} passed, {counts['fail']:,} failed and "
        f"{counted(counts['inconclusive'], 'was', 'were')} inconclusive, with the chance of a "
        f"false alarm over the whole run set at {number(budget(results), 1)}.",
        *_findings(results, survey),
    ]
    return wording.public(" ".join(sentences))


def _findings(results: Results, survey: Survey) -> Iterator[str]:
    total = survey.total
    if results.verdict == "inconclusive":
        yield "The run as a whole was inconclusive."
    if any(pooled.check.verdict == "fail" for pooled in results.pooled):
        yield "Pooled over them, the errors showed a bias, so the run failed."
    if (error := total.largest_exact_error) is not None:
        yield f"The largest error in the log evidence was {number(error)} nats."
    if grade := results.grade:
        yield (
            f"The estimates had a bias of {number(grade.bias)} and an RMSE of {number(grade.rmse)} "
            f"nats, and {percent(grade.coverage, 3)} of their 95% intervals held the exact value."
        )
    if results.verdict == "pass":
        by_chance = [
            s
            for s in results.sensitivity
            if results.kind != "formula" or s.oracle not in EXACT_ORACLES
        ]
        for s in by_chance:
            of = "log evidence" if s.quantity == "log_evidence" else "posterior spread"
            by = f" by {_METHODS[s.oracle]} alone" if results.kind == "formula" else ""
            yield f"A systematic error of {size(s)} in the {of} would have been detected{by}."
    if held := results.subject.held:
        yield f"We held {listed(f'{name} = {value}' for name, value in held.items())} fixed."


def budget(results: Results) -> Any:
    return results.settings.get("false_alarm_budget")


def _span(values: set[int]) -> str:
    least, most = min(values, default=0), max(values, default=0)
    return f"{least:,}" if least == most else f"{least:,} to {most:,}"
