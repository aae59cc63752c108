"""Each metric's data, as moments in cells or as rows, from a table in memory or from an engine."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any, cast

import numpy as np

from robustci.data.cells import Cells, Grid, aggregate
from robustci.data.engines import Engine, Measure, UnitTotals, require_present, spread_over
from robustci.data.groups import Groups, encode, find_groups
from robustci.data.inputs import Input
from robustci.data.tables import Table, is_lazy, require_column
from robustci.runtime.compiling import Floats, Ints
from robustci.statistics import Quantile


@dataclass
class Rows:
    """One metric's columns: its outcome, any denominator, and any covariates with indicators.

    If the rows are units' totals, `sizes` says how many of the table's rows each stands for, and
    is the denominator of a metric that has no other.
    """

    grid: Grid
    columns: list[Floats]
    units: Groups | None = None
    sizes: Floats | None = None


@dataclass
class Source:
    """The user's table, and by their roles the `keys` that cut it into cells, or None."""

    data: Any
    keys: dict[str, Hashable | None]
    unit: Hashable | None
    nan_policy: str
    workers: int
    #: How many values each column that was read lacks; those of booleans; those of durations.
    missing: dict[Hashable, int] = field(default_factory=dict)
    booleans: set[Hashable] = field(default_factory=set)
    durations: set[Hashable] = field(default_factory=set)

    def __post_init__(self) -> None:
        self.engine = Engine(self.data) if is_lazy(self.data) else None
        #: The rows that are in memory, their grid, and their columns by name and cap.
        self.table = None if self.engine else Table(self.data)
        self.grid: Grid | None = None
        self.units: Groups | None = None
        self.read: dict[tuple[Hashable, float | None], Floats] = {}
        self.names = self.engine.schema.names() if self.engine else self.table.names  # type: ignore[union-attr]
        roles = self.keys | {"unit": self.unit}
        for role, name in roles.items():
            if name is not None:
                require_column(self.names, name, role)
        self.label_names = [name for name in dict.fromkeys(roles.values()) if name is not None]

    def can_sum(self, measure: Measure) -> bool:
        """Whether an engine can aggregate it. Its columns must exist."""
        roles = [(measure.value, "value"), *((name, "per") for name in measure.required[1:])]
        roles += [(name, "A covariate") for name in measure.covariates]
        for name, role in roles:
            require_column(self.names, name, role)
        return self.engine is not None and all(self.engine.can_sum(*pair) for pair in roles)

    def quantile(self, name: Hashable, quantile: Quantile) -> float:
        """Of one column's values, over all the groups."""
        if self.can_sum(Measure(name)) and self.engine:
            return self.engine.upper_quantile(name, quantile.rank)
        values = self._column(self._in_memory([Measure(name)])[0], name)
        values = values[~np.isnan(values)]
        return float(quantile.value(values)) if values.size else np.inf

    def cells(self, measures: Sequence[Measure]) -> tuple[Grid, Any, list[Cells]]:
        """The grid, its cells' numbers of rows, and the cells of each measure."""
        if self.engine is None:
            grid = self._in_memory([])[1]
            columns = [self.rows(measure).columns for measure in measures]
            cells = aggregate(grid, columns, self.workers)
            if cells and not any(self.missing.values()):  # Then they have counted all the rows.
                return grid, cells[0].moments.counts.reshape(grid.shape), cells
            return grid, grid.totals(), cells
        summed = self.engine.aggregate(self.label_names, measures)
        self._note(measures, summed.missing)
        grid = self._grid(summed.keys)
        cells = [spread_over(found, grid.codes, grid.size) for found in summed.cells]
        return grid, grid.totals(summed.rows), cells

    def rows(self, measure: Measure) -> Rows:
        """Its columns, in memory. The covariates of units are filled later, once averaged."""
        table, grid = self._in_memory([measure])
        columns = [self._column(table, measure.value, measure.cap)]
        columns += [self._column(table, name) for name in measure.required[1:]]
        require_present(self.missing, measure.required, self.nan_policy)
        covariates = [self._column(table, name) for name in measure.covariates]
        if self.unit is not None:
            return Rows(grid, columns + covariates, self.units)
        lacking = [self.missing[name] > 0 for name in measure.covariates]
        return Rows(grid, columns + _filled(covariates, lacking))

    def unit_totals(self, measures: Sequence[Measure]) -> tuple[Grid, Groups, list[Rows]]:
        """A row for each unit in each cell: the grid and the units of those, and each measure's."""
        if self.engine and all(map(self.can_sum, measures)):
            labels, found, missing = self.engine.unit_totals(self.label_names, measures)
            self._note(measures, missing)
            grid, units = self._grid(labels), find_groups(labels, self.unit, "unit")
        else:
            grid, units, found = self._unit_totals_in_memory(measures)
        return grid, units, [_as_rows(totals, grid, units) for totals in found]

    def _unit_totals_in_memory(
        self, measures: Sequence[Measure]
    ) -> tuple[Grid, Groups, list[UnitTotals]]:
        grid, units = self._in_memory(measures)[1], cast(Groups, self.units)
        pairs = encode(units.codes * grid.size + grid.codes)  # Of a unit and a cell.
        unit_codes, cells = np.divmod(pairs.labels.to_numpy(np.int64), grid.size)
        key_codes: Any = np.unravel_index(cells, grid.shape)
        keys = [key._replace(codes=c.copy()) for key, c in zip(grid.keys, key_codes, strict=True)]
        sizes = np.bincount(pairs.codes).astype(np.float64)
        totals = [
            _totals(self.rows(m).columns, len(m.required), pairs.codes, sizes) for m in measures
        ]
        return Grid(keys), units._replace(codes=unit_codes), totals

    def _in_memory(self, measures: Sequence[Measure]) -> tuple[Table, Grid]:
        """A table with the labels and those measures' columns, fetched if need be, and its grid."""
        if self.engine:
            names = [name for m in measures for name in m.columns]
            if self.table is None or not set(names) <= set(self.table.names):
                self.table = self.engine.fetch(
                    [*self.label_names, *names], f"The metric on {names[0]!r}"
                )
                self.grid, self.read = None, {}  # The rows may come in another order.
        assert self.table is not None
        if self.grid is None:
            self.grid = self._grid(self.table)
            self.units = None if self.unit is None else find_groups(self.table, self.unit, "unit")
        return self.table, self.grid

    def _grid(self, table: Table) -> Grid:
        found = {
            role: find_groups(table, name, role)
            for role, name in self.keys.items()
            if name is not None
        }
        whole = Groups(np.broadcast_to(np.int64(0), len(table)), range(1))
        return Grid([found.get(role, whole) for role in self.keys])

    def _column(self, table: Table, name: Hashable, cap: float | None = None) -> Floats:
        if (name, None) not in self.read:
            column = Input(table.column(name, "value"), str(name), None)
            self.missing[name] = column.count_missing()
            self.read[name, None] = column.values / 1e9 if column.duration else column.values
            if column.boolean:
                self.booleans.add(name)
            if column.duration:
                self.durations.add(name)
        if cap is not None and (name, cap) not in self.read:
            self.read[name, cap] = np.minimum(self.read[name, None], cap)
        return self.read[name, cap]

    def _note(self, measures: Sequence[Measure], missing: dict[Hashable, int]) -> None:
        """Record what the engine found, as `_column` does for rows in memory."""
        self.missing |= missing
        for measure in measures:
            require_present(missing, measure.required, self.nan_policy)
            if self.engine and self.engine.is_boolean(measure.value):
                self.booleans.add(measure.value)


