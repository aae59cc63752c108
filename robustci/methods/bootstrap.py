"""What the ordinary bootstraps share: they resample any statistic, under any design."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from robustci.bounds.ends import ESTIMATE
from robustci.designs import Design
from robustci.methods.asymptotic import Asymptotic, is_paired_ratio
from robustci.methods.observations import Observations, Query
from robustci.methods.replicates import Replicates, mean_replicates
from robustci.methods.resampled import Resampling
from robustci.methods.statistic_replicates import Budget, StatisticReplicates
from robustci.resampling.rank import choose_resamples
from robustci.runtime import checks
from robustci.runtime.compiling import Floats, MatrixOut
from robustci.statistics import Mean, Statistic


@dataclass(frozen=True)
class Bootstrap(Resampling, Asymptotic):
    """A subclass writes `interval`.

    Parameters
    ----------
    n_resamples : int, optional
        Unless it is given, the percentile and BCa intervals of a mean come from the bootstrap's own
        law wherever that is faster than drawing, and a call that is heading for more than an hour
        is refused.
    keep_draws : bool
        Whether an interval for one statistic gets its values on the resamples, as ``draws``.
    """

    #: Whether it needs each resample's standard error.
    studentised: ClassVar[bool] = False
    keep_draws: bool = field(default=False, repr=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.flag("keep_draws", self.keep_draws)

    def interval(self, replicates: Replicates, alpha: float) -> tuple[float, float]:
        """The ends, from the draws.

        :meta private:
        """
        raise TypeError(f"{type(self).__name__} has no method interval. Write one.")

    def supports(self, statistic: Statistic, design: Design) -> bool:
        return True

    def ends(self, x: Floats, query: Query) -> tuple[float, float]:
        may_convolve = self.n_resamples is None and not self.studentised
        replicates = mean_replicates(x, query, self.count(query), self.studentised, may_convolve)
        return self.interval(replicates, query.alpha)

    def count(self, query: Query) -> int:
        """:meta private:"""
        return choose_resamples(query.alpha, self.n_resamples)

    def bound(self, data: Observations, query: Query) -> MatrixOut:
        plain = type(query.statistic) is Mean and data.design.independent
        if (plain or is_paired_ratio(data, query)) and not self.keep_draws:
            return super().bound(data, query)
        self.require_feasible(data, query)
        out = np.full((3, len(data)), np.nan)
        out[ESTIMATE] = data.estimates(query.statistic)
        data.draws = np.full((len(data), self.count(query)), np.nan) if self.keep_draws else None
        varied = np.logical_or.reduce([column.sds > 0 for column in data.columns])
        total = self.count(query) * len(data)
        budget = Budget(total, query.statistic) if self.n_resamples is None else None
        for j in np.flatnonzero(varied & np.isfinite(out[ESTIMATE])).tolist():
            one = data.take(j)
            options = query._replace(key=one.keys[0]), self.count(query), self.studentised  # type: ignore[index]
            replicates = (
                mean_replicates(one.columns[0][0], *options)
                if plain
                else StatisticReplicates(one, *options, budget)
            )
            if not np.nanmax(abs(replicates.deviations), initial=0) <= replicates.tie:
                out[:ESTIMATE, j] = self.interval(replicates, query.alpha)
            if data.draws is not None:
                data.draws[j] = replicates.at(replicates.deviations)
        return out

    def why_unbounded(self, n: int, query: Query) -> str:
        return (
            f"The {query.statistic.name} was the same in every resample, or in too many it was not "
            "defined or had no standard error. Gather more, or leave method out."
        )
