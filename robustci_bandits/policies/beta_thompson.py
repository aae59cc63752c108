"""Thompson sampling for rewards from 0 to 1, or for arms that pay a known value or nothing."""

import dataclasses
import math
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, NamedTuple, Self

import numpy as np

from robustci.runtime import checks
from robustci.runtime.compiling import kernel
from robustci.runtime.random import uniform
from robustci_bandits.policies._forgetting import check_half_life, discount_for, forget
from robustci_bandits.policies._parameters import short_repr
from robustci_bandits.policies.base import Policy
from robustci_bandits.policies.draws import beta
from robustci_bandits.policies.limits import LARGEST
from robustci_bandits.policies.tally import Reals, Tally, compiled


class BetaThompsonState(NamedTuple):
    discount: float
    all_or_nothing: bool
    values: Reals
    successes: Reals
    failures: Reals


@dataclass(frozen=True)
class BetaThompson(Policy):
    """Play the arm with the highest draw from ``Beta(1 + successes, 1 + failures)``.

    Rewards lie from 0 to 1. One in between counts as the toss of a coin with that bias.

    Parameters
    ----------
    values : sequence or mapping, optional
        For a price test: each arm pays its value or nothing, and its draw is multiplied by that
        value. Any other reward is refused. Give them in the arms' order, or by name. A mapping may
        also name arms that a live agent will add later.
    half_life : float, optional
        For arms that change: a reward's weight halves with every so many rewards that follow it.

    References
    ----------
    Thompson (1933); Agrawal and Goyal (2012), Algorithm 2.

    Examples
    --------
    >>> agent = BetaThompson().start(["a", "b"], rng=0)
    >>> agent.update_many(["a", "b"] * 50, [0.0, 1.0] * 50)
    >>> agent.select()
    'b'
    >>> agent = BetaThompson(values={"basic": 5, "pro": 50}).start(["basic", "pro"], rng=0)
    >>> agent.update_many(["basic", "pro"] * 100, [5, 50, 5, 0, 5, 0, 0, 0] * 25)
    >>> agent.select()
    'pro'
    """

    values: Sequence[float] | Mapping[Any, float] | None = dataclasses.field(
        default=None, hash=False
    )
    half_life: float | None = None

    __repr__ = short_repr

    def __post_init__(self) -> None:
        self._set(values=_check_values(self.values), half_life=check_half_life(self.half_life))

    def reward_range(self) -> tuple[float, float]:
        return 0.0, max(self._listed(), default=1.0)

    def for_arms(self, names: Sequence[Hashable]) -> Self:
        if (values := self.values) is None:
            return self
        if not isinstance(values, Mapping):
            if len(values) != len(names):
                raise ValueError(
                    f"values is {values!r:.100}, but the arms would be {list(names)!r:.100}. Pass "
                    "one value for each arm, or a mapping by name, which may hold later arms too."
                )
            values = dict(zip(names, values, strict=True))
        for name in names:
            if name not in values:
                raise ValueError(
                    f"values has none for the arm {name!r:.60}, only for {list(values)!r:.200}. "
                    "Give the policy a value for every arm, also for those that you add later."
                )
        return dataclasses.replace(self, values={name: values[name] for name in names})

    def reward_check(self) -> Callable[[Any, Any], None] | None:
        if not isinstance(self.values, Mapping):
            return None
        names, values = list(self.values), np.array(self._listed())

        def check(arms: Any, rewards: Any) -> None:
            if np.count_nonzero(wrong := _is_neither(rewards, values[arms])):
                arm, reward = (np.ravel(x)[np.argmax(wrong)] for x in (arms, rewards))
                raise ValueError(
                    f"A reward of arm {names[arm]!r:.60} is {reward}, but values says that it pays "
                    f"{values[arm]} or 0. Pass the amount paid. If that varies, use AutoPolicy."
                )

        return check

    def init(self, n_arms: int) -> BetaThompsonState:
        values = np.array(self._listed() or np.ones(n_arms)).reshape(n_arms)
        discount, counts = discount_for(self.half_life), np.zeros((2, n_arms))
        return BetaThompsonState(discount, self.values is not None, values, *counts)

    @staticmethod
    @compiled
    def scores(state: BetaThompsonState, tally: Tally) -> None:
        for arm in range(tally.scores.size):
            draw = beta(tally.key, arm, 1 + state.successes[arm], 1 + state.failures[arm])
            # Before any reward, a batch tries every arm.
            tally.scores[arm] = state.values[arm] * draw if tally.t else math.inf

    @staticmethod
    @compiled
    def update(state: BetaThompsonState, tally: Tally, arm: int, reward: float) -> None:
        if state.all_or_nothing and _is_neither(reward, state.values[arm]):
            raise ValueError(
                "An arm paid neither 0 nor its entry in BetaThompson's values. Correct the values, "
                "or use AutoPolicy."
            )
        success = reward > 0 if state.all_or_nothing else uniform(tally.key, 0) < reward
        forget(state.successes, state.discount)
        forget(state.failures, state.discount)
        state.successes[arm] += success
        state.failures[arm] += not success

    def _listed(self) -> list[float]:
        return list(self.values.values() if isinstance(self.values, Mapping) else self.values or ())


@kernel
def _is_neither(reward: Any, value: Any) -> Any:
    """A value that has been through float32 is still that value."""
    return (reward != 0) & (abs(reward - value) > 2.0**-23 * value)


def _check_values(values: Any) -> Any:
    def check(key: Any, value: Any) -> float:
        label = f"values[{key!r:.60}]"
        number = checks.positive(label, float(value) if isinstance(value, Decimal) else value)
        if number > LARGEST:
            raise ValueError(f"{label} is {value}. Rescale the values to at most {LARGEST:g}.")
        return number

    if values is None:
        return None
    checked: Any
    if hasattr(values, "items"):
        checked = {name: check(name, value) for name, value in values.items()}
    elif isinstance(values, Iterable) and not isinstance(values, str | bytes | Set):
        checked = tuple(check(i, value) for i, value in enumerate(values))
    else:
        raise checks.WrongKind(f"values is {values!r:.60}. Pass a list, or a mapping by arm.")
    if not checked:
        raise ValueError("values is empty. Pass one for each arm.")
    return checked
