"""The engine beside its arithmetic floor or its fastest peer: python -m benchmarks.engine."""
