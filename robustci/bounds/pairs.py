"""The moments of ``x - r y`` for paired values, at every ``r``, from one pass.

With the means ``x̄`` and ``ȳ``, let ``v = (y - ȳ) / ȳ`` and let ``e = x - x̄ - x̄ v`` be the residual.
At ``r = (x̄ + shift) / ȳ``, the values ``x - r y`` are ``e - shift v`` plus a constant. Their
moments are polynomials in the shift. Those of ``x`` and ``y`` would serve too, but they cancel when
the two are nearly proportional.
"""

import math
from typing import Any

import numpy as np

from robustci.bounds.moments import MEAN, SD, from_sums, inverse, rounding_noise
from robustci.runtime.compiling import (
    REORDER,
    Floats,
    Ints,
    Matrix,
    entry,
    entry_with,
    kernel,
    kernel_with,
)

#: What `pair_sums` gives for each sample: its pairs, those in which x and y differ, the units of e
#: and of v, and then the sums of e, v; e², ev, v²; e³, e²v, ev² and v³ in those units.
PAIRS, UNTIED = range(2)


@kernel_with(forceinline=True)
def residuals(x: Any, y: Any, x_mean: float, y_mean: float) -> tuple[Any, Any]:
    """``e`` and ``v``, for one pair or for arrays."""
    v = (y - y_mean) * (1 / y_mean)
    return (x - x_mean) - x_mean * v, v


@entry_with(fastmath=REORDER)
def pair_sums(x: Floats, y: Floats, starts: Ints, x_summary: Matrix, y_summary: Matrix) -> Matrix:
    """A row for each segment."""
    out = np.empty((starts.size - 1, 13))
    for j in range(len(out)):
        xs, ys = x[starts[j] : starts[j + 1]], y[starts[j] : starts[j + 1]]
        x_mean, y_mean = x_summary[MEAN, j], y_summary[MEAN, j]
        per_v = inverse(y_summary[SD, j] / abs(y_mean))
        per_e = inverse(max(x_summary[SD, j], abs(x_mean) / per_v))
        untied = se = sv = see = sev = svv = seee = seev = sevv = svvv = 0.0
        for i in range(xs.size):
            e, v = _in_units(xs[i], ys[i], x_mean, y_mean, per_e, per_v)
            ee, vv = e * e, v * v
            untied, se, sv = untied + (xs[i] != ys[i]), se + e, sv + v
            see, sev, svv = see + ee, sev + e * v, svv + vv
            seee, seev, sevv, svvv = seee + ee * e, seev + ee * v, sevv + e * vv, svvv + vv * v
        sums = se, sv, see, sev, svv, seee, seev, sevv, svvv
        for k, value in enumerate((float(xs.size), untied, 1 / per_e, 1 / per_v, *sums)):
            out[j, k] = value
    return out


@kernel_with(forceinline=True)
def _in_units(
    x: float, y: float, x_mean: float, y_mean: float, per_e: float, per_v: float
) -> tuple[float, float]:
    """A separate function, so that the compiler may reorder the sums but not these steps."""
    e, v = residuals(x / 4, y / 4, x_mean / 4, y_mean / 4)  # So that no difference overflows.
    return e * (4 * per_e), v * per_v


@kernel
def shifted_shape(sums: Floats, shift: float) -> tuple[float, float]:
    """The standard deviation and the skewness of ``e - shift v``."""
    size = max(sums[2], abs(shift * sums[3]))
    a, b = sums[2] / size, -shift * sums[3] / size
    s1 = a * sums[4] + b * sums[5]
    s2 = a * a * sums[6] + 2 * a * b * sums[7] + b * b * sums[8]
    s3 = a**3 * sums[9] + 3 * a * b * (a * sums[10] + b * sums[11]) + b**3 * sums[12]
    _, sd, skewness, _ = from_sums(sums[PAIRS], 0.0, 1.0, s1, s2, s3, 0.0)
    return sd * size, skewness


@entry
def residuals_vary(sums: Matrix, x_summary: Matrix) -> Any:
    """In which samples they differ by more than the rounding of `x`."""
    varies = np.empty(len(sums), np.bool_)
    for j in range(varies.size):
        noise = rounding_noise(x_summary[MEAN, j], x_summary[SD, j])
        varies[j] = noise < shifted_shape(sums[j], 0.0)[0] < math.inf
    return varies
