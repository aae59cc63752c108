"""Whether the groups' sizes fit the allocation, and whether their shares stay the same."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from robustci.data.cells import Cells, Grid
from robustci.data.engines import spread_over
from robustci.data.groups import Groups
from robustci.data.tables import listed
from robustci.experiments.keys import DAY
from robustci.runtime import checks
from robustci.runtime.compiling import Floats, Ints

#: A split is called bad below this p-value, so that one sound experiment in a thousand is.
BAD_SPLIT = 1e-3


def planned_shares(allocation: Any, labels: Any, sizes: Floats) -> dict[Any, tuple[float, float]]:
    """For each group that has a label, its size and the share that it should have."""
    found = {
        label: size for label, size in zip(labels.tolist(), sizes.tolist(), strict=True) if size
    }
    if allocation is None:
        return {label: (size, 1 / len(found)) for label, size in found.items()}
    if not isinstance(allocation, Mapping):
        raise checks.WrongKind(
            f"allocation is {allocation!r:.60}. Pass a dict of each group's share."
        )
    if lacking := [label for label in found if label not in allocation]:
        raise ValueError(f"allocation has no share for {listed(lacking)}. Name every group.")
    shares = {k: checks.positive(f"The share of {k!r}", share) for k, share in allocation.items()}
    return {
        label: (found.get(label, 0), share / sum(shares.values()))
        for label, share in shares.items()
    }


def split_pvalue(split: dict[Any, tuple[float, float]]) -> float:
    """Pearson's test of the sizes against the shares."""
    sizes, shares = np.array(list(split.values())).T
    return _pearson(sizes, shares * sizes.sum(), sizes.size - 1)


class Periods(NamedTuple):
    """Runs of days within which the groups' shares of the arrivals stay the same.

    Where the shares change, a trend in the outcome would pass for an effect. It cancels if the
    groups are compared within each period.
    """

    of_day: Ints

    @classmethod
    def of(cls, sizes: Any) -> Periods:
        """From a row of the groups' sizes for each day, cut at the clearest change until steady."""
        starts, waiting = np.zeros(len(sizes), np.int64), [(0, len(sizes))]
        while waiting:
            first, last = waiting.pop()
            if not _is_steady(sizes[first:last]):
                cut = first + _clearest_change(sizes[first:last])
                starts[cut] = 1
                waiting += [(first, cut), (cut, last)]
        return cls(starts.cumsum())

    @property
    def number(self) -> int:
        return int(self.of_day.max(initial=0)) + 1

    def divide(self, grid: Grid) -> Grid:
        """The grid with each stratum divided into the periods."""
        import pandas as pd

        if self.number == 1:
            return grid
        days, segments, groups, strata = grid.keys
        codes = strata.codes * self.number + self.of_day[days.codes]
        labels = pd.RangeIndex(len(strata.labels) * self.number, name="strata and periods")
        return Grid([days, segments, groups, Groups(codes, labels)])

    def divide_cells(self, cells: Cells, grid: Grid) -> Cells:
        """The cells of the `grid`, as those of the divided one."""
        if self.number == 1:
            return cells
        periods = np.repeat(self.of_day, grid.size // grid.shape[DAY])
        places = np.arange(grid.size) * self.number + periods
        return spread_over(cells, places, self.divide(grid).size)


def _is_steady(sizes: Any) -> bool:
    """Pearson's test needs ten units expected in a cell, so days are pooled, and a group with too
    few units for two such cells is left out.
    """
    sizes = sizes[:, sizes.sum(axis=0) >= 20]
    sizes = sizes[sizes.any(axis=1)]
    if min(sizes.shape) < 2:
        return True
    middles = (np.cumsum(sizes.sum(axis=1)) - sizes.sum(axis=1) / 2) / sizes.sum()
    pools = (middles * min(sizes.sum(axis=0).min() // 10, 20)).astype(int)
    sizes = np.add.reduceat(sizes, np.unique(pools, return_index=True)[1])
    expected = np.outer(sizes.sum(axis=1), sizes.sum(axis=0)) / sizes.sum()
    return _pearson(sizes, expected, (len(sizes) - 1) * (sizes.shape[1] - 1)) >= BAD_SPLIT


def _clearest_change(sizes: Any) -> int:
    """The number of days before the cut into two that has the largest Pearson's statistic."""
    totals, before = sizes.sum(axis=0), sizes.cumsum(axis=0)[:-1]
    share = before.sum(axis=1) / totals.sum()
    squares = ((before - np.outer(share, totals)) ** 2 / totals.clip(1)).sum(axis=1)
    return 1 + int(np.argmax(squares / (share * (1 - share)).clip(1e-12)))


def _pearson(found: Any, expected: Any, freedom: int) -> float:
    from scipy.special import chdtrc

    return float(chdtrc(freedom, ((found - expected) ** 2 / expected).sum())) if freedom else 1.0
