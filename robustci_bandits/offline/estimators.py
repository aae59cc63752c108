"""The three estimators, each as the mean of one term for each row, and their usual interval.

With the weight ``w``, the reward ``r``, and a model's predictions ``q``, the terms are::

    ips      w r                              Horvitz and Thompson (1952)
    snips    m + w (r - m) / mean(w)          with m = Σ w r / Σ w; Hájek (1971)
    dr       E_target[q] + w (r - q[arm])     Dudík, Langford and Li (2011)
"""

from typing import NamedTuple

import numpy as np

from robustci.api.mean_ci import mean_ci
from robustci.runtime.compiling import Floats
from robustci_bandits.offline.logs import ByArm, Log
from robustci_bandits.offline.targets import Target

ESTIMATORS = "snips", "ips", "dr"


class Terms(NamedTuple):
    """Values whose mean is an estimate. A further row would add ``w (r - baseline)`` to it."""

    values: Floats
    #: The baseline beside a low reward, and beside a high one. A model may be wrong either way.
    baselines: tuple[float, float]
    heavy_weight: float


def terms_of(target: Target, log: Log, estimator: str, predictions: ByArm | None) -> Terms:
    """The terms of the rows whose reward has come."""
    awaited = np.isnan(log.rewards)
    rows = ~awaited if awaited.any() else slice(None)
    w, r = target.weights[rows], log.rewards[rows]
    if target.logged:
        return Terms(r, (r.mean(), r.mean()), 1.0)
    if predictions is not None and target.policy is not None:
        expected = np.einsum(
            "ij,ij->i", target.policy.values, predictions.columns(target.policy.arms)
        )
        expected = np.broadcast_to(expected, awaited.shape)[rows]
        residuals = r - predictions.of_logged_arms(log)[rows]
        return Terms(expected + w * residuals, typical_extremes(expected)[::-1], heavy_weight(w))
    if estimator == "ips":
        return Terms(w * r, (0.0, 0.0), heavy_weight(w))
    if not w.any():
        return Terms(np.full(r.size, np.nan), (np.nan, np.nan), 0.0)
    w = w / w.mean()
    mean = (w * r).mean()
    return Terms(mean + w * (r - mean), (mean, mean), heavy_weight(w))


def heavy_weight(w: Floats) -> float:
    """The weight of the rows that decide the variance: ``Σ w³ / Σ w²``."""
    squares = w * w
    return np.einsum("i,i", squares / (squares.sum() or 1), w)


def typical_extremes(rewards: Floats) -> tuple[float, float]:
    """A low and a high reward: the mean of those on each side of the mean, weighted by distance.

    For rewards of 0 and 1 they are 0 and 1, and one outlier moves them less than it does the range.
    """
    mean = rewards.mean()
    unit = np.ptp(rewards) or 1
    above = (rewards - mean) / unit
    below = np.minimum(above, 0)
    above -= below
    low, high = (mean + unit * (d * d).sum() / (d.sum() or 1) for d in (below, above))
    return low, high


def imagined_shifts(
    terms: list[Terms], extremes: tuple[float, float], distance: float
) -> tuple[float, float]:
    """How far below and above the estimate the term of one more heavy row could lie.

    A few heavy rows decide the estimate, and their rewards often agree by chance, which hides the
    variance. So each end is computed as if another had come, with a reward that tells against it.
    Of two policies, at most the share `distance` of a weight belongs to one alone.
    """
    shifts = [
        sign * distance * max(part.heavy_weight, 1) * (reward - baseline)
        for sign, part in zip((1, -1), terms, strict=False)
        for reward, baseline in zip(extremes, part.baselines, strict=True)
    ]
    return min(*shifts, 0.0), max(*shifts, 0.0)


def clipped_share(weights: Floats, probabilities: Floats) -> float:
    """At least this share of a target's play lies beyond the largest of its `weights`.

    The estimate is the same as if weights were clipped there, so nothing has checked that share
    (Bottou et al. 2013). A row shows what each policy gave to all the arms that it did not play.
    """
    others = 1 - weights * probabilities - weights.max() * (1 - probabilities)
    return float(others.clip(0).mean())


def clipping_shifts(
    terms: list[Terms], shares: list[float], extremes: tuple[float, float]
) -> tuple[float, float]:
    """How far below and above the estimate the rewards of those `shares` could move the value."""
    low = high = 0.0
    for sign, part, share in zip((1, -1), terms, shares, strict=False):
        shifts = sign * share * np.subtract(extremes, part.baselines)
        low, high = low + min(*shifts, 0.0), high + max(*shifts, 0.0)
    return low, high


def lower_bound(values: Floats, imagined: float, alpha: float) -> float:
    """The skew-adjusted bound on the mean of `values` and one more."""
    sample = np.append(values, imagined)
    return mean_ci(sample, confidence_level=1 - alpha, alternative="greater").low
