"""The bootstrap's own law of a mean, with nothing drawn.

A resampled sum's law is the sample's, convolved ``n`` times: its transform is the sample's to the
power ``n``. Values on a lattice are convolved exactly. Others are each spread over three points of
a grid, which keeps their mean and variance, and is accurate if the sum has a smooth density. A few
outliers can split that density into narrow peaks. They are then taken out, and each number of draws
of them is treated apart.
"""

import itertools
import math
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from robustci.runtime.compiling import Floats, FloatsOut, Ints, Matrix, entry

#: The most outliers that are treated apart, and the most points of all the grids.
_MOST_OUTLIERS, _MOST_POINTS = 4, 2**22
#: A point of the grid takes about as long as this many values take to draw.
_POINT_COST = 250


class SumLaw(NamedTuple):
    """A mixture of laws on one grid. Part ``j`` is row ``rows[j]`` of `cumulative`, whose first
    point lies at ``shifts[j]``. Unless the points are `atoms`, each one's mass is spread evenly."""

    cumulative: Matrix
    rows: Ints
    shifts: Floats
    weights: Floats
    step: float
    atoms: bool

    def share_below(self, total: float) -> float:
        return _share_below(*self, total)

    def quantile(self, share: float) -> float:
        return _quantile(*self, share)


def sum_law(z: Floats, rounding: float, error: float, n_draws: int) -> SumLaw | None:
    """The law of a resampled sum of `z`, for tails down to `error`, or None if drawing is faster.

    The values are exact to within `rounding`. The alternative is `n_draws` resamples, and the law
    is within half of their Monte Carlo error even that far out.
    """
    coarse = 2 ** math.ceil(math.log2(400 * z.size ** (1 / 3)))
    affordable = min(z.size * n_draws // _POINT_COST, _MOST_POINTS)
    noise = 0.5 * math.sqrt(error / n_draws)
    for points, apart in itertools.product((coarse, 16 * coarse), (False, True)):
        if points > affordable:
            break
        bulk, outliers = _split(z) if apart else (z, z[:0])
        draws, weights = _draws_of(outliers.size, z.size, error)
        taken = draws.sum(axis=1)
        sizes = z.size - np.arange(taken.max() + 1)
        if points * sizes.size > 4 * affordable:
            continue
        if grid := _convolve(bulk, sizes, points, rounding, error, noise):
            cumulative, firsts, step, atoms = grid
            shifts = draws @ outliers + firsts[taken]
            return SumLaw(cumulative, taken, shifts, weights, step, atoms)
    return None


def _split(z: Floats) -> tuple[Floats, Floats]:
    """The other values, and those beyond the widest gap among the few farthest from the median."""
    distances = abs(z - np.median(z))
    farthest = np.argpartition(-distances, _MOST_OUTLIERS)[: _MOST_OUTLIERS + 1]
    farthest = farthest[np.argsort(-distances[farthest])]
    gaps = distances[farthest[:-1]] / np.maximum(distances[farthest[1:]], 1e-100)
    chosen = farthest[: gaps.argmax() + 1]
    return np.delete(z, chosen), z[chosen]


def _draws_of(k: int, n: int, error: float) -> tuple[Ints, Floats]:
    """How often each of `k` given values may stand in a resample of `n`, and those chances."""
    draws, chances = np.zeros((1, 0), np.int64), np.ones(1)
    for earlier in range(k):  # Each is binomial, among the draws that the earlier ones left.
        left = n - draws.sum(axis=1, keepdims=True)
        odds = 1 / (n - earlier - 1)
        times = np.arange(20)
        ratios = np.where(times > 0, (left - times + 1) * odds / np.maximum(times, 1), 1)
        table = chances[:, None] * np.cumprod(ratios, axis=1) * np.exp(-left * math.log1p(odds))
        row, count = np.nonzero(table > 1e-6 * error)
        draws, chances = np.column_stack([draws[row], count]), table[row, count]
    return draws, chances / chances.sum()


def _convolve(
    x: Floats, sizes: Ints, points: int, rounding: float, error: float, noise: float
) -> tuple[Matrix, Floats, float, bool] | None:
    """For sums of each of the `sizes`: the distribution function, and its first point; then the
    step, and whether the points are atoms. None if the grid would err by more than `noise`."""
    least, most, mean, n = x.min(), x.max(), x.mean(), sizes[0]
    # By Bernstein's inequality, sums lie outside the grid with a chance of a thousandth of `error`.
    level, variance = math.log(1e3 / error), n * x.var()
    pulls = (mean - least) * level / 3, (most - mean) * level / 3
    below, above = (pull + math.sqrt(pull**2 + 2 * variance * level) for pull in pulls)
    step = _lattice_step(x, least, most, rounding, (below + above) / (points - 2))
    if atoms := step > 0:
        origin, points = least, 2 ** math.ceil(math.log2((below + above) / step + 2))
    else:
        # A value that most share should lie on the grid.
        origin = np.median(x[:: x.size // 64 + 1])
        step = (below + above) / (points - 2)
    masses = np.zeros(points)
    distortion = _spread(x, origin, step, atoms, masses)
    transform = np.fft.rfft(masses)
    transform /= transform[0]
    kept = np.flatnonzero(transform.real**2 + transform.imag**2 > 1e-32 ** (1 / sizes[-1]))
    power = np.zeros_like(transform)
    power[kept] = _raised(transform[kept], int(sizes[-1]))
    # Spreading turns the phase at the frequency ω by up to the distortion times ω³, which must
    # stay small. A term adds its magnitude, over π times its number, to the distribution function.
    doubtful = kept[max(distortion, 0.1) * (2 * math.pi * kept / points) ** 3 > 0.05]
    if not atoms and np.sum(abs(power[doubtful] / (math.pi * doubtful)) ** 2) > noise**2:
        return None
    starts = np.floor((sizes * (mean - origin) - below) / step).astype(np.int64)
    cumulative = np.empty((sizes.size, points))
    for row in reversed(range(sizes.size)):  # Each size is one more than the next.
        np.roll(np.fft.irfft(power, points), -starts[row]).cumsum(out=cumulative[row])
        power *= transform
    return cumulative, sizes * origin + starts * step, step, atoms


def _raised(values: Any, exponent: int) -> Any:
    """By repeated squaring, which for complex values is many times as fast as ``**``."""
    result = np.ones_like(values)
    for digit in f"{exponent:b}":
        result *= result
        if digit == "1":
            result *= values
    return result


def _lattice_step(x: Floats, least: float, most: float, rounding: float, finest: float) -> float:
    """The greatest step, from `finest` up, of a lattice that holds all the values; or else 0."""
    span, parts = most - least, 1
    if span == 0:
        return 1.0
    # At a huge offset, rounding is as large as a step. Moving values that far would move the mean.
    near = 0.01 * span / math.sqrt(x.size)
    while (i := _first_off_lattice(x, least, span / parts, min(4 * rounding, near / parts))) >= 0:
        limit = max(int(span / finest), 1)
        more = math.lcm(parts, Fraction((x[i] - least) / span).limit_denominator(limit).denominator)
        if more == parts or more > limit:
            return 0.0
        parts = more
    return span / parts


@entry
def _first_off_lattice(x: Floats, origin: float, step: float, tolerance: float) -> int:
    for i in range(x.size):
        if abs(x[i] - origin - np.rint((x[i] - origin) / step) * step) > tolerance:
            return i
    return -1


@entry
def _spread(x: Floats, origin: float, step: float, atoms: bool, masses: FloatsOut) -> float:
    """Add each value to the grid, which wraps round, and whose length is a power of two.

    Return the distortion: a sixth of the total by which that moves the values' cubes, in steps.
    """
    wrap, scale, distortion = masses.size - 1, 1 / step, 0.0
    for value in x:
        position = (value - origin) * scale
        nearest = np.rint(position)
        k, u = int(nearest), 0.0 if atoms else position - nearest
        masses[(k - 1) & wrap] += u * (u - 1) / 2
        masses[k & wrap] += 1 - u * u
        masses[(k + 1) & wrap] += u * (u + 1) / 2
        distortion += abs(u - u * u * u)
    return distortion / 6


@entry
def _share_below(
    cumulative: Matrix,
    rows: Ints,
    shifts: Floats,
    weights: Floats,
    step: float,
    atoms: bool,
    x: float,
) -> float:
    share, last = 0.0, cumulative.shape[1] - 1
    for j in range(rows.size):
        position = min((x - shifts[j]) / step - (0.0 if atoms else 0.5), last)
        if position >= 0:
            k = int(position)
            here, following = cumulative[rows[j], k], cumulative[rows[j], min(k + 1, last)]
            share += weights[j] * (here if atoms else here + (position - k) * (following - here))
    return share


@entry
def _quantile(
    cumulative: Matrix,
    rows: Ints,
    shifts: Floats,
    weights: Floats,
    step: float,
    atoms: bool,
    share: float,
) -> float:
    low, high = shifts.min() - step, shifts.max() + step * cumulative.shape[1]
    for _ in range(60):
        middle = (low + high) / 2
        if _share_below(cumulative, rows, shifts, weights, step, atoms, middle) < share:
            low = middle
        else:
            high = middle
    return high
