"""The long-run variance of a stationary series, from its lowest cosine terms.

The terms ``c_j`` of a series' orthonormal cosine transform are nearly independent and normal. The
variance of each is the spectrum at its frequency, and the long-run variance ``V`` is the spectrum
at 0 (Müller 2007; Lazarus et al. 2018). Near 0 the spectrum is taken to be::

    V (1 + j²/k²) / (1 + j²/h²)

That is an autoregression with a memory of ``n / (π h)`` steps, under noise that takes over from
term ``k`` on. A short series cannot tell such shapes apart, so none is chosen. ``log V`` is
averaged over them by their posterior weights, and their disagreement costs degrees of freedom.

The weights and the constants were fitted by simulation, on the first half of
``benchmarks/processes.py``. They promise nothing: the interval is asymptotic.
"""

import math

import numpy as np

from robustci.bounds.moments import FREEDOM, MEAN, SD, SIZE, deviation
from robustci.bounds.student import t_tail
from robustci.runtime.compiling import (
    REORDER,
    Floats,
    FloatsOut,
    Ints,
    MatrixOut,
    entry,
    kernel,
    kernel_with,
)

_MOST_TERMS = 64
_LEAST_FREEDOM = 4
#: A longer series is first summed in this many blocks, which hardly changes its lowest terms.
_MOST_BLOCKS = 512
#: The blocks that Clenshaw's recurrence takes at a time, which keeps its work in registers.
_STRIDE = 4
#: The skewness of a few effective values is mostly noise, so it counts as that of this many more.
_EXTRA_SIZE = 50
#: How often a random walk is taken for a trend. For a stationary series it is rarer still.
_FALSE_TRENDS = 1e-3


def _shapes() -> tuple[MatrixOut, MatrixOut]:
    """One over each shape's spectrum, and its log weight before the sizes of 1, 2, ... terms."""
    corners = 2.0 ** np.arange(-1, 7)
    shapes = [(math.inf, math.inf, 0.4)]  # Independent values.
    for h, weight in zip(corners, corners**-0.25 / np.sum(corners**-0.25), strict=True):
        floors = corners[corners > h]
        shapes.append((h, math.inf, 0.45 * weight))  # An autoregression,
        shapes += [(h, k, 0.15 * weight * k / floors.sum()) for k in floors]  # one under noise,
        if h >= 8:
            shapes.append((h, h / 2, 0.2 * weight))  # and values that offset each other.
    h, k, prior = np.array(shapes).T[:, :, None]
    j = np.arange(1, _MOST_TERMS + 1)
    inverse = (1 + (j / h) ** 2) / (1 + (j / k) ** 2)
    return inverse, np.log(prior) + np.cumsum(np.log(inverse), axis=1) / 2


_INVERSE_SPECTRA, _LOG_WEIGHTS = _shapes()


@entry
def allow_for_memory(values: Floats, starts: Ints, summary: MatrixOut) -> None:
    """Turn the summary of each segment's values into that of the series which they form.

    ``SD / √SIZE`` becomes the standard error of the mean. A constant series or a plain trend does
    not show how long its memory is, and counts as a single value.
    """
    for j in range(starts.size - 1):
        x, sd = values[starts[j] : starts[j + 1]], summary[SD, j]
        n = x.size
        summary[SIZE, j], summary[SD, j], summary[FREEDOM, j] = min(n, 1), 0.0, 0.0
        if not sd > 0:
            continue
        sd = max(sd, 1e-307)  # Its inverse must be finite.
        terms = cosine_terms(x, summary[MEAN, j], sd, min(max(n // 3, 4), n - 1, _MOST_TERMS))
        if not is_trend(terms):
            variance, summary[FREEDOM, j] = long_run_variance(terms)
            variance = max(variance, 1 / n)  # One value more would move the mean by this much.
            summary[SIZE, j] = min(n / variance + _EXTRA_SIZE, n)
            summary[SD, j] = sd * math.sqrt(variance * summary[SIZE, j] / n)


@kernel_with(fastmath={"contract"})
def cosine_terms(x: Floats, mean: float, sd: float, count: int) -> FloatsOut:
    """Terms 1 to `count` of the orthonormal DCT-II of ``(x - mean) / sd``, by Clenshaw's rule."""
    length = -(-x.size // _MOST_BLOCKS)
    sums = _block_sums(x, mean, sd, length)
    terms, twice, last, previous = np.zeros((4, count))
    for j in range(count):
        terms[j] = math.cos(math.pi * (j + 1) * length / (2 * x.size))
        twice[j] = 4 * terms[j] ** 2 - 2
    for i in range(sums.size - _STRIDE, -1, -_STRIDE):
        for j in range(count):
            a, b = last[j], previous[j]
            for k in range(_STRIDE - 1, -1, -1):
                a, b = sums[i + k] - b + twice[j] * a, a
            last[j], previous[j] = a, b
    return terms * (last - previous) * math.sqrt(2 / x.size)


@kernel_with(fastmath=REORDER)
def _block_sums(x: Floats, mean: float, sd: float, length: int) -> FloatsOut:
    """The sums of `length` standardised values at a time, then zeros up to a whole stride."""
    sums, unit = np.zeros(-(-x.size // (length * _STRIDE)) * _STRIDE), 2 / sd
    for start in range(0, x.size, length):
        total = 0.0
        for value in x[start : start + length]:
            total += deviation(value / 2, mean / 2, unit)  # Halves cannot overflow.
        sums[start // length] = total
    return sums


@kernel_with(fastmath=REORDER)
def long_run_variance(terms: Floats) -> tuple[float, float]:
    """The long-run variance that these cosine terms show, and its degrees of freedom."""
    count, shapes = terms.size, len(_INVERSE_SPECTRA)
    logs, weights = np.empty(shapes), np.empty(shapes)
    for shape in range(shapes):
        total = 1e-300
        for j in range(count):
            total += terms[j] ** 2 * _INVERSE_SPECTRA[shape, j]
        logs[shape] = math.log(total / count)
        weights[shape] = _LOG_WEIGHTS[shape, count - 1] - count / 2 * logs[shape]
    best, mass, first, second = weights.max(), 0.0, 0.0, 0.0
    for shape in range(shapes):
        weight = math.exp(weights[shape] - best)
        mass += weight
        first += weight * logs[shape]
        second += weight * logs[shape] ** 2
    disagreement = second / mass - (first / mass) ** 2
    freedom = max(1 / (1 / count + disagreement / 8), _LEAST_FREEDOM)
    return math.exp(first / mass), np.rint(min(freedom, count))


@kernel
def is_trend(terms: Floats) -> bool:
    """Whether the first term is too large even for a random walk, whose ``j c_j`` are alike."""
    rest = 0.0
    for j in range(1, terms.size):
        rest += ((j + 1) * terms[j]) ** 2
    freedom = terms.size - 1.0
    t = abs(terms[0]) / math.sqrt(rest / freedom)
    if not (abs(terms[0]) > 1 and freedom > 0 and t > 3):  # A cycle's terms may be mere rounding.
        return False
    return 2 * t_tail(t, freedom) < _FALSE_TRENDS
