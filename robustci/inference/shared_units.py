"""Comparing samples that may have units in common, such as two models on the same items."""

from __future__ import annotations

from typing import Any

import numpy as np

from robustci.data.samples import Samples
from robustci.inference.compare import compare, compare_dependent
from robustci.inference.comparisons.base import Comparison
from robustci.inference.estimate import Result
from robustci.inference.looks import Looks
from robustci.inference.plan import Plan, Sides
from robustci.methods.observations import Observations
from robustci.runtime.compiling import Floats, MatrixOut
from robustci.runtime.random import Seed, resolve_seed


class SharedUnits(Comparison):
    """Each comparison is made on its own: as independent, as pairs, or from both samples' rows."""

    def __init__(
        self,
        x: Observations,
        y: Observations,
        plan: Plan,
        sides: Sides,
        looks: Looks | None,
        rng: Seed,
    ) -> None:
        super().__init__(x.copy(), y.copy(), plan, sides, looks)
        self.seed = resolve_seed(rng)
        self.parts: dict[bool, list[tuple[Comparison, Result]]] = {}

    def ends(self, ratio: bool) -> MatrixOut:
        parts = (self._one(j, ratio) for j in range(self.count))
        self.parts[ratio] = [(part, part.ratio() if ratio else part.difference()) for part in parts]
        self.name = max((result.method for _, result in self.parts[ratio]), key=len)
        out = np.hstack([result.ends for _, result in self.parts[ratio]])
        for j, (_, result) in enumerate(self.parts[ratio]):
            if result.unbounded.size:  # An end that was put at a limit must still count as missing.
                out[:2, j] = np.where(np.isin(out[:2, j], self.limits(ratio)), np.nan, out[:2, j])
        return out

    def reason(self, j: int, ratio: bool) -> str:
        return self.parts[ratio][j][1].reason(0)

    def least_errors(self, ratio: bool, above: Any) -> Floats:
        parts = enumerate(self.parts[ratio])
        return np.concatenate([part.least_errors(ratio, above[[j]]) for j, (part, _) in parts])

    def _one(self, j: int, ratio: bool) -> Comparison:
        x, y = self.samples_of(j)
        ours: Any = x.design
        theirs: Any = y.design
        if not np.isin(ours.units, theirs.units).any():
            return compare(x, y, self.plan, self.sides, self.looks)
        orders = np.argsort(ours.units), np.argsort(theirs.units)
        units = ours.units[orders[0]]
        paired = np.array_equal(units, theirs.units[orders[1]]) and bool(np.diff(units).all())
        if paired := paired and ours.weights is None and ours.strata is None:
            rows = (
                c[0][order]
                for data, order in zip((x, y), orders, strict=True)
                for c in data.columns
            )
            both = Observations(tuple(map(Samples.of_vector, rows)))
        else:
            columns = [np.append(a[0], b[0]) for a, b in zip(x.columns, y.columns, strict=True)]
            columns.append(np.repeat([1.0, 0.0], [ours.units.size, theirs.units.size]))
            both = Observations(tuple(map(Samples.of_vector, columns)), ours.followed_by(theirs))
        plan, query = self.plan, self.plan.query
        method = plan.method if plan.named or query.statistic.smooth else None
        options = plan.assume, method, self.sides, self.looks, self.seed, query.workers
        return compare_dependent(both, query.statistic, ratio, *options, paired)
