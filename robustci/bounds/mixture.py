"""Robbins' normal mixture: a boundary that a sub-Gaussian mean never crosses, at any look."""

import math

import numpy as np

from robustci.bounds.moments import welford_sums
from robustci.bounds.powers import logarithm
from robustci.bounds.skew import skew_adjusted_radii
from robustci.runtime.compiling import Floats, FloatsOut, entry, kernel_with

#: The mixture's precision, in observations: the boundary is tightest near 13 times as many. It must
#: not follow the length of the data, or later looks would move it. With no assumption it is higher,
#: which spends less error on the early looks, where the variance is least sure.
_PRECISION, _CAUTIOUS_PRECISION = 16.0, 100.0
#: With no assumption, the variance of fewer values than this is too rough to rely on.
FIRST_LOOK = 30


@kernel_with(forceinline=True)
def mixture_quantile(n: float, alpha: float, precision: float) -> float:
    """The standard errors that the mean of `n` values passes, for some `n`, with chance `alpha`.

    Mixing ``exp(λS - λ²V/2)`` over a half-normal ``λ`` of precision ``ρ`` gives
    ``2 sqrt(ρ/(V+ρ)) exp(x²/2) Φ(x)``, with ``x = S/sqrt(V+ρ)`` (Robbins 1970). Since
    ``Φ(x) ≥ 1 - exp(-x²/2)/2``, that has reached ``1/α`` by this boundary.
    """
    total, factor = n + precision, 1 / (2 * alpha * math.sqrt(precision))
    return math.sqrt(2 * total / n * logarithm(math.sqrt(total) * factor + 0.5))


@entry
def running_means(x: Floats, out: FloatsOut) -> None:
    """The mean after each value."""
    total = 0.0  # About the first value, and scaled down so that no sum overflows.
    shrink = grow = 1.0
    for i in range(x.size):
        if shrink == 1 and max(abs(x[i]), abs(x[0])) > 1e290:
            shrink, grow, total = 2.0**-64, 2.0**64, total * 2.0**-64
        total += x[i] * shrink - x[0] * shrink
        out[i] = (x[0] * shrink + total / (i + 1)) * grow


@entry
def mixture_ends(
    means: Floats, alpha: float, sigma: float, low: FloatsOut, high: FloatsOut
) -> None:
    """The ends after each value, for sub-Gaussian data."""
    for i in range(means.size):
        radius = sigma * mixture_quantile(i + 1, alpha, _PRECISION) / math.sqrt(i + 1)
        low[i], high[i] = means[i] - radius, means[i] + radius


@entry
def estimated_mixture_ends(
    x: Floats, means: Floats, alpha: float, low: FloatsOut, high: FloatsOut
) -> None:
    """The same boundary on the running variance, skew-adjusted. It is asymptotic."""
    units = np.empty(x.size)
    unit = mean = second = third = 0.0  # Welford's sums, in units of the largest deviation yet.
    for i in range(x.size):
        half = x[i] / 2 - x[0] / 2
        if abs(half) > unit:
            ratio, unit = unit / abs(half), abs(half)
            mean, second, third = mean * ratio, second * ratio**2, third * ratio**3
        if unit > 0:
            step = (half / unit - mean) * (1 / (i + 1))
            mean += step
            second, third = welford_sums(i + 1, step, second, third)
        units[i], low[i], high[i] = unit, second, third
    for i in range(x.size):  # Apart from the sums, so that the roots and divisions vectorise.
        n, second, third = i + 1, low[i], high[i]
        z = mixture_quantile(n, alpha, _CAUTIOUS_PRECISION)
        quantile = z + (z**3 + z) / (4 * i)  # Student's correction for an estimated variance.
        skewness = third / second * math.sqrt(n / second)
        below, above = skew_adjusted_radii(
            n, 2 * math.sqrt(second / i), skewness, quantile, True, False
        )
        ready = (n >= FIRST_LOOK) & (second > 0)
        low[i] = means[i] - below * units[i] if ready else -math.inf
        high[i] = means[i] + above * units[i] if ready else math.inf
