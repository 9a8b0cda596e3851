"""Which term explains an error: the simplest account that fits every probe case."""

import itertools
from collections.abc import Iterator
from fractions import Fraction

import numpy as np

from conjucheck.diagnosis import changes
from conjucheck.diagnosis.anatomy import ANATOMIES, Anatomy
from conjucheck.diagnosis.changes import MATRIX, MEAN, Change
from conjucheck.diagnosis.examiner import exact_values, is_answerable
from conjucheck.diagnosis.readings import Reading, implied, rounding
from conjucheck.diagnosis.symptoms import QUANTITIES
from conjucheck.oracles.answers import Answers

FEWEST_READINGS = 4
_MOST_TERMS = 3
_SLACK = 1e-7  # a wrong term has rounding errors of its own, which no bound covers

#: A subject may be right about another case than the one that it was given.
MISREADINGS: dict[str, Change] = {
    "V = I: V is ignored": changes.noise(changes.identity),
    "V⁻¹ in place of V: the covariance and the precision P are swapped": changes.noise(
        changes.inverse
    ),
    "V's diagonal alone: its correlations are ignored": changes.noise(changes.diagonal),
    "V scaled to a unit diagonal: its variances are ignored": changes.noise(changes.correlation),
    "|V|, entry by entry: the signs of its correlations are lost": changes.noise(np.abs),
    "V² in place of V: V is taken for its own root": changes.noise(lambda V: V @ V),
    "LᵀL in place of V = LLᵀ: a Cholesky factor is transposed": changes.noise(
        lambda V: np.linalg.cholesky(V).T @ np.linalg.cholesky(V)
    ),
    "a prior mean of 0: the prior mean is ignored": changes.prior(MEAN, np.zeros_like),
    "the inverse of the prior's matrix: its precision and covariance are swapped": changes.prior(
        MATRIX, changes.inverse
    ),
    "the diagonal of the prior's matrix alone": changes.prior(MATRIX, changes.diagonal),
    "1/b₀ in place of b₀: the rate is taken for a scale": changes.prior(("b0",), lambda b: 1 / b),
    "σ in place of σ²": changes.prior(("sigma2",), np.sqrt),
    "σ⁴ in place of σ²: the variance is taken for a standard deviation": changes.prior(
        ("sigma2",), np.square
    ),
    "1/σ² in place of σ²": changes.prior(("sigma2",), lambda sigma2: 1 / sigma2),
    "σ²V₀ in place of V₀: the prior covariance is scaled by the noise": lambda case: changes.prior(
        ("V0",), lambda V0: V0 * case.prior.get("sigma2", 1)
    )(case),
    "a centred y": changes.outcome(changes.centred),
    "a centred X": changes.design(changes.centred),
    "X's memory read in the wrong order": changes.design(
        lambda X: X.ravel(order="K").reshape(X.shape, order="F" if X.flags.c_contiguous else "C")
    ),
    "the data without their last row": lambda case: changes.first_rows(case, case.n - 1),
    "V_cross = 0: it is ignored": changes.new_rows("V_cross", np.zeros_like),
}


def accounts(readings: list[Reading], name: str) -> list[str]:
    """Sentences on what explains the errors in the quantity called `name`; none if nothing does."""
    if len(readings) < FEWEST_READINGS:
        return []
    found = _account(readings, f"Your {name}")
    earlier = [reading for reading in map(implied, readings) if reading and reading.is_telling]
    if not found and len(earlier) >= FEWEST_READINGS:
        start = f"Your {name} is what follows from a {QUANTITIES[earlier[0].quantity]} that"
        found = _account(earlier, start)
    misread = (words for words, change in MISREADINGS.items() if _is_misread(readings, change))
    words = next(misread, None)
    return [*found, f"Your {name} is the right one for {words}."] if words else found


def _account(readings: list[Reading], start: str) -> list[str]:
    anatomies = [ANATOMIES[reading.quantity](reading.parts) for reading in readings]
    terms = _Terms(readings, anatomies)
    sums = terms.sums()
    # A named value says more than an odd multiple of a term, or than several terms.
    single = next(
        (fit for size, fit in itertools.takewhile(lambda s: s[0] == 1, sums) if fit), None
    )
    if single and all(map(_is_simple, single.values())):
        return [f"{start} {terms.describe(single)}."]
    for words in anatomies[0].lookalikes:
        values = [np.ravel(anatomy.lookalikes[words]) for anatomy in anatomies]
        if _agrees(readings, values):
            return [f"{start} is {words}."]
    best = single or next((fit for _, fit in terms.sums() if fit), None)
    return [f"{start} {terms.describe(best)}."] if best else []


