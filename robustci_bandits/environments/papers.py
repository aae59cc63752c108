"""The experiments of Hao et al. (2019), and the hard instances of Genalti et al. (2023).

As in `robustci.FiniteMoment`, `order` is the papers' ``1 + ε`` and `bound` their raw moment ``u``.
"""

import math
from typing import Any

import numpy as np

from robustci.runtime import checks
from robustci.runtime.random import Seed, resolve_seed
from robustci.runtime.tasks import require_memory
from robustci_bandits.environments.arms import Arms
from robustci_bandits.environments.linear import LinearArms

__all__ = [
    "hao_arms",
    "hao_linear",
    "non_positive_pair",
    "spike",
    "unknown_bound_pair",
    "unknown_order_pair",
]

#: The range of the means, and the law for given means.
_REWARDS: dict[str, tuple[tuple[float, float], Any]] = {
    "normal": ((-1, 1), lambda stats, means: stats.norm(means)),
    "truncated-normal": ((-1, 1), lambda stats, means: stats.truncnorm(-1, 1, loc=means)),
    "logistic": ((-1, 1), lambda stats, means: stats.logistic(means, 0.5)),
    "bernoulli": ((0.25, 0.75), lambda stats, means: stats.bernoulli(means)),
    "beta": ((0.25, 0.75), lambda stats, means: stats.beta(8 * means, 8 * (1 - means))),
}


def hao_arms(
    rewards: str = "normal", *, n_arms: int = 5, runs: int = 200, rng: Seed = None
) -> Arms:
    """The arms of Hao et al. (2019), with their means drawn afresh for each run.

    Parameters
    ----------
    rewards : {"normal", "truncated-normal", "logistic", "bernoulli", "beta"}
        The first three add noise to means from ``U(-1, 1)``: standard normal, the same cut to
        ``[-1, 1]``, or logistic with scale 0.5. The others have means ``μ`` from ``U(0.25, 0.75)``,
        and the last is ``Beta(8μ, 8(1 - μ))``.
    n_arms, runs : int
    rng : int or Generator, optional

    Examples
    --------
    >>> hao_arms("beta", rng=0)
    <Arms: 5 arms, 200 instances>
    """
    from scipy import stats

    limits, law = _REWARDS[checks.choice("rewards", rewards, _REWARDS)]
    shape = checks.count("runs", runs), checks.count("n_arms", n_arms)
    return Arms(law(stats, _generator(rng, shape).uniform(*limits, shape)))


def hao_linear(
    n_features: int = 10, *, n_arms: int = 100, runs: int = 200, rng: Seed = None
) -> LinearArms:
    """The linear arms of Hao et al. (2019), drawn afresh for each run and fixed within it.

    Each feature is from ``U(-1/√10, 1/√10)``, ``θ`` is from ``N(0, 10 I)``, and the noise is
    standard normal.

    Examples
    --------
    >>> hao_linear(20, runs=50, rng=0)
    <LinearArms: 100 arms, 20 features, 50 instances>
    """
    runs, d = checks.count("runs", runs), checks.count("n_features", n_features)
    shape = runs, checks.count("n_arms", n_arms), d
    generator, root = _generator(rng, shape), math.sqrt(10)
    return LinearArms(generator.uniform(-1, 1, shape) / root, generator.normal(0, root, (runs, d)))


def spike(mean: float, order: float, bound: float) -> Any:
    """The law that is 0 but for one rare value, with that `mean` and ``E|X|^order = bound``.

    The value has the size ``(u / |mean|)^(1/ε)``, and the chance ``|mean|^(1 + 1/ε) u^(-1/ε)``.
    Every instance of Genalti et al. (2023) is made of these. Their equations 14 and 24 print the
    two chances the wrong way round.

    Examples
    --------
    >>> law = spike(0.25, order=2, bound=1)
    >>> float(law.pmf(4)), float(law.mean())
    (0.0625, 0.25)
    """
    from scipy import stats

    mean, order = checks.number("mean", mean), checks.moment_order("order", order)
    bound = checks.positive("bound", bound)
    if mean == 0 or abs(mean) > bound ** (1 / order):
        raise ValueError(
            f"No such law has the mean {mean:g} and E|X|^{order:g} = {bound:g}. Pass a mean, or a "
            f"gap that leads to one, whose size is above 0 and at most {bound ** (1 / order):g}."
        )
    log_size = (math.log(bound) - math.log(abs(mean))) / (order - 1)
    if max(log_size, log_size - math.log(abs(mean))) > 340:
        raise ValueError(
            f"With the mean {mean:g} and the order {order:g}, the rare value is e^{log_size:.0f}, "
            "too large or too rare to compute with. Pass a larger mean, gap or order."
        )
    size = (bound / abs(mean)) ** (1 / (order - 1))
    chance = min(abs(mean) / size, 1.0)
    return stats.rv_discrete(values=([0, math.copysign(size, mean)], [1 - chance, chance]))()


