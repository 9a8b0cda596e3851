import json
import sys
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest

from conjucheck.cli import main


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def command(monkeypatch, capsys, tmp_path):
    """Run `conjucheck fit` with these arguments, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["conjucheck", "fit", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            main()
        return Outcome(stopped.value.code, *capsys.readouterr())

    return run


@pytest.fixture
def frame():
    """Three groups at irregular whole times, in no order."""
    rng, n = np.random.default_rng(5), 24
    x, z = rng.normal(3, 2, n), rng.normal(size=n)
    table = {
        "y": 5 + 0.7 * x + rng.normal(size=n),
        "y2": z + rng.normal(size=n),
        "x": x,
        "z": z,
        "g": np.repeat(["a", "b", "c"], 8),
        "t": np.tile([1, 2, 3, 5, 6, 9, 10, 11], 3),
        "w": rng.uniform(0.5, 3, n),
    }
    return pd.DataFrame(table).sample(frac=1, random_state=1).reset_index(drop=True)
