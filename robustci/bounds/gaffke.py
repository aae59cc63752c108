"""Gaffke's bound: a quantile of the mean of the data and a limit, under flat Dirichlet weights.

Gaffke (2005) and Learned-Miller and Thomas (2019) conjectured that it is valid, and a preprint
of Vlassis and Thomas (2026) proves it. Nothing here is sampled.
"""

import math

import numpy as np

from robustci.bounds.dirichlet import chance_by_contour, chance_by_recurrence
from robustci.bounds.moments import moments
from robustci.bounds.student import normal_quantile
from robustci.runtime.compiling import Floats, entry, kernel

#: Up to this many values the exact recurrence, which is quadratic, is also the faster.
_RECURRENCE = 100


@entry
def gaffke_bound(x: Floats, alpha: float, limit: float) -> float:
    """A bound on the mean, with error `alpha`, on the side where `limit` bounds the values.

    A lower limit gives the lower bound, and an upper limit the upper one. On values of 0 and 1
    it is Clopper and Pearson's.

    Examples
    --------
    >>> round(gaffke_bound(np.array([0.1, 0.2, 0.3, 0.4, 0.9]), 0.025, 1.0), 6)
    0.755814
    """
    v = np.zeros(x.size + 1)  # Distances from the limit, and last the limit's own.
    farthest = 0.0
    for i in range(x.size):
        v[i] = x[i] / 2 - limit / 2
        farthest = v[i] if abs(v[i]) > abs(farthest) else farthest
    if farthest == 0:
        return limit
    for i in range(x.size):
        v[i] /= farthest
    return 2 * (limit / 2 + farthest * _quantile(v, alpha))


def clopper_pearson(successes: Floats, n: Floats, alpha: float) -> Floats:
    """The lower bound for values of 0 and 1, where the weights of the ones sum to a Beta."""
    from scipy.special import betaincinv

    return np.where(successes > 0, betaincinv(successes, n + 1 - successes, alpha), 0.0)


@kernel
def _quantile(v: Floats, alpha: float) -> float:
    """The ``t`` with ``P(Σ D_i v_i < t) = alpha``, by Newton's method in logarithms."""
    n = v.size - 1
    # The largest value is 1, and its weight alone falls below t with a chance of at most n t.
    low, high = alpha / n / 2, 1.0
    t = min(max(_first_guess(v, alpha), 2 * low), 0.999)
    for _ in range(200):
        if n <= _RECURRENCE:
            log_chance, elasticity = chance_by_recurrence(v, t)
        else:
            log_chance, elasticity = chance_by_contour(v, t)
        miss = log_chance - math.log(alpha)
        if miss > 0:
            high = t
        else:
            low = t
        proposal = t * math.exp(-miss / elasticity)
        if abs(miss) < 1e-5:  # The step that follows squares this error.
            return proposal
        if high - low < 1e-15 * high:
            break
        t = proposal if low < proposal < high else math.sqrt(low * high)
    return low


@kernel
def _first_guess(v: Floats, alpha: float) -> float:
    """A Cornish-Fisher quantile. It need only be near."""
    mean, sd, skewness, _ = moments(v)
    z = normal_quantile(min(max(alpha, 1e-99), 0.5))
    correction = skewness * (z * z - 1) / (3 * math.sqrt(v.size + 3))
    return max(mean - sd / math.sqrt(v.size + 2) * (z - min(correction, z / 2)), alpha * mean)
