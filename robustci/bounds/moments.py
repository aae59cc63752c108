"""Sample moments, stable at any offset and scale.

A first pass finds a centre and a scale. A second sums the powers of the values in those units,
where they neither cancel nor overflow. NaN or infinity in a sample makes its mean NaN.
"""

import math
from typing import NamedTuple

import numpy as np

from robustci.runtime.compiling import (
    REORDER,
    Floats,
    Ints,
    Matrix,
    MatrixOut,
    entry,
    entry_with,
    kernel,
    kernel_with,
)

#: The rows of a summary, which has one column for each sample. SD has the divisor n - 1, and
#: SKEWNESS and KURTOSIS are plain ratios of central moments, so a normal law has 0 and 3.
#: FREEDOM is that of the standard error: n - 1, unless a design says otherwise.
SIZE, MEAN, SD, SKEWNESS, KURTOSIS, FREEDOM = range(6)
ROWS = 6
#: The mean, standard deviation, skewness and kurtosis.
Shape = tuple[float, float, float, float]

_TINY = 2.0**-1000


class Arm(NamedTuple):
    """One column of a summary."""

    n: float
    mean: float
    sd: float
    skewness: float
    kurtosis: float
    freedom: float


@entry_with(fastmath=REORDER)
def moments(x: Floats) -> Shape:
    """The mean, standard deviation, skewness and kurtosis of one or more values."""
    n = x.size
    shrink = 1.0
    while True:
        shift = spread = 0.0
        for i in range(n):
            step = deviation(x[i] * shrink, x[0] * shrink, 1.0)
            shift += step
            spread += abs(step)
        if spread < math.inf or shrink < 1:
            break
        shrink = 2.0**-64  # Values near the largest float overflow even a plain sum.
    centre, unit = x[0] * shrink + shift / n, inverse(spread / n)
    s1 = s2 = s3 = s4 = 0.0
    for i in range(n):
        z = deviation(x[i] * shrink, centre, unit)
        square = z * z
        s1, s2, s3, s4 = s1 + z, s2 + square, s3 + square * z, s4 + square * square
    mean, sd, skewness, kurtosis = from_sums(n, centre, unit, s1, s2, s3, s4)
    return mean / shrink, sd / shrink, skewness, kurtosis


@entry
def summarise_segments(values: Floats, starts: Ints, out: MatrixOut) -> bool:
    """Summarise each ``values[starts[j]:starts[j + 1]]``. Whether all the values are finite."""
    finite = True
    for j in range(starts.size - 1):
        x = values[starts[j] : starts[j + 1]]
        out[SIZE, j], out[FREEDOM, j] = x.size, x.size - 1
        if x.size:
            out[MEAN, j], out[SD, j], out[SKEWNESS, j], out[KURTOSIS, j] = moments(x)
            finite &= out[MEAN, j] == out[MEAN, j]
        else:
            out[MEAN, j], out[SD, j], out[SKEWNESS, j], out[KURTOSIS, j] = math.nan, 0.0, 0.0, 0.0
    return finite


@entry
def summarise_columns(x: Matrix, out: MatrixOut, work: MatrixOut) -> bool:
    """Summarise each column, given six rows of zeros to `work` in. Whether no sum overflowed.

    These are the passes of `moments`, vectorised across columns: a transposed copy would take
    longer than all the rest.
    """
    n, columns = x.shape
    centre, unit, s1, s2, s3, s4 = work[0], work[1], work[2], work[3], work[4], work[5]
    for i in range(0, n, 4):
        for j in range(columns):
            shift = spread = 0.0
            for k in range(4):  # Rows past the end repeat the first, and so add 0.
                step = x[i + k if i + k < n else 0, j] - x[0, j]
                shift, spread = shift + step, spread + abs(step)
            centre[j], unit[j] = centre[j] + shift, unit[j] + spread
    finite = True
    for j in range(columns):
        finite &= unit[j] < math.inf
        centre[j], unit[j] = x[0, j] + centre[j] / n, inverse(unit[j] / n)
    for i in range(0, n, 4):
        for j in range(columns):
            t1, t2, t3, t4 = s1[j], s2[j], s3[j], s4[j]
            for k in range(4):
                z = deviation(x[min(i + k, n - 1), j], centre[j], unit[j]) * (i + k < n)
                square = z * z
                t1, t2, t3, t4 = t1 + z, t2 + square, t3 + square * z, t4 + square * square
            s1[j], s2[j], s3[j], s4[j] = t1, t2, t3, t4
    for j in range(columns):
        summary = from_sums(n, centre[j], unit[j], s1[j], s2[j], s3[j], s4[j])
        out[SIZE, j], out[FREEDOM, j] = n, n - 1
        out[MEAN, j], out[SD, j], out[SKEWNESS, j], out[KURTOSIS, j] = summary
    return finite


