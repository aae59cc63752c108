"""Catoni's bound for ``E|X - μ|^p ≤ v``, with ``1 < p ≤ 2`` (Catoni 2012; Chen et al. 2021).

With ``ψ(y) = sign(y) log(1 + |y| + |y|^p / p)`` and rates fixed in advance,
``exp(±Σ ψ(λ_i (x_i - μ)) - Σ λ_i^p v / p)`` is a supermartingale. That gives an interval for a
fixed ``n``, and one for every look at once (Wang and Ramdas 2023). ``norm`` is ``v^(1/p)``.
"""

import math

import numpy as np

from robustci.bounds.moments import deviation, moments
from robustci.bounds.powers import fractional_power
from robustci.runtime.compiling import (
    REORDER,
    Floats,
    FloatsOut,
    Matrix,
    MatrixOut,
    entry,
    kernel,
    kernel_with,
)

_BLOCK = 256


@kernel
def catoni_rate(n: float, log_term: float, order: float, norm: float) -> float:
    """The ``λ`` that is near the best for `n` values and ``log(1/α) = log_term``."""
    return (order * log_term / ((order - 1) * n)) ** (1 / order) / norm


@kernel
def catoni_limit(log_term: float, order: float) -> float:
    """``n λ^p v / p + log(1/α)`` at `catoni_rate`: the most that ``|Σ ψ|`` may be."""
    return log_term * order / (order - 1)


@kernel
def catoni_radius(n: int, log_term: float, variance: float) -> float:
    """The radius that Robust UCB puts on Catoni's estimate. Bubeck et al. (2013), section 2.3."""
    return 2 * math.sqrt(variance * log_term / n) if n >= 4 * log_term else math.inf


@entry
def catoni_ends(x: Floats, alpha: float, order: float, norm: float) -> tuple[float, float, float]:
    """Catoni's interval with error `alpha` on each side, and his estimate."""
    log_term = -math.log(alpha)
    rates = np.full(1, catoni_rate(x.size, log_term, order, norm))
    limit = catoni_limit(log_term, order)
    estimate = catoni_root(x, rates, order, 0.0, moments(x)[0])
    guess = limit / (x.size * rates[0])
    low = catoni_root(x, rates, order, limit, estimate - guess)
    return low, catoni_root(x, rates, order, -limit, estimate + guess), estimate


@entry
def catoni_root(x: Floats, rates: Floats, order: float, target: float, start: float) -> float:
    """The ``t`` with ``Σ ψ(λ_i (x_i - t)) = target``. `rates` has one value, or one for each."""
    t, below, above = start, -math.inf, math.inf
    last_step = math.inf
    for _ in range(4000):
        total, slope = catoni_sum(x, rates, order, t)
        if total > target:
            below = t
        else:
            above = t
        step = (total - target) / slope
        # ψ is smooth, so the error that this step leaves in the sum is of this order.
        if x.size * (rates[0] * step) ** 2 <= 1e-8 or t + step == t:
            return t + step
        # ψ flattens, so Newton's steps can cycle: bisect unless they shrink inside the bracket.
        if above - below < math.inf and not (
            below < t + step < above and abs(step) < last_step / 2
        ):
            step = below / 2 + above / 2 - t
        if t + step == t or not math.isfinite(t + step):
            return t + step
        t, last_step = t + step, abs(step)
    return t


@entry
def catoni_sum(x: Floats, rates: Floats, order: float, t: float) -> tuple[float, float]:
    """``Σ ψ(λ_i (x_i - t))``, and how fast it falls as `t` grows."""
    total, slope, odds = 0.0, 0.0, 1.0
    for first in range(0, x.size, _BLOCK):
        part = x[first : first + _BLOCK]
        own = rates[first : first + _BLOCK] if rates.size > 1 else rates
        # One logarithm of a long product is far cheaper than one for each term.
        gains, losses, more = _products(part, own, order, t)
        if gains + losses < 1e150:
            odds, slope = odds * (gains / losses), slope + more
            if not 1e-150 < odds < 1e150:
                total, odds = total + math.log(odds), 1.0
            continue
        for i in range(part.size):  # The same ψ in logarithms, which cannot overflow.
            rate, half = own[min(i, own.size - 1)], part[i] / 2 - t / 2
            log_size = math.log(abs(half)) + math.log(2 * rate)
            top = max(order * log_size, 0.0)
            one, size = math.exp(-top), math.exp(log_size - top)
            factor = one + size + math.exp(order * log_size - top) / order
            total += math.copysign(top + math.log(factor), half)
            slope += rate * (one + math.exp(max((order - 1) * log_size, -800.0) - top)) / factor
    return total + math.log(odds), slope


