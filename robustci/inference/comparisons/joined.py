"""Comparing independent samples by joining each one's own interval, which any method can give."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from robustci.assumptions import Facts
from robustci.bounds.ends import ESTIMATE
from robustci.bounds.joining import constant_radii, difference_ends, ratio_ends
from robustci.inference.comparisons.base import Comparison, known_range
from robustci.inference.estimate import Result, estimate
from robustci.inference.looks import Looks
from robustci.inference.plan import Plan, Sides
from robustci.methods.asymptotic import DENOMINATOR
from robustci.methods.observations import Observations
from robustci.runtime.compiling import MatrixOut
from robustci.statistics import Mean


class Joined(Comparison):
    """The radii add as standard errors do (Zou and Donner 2008), which is asymptotic."""

    in_squares = True

    def plan_of_each(self) -> Plan:
        """The plan for each sample's own interval."""
        return self.plan_at_this_look()

    @functools.cached_property
    def own(self) -> list[Result]:
        plan = self.plan_of_each()
        results = [estimate(data, plan) for data in (self.x, self.y)]
        if plan.method.needs_spread and self.in_squares and type(plan.query.statistic) is Mean:
            for i, data in enumerate((self.x, self.y)):
                results[i] = results[i]._replace(ends=self._bound_constants(data, results[i], plan))
        return results

    def ends(self, ratio: bool) -> MatrixOut:
        if self.guarantee == "asymptotic" and (out := self.apart(ratio)) is not None:
            return out
        out, (x, y) = np.empty((3, self.count)), self.own
        if ratio:
            signed = self.plan.query.statistic.limits(self.plan.query.facts)[0] >= 0
            ratio_ends(x.ends, y.ends, self.in_squares, signed, out)
        else:
            difference_ends(x.ends, y.ends, self.in_squares, out)
        return out

    def reason(self, j: int, ratio: bool) -> str:
        for name, data, own in zip("xy", (self.x, self.y), self.own, strict=True):
            if np.isinf(own.ends[:ESTIMATE, j % own.ends.shape[1]]).any():
                return f"In {name}: {own.reason(j % len(data))}"
        return DENOMINATOR

    def _bound_constants(self, data: Observations, own: Result, plan: Plan) -> Any:
        rows = data.columns[0]
        if np.count_nonzero(rows.sds) == len(rows):
            return own.ends
        value, n = rows.means, data.pieces(plan.query.statistic).sizes
        least, most = known_range(self.x, self.y, plan.query.facts)
        below, above = constant_radii(np.maximum(n, 1), value, least, most, plan.query.alpha)
        needed = (rows.sds == 0) & ~np.isnan(below)
        bounded = np.broadcast_arrays(value - below, value + above, value)
        return np.ascontiguousarray(np.where(needed, bounded, own.ends))


class JoinedWithGuarantee(Joined):
    """Each end takes half the error and the radii add, so the method's guarantee carries over."""

    def __init__(
        self, x: Observations, y: Observations, plan: Plan, sides: Sides, looks: Looks | None
    ) -> None:
        super().__init__(x, y, plan, sides, looks)
        self.guarantee, self.in_squares = plan.method.guarantee, plan.method.adds_in_squares

    def plan_of_each(self) -> Plan:
        if self.in_squares:  # That takes whole radii, not ones clipped to a range.
            return self.plan.asking(facts=Facts(sigma=self.plan.query.facts.sigma))
        return self.plan.asking(alpha=self.sides.alpha / 2)
