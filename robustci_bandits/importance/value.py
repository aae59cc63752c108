"""The interval for a target's value, or for the difference of two, with its label and p-value."""

import functools
import math
from typing import Any

import numpy as np

from robustci.assumptions import Assumption, deduce
from robustci.bounds.roots import boundary
from robustci.inference.plan import Sides, side_errors
from robustci.interval import Guarantee, Interval
from robustci_bandits.importance.intervals import Asymptotic, Evaluation, Guaranteed
from robustci_bandits.importance.weights import LARGEST, Outcomes, Weights


def value_interval(
    log: Outcomes,
    targets: list[Weights],
    estimator: str,
    known: tuple[Assumption, ...],
    sequential: bool,
    confidence_level: float,
    alternative: str,
) -> Interval:
    """By betting if what is `known` has the limits that the ends need, and otherwise asymptotic.

    The rewards must lie within those limits.
    """
    facts, sides = deduce(known), side_errors(confidence_level, alternative)
    for limit in (facts.low, facts.high):
        if LARGEST < abs(limit) < math.inf:
            raise ValueError(f"assume has the limit {limit:g}, beyond {LARGEST:g}. Leave it out.")
    has_low, has_high = math.isfinite(facts.low), math.isfinite(facts.high)
    paired = len(targets) == 2
    both = paired or targets[0].logged
    bounded = (has_low or not (sides.lower or both)) and (has_high or not (sides.upper or both))
    kind = Guaranteed if bounded else Asymptotic
    found = kind(log, targets, estimator, facts, sequential)
    low, high = found.ends(*sides)
    reason = found.reason
    if not reason and ((sides.lower and low == -math.inf) or (sides.upper and high == math.inf)):
        reason = "Too few of the target's rewards differ. Log more rows, or state their limits."
    guarantee: Guarantee = "anytime" if sequential else "finite-sample"
    return Interval(
        low,
        high,
        found.estimate,
        log.rewards.size,
        f"{estimator} with betting" if bounded else estimator,
        float(confidence_level),
        known,
        guarantee if bounded else "asymptotic",
        alternative,
        reason,
        _test=functools.partial(_pvalue, found, sides) if paired else None,
    )


def _pvalue(found: Evaluation, sides: Sides) -> Any:
    """The least error at which the interval leaves out 0."""

    def rejects(_: None, log_alpha: float) -> bool:
        low, high = found.ends(math.exp(log_alpha), sides.lower, sides.upper)
        return not low <= 0 <= high

    least, most = math.log(1e-12), math.log(0.499)
    if not rejects(None, most):
        return np.array(1.0)
    return np.array(math.exp(boundary(rejects, None, least, most)) * (sides.lower + sides.upper))
