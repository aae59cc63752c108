"""KL-UCB."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from robustci._compile import kernel_with
from robustci.bounds.kl import binary_entropy, cross_entropy, kl_upper
from robustci_bandits.policies.base import Policy
from robustci_bandits.policies.tally import Reals, Tally, best, compiled


class KLUCBState(NamedTuple):
    entropy: Reals


@dataclass(frozen=True)
class KLUCB(Policy):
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

    def init(self, n_arms: int) -> KLUCBState:
        return KLUCBState(np.zeros(n_arms))

    @staticmethod
    @compiled
    def select(state: KLUCBState, tally: Tally) -> int:
        log_t, last = math.log(max(tally.t, 1)), tally.last
        # One index is enough to rule out most of the others, with no logarithm for each.
        bar = (
            0.0
            if tally.live
            else _index(tally.means[last], state.entropy[last], tally.pulls[last], log_t)
        )
        inside = min(max(bar, 1e-300), 1 - 1e-9)
        log_bar, log_rest = math.log(inside), math.log(1 - inside)
        for arm in range(tally.scores.size):
            mean, entropy, n = tally.means[arm], state.entropy[arm], tally.pulls[arm]
            divergence = cross_entropy(mean, log_bar, log_rest) - entropy
            if arm == last and not tally.live:
                tally.scores[arm] = bar
            elif mean >= min(bar, inside) or n * (divergence - 1e-12) <= log_t * (1 + 1e-6):
                tally.scores[arm] = _index(mean, entropy, n, log_t)
            else:
                tally.scores[arm] = -math.inf
        return best(tally)

    @staticmethod
    @compiled
    def update(state: KLUCBState, tally: Tally, arm: int, reward: float) -> None:
        state.entropy[arm] = binary_entropy(tally.means[arm])


@kernel_with(forceinline=False)
def _index(mean: float, entropy: float, n: int, log_t: float) -> float:
    return kl_upper(mean, entropy, log_t / n) if n else math.inf
