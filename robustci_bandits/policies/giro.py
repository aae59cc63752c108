"""Giro: exploring by resampling a history padded with zeros and ones."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from robustci.bounds.moments import welford_sums
from robustci.runtime import checks
from robustci.runtime.compiling import kernel_with
from robustci.runtime.random import below, bits
from robustci_bandits.policies.base import Policy
from robustci_bandits.policies.draws import binomial, gamma, normal
from robustci_bandits.policies.limits import LARGEST
from robustci_bandits.policies.tally import Counts, Reals, Tally, compiled, history, inlined

#: The longest history that is always resampled value by value.
SHORT = 32
#: The most values, zeros and ones included, that are listed before they are resampled.
_LISTED = 2**12


class GiroState(NamedTuple):
    a: int
    exact: bool
    scale: Reals  # What stands for 0, the distance to what stands for 1, and whether they move.
    fractional: Counts  # Rewards other than 0 and 1.
    central: Reals  # The sums of the rewards' squared and cubed deviations.
    law: Reals  # The mean, standard deviation and skewness of a resample's mean, on that scale.
    padded: Reals  # Scratch.


@dataclass(frozen=True)
class Giro(Policy):
    """Play the arm whose resampled history has the highest mean.

    Each pull adds to the arm's history its reward, `a` zeros and `a` ones. Those suit rewards
    from 0 to 1. Once any reward lies outside that range, the zeros stand for the least
    ``mean - deviation`` of any arm, and the ones for the greatest ``mean + deviation``, or for 1
    more than the zeros if that is higher. That rule is this library's own.

    Parameters
    ----------
    a : int
        The zeros, and the ones, for each pull.
    exact : bool
        Whether always to resample in full, which takes time in proportion to the rounds played.
        By default the draw is exact for an arm that has at most 32 rewards, or only zeros and
        ones. Otherwise it comes from the shifted gamma law with the same mean, variance and
        skewness, in constant time.

    References
    ----------
    Kveton, Szepesvári, Vaswani, Wen, Ghavamzadeh and Lattimore (2019).

    Examples
    --------
    >>> agent = Giro().start(["a", "b"], rng=0)
    >>> agent.update_many(["a", "b"] * 50, [0.0, 1.0] * 50)
    >>> agent.select()
    'b'
    """

    a: int = 1
    exact: bool = False

    def __post_init__(self) -> None:
        self._set(a=checks.count("a", self.a, 0, 1000), exact=checks.flag("exact", self.exact))

    def history_width(self, n_arms: int) -> int:
        return 1

    def init(self, n_arms: int) -> GiroState:
        moments = np.zeros((n_arms, 2)), np.zeros((n_arms, 3))
        scale = np.array([0.0, 1.0, 0.0])
        padded = np.zeros(_LISTED if self.exact else min((2 * self.a + 1) * SHORT, _LISTED))
        return GiroState(self.a, self.exact, scale, np.zeros(n_arms, np.int64), *moments, padded)

    @staticmethod
    @compiled
    def scores(state: GiroState, tally: Tally) -> None:
        low, width, moved = state.scale[0], state.scale[1], state.scale[2] > 0
        for arm in range(tally.scores.size):
            n = tally.pulls[arm]
            size, mean = (2 * state.a + 1) * n, state.law[arm, 0]
            if n == 0:
                draw = math.inf
            elif state.fractional[arm] == 0 and not moved:
                draw = binomial(tally.key, arm, float(size), mean) / size
            elif n <= SHORT or state.exact:
                draw = _resample(history(tally, arm), state, bits(tally.key, arm))
            else:
                draw = mean + state.law[arm, 1] * _skewed(tally.key, arm, state.law[arm, 2])
            tally.scores[arm] = low + width * draw

    @staticmethod
    @compiled
    def update(state: GiroState, tally: Tally, arm: int, reward: float) -> None:
        n = float(tally.pulls[arm])
        history(tally, arm)[tally.pulls[arm] - 1, 0] = reward
        state.fractional[arm] += reward != 0 and reward != 1
        if n > 1:  # The mean already counts this reward.
            step = (reward - tally.means[arm]) / (n - 1)
            sums = welford_sums(n, step, state.central[arm, 0], state.central[arm, 1])
            state.central[arm, 0], state.central[arm, 1] = sums
        rescaled = (state.scale[2] > 0 or not 0 <= reward <= 1) and _rescale(state, tally)
        for other in range(0 if rescaled else arm, tally.pulls.size if rescaled else arm + 1):
            if tally.pulls[other]:
                _find_law(state, other, float(tally.pulls[other]), tally.means[other])


@inlined
def _rescale(state: GiroState, tally: Tally) -> bool:
    """Move the zeros and ones to suit the rewards, and say whether that changed them."""
    low, high, scale = math.inf, -math.inf, state.scale
    for arm in range(tally.pulls.size):
        if tally.pulls[arm]:
            deviation = min(math.sqrt(state.central[arm, 0] / tally.pulls[arm]), LARGEST)
            low = min(low, tally.means[arm] - deviation)
            high = max(high, tally.means[arm] + deviation)
    width = max(high - low, 1.0)
    changed = low != scale[0] or width != scale[1]
    scale[0], scale[1], scale[2] = low, width, 1.0
    return bool(changed)


@inlined
def _find_law(state: GiroState, arm: int, n: float, mean: float) -> None:
    a, factor = state.a, 1 / state.scale[1]
    mean = (mean - state.scale[0]) * factor
    squares = state.central[arm, 0] * factor * factor
    cubes = state.central[arm, 1] * factor * factor * factor
    centre = (mean + a) / (2 * a + 1)
    own, one = mean - centre, 1 - centre
    cubes += 3 * squares * own + n * (own**3 + a * (one**3 - centre**3))
    squares += n * (own**2 + a * (one**2 + centre**2))
    root, size = math.sqrt(squares), (2 * a + 1) * n
    state.law[arm, 0], state.law[arm, 1] = centre, root / size
    state.law[arm, 2] = cubes / squares / root if squares > 0 and abs(cubes) < math.inf else 0.0


@kernel_with(forceinline=False)
def _resample(rewards: Reals, state: GiroState, key: np.uint64) -> float:
    """The mean of a resample of the padded history."""
    size, total, padded = (2 * state.a + 1) * len(rewards), 0.0, state.padded
    if size > _LISTED:
        for i in range(size):
            total += _padded(rewards, state, below(key, i, size))
        return total / size
    for i in range(size):  # Listing the values first spares each pick its mispredicted branches.
        padded[i] = _padded(rewards, state, i)
    length, half = np.uint64(size), np.uint64(32)
    for i in range((size + 1) // 2):  # 32 random bits are enough for each pick.
        word = bits(key, i)
        first, second = (word >> half) * length >> half, (word << half >> half) * length >> half
        total += padded[first] + padded[second] * (2 * i + 1 < size)
    return total / size


@inlined
def _padded(rewards: Reals, state: GiroState, i: int) -> float:
    """Value `i` of the rewards, then the zeros, then the ones."""
    if i < len(rewards):
        return (rewards[i, 0] - state.scale[0]) * (1 / state.scale[1])
    return 1.0 if i >= (state.a + 1) * len(rewards) else 0.0


@inlined
def _skewed(key: np.uint64, counter: int, skewness: float) -> float:
    """A draw with mean 0, variance 1 and that `skewness`."""
    if abs(skewness) < 1e-6:
        return normal(key, 2 * counter)  # The counter that `gamma` would use for this arm.
    shape = 4 / (skewness * skewness)
    return (gamma(key, counter, shape) - shape) * skewness / 2
