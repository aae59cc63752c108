"""Index policies of the simplest kind, for which the simulator has shortcuts."""

import abc
from dataclasses import dataclass
from typing import Any, ClassVar

from robustci_bandits.policies.base import BasePolicy, Policy, derive, derived
from robustci_bandits.policies.tally import Tally, count_pending


@dataclass(frozen=True)
class UpperBoundPolicy(Policy):
    """An index policy whose index follows from the arm's mean and pulls, and a `level`.

    The index must not fall as the level rises, nor the level as ``t`` does. The simulator can then
    tell when a leader is safe, and skip the other arms. An arm's part of the state must depend on
    that arm alone, so that one state can serve the arms of many runs.
    """

    deterministic: ClassVar[bool] = True
    #: For an index that is expensive: a compiled ``exceeds(state, tally, arm, level, value)``,
    #: which is true only if the index is above `value`, and is faster than computing it.
    exceeds: ClassVar[Any] = None

    def __init_subclass__(cls, **options: Any) -> None:
        level: Any = cls.level
        index: Any = cls.index

        def scores(state: Any, tally: Tally) -> None:
            now = level(tally.t)
            for arm in range(tally.scores.size):
                tally.scores[arm] = index(state, tally, arm, now)
            count_pending(tally, tally.means)

        derive(cls, scores, UpperBoundPolicy.scores, index, level)
        super().__init_subclass__(**options)

    @abc.abstractmethod
    def level(self, t: int, /) -> float:
        """What the indexes of all arms share after `t` rewards."""

    @abc.abstractmethod
    def index(self, state: Any, tally: Tally, arm: int, level: float, /) -> float:
        """The upper bound on the arm's mean."""

    def scores(self, state: Any, tally: Tally, /) -> Any:
        level = self.level(tally.t)
        tally.scores[:] = [self.index(state, tally, arm, level) for arm in range(tally.scores.size)]
        count_pending(tally, tally.means)


def plays_by_index(policy: BasePolicy) -> bool:
    """Whether it is a compiled `UpperBoundPolicy` that overrides neither `scores` nor `select`."""
    return derived.get(policy.select) in derived
