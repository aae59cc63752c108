"""A live agent for arms with no features."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np

from robustci_bandits.live.named import NamedAgent
from robustci_bandits.live.run import NO_FEATURES
from robustci_bandits.policies.tally import Reals


class Agent(NamedAgent):
    """A multi-armed policy at work. Make one with ``policy.start(arms)``.

    Rewards may come late, in batches, out of order or never, or from a log before the first
    selection. A call that raises changes nothing. Threads may share an agent, and processes may
    share its store.

    Examples
    --------
    >>> from robustci_bandits import UCB1
    >>> agent = UCB1(sigma=1).start(["a", "b", "c"], rng=0)
    >>> sorted(agent.select(size=3))
    ['a', 'b', 'c']
    >>> agent.update_many(["a", "b", "c"], [0.0, 1.0, 2.0])
    >>> decision = agent.decide(available=["a", "b"])
    >>> decision
    Decision(id=0, arm='b', probability=1.0)
    >>> agent.update(decision, 0.5)
    """

    def select(
        self, size: int | None = None, *, available: Iterable[Hashable] | None = None
    ) -> Any:
        """The arm to play, or a list of `size` of them, among those `available`.

        An index policy counts the selections that await a reward, and so spreads a batch.
        """
        if size is None and available is None and self._store is None and not self.floor:
            with self._lock:
                return self._state.roster.names[self._run.choose_now(NO_FEATURES)]
        with self._turn():
            return self._choose(NO_FEATURES, size, self._state.roster.mask(available), None, False)

    def decide(
        self, size: int | None = None, *, available: Iterable[Hashable] | None = None
    ) -> Any:
        """As `select`, but each arm comes as a `Decision`, which is kept in the `log`."""
        with self._turn():
            return self._choose(NO_FEATURES, size, self._state.roster.mask(available), None, True)

    def update(self, arm: Any = None, reward: Any = None, *, id: int | None = None) -> None:
        """Learn from one reward: of an arm, of a `Decision`, or of the decision with that `id`.

        A second reward for one decision raises `AlreadyRewarded`, so a retry cannot count twice.
        """
        state = self._state
        plain = type(arm) in (int, str) and type(reward) in (float, bool) and id is None
        if plain and self._store is None and state.range.low <= reward <= state.range.high:
            with self._lock:  # With that of `select`, this saves a quarter of a round's time.
                position = state.roster.find(arm, "arm")
                return state.add_reward(position, reward, type(reward) is bool, None, -1)
        self._update(arm, reward, id)

    def update_many(self, arms: Any = None, rewards: Any = None, *, ids: Any = None) -> None:
        """Learn from rewards of arms, decisions or `ids`, in order: from all, or from none."""
        self._update_many(arms, rewards, ids)

    def scores(self) -> dict[Hashable, float]:
        """The index of each arm, or its random draw, that the next selection will compare."""
        with self._turn(write=False):
            return self._by_arm(self._run.scores(NO_FEATURES))

    def probabilities(
        self, *, available: Iterable[Hashable] | None = None
    ) -> dict[Hashable, float]:
        """The probability of each arm in the next decision."""
        with self._turn(write=False):
            return self._by_arm(self._chances(NO_FEATURES, available)[0])

    def _played(self, arm: Any, context: None) -> tuple[int, None, None]:
        return self._state.roster.find(arm, "arm"), None, None

    def _all_played(self, arms: Any, context: None) -> tuple[list[int], Reals, None]:
        positions = self._state.roster.find_all(arms, "arms")
        return positions, np.empty((len(positions), 0)), None