def _filled(covariates: list[Floats], lacking: list[bool]) -> list[Floats]:
    """Those that are `lacking` values get their mean there, and an indicator after them all."""
    filled, indicators = list(covariates), []
    for i in np.flatnonzero(lacking):
        missing = np.isnan(covariates[i])
        filled[i] = np.where(
            missing, 0.0 if missing.all() else covariates[i][~missing].mean(), covariates[i]
        )
        indicators.append(missing.astype(np.float64))
    return filled + indicators


def _totals(columns: list[Floats], required: int, units: Ints, sizes: Floats) -> UnitTotals:
    """Over the rows that have all of the first `required` columns. The others are covariates.

    `units` has each row's unit, and `sizes` each unit's number of rows.
    """
    counted = ~np.logical_or.reduce([np.isnan(column) for column in columns[:required]])

    def count(rows: Any) -> Any:
        return sizes if rows.all() else np.bincount(units, rows, sizes.size)

    def total(column: Floats, rows: Any) -> Any:
        return np.bincount(units, column if rows.all() else np.where(rows, column, 0), sizes.size)

    def mean(column: Floats) -> Floats:
        present = counted & ~np.isnan(column)
        with np.errstate(invalid="ignore"):
            return total(column, present) / count(present)

    totals = [total(column, counted) for column in columns[:required]]
    return UnitTotals(count(counted), totals, [mean(column) for column in columns[required:]])


def _as_rows(found: UnitTotals, grid: Grid, units: Groups) -> Rows:
    """A unit's row has its total, its denominator and its covariates. An empty unit has NaN."""
    sizes, totals, covariates = found
    outcome = np.where(sizes > 0, totals[0], np.nan)
    denominator = totals[1] if len(totals) > 1 else sizes
    lacking = [bool(np.isnan(column[sizes > 0]).any()) for column in covariates]
    return Rows(grid, [outcome, denominator, *_filled(covariates, lacking)], units, sizes)
