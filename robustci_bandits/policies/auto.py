"""A policy with nothing to tune.

Its scores are not confidence bounds at any stated level: their constants were chosen by simulation,
on the tuning half of benchmarks/auto_suite.py.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from robustci.bounds.moments import welford_sums
from robustci.runtime.compiling import kernel
from robustci_bandits.policies._forgetting import FORGOTTEN, check_half_life, discount_for, forget
from robustci_bandits.policies._parameters import short_repr
from robustci_bandits.policies._schedule import rewards_used
from robustci_bandits.policies.base import Policy
from robustci_bandits.policies.tally import Reals, Tally, best, compiled, inlined

#: Four of the five fitted constants: two for the level, the rewards that the pooled variance is
#: worth, and how long an arm with equal rewards is played. The fifth halves a negative skew.
SHARE, LEVEL, POOLED, PATIENCE = 40.0, 0.5, 8.0, 4.0
#: A difference of this many standard deviations is taken for rounding. Discrete rewards often give
#: equal scores, and rounding, which changes with the rewards' units, must not choose among them.
ROUNDING = 1e-6


class AutoState(NamedTuple):
    """Each arm's moments are those of ``(reward - origin[arm]) / span``.

    So sums lose nothing to an offset, and cubes neither overflow nor vanish at any scale.
    """

    discount: float
    limits: Reals  # The least and the greatest reward. Their difference is the span.
    origin: Reals  # Each arm's first reward.
    weight: Reals  # The number of its rewards, each counted by its weight.
    mean: Reals
    squares: Reals  # The weighted sums of powers of deviations from that mean.
    cubes: Reals
    cache: Reals  # The arguments and the results of each arm's latest call of `levels`.


@dataclass(frozen=True)
class AutoPolicy(Policy):
    """A policy that needs no scale, no bound on the tails and no horizon.

    Its choices do not change when all rewards are shifted, or multiplied by a positive number.
    A round costs ``O(K)`` for ``K`` arms.

    Parameters
    ----------
    half_life : float, optional
        For arms that change: a reward's weight halves with every so many rewards that follow it.

    Notes
    -----
    An arm has ``n`` rewards, and ``N`` with its awaited selections. With ``A`` the average ``N``
    of all arms, it scores::

        m + b + sqrt(b² + v (exp(x) - 1) / 2),    x = log(1 + 40 A / N) / N,    b = x h / 4

    ``m`` is its mean, and ``v`` its variance, drawn toward the pooled one with the weight of eight
    rewards. ``h`` is its third central moment over its second, halved if negative. Every arm is
    played until ``N² ≥ log(1 + A)``, and one whose rewards are all equal until ``N ≥ 4 sqrt(A)``.

    `Agent.scores` gives the scores less the most played arm's first reward, over the range of all
    rewards.

    No regret bound is proved, and no policy without parameters does well on every instance
    (Genalti et al. 2023, Theorems 2 and 3). It can lose a best arm that is far noisier than the
    rest, or whose mean hangs on a rare prize among rewards that vary.

    Examples
    --------
    >>> agent = AutoPolicy().start(["a", "b"], rng=0)
    >>> agent.update_many(["a", "b"] * 3, [10, 52, 14, 47, 9, 55])
    >>> agent.select()
    'b'
    """

    half_life: float | None = None

    deterministic = True

    __repr__ = short_repr

    def __post_init__(self) -> None:
        self._set(half_life=check_half_life(self.half_life))

    def init(self, n_arms: int) -> AutoState:
        limits = np.array([math.inf, -math.inf])
        arrays = *np.zeros((5, n_arms)), np.zeros((n_arms, 4))
        return AutoState(discount_for(self.half_life), limits, *arrays)

    @staticmethod
    @compiled
    def select(state: AutoState, tally: Tally) -> int:
        n_arms, total, squares, freedom, leader = state.weight.size, 0.0, 0.0, 0.0, 0
        for arm in range(n_arms):
            total += state.weight[arm] + (tally.pending[arm] if tally.waiting else 0)
            squares += state.squares[arm]
            freedom += max(state.weight[arm] - 1, 0.0)
            leader = arm if tally.pulls[arm] > tally.pulls[leader] else leader
        pooled, span = squares / max(freedom, 1.0), _span(state.limits)
        average = (
            rewards_used(int(total)) / n_arms
        )  # Rounded, so that most levels stay as they are.
        least, patience = math.sqrt(math.log1p(average)), PATIENCE * math.sqrt(average)
        cache = state.cache

        for arm in range(n_arms):
            n, own = state.weight[arm], state.squares[arm]
            count = n + (tally.pending[arm] if tally.waiting else 0)
            if n < FORGOTTEN or count < (patience if own <= n * ROUNDING**2 else least):
                tally.scores[arm] = math.inf
                continue
            if cache[arm, 0] != count or cache[arm, 1] != average:
                cache[arm, 0], cache[arm, 1] = count, average
                cache[arm, 2], cache[arm, 3] = levels(count, average)
            variance = (own + POOLED * pooled) / (max(n - 1, 0.0) + POOLED)
            skew = state.cubes[arm] / own if own > 0 else 0.0
            mean = state.mean[arm] + (state.origin[arm] - state.origin[leader]) / span
            tally.scores[arm] = mean + bonus(cache[arm, 2], cache[arm, 3], variance, skew)
        return _least_tried_of_best(tally, ROUNDING * math.sqrt(pooled))

    @staticmethod
    @compiled
    def update(state: AutoState, tally: Tally, arm: int, reward: float) -> None:
        if tally.pulls[arm] == 1:
            state.origin[arm] = reward
        if not state.limits[0] <= reward <= state.limits[1]:
            _widen(state, reward)
        forget(state.weight, state.discount)
        forget(state.squares, state.discount)
        forget(state.cubes, state.discount)
        n = state.weight[arm] + 1
        step = ((reward - state.origin[arm]) / _span(state.limits) - state.mean[arm]) / n
        sums = welford_sums(n, step, state.squares[arm], state.cubes[arm])
        state.squares[arm], state.cubes[arm] = sums
        state.weight[arm], state.mean[arm] = n, state.mean[arm] + step


@kernel
def levels(count: float, average: float) -> tuple[float, float]:
    """The squared quantile over `count`: if the variance were known, and since it is not.

    The second has the form of the likelihood-ratio bound for a normal law. For a few rewards it
    grows as a power of the rounds, so an unlucky start is not final.
    """
    x = math.log(1 + SHARE * average / count) / count
    return LEVEL * x, LEVEL * math.expm1(x)


@inlined
def bonus(level: float, widened: float, variance: float, skew: float) -> float:
    """How far a mean may have fallen short: the upper end of a score interval, as Wilson's is.

    The variance is taken to grow with the mean at the rate `skew`, the third central moment over
    the second. For a rare prize that is near its size. A negative rate is halved, or one great loss
    would never be outweighed.
    """
    shift = level * max(skew, skew / 2) / 2
    return shift + math.sqrt(shift * shift + widened * variance)


@inlined
def _span(limits: Reals) -> float:
    return limits[1] - limits[0] if limits[1] > limits[0] else 1.0


@kernel
def _widen(state: AutoState, reward: float) -> None:
    limits, before = state.limits, _span(state.limits)
    limits[0], limits[1] = min(limits[0], reward), max(limits[1], reward)
    # The span only grows, except from its first value of 1, when every moment is still 0.
    factor = before / max(_span(limits), before)
    for arm in range(state.mean.size):
        state.mean[arm] *= factor
        state.squares[arm] *= factor * factor
        state.cubes[arm] *= factor * factor * factor


@inlined
def _least_tried_of_best(tally: Tally, tolerance: float) -> int:
    """`best`, but tied arms take turns, or equal rewards would keep one arm in play for ever."""
    choice, scores = best(tally), tally.scores
    if scores[choice] == math.inf:
        return choice
    least = scores[choice] - tolerance
    for arm in range(scores.size):
        if least <= scores[arm] < math.inf and arm != choice and tally.available[arm]:
            lead = tally.pulls[choice] + tally.pending[choice]
            lead -= tally.pulls[arm] + tally.pending[arm]
            if lead > 0 or (lead == 0 and tally.priority[arm] > tally.priority[choice]):
                choice = arm
    return choice
