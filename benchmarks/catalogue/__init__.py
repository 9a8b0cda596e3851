"""The fault catalogue, run against the suite: `python -m benchmarks.catalogue`."""
