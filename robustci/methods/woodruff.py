"""The default for a quantile of weighted, clustered or serial data."""

import bisect
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from robustci.bounds.ends import ESTIMATE, HIGH, LOW
from robustci.bounds.moments import FREEDOM
from robustci.bounds.ranks import lower_rank
from robustci.bounds.student import normal_quantile, t_quantile
from robustci.data.samples import Samples
from robustci.designs import SERIES, Design, Series
from robustci.methods.base import Method
from robustci.methods.observations import Observations, Query
from robustci.methods.order_statistics import too_few_for_quantile
from robustci.runtime.compiling import Floats, MatrixOut
from robustci.statistics import Quantile, Statistic
from robustci.statistics.base import each_sample, sort_with

#: A series' memory is judged in a tail this many times as large as the quantile's own.
_WIDER_TAIL = 4


@dataclass(frozen=True)
class Woodruff(Method):
    """The values ``t`` at which the share at or below ``t`` may be ``q`` (Woodruff 1952).

    The share is bounded as Clopper and Pearson would, from the number of independent values that
    would give it the variance that it has under the design (Korn and Graubard 1998). A series
    whose memory alone puts an end beyond its values is given an exponential tail there.
    """

    name = "woodruff"
    needs_spread = False
    ends_are_values = True
    sequential = True

    def supports(self, statistic: Statistic, design: Design) -> bool:
        return type(statistic) is Quantile

    def bound(self, data: Observations, query: Query) -> MatrixOut:
        quantile: Any = query.statistic
        out, sizes = np.full((3, len(data)), np.nan), effective_sizes(data, query)
        out[ESTIMATE] = data.estimates(quantile)
        serial = isinstance(data.design, Series)
        for j in np.flatnonzero(sizes > 0).tolist():
            ordered, masses = data.once(_sorted)[j]
            for end, step, q in (LOW, 1, quantile.q), (HIGH, -1, 1 - quantile.q):
                if rank := _rank(masses[::step], sizes[j], q, query.alpha):
                    out[end, j] = ordered[::step][rank - 1]
                elif serial and lower_rank(ordered.size, q, query.alpha):
                    out[end, j] = _beyond(ordered[::step], sizes[j], q, query.alpha)
        return out

    def explain(self, data: Observations, query: Query) -> str:
        rows, size = data.columns[0], effective_sizes(data, query)[0]
        if data.sizes[0] == 0:
            return super().explain(data, query)
        if not isinstance(data.design, Series):
            return too_few_for_quantile(size, "independent values", query)
        if size or data.sizes[0] == 1:
            return too_few_for_quantile(data.sizes[0], "values", query)
        if rows.sds[0]:
            return data.design.why_no_spread(rows)
        return "The series is constant, which says nothing of how long it stays so. Gather more."

    def least_error(self) -> float:
        return 1e-99


def _sorted(data: Observations) -> list[Any]:
    """Each sample's values in order, and their weights."""
    samples = each_sample(data.columns, data.design.weights)
    return [x.size and sort_with(x, weights.get("weights")) for (x,), weights in samples]


def _rank(shares: Floats, n: float, q: float, alpha: float) -> int:
    """How many of the first values have too small a share before them for it to be `q`."""
    from scipy.special import betainc

    totals = np.cumsum(shares)

    def plausible(i: int) -> bool:
        before = n * totals[i - 1] if i else 0.0
        return bool(betainc(max(n - before, 1e-9), before + 1, 1 - q) > alpha)

    return bisect.bisect_left(range(shares.size), True, key=plausible)


def _beyond(ordered: Floats, n: float, q: float, alpha: float) -> float:
    """Where the share `q` is reached before the first value, if the tail there is exponential.

    Of `n` independent values, the first may leave a share ``1 - alpha^(1/n)`` before it. The tail's
    scale is the mean distance of the first half of the values from the middle one.
    """
    middle = ordered.size // 2 or ordered.size - 1
    scale = np.sum((ordered[:middle] / 2 - ordered[middle] / 2) / middle)
    with np.errstate(over="ignore"):
        return ordered[0] + scale * 2 * math.log(-math.expm1(math.log(alpha) / n) / q)


def effective_sizes(data: Observations, query: Query) -> Any:
    """How many independent values each sample is worth, for the share below its quantile."""
    quantile: Any = query.statistic
    if data.design.independent:
        return data.sizes
    if isinstance(data.design, Series):
        return data.once(_serial_sizes, quantile.q)
    sizes, freedoms, otherwise = data.once(_survey_sizes, quantile.q)
    t = np.array([t_quantile(query.alpha, max(f, 1.0)) for f in freedoms.flat])
    with np.errstate(invalid="ignore"):
        least = np.fmin.reduce(sizes * (normal_quantile(query.alpha) / t.reshape(sizes.shape)) ** 2)
    return np.where(least < np.inf, least, otherwise)


def _survey_sizes(data: Observations, q: float) -> tuple[Any, Any, Any]:
    """What the shares below some edges say of each sample's size, or NaN if they do not vary.

    There is a row for each edge. Then come their degrees of freedom, and the size if none varies.
    """
    rows, design = data.columns[0], data.design
    values, starts = rows.segments()
    most = rows.sizes
    if design.weights is not None:  # No design is trusted to beat Kish's number.
        weights = Samples(design.weights, starts)
        most = most / (1 + (weights.sds / weights.means) ** 2 * (1 - 1 / np.maximum(most, 1)))
    sizes, freedoms = [], []
    # In the tail, few values lie beyond the quantile, so a share nearer the middle is heard too.
    for share in {q, 0.5}:
        edges = np.repeat(Quantile(share).estimates([rows], design.weights), np.diff(starts))
        for below in (values <= edges, values < edges):
            pieces = design.pieces(Samples(below.astype(np.float64), starts))
            with np.errstate(all="ignore"):
                size = pieces.means * (1 - pieces.means) / pieces.sds**2 * pieces.sizes
            sizes.append(np.where(pieces.sds > 0, np.minimum(size, most), np.nan))
            freedoms.append(pieces.summary[FREEDOM])
    return np.array(sizes), np.array(freedoms), np.minimum(most, pieces.sizes)


def _serial_sizes(data: Observations, q: float) -> Floats:
    """The few values beyond a far quantile do not show how they cluster, so more are marked."""
    rows, design = data.columns[0], SERIES
    values, starts = rows.segments()
    tail = min(_WIDER_TAIL * min(q, 1 - q), 0.5)
    edges = Quantile(tail if q < 0.5 else 1 - tail).estimates([rows])
    edges = np.repeat(edges, np.diff(starts))
    # Values that tie with the edge are marked only if none lies beyond it.
    beyond = values < edges if q < 0.5 else values > edges
    none = np.repeat(Samples(beyond.astype(np.float64), starts).means == 0, np.diff(starts))
    marks = Samples((beyond | (none & (values == edges))).astype(np.float64), starts)
    return np.where(design.pieces(rows).sds > 0, design.effective_sizes(marks), 0.0)
