import json
import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

REFERENCE = Path(__file__).parents[2] / "shared" / "reference"


@pytest.fixture(scope="session")
def reference_folder():
    """The public data sets with known answers, which are kept outside the repository."""
    if not REFERENCE.is_dir():
        if os.environ.get("CI") == "true":
            pytest.fail(f"the reference data are missing from {REFERENCE}")
        pytest.skip("the reference data sets are not beside this checkout")
    return REFERENCE


@pytest.fixture(scope="session")
def reference(reference_folder):
    """Load a reference case by name: its table (a structured array) and its description."""

    def load(name):
        table = np.genfromtxt(
            reference_folder / f"{name}.csv",
            delimiter=",",
            names=True,
            dtype=None,
            encoding="utf-8",
            deletechars="",
        )
        return table, json.loads((reference_folder / f"{name}.json").read_text())

    return load
