"""One step of a run, the same in a simulation and in a live agent: `decide`, and later `learn`.

Both are compiled into the loops of a compiled policy, and run as they stand for any other.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from robustci.runtime.compiling import FloatsOut, IntsOut, Key, MatrixOut, entry_with
from robustci.runtime.random import bits
from robustci_bandits.policies.tally import SELECTIONS, TIES, UPDATES, Reals, Tally, inlined


class Log(NamedTuple):
    """The decisions whose rewards have come, in that order. A policy learns from nothing else."""

    arms: NDArray[np.int32]
    rewards: Reals
    features: Reals  # For a linear policy, those of each arm played, in the shape (length, d, 1).


def new_log(length: int, n_features: int) -> Log:
    return Log(np.empty(length, np.int32), np.empty(length), np.empty((length, n_features, 1)))


def new_tally(n_arms: int, width: int, rewards: int, fixed: bool = False) -> Tally:
    """A tally whose history has room for `width` numbers for each of that many `rewards`."""
    return Tally(
        t=0,
        key=np.uint64(0),
        last=0,
        columns=np.empty((0, 0)),
        waiting=True,
        fixed=fixed,
        pulls=np.zeros(n_arms, np.int64),
        means=np.zeros(n_arms),
        pending=np.zeros(n_arms, np.int64),
        available=np.ones(n_arms, np.bool_),
        scores=np.zeros(n_arms),
        spare=np.zeros((3, n_arms)),
        sums=np.zeros((n_arms, 2)),
        priority=np.zeros(n_arms, np.uint64),
        starts=np.zeros(n_arms + 1, np.int64),
        pool=np.empty((pool_rows(rewards), width)),
    )


def pool_rows(rewards: int) -> int:
    """An arm's block doubles when full, so its old and new blocks take under 4 rows a reward."""
    return 4 * rewards


@inlined
def begin(tally: Tally, run_key: np.uint64) -> None:
    """Clear `tally` for a new run, and draw the order that settles its ties."""
    key = bits(run_key, TIES)
    tally.starts[-1] = 0
    for arm in range(tally.pulls.size):
        tally.pulls[arm] = tally.pending[arm] = 0
        tally.means[arm] = tally.sums[arm, 0] = tally.sums[arm, 1] = 0.0
        tally.priority[arm] = bits(key, arm)


@inlined
def at(tally: Tally, t: int, key: np.uint64, last: int, columns: Reals, waiting: bool) -> Tally:
    """`tally` as it stands after `t` rewards. The arrays are shared."""
    return Tally(t, key, last, columns, waiting, *tally[5:])


@inlined
def decide(select: Any, state: Any, tally: Tally, number: int) -> tuple[int, bool]:
    """Selection `number` of the run whose key `tally` holds, and whether that arm is allowed."""
    key = step_key(tally.key, SELECTIONS, number)
    arm = select(state, at(tally, tally.t, key, tally.last, tally.columns, tally.waiting))
    allowed = 0 <= arm < tally.pulls.size and tally.available[arm]
    return np.int64(arm), allowed  # type: ignore[return-value]


@inlined
def learn(update: Any, state: Any, tally: Tally, log: Log, entry: int, by_arm: bool) -> None:
    """Count that `entry` of the log, and update the policy. `by_arm` is for arms with histories."""
    arm, reward = max(int(log.arms[entry]), 0), log.rewards[entry]  # max saves a test of the sign.
    if by_arm:
        _grow_history(tally, arm)
    count(tally.pulls, tally.means, tally.sums, arm, reward)
    key = step_key(tally.key, UPDATES, tally.t)
    update(state, at(tally, tally.t + 1, key, arm, tally.columns, False), arm, reward)


@entry_with(forceinline=True)
def count(pulls: IntsOut, means: FloatsOut, sums: MatrixOut, arm: int, reward: float) -> None:
    """The sum carries its rounding error (Knuth's two-sum), so it never drifts."""
    before, n = sums[arm, 0], pulls[arm] + 1
    total = before + reward
    added = total - before
    error = sums[arm, 1] + ((before - (total - added)) + (reward - added))
    sums[arm, 0], sums[arm, 1] = total, error
    pulls[arm], means[arm] = n, (total + error) / n


@entry_with(forceinline=True)  # In plain Python, this would take half of a round's time.
def step_key(run_key: Key, kind: int, number: int) -> Key:
    return bits(bits(run_key, kind), number)


@inlined
def _grow_history(tally: Tally, arm: int) -> None:
    """Move the arm's history to a block twice as long if it is full."""
    n, starts = tally.pulls[arm], tally.starts
    if n & (n - 1):
        return
    old, new = starts[arm], starts[-1]
    if n > 0 and old + n == new:
        starts[-1] += n
        return
    for row in range(n):
        for column in range(tally.pool.shape[1]):
            tally.pool[new + row, column] = tally.pool[old + row, column]
    starts[arm], starts[-1] = new, new + max(2 * n, 1)
