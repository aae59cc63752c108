"""Comparing independent samples from their moments, with both samples' shapes in view."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from robustci.assumptions import Facts
from robustci.bounds.ends import ESTIMATE, HIGH, LOW, outward
from robustci.bounds.fieller import fieller_ends
from robustci.bounds.joining import constant_radii
from robustci.bounds.moments import Arm, column
from robustci.bounds.roots import boundary
from robustci.bounds.score import are_binary, rejects_difference, score_difference, score_ratio
from robustci.bounds.student import normal_quantile, normal_tail, t_quantile, t_tail
from robustci.bounds.welch import difference_radius, quantile_at_zero, scaled, welch_freedom
from robustci.inference.comparison import Comparison, Looks, known_range
from robustci.inference.plan import Plan, Sides
from robustci.methods.asymptotic import DENOMINATOR
from robustci.methods.observations import Observations
from robustci.runtime.compiling import Floats, Matrix, MatrixOut, entry, kernel

#: How one comparison is made: not at all, by Welch's rule or its correction, by a score test, or
#: with a constant sample bounded on its range.
_NONE, _WELCH, _SCORE, _CONSTANT = range(4)
_NO_RANGE = np.full(1, np.nan), np.full(1, np.nan)


class ByMoments(Comparison):
    """Welch's interval or its correction for skewness; for yes-or-no data, score intervals."""

    def __init__(
        self, x: Observations, y: Observations, plan: Plan, sides: Sides, looks: Looks | None
    ) -> None:
        super().__init__(x, y, plan, sides, looks)
        first, second = x.pieces(plan.query.statistic), y.pieces(plan.query.statistic)
        varied = np.count_nonzero(first.sds) + np.count_nonzero(second.sds) == len(x) + len(y)
        least, most = _NO_RANGE if varied else known_range(x, y, plan.query.facts)
        self.arguments = first.summary, second.summary, least, most, plan.method.uses_skewness

    def ends(self, ratio: bool) -> MatrixOut:
        out = np.empty((3, self.count))
        scores = (_ratios if ratio else _differences)(*self.arguments, self.alphas(), out)
        if scores == self.count:
            self.name = "score"
        # A denominator whose values all have one sign is taken to have that sign.
        if ratio and not np.isfinite(out[:ESTIMATE]).all():
            out[
                :ESTIMATE,
                ~np.isfinite(out[:ESTIMATE]).all(axis=0) & self.y.columns[0].mixed_signs(),
            ] = np.nan
        if ratio and self.plan.method.uses_skewness:
            self._keep_sign(out)
        return out

    def _keep_sign(self, out: MatrixOut) -> None:
        """Values of one sign give a ratio of one sign: no more than all spending can be lost."""
        ends = out[:ESTIMATE]
        across = (np.sign(ends) * np.sign(out[ESTIMATE]) < 0) & np.isfinite(ends)
        if across.any() and self.plan.query.statistic.limits(Facts(0.0, math.inf))[0] >= 0:
            for rows in (*self.x.columns, *self.y.columns):
                across &= ~rows.mixed_signs()
            ends[across] = 0.0

    def reason(self, j: int, ratio: bool) -> str:
        x, y, least, most, uses_skewness = self.arguments
        with np.errstate(all="ignore"):
            rule = _rule(column(x, j), column(y, j), _at(least, j), _at(most, j), uses_skewness)
            sure = column(y, j)[1] != 0 and _sign_error(column(y, j)) < self.sides.alpha
        if rule == _NONE or (ratio and _all_zero(column(x, j))):
            return super().reason(j, ratio)
        if ratio and not (self.looks and sure):
            return DENOMINATOR
        if self.looks:
            return "There are too few values for an interval that holds at every look. Gather more."
        return "The ends are too large for floats. Pass the values in larger units."

    def least_errors(self, ratio: bool, above: Any) -> Floats:
        errors = _least_errors(*self.arguments, self.count)
        doubtful: Any = []
        if ratio:  # While the denominator may be 0, the difference does not settle it.
            y = self.arguments[1]
            signs = np.array([_sign_error(column(y, j)) for j in range(y.shape[1])])
            doubtful = np.flatnonzero(signs > errors).tolist()
        errors = self.over_all_looks(errors)
        errors[doubtful] = [self.search(j, ratio, above[j]) for j in doubtful]
        return errors


@kernel
def _at(values: Floats, j: int) -> float:
    return values[min(j, values.size - 1)]


@kernel
def _rule(x: Arm, y: Arm, least: float, most: float, uses_skewness: bool) -> int:
    if not uses_skewness:
        return _WELCH if min(x[0], y[0]) > 1 and max(x[2], y[2]) > 0 else _NONE
    if min(x[0], y[0]) == 0:
        return _NONE
    if are_binary(x, y, least == 0 and most == 1):
        return _SCORE
    return _WELCH if min(x[2], y[2]) > 0 else _CONSTANT if least < most else _NONE


