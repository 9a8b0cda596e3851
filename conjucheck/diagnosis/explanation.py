"""From the cases that show a symptom to a few sentences and the plainest case that shows it."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from conjucheck.cases.case import Case
from conjucheck.diagnosis import draws, stability
from conjucheck.diagnosis.conditions import OF_FEW_ROWS, OF_MAGNITUDE, conditions, rows_needed
from conjucheck.diagnosis.dependence import about_dependence
from conjucheck.diagnosis.error_bars import about_error_bars
from conjucheck.diagnosis.examiner import Examiner
from conjucheck.diagnosis.matching import accounts
from conjucheck.diagnosis.misreadings import mistaken_noise
from conjucheck.diagnosis.probing import SMALL, Origin, Probing
from conjucheck.diagnosis.readings import Reading, read
from conjucheck.diagnosis.symptoms import QUANTITIES, Lead
from conjucheck.results.summary import describe

_ROUNDING = "rounding"
_MOST_LONG_RUNS = 12
_UNEXPLAINED = "No known term or misreading of the inputs explains it."
_NUMERICAL = re.compile(r"NaN|LinAlgError|Overflow|FloatingPoint|ZeroDivision|domain|singular")
_HARDSHIPS = {
    "offset": "a large offset in y",
    "scales": "extreme scales",
    "collinear": "nearly collinear columns",
    "singular_V": "a nearly singular V",
    "wide": "many columns",
}


@dataclass(frozen=True)
class Explanation:
    case_id: str  # of the first case that showed the symptom
    sentences: list[str]
    case: Case  # the plainest that shows it


def explain(
    leads: Iterable[tuple[Lead, list[Case]]], origin: Origin, examiner: Examiner
) -> list[Explanation]:
    """Each lead comes with the cases of its examples. Symptoms of one fault are told together."""
    told: dict[str, Explanation] = {}
    for lead, cases in leads:
        examiner.hung |= lead.symptom.sort == "hang"
        probing = Probing(lead, cases, origin, examiner)
        inquiry = _Inquiry(lead, probing, examiner)
        with np.errstate(all="ignore"):  # a claim can be anything; what isn't finite fits nothing
            sentences, cause = inquiry.findings()
            # A later quantity that is wrong for no reason of its own follows from an earlier one.
            same = told.get(cause) or (None if cause else next(iter(told.values()), None))
            if same and not examiner.hung:
                same.sentences.append(inquiry.in_passing())
                continue
            plainest = probing.shrunk() if probing.failing else None
        if plainest and lead.symptom.sort == "value" and inquiry.kind != "sampler":
            sentences.append(
                f"On the smallest case, {describe(plainest.check_of(probing.symptom))}."
            )
        if examiner.hung:
            sentences.append(
                "A subject that has hung is not called again, so shrinking ended there."
            )
        elif examiner.cut_short:
            sentences.append("The subject is slow, so the search was cut short.")
        case = plainest.case if plainest else cases[0]
        key = cause if cause and cause not in told else lead.symptom.name
        told[key] = Explanation(lead.examples[0].id, sentences, case)
    return list(told.values())


class _Inquiry:
    """A finding is sentences, and a cause that is the same for all the symptoms of one fault."""

    def __init__(self, lead: Lead, probing: Probing, examiner: Examiner) -> None:
        self._lead, self._probing, self._examiner = lead, probing, examiner
        self._symptom, self.kind = probing.symptom, lead.examples[0].kind
        self._failed = [check for check in lead.examples[0].checks if check.verdict == "fail"]
        self._share = f"{lead.count} of {lead.total} cases"
        self._name = QUANTITIES.get(self._symptom.name, "")

    def findings(self) -> tuple[list[str], str]:
        self._failing = self._probing.failing
        self._examiner.next_step()
        if self._symptom.sort != "value":
            return self._of_error()
        if not self._failing:
            doubt = "Asked again, and judged by an exact oracle alone, it doesn't fail these cases."
            said = [f"{describe(check)}." for check in self._failed[:3]]
            return said + ([] if self._examiner.is_spent else [doubt]), ""
        if self.kind == "sampler":
            return self._of_sampler(), "draws"
        return self._of_estimator() if self.kind == "estimator" else self._of_formula()

    def in_passing(self) -> str:
        more = f"In {self._lead.count} more case{'s' * (self._lead.count > 1)}"
        if self._symptom.sort == "value":
            return (
                f"{more}, the first quantity to fail is the {QUANTITIES[self._lead.symptom.name]}."
            )
        return f"{more}, the subject {self._failed[0].note.removeprefix('The subject ')}."

    def _of_error(self) -> tuple[list[str], str]:
        note = self._failed[0].note.removesuffix(".")
        sentences = [f"{note}.", f"That happens in {self._share}."]
        if not self._failing:
            case = self._lead.examples[0]
            kinds = ", ".join(f"{name}: {kind}" for name, kind in case.labels.items())
            sentences[1] += f" The first has n = {case.n} and p = {case.p} ({kinds})."
            if not self._examiner.is_spent:
                sentences.append("It didn't happen when the same cases were put again.")
            return sentences, self._symptom.name
        probing, is_numerical = self._probing, _NUMERICAL.search(note)
        if is_numerical and probing.probes_wrong:  # such as the log of a wrong, negative rate
            return sentences + self._conditions(), ""
        right = probing.probes_tried - probing.probes_failed
        is_rare = 4 * probing.probes_failed < right
        if is_numerical and is_rare and (not probing.probes_failed or self._is_about_magnitude()):
            sentences.append(
                "The likely cause is rounding or overflow, not algebra: the same code is right on "
                f"{right} of {probing.probes_tried} small, well-conditioned probe cases."
            )
            return sentences + (self._hardships() or self._conditions()), _ROUNDING
        return sentences + self._conditions(), self._symptom.name

    def _is_about_magnitude(self) -> bool:
        return bool(self._needed) and OF_MAGNITUDE.issuperset(self._needed)

    def _of_formula(self) -> tuple[list[str], str]:
        quantity, examiner = self._symptom.name, self._examiner
        first, readings = self._first_quantity(), self._readings(self._symptom.name)
        if found := accounts(readings, self._name):
            cause = "The cause is algebra, not rounding."
            return [found[0], *self._conditions(), *found[1:], first, cause], found[0]
        if stability.is_random(examiner, self._failing[0], quantity):
            advice = (
                f"Your {self._name} changes from one call to the next, so it can't be exact. An "
                "estimate of the log evidence is judged as one if it comes with a standard_error."
            )
            return [advice, first], "random"

        erratic = None
        if not self._probing.probes_failed and stability.is_within_normal_equations(readings):
            sign = "no larger than what forming and inverting XᵀPX can lose"
        elif erratic := stability.is_erratic(examiner, self._failing[:5], quantity):
            sign = "different when the inputs move by a few parts in a million"
        else:
            return self._of_unknown_algebra(first, readings, is_steady=erratic is not None), ""
        rounding = (
            f"The cause is rounding, not algebra: the errors in your {self._name} are {sign}."
        )
        return [rounding, self._precision(readings), *self._hardships(), first], _ROUNDING

    def _of_unknown_algebra(
        self, first: str, readings: list[Reading], is_steady: bool
    ) -> list[str]:
        examiner, quantity, inputs = self._examiner, self._symptom.name, self._probing.inputs
        sentences = [first, *self._conditions(), self._nothing_fits(readings)]
        sentences += about_dependence(examiner, self._failing, quantity, inputs)
        if quantity.startswith("log_") and not any(reading.siblings for reading in readings):
            sentences.append("Return the posterior too, to learn where the error starts.")
        steady = (
            "The cause is algebra or an approximation, not rounding: the error stays as it is "
            "when the inputs move by a few parts in a million."
        )
        return sentences + [steady] * is_steady

    def _of_sampler(self) -> list[str]:
        found = draws.first_statistic(seen.checks for seen in self._failing)
        assert found is not None
        sentences = [draws.about_draws(*found)]
        longer = [self._examiner.at_length(seen) for seen in self._failing[-_MOST_LONG_RUNS:]]
        for quantity in draws.STATISTICS[found[0]]:
            readings = [reading for seen in longer if (reading := read(seen, quantity))]
            if account := accounts(readings, f"draws' {QUANTITIES[quantity]}"):
                sentences += account
                break
        else:
            mistaken = mistaken_noise(longer) if found[0].startswith("noise") else None
            sentences.append(mistaken or _UNEXPLAINED)
        return [*sentences, *self._conditions(), f"The draws are wrong in {self._share}."]

    def _of_estimator(self) -> tuple[list[str], str]:
        readings = self._readings("log_evidence")
        found = accounts(readings, "log evidence")
        if not found:
            found = about_error_bars(self._examiner, self._failing[0])
            found.append(_UNEXPLAINED)
        return [
            *found,
            *self._conditions(),
            f"The error exceeds the stated one in {self._share}.",
        ], "estimates"

    def _readings(self, quantity: str) -> list[Reading]:
        return [found for seen in self._failing if (found := read(seen, quantity))]

    def _first_quantity(self) -> str:
        seen = self._failing[0]
        assert seen.claim is not None
        keys = {seen.case.family.keys[key]: key for key in seen.claim.values}
        wrong = {symptom.name for each in self._failing for symptom in each.symptoms}
        right = [key for quantity, key in keys.items() if quantity not in wrong]
        key = keys.get(self._symptom.name, self._name)
        if len(keys) == 1:
            return f"{key} is wrong in {self._share}."
        others = f" ({', '.join(right)} {'are' if right[1:] else 'is'} right)" if right else ""
        return f"The first quantity to go wrong is {key}, in {self._share}{others}."

    @cached_property
    def _needed(self) -> list[str]:
        confirmations = self._probing.effort.confirmations
        return conditions(self._examiner, self._symptom, self._failing, confirmations)

    def _conditions(self) -> list[str]:
        failed, tried = self._probing.probes_failed, self._probing.probes_tried
        found = [words for words in self._needed if failed or words not in OF_FEW_ROWS]
        sentences = []
        if found:
            which = "that alone" if len(found) == 1 else "any one of these"
            sentences.append(
                f"It goes wrong only when {' and '.join(found)}: "
                f"changing {which} in a failing case removes this fault."
            )
        if self._examiner.is_spent or not tried or (found and failed):
            return sentences
        if not failed:
            return [*sentences, *self._size()]
        shown = f"shows in {failed} of {tried} small probe cases"
        if 4 * failed < 3 * tried:
            return [f"It {shown}. No one condition was found that tells them from the rest."]
        return [f"No particular V, prior or design was found to be needed: it {shown}."]

    def _size(self) -> list[str]:
        sentences = [
            f"It needs a larger or harder case: none of {self._probing.probes_tried} probe cases "
            f"with n ≤ {SMALL[0]} and p ≤ {SMALL[1]} shows it."
        ]
        seen = min(self._failing, key=lambda seen: seen.case.n)
        if self.kind in ("sampler", "estimator"):  # which may pass by chance
            return sentences
        if n := rows_needed(self._examiner, self._symptom, seen, SMALL[0]):
            sentences.append(f"One case passes with its first {n - 1} rows, and fails with {n}.")
        return sentences

    def _nothing_fits(self, readings: list[Reading]) -> str:
        errors = [r.error[np.abs(r.error).argmax()] for r in readings]
        span = f" It runs from {min(errors):+.2g} to {max(errors):+.2g}." if errors else ""
        return f"No known term or misreading of the inputs explains the error.{span}"

    def _precision(self, readings: list[Reading]) -> str:
        probing = self._probing
        if not probing.probes_failed:
            return (
                f"The same code is right on {probing.probes_tried} small, well-conditioned probe "
                "cases. Sum squared residuals instead of subtracting quadratic forms, and take a "
                "QR of the whitened X, with the prior as extra rows, instead of forming XᵀPX."
            )
        share = np.median([np.abs(r.error).max() / np.abs(r.exact).max() for r in readings])
        return (
            f"They show even on small, well-conditioned cases, at about {share:.0e} of the value. "
            "Look for single precision, or for numbers that are rounded or written with few digits."
        )

    def _hardships(self) -> list[str]:
        hit = sorted(self._lead.hardships.items(), key=lambda item: -item[1][0] / item[1][1])
        listed = [f"{_HARDSHIPS[name]} ({shown} of {of})" for name, (shown, of) in hit if shown]
        return [f"It shows in the cases with {', '.join(listed)}."] if listed else []
