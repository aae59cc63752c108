"""`experiment`: every metric and every arm, in one call."""

from __future__ import annotations

import re
from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np

from robustci.data.frames import as_json
from robustci.data.groups import locate_control
from robustci.experiments.analysis import prepare
from robustci.experiments.keys import ARM, SEGMENT, STRATUM
from robustci.experiments.metric import as_metrics
from robustci.experiments.result import Experiment
from robustci.experiments.sources import Source
from robustci.experiments.split import planned_shares, split_pvalue
from robustci.experiments.tabulating import ADJUSTMENTS, tabulate
from robustci.inference.looks import Looks, as_looks
from robustci.inference.plan import UnmetNeed, side_errors, works_from_moments
from robustci.methods import Method
from robustci.runtime import checks
from robustci.runtime.random import Seed

#: The advice to state an assumption, which `experiment` has no argument for.
_ASSUMING = re.compile(r",? or [^.]*assume=\w+\([^)]*\)")


def experiment(
    data: Any,
    metrics: Any,
    *,
    by: Hashable,
    control: Any,
    unit: Hashable | None = None,
    strata: Hashable | None = None,
    within: Hashable | None = None,
    allocation: Mapping[Any, float] | None = None,
    adjust: str = "family",
    time: Hashable | None = None,
    sequential: bool = False,
    planned_n: int | None = None,
    method: str | Method | None = None,
    confidence_level: float = 0.95,
    alternative: str = "two-sided",
    nan_policy: str = "raise",
    rng: Seed = None,
    workers: int = -1,
) -> Experiment:
    """Compare each arm with the control, on each metric, and check the split.

    Parameters
    ----------
    data : table
        In memory, as for `group_ci`, or lazy: a DuckDB relation, a polars LazyFrame, a Dask
        DataFrame, or anything else that Narwhals takes. The engine then does the summing.
    metrics : mapping or list
        Names of columns or `Metric` objects, by the names that the result gives them.
    by : str
        The column of the arms.
    control : label
    unit : str, optional
        The column that names what was randomised, if one unit may have several rows.
    strata : str, optional
        A column within whose labels the arms are compared. Each counts by its share of the units.
    within : str, optional
        A column of segments, each of which gets its own rows.
    allocation : mapping, optional
        Each arm's planned share. By default they are equal.
    adjust : {"family", "fdr", "none"}
        Whether all the comparisons hold together, by Bonferroni's inequality; keep the false share
        of the discoveries down, by Benjamini and Hochberg's rule; or each have the level alone.
    time : str, optional
        The column of the day on which each unit arrived. It gives a row for each day, on all the
        data so far, and implies `sequential`. If the arms' shares change over the days, they are
        compared within each period of steady shares, so that a trend cancels.
    sequential, planned_n
        As in `diff_ci`. `planned_n` counts the units of all arms.
    method, confidence_level, alternative, nan_policy, rng, workers
        As in `mean_ci`. "omit" leaves a row out of just the metrics that it lacks.

    Returns
    -------
    Experiment

    Examples
    --------
    >>> import robustci as rci
    >>> sale = [True, False] * 40 + [False, True] * 70 + [False] * 780
    >>> data = {"arm": ["a", "b"] * 500, "sale": sale}
    >>> result = rci.experiment(data, ["sale"], by="arm", control="a")
    >>> result.table.loc[("sale", "b"), "lift"].round(2), result.split_pvalue
    (np.float64(0.75), 1.0)
    """
    wanted, sides = as_metrics(metrics), side_errors(confidence_level, alternative)
    adjustment = ADJUSTMENTS[checks.choice("adjust", adjust, ADJUSTMENTS)]
    looks = as_looks(sequential, planned_n) or (None if time is None else Looks(0.0))
    if by is None:
        raise ValueError("by is None. Name the column of the arms.")
    keys = {"time": time, "within": within, "by": by, "strata": strata}
    source = Source(data, keys, unit, nan_policy, workers)
    grid, units, periods, prepared = prepare(source, wanted, works_from_moments(method))

    arms = grid.keys[ARM]
    sizes, labelled = units.sum(axis=(SEGMENT, STRATUM)), arms.labelled()
    base = locate_control(control, arms.labels, by, sizes.sum(axis=0))
    if np.count_nonzero(sizes.sum(axis=0) * labelled) < 2:
        raise ValueError(f"{by!r} holds no group but the control. Pass the other arms' rows too.")
    if planned_n is not None and periods.number > 1:
        raise ValueError(
            "The groups' shares change over time, and planned_n needs a split that stays the same. "
            "Leave planned_n out: the intervals then hold at every look, and are wider."
        )
    split = planned_shares(allocation, arms.labels, sizes.sum(axis=0).round() * labelled)

    try:
        table = tabulate(grid, units, prepared, base, adjust, method, sides, looks, rng, workers)
    except UnmetNeed:
        raise ValueError(
            f"method is {method!r}, which needs an assumption, and an experiment states none. "
            "Leave method out, or call group_ci with assume."
        ) from None
    reasons = table.attrs["reasons"]
    reasons |= {row: _ASSUMING.sub("", text) for row, text in reasons.items()}
    about = {"control": arms.labels[base], "time": time, "strata": strata, "unit": unit}
    table.attrs |= {name: as_json(label) for name, label in about.items()}
    table.attrs |= {"confidence_level": float(confidence_level), "adjustment": adjustment}
    table.attrs |= {"sequential": looks is not None, "alternative": alternative}
    table.attrs["periods"] = periods.number
    table.attrs["omitted"] = {str(name): count for name, count in source.missing.items() if count}
    notes = {name: metric.notes for name, metric in prepared.items()}
    return Experiment(table, split_pvalue(split), split, notes)
