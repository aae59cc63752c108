"""The intervals that no library offers, written as a careful user would write them in NumPy."""

import numpy as np
from scipy import optimize, special

ALPHA = 0.025
LOG_TERM = -np.log(ALPHA)


def t_ends(mean, sd, n):
    half = special.stdtrit(n - 1, 1 - ALPHA) * sd / np.sqrt(n)
    return mean - half, mean + half


def bootstrap_t(x, draws=9999):
    rng, step = np.random.default_rng(0), max(1, 200_000 // x.size)
    pivots = []
    for first in range(0, draws, step):
        resamples = x[rng.integers(x.size, size=(min(step, draws - first), x.size))]
        pivots.append((resamples.mean(axis=1) - x.mean()) / resamples.std(axis=1))
    return x.mean() - x.std() * np.quantile(np.concatenate(pivots), [1 - ALPHA, ALPHA])


def corrected_bootstrap(x, sigma, draws=9999):
    rng, step = np.random.default_rng(0), max(1, 200_000 // x.size)
    both = np.column_stack([x - x.mean(), np.ones(x.size)]) / x.size
    parts = []
    for first in range(0, draws, step):
        packed = rng.integers(256, size=(min(step, draws - first), -(-x.size // 8)), dtype=np.uint8)
        parts.append(np.unpackbits(packed, axis=1, count=x.size) @ (2 * both) - both.sum(axis=0))
    sums, weights = np.concatenate(parts).T
    phi = sigma * np.sqrt(2 * np.log(4 / ALPHA) / x.size)
    radius = np.partition(sums, -113)[-113] + phi * np.partition(np.abs(weights), -13)[-13]
    return x.mean() - radius, x.mean() + radius


def psi(y, order):
    return np.copysign(np.log1p(np.abs(y) + np.abs(y) ** order / order), y)


def catoni(x, order, bound):
    rate = (order * LOG_TERM / ((order - 1) * x.size * bound)) ** (1 / order)
    limit = LOG_TERM * order / (order - 1)
    reach = 4 * limit / (x.size * rate) + x.std()
    bracket = x.mean() - reach, x.mean() + reach
    return [
        optimize.brentq(lambda t, s=s: psi(rate * (x - t), order).sum() - s, *bracket, rtol=1e-9)
        for s in (limit, -limit)
    ]


def running_catoni(x, variance):
    """The last interval of one solved whenever the data have grown by a 32nd."""
    steps = np.arange(x.size)
    rates = np.sqrt(4 * LOG_TERM / (variance * (steps + 50) * np.log(np.e + steps)))
    limits = np.cumsum(rates**2 * variance / 2) + LOG_TERM
    ends, n = [], 1
    while n <= x.size:

        def root(target, n=n):
            return optimize.brentq(
                lambda t: psi(rates[:n] * (x[:n] - t), 2).sum() - target, -1e3, 1e3, rtol=1e-9
            )

        ends.append((root(limits[n - 1]), root(-limits[n - 1])))
        n += 1 + n // 32
    return np.max(ends, axis=0)[0], np.min(ends, axis=0)[1]


def median_of_means(x, variance):
    k = int(1 + 8 * LOG_TERM)
    blocks = np.random.default_rng(0).permutation(x)[: x.size // k * k].reshape(k, -1)
    radius = np.sqrt(12 * variance * (2 + 16 * LOG_TERM) / x.size)
    return np.median(blocks.mean(axis=1)) + np.array([-radius, radius])


def trimmed(x, second_moment):
    tuning, kept = np.array_split(np.random.default_rng(0).permutation(x), 2)
    squares, clipped = np.sort(tuning**2), np.arange(int(9 * LOG_TERM) + 1)
    threshold = np.sqrt((np.cumsum(squares)[::-1][clipped] / (9 * LOG_TERM - clipped)).min())
    y, log_term = np.where(np.abs(kept) <= threshold, kept, 0), np.log(2 / ALPHA)
    radius = np.sqrt(2 * y.var(ddof=1) * log_term / y.size) + second_moment / threshold
    radius += 14 * threshold * log_term / (3 * (y.size - 1))
    return y.mean() - radius, y.mean() + radius


def fieller(x, y, paired):
    q2 = special.stdtrit(x.size - 1, 1 - ALPHA) ** 2 / x.size
    (xx, xy), (_, yy) = np.cov(x, y) if paired else ((x.var(ddof=1), 0), (0, y.var(ddof=1)))
    mx, my = x.mean(), y.mean()
    a, b, c = my * my - q2 * yy, mx * my - q2 * xy, mx * mx - q2 * xx
    return (b + np.array([-1, 1]) * np.sqrt(b * b - a * c)) / a
