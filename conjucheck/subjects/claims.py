"""What a subject returned, read as a claim. Its keys say what kind of subject it is."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from conjucheck.cases.case import Case
from conjucheck.errors import UsageError, unknown
from conjucheck.results.records import Kind

FEWEST_DRAWS = 20
_FIFTEEN_DIGITS = 5e-15


class SubjectFailed(Exception):
    """The subject made no usable claim. The message completes "The subject ..."."""


class SubjectHung(SubjectFailed):
    pass


@dataclass(frozen=True)
class Claim:
    """Finite arrays of the right shapes, under the subject's own keys."""

    kind: Kind
    values: dict[str, np.ndarray]
    seconds: float = 0.0
    rounding: float = 0.0  # the share of each number that writing it as text may have cost


#: Asks a subject about a case, given a seed and a multiple of its usual effort.
Ask = Callable[[Case, int, int], Claim]


def read_claim(case: Case, returned: Any, seconds: float = 0, *, foreign: bool = False) -> Claim:
    """A `foreign` claim is another program's JSON.

    R adds and drops axes of length 1 freely, and its jsonlite may write no more than 15 digits.
    """
    if not isinstance(returned, Mapping):
        if isinstance(returned, str | bool) or np.size(_numbers("its value", returned)) != 1:
            raise SubjectFailed(f"returned {str(returned)[:80]}, not a number or a mapping")
        returned = {"log_evidence": returned}
    if not returned:
        raise SubjectFailed("returned an empty mapping")

    kind = _kind(case, list(returned))
    values = {key: _numbers(key, value) for key, value in returned.items()}
    for key, shape in _shapes(case, kind, values).items():
        found = values[key].shape
        if found != shape and not (foreign and _squeezed(found) == _squeezed(shape)):
            raise SubjectFailed(f"returned {key} with shape {found}, not {shape}")
        values[key] = values[key].reshape(shape)
    if kind == "estimator" and values["standard_error"] < 0:
        raise SubjectFailed(f"returned a negative standard_error, {values['standard_error']}")
    return Claim(kind, values, seconds, _FIFTEEN_DIGITS * foreign)


def _kind(case: Case, keys: list[str]) -> Kind:
    noise = [] if case.hierarchy.variance else ["tau", "sigma2"]
    known = [*case.family.keys, "standard_error", "beta", *noise]
    for key in keys:
        if key not in known:
            raise unknown("returned key", key, known)
    if drawn := {"beta", *noise}.intersection(keys):
        if "beta" not in keys or len(keys) != 1 + bool(noise) or drawn != set(keys):
            wanted = "beta and one of tau or sigma2" if noise else "beta alone"
            raise UsageError(f"A sampler returns {wanted}, not {', '.join(keys)}.")
        return "sampler"
    if "standard_error" in keys:
        if set(keys) != {"log_evidence", "standard_error"}:
            raise UsageError(
                f"An estimator returns log_evidence and standard_error, not {', '.join(keys)}."
            )
        return "estimator"
    if case.new is None and (asked := [key for key in keys if key.startswith("predictive")]):
        raise UsageError(f"A subject that returns {asked[0]} must take an argument X_new.")
    return "formula"


def _numbers(key: str, value: Any) -> np.ndarray:
    try:
        numbers = np.asarray(value)
        if numbers.dtype.kind not in "iufO":
            raise TypeError
        numbers = numbers.astype(float)
    except (TypeError, ValueError, OverflowError) as error:
        raise SubjectFailed(f"returned {str(value)[:80]} as {key}, not numbers") from error
    if not np.isfinite(numbers).all():
        raise SubjectFailed(f"returned NaN, an infinity or None as {key}")
    return numbers


def _shapes(case: Case, kind: Kind, values: dict[str, np.ndarray]) -> dict[str, tuple[int, ...]]:
    p, outcomes = case.p, case.y.shape[1:]
    if kind == "sampler":
        leading = values["beta"].shape[:2]
        if len(leading) < 2 or leading[1] < FEWEST_DRAWS:
            raise SubjectFailed(
                f"returned beta with shape {values['beta'].shape}, not (chain, draw, {p}) "
                f"with at least {FEWEST_DRAWS} draws"
            )
        of_beta, of_noise = (*leading, p, *outcomes), (*leading, *outcomes, *outcomes)
        return {key: of_beta if key == "beta" else of_noise for key in values}
    m = 0 if case.new is None else len(case.new.X)
    shapes = {
        "mean": (p, *outcomes),
        "precision": (p, p),
        "covariance": (p, p),
        "noise_scale": (*outcomes, *outcomes),
        "predictive_mean": (m, *outcomes),
        "predictive_scale": (m * case.Y.shape[1],) * 2,
        "predictive_variance": (m,),
        "predictive_marginal_scale": (m,),
    }
    return {key: shapes.get(case.family.keys.get(key, ""), ()) for key in values}


def _squeezed(shape: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(length for length in shape if length != 1)
