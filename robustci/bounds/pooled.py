"""Optimistic means for one sample among several, with no scale or tail known beforehand.

These are the scores of `robustci_bandits.AutoPolicy`. They are not confidence bounds at any stated
level: their constants were chosen by simulation, on the tuning half of benchmarks/auto_suite.py.
"""

import math

from robustci._compile import FloatsOut, kernel
from robustci.bounds.moments import welford_sums

#: The columns of running moments. The last two are sums of powers of deviations from the mean.
COUNT, MEAN, SQUARES, CUBES = range(4)
#: How many values the pooled variance counts for, beside a sample's own.
POOLED_WEIGHT = 200
#: A sample is starved once it holds less than one in this many of all the values.
STARVED = 300


@kernel
def add_value(moments: FloatsOut, value: float) -> None:
    """Update running moments in place."""
    n = moments[COUNT] + 1
    step = (value - moments[MEAN]) / n
    moments[SQUARES], moments[CUBES] = welford_sums(n, step, moments[SQUARES], moments[CUBES])
    moments[MEAN] += step
    moments[COUNT] = n


@kernel
def tempered_mean(mean: float, clipped_mean: float, standard_error: float) -> float:
    """The clipped mean, kept from a third of a standard error below the mean to one above it.

    One outlier moves the mean by about a standard error. So one great loss is forgiven and one
    great gain is discounted, while losses or gains that recur are believed.
    """
    return min(max(clipped_mean, mean - standard_error / 3), mean + standard_error)


@kernel
def pool_shape(squares: float, cubes: float, freedom: int) -> tuple[float, float]:
    """The pooled variance, and how it grows with the mean: skewness times standard deviation.

    The skewness is kept from 0 to 8. Under a heavy tail it grows without end, and would shrink
    `pooled_radius` to nothing.
    """
    if squares == 0:
        return 0.0, 0.0
    variance = squares / freedom
    return variance, min(max(cubes / squares, 0.0), 8 * math.sqrt(variance))


@kernel
def pooled_level(n: float, average_size: float) -> float:
    """The squared quantile, over `n`, for a sample of `n` values where that size is the average."""
    return 1.5 * math.log(1 + 3 * average_size / n) / n


@kernel
def pooled_radius(n: float, level: float, squares: float, variance: float, lean: float) -> float:
    """How far the mean of `n` values may have fallen short, if their law has the pool's shape.

    `squares` is the sample's sum of squared deviations. `level` comes from `pooled_level`, and
    `variance` and `lean` from `pool_shape`.

    This is the near end of a score interval. Under positive skew the lower tail is the light one,
    so a mean far below the best is rarely bad luck.
    """
    spread = (squares + POOLED_WEIGHT * variance) / (n - 1 + POOLED_WEIGHT)
    shift = level * lean / 8
    return math.sqrt(shift * shift + level * spread) - shift


@kernel
def starved_radius(n: float, total: int, squares: float) -> float:
    """How far the mean of a starved sample may have fallen short, judged by its own values alone.

    This is the likelihood-ratio bound for a normal law of unknown variance. Its level grows with
    the `total` number of values, so no sample is left out for ever for being noisier than the
    pool. Equal values show no spread, so more of them are asked for.
    """
    log_term = math.log(total / (STARVED * n))
    if squares == 0:
        return math.inf if n < 2.5 * log_term else 0.0
    return math.sqrt(squares / (n - 1) * math.expm1(2 * log_term / n))
