"""Playing many runs of an `UpperBoundPolicy` a round at a time. It changes no choice.

Within a run each round waits for the one before, and the processor guesses wrongly whenever the arm
changes. Across runs neither is so. An arm's index depends on that arm alone, so the arms of all the
runs can stand in one state and one tally: arm ``k`` of run ``r`` in slot ``k * runs + r``.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from robustci.runtime.random import bits
from robustci_bandits.engine.play import (
    ARM,
    BAD_REWARD,
    FINISHED,
    LAW,
    MARK,
    NEEDED,
    NEEDS_REWARDS,
    PAUSED,
    ROUND,
    RUN,
    RunProgress,
)
from robustci_bandits.engine.rewards import RewardSource, drawn, refill
from robustci_bandits.engine.step import begin, count, new_tally
from robustci_bandits.engine.tables import ArmTables
from robustci_bandits.policies.limits import LARGEST
from robustci_bandits.policies.tally import Counts, Reals, Tally, best, inlined, unsigned

#: With more arms or fewer runs, it is quicker to skip rounds for a safe leader.
MOST_ARMS, LEAST_RUNS = 32, 16
#: The runs whose draws fit in the processor's cache.
MOST_RUNS = 128
_TIED = -1


class Choices(NamedTuple):
    """Each run's arm with the highest index, and that index."""

    arms: Counts
    top: Reals
    one: Tally  # Stands for a single run, to settle a tie.


def new_choices(n_arms: int, runs: int) -> Choices:
    return Choices(np.zeros(runs, np.int64), np.zeros(runs), new_tally(n_arms, 0, 0))


def by_slot(arms: ArmTables, runs: int) -> ArmTables:
    """`arms` with a single row of gaps and of offsets, which has a column for each slot."""
    gaps, offsets = (
        table.repeat(runs // len(table), axis=0).T.reshape(1, -1).copy()
        for table in (arms.gaps, arms.offsets)
    )
    return arms._replace(gaps=gaps, offsets=offsets)


def make_lockstep(policy: Any) -> Callable[..., int]:
    level, index, update = policy.level, policy.index, policy.update

    def lockstep(
        state: Any,
        tally: Tally,
        source: RewardSource,
        arms: ArmTables,
        progress: RunProgress,
        choices: Choices,
        budget: int,
    ) -> int:
        """As `play`, for all the runs at once."""
        cursor, marks, runs = progress.cursor, progress.marks, unsigned(choices.top.size)
        gaps, offsets = arms.gaps[0], arms.offsets[0]
        for t in range(cursor[ROUND], min(cursor[ROUND] + budget, marks[-1])):
            now = level(t)
            _compare(index, state, tally, now, choices)
            for run in range(unsigned(cursor[RUN]), runs):
                arm = unsigned(choices.arms[run])
                if choices.arms[run] == _TIED:
                    arm = _settle_tie(index, state, tally, now, choices, run, _key(progress, run))
                slot = arm * runs + run
                n = tally.pulls[slot]
                if n >= source.window[slot, 1] and not refill(
                    source, slot, run, _key(progress, run), arm, n
                ):
                    cursor[RUN], cursor[LAW], cursor[NEEDED] = run, arm, n
                    return NEEDS_REWARDS
                reward = offsets[slot] + drawn(source, slot, n)
                if not abs(reward) <= LARGEST:
                    cursor[RUN], cursor[ARM] = run, arm
                    return BAD_REWARD
                count(tally.pulls, tally.means, tally.sums, slot, reward)
                update(state, tally, slot, reward)
                progress.total[run] += gaps[slot]
            cursor[RUN], cursor[ROUND], mark = 0, t + 1, cursor[MARK]
            if t + 1 == marks[mark]:
                for run in range(runs):
                    progress.regret[run, mark] = progress.total[run]
                cursor[MARK] += 1
        if cursor[ROUND] < marks[-1]:
            return PAUSED
        for slot in range(unsigned(tally.pulls.size)):
            progress.pulls[slot % runs, slot // runs] = tally.pulls[slot]
        return FINISHED

    return lockstep


@inlined
def _compare(index: Any, state: Any, tally: Tally, level: float, choices: Choices) -> None:
    """Fill `choices`. With no branch in it, the loop over the runs is vectorised."""
    chosen, top, runs = choices.arms, choices.top, unsigned(choices.top.size)
    for run in range(runs):
        chosen[run], top[run] = 0, index(state, tally, run, level)
    for arm in range(1, choices.one.pulls.size):
        for run in range(runs):
            score, highest = index(state, tally, unsigned(arm) * runs + run, level), top[run]
            other = chosen[run] | _TIED * (score == highest)
            chosen[run], top[run] = arm if score > highest else other, max(score, highest)


@inlined
def _settle_tie(
    index: Any, state: Any, tally: Tally, level: float, choices: Choices, run: int, key: np.uint64
) -> int:
    one = choices.one
    begin(one, key)
    for arm in range(one.pulls.size):
        slot = unsigned(arm * choices.top.size) + run
        one.scores[arm], one.pulls[arm] = index(state, tally, slot, level), tally.pulls[slot]
    return unsigned(best(one))


@inlined
def _key(progress: RunProgress, run: int) -> np.uint64:
    return bits(progress.root, unsigned(progress.first) + run)
