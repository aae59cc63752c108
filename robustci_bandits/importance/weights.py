"""A log and a target as plain arrays, and what the weights show of the log's gaps."""

import math
from typing import NamedTuple

import numpy as np

from robustci.bounds.moments import moments
from robustci.runtime.compiling import Floats

#: No weight or reward may be larger, so that their product is a float.
LARGEST = 1e100
#: The weights are doubted from this many standard errors below 1, and fully from two more.
#: A lower threshold gained little coverage in simulations. A mean above 1 needs `_TOO_HEAVY`.
_TOO_LIGHT, _TOO_HEAVY = 2.0, 4.0


class Outcomes(NamedTuple):
    """For each row of a log: its reward, or NaN if that is awaited, and its arm's probability."""

    rewards: Floats
    probabilities: Floats
    #: A model's reward for that arm.
    predicted: Floats | None = None
    #: The probability that two targets give to different arms: in each row, or in all.
    distances: Floats | None = None


class Weights(NamedTuple):
    """The target `name`'s probability of each row's arm, over the logged one."""

    name: str
    values: Floats
    #: Whether it is the policy that made the log.
    logged: bool = False
    #: If it plays arms that the log never did, a reason that says so.
    unlogged: str | None = None
    #: The model's mean reward for it: in each row, or in all.
    expected: Floats | None = None


def doubt(target: Weights) -> tuple[float, str | None]:
    """From 0 to 1, how clearly the weights fail to average 1 as they must, and what that means.

    Karampatziakis, Langford and Mineiro (2020) first put that known mean to this use.
    """
    w = target.values
    mean, sd, _, _ = moments(w)
    shortfall = (1 - mean) * w.size / (sd * math.sqrt(w.size - 1) + 1) if w.size > 1 else 1 - mean
    found = f"The weights of {target.name} average {mean:.4g}, not 1"
    if shortfall > _TOO_LIGHT:
        return min((shortfall - _TOO_LIGHT) / 2, 1.0), (
            f"{found}: it plays what the log never or seldom did, so the interval allows for any "
            "reward there. Log more rows, or explore more, as with floor=."
        )
    if -shortfall > _TOO_HEAVY:
        return min((-shortfall - _TOO_HEAVY) / 2, 1.0), (
            f"{found}, which is beyond chance. Check the logged probabilities, that those of "
            f"{target.name} sum to 1 over the arms, and that no rows were filtered out."
        )
    return 0.0, None


def clipped_share(weights: Floats, probabilities: Floats) -> float:
    """At least this share of a target's play lies beyond the largest of its `weights`.

    The estimate is the same as if weights were clipped there, so nothing has checked that share
    (Bottou et al. 2013). A row shows what each policy gave to all the arms that it did not play:
    ``1 - w p`` and ``1 - p``. The first may exceed the largest weight times the second.
    """
    largest = weights.max()
    excess = largest * (probabilities - 1)
    excess -= weights * probabilities - 1
    return float(excess.clip(0, out=excess).mean())


def heavy_weight(w: Floats) -> float:
    """The weight of the rows that decide the variance: ``Σ w³ / Σ w²``."""
    return np.einsum("i,i,i", w, w, w) / (np.einsum("i,i", w, w) or 1)
