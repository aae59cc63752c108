"""Rewards from the laws that only SciPy can draw. They depend on the seed and the arms alone.

A call to SciPy costs as much as thousands of draws, so one call draws a block for many cells. A
cell is one arm in one run. Cells that are equally far from the best arm are pulled about equally
often, so those go together, and few draws are wasted.
"""

from typing import Any, NamedTuple

import numpy as np

from robustci_bandits.environments.families import parameters
from robustci_bandits.environments.laws import LawColumns, Laws, rows_of
from robustci_bandits.policies.tally import Counts, Reals

#: No block crosses a multiple of this.
LONGEST_BLOCK = 2048
#: By a block's first reward: its length, and its cells. Later ones are the longest, for one cell.
_BLOCKS = {0: (64, 256), 64: (192, 64), 256: (256, 64), 512: (512, 32), 1024: (1024, 16)}
#: A block's cells come from one group of runs. The first is small, for the sake of a trial run.
_FIRST_RUNS, _GROUP_CELLS = 8, 1024
_KEPT_DRAWS = 2**23


class Block(NamedTuple):
    """Rewards with the same numbers, for some cells."""

    runs: Counts
    arms: Counts
    draws: Reals  # A row for each cell.


class Blocks:
    """The blocks of `laws` under one `seed`. It keeps recent ones, and threads may share it."""

    def __init__(self, laws: Laws, seed: int) -> None:
        self.laws, self.seed = laws, seed
        self._kept: dict[Any, Any] = {}

    def rewards(self, run: int, arm: int, size: int) -> Reals:
        """The cell's first `size` rewards."""
        rewards, first = np.empty(size), 0
        while first < size:
            runs, arms, draws = self.get(run, arm, first)
            own = draws[(runs == run) & (arms == arm)][0, : size - first]
            rewards[first : first + own.size] = own
            first += own.size
        return rewards

    def get(self, run: int, arm: int, first: int) -> Block:
        """The cell's block from `first` on: a multiple of `LONGEST_BLOCK`, or where one ended."""
        law = self.laws.owners[arm]
        size, together = _BLOCKS.get(first, (LONGEST_BLOCK, 1))
        # A new-style law can only be drawn from for all its parameters at once.
        whole = law.population.mean.ndim > 0 and not hasattr(law.population.source, "rvs")
        n_runs = min(law.shape[0], 32) if whole else max(_GROUP_CELLS // len(law.arms), 1)
        start, rank = run - run % n_runs, 0
        runs = range(start, start + n_runs)
        if not whole:
            runs = (
                runs if start else runs[:_FIRST_RUNS] if run < _FIRST_RUNS else runs[_FIRST_RUNS:]
            )
            order, ranks = self._kept.get((runs, law.arms)) or self._rank(runs, law.arms)
            rank = ranks[(run - runs.start) * len(law.arms) + arm - law.arms.start]
            rank -= rank % together
        name = runs.start, law.arms.start, rank, first
        if (block := self._kept.get(name)) is None:
            rng = np.random.default_rng([self.seed, *name])
            if whole:
                block = _sample_whole(law, runs, rng)
            else:
                block = _sample(law, *_cells(order[rank : rank + together], runs, law), size, rng)
            if len(self._kept) * block.draws.size >= _KEPT_DRAWS:
                self._kept.clear()
            if first < LONGEST_BLOCK or whole:
                self._kept[name] = block
        return block

    def _rank(self, runs: range, arms: range) -> tuple[Counts, list[int]]:
        """These cells in order of their gap to the best arm, and each one's place in that order."""
        means = rows_of(self.laws.means, runs)
        gaps = means.max(axis=1, keepdims=True) - means[:, arms.start : arms.stop]
        gaps = gaps.repeat(len(runs) if len(self.laws.means) == 1 else 1, axis=0)
        order = gaps.ravel().argsort(kind="stable")
        ranking = self._kept[runs, arms] = order, order.argsort().tolist()
        return ranking


def _cells(positions: Counts, runs: range, law: LawColumns) -> tuple[Counts, Counts]:
    rows, columns = np.divmod(positions, len(law.arms))
    return runs.start + rows, law.arms.start + columns


def _sample(law: LawColumns, runs: Counts, arms: Counts, size: int, rng: Any) -> Block:
    source = law.population.source
    if law.population.mean.ndim == 0:
        draws = law.population.sample(rng, (runs.size, size))
    else:
        cells = np.minimum(runs, law.shape[0] - 1), arms - law.arms.start, None
        given = {
            name: law.as_table(value)[cells] if np.ndim(value) else value
            for name, value in parameters(source).items()
        }
        loc, scale = given.pop("loc", 0), given.pop("scale", 1)  # SciPy is slow to broadcast.
        standard = source.dist.rvs(**given, size=(runs.size, size), random_state=rng)
        draws = loc + scale * np.asarray(standard, np.float64)
    return Block(runs, arms, np.ascontiguousarray(draws, np.float64))


def _sample_whole(law: LawColumns, runs: range, rng: Any) -> Block:
    size = LONGEST_BLOCK // 2 if law.population.mean.size <= 16 else 128
    table = law.population.sample(rng, (size,)).reshape(size, *law.shape)
    draws = table[:, runs.start % law.shape[0] :][:, : len(runs)].reshape(size, -1).T.copy()
    return Block(*_cells(np.arange(len(draws)), runs, law), draws)
