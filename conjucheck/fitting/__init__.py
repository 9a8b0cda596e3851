"""Fit, verify and compare models on the user's own data. `analysis.fit` is the way in."""
