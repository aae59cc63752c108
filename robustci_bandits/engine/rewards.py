"""Each arm's next rewards, drawn a block at a time."""

from typing import Annotated, NamedTuple

import numpy as np
from numba import types

from robustci.runtime.compiling import Ints, Matrix, MatrixOut, entry
from robustci.runtime.populations import as_population
from robustci.runtime.random import bits
from robustci_bandits.engine.tables import writable
from robustci_bandits.environments.base import Environment, LawEnvironment
from robustci_bandits.environments.blocks import LONGEST_BLOCK, Blocks
from robustci_bandits.environments.families import OTHER, draw
from robustci_bandits.environments.laws import Laws, rows_of
from robustci_bandits.policies.tally import REWARDS, Counts, Reals, inlined, unsigned

#: The most rewards that compiled code draws for one arm at a time.
_BLOCK = 128
Windows = Annotated[Counts, types.int64[:, ::1]]


class RewardSource(NamedTuple):
    """The arms' laws, with one row or one for each run, and what has been drawn from them.

    The draws have a slot for each law and each of the runs that are played at once.
    """

    family: Counts
    laws: Reals
    table: Reals
    draws: Reals  # Those numbered from window[slot, 0] to window[slot, 1].
    window: Windows


def new_source(env: Environment, runs: range, at_once: int) -> RewardSource:
    if isinstance(env, LawEnvironment):
        laws = env.laws
    else:  # It gives its own rewards, so nothing is drawn from these.
        laws = Laws([(as_population([0.0], "zero"), (1, 1), env.n_arms)])
    slots, width = laws.family.size * at_once, LONGEST_BLOCK if OTHER in laws.family else _BLOCK
    tables = writable(laws.family), writable(rows_of(laws.values, runs)), writable(laws.table)
    return RewardSource(*tables, np.empty((slots, width)), np.zeros((slots, 2), np.int64))


@inlined
def refill(source: RewardSource, slot: int, run: int, key: np.uint64, law: int, n: int) -> bool:
    """Draw a block from reward `n` on, for the run with that `key`. False if only SciPy can."""
    if source.family[law] == OTHER:
        return False
    values = source.laws[min(unsigned(run), unsigned(len(source.laws) - 1)), law]
    block = source.draws[slot][: min(8 + n // 2, _BLOCK)]
    draw(source.family[law], values, source.table, bits(bits(key, REWARDS), law), n, block)
    source.window[slot, 0], source.window[slot, 1] = n, n + block.size
    return True


def refill_by_scipy(
    source: RewardSource, blocks: Blocks, in_hand: range, run: int, law: int, n: int
) -> None:
    """Draw a block on the way to reward `n`. All the runs `in_hand` get their share of it."""
    slot = law * len(in_hand) + run - in_hand.start
    first = max(source.window.item(slot, 1), n - n % LONGEST_BLOCK)
    block = blocks.get(run, law, first)
    _deliver(source.draws, source.window, *block, in_hand.start, len(in_hand), slot, first)


@entry
def _deliver(
    draws: MatrixOut,
    window: Windows,
    runs: Ints,
    laws: Ints,
    block: Matrix,
    first_run: int,
    at_once: int,
    asking: int,
    first: int,
) -> None:
    start = first - first % LONGEST_BLOCK
    for cell in range(runs.size):
        row = runs[cell] - first_run
        if not 0 <= row < at_once:
            continue
        slot = laws[cell] * at_once + row
        # The first blocks follow on in a slot. A later one replaces draws that may be unused.
        if slot == asking or (start == 0 and window[slot, 1] == first):
            target, values = draws[slot][first - start :], block[cell]
            for i in range(values.size):
                target[i] = values[i]
            window[slot, 0], window[slot, 1] = start, first + values.size


@inlined
def drawn(source: RewardSource, slot: int, n: int) -> float:
    """Reward `n` of the slot, whose window must hold it."""
    return source.draws[slot, unsigned(n - source.window[slot, 0])]
