"""An experiment's table: every metric's groups, with the error shared among all the comparisons."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from robustci.data.cells import Grid
from robustci.data.frames import Reasons, as_frame
from robustci.experiments.analysis import Prepared
from robustci.experiments.arms import Arms
from robustci.experiments.keys import ARM, DAY, SEGMENT, STRATUM
from robustci.inference.group_table import GroupTable
from robustci.inference.looks import Looks
from robustci.inference.plan import Sides, assumptions_for
from robustci.runtime.compiling import Floats
from robustci.runtime.random import Seed

if TYPE_CHECKING:
    import pandas as pd

ADJUSTMENTS = {"family": "bonferroni", "fdr": "benjamini-hochberg", "none": "none"}


class Part(NamedTuple):
    """The rows of one metric, segment and day."""

    metric: int
    arms: Arms
    table: GroupTable


def tabulate(
    grid: Grid,
    units: Any,
    metrics: dict[Any, Prepared],
    base: int,
    adjust: str,
    method: Any,
    sides: Sides,
    looks: Looks | None,
    rng: Seed,
    workers: int,
) -> pd.DataFrame:
    """`units` holds the number in each cell of the `grid`, and `base` is the control's position."""
    # Every look counts the comparisons that the last one makes, so that its level stays the same.
    in_segments, labelled = units.sum(axis=(DAY, STRATUM)), grid.keys[ARM].labelled()
    compared = (in_segments > 0) & (in_segments[:, [base]] > 0) & labelled
    compared[:, base] = False
    tests = max(len(metrics) * int(compared.sum()), 1)
    so_far = np.cumsum(units.sum(axis=(SEGMENT, ARM, STRATUM)))
    days: list[list[Part]] = [[] for _ in so_far]
    for m, metric in enumerate(metrics.values()):
        known = assumptions_for(None, metric.boolean)
        sizes = None if metric.sizes is None else metric.sizes.sum(axis=STRATUM).cumsum(axis=0)
        for arms in metric.arms:
            now = looks and looks._replace(units=max(float(so_far[arms.day]), 1.0))
            table = GroupTable(
                arms.raw, metric.statistic, None, known, method, sides, now, rng, workers
            )
            table.adjusted, table.stratified = arms.adjusted, arms.stratified
            table.add_own()
            if sizes is not None:
                table.columns["n"] = sizes[arms.day, arms.segment].astype(np.int64)
            days[arms.day].append(Part(m, arms, table))

    for parts in days:
        share, pvalues = 1.0 if adjust == "none" else tests, None
        if adjust == "fdr":
            each = [part.table.pvalues(base) for part in parts]
            share, pvalues = _false_discoveries(
                np.array(each), compared[[p.arms.segment for p in parts]], sides
            )
        for i, (_, arms, table) in enumerate(parts):
            table.add_comparisons(base, compared[arms.segment], share)
            if pvalues is not None:
                table.columns["pvalue"] = pvalues[i]
            table.columns["adjustment"] = ADJUSTMENTS[adjust]
            _explain(table, arms, base, in_segments[arms.segment])
            table.explain_unlabelled(labelled)
    return _frame([part for parts in days for part in parts], grid, list(metrics))


def _false_discoveries(pvalues: Any, compared: Any, sides: Sides) -> tuple[float, Floats]:
    """Benjamini and Hochberg's (1995) p-values, and into how many shares the error is cut.

    With ``R`` discoveries among ``m`` tests, intervals with ``R/m`` of the error leave out 0 just
    for those (Benjamini and Yekutieli 2005).
    """
    found = pvalues[compared]
    order = np.argsort(-found)
    found[order] = np.minimum.accumulate(found[order] * found.size / np.arange(found.size, 0, -1))
    adjusted = np.full(pvalues.shape, np.nan)
    adjusted[compared] = found.clip(max=1)
    discoveries = int((found < sides.alpha * (sides.lower + sides.upper)).sum())
    return max(found.size, 1) / max(discoveries, 1), adjusted


def _explain(table: GroupTable, arms: Arms, base: int, sizes: Any) -> None:
    table.reasons |= arms.reasons
    others = [j for j in np.flatnonzero(sizes).tolist() if j != base and j not in arms.reasons]
    if sizes[base] == 0 or base in arms.reasons:
        cause = arms.reasons.get(base, "There are no values in this segment. Gather some.")
        table.reasons |= dict.fromkeys(others, f"In the control: {cause}")


def _frame(parts: list[Part], grid: Grid, names: list[Any]) -> pd.DataFrame:
    """Parts come by day, metric and segment. Rows go by metric, group, segment and day."""
    import pandas as pd

    days, segments, groups, _ = grid.shape
    order = (
        np.arange(len(parts) * groups)
        .reshape(days, len(names), segments, groups)
        .transpose(1, 3, 2, 0)
    )
    columns: dict[str, Any] = {}
    for name, first in parts[0].table.columns.items():
        each = [part.table.columns[name] for part in parts]
        if not isinstance(first, str):
            columns[name] = np.concatenate(each)[order.ravel()]
        elif len(set(each)) > 1:
            columns[name] = np.repeat(np.array(each, object), groups)[order.ravel()]
        else:
            columns[name] = first
    levels = [
        pd.Index(names, name="metric", tupleize_cols=False),
        *(grid.keys[i].labels for i in (ARM, SEGMENT, DAY)),
    ]
    shown = [i for i, level in enumerate(levels) if not isinstance(level, range)]
    codes = np.indices(order.shape).reshape(4, -1)
    index = pd.MultiIndex(
        [levels[i] for i in shown],
        codes[shown],
        names=[levels[i].name for i in shown],
        verify_integrity=any(levels[i].hasnans for i in shown),
    )
    frame = as_frame(columns, index)
    places = np.argsort(order.ravel())
    reasons = {
        places[i * groups + j]: text
        for i, part in enumerate(parts)
        for j, text in part.table.reasons.items()
    }
    frame.attrs["reasons"] = Reasons((index[row], reasons[row]) for row in sorted(reasons))
    return frame
