"""Families with a proper prior on an unknown noise variance."""

from dataclasses import replace
from typing import Any

import numpy as np

from conjucheck.cases.beliefs import Beliefs
from conjucheck.cases.choices import Choices
from conjucheck.families.family import (
    BAYES_FACTOR_KEY,
    GAMMA_NOISE_KEYS,
    IDENTITY,
    WISHART_NOISE_KEYS,
    ZERO_MEAN,
    Family,
    Held,
    Hierarchy,
)


def _gamma(choose: Choices, believed: Beliefs) -> dict[str, Any]:
    return {"a0": believed.shape, "b0": choose.tidy_scale(believed.shape * believed.variance)}


def _wishart(choose: Choices, believed: Beliefs) -> dict[str, Any]:
    nu0 = len(believed.outcome_pattern) - 1 + 2 * believed.shape
    S0 = believed.outcome_pattern * choose.tidy_scale(1 / (nu0 * believed.variance))
    return {"M0": believed.mean, "Lambda0": believed.precision, "nu0": nu0, "S0": S0}


NORMAL_GAMMA = Family(
    name="normal_gamma",
    title="Normal-gamma",
    arguments={"mu0": ZERO_MEAN, "Lambda0": IDENTITY, "a0": Held.at(2), "b0": Held.at(1)},
    keys=GAMMA_NOISE_KEYS,
    prior=lambda choose, b: {"mu0": b.mean[:, 0], "Lambda0": b.precision} | _gamma(choose, b),
    hierarchy=lambda mu0, Lambda0, a0, b0: Hierarchy(
        mean=mu0[:, None], precision=Lambda0, shape=a0, rate=b0
    ),
    engine_prior="NormalGamma",
    pymc_model="normal_gamma",
)

NORMAL_INVERSE_GAMMA = Family(
    name="normal_inverse_gamma",
    title="Normal-inverse-gamma",
    arguments={"w0": ZERO_MEAN, "V0": IDENTITY, "a0": Held.at(2), "b0": Held.at(1)},
    keys=GAMMA_NOISE_KEYS,
    prior=lambda choose, b: {"w0": b.mean[:, 0], "V0": b.covariance} | _gamma(choose, b),
    hierarchy=lambda w0, V0, a0, b0: Hierarchy(mean=w0[:, None], covariance=V0, shape=a0, rate=b0),
    engine_prior="NormalInverseGamma",
    pymc_model="normal_inverse_gamma",
)

OFFSET = replace(
    NORMAL_GAMMA,
    name="offset",
    title="Normal-gamma with a flat offset",
    keys=GAMMA_NOISE_KEYS | BAYES_FACTOR_KEY,
    offset=True,
)

NORMAL_WISHART = Family(
    name="normal_wishart",
    title="Normal-Wishart",
    arguments={
        "M0": Held("0", lambda n, p, k: np.zeros((p, k))),
        "Lambda0": IDENTITY,
        "nu0": Held("outcomes + 3", lambda n, p, k: k + 3.0),
        "S0": Held("I", lambda n, p, k: np.eye(k)),
    },
    keys=WISHART_NOISE_KEYS,
    prior=_wishart,
    hierarchy=lambda M0, Lambda0, nu0, S0: Hierarchy(
        mean=M0, precision=Lambda0, shape=nu0 / 2, noise_scale=S0
    ),
    engine_prior="NormalWishart",
    pymc_model="normal_wishart",
    outcomes=(2, 3),
)
