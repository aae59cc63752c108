"""Any statistic's values on resamples of one sample, under any design, in bounded memory."""

from __future__ import annotations

import functools
import math
import time
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from robustci.bounds.moments import SKEWNESS, moments
from robustci.data.samples import Samples
from robustci.methods.observations import Observations, Query
from robustci.methods.replicates import Replicates
from robustci.runtime.compiling import Floats, Ints
from robustci.runtime.random import subkey
from robustci.runtime.tasks import stop_if_cancelled
from robustci.statistics import Statistic

#: The values that are resampled at a time, and the blocks that a jackknife leaves out in turn.
_BATCH, _BLOCKS = 1 << 16, 200
#: The resamples that give one resample's standard error, for a statistic with no influence values.
INNER = 25
#: The seconds that one call may be heading for, and after how many its pace is judged.
MOST_SECONDS, _TRIAL_SECONDS = 3600, 2


class Budget:
    """Stops a call whose `total` resamples, at their pace so far, would take too long."""

    def __init__(self, total: int, statistic: Statistic) -> None:
        self.total, self.done, self.statistic = total, 0, statistic
        self.start = time.perf_counter()

    def spend(self, count: int) -> None:
        self.done += count
        elapsed = time.perf_counter() - self.start
        if elapsed > _TRIAL_SECONDS and (needed := elapsed * self.total / self.done) > MOST_SECONDS:
            raise ValueError(
                f"{self.total:,} resamples of the {self.statistic.name} would take about "
                f"{needed / 3600:.1f} hours, past the limit of one. To make fewer, or to wait for "
                "them, name their number, as method=robustci.methods.JackknifeBootstrap(199)."
            )


class StatisticReplicates(Replicates):
    """Each resample is drawn as the design says, and the statistic is evaluated on it."""

    def __init__(
        self, data: Observations, query: Query, count: int, studentised: bool, budget: Budget | None
    ) -> None:
        data.design = data.design.tuned_to(data.columns)
        self.data, self.statistic = data, query.statistic
        self.rng = np.random.default_rng(int(subkey(query.key, 0)))
        self.estimate, self.scale = float(data.estimates(self.statistic)[0]), 1.0
        self.columns = [column[0] for column in data.columns]
        self.deviations, self.errors = np.empty((2, count))
        done = 0
        for batch in self._batches(data, count, first=3):
            part, done = slice(done, done + len(batch)), done + len(batch)
            self.deviations[part] = values_on(self.statistic, data, batch) - self.estimate
            if studentised:
                self.errors[part] = [self._error(data.resampled(rows)) for rows in batch]
            if budget:
                budget.spend(len(batch))
        self.error = self._error(data, 8 * INNER) if studentised else math.nan
        self.tie = 2.0**-46 * abs(self.estimate)

    @functools.cached_property
    def jackknife(self) -> Samples:  # type: ignore[override]
        """The pieces of its pseudo-values, or else those of leaving out each block of rows."""
        if self.statistic.smooth:
            return self.data.pieces(self.statistic)
        blocks = self.data.design.blocks(self.columns[0].size, _BLOCKS, self.rng)
        count = int(blocks.max()) + 1
        if count < 2:
            return Samples.of_vector(np.zeros(1))
        sizes, step, values = np.bincount(blocks), max(1, _BATCH // blocks.size), []
        for size in np.unique(sizes):  # Blocks of one size leave the rows of a matrix.
            alike = np.flatnonzero(sizes == size)
            for first in range(0, alike.size, step):
                stop_if_cancelled()
                kept = blocks != alike[first : first + step, None]
                rests = np.broadcast_to(np.arange(blocks.size), kept.shape)[kept]
                values.append(values_on(self.statistic, self.data, rests.reshape(len(kept), -1)))
        without = np.concatenate(values)
        return Samples.of_vector(np.nan_to_num((count - 1) * (self.estimate - without)))

    def acceleration(self) -> float:
        return self.jackknife.summary[SKEWNESS, 0] / (6 * math.sqrt(self.jackknife.sizes[0]))

    def _batches(
        self, data: Observations, count: int, first: int = _BATCH
    ) -> Iterator[Sequence[Ints]]:
        """They grow from the size `first`, so that a slow statistic is soon seen to be slow."""
        n, size = int(data.sizes[0]), first
        while count:
            stop_if_cancelled()
            size = min(size, max(1, _BATCH // n), count)
            yield data.design.resample(n, size, self.rng)
            count, size = count - size, size * 25

    def _error(self, data: Observations, count: int = INNER) -> float:
        if self.statistic.smooth:
            pieces = data.pieces(self.statistic)
            return pieces.sds[0] / math.sqrt(pieces.sizes[0])
        inner = [values_on(self.statistic, data, batch) for batch in self._batches(data, count)]
        return moments(np.concatenate(inner))[1]


def values_on(statistic: Statistic, data: Observations, resamples: Any) -> Floats:
    """The statistic of one sample's rows, for each list of rows in `resamples`."""
    columns, weights = [column[0] for column in data.columns], data.design.weights

    def value(rows: Ints) -> Any:
        if weights is None:
            return statistic.value(*[column[rows] for column in columns])
        own = weights[rows] / weights[rows].sum(-1, keepdims=True)
        return statistic.value(*[column[rows] for column in columns], weights=own)

    with np.errstate(all="ignore"):
        if statistic.vectorised and isinstance(resamples, np.ndarray):
            return np.asarray(value(resamples), np.float64)
        return np.array([value(rows) for rows in resamples], np.float64)
