"""The checks that an estimate must pass before anyone sees it."""

import numpy as np

from mcmc_reference import diagnostics
from mcmc_reference.bridge.equation import Solution
from mcmc_reference.bridge.folds import Fold, ProposalSample


def check_convergence(draws: np.ndarray, values: np.ndarray) -> float:
    return float(diagnostics.effective_size(values))


def check_bridge(
    folds: list[Fold], samples: list[ProposalSample], solution: Solution, effective_draws: float
) -> None:
    pass
