"""Lower bounds on the mean of non-negative values, by a mixture of constant bets.

If ``v ≥ 0`` has a mean of at most ``m`` given the past, then for a stake ``b`` in [0, 1) the
capital ``Π (1 - b + b v/m)`` is a non-negative supermartingale. So is an average over stakes, which
by Ville's inequality ever reaches ``1/α`` with probability at most ``α``. It falls as ``m`` grows.

The stakes are constant because an agent's batch is a stratified draw, whose rows have the right
mean only on average over the strata. The strata are independent, so a batch multiplies the expected
capital by ``Π (1 - b + b m_j/m)``, where the ``m_j`` average ``m``. A geometric mean is at most the
arithmetic one, so that is at most 1. By Maclaurin's inequality the same holds for the first rows
of a shuffled batch. A stake that learnt from earlier rows of its batch would have no such bound.
"""

import functools
import math
from collections.abc import Callable

import numpy as np

from robustci.bounds.betting import onto_knots
from robustci.runtime.compiling import Floats

_STAKES = np.geomspace(0.9, 1e-7, 41)
#: At every look, the stakes are centred on the best for this many rows.
_USUAL_ROWS = 3000


class Bets:
    """The bets on some `values`. With `every_look`, their weights ignore how many those are."""

    def __init__(self, values: Floats, every_look: bool) -> None:
        self.n, self.mean = values.size, values.mean()
        self.knots, self.counts = onto_knots(values)
        # The best stake is near 2.7 m / (σ √n). These weights set the width, never the validity.
        centre = 2 / math.sqrt(_USUAL_ROWS if every_look else self.n)
        weights = 1 / (1 + (np.log(_STAKES / centre) / 1.3) ** 2)
        self.log_weights = np.log(weights / weights.sum())

    def bound(self, alpha: float) -> float:
        """For values that all have the same mean."""
        if self.mean == 0:
            return 0.0
        ratios = self.knots / self.mean
        log_share = self._root(lambda x: self._log_capitals(ratios / math.exp(x)), alpha, -100, 0)
        return self.mean * math.exp(log_share)

    def drifting_bound(self, alpha: float) -> float:
        """For the average of means ``m_i`` near 1 that may follow the past, as a learner's do.

        Since ``1 + x ≤ exp(x)``, ``Π (1 - b + b v_i) exp(-b (m_i - 1))`` is a supermartingale, and
        it depends on the means through their sum alone.
        """
        at_one = self._log_capitals(self.knots)
        top = min(self.mean, 2.0)  # A reward is worth 1 at most, and so is a difference.
        return max(self._root(lambda m: at_one - _STAKES * self.n * (m - 1), alpha, 0.0, top), 0.0)

    def _log_capitals(self, ratios: Floats) -> Floats:
        return np.log1p(np.outer(_STAKES, ratios - 1)) @ self.counts

    def _root(
        self, log_capitals: Callable[[float], Floats], alpha: float, low: float, high: float
    ) -> float:
        """Where the average capital falls to ``1/α``: `high` at most, and -inf if below `low`."""
        from scipy.optimize import brentq

        @functools.cache  # brentq asks again at the two ends.
        def surplus(point: float) -> float:
            return np.logaddexp.reduce(log_capitals(point) + self.log_weights) + math.log(alpha)

        if surplus(low) <= 0:
            return -math.inf
        return high if surplus(high) >= 0 else brentq(surplus, low, high)