@kernel_with(forceinline=True)
def column(summary: Matrix, index: int) -> Arm:
    """One sample's part of a summary. A summary of a single sample serves every index."""
    j = min(index, summary.shape[1] - 1)
    s = summary[:, j]
    return Arm(s[SIZE], s[MEAN], s[SD], s[SKEWNESS], s[KURTOSIS], s[FREEDOM])


@entry_with(fastmath=REORDER)
def summarise_counted(values: Floats, counts: Floats, starts: Ints, out: MatrixOut) -> None:
    """Given the plain summary in `out`, make it that of each value repeated `counts` times."""
    for j in range(starts.size - 1):
        x, times = values[starts[j] : starts[j + 1]], counts[starts[j] : starts[j + 1]]
        n, centre, unit = 0.0, out[MEAN, j], inverse(out[SD, j])
        for _ in range(2 if x.size else 0):  # The first pass finds the centre.
            n = s1 = s2 = s3 = s4 = 0.0
            for i in range(x.size):
                z = deviation(x[i], centre, unit)
                n, term = n + times[i], times[i] * z
                s1, s2, s3, s4 = s1 + term, s2 + term * z, s3 + term * z**2, s4 + term * z**3
            shape = from_sums(n, centre, unit, s1, s2, s3, s4)
            centre, out[SD, j], out[SKEWNESS, j], out[KURTOSIS, j] = shape
        out[SIZE, j], out[MEAN, j], out[FREEDOM, j] = n, centre, n - 1


def standardise(x: Floats) -> tuple[Floats, float, float]:
    """``(x - mean) / scale``, the mean, and the scale: the standard deviation, or else 1."""
    mean, sd, _, _ = moments(x)
    scale = min(sd, np.finfo(float).max) or 1.0
    shrink = 0.5 if scale > 1 else 1.0  # So that no difference overflows, and no scale underflows.
    z = x * shrink
    z -= mean * shrink
    z /= scale * shrink
    z -= z.sum() / z.size  # At a large offset the mean itself is rounded.
    return z, mean, scale


@kernel_with(forceinline=True)
def welford_sums(n: float, step: float, squares: float, cubes: float) -> tuple[float, float]:
    """The sums of squared and cubed deviations, once value number `n` moves the mean by `step`.

    This is Welford's recurrence, with Terriberry's third-order term.
    """
    gain = step * step * n * (n - 1)
    return squares + gain, cubes + step * (gain * (n - 2) - 3 * squares)


@kernel_with(forceinline=True)
def deviation(value: float, centre: float, unit: float) -> float:
    """A separate function, so that the compiler may reorder a loop's sums but not this."""
    return (value - centre) * unit


@kernel
def inverse(scale: float) -> float:
    """``1 / scale``, kept finite."""
    return 1 / (scale + _TINY)


@kernel
def rounding_noise(mean: float, sd: float) -> float:
    """The spread that rounding alone may give to what is computed from such values."""
    return 2.0**-51 * max(abs(mean), sd)


@kernel
def from_sums(
    n: float, centre: float, unit: float, s1: float, s2: float, s3: float, s4: float
) -> Shape:
    """What `moments` gives, from the sums of the first four powers of ``(x - centre) * unit``."""
    offset = s1 / n
    mean, m2 = centre + offset / unit, s2 / n - offset * offset
    if not (m2 > 0 and n > 1):
        return mean, 0.0, 0.0, 0.0
    m3 = s3 / n - offset * (3 * m2 + offset * offset)
    m4 = s4 / n - offset * (4 * m3 + offset * (6 * m2 + offset * offset))
    return mean, math.sqrt(m2 * n / (n - 1)) / unit, m3 / (m2 * math.sqrt(m2)), m4 / (m2 * m2)
