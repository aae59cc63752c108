"""Bounds that give the worst reward to whatever the log has not shown.

For rewards from ``a`` to ``b``, both ``w (r - a)`` and ``w (b - r)`` are non-negative. Their means
are at most ``value - a`` and ``b - value``, with equality if the log could play all that the target
does. So a lower bound on each gives both ends, with no bound on the weights (Waudby-Smith et al.
2024). An upper bound is written as a lower bound for the negated rewards.
"""

import math
from typing import NamedTuple

import numpy as np

from robustci.runtime.compiling import Floats
from robustci_bandits.importance.weights import Outcomes, Weights


class Gains(NamedTuple):
    """Non-negative `values`. What is sought is at least ``origin + unit * (their true mean)``."""

    values: Floats
    origin: float
    unit: float


def gains(
    targets: list[Weights], log: Outcomes, sign: int, limits: tuple[float, float]
) -> Gains | None:
    """For the value of one target or the difference of two, if the `limits` allow a lower bound.

    The rewards are taken times `sign`. Scaled to [0, 1], they make the mean of
    ``w₁ r + w₂ (1 - r)`` the difference plus 1. Both terms hold ``min(w₁, w₂)``, which is pure
    noise: where the distances of the policies are known, its mean stands in for it. An awaited
    reward counts as the worst for each term.
    """
    worst, best = sorted(sign * limit for limit in limits)
    if worst == -math.inf or (len(targets) == 2 and best == math.inf):
        return None
    above = _excess(log.rewards, sign, worst)
    if len(targets) == 1 and targets[0].logged and best < math.inf:
        # A policy that learns has a mean that drifts, and the bound for that is best near 1.
        return Gains(above / (best - worst) + 0.5, worst - (best - worst) / 2, best - worst)
    if len(targets) == 1:
        return Gains(np.multiply(above, targets[0].values, out=above), worst, 1.0)
    span, (first, second) = best - worst, (target.values for target in targets)
    shared = np.minimum(first, second)
    values = (
        (first - shared) * above + (second - shared) * _excess(log.rewards, -sign, -best)
    ) / span
    return Gains(values + (shared if log.distances is None else 1 - log.distances), -span, span)


def _excess(rewards: Floats, sign: int, limit: float) -> Floats:
    """``sign × rewards - limit``, and 0 for an awaited reward."""
    excess = rewards - limit if sign > 0 else -limit - rewards
    excess[np.isnan(excess)] = 0
    return excess
