"""The rules that hold for the ends of every interval, whatever made them."""

import math

import numpy as np

from robustci.runtime.compiling import Floats, Ints, Matrix, MatrixOut, entry, kernel, kernel_with

#: The rows of the ends of many intervals, which have one column for each.
LOW, HIGH, ESTIMATE = range(3)


@kernel
def outward(radius: float, size: float) -> float:
    """`radius`, plus the rounding error of numbers of that `size`, wherever that could matter."""
    return radius + 2.0**-52 * size if abs(radius) < 2.0**-22 * size else radius


@entry
def settle(
    out: MatrixOut, lower: bool, upper: bool, least: float, most: float, exact: bool
) -> Ints:
    """Make each pair of ends an interval: in order, rounded outward, in range and never NaN.

    Ends that are `exact` are not rounded, and may be one point. Returns the columns that had no
    bound on a side asked for.
    """
    lows, highs, estimates = out[LOW], out[HIGH], out[ESTIMATE]
    missing, count = np.empty(lows.size, np.bool_), 0
    for j in range(lows.size):
        low = lows[j] if lower & (lows[j] < math.inf) else -math.inf
        high = highs[j] if upper & (highs[j] > -math.inf) else math.inf
        unbounded = (lower & (low == -math.inf)) | (upper & (high == math.inf))
        missing[j], count = unbounded, count + unbounded
        low, high = (high, low) if low > high else (low, high)
        # Clipped inward first, so that ends which lay beyond one limit are still drawn apart.
        low, high = most if low > most else low, least if high < least else high
        no_width = (low == high) | (low == most) | (high == least)
        low -= 0.0 if exact else _rounding(low, estimates[j], no_width)
        high += 0.0 if exact else _rounding(high, estimates[j], no_width)
        lows[j], highs[j] = least if low < least else low, most if high > most else high
    return np.flatnonzero(missing) if count else np.empty(0, np.int64)


@kernel_with(forceinline=True)
def _rounding(end: float, estimate: float, no_width: bool) -> float:
    close = abs(end - estimate) < 2.0**-22 * abs(end)
    return max(2.0**-52 * abs(end), 5e-324) if close | no_width else 0.0


@entry
def as_pvalues(
    errors: Floats, ends: Matrix, null: float, alpha: float, lower: bool, upper: bool
) -> Floats:
    """From the least error on a side at which each interval would leave out the `null`."""
    pvalues, level = np.empty(errors.size), alpha * (lower + upper)
    for j in range(errors.size):
        error, above = min(errors[j], 0.5), ends[ESTIMATE, j] > null
        p = 2 * error if lower and upper else error if above == lower else 1 - error
        # A search, and the rounding of the ends, must not leave p on the wrong side of the level.
        outside = ends[LOW, j] > null or ends[HIGH, j] < null
        pvalues[j] = min(p, level * (1 - 1e-9)) if outside else max(p, level * (1 + 1e-9))
    return pvalues


@entry
def set_radii(out: MatrixOut, radii: Floats) -> None:
    """Put the ends at `radii` from the estimates."""
    for j in range(radii.size):
        out[LOW, j], out[HIGH, j] = out[ESTIMATE, j] - radii[j], out[ESTIMATE, j] + radii[j]
