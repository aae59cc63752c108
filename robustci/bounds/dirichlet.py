"""The law of ``Σ D_i v_i`` for flat Dirichlet weights ``D``, where the last of ``v ≥ 0`` is 0.

Both functions return ``log P`` and ``d log P / d log t``, for ``P = P(Σ D_i v_i < t)``.

With independent exponentials ``E_i`` and ``y = 1 - v/t``, ``P = P(Σ E_i y_i > 0)``. By Laplace's
inversion that is the integral of ``exp(Φ(s)) / (2πi)`` along a path that crosses (0, 1), where
``Φ(s) = -log s - Σ log(1 - s y_i)``. On the path of steepest descent from the saddle ``c``,
``Φ(s) = Φ(c) - u²/2`` is real, nothing oscillates, and the trapezoid rule in ``u`` converges
geometrically: ``P`` is right to about seven digits at any ``n``.
"""

import cmath
import math

import numpy as np

from robustci.bounds.moments import deviation
from robustci.runtime.compiling import REORDER, Floats, FloatsOut, kernel, kernel_with

_STEP, _NODES = 0.36, 18
#: Values with ``|s y| ≤ 1/2`` enter through this many power sums, and the few others one by one.
_POWERS = 32


@kernel
def chance_by_recurrence(v: Floats, t: float) -> tuple[float, float]:
    """Exactly, in quadratic time (Varsi 1973)."""
    above = np.empty(v.size)
    count = 0
    for value in v:
        if value >= t:
            above[count] = value - t
            count += 1
    chances = np.zeros(count)
    chance = without_last = 0.0
    for value in v:
        if value < t:
            without_last, chance = chance, 1.0
            for k in range(count):
                weight = (t - value) / (above[k] + (t - value))
                chance = (1 - weight) * chances[k] + weight * chance
                chances[k] = chance
    # De Boor's recurrence gives the density from the chances with and without the final 0.
    return math.log(chance), (v.size - 1) * (1 - without_last / chance)


@kernel
def chance_by_contour(v: Floats, t: float) -> tuple[float, float]:
    """To about seven digits, in linear time."""
    saddle, width = _saddle(v, t)
    powers, outliers = np.empty(_POWERS), np.empty(v.size)
    radius = math.hypot(saddle, 1.1 * _STEP * _NODES * width)
    count = _split(v, t, radius, powers, outliers)
    s = complex(saddle, 0.0)
    peak = _exponent(s, radius, powers, outliers[:count])[0].real

    # Along the path, ds/du = -u / Φ'(s). The lower half mirrors the upper.
    velocity = previous = complex(0.0, width)
    chance, density = width / 2, width * _sensitivity(s, 0j, v.size).real / 2
    for node in range(1, _NODES + 1):
        u = node * _STEP
        move = _STEP * (1.5 * velocity - 0.5 * previous)
        slope = 1 + 0j
        for _ in range(50):
            while (s + move).imag <= 0:  # The path never leaves the upper half plane.
                move /= 2
            s += move
            if abs(s) > radius:
                radius = 2 * abs(s)
                count = _split(v, t, radius, powers, outliers)
            value, slope = _exponent(s, radius, powers, outliers[:count])
            miss = value - (peak - u * u / 2)
            turns = math.floor(miss.imag / (2 * math.pi) + 0.5)
            miss -= complex(0.0, 2 * math.pi * turns)
            move = -miss / slope
            if abs(miss) < min(1e-8 * math.exp(u * u / 2), 1e-2):
                break
        previous, velocity = velocity, -u / slope
        weight = math.exp(-u * u / 2) * velocity
        chance += weight.imag
        density += (weight * _sensitivity(s, slope, v.size)).imag
    return peak + math.log(chance * _STEP / math.pi), density / chance


@kernel
def _sensitivity(s: complex, slope: complex, size: int) -> complex:
    """``dΦ/d log t`` at a fixed `s`, from ``slope = Φ'(s)``."""
    return s * size - (1 - s) * (1 + s * slope)


@kernel_with(fastmath=REORDER)
def _saddle(v: Floats, t: float) -> tuple[float, float]:
    """The root of ``Φ'`` in (0, 1), and ``Φ''^(-1/2)`` there."""
    s, low, high = 0.0, 0.0, 1.0
    inverse, second = 1 / t, 0.0
    for _ in range(200):
        first = second = 0.0
        for i in range(v.size):
            y = deviation(t, v[i], inverse)
            tilted = y / (1 - s * y)
            first += tilted
            second += tilted * tilted
        if s * first > 1:
            high = s
        else:
            low = s
        if abs(s * first - 1) < 1e-9 * math.sqrt(1 + s * s * second) or high - low < 1e-15 * high:
            break
        # The root of (first + second × (next - s)) × next = 1, which keeps the pole at 0 whole.
        b = first - s * second
        root = math.sqrt(b * b + 4 * second)
        s = 2 / (b + root) if b > 0 else (root - b) / (2 * second)
        if not low < s < high:
            s = (low + high) / 2
    return s, s / math.sqrt(1 + s * s * second)


@kernel_with(fastmath=REORDER)
def _split(v: Floats, t: float, radius: float, powers: FloatsOut, outliers: FloatsOut) -> int:
    """Fill in the power sums of ``radius × y`` where it is small, and list the other ``y``."""
    base, power = np.empty(512), np.empty(512)
    count, inverse = 0, 1 / t
    for k in range(_POWERS):
        powers[k] = 0.0
    for start in range(0, v.size, 512):
        block = v[start : start + 512]
        large = 0
        for i in range(block.size):
            scaled = radius * deviation(t, block[i], inverse)
            large += abs(scaled) > 0.5
            base[i], power[i] = 0.0 if abs(scaled) > 0.5 else scaled, 1.0
        if large:
            for i in range(block.size):
                outliers[count] = deviation(t, block[i], inverse)
                count += base[i] == 0 and outliers[count] != 0
        for k in range(_POWERS):
            total = 0.0
            for i in range(block.size):
                power[i] *= base[i]
                total += power[i]
            powers[k] += total
            if k % 2 and total * v.size < 1e-7:  # An even power bounds all that follow.
                break
    return count


@kernel
def _exponent(
    s: complex, radius: float, powers: Floats, outliers: Floats
) -> tuple[complex, complex]:
    """``Φ(s)``, up to a multiple of ``2πi``, and ``Φ'(s)``."""
    ratio = s * (1 / radius)
    value = slope = 0j
    for k in range(_POWERS - 1, -1, -1):
        value = (value + powers[k] / (k + 1)) * ratio
        slope = slope * ratio + powers[k]
    product, derivative = s, 1 + 0j
    for y in outliers:
        factor = complex(1 - s.real * y, -s.imag * y)
        derivative = derivative * factor - complex(product.real * y, product.imag * y)
        product *= factor
        if not 1e-100 < abs(product.real) + abs(product.imag) < 1e100:
            value -= cmath.log(product)
            product, derivative = 1 + 0j, derivative / product
    return value - cmath.log(product), slope * (1 / radius) - derivative / product