@kernel
def _radius(data: Any, r: float, above: bool) -> float:
    """How far ``μx - r μy`` may lie to one side of its estimate."""
    x, y, least, most, uses_skewness, alpha = data
    if uses_skewness and min(x[2], y[2]) == 0:
        own = _own_radius(x, least, most, alpha, above)
        return math.hypot(own, r * _own_radius(y, least, most, alpha, above != (r > 0)))
    y = scaled(y, r)
    if max(x[2], y[2]) == 0:
        return 0.0
    return difference_radius(x, y, t_quantile(alpha, welch_freedom(x, y)), above, uses_skewness)


@kernel
def _own_radius(x: Arm, least: float, most: float, alpha: float, above: bool) -> float:
    if x[2] > 0:
        return t_quantile(alpha, x[5]) * x[2] / math.sqrt(x[0])
    return constant_radii(x[0], x[1], least, most, alpha)[1 if above else 0]


@entry
def _differences(
    xs: Matrix, ys: Matrix, least: Floats, most: Floats, skew: bool, alphas: Floats, out: MatrixOut
) -> int:
    """Fill `out`, and return how many of the comparisons were of proportions."""
    scores = 0
    for j in range(out.shape[1]):
        x, y, alpha = column(xs, j), column(ys, j), _at(alphas, j)
        rule, estimate = _rule(x, y, _at(least, j), _at(most, j), skew), x[1] - y[1]
        low = high = math.nan
        if rule == _SCORE:
            low, high = score_difference((x[0], x[1], y[0], y[1], normal_quantile(alpha)))
        elif rule != _NONE:
            data = x, y, _at(least, j), _at(most, j), skew, alpha
            size = max(abs(x[1]), abs(y[1]))
            low = estimate - outward(_radius(data, 1.0, False), size)
            high = estimate + outward(_radius(data, 1.0, True), size)
        out[LOW, j], out[HIGH, j], out[ESTIMATE, j] = low, high, estimate
        scores += rule == _SCORE
    return scores


@entry
def _ratios(
    xs: Matrix, ys: Matrix, least: Floats, most: Floats, skew: bool, alphas: Floats, out: MatrixOut
) -> int:
    """The same for ratios. If the denominator may be 0, the end away from 0 is infinite."""
    scores = 0
    for j in range(out.shape[1]):
        x, y, alpha = column(xs, j), column(ys, j), _at(alphas, j)
        rule, estimate = _rule(x, y, _at(least, j), _at(most, j), skew), x[1] / y[1]
        low = high = math.nan
        if rule == _SCORE:
            low, high = score_ratio((x[0], x[1], y[0], y[1], normal_quantile(alpha)))
        elif rule != _NONE and y[1] != 0 and (rule == _CONSTANT or not _all_zero(x)):
            data = x, y, _at(least, j), _at(most, j), skew, alpha
            low, high = fieller_ends(_ratio_radius, data, x[1], y[1])
            if _sign_error(y) >= alpha:
                low, high = (low, math.inf) if estimate > 0 else (-math.inf, high)
                if not (low > 0 or high < 0):
                    low, high = -math.inf, math.inf
        out[LOW, j], out[HIGH, j], out[ESTIMATE, j] = low, high, estimate
        scores += rule == _SCORE
    return scores


@kernel
def _all_zero(x: Arm) -> bool:
    return x[1] == 0 and x[2] == 0


@kernel
def _ratio_radius(data: Any, shift: float, above: bool) -> float:
    return _radius(data, (data[0][1] + shift) / data[1][1], above)


@kernel
def _sign_error(y: Arm) -> float:
    """The least error on a side at which the t interval of `y` leaves out 0."""
    return t_tail(abs(y[1]) / y[2] * math.sqrt(y[0]), y[5]) if y[2] > 0 else 0.0


@entry
def _least_errors(
    xs: Matrix, ys: Matrix, least: Floats, most: Floats, skew: bool, n: int
) -> Floats:
    """Each comparison's least error on a side at which its difference leaves out 0."""
    errors = np.full(n, 0.5)
    for j in range(n):
        x, y = column(xs, j), column(ys, j)
        rule = _rule(x, y, _at(least, j), _at(most, j), skew)
        if rule == _SCORE:
            errors[j] = normal_tail(boundary(_score_holds_zero, (x, y), 0.0, 40.0))
        elif rule == _WELCH:
            errors[j] = t_tail(quantile_at_zero(x, y, skew), welch_freedom(x, y))
        elif rule == _CONSTANT:
            data = x, y, _at(least, j), _at(most, j)
            errors[j] = math.exp(boundary(_constant_excludes_zero, data, -200.0, math.log(0.5)))
    return errors


@kernel
def _score_holds_zero(data: tuple[Arm, Arm], quantile: float) -> bool:
    x, y = data
    return not rejects_difference((x[0], x[1], y[0], y[1], quantile), 0.0)


@kernel
def _constant_excludes_zero(data: tuple[Arm, Arm, float, float], log_alpha: float) -> bool:
    x, y, least, most = data
    radius = _radius((x, y, least, most, True, math.exp(log_alpha)), 1.0, x[1] < y[1])
    return radius < abs(x[1] - y[1])
