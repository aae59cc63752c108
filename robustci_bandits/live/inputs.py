"""Checking the rewards and decisions that an agent is given."""

import decimal
from numbers import Real
from typing import Any

import numpy as np

from robustci.runtime import checks
from robustci.runtime.arrays import as_floats, snap_to_limits
from robustci.runtime.labels import require_same_index
from robustci_bandits.live.events import Decision
from robustci_bandits.live.roster import as_list
from robustci_bandits.policies.base import BasePolicy
from robustci_bandits.policies.limits import LARGEST
from robustci_bandits.policies.tally import Reals


class RewardRange:
    """The rewards that a policy accepts. Both checks also say whether they were booleans."""

    def __init__(self, policy: BasePolicy) -> None:
        self.low, self.high = np.clip(policy.reward_range(), -LARGEST, LARGEST).tolist()
        self.owner = type(policy).__name__

    def one(self, reward: Any, name: str = "reward") -> tuple[float, bool]:
        if isinstance(reward, (float, int)) and self.low <= reward <= self.high:
            return float(reward), type(reward) is bool
        if isinstance(reward, np.ndarray) and reward.ndim == 0:
            reward = np.nan if np.ma.is_masked(reward) else reward[()]
        number = isinstance(reward, float | Real | np.bool_ | decimal.Decimal)
        if not number or isinstance(reward, np.timedelta64):
            raise checks.WrongKind(f"{name} is {reward!r:.60}. Pass a number.")
        if reward != reward or reward in (np.inf, -np.inf):
            raise ValueError(f"{name} is {reward}. Pass a finite number, or leave the reward out.")
        value: Any = float(reward) if isinstance(reward, np.generic) else reward
        if isinstance(value, float) and not self.low <= value <= self.high:
            value = snap_to_limits(np.array(value), self.low, self.high)
        if not self.low <= value <= self.high:
            raise ValueError(
                f"{name} is {reward}, but {self.owner} needs rewards from {self.low:g} to "
                f"{self.high:g}. Rescale the rewards, or choose another policy."
            )
        return float(value), isinstance(reward, bool | np.bool_)

    def many(self, rewards: Any) -> tuple[Reals, bool]:
        values, boolean = as_floats(rewards, "rewards")
        if values.ndim != 1:
            raise ValueError(f"rewards has shape {values.shape}. Pass one reward for each.")
        if values.size and not self.low <= values.min() <= values.max() <= self.high:
            values = snap_to_limits(values, self.low, self.high)
            for index in np.flatnonzero(~((values >= self.low) & (values <= self.high)))[:1]:
                self.one(values[index], f"rewards[{index}]")
        return values, bool(boolean)


def many_decisions(first: Any, ids: Any, rewards: Any, label: str) -> list[Any] | None:
    """The decisions or ids that `update_many` was given, if any. `label` names its `first`."""
    name, given = (label, first) if ids is None else ("ids", ids)
    if isinstance(given, set | frozenset):
        raise checks.WrongKind(f"{name} is a set, which has no order. Pass a list, as for rewards.")
    require_same_index([first, ids, rewards], f"{name} and rewards")
    if ids is None:
        if not isinstance(first, list | tuple) or not first or type(first[0]) is not Decision:
            return None
        if len(set(map(type, first))) > 1:
            raise checks.WrongKind(
                f"{label} mixes decisions with other things. Pass them in two calls."
            )
        return list(first)
    if first is not None:
        raise checks.WrongKind(
            f"Both {label} and ids are given. Call update_many(ids=..., rewards=...)."
        )
    return as_list(ids, "ids")
