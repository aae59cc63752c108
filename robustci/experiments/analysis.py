"""From an experiment's table to each metric's groups, with notes on what was done to them."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, cast

import numpy as np

from robustci.data.cells import Cells, Grid, aggregate
from robustci.data.engines import Measure
from robustci.experiments.adjusting import Columns
from robustci.experiments.arms import Arms, from_cells, from_rows
from robustci.experiments.capping import DailyCaps, running
from robustci.experiments.keys import (
    ARM,
    DAY,
    SEGMENT,
    STRATUM,
    check_days,
    check_units,
    count_units,
    require_apart,
)
from robustci.experiments.metric import Metric
from robustci.experiments.regression import prediction
from robustci.experiments.sources import Rows, Source
from robustci.experiments.split import Periods
from robustci.statistics import MEAN, Quantile, Ratio, Statistic, as_statistic

#: With less than this share of the outcome's variance left, its residuals are summed in its place.
_PREDICTED = 1e-4


class Prepared(NamedTuple):
    """One metric, ready to be bounded."""

    statistic: Statistic
    boolean: bool
    arms: Iterator[Arms]
    #: Each cell's number of the table's rows, if the arms count units.
    sizes: Any
    notes: list[str]


def prepare(
    source: Source, metrics: dict[Any, Metric], from_moments: bool
) -> tuple[Grid, Any, Periods, dict[Any, Prepared]]:
    """The grid, its units by cell, its periods, and each metric, `from_moments` where it can be.

    The periods count as strata, unless the days already do.
    """
    measures = {name: _measure(source, metric) for name, metric in metrics.items()}
    means = [k for k, m in metrics.items() if as_statistic(m.statistic) is MEAN]
    if not from_moments and (adjusted := [k for k in means if metrics[k].covariates]):
        raise ValueError(
            f"{adjusted[0]!r} has covariates, which only skew-adjusted and t take. "
            "Leave method out."
        )
    summed = means if from_moments else []
    cells: dict[Any, Cells] = {}
    rows: dict[Any, Rows] = {}
    if source.unit is None:
        direct = [k for k in summed if source.can_sum(measures[k]) or not source.engine]
        grid, units, found = source.cells([measures[k] for k in direct])
        cells = dict(zip(direct, found, strict=True))
    else:
        grid, labels, totals = source.unit_totals([measures[k] for k in summed])
        rows, units = dict(zip(summed, totals, strict=True)), count_units(grid, labels)
        check_units(grid, labels, source)
    if (time := source.keys["time"]) is not None:
        check_days(source, grid.keys[DAY], time)
    found_periods = Periods.of(units.sum(axis=(SEGMENT, STRATUM))[:, grid.keys[ARM].labelled()])
    periods = Periods(0 * found_periods.of_day) if source.keys["strata"] == time else found_periods
    cells = {name: periods.divide_cells(each, grid) for name, each in cells.items()}
    grid = periods.divide(grid)

    def rows_of(measure: Measure, totals: Rows | None = None) -> Rows:
        found = totals or source.rows(measure)
        return replace(found, grid=periods.divide(found.grid))

    def prepared(name: Any) -> Prepared:
        metric, measure, caps = metrics[name], measures[name], None
        own = rows_of(measure, rows[name]) if name in rows else None
        if isinstance(metric.cap, str) and grid.shape[DAY] > 1:
            own, quantile = own or rows_of(measure), cast(Quantile, as_statistic(metric.cap))
            caps = DailyCaps.of(rows_of(Measure(measure.value, measure.per, ())), own, quantile)
        plain = measure.per is None and not measure.covariates and grid.shape[STRATUM] == 1
        statistic: Statistic = MEAN
        rank = len(measure.covariates)
        if name in summed and not (name in rows and plain):
            if own and own.units:
                remedy = "Give each unit one group"
                require_apart(own.units, grid.keys[ARM], "in two groups", remedy)
            fetch = (lambda own=own: own) if own else partial(rows_of, measure)
            arms, rank = _through_cells(source, measure, cells.get(name), fetch, caps, grid)
        else:
            own = own or rows_of(measure)
            statistic = as_statistic(metric.statistic, [measure.value in source.booleans])
            statistic = statistic if measure.per is None else Ratio()
            arms = from_rows(own, statistic, caps)
        boolean = measure.value in source.booleans and measure.per is None and measure.cap is None
        boolean &= plain or source.unit is None or name not in summed  # Or it is a ratio of totals.
        sizes = grid.totals(own.sizes) if own and own.sizes is not None else None
        return Prepared(statistic, boolean, arms, sizes, _notes(source, metric, measure, rank))

    return grid, units, found_periods, {name: prepared(name) for name in metrics}


def _measure(source: Source, metric: Metric) -> Measure:
    measure = Measure(metric.value, metric.per, metric.covariates)
    source.can_sum(measure)
    if isinstance(metric.cap, str):
        quantile = cast(Quantile, as_statistic(metric.cap))
        return measure._replace(cap=source.quantile(metric.value, quantile))
    return measure._replace(cap=None if metric.cap is None else float(metric.cap))


def _through_cells(
    source: Source,
    measure: Measure,
    cells: Cells | None,
    fetch: Callable[[], Rows],
    caps: DailyCaps | None,
    grid: Grid,
) -> tuple[Iterator[Arms], int]:
    """Its arms, and how many of its covariates are neither constant nor collinear."""
    ratio = measure.per is not None or source.unit is not None
    rows = None
    if cells is None:
        rows = fetch()
        (cells,) = aggregate(rows.grid, [rows.columns], source.workers)
    outcome = np.zeros(cells.moments.centres.shape[1])
    outcome[0], rank = 1.0, 0
    if outcome.size > 1:
        slopes, left, rank = prediction(cells.moments)
        # The other columns, a denominator and indicators of missing values, are no covariates.
        others = outcome.size - 1 - len(measure.covariates)
        rank -= others - (ratio and not cells.moments.scales[:, 1].any())
        if left < _PREDICTED:
            rows = rows or fetch()
            residuals = rows.columns[0] - slopes @ np.array(rows.columns[1:])
            rows = replace(rows, columns=[residuals, *rows.columns[1:]])
            (refitted,) = aggregate(rows.grid, [rows.columns], source.workers)
            cells, outcome[1:] = cells._replace(moments=refitted.moments), slopes
    boolean = measure.value in source.booleans and not ratio and measure.cap is None
    if caps:
        looks = caps.running_cells(rows or fetch(), source.workers)
    else:
        looks = running(cells, grid.shape[DAY])
    return from_cells(looks, grid, Columns(outcome, ratio), boolean), rank


def _notes(source: Source, metric: Metric, measure: Measure, rank: int) -> list[str]:
    """What a reader must know of the metric, as phrases that follow "It is"."""
    notes = []
    if (statistic := as_statistic(metric.statistic)) is not MEAN:
        notes.append(f"the {statistic.name} of {metric.value}")
    if measure.per is not None:
        notes.append(f"the total of {measure.value} over that of {measure.per}")
    if source.durations & set(measure.required):
        notes.append("in seconds")
    if measure.cap is not None:
        which = f", the {metric.cap} of all groups" * isinstance(metric.cap, str)
        notes.append(f"capped at {measure.cap:,.6g}{which}")
    if measure.covariates:
        notes.append(f"adjusted for {', '.join(map(str, measure.covariates))}")
        if rank < len(measure.covariates):
            notes[-1] += " (where a covariate is constant or collinear, it adds nothing)"
    for name in (*measure.required, *measure.covariates):
        if count := source.missing.get(name):
            fate = "without" if name in measure.required else "with the mean for"
            notes.append(f"{fate} {count:,} missing values of {name}")
    return notes
