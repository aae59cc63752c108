"""LB-SDA: duels against the leader's latest rewards."""

import math
import sys
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from robustci_bandits.policies.base import Policy
from robustci_bandits.policies.tally import Counts, Tally, best, compiled, history, inlined

_ROUND, _WAITING, _LEADER = range(3)
_HIGHEST = sys.float_info.max


class LBSDAState(NamedTuple):
    due: NDArray[np.bool_]  # The arms that won their duel in this round, and have yet to pay.
    counters: Counts


@dataclass(frozen=True)
class LBSDA(Policy):
    """In rounds, play every arm that wins a duel against the most pulled one, or else that leader.

    An arm with ``n`` rewards wins if their mean is at least that of the leader's latest ``n``, or
    if ``n ≤ sqrt(log round)``. It needs no parameter, and its choices do not change when the
    rewards are shifted or rescaled.

    In a live agent, a reward from an arm that was not due starts a new round. When neither a
    winner nor the leader is available, it plays the available arm with the highest mean.

    References
    ----------
    Baudry, Russac and Cappé (2021).

    Examples
    --------
    >>> agent = LBSDA().start(["a", "b"], rng=0)
    >>> agent.update_many(["a", "b"] * 50, [0.0, 1.0] * 50)
    >>> agent.select()
    'b'
    """

    def history_width(self, n_arms: int) -> int:
        return 2  # The running sum and its rounding error.

    def init(self, n_arms: int) -> LBSDAState:
        return LBSDAState(np.ones(n_arms, np.bool_), np.array([1, n_arms, 0], np.int64))

    @staticmethod
    @compiled
    def select(state: LBSDAState, tally: Tally) -> int:
        leader = state.counters[_LEADER]
        if state.counters[_WAITING] == 0 and not tally.live:
            return leader
        for arm in range(tally.scores.size):
            fallback = _HIGHEST if arm == leader else tally.means[arm]
            tally.scores[arm] = math.inf if state.due[arm] else fallback
        return best(tally)

    @staticmethod
    @compiled
    def update(state: LBSDAState, tally: Tally, arm: int, reward: float) -> None:
        counters, pulls, means = state.counters, tally.pulls, tally.means
        row = history(tally, arm)[pulls[arm] - 1]
        row[0], row[1] = tally.sums[arm, 0], tally.sums[arm, 1]
        leader = counters[_LEADER]
        rank = (pulls[arm], means[arm], tally.priority[arm])
        if pulls[arm] >= pulls[leader] and rank > (
            pulls[leader],
            means[leader],
            tally.priority[leader],
        ):
            counters[_LEADER] = arm
        counters[_WAITING] = counters[_WAITING] - 1 if state.due[arm] else 0
        state.due[arm] = False
        if counters[_WAITING] == 0:
            _duel(state, tally)


@inlined
def _duel(state: LBSDAState, tally: Tally) -> None:
    state.counters[_ROUND] += 1
    leader, forced = state.counters[_LEADER], math.sqrt(math.log(state.counters[_ROUND]))
    sums, winners = history(tally, leader), 0
    for arm in range(state.due.size):
        n, latest, error = tally.pulls[arm], tally.sums[leader, 0], tally.sums[leader, 1]
        if n < len(sums):
            before = np.uint64(len(sums) - 1 - n)
            latest, error = latest - sums[before, 0], error - sums[before, 1]
        wins = n <= forced or tally.sums[arm, 0] + tally.sums[arm, 1] >= latest + error
        state.due[arm] = wins and arm != leader
        winners += wins and arm != leader
    state.counters[_WAITING] = winners
