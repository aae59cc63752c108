"""The reward laws of a set of arms, as the tables that compiled code draws from."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from robustci.runtime.populations import Population
from robustci_bandits.environments.families import ATOMS, DATA, recognise
from robustci_bandits.policies.tally import Reals


class LawColumns(NamedTuple):
    """A population, and the arms that it is the law of."""

    population: Population
    shape: tuple[int, int]  # In which to read its parameters: (rows, arms). Either may be 1.
    arms: range

    def as_table(self, value: Any) -> Any:
        """One of its parameters, or its mean, in that shape."""
        if np.ndim(value) == 0:
            return np.full(self.shape, value)
        return np.broadcast_to(value, self.population.mean.shape).reshape(self.shape)


class Laws:
    """A table of laws, with one column for each arm, and one row or one for each run.

    Each group is a population, the shape of its parameters, and the number of columns it fills.
    """

    def __init__(self, groups: Sequence[tuple[Population, tuple[int, int], int]]) -> None:
        rows, n_arms = max(shape[0] for _, shape, _ in groups), sum(width for *_, width in groups)
        self.family = np.empty(n_arms, np.int64)
        self.values = np.empty((rows, n_arms, 4))
        self.means, self.low, self.high = np.empty((3, rows, n_arms))
        self.owners: list[LawColumns] = []
        tables, offset = [np.empty(0)], 0
        for population, shape, width in groups:
            first = len(self.owners)
            arms = slice(first, first + width)
            law = LawColumns(population, shape, range(first, first + width))
            self.owners += [law] * width
            self.family[arms], values, table = recognise(population.source)
            targets = [*np.moveaxis(self.values, 2, 0), self.means, self.low, self.high]
            known = [*values, population.mean, *population.support()]
            for target, value in zip(targets, known, strict=True):
                target[:, arms] = law.as_table(value)
            if self.family[first] in (DATA, ATOMS):
                self.values[:, arms, 2] = offset
                tables.append(table)
                offset += table.size
        self.table = np.concatenate(tables)


def rows_of(table: Reals, runs: range) -> Reals:
    """The rows for `runs` of a table that has one row, or one for each run."""
    return table if len(table) == 1 else table[runs.start : runs.stop]
