"""Many samples of any lengths, laid out so that a method can take them all at once."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from robustci.bounds import moments
from robustci.bounds.moments import MEAN, SD, SIZE, column, rounding_noise
from robustci.bounds.score import is_proportion
from robustci.bounds.skew import find_handfuls
from robustci.runtime.compiling import Bools, Floats, Ints, Matrix, MatrixOut, entry
from robustci.runtime.tasks import require_memory

_NO_STARTS, _NO_COUNTS = np.empty(0, np.int64), np.empty(0)


class Samples:
    """The segments ``values[starts[j]:starts[j + 1]]``, or the columns of a matrix.

    `summary` has the rows that `bounds.moments` names, and a column for each sample. It means
    nothing unless all the values are `finite`. With `counts`, each value stands for that many.
    """

    __slots__ = ("counts", "finite", "starts", "summary", "values")

    def __init__(self, values: Floats | Matrix, starts: Ints | None = None) -> None:
        if starts is None:
            self.summary = np.empty((moments.ROWS, values.shape[1]))
            work = np.zeros((6, values.shape[1]))
            self.finite = moments.summarise_columns(values, self.summary, work)
        else:
            self.summary = np.empty((moments.ROWS, starts.size - 1))
            self.finite = moments.summarise_segments(values, starts, self.summary)
        self.values, self.starts = values, starts
        self.counts: Floats | None = None

    @classmethod
    def of_counts(cls, values: Floats, starts: Ints, counts: Floats) -> Samples:
        samples = cls(values, starts)
        moments.summarise_counted(values, counts, starts, samples.summary)
        samples.counts = counts
        return samples

    @classmethod
    def of_vector(cls, x: Floats) -> Samples:
        return cls(np.ascontiguousarray(x), _whole(x.size))

    @classmethod
    def of_rows(cls, rows: Matrix) -> Samples:
        count, n = rows.shape
        if count >= 8 and n and rows.flags.f_contiguous:
            samples = cls(rows.T)
            if samples.finite:  # Otherwise the values may merely be huge.
                return samples
        return cls(rows.ravel(), n * np.arange(count + 1))

    @classmethod
    def of_sizes(cls, values: Floats, sizes: Ints) -> Samples:
        return cls(values, np.concatenate(([0], np.cumsum(sizes))))

    def __len__(self) -> int:
        return self.summary.shape[1]

    def __getitem__(self, index: int) -> Floats:
        values, counts = self.distinct(index)
        return values if counts is None else repeated(values, counts)

    def distinct(self, index: int) -> tuple[Floats, Floats | None]:
        """One sample's values as they are stored, and their counts if they have any."""
        if self.starts is None:
            return self.values[:, index].copy(), None
        rows = self.rows_of(index)
        return self.values[rows], None if self.counts is None else self.counts[rows]

    @property
    def sizes(self) -> Floats:
        return self.summary[SIZE]

    @property
    def means(self) -> Floats:
        return self.summary[MEAN]

    @property
    def sds(self) -> Floats:
        return self.summary[SD]

    def take(self, index: int) -> Samples:
        """One of the samples."""
        values, counts = self.distinct(index)
        starts = _whole(values.size)
        return (
            Samples(values, starts) if counts is None else Samples.of_counts(values, starts, counts)
        )

    def with_summary(self, summary: MatrixOut) -> Samples:
        twin = object.__new__(Samples)
        twin.values, twin.starts, twin.counts = self.values, self.starts, self.counts
        twin.summary, twin.finite = summary, self.finite
        return twin

    def copy(self) -> Samples:
        twin = self.with_summary(self.summary)
        twin.values = self.values.copy()
        twin.counts = None if self.counts is None else self.counts.copy()
        return twin

    def rows_of(self, index: int) -> slice:
        """Where one sample lies among the values of `segments`."""
        if self.starts is None:
            return slice(index * len(self.values), (index + 1) * len(self.values))
        return slice(self.starts[index], self.starts[index + 1])

    def segments(self) -> tuple[Floats, Ints]:
        """All the values, sample after sample, and where each sample starts."""
        if self.starts is None:
            return self.values.T.ravel(), len(self.values) * np.arange(len(self) + 1)
        return self.values, self.starts

    def ignore_rounding(self, source: Samples, other: Samples | None = None) -> None:
        """Count as constant each sample whose spread is only the rounding of what it came from.

        As floats, the differences 1.1 - 1.0 and 2.2 - 2.1 are not equal.
        """
        _ignore_rounding(self.summary, source.summary, (source if other is None else other).summary)

    def count(self, marked: Any) -> Floats:
        """How many values of each sample are `marked`, in a mask that is laid out as `values`."""
        if self.starts is None:
            return marked.sum(axis=0, dtype=np.float64)
        if self.counts is not None:
            return np.diff(np.append(0, np.cumsum(self.counts * marked))[self.starts])
        if len(self) == 1:
            return np.array([np.count_nonzero(marked)], np.float64)
        return np.diff(np.flatnonzero(marked).searchsorted(self.starts)).astype(np.float64)

    def mixed_signs(self) -> Any:
        """Which samples may hold both positive and negative values."""
        return (self.count(self.values < 0) > 0) & (self.count(self.values > 0) > 0)

    def at_limits(self, low: float, high: float) -> Floats | None:
        """How many of each sample's values are `high`, if all the others are `low`."""
        at_high = self.values == high
        if np.count_nonzero(self.values == low) + np.count_nonzero(at_high) < at_high.size:
            return None
        return self.count(at_high)

    def handfuls(self) -> Bools:
        """In which samples all but a handful of the values are equal."""
        starts = _NO_STARTS if self.starts is None else self.starts
        counts = _NO_COUNTS if self.counts is None else self.counts
        return find_handfuls(self.summary, self.values.ravel(), starts, counts)

    def proportions(self) -> Ints:
        """The samples that hold both 0 and 1, and nothing else."""
        return _proportions(self.summary)

    def by_size(self, function: Callable[[Any], float], row: int = SIZE) -> Floats:
        """``function(n)`` for each sample's size or other `row`, from 1, computed once for each."""
        sizes = self.summary[row]
        if sizes.size == 1:
            return np.array([function(max(sizes.item(), 1.0))])
        if sizes.size and not np.count_nonzero(sizes != sizes[0]):
            return np.full(sizes.size, function(max(sizes[0].item(), 1.0)))
        present, places = np.unique(sizes, return_inverse=True)
        return np.array([function(max(n, 1.0)) for n in present.tolist()], np.float64)[places]