class _Terms:
    """The errors and the candidate terms, as columns in units of the blur."""

    def __init__(self, readings: list[Reading], anatomies: list[Anatomy]) -> None:
        self._count, self._is_noisy = len(readings), readings[0].is_noisy
        blur = np.concatenate([r.blur + _SLACK * np.abs(r.error).max() for r in readings])
        self._errors = np.concatenate([reading.error for reading in readings]) / blur
        self._own = {name: None for anatomy in anatomies for name in anatomy.own}
        each = [
            a.own | a.stray | {"the right value": r.exact}
            for a, r in zip(anatomies, readings, strict=True)
        ]
        self._columns = {}
        for name in self._own | {name: None for terms in each for name in terms}:
            parts = [
                np.ravel(t.get(name, 0 * r.value)) for t, r in zip(each, readings, strict=True)
            ]
            column = np.concatenate(parts) / blur
            if np.isfinite(column).all() and np.abs(column).max() > 1:
                self._columns[name] = column

    def sums(self) -> Iterator[tuple[int, dict[str, float] | None]]:
        """For each number of terms, the best sum of that many if one fits; then all its own."""
        for size in range(1, _MOST_TERMS + 1 - self._is_noisy):
            fits = filter(None, map(self._fit, itertools.combinations(self._columns, size)))
            yield size, min(fits, key=self._awkwardness, default=None)
        own = tuple(name for name in self._own if name in self._columns)
        yield len(own), self._fit(own) if own and not self._is_noisy else None

    def _fit(self, names: tuple[str, ...]) -> dict[str, float] | None:
        """Only a single term may have a multiple that is not a simple fraction."""
        if self._count < len(names) + FEWEST_READINGS - 1:
            return None
        A = np.column_stack([self._columns[name] for name in names])
        lengths = np.linalg.norm(A, axis=0)
        found = np.linalg.lstsq(A / lengths, self._errors)[0] / lengths
        if not _is_small(self._errors - A @ found, self._is_noisy):
            return None
        # Within Monte Carlo error, some fraction of some stray constant would fit any bias.
        steps = np.array([1 if self._is_noisy and n not in self._own else 4 for n in names])
        for multiples in [np.round(found * steps) / steps, *([found] if len(names) == 1 else [])]:
            if _is_small(self._errors - A @ multiples, self._is_noisy):
                return {name: float(c) for name, c in zip(names, multiples, strict=True) if c}
        return None

    def _awkwardness(self, fit: dict[str, float]) -> tuple[int, int]:
        return sum(not _is_simple(c) for c in fit.values()), sum(abs(c) != 1 for c in fit.values())

    def describe(self, fit: dict[str, float]) -> str:
        products = [_product(c, name) for name, c in fit.items()]
        text = f"is off by {' '.join(products)}"
        own = {name: c for name, c in fit.items() if name in self._own}
        stray = {name: c for name, c in fit.items() if name not in own}
        if list(own.values()) == [-1] and list(stray.values()) == [1]:
            return f"{text}: it has {next(iter(stray))} in place of {next(iter(own))}"
        if not stray and len(set(own.values())) == 1:
            this, has, is_ = (
                ("that term", "has", "is") if len(own) == 1 else ("they", "have", "are")
            )
            meanings = {-1: f"{is_} missing", -2: f"{has} the wrong sign", -0.5: f"{is_} halved"}
            meaning = (meanings | {1: f"{is_} doubled"}).get(next(iter(own.values())))
            return f"{text}: {this} {meaning}" if meaning else text
        return text


def _is_misread(readings: list[Reading], change: Change) -> bool:
    kept, values = [], []
    for reading in readings:
        changed = changes.attempt(change, reading.parts.case)
        answers = Answers(changed) if changed else None
        exact = exact_values(answers) if answers and is_answerable(answers, "standard") else None
        if answers is None or exact is None:
            continue
        # The subject's rounding is that of the case which it took this one for.
        for each in (reading, *reading.siblings):
            blur = each.blur + rounding(answers, exact, each.quantity)
            if (np.abs(each.value - exact[each.quantity].ravel()) > 6 * blur).any():
                return False
        kept.append(reading)
        values.append(exact[reading.quantity].ravel())
    return len(kept) >= FEWEST_READINGS and (not readings[0].is_noisy or _agrees(kept, values))


def _agrees(readings: list[Reading], values: list[np.ndarray]) -> bool:
    residuals = [
        (reading.value - value) / (reading.blur + _SLACK * np.abs(reading.error).max())
        for reading, value in zip(readings, values, strict=True)
    ]
    return _is_small(np.concatenate(residuals), readings[0].is_noisy)


def _is_small(residuals: np.ndarray, is_noisy: bool) -> bool:
    """Of residuals in units of the blur."""
    return bool(np.mean(residuals**2) < 2.5 if is_noisy else np.abs(residuals).max() < 4)


def _is_simple(multiple: float) -> bool:
    return (4 * multiple).is_integer()


def _signed(multiple: float) -> str:
    size = Fraction(abs(multiple)) if _is_simple(multiple) else f"{abs(multiple):.4g}"
    return f"{'−' if multiple < 0 else '+'}{size}"


def _product(multiple: float, name: str) -> str:
    factor = "" if name == "1" else f" × ({name})" if name.startswith("−") else f" × {name}"
    return _signed(multiple) + factor
