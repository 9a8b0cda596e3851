"""NUTS on a regression's PyMC model, by nutpie."""

from dataclasses import dataclass, fields

import numpy as np
import nutpie
from arro3.core import list_flatten
from nutpie.compile_pymc import CompiledPyMCModel

from mcmc_reference.regression import compiled
from mcmc_reference.regression.density import Density

CHAINS = 4


@dataclass(frozen=True)
class Chains:
    theta: np.ndarray  # (chain, draw, size)
    divergences: int


def sample(density: Density, *, draws: int, tune: int, target_accept: float, seed: int) -> Chains:
    """Draw from the posterior of θ, on one core."""
    trace = nutpie.sample(
        _for_nutpie(density),
        draws=draws,
        tune=tune,
        chains=CHAINS,
        cores=1,
        seed=seed,
        target_accept=target_accept,
        progress_bar=False,
        return_raw_trace=True,  # building labelled arrays would take as long as sampling
    )
    points, statistics = trace.get_arrow_trace()
    theta = [
        list_flatten(chain["theta"]).to_numpy().reshape(-1, density.size)[tune:] for chain in points
    ]
    diverging = [chain["diverging"].to_numpy()[tune:] for chain in statistics]
    return Chains(np.stack(theta), int(np.sum(diverging)))


def _for_nutpie(density: Density) -> CompiledPyMCModel:
    size = density.size
    needed = {
        "compiled_logp_func": compiled.log_density_and_gradient(density.regression.model),
        "compiled_expand_func": compiled.copy_point(),
        "initial_point_func": lambda seed: np.random.default_rng(seed).uniform(-2, 2, size),
        "user_data": density.inputs,
        "shape_info": (["theta"], [slice(size)], [(size,)]),
        "n_expanded": size,
        "_n_dim": size,
    }
    return CompiledPyMCModel(
        **{field.name: needed.get(field.name) for field in fields(CompiledPyMCModel)}
    )
