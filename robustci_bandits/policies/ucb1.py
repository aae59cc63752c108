"""UCB1."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from robustci.bounds.concentration import subgaussian_radius
from robustci.runtime import checks
from robustci_bandits.policies.tally import Reals, Tally, compiled
from robustci_bandits.policies.upper_bound import UpperBoundPolicy


class UCB1State(NamedTuple):
    sigma: float
    radius: Reals  # At a log term of 1. It grows with that term's root.


@dataclass(frozen=True)
class UCB1(UpperBoundPolicy):
    """Play the arm with the highest ``m + sigma * sqrt(2 log(1 + t) / n)``.

    Here ``m`` is the mean of the arm's ``n`` rewards, and ``t`` the number of rounds played.

    Parameters
    ----------
    sigma : float
        The sub-Gaussian scale of the rewards: their standard deviation, if they are normal.

    References
    ----------
    Auer, Cesa-Bianchi and Fischer (2002), at the level of Hao et al. (2019), section E.1.

    Examples
    --------
    >>> agent = UCB1(sigma=1).start(["a", "b"], rng=0)
    >>> agent.update_many(["a", "b"], [0.0, 1.0])
    >>> agent.select()
    'b'
    """

    sigma: float

    def __post_init__(self) -> None:
        self._set(sigma=checks.positive("sigma", self.sigma))

    def init(self, n_arms: int) -> UCB1State:
        return UCB1State(self.sigma, np.full(n_arms, np.inf))

    @staticmethod
    @compiled
    def level(t: int) -> float:
        return math.sqrt(math.log(1 + max(t, 1)))

    @staticmethod
    @compiled
    def index(state: UCB1State, tally: Tally, arm: int, level: float) -> float:
        return tally.means[arm] + level * state.radius[arm]

    @staticmethod
    @compiled
    def update(state: UCB1State, tally: Tally, arm: int, reward: float) -> None:
        state.radius[arm] = subgaussian_radius(tally.pulls[arm], 1.0, state.sigma)
