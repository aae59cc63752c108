"""`group_ci`: one table of intervals, and of comparisons with a control."""

from __future__ import annotations

from collections.abc import Hashable
from typing import TYPE_CHECKING, Any

from robustci.assumptions import Assume
from robustci.data.frames import Reasons, as_frame, as_json
from robustci.data.groups import locate_control
from robustci.inference.group_table import GroupTable
from robustci.inference.looks import as_looks
from robustci.inference.plan import side_errors, works_from_moments
from robustci.inference.read_groups import read_groups
from robustci.inference.sampling import Sampling
from robustci.methods import Method
from robustci.runtime import checks
from robustci.runtime.random import Seed

if TYPE_CHECKING:
    import pandas as pd


def group_ci(
    data: Any,
    value: Hashable | list[Hashable],
    *,
    by: Hashable | list[Hashable] | None = None,
    control: Any = None,
    statistic: Any = "mean",
    weights: Hashable | None = None,
    counts: Hashable | None = None,
    strata: Hashable | list[Hashable] | None = None,
    unit: Hashable | list[Hashable] | None = None,
    serial: bool = False,
    simultaneous: bool = True,
    sequential: bool = False,
    planned_n: int | None = None,
    assume: Assume = None,
    method: str | Method | None = None,
    confidence_level: float = 0.95,
    alternative: str = "two-sided",
    nan_policy: str = "raise",
    rng: Seed = None,
    workers: int = -1,
) -> pd.DataFrame:
    """Each group's interval and, against a control, the difference and the lift.

    Parameters
    ----------
    data : pandas, polars or pyarrow table, or dict of columns
        Or a lazy table, as for `experiment`, whose engine then does the summing.
    value : str or list of str
        The column of values, or the columns of a statistic that takes several.
    by : str or list of str, optional
        The column of group labels. Rows with no label, and an unused category, each get a row of
        the table, and take no part in the comparisons.
    control : label, optional
        The group that the others are compared with, as by `diff_ci`.
    statistic : str, robustci.statistics.Statistic or function
        As in `statistic_ci`.
    weights, counts, strata : str, optional
        Columns, with the meanings that they have in `mean_ci`.
    serial : bool
        Whether each group's rows are a stationary series, in order.
    unit : str, optional
        The column that names whose row it is. One unit's rows may depend on each other. The
        estimate is still that of the rows, and the intervals are asymptotic. A unit may stand in
        several groups, as when models are compared on the same items.
    simultaneous : bool
        Whether the comparisons hold all together, by Bonferroni's inequality. Each group's own
        interval stays at the stated level.
    sequential, planned_n
        As in `diff_ci`, for the comparisons. `planned_n` counts the units of all groups. Each
        group's own interval then holds at every look too.
    assume, method, confidence_level, alternative, nan_policy, rng, workers
        As in `mean_ci`.

    Returns
    -------
    pandas.DataFrame
        Indexed by group, with ``n``, ``estimate``, ``low``, ``high``, ``method`` and ``guarantee``.
        A control adds ``diff``, ``diff_low``, ``diff_high``, ``lift``, ``lift_low``, ``lift_high``,
        ``pvalue``, ``adjustment`` and ``diff_guarantee``. Lift is the difference over the size of
        the control's mean, and is asymptotic. ``attrs["omitted"]`` counts the rows left out, and
        ``attrs["reasons"]`` says why each group with an unbounded end has one.

    Examples
    --------
    >>> import robustci as rci
    >>> table = {"arm": ["a"] * 200 + ["b"] * 200, "sale": [True] * 15 + [False] * 385}
    >>> rci.group_ci(table, "sale", by="arm", control="b").loc["a", "diff_low"].round(4)
    np.float64(0.0459)
    """
    sides, looks = side_errors(confidence_level, alternative), as_looks(sequential, planned_n)
    simultaneous = checks.flag("simultaneous", simultaneous)
    names = Sampling(weights, counts, strata, unit, serial)
    summed = not assume and works_from_moments(method)
    found = read_groups(data, value, by, statistic, names, assume, nan_policy, summed)
    groups, rows, what = found.groups, found.rows, found.statistic
    result = GroupTable(
        rows, what, assume, found.known, method, sides, looks, rng, workers, found.duration
    )
    result.add_own()
    attrs = {
        "value": as_json(tuple(value) if isinstance(value, list) else value),
        "statistic": what.name,
    }
    attrs |= {"confidence_level": float(confidence_level), "omitted": found.omitted}
    attrs |= {"control": None, "adjustment": None, "comparison_guarantee": None}

    if control is not None:
        base, labelled = locate_control(control, groups.labels, by, rows.sizes), groups.labelled()
        compared = (rows.sizes > 0) & labelled
        compared[base] = False
        tests = max(int(compared.sum()), 1) if simultaneous else 1
        result.add_comparisons(base, compared, tests, found.recentred(base))
        adjustment = "bonferroni" if simultaneous else "none"
        attrs["adjustment"] = result.columns["adjustment"] = adjustment
        attrs["comparison_guarantee"] = result.columns["diff_guarantee"]
        attrs["control"] = as_json(groups.labels[base])
        result.explain_unlabelled(labelled)

    frame = as_frame(result.columns, groups.labels)
    labels = groups.labels[list(result.reasons)].tolist() if result.reasons else []
    frame.attrs = attrs | {"reasons": Reasons(zip(labels, result.reasons.values(), strict=True))}
    return frame