@kernel_with(fastmath=REORDER, forceinline=False)
def _products(x: Floats, rates: Floats, order: float, t: float) -> tuple[float, float, float]:
    """The products of ``exp |ψ|`` over the values above `t` and over the others, and the slope."""
    gains, losses, slope = 1.0, 1.0, 0.0
    for i in range(x.size):
        rate = rates[i] if rates.size > 1 else rates[0]
        y = deviation(x[i], t, rate)
        size = abs(y)
        power = size if order == 2 else fractional_power(size, order - 1)
        factor = 1 + size + size * power / order
        slope += rate * (1 + power) / factor
        gains *= factor if y > 0 else 1.0
        losses *= 1.0 if y > 0 else factor
    return gains, losses, slope


def catoni_log_wealths(errors: Floats, order: float, rates: Floats, gaps: Floats) -> Matrix:
    """At most ``Σ ψ(λ (e + gap)) - n λ^p / p`` for each constant rate (a row) and each gap.

    The `errors` are in units of the norm. Each rate's sum is computed at a few anchors about the
    gap at which it is the best rate. It grows with the gap, by at most ``n λ sup ψ'``, which
    bounds it at every other.
    """
    n, power = errors.size, order - 1
    steepest = 1 + (2 - order) * power ** (power / (2 - order)) if order < 2 else 1.0
    out = np.full((rates.size, gaps.size), -math.inf)
    for k, rate in enumerate(rates.tolist()):
        spent = n * rate**order / order
        # A rate that is far too small or too large for n would add next to nothing.
        for anchor in (
            rate**power * np.array([0.7, 1, 1.5, 2.5, 5, 12]) if 0.05 < spent < 200 else ()
        ):
            at_anchor = catoni_sum(errors, np.array([rate]), order, -anchor)[0] - spent
            out[k] = np.maximum(out[k], at_anchor - n * rate * steepest * (anchor - gaps).clip(0))
    return out


def running_catoni_ends(
    x: Floats, means: Floats, alpha: float, order: float, norm: float, out: MatrixOut
) -> None:
    """Fill `out` with the lower and the upper bound after each value.

    Solving at every look would take quadratic time. The bounds are solved at each of the first
    looks, and then whenever the data have grown by a 32nd, which costs under 2% of the width.
    """
    log_term = -math.log(alpha)
    rates = np.empty(x.size)
    spent = _fill_rates(log_term, order, norm, rates)
    low, high, n = -math.inf, math.inf, 1
    while n <= x.size:
        seen, limit = (x[:n], rates[:n], order), spent[n - 1] + log_term
        # Most looks do not improve on the bound so far, which one evaluation shows.
        if low == -math.inf or catoni_sum(*seen, low)[0] > limit:
            low = max(low, catoni_root(*seen, limit, low if low > -math.inf else means[n - 1]))
        if high == math.inf or catoni_sum(*seen, high)[0] < -limit:
            high = min(high, catoni_root(*seen, -limit, high if high < math.inf else means[n - 1]))
        following = n + 1 + n // 32
        out[0, n - 1 : following - 1], out[1, n - 1 : following - 1] = low, high
        n = following


@entry
def _fill_rates(log_term: float, order: float, norm: float, rates: FloatsOut) -> Floats:
    """Set each value's rate, and return the running totals of ``λ^p v / p``."""
    spent, total = np.empty(rates.size), 0.0
    for i in range(rates.size):
        horizon = (i + 50) * math.log(math.e + i)  # Wang and Ramdas's schedule, slow to start.
        rates[i] = catoni_rate(horizon / 2, log_term, order, norm)
        total += 2 * log_term / ((order - 1) * horizon)
        spent[i] = total
    return spent
