"""Methods that need only a sample's moments: the t interval, with or without its skewness."""

from __future__ import annotations

import functools
from dataclasses import dataclass
from typing import Any

from robustci.bounds.ends import HIGH, LOW
from robustci.bounds.fieller import fieller_ends
from robustci.bounds.moments import FREEDOM, MEAN, SD, SIZE, SKEWNESS
from robustci.bounds.pairs import PAIRS, UNTIED, shifted_shape
from robustci.bounds.skew import is_handful, skew_adjusted_radii
from robustci.bounds.student import t_quantile
from robustci.data.samples import Samples
from robustci.designs import Design
from robustci.methods.asymptotic import Asymptotic
from robustci.methods.observations import Observations, Query
from robustci.runtime.compiling import Bools, Floats, Ints, Keys, Matrix, MatrixOut, entry, kernel
from robustci.statistics import Statistic


@dataclass(frozen=True)
class Studentised(Asymptotic):
    """The mean, give or take some standard errors."""

    compared_by = "moments"
    sequential = True

    def supports(self, statistic: Statistic, design: Design) -> bool:
        return statistic.smooth

    def set_ends(self, samples: Samples, query: Query, keys: Keys | None, out: MatrixOut) -> None:
        options = _quantiles(samples, query), self.uses_skewness, query.every_look
        _set_ends(samples.summary, samples.handfuls(), *options, out)

    def set_ratios(self, data: Observations, which: Ints, query: Query, out: MatrixOut) -> None:
        x, y = data.columns
        options = _quantiles(y, query), self.uses_skewness, query.every_look
        _set_ratios(which, data.pair_sums(), x.means, y.means, *options, out)

    def why_unbounded(self, n: int, query: Query) -> str:
        if query.every_look:
            return (
                f"{n:,} values are too few for an interval that holds at every look. Gather more."
            )
        return super().why_unbounded(n, query)

    def least_error(self) -> float:
        return 1e-99


def _quantiles(samples: Samples, query: Query) -> Floats:
    return samples.by_size(functools.partial(_quantile, query.alpha), FREEDOM)


_quantile = functools.lru_cache(maxsize=4096)(t_quantile)


@entry
def _set_ends(
    summary: Matrix,
    handfuls: Bools,
    quantiles: Floats,
    uses_skewness: bool,
    every_look: bool,
    out: MatrixOut,
) -> None:
    sizes, means, sds, skews = summary[SIZE], summary[MEAN], summary[SD], summary[SKEWNESS]
    lows, highs = out[LOW], out[HIGH]
    for j in range(sizes.size):
        n, skewness = sizes[j], skews[j] * uses_skewness
        below, above = skew_adjusted_radii(
            n, sds[j], skewness, quantiles[j], every_look, handfuls[j]
        )
        lows[j], highs[j] = means[j] - below, means[j] + above


@entry
def _set_ratios(
    which: Ints,
    sums: Matrix,
    x_means: Floats,
    y_means: Floats,
    quantiles: Floats,
    uses_skewness: bool,
    every_look: bool,
    out: MatrixOut,
) -> None:
    for j in which:
        data = sums[j], quantiles[j], uses_skewness, every_look
        out[LOW, j], out[HIGH, j] = fieller_ends(_radius, data, x_means[j], y_means[j])


@kernel
def _radius(data: Any, shift: float, above: bool) -> float:
    sums, quantile, uses_skewness, every_look = data
    n, (sd, skewness) = sums[PAIRS], shifted_shape(sums, shift)
    options = quantile, every_look, is_handful(sums[UNTIED], n)
    return skew_adjusted_radii(n, sd, skewness * uses_skewness, *options)[1 if above else 0]
