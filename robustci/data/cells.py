"""A table's rows, cut into cells by some columns of labels, and each cell's moments."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from robustci.bounds.comoments import terms
from robustci.data.aggregates import Aggregates
from robustci.data.groups import Groups
from robustci.data.moments import Moments
from robustci.data.samples import Samples
from robustci.runtime.compiling import Floats, Ints, Matrix, MatrixOut, entry
from robustci.runtime.tasks import for_each, require_memory

_MOST_CELLS = 10**7
#: Rows that are sorted and summed at a time, so that they stay in the cache.
_CHUNK = 1 << 16
#: For so few, a pass for each cell beats a counting sort, whose counters wait on one another.
_FEW_CELLS = 4


class Grid:
    """Every combination of some `keys`' labels is a cell. The last key varies fastest."""

    def __init__(self, keys: Sequence[Groups]) -> None:
        self.keys, self.shape = keys, tuple(len(key.labels) for key in keys)
        self.size = math.prod(self.shape)
        if self.size > _MOST_CELLS:
            counts = " × ".join(
                f"{len(k.labels):,} of {k.labels.name!r}" for k in keys if len(k.labels) > 1
            )
            raise ValueError(
                f"{counts} are past the limit of {_MOST_CELLS:,} cells. Pass fewer labels."
            )
        first, *others = [key for key in keys if len(key.labels) > 1] or keys[:1]
        self.codes = np.ascontiguousarray(first.codes)
        for key in others:
            self.codes = self.codes * len(key.labels) + key.codes

    def totals(self, amounts: Floats | None = None) -> Any:
        """Each cell's number of rows, or its total of their `amounts`."""
        return np.bincount(self.codes, amounts, self.size).reshape(self.shape)


class Cells(NamedTuple):
    """Each cell's moments of some columns, and its numbers of negative and of positive values.

    Those `signs` are of the first column.
    """

    moments: Moments
    signs: Matrix

    @classmethod
    def merging(cls, parts: Sequence[Cells]) -> Cells:
        """From the same cells of several parts of the rows."""
        if len(parts) == 1:
            return parts[0]
        moments = Moments.stacked([part.moments for part in parts]).merged(len(parts))
        return cls(moments, np.sum([part.signs for part in parts], axis=0))

    def part(self, cells: Any) -> Cells:
        return Cells(self.moments[cells], self.signs[cells])

    def placed(self, places: Ints, size: int) -> Cells:
        """These cells at their `places` among `size`, of which the others are empty."""

        def spread(some: Any) -> Any:
            whole = np.zeros((size, *some.shape[1:]))
            whole[places] = some
            return whole

        return Cells(Moments(*map(spread, vars(self.moments).values())), spread(self.signs))

    def as_samples(self, summary: MatrixOut, boolean: bool) -> Aggregates:
        """The cells as samples with that `summary`."""
        return Aggregates(summary, self.signs.min(axis=1) > 0, self.signs.sum(axis=1), boolean)


def aggregate(grid: Grid, measures: Sequence[Sequence[Floats]], workers: int) -> list[Cells]:
    """The cells of each list of columns, without the rows in which any of its columns is NaN."""
    widths = sum(len(terms(len(columns))) for columns in measures)
    step = max(_CHUNK, 4 * grid.size * widths)
    firsts = range(0, max(grid.codes.size, 1), step)
    require_memory(
        32 * len(firsts) * grid.size * widths, "This table", "Pass fewer labels or covariates."
    )
    parts: dict[int, list[Cells]] = {}

    def sum_up(first: int) -> None:
        rows = slice(first, first + step)
        order, starts = _sort_order(grid.codes[rows], grid.size)
        distinct = {id(column): column for columns in measures for column in columns}
        gathered = {
            key: Samples(column[rows].take(order), starts) for key, column in distinct.items()
        }
        parts[first] = [
            _cells([gathered[id(column)] for column in columns]) for columns in measures
        ]

    for_each(sum_up, firsts, workers)
    return [Cells.merging([parts[first][m] for first in firsts]) for m in range(len(measures))]


def _cells(columns: list[Samples]) -> Cells:
    if not all(column.finite for column in columns):
        whole = ~np.logical_or.reduce([np.isnan(column.values) for column in columns])
        sizes = columns[0].count(whole).astype(np.int64)
        columns = [Samples.of_sizes(column.values[whole], sizes) for column in columns]
    return Cells(Moments.of(columns), _signs(*columns[0].segments()))


@entry
def _sort_order(codes: Ints, count: int) -> tuple[Ints, Ints]:
    """The rows, cell after cell, and where each cell starts."""
    starts, order = np.zeros(count + 1, np.int64), np.empty(codes.size + 1, np.int64)
    if count <= _FEW_CELLS:
        found = 0
        for cell in range(count):
            for i in range(codes.size):
                order[np.uint64(found)] = i
                found += codes[i] == cell
            starts[cell + 1] = found
        return order[:-1], starts
    for code in codes:
        starts[np.uint64(code + 1)] += 1
    starts = np.cumsum(starts)
    places = starts.copy()
    for i in range(codes.size):
        code = np.uint64(codes[i])
        order[np.uint64(places[code])] = i
        places[code] += 1
    return order[:-1], starts


@entry
def _signs(values: Floats, starts: Ints) -> MatrixOut:
    out = np.empty((starts.size - 1, 2))
    for j in range(len(out)):
        x, negative, positive = values[starts[j] : starts[j + 1]], 0, 0
        for i in range(x.size):
            negative, positive = negative + (x[i] < 0), positive + (x[i] > 0)
        out[j, 0], out[j, 1] = negative, positive
    return out
