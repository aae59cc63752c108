"""A cap that is a quantile, at daily looks: each day's is that of the data so far."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from robustci.data.cells import Cells, Grid, aggregate
from robustci.experiments.keys import DAY
from robustci.experiments.sources import Rows
from robustci.runtime.compiling import Floats, Ints
from robustci.statistics import Quantile


class DailyCaps(NamedTuple):
    """How a metric's rows, which have the last day's cap, differ under each earlier day's.

    Only the `values` above the least of the `caps` matter. Each belongs to the row
    ``places[owner]``, which may be a unit's total.
    """

    caps: Floats
    values: Floats
    places: Ints
    owners: Ints

    @classmethod
    def of(cls, uncapped: Rows, capped: Rows, quantile: Quantile) -> DailyCaps:
        values = uncapped.columns[0]
        caps = _running_quantile(values, uncapped.grid, quantile)
        whole = ~np.logical_or.reduce([np.isnan(column) for column in uncapped.columns])
        high = places = np.flatnonzero(whole & (values > caps.min()))
        if capped.sizes is not None:
            totals = _unit_cells(capped)
            order = np.argsort(totals)
            places = order[np.searchsorted(totals, _unit_cells(uncapped)[high], sorter=order)]
        return cls(caps, values[high], *np.unique(places, return_inverse=True))

    def outcomes(self, rows: Rows, day: int) -> Floats:
        """The first column of the `rows`, under that day's cap."""
        outcomes = rows.columns[0].copy()
        outcomes[self.places] = self._high(rows, day)
        return outcomes

    def running_cells(self, rows: Rows, workers: int) -> Iterator[Cells]:
        """The cells of all the `rows` up to each day. Only the high ones are summed again."""
        low = rows.columns[0].copy()
        low[self.places] = np.nan
        (cells,) = aggregate(rows.grid, [[low, *rows.columns[1:]]], workers)
        days, *keys = (key._replace(codes=key.codes[self.places]) for key in rows.grid.keys)
        grid, others = Grid(keys), [column[self.places] for column in rows.columns[1:]]
        for day, so_far in enumerate(running(cells, len(self.caps))):
            high = np.where(days.codes <= day, self._high(rows, day), np.nan)
            yield Cells.merging([so_far, *aggregate(grid, [[high, *others]], workers)])

    def _high(self, rows: Rows, day: int) -> Floats:
        then, last = (np.minimum(self.values, self.caps[i]) for i in (day, -1))
        # In this order a lone value is replaced exactly, and ties at the cap stay ties.
        rest = rows.columns[0][self.places] - np.bincount(self.owners, last)
        return rest + np.bincount(self.owners, then)


def running(cells: Cells, days: int) -> Iterator[Cells]:
    """From the `cells` of one day after another, those of all the rows up to each day."""
    size = cells.moments.counts.size // days
    so_far: list[Cells] = []
    for day in range(days):
        so_far = [Cells.merging([*so_far, cells.part(slice(day * size, (day + 1) * size))])]
        yield so_far[0]


def _running_quantile(values: Floats, grid: Grid, quantile: Quantile) -> Floats:
    """Of the values up to each day, or infinity before the first. Only the largest are kept."""
    ordered, starts = grid.keys[DAY].arrange(values)
    days = [day[~np.isnan(day)] for day in np.split(ordered, starts[1:-1])]
    depths = [n and n + 1 - quantile.rank(n) for n in np.cumsum([d.size for d in days]).tolist()]
    caps, largest, most = np.full(len(days), np.inf), np.empty(0), max(depths)
    for i in np.flatnonzero(depths):
        largest = np.append(largest, days[i])
        ranks = [-min(most, largest.size), -depths[i]]
        largest = np.partition(largest, ranks)[ranks[0] :]
        caps[i] = largest[-depths[i]]
    return caps


def _unit_cells(rows: Rows) -> Ints:
    """A number for each row's unit and cell together."""
    assert rows.units is not None
    return rows.units.codes * rows.grid.size + rows.grid.codes
