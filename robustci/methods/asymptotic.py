"""Methods that serve every statistic and every design, by taking the estimate for a mean."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from robustci.bounds.ends import ESTIMATE, HIGH, LOW
from robustci.bounds.fieller import fieller_ends
from robustci.bounds.pairs import residuals, residuals_vary
from robustci.bounds.scales import SCALES, rescale
from robustci.data.samples import Samples
from robustci.designs import Design
from robustci.methods.base import Method
from robustci.methods.observations import Observations, Query
from robustci.runtime.compiling import Ints, Keys, MatrixOut
from robustci.runtime.tasks import stop_if_cancelled
from robustci.statistics import MEAN, Ratio, Statistic

DENOMINATOR = "The interval of the denominator holds 0, so the ratio has no limit. Gather more."
_PROPORTIONAL = "x is a fixed multiple of y, which says nothing of the ratio's spread. Gather more."


@dataclass(frozen=True)
class Asymptotic(Method):
    """A `Method` for a mean that assumes nothing, and so serves any smooth statistic.

    Its `ends` are given the independent pieces that the design makes of the statistic's
    pseudo-values. For the mean of independent values, those are the values.
    """

    def supports(self, statistic: Statistic, design: Design) -> bool:
        return statistic.smooth and design.has_values

    def bound(self, data: Observations, query: Query) -> MatrixOut:
        if not is_paired_ratio(data, query):
            pieces = query.statistic.adjusted(data.pieces(query.statistic))
            out = self.bound_samples(pieces, pieces.means, query, data.keys)
            return out if query.statistic is MEAN else _about_estimates(out, data, query)
        x, y = data.columns
        query = query._replace(lower=True, upper=True)
        out = np.full((3, len(x)), np.nan)
        out[ESTIMATE] = query.statistic.estimates(data.columns)
        varies = residuals_vary(data.pair_sums(), x.summary)
        solvable = np.flatnonzero(self._excludes_zero(y, query, data.keys) & varies)
        self.set_ratios(data, solvable, query, out)
        return out

    def set_ratios(self, data: Observations, which: Ints, query: Query, out: MatrixOut) -> None:
        """Fieller's ends for the samples `which`.

        :meta private:
        """
        (x, y), keys = data.columns, data.keys

        def radius(j: int, shift: float, above: bool) -> float:
            stop_if_cancelled()
            errors, relative = residuals(x[j], y[j], x.means[j], y.means[j])
            sample = Samples.of_vector(errors - shift * (1 + relative))
            ends = self.bound_samples(
                sample, sample.means, query, keys if keys is None else keys[[j]]
            )
            length = ends[HIGH, 0] + shift if above else -shift - ends[LOW, 0]
            return max(float(length), 0.0) if sample.sds[0] else 0.0

        for j in which.tolist():
            out[:ESTIMATE, j] = fieller_ends(radius, j, float(x.means[j]), float(y.means[j]))

    def explain(self, data: Observations, query: Query) -> str:
        if data.sizes[0] > 1 and is_paired_ratio(data, query):
            both = query._replace(lower=True, upper=True)
            return (
                _PROPORTIONAL
                if self._excludes_zero(data.columns[1], both, data.keys)
                else DENOMINATOR
            )
        if query.statistic.smooth and any(column.sds[0] for column in data.columns):
            rows = data.pseudo_values(query.statistic)
            if not rows.sds[0]:
                return query.statistic.why_no_spread(*(column[0] for column in data.columns))
            if not data.pieces(query.statistic).sds[0] and (why := data.design.why_no_spread(rows)):
                return why
        return super().explain(data, query)

    def _excludes_zero(self, y: Samples, query: Query, keys: Keys | None) -> Any:
        ends = self.bound_samples(y, y.means, query, keys)
        return (ends[LOW] > 0) | (ends[HIGH] < 0) | ((y.sds == 0) & (abs(y.means) > 0))


def _about_estimates(out: MatrixOut, data: Observations, query: Query) -> MatrixOut:
    """From the interval of the pseudo-values, which corrects for bias, to the statistic's."""
    statistic = query.statistic
    estimates = data.estimates(statistic)
    if rescale(out, estimates, SCALES.index(statistic.scale)) and data.design.independent:
        for j in np.flatnonzero(np.isnan(out[LOW]) & np.isfinite(estimates)).tolist():
            out[:ESTIMATE, j] = statistic.extreme_ends(query.alpha, *(c[j] for c in data.columns))
    return out


def is_paired_ratio(data: Observations, query: Query) -> bool:
    return type(query.statistic) is Ratio and data.design.independent
