"""LB-SDA: duels against the leader's latest rewards."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from robustci_bandits.policies.base import Policy
from robustci_bandits.policies.tally import Counts, Tally, compiled, history, inlined, unsigned

_ROUND, _WAITING, _LEADER = range(3)
#: Scores above every mean: a duel's winner goes first, and then the leader.
_WINNER_SCORE, _LEADER_SCORE = 1e300, 1e200


class LBSDAState(NamedTuple):
    due: NDArray[np.bool_]  # The arms to play in this round that have yet to pay.
    won: NDArray[np.bool_]  # The arms whose mean won their duel.
    counters: Counts


@dataclass(frozen=True)
class LBSDA(Policy):
    """In rounds, play every arm that wins a duel against the most pulled one, or else that leader.

    An arm with ``n`` rewards wins if their mean is at least that of the leader's latest ``n``, or
    if ``n ≤ sqrt(log round)``. It needs no parameter, and its choices do not change when the
    rewards are shifted or rescaled, except where rounding breaks a tied duel.

    In a live agent, the winners share a batch, and a reward from an arm that was not due starts a
    new round. If neither a winner nor the leader is available, the highest mean is played.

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

    deterministic = True

    def history_width(self, n_arms: int) -> int:
        return 2  # The running sum and its rounding error.

    def init(self, n_arms: int) -> LBSDAState:
        due, won = np.ones(n_arms, np.bool_), np.zeros(n_arms, np.bool_)
        return LBSDAState(due, won, np.array([1, n_arms, 0], np.int64))

    @staticmethod
    @compiled
    def scores(state: LBSDAState, tally: Tally) -> None:
        leader = state.counters[_LEADER]
        for arm in range(tally.scores.size):
            if state.due[arm] and not (state.won[arm] and tally.pending[arm]):
                tally.scores[arm] = math.inf
            elif state.won[arm]:  # Until a reward comes, it would win every further round too.
                tally.scores[arm] = _WINNER_SCORE / (1 + tally.pending[arm])
            else:
                tally.scores[arm] = _LEADER_SCORE if arm == leader else tally.means[arm]

    @staticmethod
    @compiled
    def update(state: LBSDAState, tally: Tally, arm: int, reward: float) -> None:
        counters, pulls, means = state.counters, tally.pulls, tally.means
        row = history(tally, arm)[pulls[arm] - 1]
        row[0], row[1] = tally.sums[arm, 0], tally.sums[arm, 1]
        leader = counters[_LEADER]
        rank = pulls[arm], means[arm], tally.priority[arm]
        if rank > (pulls[leader], means[leader], tally.priority[leader]):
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
            before = unsigned(len(sums) - 1 - n)
            latest, error = latest - sums[before, 0], error - sums[before, 1]
        own = tally.sums[arm, 0] + tally.sums[arm, 1]
        won = (own >= latest + error) & (n > 0) & (arm != leader)
        due = won | ((n <= forced) & (arm != leader))
        state.won[arm], state.due[arm] = won, due
        winners += due
    state.counters[_WAITING] = winners
