"""`diff_ci`."""

from collections.abc import Hashable
from typing import Any

from robustci.assumptions import Assume
from robustci.inference.looks import as_looks
from robustci.inference.sampling import Sampling
from robustci.inference.two_samples import compare_inputs
from robustci.interval import Interval
from robustci.methods import Method
from robustci.runtime.random import Seed


def diff_ci(
    x: Any,
    y: Any,
    *,
    statistic: Any = "mean",
    paired: bool = False,
    weights: Any = None,
    counts: Any = None,
    strata: Any = None,
    unit: Any = None,
    serial: bool = False,
    sequential: bool = False,
    planned_n: int | None = None,
    assume: Assume = None,
    method: str | Method | None = None,
    confidence_level: float = 0.95,
    alternative: str = "two-sided",
    axis: int | None = 0,
    dim: Hashable | None = None,
    nan_policy: str = "raise",
    rng: Seed = None,
    workers: int = -1,
) -> Interval:
    """A confidence interval for ``mean(x) - mean(y)``, or the same of another statistic.

    By default it is Welch's interval, corrected for the skewness of the difference, or a score
    interval for yes-or-no data. When `assume` lets a finite-sample method bound both sides of each
    mean, the difference is finite-sample too. The result has a ``pvalue``.

    Parameters
    ----------
    x, y : array_like or Summary
    statistic : str, robustci.statistics.Statistic or function
        As in `statistic_ci`. For one of several columns, `x` and `y` are tuples.
    paired : bool
        Whether ``x[i]`` and ``y[i]`` belong together. Their shapes and labels must then agree,
        and "omit" drops whole pairs.
    weights, counts, strata, unit : array_like or pair of array_like, optional
        As in `mean_ci`: one array for pairs, and otherwise ``(for x, for y)``. A unit may have
        rows in both.
    serial : bool
        Whether each sample is a stationary series, in order.
    sequential : bool
        Whether you will call again as the data grow. All the calls, each on all the data so far,
        then hold together. With an assumption that `running_ci` can use, that is "anytime".
    planned_n : int, optional
        The same, but narrowest near that total of both samples, or number of pairs. It needs a
        split that stays the same. Beyond the plan it is still valid, and wider.
    assume : assumption or tuple of assumptions, optional
        What is known of each sample, not of their difference.
    method, confidence_level, alternative, axis, dim, nan_policy, rng, workers
        As in `mean_ci`.

    Examples
    --------
    >>> import robustci as rci
    >>> rci.diff_ci([True] * 15 + [False] * 185, [False] * 200)
    0.075, 95% interval [0.04595, 0.1201] (score, asymptotic given Bounded(0, 1), n=400)
    """
    sampling = Sampling(weights, counts, strata, unit, serial)
    options = assume, method, confidence_level, alternative, nan_policy, rng, workers
    looks = as_looks(sequential, planned_n)
    return compare_inputs(x, y, axis, dim, statistic, False, paired, sampling, looks, *options)
