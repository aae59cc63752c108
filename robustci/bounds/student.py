"""The tail and the quantile of Student's t, for compiled code, which cannot call SciPy's."""

import math

from robustci.runtime.compiling import entry, kernel

#: Below this error, a quantile counts as infinite.
_LEAST_ERROR = 1e-100


@kernel
def normal_tail(z: float) -> float:
    return 0.5 * math.erfc(z * math.sqrt(0.5))


@kernel
def normal_quantile(alpha: float) -> float:
    """What a normal value exceeds with probability `alpha`, which is at most a half.

    It is Abramowitz and Stegun's (1964) 26.2.23, and then two steps of Halley's method.
    """
    if not alpha > _LEAST_ERROR:
        return math.inf
    r = math.sqrt(-2 * math.log(alpha))
    z = r - (2.515517 + r * (0.802853 + r * 0.010328)) / (
        1 + r * (1.432788 + r * (0.189269 + r * 0.001308))
    )
    for _ in range(2):
        step = (normal_tail(z) - alpha) * math.sqrt(2 * math.pi) * math.exp(z * z / 2)
        z += step / (1 - z * step / 2)
    return z


@kernel
def t_tail(t: float, freedom: float) -> float:
    """The chance that Student's t exceeds `t`, which is at least 0."""
    y = min((freedom - 0.5) * math.log1p(t * t / freedom), 1e4)  # Beyond, the tail is 0.
    if _hill_error(y, freedom) < 1e-13:
        return normal_tail(math.sqrt(y) * _hill_factor(y, freedom))
    # Half the incomplete beta function I_x(f/2, 1/2), at x = f / (f + t²).
    half, x = freedom / 2, 1 / (1 + t * t / freedom)
    front = t * _t_density(t, freedom)
    if x < (half + 1) / (half + 2.5):
        return front / freedom * _beta_fraction(half, 0.5, x) if x > 0 else 0.0
    return 0.5 - front * _beta_fraction(0.5, half, t * t / freedom * x)


@entry
def t_quantile(alpha: float, freedom: float) -> float:
    """What Student's t exceeds with probability `alpha`."""
    return t_from_normal(normal_quantile(alpha), alpha, freedom)


@kernel
def t_from_normal(z: float, alpha: float, freedom: float) -> float:
    """`t_quantile`, given the `normal_quantile`.

    It inverts Hill's series and, unless that is exact, goes on by Newton's method in logarithms.
    """
    if z == math.inf:
        return z
    y, error = z * z, _hill_error(z * z, freedom)
    for _ in range(3 if error < 1e-3 else 0):
        y = (z / _hill_factor(y, freedom)) ** 2
    t = min(math.sqrt(freedom * math.expm1(min(y / (freedom - 0.5), 600.0))), 1 / alpha)
    for _ in range(0 if error < 1e-13 or t == 0 else 100):
        tail = t_tail(t, freedom)
        step = math.log(tail / alpha) * tail / (t * _t_density(t, freedom))
        t *= math.exp(min(step, 1.0) if t < 1 else step)
        if not abs(step) > 1e-7:  # The error left is about the square of that.
            break
    return t


@kernel
def _hill_factor(y: float, freedom: float) -> float:
    """With ``y = (f - ½) log(1 + t²/f)``, this times ``√y`` is a normal value (Hill 1970)."""
    c = 1 / (48 * (freedom - 0.5) ** 2)
    second = (((4 * y + 33) * y + 240) * y + 855) / 10
    third = (((((64 * y + 788) * y + 9801) * y + 89775) * y + 543375) * y + 1788885) / 210
    return 1 + c * (y + 3 - c * (second - c * third))


@kernel
def _hill_error(y: float, freedom: float) -> float:
    """A little more than the next term of that series."""
    return (y + 10) ** 7 / (3 * (48 * (freedom - 0.5) ** 2) ** 4)


@kernel
def _t_density(t: float, freedom: float) -> float:
    scale = math.lgamma(freedom / 2 + 0.5) - math.lgamma(freedom / 2) - math.log(freedom) / 2
    return math.exp(scale - (freedom + 1) / 2 * math.log1p(t * t / freedom)) / math.sqrt(math.pi)


@kernel
def _beta_fraction(a: float, b: float, x: float) -> float:
    """The continued fraction of the incomplete beta function (DLMF 8.17.22), by Lentz's method."""
    value = upper = 1.0
    lower = 0.0
    for k in range(1, 2000):
        m = k // 2
        term = -(a + m) * (a + b + m) if k % 2 else m * (b - m)
        term *= x / ((a + k - 1) * (a + k))
        upper, lower = 1 + term / upper, 1 / (1 + term * lower)
        value *= upper * lower
        if abs(upper * lower - 1) < 1e-15:
            break
    return 1 / value
