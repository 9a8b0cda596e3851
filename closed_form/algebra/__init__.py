"""Numerical linear algebra, with no statistics in it."""
