"""`ratio_ci`."""

from collections.abc import Hashable
from typing import Any

from robustci.assumptions import Assume
from robustci.inference.looks import as_looks
from robustci.inference.sampling import Sampling
from robustci.inference.two_samples import compare_inputs
from robustci.interval import Interval
from robustci.methods import Method
from robustci.runtime.random import Seed


def ratio_ci(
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
    """An asymptotic confidence interval for ``mean(x) / mean(y)``, or of another statistic.

    It is every ``r`` at which the interval of ``mean(x) - r mean(y)`` holds 0 (Fieller 1954). It
    is unbounded when the interval of the denominator holds 0; only on one side, if the
    denominator's values all have one sign. The parameters are those of `diff_ci`.

    Examples
    --------
    >>> import robustci as rci
    >>> revenue, orders = [30, 0, 95, 42, 20, 61, 18, 77], [1, 1, 3, 2, 1, 2, 1, 3]
    >>> rci.ratio_ci(revenue, orders, paired=True).estimate
    24.5
    """
    sampling = Sampling(weights, counts, strata, unit, serial)
    options = assume, method, confidence_level, alternative, nan_policy, rng, workers
    looks = as_looks(sequential, planned_n)
    return compare_inputs(x, y, axis, dim, statistic, True, paired, sampling, looks, *options)
