"""Any linear policy with a model for each arm, for arms that share one context.

Each arm has its own state, and the policy is run on it as if that arm were the only one.
"""

import functools
import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from robustci.runtime.checks import WrongKind
from robustci.runtime.random import bits
from robustci_bandits.policies._parameters import require_state
from robustci_bandits.policies._stacks import arrays_of, layer, stack, view
from robustci_bandits.policies.base import BasePolicy, LinearPolicy, is_built_in
from robustci_bandits.policies.tally import Counts, Reals, Tally, compiled, history, inlined

_NO_SCORE = (
    "With a model for each arm, the policy must give each a score that is not NaN. Write scores, "
    "or end select with tally.best(scores)."
)


class Models(NamedTuple):
    states: Any  # A `stack` for a compiled policy, and otherwise a list.
    spare: Reals  # These two stand for those of a tally with one arm.
    starts: Counts


@dataclass(frozen=True)
class EachArm(LinearPolicy):
    policy: BasePolicy
    n_arms: int

    @property
    def deterministic(self) -> bool:  # type: ignore[override]
        return self.policy.deterministic

    def reward_range(self) -> tuple[float, float]:
        return self.policy.reward_range()

    def largest_feature(self) -> float:
        return self.policy.largest_feature()

    def history_width(self, n_features: int) -> int:
        return self.policy.history_width(n_features)

    def init(self, n_features: int) -> Models:
        first = self.policy.init(n_features)
        floats = sum(array.nbytes for array in arrays_of(first)) / 8
        require_state(floats * self.n_arms, self, "Pass fewer arms or features.")
        if self.policy.is_compiled:
            states = stack(first, self.n_arms)
        else:
            states = [first, *(self.policy.init(n_features) for _ in range(self.n_arms - 1))]
        return Models(states, np.zeros((3, 1)), np.zeros(2, np.int64))

    def scores(self, state: Models, tally: Tally) -> None:
        _score_each(self.policy.select, state, tally)

    def update(self, state: Models, tally: Tally, arm: int, reward: float) -> None:
        _update_one(self.policy.update, state, tally, arm, reward)


def running(policy: BasePolicy, n_arms: int, contextual: bool) -> BasePolicy:
    """The policy whose functions run. `contextual` says that the arms share one context."""
    variant = policy.variant()
    return for_each_arm(variant, n_arms) if contextual and policy.linear else variant


@functools.singledispatch
def for_each_arm(policy: BasePolicy, n_arms: int) -> BasePolicy:
    """A policy whose arms' models share something registers its own form here."""
    if policy.gives_probabilities:
        raise WrongKind(
            f"{type(policy).__name__} writes probabilities, which one arm's model cannot give "
            "alone. Write scores, in which each arm's depends on that arm only."
        )
    kind: Any = type(policy)
    return _class_for(kind, policy.is_compiled)(policy, n_arms)


@functools.cache
def _class_for(kind: Any, is_compiled: bool) -> type[EachArm]:
    """Compiled code is kept by class. This one has the policy's name, for the errors."""
    select, learn = kind.select, kind.update

    def scores(state: Models, tally: Tally) -> None:
        _score_each(select, state, tally)

    def update(state: Models, tally: Tally, arm: int, reward: float) -> None:
        _update_one(learn, state, tally, arm, reward)

    members: dict[str, Any] = {"__module__": __name__ if is_built_in(kind) else kind.__module__}
    if is_compiled:
        members |= {f.__name__: staticmethod(compiled(f)) for f in (scores, update)}
    return type(kind.__name__, (EachArm,), members)


@inlined
def _score_each(select: Any, state: Models, tally: Tally) -> None:
    for arm in range(tally.scores.size):
        tally.scores[arm] = math.nan
        if tally.available[arm]:
            select(layer(state.states, arm), _alone(tally, arm, state))
            if math.isnan(tally.scores[arm]):
                raise ValueError(_NO_SCORE)


@inlined
def _update_one(update: Any, state: Models, tally: Tally, arm: int, reward: float) -> None:
    update(layer(state.states, arm), _alone(tally, arm, state), 0, reward)


@view
def _alone(tally: Tally, arm: int, state: Models) -> Tally:
    """The tally of a run that has only this arm, and its rewards."""
    end = arm + 1
    return Tally(
        tally.pulls[arm],
        bits(tally.key, arm),
        0,
        tally.columns,
        tally.waiting,
        False,
        tally.pulls[arm:end],
        tally.means[arm:end],
        tally.pending[arm:end],
        tally.available[arm:end],
        tally.scores[arm:end],
        state.spare,
        tally.sums[arm:end],
        tally.priority[arm:end],
        state.starts,
        history(tally, arm),
    )
