"""The laws that compiled code draws from, and how to recognise them among SciPy's."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from robustci._compile import Floats, FloatsOut, Key, entry, kernel_with
from robustci._random import below, bits, uniform
from robustci_bandits._draws import binomial, gamma, normal

(
    OTHER,
    DATA,
    ATOMS,
    NORMAL,
    LOGNORMAL,
    CUT_NORMAL,
    STUDENT,
    GAMMA,
    BETA,
    BERNOULLI,
    BINOMIAL,
    UNIFORM,
    LOGISTIC,
    LAPLACE,
    GUMBEL,
    PARETO,
    WEIBULL,
    SKEW_NORMAL,
    INVERSE_GAMMA,
    GAMMA_RATIO,
    LOG_LOGISTIC,
    POISSON,
    GEOMETRIC,
) = range(23)


@entry
def draw(family: int, law: Floats, table: Floats, key: Key, first: int, out: FloatsOut) -> None:
    """Fill `out` with the draws of stream `key` from number `first` on.

    `law` is (loc, scale, a, b). Data and atoms are the ``b`` values of `table` from ``a`` on, and
    atoms are followed there by their cumulative probabilities.
    """
    loc, scale, a, b = law[0], law[1], law[2], law[3]
    if family in (NORMAL, LOGNORMAL, STUDENT, SKEW_NORMAL):
        for i in range(out.size):
            out[i] = normal(key, first + i)
    elif family == DATA:
        for i in range(out.size):
            out[i] = table[int(a) + below(key, first + i, int(b))]
    else:
        for i in range(out.size):
            out[i] = uniform(key, first + i)
    if family != NORMAL and family != DATA and family != UNIFORM:
        second = bits(key, 2**62)
        for i in range(out.size):
            x, n = out[i], first + i
            if family == BERNOULLI:
                x = 1.0 if x < a else 0.0
            elif family == ATOMS:
                low, high = int(a), int(a + b) - 1
                while low < high:
                    middle = (low + high) // 2
                    low, high = (low, middle) if x < table[middle + int(b)] else (middle + 1, high)
                x = table[low]
            elif family == LOGNORMAL:
                x = math.exp(a * x)
            elif family in (STUDENT, GAMMA, INVERSE_GAMMA, BETA, GAMMA_RATIO):
                x = _from_gammas(family, second, n, a, b, x)
            elif family == SKEW_NORMAL:
                x = (a * abs(x) + normal(second, n)) / math.sqrt(1 + a * a)
            elif family == POISSON:
                count, mass = 0.0, math.exp(-a)
                while x > mass > 0:
                    x, count, mass = x - mass, count + 1, mass * (a / (count + 1))
                x = count if mass > 0 else 0.0  # Rounding can leave a chance near 1e-16 over.
            elif family == GEOMETRIC:
                x = np.ceil(math.log(x) / math.log1p(-a))
            elif family == LOG_LOGISTIC:
                x = (x / (1 - x)) ** (1 / a)
            elif family == BINOMIAL:
                x = binomial(second, n, a, b)
            elif family == CUT_NORMAL:
                x, attempt = math.nan, 0
                while not a <= x <= b:
                    x, attempt = normal(bits(second, n), attempt), attempt + 1
            elif family == LOGISTIC:
                x = math.log(x / (1 - x))
            elif family == LAPLACE:
                x = math.log(2 * x) if x < 0.5 else -math.log(2 * (1 - x))
            elif family == GUMBEL:
                x = -math.log(-math.log(x))
            elif family == PARETO:
                x = math.exp(-math.log(x) / a) - b
            else:
                x = -math.log(x) if a == 1 else (-math.log(x)) ** (1 / a)
            out[i] = x
    for i in range(out.size):
        out[i] = loc + scale * out[i]


@kernel_with(forceinline=True)
def _from_gammas(family: int, key: np.uint64, n: int, a: float, b: float, z: float) -> float:
    last = before = 0.0
    for i in range(2 if family in (BETA, GAMMA_RATIO) else 1):  # One copy of `gamma` to compile.
        last, before = gamma(key, 2 * n + i, b if i else a), last
    if family == STUDENT:
        return z * math.sqrt(a / last)
    if family in (GAMMA, INVERSE_GAMMA):
        return last if family == GAMMA else 1 / last
    return before / (last + before * (family == BETA))


def _cut_normal(a: Any, b: Any) -> tuple[Any, ...]:
    from scipy.special import ndtr

    return (CUT_NORMAL, a, b) if np.all(ndtr(b) - ndtr(a) > 0.1) else (OTHER,)


#: From the shapes of a SciPy family to ours, with ``a``, ``b`` and a factor on the scale.
_SCIPY: dict[str, Callable[..., tuple[Any, ...]]] = {
    "bernoulli": lambda p: (BERNOULLI, p),
    "beta": lambda a, b: (BETA, a, b) if np.all(np.minimum(a, b) >= 0.1) else (OTHER,),
    "betaprime": lambda a, b: (GAMMA_RATIO, a, b),
    "binom": lambda n, p: (BINOMIAL, n, p) if np.all(n <= 1e9) else (OTHER,),
    "chi2": lambda df: (GAMMA, df / 2, 0, 2),
    "expon": lambda: (WEIBULL, 1),
    "f": lambda dfn, dfd: (GAMMA_RATIO, dfn / 2, dfd / 2, dfd / dfn),
    "fisk": lambda c: (LOG_LOGISTIC, c),
    "gamma": lambda a: (GAMMA, a),
    "genpareto": lambda c: (PARETO, 1 / c, 1, 1 / c) if np.all(abs(c) > 1e-3) else (OTHER,),
    "geom": lambda p: (GEOMETRIC, p) if np.all(p < 1) else (OTHER,),
    "gumbel_l": lambda: (GUMBEL, 0, 0, -1),
    "gumbel_r": lambda: (GUMBEL,),
    "halfnorm": lambda: (CUT_NORMAL, 0, np.inf),
    "invgamma": lambda a: (INVERSE_GAMMA, a),
    "invweibull": lambda c: (WEIBULL, -c),
    "laplace": lambda: (LAPLACE,),
    "logistic": lambda: (LOGISTIC,),
    "lognorm": lambda s: (LOGNORMAL, s),
    "lomax": lambda c: (PARETO, c, 1),
    "norm": lambda: (NORMAL,),
    "pareto": lambda b: (PARETO, b),
    "poisson": lambda mu: (POISSON, mu) if np.all(mu <= 100) else (OTHER,),
    "rayleigh": lambda: (WEIBULL, 2, 0, math.sqrt(2)),
    "skewnorm": lambda a: (SKEW_NORMAL, a) if np.all(abs(a) < 1e100) else (OTHER,),
    "t": lambda df: (STUDENT, df / 2) if np.all(df < 1e9) else (OTHER,),
    "truncnorm": _cut_normal,
    "uniform": lambda: (UNIFORM,),
    "weibull_max": lambda c: (WEIBULL, c, 0, -1),
    "weibull_min": lambda c: (WEIBULL, c),
}


def parameters(frozen: Any) -> dict[str, Any]:
    """The parameters that a frozen distribution was given, by name."""
    names = [*(frozen.dist.shapes or "").replace(",", " ").split(), "loc", "scale"]
    return dict(zip(names, frozen.args, strict=False)) | frozen.kwds


def recognise(source: Any) -> tuple[int, tuple[Any, ...], Any]:
    """The family of a law or of data, its (loc, scale, a, b), and its table if it has one."""
    if isinstance(source, np.ndarray):
        return DATA, (0, 1, 0, source.size), source
    kind = type(getattr(source, "dist", source))
    # A user's subclass may draw as it likes.
    name = kind.__name__ if kind.__module__.startswith("scipy.stats") else ""
    if name in ("Normal", "StandardNormal"):
        return NORMAL, (source.mean(), source.standard_deviation(), 0, 0), None
    if name == "Uniform":
        return UNIFORM, (source.a, source.b - source.a, 0, 0), None
    if name != "rv_sample" and name.removesuffix("_gen") not in _SCIPY:
        return OTHER, (0, 1, 0, 0), None
    given = {key: np.asarray(value, np.float64) for key, value in parameters(source).items()}
    loc, scale = given.pop("loc", 0), given.pop("scale", 1)
    if name == "rv_sample":
        order = np.argsort(source.dist.pk, kind="stable")  # Rare atoms first, or they round away.
        cumulative = np.cumsum(source.dist.pk[order], dtype=np.float64)
        table = np.concatenate([source.dist.xk[order], cumulative / cumulative[-1]])
        return ATOMS, (loc, 1, 0, order.size), table
    family, *shapes = _SCIPY[name.removesuffix("_gen")](**given)
    a, b, factor = shapes + [0, 0, 1][len(shapes) :]
    return family, (loc, scale * factor, a, b), None
