"""Comparing paired samples: the mean of their differences, or the ratio of their means."""

from __future__ import annotations

import functools
import math

import numpy as np

from robustci.assumptions import Assumption, Bounded, FiniteMoment, SubGaussian, SubWeibull, deduce
from robustci.data.samples import Samples
from robustci.inference.comparisons.base import Comparison
from robustci.inference.comparisons.by_wealth import ByWealth
from robustci.inference.plan import Plan
from robustci.runtime.compiling import Floats, MatrixOut


class Paired(Comparison):
    """One interval for `x`, whose statistic is itself the difference or the ratio.

    If `x` holds the differences of independent pairs, `y` holds their two columns. The plan's facts
    are those of `x`.
    """

    def limits(self, ratio: bool) -> tuple[float, float]:
        return self.plan.query.statistic.limits(self.plan.query.facts)

    def units(self) -> Floats:
        return np.array([self.looks.units]) if self.looks and self.looks.units else self.x.units

    def ends(self, ratio: bool) -> MatrixOut:
        method, query, _, _ = self._plan()
        self.guarantee = method.guarantee
        query.statistic.check(self.x.columns)
        if method.guarantee == "asymptotic" and (out := self.apart(ratio)) is not None:
            return out
        return method.bound(self.x, query)

    def reason(self, j: int, ratio: bool) -> str:
        method, query, _, _ = self._plan()
        return method.explain(self.x.take(j), query)

    def _plan(self) -> Plan:
        return self.plan_at_this_look() if self.plan.method.guarantee == "asymptotic" else self.plan


class PairedByWealth(ByWealth):
    """The mean of the differences in `x`, at every look."""

    def limits(self, ratio: bool) -> tuple[float, float]:
        return self.plan.query.facts.low, self.plan.query.facts.high

    def samples(self) -> tuple[Samples, Samples | None]:
        return self.x.columns[0], None


@functools.lru_cache(maxsize=256)
def of_differences(stated: tuple[Assumption, ...]) -> tuple[Assumption, ...]:
    """What holds of ``x - y`` under any dependence, when `stated` holds of each.

    Ranges subtract and norms add. Symmetry and the truncated signs do not carry over.
    """
    span = deduce(stated).span
    known: list[Assumption] = [Bounded(-span, span)] if span < math.inf else []
    for a in stated:
        if isinstance(a, SubGaussian):
            known.append(SubGaussian(2 * a.sigma))
        elif isinstance(a, SubWeibull):
            # Below shape 1 it is |z|^shape, not |z|, that obeys the triangle inequality.
            known.append(SubWeibull(a.shape, 2 ** max(1, 1 / a.shape) * a.scale))
        elif isinstance(a, FiniteMoment):
            known.append(FiniteMoment(a.order, 2**a.order * a.bound, a.central))
    return tuple(known)
