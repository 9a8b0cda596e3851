"""The versions that a run's results depend on."""

import platform
from functools import cache
from importlib import metadata

LIBRARIES = ("conjucheck", "numpy", "scipy", "pymc", "pytensor", "nutpie", "numba", "arviz-stats",
             "hypothesis", "python-flint")  # fmt: skip


@cache
def versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {n: metadata.version(n) for n in LIBRARIES}
