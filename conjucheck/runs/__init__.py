"""Whole runs: their settings, workers, journal and output folder."""
