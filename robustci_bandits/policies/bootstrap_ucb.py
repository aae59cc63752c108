"""Bootstrap UCB, as in the experiments of Hao et al. (2019)."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from robustci.bounds.concentration import subgaussian_radius
from robustci.resampling.rank import mc_rank
from robustci.runtime import checks
from robustci.runtime.compiling import kernel_with
from robustci.runtime.random import bits
from robustci_bandits.policies._parameters import require_state
from robustci_bandits.policies._quantile import MAX_RESAMPLES, kth_largest
from robustci_bandits.policies.base import Policy
from robustci_bandits.policies.tally import Reals, Tally, compiled, count_pending, history, inlined


class BootstrapState(NamedTuple):
    sigma: float
    redraw: bool
    draws: Reals  # Σ w (x - m) for each arm and resample.
    weights: Reals  # Σ w.
    centre: Reals  # The m in the draws.
    quantile: Reals
    correction: Reals  # At a log term of 1.
    scratch: Reals


@dataclass(frozen=True)
class BootstrapUCB(Policy):
    """Play the arm with the highest ``m + q + sigma * sqrt(2 log(1 + t)) / n``.

    Here ``q`` is the quantile, with error ``0.9 / (1 + t)``, of the draws ``Σ w (x - m) / n``
    with random signs ``w``. Once the draws are too few for that level, it is the largest of them.
    This index has no proof of low regret. `CertifiedBootstrapUCB` has the one that does.

    Parameters
    ----------
    sigma : float
        The scale of the rewards. It enters only the correction, which falls as ``1 / n``, so too
        large a value costs less than it does in `UCB1`.
    n_resamples : int
    redraw : bool
        Whether to draw all signs afresh in every round, as the paper does. A round then takes time
        in proportion to the rounds played. By default a reward keeps its signs.

    References
    ----------
    Hao, Abbasi-Yadkori, Wen and Cheng (2019).

    Examples
    --------
    >>> agent = BootstrapUCB(sigma=1).start(["a", "b"], rng=0)
    >>> agent.update_many(["a", "b"] * 50, [0.0, 1.0] * 50)
    >>> agent.select()
    'b'
    """

    sigma: float
    n_resamples: int = 200
    redraw: bool = False

    def __post_init__(self) -> None:
        self._set(
            sigma=checks.positive("sigma", self.sigma, zero=True),
            n_resamples=checks.count("n_resamples", self.n_resamples, 1, MAX_RESAMPLES),
            redraw=checks.flag("redraw", self.redraw),
        )

    @property
    def deterministic(self) -> bool:  # type: ignore[override]
        return not self.redraw

    def history_width(self, n_arms: int) -> int:
        return int(self.redraw)

    def init(self, n_arms: int) -> BootstrapState:
        require_state(2 * n_arms * self.n_resamples, self, "Pass fewer n_resamples.")
        draws, weights = np.zeros((2, n_arms, self.n_resamples))
        per_arm = np.zeros(n_arms), np.full(n_arms, np.inf), np.zeros(n_arms)
        scratch = np.zeros(self.n_resamples)
        return BootstrapState(self.sigma, self.redraw, draws, weights, *per_arm, scratch)

    @staticmethod
    @compiled
    def scores(state: BootstrapState, tally: Tally) -> None:
        growth = math.sqrt(math.log(1 + tally.t))
        for arm in range(tally.scores.size if state.redraw else 0):
            if tally.pulls[arm]:
                state.quantile[arm] = _redrawn_quantile(state, tally, arm)
        for arm in range(tally.scores.size):
            bound = tally.means[arm] + state.quantile[arm]
            tally.scores[arm] = bound + growth * state.correction[arm]
        count_pending(tally, tally.means)

    @staticmethod
    @compiled
    def update(state: BootstrapState, tally: Tally, arm: int, reward: float) -> None:
        mean, n, size = tally.means[arm], tally.pulls[arm], state.scratch.size
        # Hoeffding's bound on the mean sign, times the standard error.
        state.correction[arm] = subgaussian_radius(n, 1.0, state.sigma / math.sqrt(n))
        if state.redraw:
            history(tally, arm)[n - 1, 0] = reward
            return
        shift, state.centre[arm] = mean - state.centre[arm], mean
        _add_signed(state.draws[arm], state.weights[arm], tally.key, reward - mean, shift)
        rank = _rank(tally.t, size)
        changed = tally.t <= size and rank != _rank(tally.t - 1, size)
        for other in range(0 if changed else arm, state.centre.size if changed else arm + 1):
            if tally.pulls[other]:
                largest = kth_largest(state.draws[other], rank, state.scratch)
                state.quantile[other] = largest / tally.pulls[other]


@inlined
def _redrawn_quantile(state: BootstrapState, tally: Tally, arm: int) -> float:
    draws, rewards, key = state.draws[0], history(tally, arm), bits(tally.key, arm)
    for b in range(draws.size):
        draws[b] = 0.0
    for i in range(len(rewards)):
        _add_signed(draws, state.weights[0], bits(key, i), rewards[i, 0] - tally.means[arm], 0.0)
    return kth_largest(draws, _rank(tally.t, draws.size), state.scratch) / len(rewards)


@inlined
def _rank(t: int, n_resamples: int) -> int:
    return max(mc_rank(0.9 / (1 + t), n_resamples), 1)


@kernel_with(forceinline=False)
def _add_signed(
    draws: Reals, weights: Reals, key: np.uint64, deviation: float, shift: float
) -> None:
    """Move the draws' centre by `shift`, and add `deviation` to each with a random sign."""
    for start in range(0, draws.size, 64):
        word, some, sums = bits(key, start), draws[start : start + 64], weights[start : start + 64]
        for b in range(some.size):
            sign = 1.0 if (word >> np.uint64(b)) & np.uint64(1) else -1.0
            some[b] += sign * deviation - shift * sums[b]
            sums[b] += sign
