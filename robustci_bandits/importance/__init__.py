"""Importance weighting: from weights and rewards to an interval for a policy's value."""
