"""Bootstrap UCB for linear bandits."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from robustci.resampling.rank import mc_rank
from robustci.runtime import checks
from robustci.runtime.compiling import kernel, kernel_with
from robustci.runtime.random import below, bits, uniform
from robustci_bandits.policies._parameters import require_state
from robustci_bandits.policies._quantile import MAX_RESAMPLES, kth_largest
from robustci_bandits.policies._ridge import RidgePolicy, learn, project, upper_bounds
from robustci_bandits.policies.oful import OFUL, OFULState, oful_radius
from robustci_bandits.policies.tally import Reals, Tally, compiled

#: The distribution function of Poisson(1), for as long as it is below 1 in float64.
_POISSON = np.cumsum([math.exp(-1) / math.factorial(k) for k in range(17)])


class LinearBootstrapState(NamedTuple):
    exact: bool
    oful: OFULState
    factors: Reals
    work: Reals
    scratch: Reals


@dataclass(frozen=True)
class LinearBootstrapUCB(RidgePolicy):
    """`OFUL` with the radius ``q + β / sqrt(t)`` in place of ``β``.

    Here ``q`` is the ``1 - α`` quantile of ``‖θ_b - θ‖``, in the norm of ``V_b``, over ridge fits
    to resamples of the rows so far, with ``α = 1/(1 + t)`` as in `BootstrapUCB`. This radius has no
    proof of low regret: resampling cannot see the ridge's bias, so with a ridge well above the
    default, some runs settle on a wrong arm.

    Parameters
    ----------
    sigma, theta_norm, delta : float
        As in `OFUL`.
    ridge : float, optional
        By default ``sigma² d / theta_norm²``, which suits ``d`` coefficients of that length.
    n_resamples : int
    exact : bool
        Whether to resample the rows afresh in every round, as the paper does. A round then takes
        time in proportion to the rounds played. By default each row gets a Poisson(1) weight in
        each resample, once, and every round costs the same.

    References
    ----------
    Hao, Abbasi-Yadkori, Wen and Cheng (2019), section E.2.

    Examples
    --------
    >>> agent = LinearBootstrapUCB(sigma=1, theta_norm=3).start(n_features=2, rng=0)
    >>> agent.update_many([[1, 0], [0, 1]] * 50, [0.0, 3.0] * 50)
    >>> agent.select([[1, 0], [0, 1]])
    1
    """

    sigma: float
    theta_norm: float
    ridge: float | None = None
    delta: float = 0.05
    n_resamples: int = 200
    exact: bool = False

    def __post_init__(self) -> None:
        checked = OFUL(
            self.sigma, self.theta_norm, 1.0 if self.ridge is None else self.ridge, self.delta
        )
        self._set(
            **vars(checked) | ({"ridge": None} if self.ridge is None else {}),
            n_resamples=checks.count("n_resamples", self.n_resamples, 1, MAX_RESAMPLES),
            exact=checks.flag("exact", self.exact),
        )

    @property
    def deterministic(self) -> bool:  # type: ignore[override]
        return not self.exact

    def ridge_for(self, n_features: int) -> float:
        ratio = self.sigma / self.theta_norm if self.theta_norm else 1.0
        return self.ridge or n_features * min(max(ratio, 1e-100), 1e100) ** 2

    def history_width(self, n_features: int) -> int:
        return self.exact * (n_features + 1 + self.n_resamples)  # The row, its reward, its counts.

    def init(self, n_features: int) -> LinearBootstrapState:
        d, size = n_features, self.n_resamples
        require_state(d * (d + 3) / 2 * size, self, "Pass fewer n_resamples, or use OFUL.")
        factors, work = np.zeros((d * (d + 3) // 2, size)), np.zeros((d + 3, size))
        oful = OFUL(self.sigma, self.theta_norm, self.ridge_for(d), self.delta).init(d)
        factors[[i * (2 * d + 3 - i) // 2 for i in range(d)]] = oful.ridge
        return LinearBootstrapState(self.exact, oful, factors, work, np.zeros((2, size)))

    @staticmethod
    @compiled
    def scores(state: LinearBootstrapState, tally: Tally) -> None:
        distances, spare, oful = state.scratch[0], state.scratch[1], state.oful
        if state.exact:
            _resample(state, tally)
        replicas_distance(state.factors, oful.fit.theta, distances, spare)
        rank = mc_rank(1 / (1 + tally.t), distances.size)
        quantile = math.sqrt(kth_largest(distances, rank, spare))
        upper_bounds(oful.fit, tally, quantile + oful_radius(oful) / math.sqrt(max(tally.t, 1)))

    @staticmethod
    @compiled
    def update(state: LinearBootstrapState, tally: Tally, arm: int, reward: float) -> None:
        learn(state.oful.fit, tally, arm, reward)
        x, weights = tally.columns[:, arm], state.scratch[0]
        if state.exact:
            for i in range(x.size + 1):
                tally.pool[tally.t - 1, i] = x[i] if i < x.size else reward
        else:
            _poisson(tally.key, weights)
            replicas_update(state.factors, weights, x, reward, state.work)


@kernel
def _resample(state: LinearBootstrapState, tally: Tally) -> None:
    """Make every fit anew, from its own resample of the rows."""
    rows, factors, d, t, at = tally.pool, state.factors, state.oful.fit.theta.size, tally.t, 0
    for b in range(d + 1, rows.shape[1]):
        key = bits(tally.key, b - d - 1)
        for i in range(t):
            rows[i, b] = 0.0
        for i in range(t):
            rows[below(key, i, t), b] += 1
    for i in range(d):
        for j in range(d + 1 - i):
            for b in range(factors.shape[1]):
                factors[at + j, b] = 0.0 if j else state.oful.ridge
        at += d + 1 - i
    for i in range(t):
        replicas_update(factors, rows[i][d + 1 :], rows[i][:d], rows[i, d], state.work)


@kernel_with(forceinline=False)
def _poisson(key: np.uint64, out: Reals) -> None:
    for b in range(out.size):
        u, count = uniform(key, b), 0.0
        for k in range(_POISSON.size):
            count += u > _POISSON[k]
        out[b] = count


@kernel
def replicas_update(factors: Reals, weights: Reals, x: Reals, y: float, work: Reals) -> None:
    """Add the row (`x`, `y`) to many ridge fits at once, to each with its own weight.

    The last axis is the fit. With ``V = UᵀDU`` and ``U`` unit upper triangular, the rows of
    `factors` hold, for each ``i`` in turn, ``D[i]``, ``U[i, i + 1:]`` and ``(Uθ)[i]``. This is
    Gentleman's (1973) rotation without square roots. It changes `weights`. `work` has d + 3 rows.
    """
    d, at = x.size, 0
    keep, take = work[d + 1], work[d + 2]
    for i in range(d + 1):
        value, row = x[i] if i < d else y, work[i]
        for b in range(weights.size):
            row[b] = value
    for i in range(d):
        pivot, diagonal = work[i], factors[at]
        for b in range(weights.size):
            old, pull = diagonal[b], weights[b] * pivot[b]
            diagonal[b] = new = old + pull * pivot[b]
            keep[b], take[b] = old * (1 / new), pull * (1 / new)
        for b in range(weights.size):
            weights[b] *= keep[b]
        for j in range(i + 1, d + 1):
            row, upper = work[j], factors[at + j - i]
            for b in range(weights.size):
                value, old = row[b], upper[b]
                row[b], upper[b] = value - pivot[b] * old, keep[b] * old + take[b] * value
        at += d + 1 - i


@kernel
def replicas_distance(factors: Reals, theta: Reals, out: Reals, gap: Reals) -> None:
    """``‖θ_b - theta‖²`` in the norm of ``V_b``, for each fit ``b``. `gap` is scratch."""
    d, at = theta.size, 0
    for b in range(out.size):
        out[b] = 0.0
    for i in range(d):
        diagonal, target = factors[at], factors[at + d - i]
        project(theta[i + 1 :], factors[at + 1 : at + d - i], gap)
        own = theta[i]
        for b in range(out.size):
            difference = target[b] - own - gap[b]
            out[b] += diagonal[b] * difference * difference
        at += d + 1 - i
