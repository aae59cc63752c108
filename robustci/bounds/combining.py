"""Ends for a difference and for a ratio, from each sample's own ends.

Each sample comes as the rows ``low, high, estimate``. `add` joins two radii. `numpy.hypot`
recovers variances from the ends (Zou and Donner 2008), which is asymptotic in general.
`numpy.add` subtracts the ends outright, which holds whenever both samples' ends do.
"""

import numpy as np

from robustci._compile import Floats, Matrix


def radii(ends: Matrix) -> tuple[Floats, Floats]:
    """How far below and above the estimate the ends lie."""
    low, high, estimate = ends
    return np.maximum(estimate - low, 0), np.maximum(high - estimate, 0)


def difference_ends(x: Matrix, y: Matrix, add: np.ufunc) -> Matrix:
    """The ends and the estimate of ``μx - μy``."""
    (x_below, x_above), (y_below, y_above) = radii(x), radii(y)
    estimate = x[2] - y[2]
    return np.array([estimate - add(x_below, y_above), estimate + add(x_above, y_below), estimate])


def ratio_ends(x: Matrix, y: Matrix, add: np.ufunc) -> Matrix:
    """The ends and the estimate of ``μx / μy``: every ``r`` whose ``μx - r μy`` may be 0."""
    (x_below, x_above), (y_below, y_above) = radii(x), radii(y)
    size, sign = np.abs(y[2]), np.sign(y[2])
    inward = np.where(sign > 0, y_below, y_above) / size
    outward = np.where(sign > 0, y_above, y_below) / size
    least = _least_ratio(x[2], x_below, inward, outward, add) / size
    most = -_least_ratio(-x[2], x_above, inward, outward, add) / size
    known = (y[0] > 0) | (y[1] < 0)
    low = np.where(known, np.where(sign > 0, least, -most), -np.inf)
    return np.array([low, np.where(known, np.where(sign > 0, most, -least), np.inf), x[2] / y[2]])


def _least_ratio(
    mean: Floats, below: Floats, inward: Floats, outward: Floats, add: np.ufunc
) -> Floats:
    """The root of ``mean - r = add(below, |r| b)``, for a denominator of 1 with radius ``b``."""
    positive = mean >= below
    b = np.where(positive, outward, inward)
    if add is np.add:
        return (mean - below) / np.where(positive, 1 + b, 1 - b)
    scale = np.maximum(np.abs(mean), below) + 5e-324
    m, a = mean / scale, below / scale
    root = np.sqrt(b * b * (m * m - a * a) + a * a)
    # Two forms of the quadratic's root, each used where it does not cancel.
    least = np.where(m > 0, (m * m - a * a) / (m + root), (m - root) / (1 - b * b))
    return scale * np.where(b < np.inf, least, 0.0)
