"""Comparing independent samples from their moments, with both samples' shapes in view."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from robustci.assumptions import Facts
from robustci.bounds import two_means
from robustci.bounds.ends import ESTIMATE
from robustci.inference.comparisons.base import Comparison, known_range
from robustci.inference.estimate import Result
from robustci.inference.looks import Looks
from robustci.inference.plan import Plan, Sides
from robustci.methods.asymptotic import DENOMINATOR
from robustci.methods.observations import Observations
from robustci.runtime.compiling import Floats, MatrixOut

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
        set_ends = two_means.set_ratios if ratio else two_means.set_differences
        if set_ends(*self.arguments, self.alphas(), out) == self.count:
            self.name = "score"
        # A denominator whose values all have one sign is taken to have that sign.
        if ratio and (one_sided := ~np.isfinite(out[:ESTIMATE]).all(axis=0)).any():
            out[:ESTIMATE, one_sided & self.y.columns[0].mixed_signs()] = np.nan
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
        arms = two_means.arms_at(j, *self.arguments)
        with np.errstate(all="ignore"):
            rule = two_means.rule_for(arms)
            sure = arms.y.mean != 0 and two_means.sign_error(arms.y) < self.sides.alpha
        if rule == two_means.NO_RULE or (ratio and two_means.all_zero(arms.x)):
            return super().reason(j, ratio)
        if ratio and not (self.looks and sure):
            return DENOMINATOR
        if self.looks:
            return "There are too few values for an interval that holds at every look. Gather more."
        return "The ends are too large for floats. Pass the values in larger units."

    def ratio(self) -> Result:
        result = super().ratio()
        self.sign_errors = two_means.sign_errors(self.arguments[1])
        self.irregular = result.ends[ESTIMATE] < 0
        self.irregular[result.unbounded] = True
        if self.irregular.any() or self.sign_errors.max(initial=0) > self.plan.method.least_error():
            self.x, self.y = self.x.copy(), self.y.copy()  # A p-value may need a later search.
        return result

    def least_errors(self, ratio: bool, above: Any) -> Floats:
        """A ratio's is the difference's, unless signs cut its interval short or leave it open."""
        errors = two_means.least_errors(*self.arguments, self.count)
        searched = []
        if ratio:
            doubtful = self.sign_errors > np.maximum(errors, self.plan.method.least_error())
            searched = np.flatnonzero(self.irregular | doubtful).tolist()
        errors = self.over_all_looks(errors)
        errors[searched] = [self.search(j, ratio, above[j]) for j in searched]
        return errors
