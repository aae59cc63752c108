"""What every way of comparing two samples shares: the sides, the looks and the p-values."""

from __future__ import annotations

import functools
import math
from statistics import NormalDist
from typing import Any

import numpy as np

from robustci.assumptions import Facts
from robustci.bounds.ends import ESTIMATE, HIGH, LOW, as_pvalues, settle
from robustci.bounds.looks import look_errors, overall_errors
from robustci.bounds.score import binary_pairs
from robustci.bounds.student import normal_tail
from robustci.inference.estimate import Result
from robustci.inference.looks import Looks
from robustci.inference.plan import Plan, Sides
from robustci.interval import Guarantee
from robustci.methods.observations import Observations
from robustci.runtime.compiling import Floats, MatrixOut


class Comparison:
    """Each sample of `x` against the same sample of `y`, or against the only one on either side.

    `sides` describes the result. A subclass writes `ends` and `reason`.
    """

    guarantee: Guarantee = "asymptotic"

    def __init__(
        self, x: Observations, y: Observations, plan: Plan, sides: Sides, looks: Looks | None
    ) -> None:
        self.x, self.y, self.plan, self.sides, self.looks = x, y, plan, sides, looks
        self.name = plan.method.name
        self.count = len(y) if len(x) == 1 else len(x)

    def ends(self, ratio: bool) -> MatrixOut:
        """The rows LOW, HIGH and ESTIMATE of the difference or of the ratio."""
        raise TypeError(f"{type(self).__name__} has no ends.")

    def reason(self, j: int, ratio: bool) -> str:
        """Why comparison `j` has no bound on a side asked for."""
        for name, data in (("x", self.x), ("y", self.y)):
            one = data.take(j % len(data))
            if not one.pieces(self.plan.query.statistic).sds[0]:
                return f"In {name}: {self.plan.method.explain(one, self.plan.query)}"
        return "There are too few values at this level. Gather more."

    def limits(self, ratio: bool) -> tuple[float, float]:
        """The range that the difference or the ratio must lie in."""
        least, most = self.plan.query.statistic.limits(self.plan.query.facts)
        return (Facts(least, most).least_ratio, math.inf) if ratio else (least - most, most - least)

    def difference(self) -> Result:
        return self._result(self.ends(False), False, *self.limits(False))

    def ratio(self) -> Result:
        return self._result(self.ends(True), True, *self.limits(True))

    def lift(self) -> Result:
        """The difference over the size of the one second value, so that it has the same sign."""
        out = self.ends(True) - 1
        if self.y.estimates(self.plan.query.statistic)[0] < 0:
            out = -out[[HIGH, LOW, ESTIMATE]]
        return self._result(out, True, -math.inf, math.inf)._replace(pvalues=None)

    def units(self) -> Floats:
        """The independent units that each comparison's look has seen."""
        sizes = self.x.units + self.y.units
        return np.full(self.count, self.looks.units) if self.looks and self.looks.units else sizes

    def alphas(self) -> Floats:
        """The error that an asymptotic interval may have on a side, at this look."""
        if self.looks is None:
            return np.array([self.sides.alpha])
        return look_errors(self.sides.alpha, self.units(), self.looks.planned)

    def over_all_looks(self, errors: Floats) -> Floats:
        """The inverse of `alphas`: the errors of all the looks, if this one has those."""
        return overall_errors(errors, self.units(), self.looks.planned) if self.looks else errors

    def plan_at_this_look(self) -> Plan:
        """The plan for an asymptotic interval, with the least of the `alphas`."""
        if self.looks is None:
            return self.plan
        return self.plan.asking(alpha=float(self.alphas().min(initial=0.5)), every_look=True)

    def least_errors(self, ratio: bool, above: Any) -> Floats:
        """The least error on a side at which each interval lies `above` the null, or else below."""
        return np.array([self.search(j, ratio, above[j]) for j in range(self.count)])

    def search(self, j: int, ratio: bool, above: bool) -> float:
        """One of the `least_errors`, among normal quantiles, in which the ends are near linear."""
        from scipy.optimize import brentq

        method, alpha, normal = self.plan.method, self.sides.alpha, NormalDist()
        now, last = (-normal.inv_cdf(a) for a in (alpha, min(alpha, method.least_error())))
        samples = self.samples_of(j)

        @functools.cache
        def clearance(z: float) -> float:
            one = self._like(*samples, Sides(alpha if z == now else normal_tail(z), True, True))
            low, high, estimate = (one.ratio() if ratio else one.difference()).ends[:, 0] - ratio
            size = abs(estimate) if 0 < abs(estimate) < math.inf else 1.0
            share = (low if above else -high) / size
            return min(max(share, -10.0), 10.0) if share else -1e-300

        # Ends that are drawn, or that step from value to value, are not worth many digits.
        tolerance = 1e-3 if method.random else 1e-4 if method.ends_are_values else 1e-9
        if clearance(now) > 0:
            z = last if clearance(last) > 0 else brentq(clearance, now, last, xtol=tolerance)
        else:
            z = 0.0 if clearance(1e-3) < 0 else brentq(clearance, 1e-3, now, xtol=tolerance)
        return normal_tail(z)

    def apart(self, ratio: bool) -> MatrixOut | None:
        """The `ends` one by one, if samples of different sizes are at different looks."""
        if self.looks is None or self.count < 2 or not np.ptp(self.alphas()):
            return None
        each = (self._like(*self.samples_of(j), self.sides) for j in range(self.count))
        return np.hstack([one.ends(ratio) for one in each])

    def samples_of(self, j: int) -> tuple[Observations, Observations]:
        return self.x.take(j % len(self.x)), self.y.take(j % len(self.y))

    def _like(self, x: Observations, y: Observations, sides: Sides) -> Comparison:
        return type(self)(x, y, self.plan.asking(**sides._asdict()), sides, self.looks)

    def _result(self, out: MatrixOut, ratio: bool, least: float, most: float) -> Result:
        alpha, lower, upper = self.sides
        unbounded = settle(out, lower, upper, least, most, False)
        ends = out.copy()  # The user may change `out` before asking for a p-value.

        def pvalues() -> Floats:
            if not self.plan.method.nests:
                return np.full(self.count, np.nan)
            errors = self.least_errors(ratio, ends[ESTIMATE] > ratio)
            return as_pvalues(errors, ends, float(ratio), alpha, lower, upper)

        guarantee = "asymptotic" if ratio else self.guarantee
        return Result(
            out, unbounded, lambda j: self.reason(j, ratio), self.name, guarantee, pvalues
        )


def known_range(x: Observations, y: Observations, facts: Facts) -> tuple[Floats, Floats]:
    """The range within which each comparison's constant sample can be bounded, or NaN.

    The other sample's spread is no guide: a high price with no sale yet is not a loser. So it is
    the stated range, or 0 to 1 beside yes-or-no data.
    """
    first, second = x.columns[0], y.columns[0]
    if facts.span < math.inf:
        return np.array([facts.low]), np.array([facts.high])
    binary = binary_pairs(first.summary, second.summary, False)
    return np.where(binary, 0.0, np.nan), np.where(binary, 1.0, np.nan)
