"""What a method is given: the samples, how they were gathered, and what is asked of them."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

import numpy as np

from robustci.assumptions import Facts
from robustci.bounds.pairs import pair_sums
from robustci.data.samples import Samples
from robustci.designs import INDEPENDENT, Design
from robustci.runtime.compiling import Floats, Ints, Keys, Matrix
from robustci.statistics import MEAN, Statistic


class Query(NamedTuple):
    """What is asked of a method."""

    #: The error allowed on each side.
    alpha: float
    #: All that the assumptions imply.
    facts: Facts
    #: Whether each end is wanted. One that is not may be given any value.
    lower: bool = True
    upper: bool = True
    #: A seed, if the method is `random`.
    key: np.uint64 = np.uint64(0)
    #: The threads that may be used.
    workers: int = 1
    #: What to bound. It is the mean, unless the method `supports` more.
    statistic: Statistic = MEAN
    #: Whether `alpha` is one look's share, of an error that must hold over every look.
    every_look: bool = False


class Observations:
    """Many samples of some paired `columns`. A random method needs a key for each sample."""

    __slots__ = ("_estimates", "_kept", "_pieces", "columns", "design", "draws", "keys")

    def __init__(
        self, columns: tuple[Samples, ...], design: Design = INDEPENDENT, keys: Keys | None = None
    ) -> None:
        self.columns, self.design, self.keys = columns, design, keys
        self._estimates: tuple[Statistic, Floats] | None = None
        self._pieces: tuple[Statistic, Samples] | None = None
        self._kept: dict[Any, Any] = {}
        #: Where a bootstrap that was asked to keep its draws leaves them, a row for each sample.
        self.draws: Matrix | None = None

    def __len__(self) -> int:
        return len(self.columns[0])

    @property
    def sizes(self) -> Floats:
        return self.columns[0].sizes

    @property
    def units(self) -> Floats:
        """How many independent units each sample has."""
        return self.sizes if self.design.independent else self.pieces(MEAN).sizes

    def estimates(self, statistic: Statistic) -> Floats:
        if self._estimates is None or self._estimates[0] is not statistic:
            self._estimates = statistic, statistic.estimates(self.columns, self.design.weights)
        return self._estimates[1]

    def pseudo_values(self, statistic: Statistic) -> Samples:
        if statistic is MEAN:
            return self.columns[0]
        estimates, values = statistic.pseudo_values(self.columns, self.design.weights)
        self._estimates = statistic, estimates
        return values

    def pieces(self, statistic: Statistic) -> Samples:
        """For each sample, nearly independent values whose mean varies as its estimate does."""
        if self._pieces is None or self._pieces[0] is not statistic:
            self._pieces = statistic, self.design.pieces(self.pseudo_values(statistic))
        return self._pieces[1]

    def once(self, work: Callable[..., Any], *arguments: Hashable) -> Any:
        """``work(self, *arguments)``, kept for the next level or statistic that needs it."""
        if (key := (work, *arguments)) not in self._kept:
            self._kept[key] = work(self, *arguments)
        return self._kept[key]

    def pair_sums(self) -> Matrix:
        """What a ratio needs of two columns of independent rows. See `robustci.bounds.pairs`."""
        return self.once(_pair_sums)

    def resampled(self, rows: Ints) -> Observations:
        """One of the design's resamples of a single sample."""
        columns = tuple(Samples.of_vector(column[0][rows]) for column in self.columns)
        return Observations(columns, self.design.of_resample(rows))

    def copy(self) -> Observations:
        """The same, safe from later changes to the user's arrays."""
        return Observations(tuple(c.copy() for c in self.columns), self.design, self.keys)

    def take(self, index: int) -> Observations:
        """One of the samples."""
        if len(self) == 1:
            return self
        rows = self.columns[0].rows_of(index)
        return Observations(
            tuple(column.take(index) for column in self.columns),
            self.design.rearranged(lambda values: values[rows]),
            None if self.keys is None else self.keys[index : index + 1],
        )


def _pair_sums(data: Observations) -> Matrix:
    x, y = data.columns
    values, starts = x.segments()
    return pair_sums(values, y.segments()[0], starts, x.summary, y.summary)
