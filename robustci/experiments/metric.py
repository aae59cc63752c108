"""`Metric`: what an experiment measures."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any

from robustci.runtime import checks
from robustci.statistics import MEAN, Quantile, as_statistic

#: The moments grow with the fourth power of the number of columns.
MOST_COVARIATES = 12


@dataclass(frozen=True)
class Metric(checks.Parameters):
    """One row of an experiment's results, for each group.

    Parameters
    ----------
    value : str
        The column of outcomes.
    per : str, optional
        A column by whose total the outcomes' total is divided, as in spend per visit.
    covariates : list of str, optional
        Columns that the treatment cannot have affected, such as last month's spend. Adjusting for
        them narrows the comparisons. A missing one gets the mean and an indicator.
    cap : float or str, optional
        Larger outcomes count as this number, or as this quantile of all the groups, such as
        "p99.9". The comparisons are then of the capped outcome.
    statistic : str, robustci.statistics.Statistic or function
        As in `statistic_ci`. Only the mean takes `per` and `covariates`.

    Examples
    --------
    >>> Metric("spend", covariates="history").covariates
    ('history',)
    """

    value: Hashable
    _: KW_ONLY
    per: Hashable | None = None
    covariates: Any = ()
    cap: float | str | None = None
    statistic: Any = "mean"

    def __post_init__(self) -> None:
        given = () if self.covariates is None else self.covariates
        several = isinstance(given, Iterable) and not isinstance(given, str)
        self._set(covariates=tuple(dict.fromkeys(given)) if several else (given,))
        if len(self.covariates) > MOST_COVARIATES:
            raise ValueError(
                f"{len(self.covariates)} covariates are past the limit of {MOST_COVARIATES}. "
                "Pass a model's prediction from them as one covariate."
            )
        if self.value in self.covariates:
            raise ValueError(f"{self.value!r} is its own covariate. Pass one from before the test.")
        if as_statistic(self.statistic) is not MEAN and (self.covariates or self.per is not None):
            raise ValueError("Only a mean takes per and covariates. Leave them out, or statistic.")
        if isinstance(self.cap, str):
            if not (self.cap[:1] in "pP" and type(as_statistic(self.cap)) is Quantile):
                raise ValueError(
                    f'cap is {self.cap!r}. Pass a number, or a quantile such as "p99.9".'
                )
        elif self.cap is not None and not math.isfinite(checks.number("cap", self.cap)):
            raise ValueError(f"cap is {self.cap}. Pass a finite number, or leave it out.")


def as_metrics(metrics: Any) -> dict[Any, Metric]:
    """The `metrics` argument, checked."""
    if not isinstance(metrics, Mapping):
        single = isinstance(metrics, str | Metric) or not isinstance(metrics, Iterable)
        items = [metrics] if single else list(metrics)
        metrics = {item.value if isinstance(item, Metric) else item: item for item in items}
        if len(metrics) < len(items):
            raise ValueError("Two metrics have one column's name. Pass a dict that names each.")
    if not metrics:
        raise ValueError("metrics is empty. Pass one or more.")
    return {
        name: item if isinstance(item, Metric) else Metric(item) for name, item in metrics.items()
    }
