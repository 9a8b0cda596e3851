"""What `fit` found. This is the JSON format too, and the report is rendered from it alone."""

from dataclasses import dataclass, field
from typing import Literal

from conjucheck.results.records import CaseResult, Verdict


@dataclass(frozen=True)
class Coefficient:
    """A Student t. Under the reference prior, `scale` is the classical standard error."""

    mean: float
    sd: float | None  # None with 2 degrees of freedom or fewer
    scale: float
    lower: float
    upper: float


@dataclass(frozen=True)
class Sigma:
    """The noise's standard deviation where V is 1. `estimate` is √(bₙ/aₙ), or the known value."""

    estimate: float
    lower: float
    upper: float


@dataclass(frozen=True)
class Prediction:
    """For each new row: a new observation's centre and band, and the regression function's."""

    mean: list[float]
    lower: list[float]
    upper: list[float]
    regression: list[float]
    regression_lower: list[float]
    regression_upper: list[float]


@dataclass(frozen=True)
class Points:
    """Some of the rows, evenly spaced through the table, for plots."""

    against: str  # what x is
    x: list[float]
    y: list[float]


@dataclass(frozen=True)
class ModelRecord:
    name: str
    formula: str
    prior: str
    noise: str
    coefficients: dict[str, Coefficient]
    degrees_of_freedom: float | None  # None if the noise variance is known
    sigma: dict[str, Sigma]  # by response
    noise_correlation: list[list[float]] | None  # between several responses
    log_evidence: float | None  # None under an improper prior
    relative_log_evidence: float  # with the densities of `improper` declared
    improper: list[str]
    log_bayes_factor: float | None  # against the comparison's baseline
    prior_probability: float | None
    probability: float | None
    cross_validated_log_evidence: float | None
    predictions: dict[str, Prediction] | None  # by response
    residuals: Points  # of the first response
    verdict: Verdict = "not_run"


@dataclass(frozen=True)
class Sensitivity:
    """The comparison, with every coefficient's prior variance multiplied by each of `factors`."""

    factors: list[float]
    log_bayes_factors: dict[str, list[float]]
    probabilities: dict[str, list[float]]


@dataclass(frozen=True)
class NewRows:
    source: str
    rows: list[str]  # where each is, as in "line 2"
    averaged: dict[str, Prediction] | None  # over the models, by their probabilities
    along: str | None  # the one numeric column that the predictions vary with, if there is one
    positions: list[float] | None  # its values
    observed: Points | None  # the first response against it, in the fitted rows


@dataclass(frozen=True)
class FitRecord:
    format: int
    kind: Literal["fit"]
    verdict: Verdict  # of the verification; "not_run" if none was asked for
    seed: int | None
    versions: dict[str, str]
    source: str
    rows: int
    level: float
    baseline: str | None  # what the Bayes factors are against
    cross_validation: str
    models: list[ModelRecord]
    sensitivity: Sensitivity | None
    new_rows: NewRows | None
    notes: list[str]
    cases: list[CaseResult] = field(default_factory=list)  # each model's verification
