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
from robustci_bandits.importance.weights import Weights


class Gains(NamedTuple):
    """Non-negative `values`. What is sought is at least ``origin + unit * (their true mean)``."""

    values: Floats
    origin: float
    unit: float


def gains(
    targets: list[Weights], distances: Floats | None, rewards: Floats, worst: float, best: float
) -> Gains | None:
    """For the value of one target or the difference of two, if the limits allow a lower bound.

    With rewards scaled to [0, 1], the mean of ``w₁ r + w₂ (1 - r)`` is the difference plus 1.
    Both terms hold ``min(w₁, w₂)``, which is pure noise: where the `distances` of the policies
    are known, its mean stands in for it. An awaited reward counts as the worst for each term.
    """
    if worst == -math.inf or (len(targets) == 2 and best == math.inf):
        return None
    above = np.fmax(rewards - worst, 0)
    if len(targets) == 1 and targets[0].logged and best < math.inf:
        # A policy that learns has a mean that drifts, and the bound for that is best near 1.
        return Gains(above / (best - worst) + 0.5, worst - (best - worst) / 2, best - worst)
    if len(targets) == 1:
        return Gains(targets[0].values * above, worst, 1.0)
    span, (first, second) = best - worst, (target.values for target in targets)
    shared = np.minimum(first, second)
    values = ((first - shared) * above + (second - shared) * np.fmax(best - rewards, 0)) / span
    return Gains(values + (shared if distances is None else 1 - distances), -span, span)
