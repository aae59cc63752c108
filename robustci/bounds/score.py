"""Score intervals for proportions, whose variance is the most likely one under each value tested.

Miettinen and Nurminen (1985) for the difference and the ratio, which is Koopman's (1984) with the
factor ``N / (N - 1)``; Tango (1998) for pairs.
"""

import math
from typing import Any

import numpy as np

from robustci.bounds.moments import Arm, column
from robustci.bounds.roots import boundary
from robustci.bounds.welch import imbalance
from robustci.runtime.compiling import Matrix, entry, kernel

#: Two samples' sizes and shares of ones, and the quantile.
Shares = tuple[float, float, float, float, float]
#: The number of pairs, the shares of them in which only x and only y is 1, and the quantile.
Pairs = tuple[float, float, float, float]


@kernel
def is_proportion(x: Arm) -> bool:
    """Whether these are the moments of values that are all 0 or 1, and not all equal.

    Four moments settle it, since they fix the mean of ``x² (1 - x)²``.
    """
    n, mean, sd, skewness, kurtosis, freedom = x
    variance = mean * (1 - mean) * (freedom == n - 1)
    if not (n * variance > 0.4 and abs(sd * sd * (1 - 1 / n) / variance - 1) < 1e-9):
        return False
    third, fourth = skewness * math.sqrt(variance), kurtosis * variance
    return abs(third - (1 - 2 * mean)) + abs(fourth - (1 - 3 * variance)) < 1e-9


@kernel
def are_binary(x: Arm, y: Arm, unit_range: bool) -> bool:
    """Whether both hold only 0 and 1. If both are constant, it takes a known `unit_range`."""
    varied = is_proportion(x), is_proportion(y)
    constant = x.sd == 0 and x.mean * (1 - x.mean) == 0, y.sd == 0 and y.mean * (1 - y.mean) == 0
    both = (varied[0] or constant[0]) and (varied[1] or constant[1])
    return both and (varied[0] or varied[1] or unit_range)


@entry
def binary_pairs(x: Matrix, y: Matrix, unit_range: bool) -> Any:
    """`are_binary` for the samples of two summaries."""
    found = np.empty(max(x.shape[1], y.shape[1]), np.bool_)
    for j in range(found.size):
        found[j] = are_binary(column(x, j), column(y, j), unit_range)
    return found


@kernel
def score_difference(data: Shares) -> tuple[float, float]:
    estimate = data[1] - data[3]
    low = boundary(rejects_difference, data, estimate, -1.0)
    return low, boundary(rejects_difference, data, estimate, 1.0)


@kernel
def score_ratio(data: Shares) -> tuple[float, float]:
    _, px, _, py, _ = data
    if px == 0 and py == 0:
        return 0.0, math.inf
    # The logarithm of the ratio is searched, over a range that no count of rows can pass.
    estimate = min(max(math.log(px) - math.log(py), -60.0), 60.0)
    low = math.exp(boundary(_rejects_ratio, data, estimate, -60.0)) if px > 0 else 0.0
    high = boundary(_rejects_ratio, data, estimate, 60.0)
    return low, math.exp(high) if high < 60 else math.inf


@kernel
def score_paired(data: Pairs) -> tuple[float, float]:
    estimate = data[1] - data[2]
    low = boundary(_rejects_paired, data, estimate, -1.0)
    return low, boundary(_rejects_paired, data, estimate, 1.0)


@kernel
def rejects_difference(data: Shares, delta: float) -> bool:
    nx, px, ny, py, _ = data
    # The most likely px with px - py = delta is a root of a cubic (Farrington and Manning 1990).
    theta = ny / nx
    a, b = 1 + theta, -(1 + theta + px + theta * py + delta * (theta + 2))
    c = delta * delta + delta * (2 * px + theta + 1) + px + theta * py
    v = (b / (3 * a)) ** 3 - b * c / (6 * a * a) - px * delta * (1 + delta) / (2 * a)
    u = math.copysign(math.sqrt(max((b / (3 * a)) ** 2 - c / (3 * a), 1e-100)), v)
    root = 2 * u * math.cos((math.pi + math.acos(min(v / u**3, 1.0))) / 3) - b / (3 * a)
    qx = min(max(root, delta, 0.0), 1 + delta, 1.0)
    variance = qx * (1 - qx) / nx + (qx - delta) * (1 - qx + delta) / ny
    return _rejects(data, px - py - delta, variance)


@kernel
def _rejects_ratio(data: Shares, log_ratio: float) -> bool:
    nx, px, ny, py, _ = data
    r, ones = math.exp(log_ratio), nx * px + ny * py
    b = r * (nx + ny * py) + ny + nx * px
    qy = 2 * ones / (b + math.sqrt(max(b * b - 4 * (nx + ny) * r * ones, 0.0)))
    return _rejects(data, px - r * py, r * qy * (1 - r * qy) / nx + r * r * qy * (1 - qy) / ny)


@kernel
def _rejects(data: Shares, gap: float, variance: float) -> bool:
    """With few ones in the smaller of two unequal arms, the score is skewed, and one side errs 4%.

    That side's quantile takes what Cornish and Fisher's term has above 0.1 (Gart and Nam 1988).
    """
    nx, px, ny, py, quantile = data
    n = nx + ny
    p = (nx * px + ny * py) / n
    if 0 < p < 1:
        skew = (1 - 2 * p) / math.sqrt(p * (1 - p)) * imbalance(nx, ny) * math.copysign(1.0, gap)
        quantile += max(max(skew, 0.0) * (quantile**2 - 1) / 6 - 0.1, 0.0)
    return gap * gap > quantile**2 * variance * n / (n - 1)


@kernel
def _rejects_paired(data: Pairs, delta: float) -> bool:
    n, only_x, only_y, quantile = data
    b = delta * (2 - only_x + only_y) - only_x - only_y
    likely_y = (math.sqrt(max(b * b + 8 * only_y * delta * (1 - delta), 0.0)) - b) / 4
    return n * (only_x - only_y - delta) ** 2 > quantile**2 * (2 * likely_y + delta * (1 - delta))
