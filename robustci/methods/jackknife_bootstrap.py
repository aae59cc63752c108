"""The default for a statistic that has no influence values, such as a user's function."""

import math
from dataclasses import dataclass

import numpy as np

from robustci.bounds.moments import column, moments
from robustci.bounds.skew import skew_adjusted_radii
from robustci.bounds.student import normal_tail, t_quantile
from robustci.designs import Design
from robustci.methods.bootstrap import Bootstrap
from robustci.methods.observations import Query
from robustci.methods.replicates import Replicates
from robustci.resampling.rank import choose_resamples, extremes, mc_rank
from robustci.statistics import Statistic


@dataclass(frozen=True)
class JackknifeBootstrap(Bootstrap):
    """The skew-adjusted interval of a jackknife, made safe for quantiles by 1,999 resamples.

    The jackknife knows which way a smooth statistic's error is skewed, but fails for steps such as
    a median. So its standard error is kept from 1 to 1.5 times the bootstrap's, and the interval
    is stretched to hold the percentile one at Student's level (Hesterberg 2015).
    """

    name = "jackknife-bootstrap"

    def supports(self, statistic: Statistic, design: Design) -> bool:
        return not statistic.smooth

    def count(self, query: Query) -> int:
        return choose_resamples(query.alpha, self.n_resamples, usual=1999)

    def interval(self, replicates: Replicates, alpha: float) -> tuple[float, float]:
        draws = replicates.deviations
        blocks, _, sd, skewness, _, freedom = column(replicates.jackknife.summary, 0)
        if blocks < 2:
            return -math.inf, math.inf
        bias, error, _, _ = moments(np.ascontiguousarray(draws[~np.isnan(draws)]))
        error *= math.sqrt(blocks / freedom)
        error = min(max(sd / math.sqrt(blocks), error), 1.5 * error)
        quantile = t_quantile(alpha, freedom)
        below, above = skew_adjusted_radii(
            blocks, error * math.sqrt(blocks), skewness, quantile, False, True
        )
        rank = mc_rank(normal_tail(quantile * math.sqrt(blocks / freedom)), draws.size)
        low, high = extremes(draws, max(rank, 1))
        low, high = min(low, -below - max(bias, 0)), max(high, above - min(bias, 0))
        return replicates.at(low), replicates.at(high)
