"""The difference and the ratio of two independent means, from the samples' moments.

Each function takes two summaries, and one column of either meets every column of the other. `least`
and `most` give the range within which a constant sample can be bounded, or NaN.
"""

import math
from typing import NamedTuple

import numpy as np

from robustci.bounds.ends import ESTIMATE, HIGH, LOW, outward
from robustci.bounds.fieller import fieller_ends
from robustci.bounds.joining import constant_radii
from robustci.bounds.moments import Arm, column
from robustci.bounds.roots import boundary
from robustci.bounds.score import are_binary, rejects_difference, score_difference, score_ratio
from robustci.bounds.student import normal_quantile, normal_tail, t_from_normal, t_tail
from robustci.bounds.welch import difference_radius, quantile_at_zero, scaled, welch_freedom
from robustci.runtime.compiling import Floats, Matrix, MatrixOut, entry, kernel

#: How one comparison is made: not at all, by Welch's rule or its correction, by a score test, or
#: with a constant sample bounded on its range.
NO_RULE, _WELCH, _SCORE, _CONSTANT = range(4)


class Arms(NamedTuple):
    """One comparison."""

    x: Arm
    y: Arm
    least: float
    most: float
    uses_skewness: bool


class _Question(NamedTuple):
    arms: Arms
    #: The error on a side, and its normal quantile.
    alpha: float
    z: float


@kernel
def arms_at(
    j: int, xs: Matrix, ys: Matrix, least: Floats, most: Floats, uses_skewness: bool
) -> Arms:
    return Arms(column(xs, j), column(ys, j), _at(least, j), _at(most, j), uses_skewness)


@kernel
def rule_for(arms: Arms) -> int:
    x, y, least, most, uses_skewness = arms
    if not uses_skewness:
        return _WELCH if min(x.n, y.n) > 1 and max(x.sd, y.sd) > 0 else NO_RULE
    if min(x.n, y.n) == 0:
        return NO_RULE
    if are_binary(x, y, least == 0 and most == 1):
        return _SCORE
    return _WELCH if min(x.sd, y.sd) > 0 else _CONSTANT if least < most else NO_RULE


@entry
def set_differences(
    xs: Matrix, ys: Matrix, least: Floats, most: Floats, skew: bool, alphas: Floats, out: MatrixOut
) -> int:
    """Fill `out`, and return how many of the comparisons were of proportions."""
    scores = 0
    for j in range(out.shape[1]):
        arms = arms_at(j, xs, ys, least, most, skew)
        x, y, rule, question = arms.x, arms.y, rule_for(arms), _ask(arms, _at(alphas, j))
        low, high, estimate = math.nan, math.nan, x.mean - y.mean
        if rule == _SCORE:
            low, high = score_difference((x.n, x.mean, y.n, y.mean, question.z))
        elif rule != NO_RULE:
            size = max(abs(x.mean), abs(y.mean))
            low = estimate - outward(_radius(question, 1.0, False), size)
            high = estimate + outward(_radius(question, 1.0, True), size)
        out[LOW, j], out[HIGH, j], out[ESTIMATE, j] = low, high, estimate
        scores += rule == _SCORE
    return scores


@entry
def set_ratios(
    xs: Matrix, ys: Matrix, least: Floats, most: Floats, skew: bool, alphas: Floats, out: MatrixOut
) -> int:
    """The same for ratios. If the denominator may be 0, the end away from 0 is infinite."""
    scores = 0
    for j in range(out.shape[1]):
        arms = arms_at(j, xs, ys, least, most, skew)
        x, y, rule, question = arms.x, arms.y, rule_for(arms), _ask(arms, _at(alphas, j))
        low, high, estimate = math.nan, math.nan, x.mean / y.mean
        if rule == _SCORE:
            low, high = score_ratio((x.n, x.mean, y.n, y.mean, question.z))
        elif rule != NO_RULE and y.mean != 0 and (rule == _CONSTANT or not all_zero(x)):
            low, high = fieller_ends(_ratio_radius, question, x.mean, y.mean)
            if sign_error(y) >= question.alpha:
                low, high = (low, math.inf) if estimate > 0 else (-math.inf, high)
                if not (low > 0 or high < 0):
                    low, high = -math.inf, math.inf
        out[LOW, j], out[HIGH, j], out[ESTIMATE, j] = low, high, estimate
        scores += rule == _SCORE
    return scores


@entry
def least_errors(
    xs: Matrix, ys: Matrix, least: Floats, most: Floats, skew: bool, count: int
) -> Floats:
    """Each comparison's least error on a side at which its difference leaves out 0."""
    errors = np.full(count, 0.5)
    for j in range(count):
        arms = arms_at(j, xs, ys, least, most, skew)
        x, y, rule = arms.x, arms.y, rule_for(arms)
        if rule == _SCORE:
            errors[j] = normal_tail(boundary(_score_holds_zero, arms, 0.0, 40.0))
        elif rule == _WELCH:
            errors[j] = t_tail(quantile_at_zero(x, y, skew), welch_freedom(x, y))
        elif rule == _CONSTANT:
            errors[j] = math.exp(boundary(_leaves_out_zero, arms, -200.0, math.log(0.5)))
    return errors


@entry
def sign_errors(ys: Matrix) -> Floats:
    errors = np.empty(ys.shape[1])
    for j in range(errors.size):
        errors[j] = sign_error(column(ys, j))
    return errors


@kernel
def sign_error(y: Arm) -> float:
    """The least error on a side at which the t interval of `y` leaves out 0."""
    return t_tail(abs(y.mean) / y.sd * math.sqrt(y.n), y.freedom) if y.sd > 0 else 0.0


@kernel
def all_zero(x: Arm) -> bool:
    return x.mean == 0 and x.sd == 0


@kernel
def _at(values: Floats, j: int) -> float:
    return values[min(j, values.size - 1)]


@kernel
def _ask(arms: Arms, alpha: float) -> _Question:
    return _Question(arms, alpha, normal_quantile(alpha))


@kernel
def _radius(question: _Question, r: float, above: bool) -> float:
    """How far ``μx - r μy`` may lie to one side of its estimate."""
    x, y, _, _, uses_skewness = question.arms
    if uses_skewness and min(x.sd, y.sd) == 0:
        ours, theirs = _own_radius(question, x, above), _own_radius(question, y, above != (r > 0))
        return math.hypot(ours, r * theirs)
    y = scaled(y, r)
    if max(x.sd, y.sd) == 0:
        return 0.0
    quantile = t_from_normal(question.z, question.alpha, welch_freedom(x, y))
    return difference_radius(x, y, quantile, above, uses_skewness)


@kernel
def _own_radius(question: _Question, x: Arm, above: bool) -> float:
    arms, alpha, z = question
    if x.sd > 0:
        return t_from_normal(z, alpha, x.freedom) * x.sd / math.sqrt(x.n)
    return constant_radii(x.n, x.mean, arms.least, arms.most, alpha)[1 if above else 0]


@kernel
def _ratio_radius(question: _Question, shift: float, above: bool) -> float:
    return _radius(question, (question.arms.x.mean + shift) / question.arms.y.mean, above)


@kernel
def _score_holds_zero(arms: Arms, quantile: float) -> bool:
    return not rejects_difference((arms.x.n, arms.x.mean, arms.y.n, arms.y.mean, quantile), 0.0)


@kernel
def _leaves_out_zero(arms: Arms, log_alpha: float) -> bool:
    gap = arms.x.mean - arms.y.mean
    return _radius(_ask(arms, math.exp(log_alpha)), 1.0, gap < 0) < abs(gap)