def repeated(values: Floats, counts: Floats) -> Floats:
    """Each value `counts` times, for the work that cannot be done on the counts themselves."""
    remedy = "Any counts will do for quantiles, and for a mean by skew-adjusted, t or hoeffding."
    require_memory(24 * counts.sum(), "Writing out the counted values", remedy)
    return np.repeat(values, counts.astype(np.int64))


def repeated_starts(starts: Any, counts: Floats) -> Ints:
    """Where each sample starts among the `repeated` values."""
    return np.append(0, np.cumsum(counts)).astype(np.int64)[starts]


@functools.lru_cache(maxsize=64)
def _whole(n: int) -> Ints:
    return np.array((0, n))


@entry
def _ignore_rounding(summary: MatrixOut, x: Matrix, y: Matrix) -> None:
    for j in range(summary.shape[1]):
        noise = max(rounding_noise(x[MEAN, j], x[SD, j]), rounding_noise(y[MEAN, j], y[SD, j]))
        if summary[SD, j] <= noise:
            summary[SD, j] = 0.0


@entry
def _proportions(summary: Matrix) -> Ints:
    found = np.empty(summary.shape[1], np.bool_)
    for j in range(found.size):
        found[j] = 0 < summary[MEAN, j] < 1 and is_proportion(column(summary, j))
    return np.flatnonzero(found)
