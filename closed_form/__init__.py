"""Exact Bayesian linear regression: posteriors, predictions and model evidence."""

from closed_form import covariance
from closed_form.errors import (
    ClosedFormError,
    CollinearError,
    ImproperError,
    InvalidArgumentError,
    TooLargeError,
)
from closed_form.fitting import Fit, fit, fit_chunks
from closed_form.priors import (
    Draws,
    GPrior,
    KnownVariance,
    NormalGamma,
    NormalInverseGamma,
    NormalWishart,
    Prior,
    Reference,
    UnitInformation,
)
from closed_form.student import StudentT

__all__ = [
    "ClosedFormError",
    "CollinearError",
    "Draws",
    "Fit",
    "GPrior",
    "ImproperError",
    "InvalidArgumentError",
    "KnownVariance",
    "NormalGamma",
    "NormalInverseGamma",
    "NormalWishart",
    "Prior",
    "Reference",
    "StudentT",
    "TooLargeError",
    "UnitInformation",
    "covariance",
    "fit",
    "fit_chunks",
]
