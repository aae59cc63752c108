"""The quantile of Student's t."""

import functools
from statistics import NormalDist

#: From this many values on, four terms of the series are exact to rounding.
_SERIES = 10_000


@functools.lru_cache(maxsize=4096)
def t_quantile(alpha: float, n: int) -> float:
    """What Student's t for `n` values exceeds with probability `alpha`."""
    if n < _SERIES:
        from scipy.special import stdtrit

        return -float(stdtrit(max(n - 1, 1), alpha))
    # Importing SciPy takes longer than reading a million rows.
    # Abramowitz and Stegun (1964), 26.7.5.
    z, freedom = -NormalDist().inv_cdf(alpha), n - 1
    terms = (
        z,
        (z**3 + z) / 4,
        (5 * z**5 + 16 * z**3 + 3 * z) / 96,
        (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384,
        (79 * z**9 + 776 * z**7 + 1482 * z**5 - 1920 * z**3 - 945 * z) / 92160,
    )
    return sum(term / freedom**power for power, term in enumerate(terms))
