"""KL-UCB."""

import math
from dataclasses import dataclass

import numpy as np

from robustci.runtime.compiling import kernel
from robustci_bandits.policies.tally import Reals, Tally, compiled
from robustci_bandits.policies.upper_bound import UpperBoundPolicy


@dataclass(frozen=True)
class KLUCB(UpperBoundPolicy):
    """Play the arm with the largest ``q`` for which ``n kl(m, q) ≤ log t``.

    Rewards lie from 0 to 1, and ``kl`` is the divergence between Bernoulli laws.

    References
    ----------
    Garivier and Cappé (2011).

    Examples
    --------
    >>> agent = KLUCB().start(["a", "b"], rng=0)
    >>> agent.update_many(["a", "b"] * 50, [0.0, 1.0] * 50)
    >>> agent.select()
    'b'
    """

    def reward_range(self) -> tuple[float, float]:
        return 0.0, 1.0

    def init(self, n_arms: int) -> Reals:
        return np.zeros(n_arms)  # The entropy of each arm's mean.

    @staticmethod
    @compiled
    def level(t: int) -> float:
        return math.log(max(t, 1))

    @staticmethod
    @compiled
    def index(entropy: Reals, tally: Tally, arm: int, level: float) -> float:
        n = tally.pulls[arm]
        return kl_upper(tally.means[arm], entropy[arm], level / n) if n else math.inf

    @staticmethod
    @compiled
    def exceeds(entropy: Reals, tally: Tally, arm: int, level: float, q: float) -> bool:
        mean = tally.means[arm]
        if mean > q or not 0 < q < 1 - 1e-9:  # Nearer 1, log(1 - q) loses its digits.
            return mean > q
        divergence = cross_entropy(mean, q) - entropy[arm]
        return tally.pulls[arm] * (divergence + 1e-12) * (1 + 1e-6) < level  # Beyond rounding.

    @staticmethod
    @compiled
    def update(entropy: Reals, tally: Tally, arm: int, reward: float) -> None:
        mean = tally.means[arm]
        entropy[arm] = cross_entropy(mean, mean) if 0 < mean < 1 else 0.0


@kernel
def cross_entropy(p: float, q: float) -> float:
    """``kl(p, q)`` plus the entropy of `p`."""
    return -p * math.log(q) - (1 - p) * math.log(1 - q)


@kernel
def kl_upper(mean: float, entropy: float, budget: float) -> float:
    """The largest ``q`` with ``kl(mean, q) ≤ budget``. `entropy` is that of `mean`.

    Examples
    --------
    >>> round(kl_upper(0.5, math.log(2), 0.02), 4)
    0.599
    """
    if mean >= 1 or budget <= 0:
        return mean
    if mean <= 0:
        return -math.expm1(-budget)
    # kl is convex in q, so Newton's steps fall to the root from any point above it. Such points
    # come from kl ≥ (q - m)² / (2 max x(1 - x)), over x from m to q.
    widest = max(mean, min(mean + budget + math.sqrt(budget * (budget + 2 * mean)), 0.5))
    q = mean + math.sqrt(2 * budget * widest * (1 - widest))
    if 2 * q > 1 + mean:  # And, nearer 1, from kl ≥ -(1 - m) log(1 - q) - entropy.
        q = min(q, -math.expm1(-(budget + entropy) / (1 - mean)))
    for _ in range(50):
        if not mean < q < 1:
            break
        excess = cross_entropy(mean, q) - entropy - budget
        step = excess * q * (1 - q) / (q - mean)
        q -= step
        if step <= 1e-5 * min(q - mean, 1 - q):  # The error is now about the square of that.
            break
    return q
