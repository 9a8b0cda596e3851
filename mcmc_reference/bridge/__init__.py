"""Bridge sampling: draws -> a fitted proposal -> the bridge equation -> a verdict."""
