"""The columns of a table of groups: each one's own interval, and its comparison with a control."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from robustci.assumptions import Assume, Assumption
from robustci.bounds.ends import ESTIMATE, HIGH, LOW
from robustci.data.durations import as_durations
from robustci.inference.compare import compare
from robustci.inference.comparisons.base import Comparison
from robustci.inference.estimate import Result, estimate
from robustci.inference.looks import Looks
from robustci.inference.observe import shares_units
from robustci.inference.plan import Plan, Sides, comparing_method, plan_for
from robustci.inference.shared_units import SharedUnits
from robustci.methods.observations import Observations
from robustci.runtime.compiling import Floats
from robustci.runtime.random import Seed, resolve_seed, streams
from robustci.statistics import Statistic

#: The adjusted groups, given the control's position and whether their ratios to it are wanted.
Against = Callable[[int, bool], Observations]


@dataclass
class GroupTable:
    """Fills `columns`, and the `reasons` of the groups that have an unbounded end, by position.

    `known` is what was stated in `assume`, and what the type of the values says.
    """

    rows: Observations
    statistic: Statistic
    assume: Assume
    known: tuple[Assumption, ...]
    method: Any
    sides: Sides
    looks: Looks | None
    rng: Seed
    workers: int
    duration: type | None = None
    #: The groups as they are compared, if they are adjusted; and adjusted for their strata alone.
    adjusted: Against | None = None
    stratified: Against | None = None
    columns: dict[str, Any] = field(default_factory=dict)
    reasons: dict[int, str] = field(default_factory=dict)

    @cached_property
    def shared(self) -> bool:
        """Whether some unit has rows in two groups."""
        return shares_units(self.rows)

    def add_own(self) -> None:
        rows = self.rows
        if self.looks is None:
            own = estimate(rows, self._plan(rows, self.method, self.sides))
        else:  # At every look, a group's own interval is that of its difference from 0.
            self.looks = self.looks._replace(units=self.looks.units or float(rows.units.sum()))
            plan = self._plan(rows, self.method, Sides(self.sides.alpha, True, True))
            own = compare(rows, rows, plan, self.sides, self.looks, paired=True).difference()
        self.columns["n"] = rows.sizes.astype(np.int64)
        self._add(own.ends, ("estimate", "low", "high"), self.duration)
        self.columns |= {"method": own.method, "guarantee": own.guarantee}
        self.reasons = {j: own.reason(j) for j in own.unbounded.tolist()}

    def _comparison(self, rows: Observations, base: int, tests: float) -> Comparison:
        """Every group against group `base`, with the error shared among that many `tests`."""
        sides = self.sides._replace(alpha=self.sides.alpha / tests)
        method = comparing_method(self.method, self.assume, self.statistic)
        options = self._plan(rows, method, Sides(sides.alpha, True, True)), sides, self.looks
        if self.shared:
            return SharedUnits(rows, rows.take(base), *options, self.rng)
        return compare(rows, rows.take(base), *options)

    def add_comparisons(
        self, base: int, compared: Any, tests: float, recentred: Observations | None = None
    ) -> None:
        """For the groups that are `compared`. Large integers give differences from `recentred`."""
        difference, lift = self._difference_and_lift(base, tests)
        if recentred:
            difference = self._comparison(recentred, base, tests).difference()
        for name, result in (("diff", difference), ("lift", lift)):
            result.ends[:ESTIMATE, ~compared] = [[-np.inf], [np.inf]]
            result.ends[:, base] = np.nan
            names = name, f"{name}_low", f"{name}_high"
            self._add(result.ends, names, self.duration if name == "diff" else None)
            for j in result.unbounded[compared[result.unbounded]].tolist():
                if j not in self.reasons:
                    self.reasons[j] = _reason(name, result, j)
        pvalues = difference.pvalues() if difference.pvalues else np.nan
        self.columns["pvalue"] = np.where(compared, np.minimum(tests * pvalues, 1), np.nan)
        self.columns |= {"adjustment": None, "diff_guarantee": difference.guarantee}

    def explain_unlabelled(self, labelled: Any) -> None:
        for j in np.flatnonzero(~labelled).tolist():
            self.reasons.setdefault(j, "Rows with no label are not compared. Give them a label.")

    def pvalues(self, base: int) -> Floats:
        """Of each difference, on its own."""
        return self._result(base, 1, "difference").pvalues()  # type: ignore[misc]

    def _difference_and_lift(self, base: int, tests: float) -> tuple[Result, Result]:
        if self.adjusted is None:
            comparison = self._comparison(self.rows, base, tests)
            return comparison.difference(), comparison.lift()
        difference = self._result(base, tests, "difference")
        # A regression on a few units can put a difference of rates outside -1 to 1.
        difference.ends[ESTIMATE] = difference.ends[ESTIMATE].clip(*difference.ends[[LOW, HIGH]])
        lift = self._result(base, tests, "lift", ratio=True)
        # If they disagree, an end of the lift is near 0, where its variance is the difference's.
        if (disagree := _verdicts(lift) != _verdicts(difference)).any():
            lift = _either(disagree, self._result(base, tests, "lift"), lift)
        return difference, lift

    def _result(self, base: int, tests: float, kind: str, ratio: bool = False) -> Result:
        """Covariates cannot adjust a constant group, so such a comparison goes without them."""

        def of(rows: Observations) -> Result:
            return getattr(self._comparison(rows, base, tests), kind)()

        if self.adjusted is None:
            return of(self.rows)
        result, raw = of(self.adjusted(base, ratio)), self.rows.columns[0]
        if self.stratified is self.adjusted or not (constant := raw.sds == 0).any():
            return result
        plain = self.stratified(base, ratio) if self.stratified else self.rows
        return _either(constant | constant[base], of(plain), result)

    def _plan(self, rows: Observations, method: Any, sides: Sides) -> Plan:
        options = self.workers, self.statistic, rows.design, self.looks is not None
        plan = plan_for(self.known, method, sides, *options)
        if plan.method.random and rows.keys is None:
            rows.keys = streams(resolve_seed(self.rng), len(rows))
        return plan

    def _add(self, ends: Any, names: tuple[str, ...], duration: type | None) -> None:
        ends = as_durations(ends, np.timedelta64) if duration else ends
        self.columns.update(zip(names, (ends[ESTIMATE], ends[LOW], ends[HIGH]), strict=True))


def _verdicts(result: Result) -> Any:
    """1 for an interval above 0, -1 for one below, and otherwise 0."""
    return 1 * (result.ends[LOW] > 0) - (result.ends[HIGH] < 0)


def _either(chosen: Any, first: Result, second: Result) -> Result:
    """The `first` result where it is `chosen`, and elsewhere the `second`."""
    unbounded = np.append(
        first.unbounded[chosen[first.unbounded]], second.unbounded[~chosen[second.unbounded]]
    )
    return second._replace(
        ends=np.where(chosen, first.ends, second.ends),
        unbounded=unbounded,
        reason=lambda j: (first if chosen[j] else second).reason(j),
        pvalues=lambda: np.where(chosen, first.pvalues(), second.pvalues()),  # type: ignore[misc]
    )


def _reason(name: str, result: Result, j: int) -> str:
    reason = result.reason(j).replace("In x:", "In this group:").replace("In y:", "In the control:")
    return f"The {'difference' if name == 'diff' else name} is unbounded. {reason}"
