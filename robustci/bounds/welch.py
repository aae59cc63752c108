"""The difference of two independent means: Welch's interval, and its correction for skewness.

In equal arms of one shape the two skews cancel, and a small arm cannot judge a tail that only the
large one has seen. So it is the skewness of the *difference* that is corrected, as a studentised
permutation test would (Janssen 1997; Chung and Romano 2013).
"""

import math

from robustci.bounds.moments import Arm
from robustci.runtime.compiling import kernel

_CAP = 0.4


@kernel
def scaled(y: Arm, r: float) -> Arm:
    """The arm ``r y``."""
    skewness = y.skewness if r > 0 else -y.skewness
    return Arm(y.n, r * y.mean, abs(r) * y.sd, skewness, y.kurtosis, y.freedom)


@kernel
def welch_freedom(x: Arm, y: Arm) -> float:
    """Welch's (1947) degrees of freedom."""
    share = 1 / (1 + (y.sd / x.sd) ** 2 * x.n / y.n)
    return 1 / (share**2 / x.freedom + (1 - share) ** 2 / y.freedom)


@kernel
def imbalance(nx: float, ny: float) -> float:
    """The skewness of a difference of means, for each unit of skewness that both arms share."""
    h = 1 / nx + 1 / ny
    return (1 / nx - 1 / ny) / math.sqrt(h)


@kernel
def difference_radius(x: Arm, y: Arm, quantile: float, above: bool, uses_skewness: bool) -> float:
    """How far ``μx - μy`` may lie to one side of its estimate. With no skewness it is Welch's."""
    error, skew = _error_and_skew(x, y, above, uses_skewness)
    return (quantile + skew * (2 * quantile**2 + 1) / 6) * error


@kernel
def quantile_at_zero(x: Arm, y: Arm, uses_skewness: bool) -> float:
    """The quantile at which `difference_radius` just reaches 0: a root of a quadratic."""
    error, skew = _error_and_skew(x, y, x.mean < y.mean, uses_skewness)
    excess = min(max(abs(x.mean - y.mean) / error - skew / 6, 0.0), 1e150)
    return 2 * excess / (1 + math.sqrt(1 + 4 * skew * excess / 3))


@kernel
def _error_and_skew(x: Arm, y: Arm, above: bool, uses_skewness: bool) -> tuple[float, float]:
    """The standard error of the difference for one side, and the skewness ``λ`` that it allows for.

    With the standard error ``s``, the pooled variance ``V``, skewness ``g`` and kurtosis ``k``,
    and ``h = 1/nx + 1/ny``::

        alike = g (1/nx² - 1/ny²) / h^1.5       the difference's skewness, if the arms are alike
        own                                     the same, from each arm's own moments
        z = (Vx - Vy) / (V sqrt((k - 1) h))     the evidence that they are not alike
        y = log(Vx / Vy) / sqrt((kx - 1) / nx + (ky - 1) / ny)      the same, from their own moments
        w = (z² / (z² + 4))², and v likewise from y

    Each side takes the part of each skewness that points its way, and `alike` up to 0.4. With
    ``λ = (1 - w) alike + 1.3 v own``, its quantile gains the Edgeworth term ``λ (2q² + 1) / 6``.
    As `alike` rises to its cap, ``s`` rises to the pooled ``sqrt((1 - w) V h)``. No side is shorter
    than Welch's. The 4, the 1.3 and the 0.4 were fitted by simulation: the interval is asymptotic.
    """
    (nx, _, x_sd, gx, kx, _), (ny, _, y_sd, gy, ky, _) = x, y
    unit = max(x_sd, y_sd)
    vx, vy = (x_sd / unit) ** 2, (y_sd / unit) ** 2
    a, b = vx / nx, vy / ny
    error = math.sqrt(a + b)
    if not uses_skewness:
        return unit * error, 0.0
    n, h = nx + ny, 1 / nx + 1 / ny
    squares = (nx - 1) * vx + (ny - 1) * vy
    variance = squares / (n - 2)
    ux, uy = vx * (1 - 1 / nx) * n / squares, vy * (1 - 1 / ny) * n / squares
    skewness = (nx * gx * ux * math.sqrt(ux) + ny * gy * uy * math.sqrt(uy)) / n
    kurtosis = (nx * kx * ux * ux + ny * ky * uy * uy) / n
    w = _weight((vx - vy) / variance, (kurtosis - 1) * h)
    v = _weight(math.log(vx / vy), (kx - 1) / nx + (ky - 1) / ny)
    own = (gx * a * math.sqrt(a / nx) - gy * b * math.sqrt(b / ny)) / error**3
    side = 1.0 if above else -1.0
    alike = min(max(side * skewness * imbalance(nx, ny), 0.0), _CAP)
    skew = (1 - w) * alike + 1.3 * v * max(side * own, 0.0)
    error += max(math.sqrt((1 - w) * variance * h) - error, 0.0) * alike / _CAP
    return unit * error, skew


@kernel
def _weight(gap: float, variance: float) -> float:
    """From 0 for no evidence of a `gap`, up to 1."""
    return 1 / (1 + 4 * max(variance, 1e-18) / gap**2) ** 2
