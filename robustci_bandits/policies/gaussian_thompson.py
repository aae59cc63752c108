"""Thompson sampling for normal rewards."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from robustci.runtime import checks
from robustci_bandits.policies._forgetting import FORGOTTEN, check_half_life, discount_for, forget
from robustci_bandits.policies._parameters import short_repr
from robustci_bandits.policies.base import Policy
from robustci_bandits.policies.draws import normal
from robustci_bandits.policies.tally import Reals, Tally, compiled


class GaussianThompsonState(NamedTuple):
    sigma: float
    discount: float
    weight: Reals  # The number of the arm's rewards, each counted by its weight.
    mean: Reals
    deviation: Reals


@dataclass(frozen=True)
class GaussianThompson(Policy):
    """Play the arm with the highest draw from ``N(m, sigma² / n)``, after trying each once.

    That is the posterior of a normal mean under the Jeffreys prior.

    Parameters
    ----------
    sigma : float
        The standard deviation of the rewards.
    half_life : float, optional
        For arms that change: a reward's weight halves with every so many rewards that follow it.
        Then ``m`` is the weighted mean, and ``n`` the sum of the weights.

    References
    ----------
    Thompson (1933), as Hao et al. (2019) run it in section E.1.

    Examples
    --------
    >>> agent = GaussianThompson(sigma=1).start(["a", "b"], rng=0)
    >>> agent.update_many(["a", "b"] * 50, [0.0, 1.0] * 50)
    >>> agent.select()
    'b'
    """

    sigma: float
    half_life: float | None = None

    __repr__ = short_repr

    def __post_init__(self) -> None:
        self._set(
            sigma=checks.positive("sigma", self.sigma), half_life=check_half_life(self.half_life)
        )

    def init(self, n_arms: int) -> GaussianThompsonState:
        return GaussianThompsonState(
            self.sigma, discount_for(self.half_life), *np.zeros((3, n_arms))
        )

    @staticmethod
    @compiled
    def scores(state: GaussianThompsonState, tally: Tally) -> None:
        for arm in range(tally.scores.size):
            draw = state.mean[arm] + state.deviation[arm] * normal(tally.key, arm)
            tally.scores[arm] = draw if state.weight[arm] > FORGOTTEN else math.inf

    @staticmethod
    @compiled
    def update(state: GaussianThompsonState, tally: Tally, arm: int, reward: float) -> None:
        forget(state.weight, state.discount)
        state.weight[arm] += 1
        if state.discount == 1:
            state.mean[arm] = tally.means[arm]
            state.deviation[arm] = state.sigma / math.sqrt(state.weight[arm])
            return
        state.mean[arm] += (reward - state.mean[arm]) / state.weight[arm]
        for other in range(state.weight.size):
            state.deviation[other] = state.sigma / math.sqrt(max(state.weight[other], FORGOTTEN))
