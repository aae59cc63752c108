"""Which Monte Carlo draw to take for a quantile, and how many draws that needs."""

import math

import numpy as np

from robustci.runtime import checks
from robustci.runtime.compiling import Floats, kernel

DEFAULT_RESAMPLES = 9_999
MAX_RESAMPLES = 10_000_000


@kernel
def mc_rank(alpha: float, n_resamples: int) -> int:
    """Which largest of `n_resamples` draws one more exceeds with probability at most `alpha`.

    It is ``⌊α(B+1)⌋``, and 0 if no draw will do. Hao et al. (2019), Theorem D.1, take
    ``⌊αB⌋ + 1``, which loses up to ``1/(B+1)`` of the level.

    Examples
    --------
    >>> mc_rank(0.025, 199)
    5
    """
    # 1 - 0.9 falls short of 0.1 by a rounding error, which must not cost a rank.
    return min(int((alpha + 2.0**-52) * (n_resamples + 1)), n_resamples)


def choose_resamples(alpha: float, given: int | None, usual: int = DEFAULT_RESAMPLES) -> int:
    """The draws to make for a quantile at `alpha`: those `given`, if they are enough."""
    least = math.ceil(1 / (alpha + 2.0**-52)) - 1
    if least > MAX_RESAMPLES:
        raise ValueError(
            f"An error of {alpha:.3g} needs {least:,} resamples, above the limit of "
            f"{MAX_RESAMPLES:,}. Lower the confidence level, or use another method."
        )
    if given is None:
        # Rank 5 or so: the largest draw alone is valid, but varies a great deal.
        return min(max(usual, 5 * (least + 1) - 1), MAX_RESAMPLES)
    if checks.count("n_resamples", given, most=MAX_RESAMPLES) < least:
        raise ValueError(
            f"n_resamples={given} is too few for a quantile with error {alpha:.3g}. "
            f"Pass at least {least}, or leave it out."
        )
    return int(given)


def extremes(draws: Floats, rank: int, upper_rank: int | None = None) -> tuple[float, float]:
    """The `rank`-th smallest of `draws`, and the `upper_rank`-th largest (by default the same).

    A NaN counts as the most extreme on both sides.
    """
    low = rank - 1 - int(np.count_nonzero(np.isnan(draws)))
    high = draws.size - (rank if upper_rank is None else upper_rank)
    # NumPy vectorises the search for one position, but not for two at once.
    ordered = np.partition(draws, max(low, 0))
    smallest = float(ordered[low]) if low >= 0 else -math.inf
    ordered.partition(high)
    return smallest, float(ordered[high])
