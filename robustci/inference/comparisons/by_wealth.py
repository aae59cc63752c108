"""Comparing samples at every look under a stated assumption, by the product of their wealths."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from robustci.bounds.ends import ESTIMATE, outward
from robustci.bounds.wealth import EXACT, Evidence, joint_radius, least_error, rate_weights
from robustci.data.samples import Samples
from robustci.inference.comparisons.base import Comparison
from robustci.inference.comparisons.by_moments import ByMoments
from robustci.inference.estimate import Result
from robustci.methods import SkewAdjusted
from robustci.runtime.compiling import Floats, MatrixOut


class ByWealth(Comparison):
    """The difference is anytime-valid. A ratio is asymptotic in any case, and gets the default."""

    guarantee = "anytime"

    def ends(self, ratio: bool) -> MatrixOut:
        return self._differences[0].copy()

    def ratio(self) -> Result:
        return self._asymptotic().ratio()

    def lift(self) -> Result:
        return self._asymptotic().lift()

    def least_errors(self, ratio: bool, above: Any) -> Floats:
        return self._differences[1]

    def samples(self) -> tuple[Samples, Samples | None]:
        """The two sets of samples, or a single one to compare with 0."""
        return self.x.columns[0], self.y.columns[0]

    def _asymptotic(self) -> Comparison:
        plan = self.plan._replace(method=SkewAdjusted())
        return ByMoments(self.x, self.y, plan, self.sides, self.looks)

    @functools.cached_property
    def _differences(self) -> tuple[MatrixOut, Floats]:
        """The ends, and the least errors, which cost nothing more."""
        x, y = self.samples()
        method: Any = self.plan.method
        weights = rate_weights(self.looks.planned if self.looks else 0, y is None)

        @functools.lru_cache(maxsize=4)
        def evidence(samples: Samples | None, j: int, upper: bool) -> Evidence:
            if samples is None:
                return EXACT
            with np.errstate(over="ignore"):  # A range may be near the largest float.
                return method.evidence(samples.take(j), self.plan.query.facts, upper)

        out, errors = np.full((3, self.count), np.nan), np.full(self.count, 0.5)
        out[ESTIMATE] = x.means - (0 if y is None else y.means)
        sizes = np.maximum(abs(x.means), 0 if y is None else abs(y.means))
        for j in np.flatnonzero(~np.isnan(out[ESTIMATE])).tolist():
            for upper, sign in enumerate((-1, 1)):
                first = evidence(x, j % len(x), bool(upper))
                second = evidence(y, j % len(y or x), not upper)
                radius = outward(joint_radius(first, second, weights, self.sides.alpha), sizes[j])
                out[upper, j] = out[ESTIMATE, j] + sign * radius
                if sign * out[ESTIMATE, j] < 0:
                    errors[j] = least_error(first, second, weights, abs(out[ESTIMATE, j]))
        return out, errors
