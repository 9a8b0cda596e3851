"""One quantity as a subject has it, beside its exact value."""

from dataclasses import dataclass, replace

import numpy as np

from conjucheck.diagnosis.anatomy import Parts
from conjucheck.diagnosis.changes import inverse
from conjucheck.diagnosis.examiner import Observation, exact_values
from conjucheck.oracles.answers import Answers
from conjucheck.oracles.posterior import Values

_BATCHES = 20


@dataclass(frozen=True)
class Reading:
    """`blur` is a bound on rounding or, if the value `is_noisy`, a standard error."""

    parts: Parts
    quantity: str
    value: np.ndarray
    blur: np.ndarray
    is_noisy: bool = False
    siblings: tuple["Reading", ...] = ()  # the other quantities of the same claim

    @property
    def exact(self) -> np.ndarray:
        return self.parts.exact[self.quantity].ravel()

    @property
    def error(self) -> np.ndarray:
        return self.value - self.exact

    @property
    def is_telling(self) -> bool:
        """Whether the error stands far enough out of the blur to have a recognisable form."""
        excess = np.abs(self.error) / self.blur
        return bool(np.isfinite(excess).all() and excess.max() > (6 if self.is_noisy else 30))


def read(seen: Observation, quantity: str) -> Reading | None:
    """Of a sampler, the reading is an estimate from its draws."""
    answers = seen.trial.answers
    exact = exact_values(answers)
    if exact is None or seen.claim is None or quantity not in exact:
        return None
    parts = Parts(answers, exact)
    if seen.claim.kind == "sampler":
        if seen.case.y.ndim > 1:
            return None
        value, noise = _from_draws(seen.claim.values, quantity)
        return Reading(parts, quantity, value, rounding(answers, exact, quantity) + noise, True)

    error = float(seen.claim.values.get("standard_error", 0))
    readings = {
        name: Reading(parts, name, value.ravel(), blur, is_noisy=error > 0)
        for key, value in seen.claim.values.items()
        if (name := seen.case.family.keys.get(key))
        for blur in [rounding(answers, exact, name) + error + error**2 / 2]
    }
    asked = readings.pop(quantity, None)
    return asked and replace(asked, siblings=tuple(readings.values()))


def rounding(answers: Answers, exact: Values, quantity: str) -> np.ndarray:
    """What the normal equations may lose in each entry."""
    bounds = answers.conditioning.normal_equations
    if quantity == "log_bayes_factor":
        bound = bounds["log_evidence"] + answers.null.conditioning.normal_equations["log_evidence"]
    else:
        bound = bounds[quantity]
    return np.ravel(bound + 4 * np.spacing(np.abs(exact[quantity])))


def implied(reading: Reading) -> Reading | None:
    """The earlier quantity that would have led to this value, had the rest been right."""
    parts, value, exact = reading.parts, reading.value, reading.parts.exact
    if reading.quantity == "log_evidence" and "rate" in exact and parts.sizes.k == 1:
        rate = exact["rate"].ravel() * np.exp(-reading.error / exact["shape"])
        blur = rate * reading.blur / exact["shape"]
        return Reading(parts, "rate", rate, blur, reading.is_noisy)
    if reading.quantity == "covariance":
        matrix, blur = (A.reshape(parts.p, parts.p) for A in (value, reading.blur))
        if np.linalg.matrix_rank(matrix) == parts.p:
            precision = inverse(matrix)
            blur = np.abs(precision) @ blur @ np.abs(precision)
            return Reading(parts, "precision", precision.ravel(), blur.ravel(), reading.is_noisy)
    return None


def _from_draws(values: dict[str, np.ndarray], quantity: str) -> tuple[np.ndarray, np.ndarray]:
    """A moment estimate, and its standard error by batch means."""
    beta = values["beta"].reshape(-1, values["beta"].shape[-1])
    tau = values.get("tau", 1 / values.get("sigma2", np.ones(len(beta)))).ravel()

    def estimate(beta: np.ndarray, tau: np.ndarray) -> np.ndarray:
        if quantity in ("shape", "rate"):
            return np.ravel(tau.mean() ** (2 if quantity == "shape" else 1) / tau.var(ddof=1))
        mean = tau @ beta / tau.sum()
        spread = (beta - mean).T * tau @ (beta - mean) / len(tau)
        return np.ravel(mean if quantity == "mean" else spread)

    batches = list(map(estimate, np.array_split(beta, _BATCHES), np.array_split(tau, _BATCHES)))
    return estimate(beta, tau), np.std(batches, axis=0, ddof=1) / np.sqrt(_BATCHES)
