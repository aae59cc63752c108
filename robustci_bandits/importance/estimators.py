"""The three estimators, each as the mean of one term for each row, and their usual interval.

With the weight ``w``, the reward ``r``, and a model's predictions ``q``, the terms are::

    ips      w r                              Horvitz and Thompson (1952)
    snips    m + w (r - m) / mean(w)          with m = Σ w r / Σ w; Hájek (1971)
    dr       E_target[q] + w (r - q[arm])     Dudík, Langford and Li (2011)
"""

from typing import Any, NamedTuple

import numpy as np

from robustci.runtime.compiling import Floats
from robustci_bandits.importance.weights import Outcomes, Weights, heavy_weight

ESTIMATORS = "snips", "ips", "dr"


class Terms(NamedTuple):
    """Values whose mean is an estimate. A further row would add ``w (r - baseline)`` to it."""

    values: Floats
    #: The baseline beside a low reward, and beside a high one. A model may be wrong either way.
    baselines: tuple[float, float]
    #: The rows' weights are `weights` times `scale`.
    weights: Floats
    scale: float = 1.0


def terms_of(target: Weights, log: Outcomes, estimator: str, rows: Any) -> Terms:
    """The terms of those `rows`."""
    w, r = target.values[rows], log.rewards[rows]
    if target.logged:
        return Terms(r, (r.mean(), r.mean()), w)
    if target.expected is not None and log.predicted is not None:
        expected = target.expected[rows] if target.expected.size > 1 else target.expected
        values = (r - log.predicted[rows]) * w + expected
        return Terms(values, typical_extremes(expected)[::-1], w)
    if estimator == "ips":
        return Terms(w * r, (0.0, 0.0), w)
    if not (total := w.sum()):
        return Terms(np.full(r.size, np.nan), (np.nan, np.nan), w)
    mean, scale = np.einsum("i,i", w, r) / total, w.size / total
    return Terms((r - mean) * w * scale + mean, (mean, mean), w, scale)


def typical_extremes(rewards: Floats) -> tuple[float, float]:
    """A low and a high reward: the mean of those on each side of the mean, weighted by distance.

    For rewards of 0 and 1 they are 0 and 1, and one outlier moves them less than it does the range.
    """
    mean = rewards.mean()
    unit = np.ptp(rewards) or 1
    above = (rewards - mean) / unit
    below = np.minimum(above, 0)
    above -= below
    low, high = (mean + unit * np.einsum("i,i", d, d) / (d.sum() or 1) for d in (below, above))
    return low, high


def imagined_shifts(
    terms: list[Terms], extremes: tuple[float, float], distance: float
) -> tuple[float, float]:
    """How far below and above the estimate the term of one more heavy row could lie.

    A few heavy rows decide the estimate, and their rewards often agree by chance, which hides the
    variance. So each end is computed as if another had come, with a reward that tells against it.
    Of two policies, at most the share `distance` of a weight belongs to one alone.
    """
    shifts: list[float] = []
    for sign, part in zip((1, -1), terms, strict=False):
        weight = distance * max(heavy_weight(part.weights) * part.scale, 1)
        shifts += list(sign * weight * np.subtract(extremes, part.baselines))
    return min(*shifts, 0.0), max(*shifts, 0.0)


def clipping_shifts(
    terms: list[Terms], shares: list[float], extremes: tuple[float, float]
) -> tuple[float, float]:
    """How far down and up the rewards of the clipped `shares` could move the value."""
    low = high = 0.0
    for sign, part, share in zip((1, -1), terms, shares, strict=False):
        shifts = sign * share * np.subtract(extremes, part.baselines)
        low, high = low + min(*shifts, 0.0), high + max(*shifts, 0.0)
    return low, high
