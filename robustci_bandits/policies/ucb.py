"""A policy from any interval method."""

import inspect
import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

import robustci as rci
from robustci.assumptions import Assume, as_tuple
from robustci.inference.plan import make_plan
from robustci.methods import Method
from robustci.resampling.rank import DEFAULT_RESAMPLES
from robustci.runtime.checks import WrongKind
from robustci_bandits.policies._parameters import stated_range
from robustci_bandits.policies._schedule import next_power_of_two, rewards_used
from robustci_bandits.policies.auto import PATIENCE
from robustci_bandits.policies.base import Policy
from robustci_bandits.policies.tally import Reals, Tally, count_pending, history

#: The strictest level that every method accepts, as the error of one side.
_LEAST_ERROR = 2.0**-39


@dataclass
class UCBState:
    least_error: float
    takes_level: bool
    bound: Reals
    alpha: float = 0.25
    used: dict[int, tuple[int, int]] = field(default_factory=dict)  # An arm's rewards and seed.
    stale: set[int] = field(default_factory=set)
    constant: set[int] = field(default_factory=set)  # Unbounded, on rewards that are all equal.


@dataclass(frozen=True)
class UCB(Policy):
    """Play the arm whose interval has the highest upper end, at an error of about ``1 / (1 + t)``.

    An interval takes a pass over the arm's rewards, so it is computed again only when they have
    grown by up to a sixteenth, or when the error, which is rounded down to a power of two, halves.
    An arm whose interval is unbounded goes first. Unless an assumption gives the scale, that is so
    of an arm whose rewards are all equal. It scores its mean once it has ``4 sqrt(t/K)`` of them,
    as in `AutoPolicy`. This policy runs in plain Python.

    Parameters
    ----------
    method : str, Method or callable, optional
        As in `robustci.mean_ci`. A method with ``B`` resamples stops at an error of ``4/(B+1)``.
        A function ``f(x) -> (low, high)`` of your own is given two values or more, and a two-sided
        ``confidence_level`` if it has that parameter. An upper end of NaN counts as unbounded.
    assume : assumption or tuple of them, optional
        What is known of every arm's rewards.

    Examples
    --------
    >>> agent = UCB("gaffke", rci.Bounded(0, 1)).start(["a", "b"], rng=0)
    >>> agent.update_many(["a", "b"] * 50, [0.0, 1.0] * 50)
    >>> agent.select()
    'b'
    """

    method: Any = None
    assume: Assume = None

    deterministic = True

    def __post_init__(self) -> None:
        self._set(assume=as_tuple(self.assume))
        if not self._is_function():
            self._least_error()  # Fails now if the method lacks its assumption.

    def reward_range(self) -> tuple[float, float]:
        return stated_range(self.assume)

    def history_width(self, n_arms: int) -> int:
        return 1

    def init(self, n_arms: int) -> UCBState:
        if self._is_function():
            takes_level = "confidence_level" in inspect.signature(self.method).parameters
            return UCBState(_LEAST_ERROR, takes_level, np.full(n_arms, np.inf))
        return UCBState(self._least_error(), True, np.full(n_arms, np.inf))

    def scores(self, state: UCBState, tally: Tally) -> Reals:
        for arm in sorted(state.stale):
            n, seed = state.used[arm]
            x = history(tally, arm)[:n, 0]
            state.bound[arm] = self._upper_end(state, x.copy(), seed)
            state.stale.remove(arm)
            state.constant.discard(arm)
            if state.bound[arm] == math.inf and x.min() == x.max() and self._needs_spread():
                state.constant.add(arm)
        tally.scores[:] = state.bound
        for arm in state.constant:
            if tally.pulls[arm] >= PATIENCE * math.sqrt(tally.t / tally.pulls.size):
                tally.scores[arm] = tally.means[arm]
        count_pending(tally, tally.means)
        return tally.scores

    def update(self, state: UCBState, tally: Tally, arm: int, reward: float) -> None:
        n = int(tally.pulls[arm])
        history(tally, arm)[n - 1, 0] = reward
        if rewards_used(n) == n:
            state.used[arm] = n, int(tally.key) >> 1
            state.stale.add(arm)
        if (1 + tally.t) * state.alpha > 1 and state.alpha > state.least_error:
            state.alpha = max(1 / next_power_of_two(1 + tally.t), state.least_error)
            state.stale.update(state.used if state.takes_level else ())

    def _is_function(self) -> bool:
        return callable(self.method) and not isinstance(self.method, Method | type)

    def _chosen_method(self) -> Method:
        """The method that `mean_ci` runs for this policy's `assume` and `method`."""
        return make_plan(self.assume, self.method, 0.95, "less").method

    def _needs_spread(self) -> bool:
        """Whether constant rewards would leave its bound infinite, however many there were."""
        return self._is_function() or self._chosen_method().needs_spread

    def _least_error(self) -> float:
        method = self._chosen_method()
        if not hasattr(method, "n_resamples"):
            return _LEAST_ERROR
        return min(4 / ((method.n_resamples or DEFAULT_RESAMPLES) + 1), 0.25)

    def _upper_end(self, state: UCBState, x: Reals, seed: int) -> float:
        if not self._is_function():
            return rci.mean_ci(
                x,
                assume=self.assume,
                method=self.method,
                confidence_level=1 - state.alpha,
                alternative="less",
                rng=seed,
                workers=1,
            ).high
        level = {"confidence_level": 1 - 2 * state.alpha} if state.takes_level else {}
        interval = self.method(x, **level) if x.size > 1 else (-math.inf, math.inf)
        try:
            _, high = interval
            return math.inf if math.isnan(high) else high
        except (TypeError, ValueError):
            raise WrongKind(f"method returned {interval!r:.60}. Return (low, high).") from None
