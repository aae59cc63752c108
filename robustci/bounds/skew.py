"""The skew-adjusted interval: the t interval, stretched toward the long tail."""

import math
from typing import Any

import numpy as np

from robustci.bounds.moments import KURTOSIS, SIZE
from robustci.bounds.roots import boundary
from robustci.bounds.student import t_tail
from robustci.runtime.compiling import Floats, Ints, Matrix, entry, kernel, kernel_with

_HANDFUL = 10


@kernel_with(forceinline=True)
def skew_adjusted_radii(
    n: float, sd: float, skewness: float, quantile: float, every_look: bool, handful: bool
) -> tuple[float, float]:
    """How far below and above the sample mean the interval reaches.

    With ``h = q sd / √n`` and the skewness ``g``, the ends are at::

        h (1 + e + 2.5 |g| min(q²/n, 1))    on the side of the long tail
        h / (1 + e/3)                       on the other

    ``e = |g| (2q² + 1) / (6 q √n)`` is the Edgeworth correction of the t statistic (Johnson 1978).
    The next term allows for how far a small sample's skewness falls short of its law's. The short
    end takes only part of its correction, since one outlier makes a symmetric law look skewed,
    and none if all but a `handful` of the values are equal.

    To hold at `every_look` with ``|g|`` above 3, the long side gains ``3 h (g² - 9) q²/n``, and the
    short end is t's. On sparse data ``g²/n`` is about one over the number of values that are not
    0, and some early look will have seen too few of them.

    The constants were fitted by simulation, and promise nothing: the interval is asymptotic.
    """
    root, size = math.sqrt(n), abs(skewness)
    shift = size * (2 * quantile**2 + 1) / (6 * root)
    far = quantile + shift + 2.5 * size * quantile * min(quantile**2 / n, 1.0)
    heavy = every_look & (size > 3)
    far += 3 * quantile**3 * (size * size - 9) / n if heavy else 0.0
    near = quantile if handful | heavy else quantile / (1 + shift / (3 * quantile))
    below, above = (near, far) if skewness > 0 else (far, near)
    return below * (sd / root), above * (sd / root)


@kernel
def least_error(
    gap: float,
    n: float,
    sd: float,
    skewness: float,
    freedom: float,
    every_look: bool,
    handful: bool,
) -> float:
    """The least error on a side at which the interval about `gap` leaves out 0."""
    if not sd > 0:
        return 0.5
    data = gap, n, sd, skewness, every_look, handful
    return t_tail(math.exp(boundary(_holds_zero, data, -20.0, 200.0)), freedom)


@kernel
def _holds_zero(data: Any, log_quantile: float) -> bool:
    gap, n, sd, skewness, every_look, handful = data
    below, above = skew_adjusted_radii(n, sd, skewness, math.exp(log_quantile), every_look, handful)
    return -above <= gap <= below


@kernel
def is_handful(others: Any, n: Any) -> Any:
    """Whether the values that differ from all the rest are too few to judge a skewness by."""
    return (others <= _HANDFUL) & (2 * others < n)


@entry
def find_handfuls(summary: Matrix, values: Floats, starts: Ints, counts: Floats) -> Any:
    """In which samples all but a handful of the values are equal.

    With no `starts`, the samples are the columns of the flattened `values`. `counts` may be empty.
    """
    found = np.zeros(summary.shape[1], np.bool_)
    for j in range(found.size):
        # Ten values or fewer can carry all the variance only if the kurtosis is above this.
        if summary[KURTOSIS, j] > max(summary[SIZE, j] / 10 - 2, 0):
            first, step = (starts[j], 1) if starts.size else (j, found.size)
            n = starts[j + 1] - first if starts.size else values.size // step
            found[j] = is_handful(_count_others(values, counts, first, step, n), summary[SIZE, j])
    return found


@kernel
def _count_others(values: Floats, counts: Floats, first: int, step: int, n: int) -> float:
    """How many differ from the commonest, if a handful do, of `n` values that lie `step` apart."""
    equal_pairs = 0  # A handful of others cannot spoil one pair more than their number.
    for i in range(0, 2 * _HANDFUL + 2 if n > 2 * _HANDFUL + 1 else 0, 2):
        equal_pairs += values[first + i * step] == values[first + (i + 1) * step]
    if n > 2 * _HANDFUL + 1 and not equal_pairs:
        return math.inf
    common, lead, others = values[first], 0.0, 0.0
    for i in range(min(n, 2 * _HANDFUL + 1)):  # Boyer and Moore's vote finds a majority.
        value, times = values[first + i * step], counts[first + i] if counts.size else 1.0
        lead += times if value == common else -times
        common, lead = (value, -lead) if lead < 0 else (common, lead)
    for i in range(n):
        others += (values[first + i * step] != common) * (counts[first + i] if counts.size else 1.0)
        if others > _HANDFUL:
            break
    return others
