import numpy as np
from scipy import signal

from mcmc_reference import diagnostics


def test_effective_size_against_an_autoregression_in_any_units(rng):
    chains = signal.lfilter([1], [1, -0.5], rng.normal(size=(4, 20_000, 1)), axis=1) * [1, 1e-20]
    np.testing.assert_allclose(diagnostics.effective_size(chains), 80_000 / 3, rtol=0.1)


def test_rhat_sees_a_shifted_chain_and_a_wide_one(rng):
    draws = rng.normal(size=(4, 1000, 3))
    draws[0, :, 1] += 1
    draws[0, :, 2] *= 3
    assert (diagnostics.rhat(draws) > 1.01).tolist() == [False, True, True]
