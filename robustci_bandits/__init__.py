"""Bandit policies built from the bounds of `robustci`."""
