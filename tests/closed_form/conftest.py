import warnings

import pytest


@pytest.fixture(autouse=True)
def floating_point_warnings_are_errors():
    """The engine never divides by zero or overflows on its way to an answer or a refusal."""
    with warnings.catch_warnings(action="error", category=RuntimeWarning):
        yield
