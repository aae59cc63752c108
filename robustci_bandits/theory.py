"""The regret bounds of Hao et al. (2019) and Genalti et al. (2023), to plot beside a regret curve.

Every function takes a `horizon`, or an array of them such as ``ds.t``, and returns that shape. The
proofs need two rounds, so at a horizon of 1 an upper bound is infinite and a lower bound is 0,
unless its theorem asks for more.
`means` has the shape (K,), or (runs, K) for the bound on the average over those instances. As in
`robustci.FiniteMoment`, `order` is the papers' ``1 + ε`` and `bound` their raw moment ``u``.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from robustci.runtime import checks
from robustci.runtime.arrays import as_floats, position
from robustci_bandits.environments.papers import require_rising
from robustci_bandits.policies.limits import checked_array
from robustci_bandits.policies.tally import Reals

__all__ = [
    "adar_upper_bound",
    "adar_worst_case_bound",
    "bootstrap_upper_bound",
    "bootstrap_worst_case_bound",
    "heavy_tail_lower_bound",
    "naive_bootstrap_lower_bound",
    "unknown_bound_penalty",
    "unknown_order_penalty",
]


def naive_bootstrap_lower_bound(horizon: ArrayLike, means: ArrayLike) -> Any:
    """The least regret of `NaiveBootstrapUCB` on two Bernoulli arms with those `means`.

    It is ``Δ ((1 - μ₁) μ₂ (T - 2) + 1)``, where ``μ₁ = μ₂ + Δ`` is the better mean.

    References
    ----------
    Hao et al. (2019), Theorem A.1.

    Examples
    --------
    >>> naive_bootstrap_lower_bound([2, 802], means=[0.5, 0.75])
    array([ 0.25, 25.25])
    """
    t, table = _horizons(horizon), _means(means)
    if table.shape[1] != 2 or table.min() < 0 or table.max() > 1:
        raise ValueError(
            f"means is {means!r:.60}, but the theorem is about two Bernoulli arms. "
            "Pass two chances from 0 to 1."
        )
    worse, better = np.sort(table).T
    gap = better - worse
    return _from_two(t, np.mean(gap * (1 - better) * worse) * (t - 2) + gap.mean(), 0.0)


def bootstrap_upper_bound(
    horizon: ArrayLike, means: ArrayLike, shape: float, scale: float, *, constant: float
) -> Any:
    """The most regret of the corrected bootstrap's index on symmetric ``SubWeibull`` rewards.

    With ``β`` the `shape`, ``σ`` the `scale` and the sums over the gaps ``Δ`` above 0, it is
    ``128 (Cσ)² log T Σ 1/Δ + 8 Cσ K (2 log T)^(1/β) + 4 Σ Δ``. The paper does not state the
    `constant` ``C`` of its Theorem 3.1, so this gives the bound's form, and guarantees nothing.

    References
    ----------
    Hao et al. (2019), Theorem 3.2, in the form of equation B.34.

    Examples
    --------
    >>> bootstrap_upper_bound(1000, [0, 1], shape=2, scale=1, constant=1).round(1)
    np.float64(947.7)
    """
    t, gaps, size, tail = _bootstrap_terms(horizon, means, shape, scale, constant)
    with np.errstate(over="ignore", invalid="ignore"):
        hardness = size * (size / gaps[gaps > 0]).sum()
        return _from_two(t, (128 * hardness * np.log(t) + 4 * gaps.sum()) / len(gaps) + tail)


def bootstrap_worst_case_bound(
    horizon: ArrayLike, means: ArrayLike, shape: float, scale: float, *, constant: float
) -> Any:
    """`bootstrap_upper_bound` in the form that stays finite as the gaps shrink.

    It is ``32 √2 Cσ sqrt(T K log T) + 4 Σ Δ``, once ``T ≥ 2^(2/β - 3) K (log T)^(2/β - 1)``. Before
    that, half of the first term gives way to ``8 Cσ K (2 log T)^(1/β)``, as in the proof. The paper
    goes on to bound ``Σ Δ`` by ``K μ₁``, which needs means of 0 or more.

    References
    ----------
    Hao et al. (2019), Theorem 3.2, from equations B.35 and B.36.

    Examples
    --------
    >>> bootstrap_worst_case_bound(1000, [0, 1], shape=2, scale=1, constant=1).round(1)
    np.float64(5323.2)
    """
    t, gaps, size, tail = _bootstrap_terms(horizon, means, shape, scale, constant)
    half = 16 * size * np.sqrt(2 * t * gaps.shape[1] * np.log(t))
    return _from_two(t, half + np.maximum(half, tail) + 4 * gaps.sum() / len(gaps))


def heavy_tail_lower_bound(horizon: ArrayLike, n_arms: int, order: float, bound: float) -> Any:
    """The regret that every policy suffers on some instance with ``E|X|^order ≤ bound``.

    It is ``0.01 K^(ε/(1+ε)) (u T)^(1/(1+ε))``. The instance depends on the horizon, so a policy's
    regret on any one instance may lie below this curve. The theorem needs ``T ≥ K``.

    References
    ----------
    Genalti et al. (2023), Theorem 1, after Bubeck, Cesa-Bianchi and Lugosi (2013).

    Examples
    --------
    >>> heavy_tail_lower_bound([100, 10_000], n_arms=4, order=2, bound=1)
    array([0.2, 2. ])
    """
    t = _horizons(horizon)
    rate = _minimax_rate(t, n_arms, order, bound)
    for i in np.flatnonzero(t < n_arms)[:1]:
        raise ValueError(
            f"{position('horizon', int(i), t.shape)} is {t.flat[i]:g}, but the theorem needs a "
            f"round for each arm (T ≥ K). Pass horizons of {int(n_arms):,} or more."
        )
    return 0.01 * rate


def unknown_bound_penalty(
    horizon: ArrayLike, order: float, bound: float, larger_bound: float, *, constant: float
) -> Any:
    """The price of not knowing ``u``: ``C (u'/u)^(ε/(1+ε)²)``, at every long enough horizon.

    On one of the two instances of `papers.unknown_bound_pair`, every policy's regret is at least
    this many times ``(u T)^(1/(1+ε))``, with that instance's own ``u``. The paper does not state
    the `constant`. Its proof needs ``T`` to be large beside ``u'/u``.

    References
    ----------
    Genalti et al. (2023), Theorem 2.

    Examples
    --------
    >>> unknown_bound_penalty([1e4, 1e6], order=2, bound=1, larger_bound=16, constant=1)
    array([2., 2.])
    """
    t, order = _horizons(horizon), checks.moment_order("order", order)
    bound = checks.positive("bound", bound)
    larger_bound = checks.positive("larger_bound", larger_bound)
    require_rising(bound=bound, larger_bound=larger_bound)
    exponent = (order - 1) / order**2
    penalty = checks.positive("constant", constant) * larger_bound**exponent / bound**exponent
    return _from_two(t, penalty, 0.0)


def unknown_order_penalty(
    horizon: ArrayLike, order: float, lower_order: float, *, constant: float
) -> Any:
    """The price of not knowing ``ε``: ``C T^(ε'(ε - ε') / ((1+ε)(1+ε')²))``.

    On one of the two instances of `papers.unknown_order_pair`, every policy's regret is at least
    this many times ``T^(1/(1+ε))``, with that instance's own ``ε``. The paper does not state the
    `constant`. Its proof needs a long enough horizon.

    References
    ----------
    Genalti et al. (2023), Theorem 3.

    Examples
    --------
    >>> unknown_order_penalty(2**16, order=2, lower_order=4 / 3, constant=1).round(9)
    np.float64(2.0)
    """
    t, order = _horizons(horizon), checks.moment_order("order", order)
    lower_order = checks.moment_order("lower_order", lower_order)
    require_rising(lower_order=lower_order, order=order)
    exponent = (lower_order - 1) * (order - lower_order) / (order * lower_order**2)
    return _from_two(t, checks.positive("constant", constant) * t**exponent, 0.0)


def adar_upper_bound(horizon: ArrayLike, means: ArrayLike, order: float, bound: float) -> Any:
    """The paper's bound on the regret of `AdaRUCB`, if the best arm is truncated non-positive.

    It is ``Σ (216 (36 u / Δ)^(1/ε) log T + 10 Δ)``, over the gaps ``Δ`` above 0. The proof leaves
    out the rounds in which an arm has no threshold, so it does not cover arms that are mostly 0.
    It also drops a term, whose return would raise the constants.

    References
    ----------
    Genalti et al. (2023), Theorem 4.

    Examples
    --------
    >>> adar_upper_bound(1000, [-1, 0], order=2, bound=1).round()
    np.float64(53725.0)
    """
    t, gaps = _horizons(horizon), _gaps(means)
    order, bound = checks.moment_order("order", order), checks.positive("bound", bound)
    with np.errstate(over="ignore", invalid="ignore"):
        hardness = ((36 * bound / gaps[gaps > 0]) ** (1 / (order - 1))).sum()
        return _from_two(t, (216 * hardness * np.log(t) + 10 * gaps.sum()) / len(gaps))


def adar_worst_case_bound(horizon: ArrayLike, n_arms: int, order: float, bound: float) -> Any:
    """`adar_upper_bound` for any gaps: ``2 (216 K log T)^(ε/(1+ε)) (36 u T)^(1/(1+ε))``.

    The proof's condition on ``log T`` always holds, since no gap exceeds ``2 u^(1/(1+ε))``.

    References
    ----------
    Genalti et al. (2023), Theorem 5.

    Examples
    --------
    >>> adar_worst_case_bound(1000, n_arms=2, order=2, bound=1).round()
    np.float64(20730.0)
    """
    t, order = _horizons(horizon), checks.moment_order("order", order)
    factor = 2 * 36 ** (1 / order) * (216 * np.log(t)) ** (1 - 1 / order)
    return _from_two(t, factor * _minimax_rate(t, n_arms, order, bound))


def _minimax_rate(t: Reals, n_arms: int, order: float, bound: float) -> Reals:
    root = 1 / checks.moment_order("order", order)
    arms, bound = checks.count("n_arms", n_arms, 2), checks.positive("bound", bound)
    return arms ** (1 - root) * bound**root * t**root


def _bootstrap_terms(
    horizon: ArrayLike, means: ArrayLike, shape: float, scale: float, constant: float
) -> tuple[Reals, Reals, float, Reals]:
    """The horizons, the gaps, ``Cσ``, and the term that the tail adds."""
    t, gaps, shape = _horizons(horizon), _gaps(means), checks.positive("shape", shape)
    size = checks.positive("constant", constant) * checks.positive("scale", scale)
    with np.errstate(over="ignore"):
        return t, gaps, size, 8 * size * gaps.shape[1] * (2 * np.log(t)) ** (1 / shape)


def _from_two(t: Reals, values: Any, before: float = math.inf) -> Any:
    return np.where(t >= 2, values, before)[()]


def _horizons(horizon: ArrayLike) -> Reals:
    t = as_floats(horizon, "horizon")[0]
    if (bad := np.flatnonzero(~(np.isfinite(t) & (t >= 1)))).size:
        raise ValueError(
            f"{position('horizon', int(bad[0]), t.shape)} is {t.flat[bad[0]]:g}. "
            "Pass a finite number of rounds, of 1 or more."
        )
    return t


def _means(means: ArrayLike) -> Reals:
    table = checked_array(means, "means")
    if table.ndim not in (1, 2) or table.size == 0:
        raise ValueError(f"means has shape {table.shape}. Pass the shape (K,) or (runs, K).")
    return np.atleast_2d(table)


def _gaps(means: ArrayLike) -> Reals:
    table = _means(means)
    return table.max(axis=1, keepdims=True) - table
