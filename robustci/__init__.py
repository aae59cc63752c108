"""Confidence intervals for the mean of awkward data."""
