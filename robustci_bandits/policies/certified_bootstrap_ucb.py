"""Bootstrap UCB with the index that Hao et al. (2019) prove their regret bound for."""

import functools
import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from robustci.assumptions import Assume, SubWeibull, as_tuple, deduce
from robustci.bounds.concentration import hoeffding_radius
from robustci.bounds.corrected import chernoff_quantile, mean_weight_radius, relaxed_quantile
from robustci.bounds.subweibull import subweibull_radius
from robustci.runtime import checks
from robustci_bandits.policies._parameters import stated_range
from robustci_bandits.policies.base import Policy
from robustci_bandits.policies.tally import Counts, Reals, Tally, compiled, count_pending, history

#: The sample sizes at which the sub-Weibull bound is computed: 1 to 16, then 8 to an octave.
_SIZES = np.unique(np.arange(1, 17) << np.arange(37).reshape(-1, 1))


class CertifiedState(NamedTuple):
    alpha: float
    sigma: float
    chernoff: bool
    sum_radius: Reals  # For each of _SIZES.
    cell: Counts  # Where each arm is among them.
    squares: Reals
    bound: Reals


@dataclass(frozen=True)
class CertifiedBootstrapUCB(Policy):
    """Play the arm with the highest ``m + q + sqrt(2 log(4/a) / n) φ``, where ``a = 2 / horizon²``.

    Here ``φ`` bounds ``|m - μ|`` with error ``a``, and ``q`` is the quantile at ``a/2`` of the
    draws ``Σ w (x - m) / n`` with random signs ``w``. No feasible number of draws reaches that
    level, so ``q`` is replaced by a bound on it, and the policy draws nothing.

    Parameters
    ----------
    assume : tuple of assumptions
        ``Symmetric()``, and a bound on the tails: ``SubWeibull``, ``SubGaussian`` or ``Bounded``.
    horizon : int
        The rounds that the level is meant for. The policy can play on past it.
    quantile : {"relaxed", "chernoff"}
        The bound on ``q``: ``sqrt(2 log(2/a) Σ (x - m)²) / n``, or Chernoff's, which is a little
        tighter and takes time in proportion to the arm's pulls.

    Notes
    -----
    Past 16 pulls, the sub-Weibull ``φ`` comes from the bound on a sum of up to an eighth more
    terms. That bound also holds for fewer.

    References
    ----------
    Hao, Abbasi-Yadkori, Wen and Cheng (2019), Theorem 3.2.

    Examples
    --------
    >>> from robustci.assumptions import SubGaussian, Symmetric
    >>> policy = CertifiedBootstrapUCB((Symmetric(), SubGaussian(1)), horizon=1000)
    >>> agent = policy.start(["a", "b"], rng=0)
    >>> agent.update_many(["a", "b"] * 50, [0.0, 1.0] * 50)
    >>> agent.select()
    'b'
    """

    assume: Assume
    horizon: int
    quantile: str = "relaxed"

    deterministic = True

    def __post_init__(self) -> None:
        stated = as_tuple(self.assume)
        self._set(assume=stated, horizon=checks.count("horizon", self.horizon, 2, 10**12))
        checks.choice("quantile", self.quantile, ("relaxed", "chernoff"))
        facts = deduce(stated)
        if not (facts.symmetric and (facts.weibull or facts.sigma < math.inf)):
            raise ValueError(
                f"assume is {stated}, but the index is proved only for symmetric rewards with a "
                "bound on their tails. Pass assume=(Symmetric(), SubWeibull(shape, scale)), or "
                "SubGaussian or Bounded in place of SubWeibull."
            )

    def reward_range(self) -> tuple[float, float]:
        return stated_range(self.assume)

    def history_width(self, n_arms: int) -> int:
        return int(self.quantile == "chernoff")

    def init(self, n_arms: int) -> CertifiedState:
        stated, alpha = as_tuple(self.assume), 1 / self.horizon**2
        table = _sum_radii(tuple(a for a in stated if isinstance(a, SubWeibull)), alpha).copy()
        per_arm = np.zeros(n_arms, np.int64), np.zeros(n_arms), np.full(n_arms, np.inf)
        chernoff = self.quantile == "chernoff"
        return CertifiedState(alpha, deduce(stated).sigma, chernoff, table, *per_arm)

    @staticmethod
    @compiled
    def scores(state: CertifiedState, tally: Tally) -> None:
        for arm in range(tally.scores.size):
            tally.scores[arm] = state.bound[arm]
        count_pending(tally, tally.means)

    @staticmethod
    @compiled
    def update(state: CertifiedState, tally: Tally, arm: int, reward: float) -> None:
        n, mean, alpha = tally.pulls[arm], tally.means[arm], state.alpha
        if state.chernoff:
            rewards = history(tally, arm)[:, 0]
            rewards[-1] = reward
            quantile = chernoff_quantile(rewards, mean, alpha)
        else:
            state.squares[arm] += (reward - mean) ** 2 * (n / (n - 1)) if n > 1 else 0.0
            quantile = relaxed_quantile(state.squares[arm], n, alpha)
        state.cell[arm] += n > _SIZES[state.cell[arm]]
        phi = min(hoeffding_radius(n, alpha, state.sigma), state.sum_radius[state.cell[arm]] / n)
        state.bound[arm] = mean + quantile + mean_weight_radius(n, alpha) * phi


@functools.lru_cache(maxsize=64)
def _sum_radii(tails: tuple[SubWeibull, ...], alpha: float) -> Reals:
    radii = [
        min((n * subweibull_radius(n, alpha, a.shape, a.scale) for a in tails), default=math.inf)
        for n in _SIZES.tolist()
    ]
    return np.array(radii)
