"""The ordinary bootstrap: means of samples drawn with replacement, in bounded memory.

The values are cut into blocks that fit the cache. A multinomial draw says how many of a
resample's values come from each block, so the law is exactly that of drawing from the whole.
"""

import numpy as np

from robustci._compile import Floats, FloatsOut, Ints, Key, entry, kernel
from robustci._random import bits, stream
from robustci._tasks import for_each, stop_if_cancelled

_BLOCK = 4096
#: Values drawn in one task, unless that is fewer than `_LEAST_DRAWS` resamples.
_TASK = 1 << 24
_LEAST_DRAWS = 32


def resample(
    z: Floats, n_draws: int, key: Key, *, squares: bool = False, workers: int = 1
) -> tuple[Floats, Floats]:
    """The mean of each resample of `z`, and the mean of its squares (empty unless asked for)."""
    n = z.size
    first_powers, second_powers = np.zeros(n_draws), np.zeros(n_draws if squares else 0)
    starts = range(0, n, _BLOCK)
    step = max(_LEAST_DRAWS, _TASK // n)

    def draw(first: int) -> None:
        part = slice(first, min(first + step, n_draws))
        task_key = stream(int(key), first)
        if n <= _BLOCK:
            counts = np.full((1, part.stop - first), n)
        else:
            shares = np.diff([*starts, n]) / n
            rng = np.random.default_rng(int(task_key))
            counts = rng.multinomial(n, shares, part.stop - first).T.copy()
        for start, count in zip(starts, counts, strict=True):
            stop_if_cancelled()
            block = z[start : start + _BLOCK]
            _add_draws(block, count, task_key, start, first_powers[part], second_powers[part])

    for_each(draw, range(0, n_draws, step), workers)
    return first_powers / n, second_powers / n


def tie_tolerance(mean: float, scale: float) -> float:
    """How far apart rounding, ours or the data's, can put equal means of standardised values."""
    return 2.0**-52 * (64 + abs(mean) / scale)


@entry
def _add_draws(
    z: Floats, counts: Ints, key: Key, block: int, sums: FloatsOut, squares: FloatsOut
) -> None:
    """Add ``counts[b]`` values drawn from `z` to ``sums[b]``, and their squares to `squares`."""
    key = bits(key, block)
    words = np.empty(1024, np.uint64)
    indices = words.view(np.uint32)
    used, refills = indices.size, 0
    for b in range(counts.size):
        wanted = counts[b]
        while wanted:
            if used == indices.size:
                _draw_indices(key, refills * words.size, z.size, words)
                used, refills = 0, refills + 1
            picks = indices[used : used + wanted]
            if squares.size:
                first, second = _sum_with_squares(z, picks)
                sums[b] += first
                squares[b] += second
            else:
                sums[b] += _sum(z, picks)
            used, wanted = used + picks.size, wanted - picks.size


@kernel
def _draw_indices(key: Key, counter: int, n: int, words: np.ndarray) -> None:
    """Two indices below `n` in each word. Each is uniform to one part in a million."""
    half, mask = np.uint64(32), np.uint64(0xFFFFFFFF)
    size = np.uint64(n) & mask
    for i in range(words.size):
        word = bits(key, counter + i)
        words[i] = (((word >> half) * size) & ~mask) | (((word & mask) * size) >> half)


@kernel
def _sum(z: Floats, picks: np.ndarray) -> float:
    """Four running sums hide the latency of addition, and round alike on every processor."""
    a = b = c = d = 0.0
    for k in range(picks.size // 4):
        a += z[picks[4 * k]]
        b += z[picks[4 * k + 1]]
        c += z[picks[4 * k + 2]]
        d += z[picks[4 * k + 3]]
    for i in range(picks.size & ~3, picks.size):
        a += z[picks[i]]
    return (a + b) + (c + d)


@kernel
def _sum_with_squares(z: Floats, picks: np.ndarray) -> tuple[float, float]:
    first = second = 0.0
    for k in range(picks.size // 4):
        a, b = z[picks[4 * k]], z[picks[4 * k + 1]]
        c, d = z[picks[4 * k + 2]], z[picks[4 * k + 3]]
        first += (a + b) + (c + d)
        second += (a * a + b * b) + (c * c + d * d)
    for i in range(picks.size & ~3, picks.size):
        first += z[picks[i]]
        second += z[picks[i]] ** 2
    return first, second