def unknown_bound_pair(
    gap: float, order: float, bound: float, larger_bound: float
) -> tuple[Arms, Arms]:
    """Two instances that a policy can hardly tell apart without knowing ``u``.

    Arm 1 is ``spike(gap, order, bound)`` in both. Arm 0 pays only zeros in the first, and is the
    better ``spike(2 * gap, order, larger_bound)`` in the second. Neither best arm is truncated
    non-positive.

    References
    ----------
    Genalti et al. (2023), equations 14 and 15.

    Examples
    --------
    >>> [env.means for env in unknown_bound_pair(0.25, order=2, bound=1, larger_bound=16)]
    [array([0.  , 0.25]), array([0.5 , 0.25])]
    """
    gap, larger_bound = checks.positive("gap", gap), checks.positive("larger_bound", larger_bound)
    common = spike(gap, order, bound)
    require_rising(bound=bound, larger_bound=larger_bound)
    return Arms([[0.0], common]), Arms([spike(2 * gap, order, larger_bound), common])


def unknown_order_pair(gap: float, order: float, lower_order: float) -> tuple[Arms, Arms]:
    """Two instances with ``u = 1`` that a policy can hardly tell apart without knowing ``ε``.

    Arm 1 is ``spike(gap, order, 1/2)`` in both. Arm 0 pays only zeros in the first, and is the
    better ``spike(2 * gap, lower_order, 1)`` in the second. The `gap` is at most 1/2. Neither best
    arm is truncated non-positive.

    References
    ----------
    Genalti et al. (2023), equations 19 and 20.

    Examples
    --------
    >>> [env.means for env in unknown_order_pair(0.25, order=2, lower_order=1.5)]
    [array([0.  , 0.25]), array([0.5 , 0.25])]
    """
    gap = checks.positive("gap", gap)
    lower_order = checks.moment_order("lower_order", lower_order)
    require_rising(lower_order=lower_order, order=checks.moment_order("order", order))
    hidden, common = spike(2 * gap, lower_order, 1), spike(gap, order, 0.5)
    return Arms([[0.0], common]), Arms([hidden, common])


def non_positive_pair(
    gap: float, order: float, bound: float, *, n_arms: int = 2, arm: int = 1
) -> tuple[Arms, Arms]:
    """Two instances that are hard although every arm is truncated non-positive.

    Each arm is a `spike`. In the first, arm 0 has the mean ``-2 gap`` and the others ``-3 gap``.
    The second raises `arm` to ``-gap``. The proof takes the arm that the policy plays least.

    References
    ----------
    Genalti et al. (2023), equation 24 and section A.3.

    Examples
    --------
    >>> [env.means for env in non_positive_pair(0.25, order=2, bound=1, n_arms=3)]
    [array([-0.5 , -0.75, -0.75]), array([-0.5 , -0.25, -0.75])]
    """
    gap, n_arms = checks.positive("gap", gap), checks.count("n_arms", n_arms, 2)
    arm = checks.count("arm", arm, 1, n_arms - 1)
    low, middle, high = (spike(-k * gap, order, bound) for k in (3, 2, 1))
    base = [middle] + [low] * (n_arms - 1)
    return Arms(base), Arms([*base[:arm], high, *base[arm + 1 :]])


def require_rising(**pair: float) -> None:
    (first, low), (second, high) = pair.items()
    if not low < high:
        raise ValueError(f"{first} is {low:g}, and {second} is {high:g}. Pass a lower {first}.")


def _generator(rng: Seed, shape: tuple[int, ...]) -> np.random.Generator:
    require_memory(64.0 * math.prod(shape), f"Instances of shape {shape}", "Ask for fewer runs.")
    return np.random.default_rng(resolve_seed(rng))
