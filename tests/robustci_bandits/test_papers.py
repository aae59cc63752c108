"""The papers' instances against their equations, and the checks of their assumptions."""

import math

import numpy as np
import pytest
from scipy import special, stats

import robustci_bandits as rb
from robustci_bandits import papers


@pytest.mark.parametrize(
    ("rewards", "limits", "law"),
    [
        ("normal", (-1, 1), stats.norm),
        ("truncated-normal", (-1, 1), lambda m: stats.truncnorm(-1, 1, m)),
        ("logistic", (-1, 1), lambda m: stats.logistic(m, 0.5)),
        ("beta", (0.25, 0.75), lambda m: stats.beta(8 * m, 8 - 8 * m)),
        ("bernoulli", (0.25, 0.75), None),
    ],
)
def test_hao_arms(rewards, limits, law):
    env = papers.hao_arms(rewards, rng=0)
    assert env.means.shape == (200, 5)
    np.testing.assert_array_equal(env.means, papers.hao_arms(rewards, rng=0).means)
    assert stats.kstest(env.means.ravel(), stats.uniform(limits[0], np.ptp(limits)).cdf)[1] > 1e-3
    x, mean = env.rewards(3, 5000, run=7, rng=0), env.means[7, 3]
    fit = stats.kstest(x, law(mean).cdf) if law else stats.binomtest((x == 1).sum(), x.size, mean)
    assert fit.pvalue > 1e-3


def test_hao_linear():
    env = papers.hao_linear(20, rng=0)
    assert env.features.shape == (200, 100, 20)
    assert stats.kstest(env.features[0].ravel() * 10**0.5, stats.uniform(-1, 2).cdf).pvalue > 1e-3
    assert stats.kstest(env.theta.ravel() / 10**0.5, "norm").pvalue > 1e-3


def atoms(env, arm):
    """The arm's rare value and its chance."""
    law = env.settings()["laws"][arm].dist
    return law.xk[law.xk != 0].item(), law.pk[law.xk != 0].item()


@pytest.mark.parametrize("e", [0.4, 1])
def test_equations_14_15_and_24(e):
    def rare(gap, u, sign=1):
        return pytest.approx((sign * (u / gap) ** (1 / e), gap ** (1 + 1 / e) / u ** (1 / e)))

    base, other = papers.unknown_bound_pair(0.1, 1 + e, 2, 5)
    assert not base.rewards(0, 100).any()
    assert atoms(base, 1) == atoms(other, 1) == rare(0.1, 2)
    assert atoms(other, 0) == rare(0.2, 5)
    assert rb.absolute_moment(other.settings()["laws"][0], 1 + e) == pytest.approx(5)
    assert not rb.check_truncated_non_positive(base.settings()["laws"][1])

    base, other = papers.non_positive_pair(0.1, 1 + e, 2, n_arms=4, arm=2)
    for env, gaps in ((base, [0.2, 0.3, 0.3, 0.3]), (other, [0.2, 0.3, 0.1, 0.3])):
        assert [atoms(env, arm) for arm in range(4)] == [rare(gap, 2, -1) for gap in gaps]
        assert all(map(rb.check_truncated_non_positive, env.settings()["laws"]))


@pytest.mark.parametrize("gap", [0.1, 0.5])
def test_equations_19_and_20(gap):
    base, other = papers.unknown_order_pair(gap, 1.8, 1.3)
    g, h = (2 * gap) ** (1 / 0.8), (2 * gap) ** (1 / 0.3)
    assert atoms(base, 1) == atoms(other, 1) == pytest.approx((1 / g, g**1.8 - gap * g))
    assert atoms(other, 0) == pytest.approx((1 / h, h**1.3))
    np.testing.assert_allclose([base.means, other.means], [[0, gap], [2 * gap, gap]])


@pytest.mark.parametrize(
    ("law", "holds"),
    [
        (stats.norm(), True),
        (stats.Normal(mu=-0.01), True),
        (stats.norm(0.01), False),
        (stats.norm(-1e9), True),
        (stats.t(1.1), True),
        (stats.t(1.5, -3, 1e-9), True),
        (stats.uniform(-2, 3), True),
        (stats.beta(0.5, 0.5, -1, 1.9), True),
        (stats.weibull_max(0.5, 0.1), True),
        (stats.expon(-5), False),  # A negative mean is not enough.
        (stats.pareto(1.5, -100), False),
        (stats.poisson(1, -6), False),
        (stats.binom(4, 0.5, -2), True),
        (stats.dlaplace(0.5), True),
        (stats.dlaplace(0.5, 1), False),
        ([0.0], True),
        ([-0.3, 0.1, 0.2], True),
        ([-1, 1, 0, 2, -2], True),
    ],
)
def test_truncated_non_positivity(law, holds):
    assert bool(rb.check_truncated_non_positive(law)) is holds


def test_a_failed_check_gives_the_worst_threshold():
    check = rb.check_truncated_non_positive(stats.expon(-2))
    assert (check.threshold, check.excess) == pytest.approx((2, 3 * math.exp(-4)), rel=1e-6)
    for x in np.random.default_rng(0).integers(-6, 6, (100, 7)):
        worst = max(np.mean(x * (abs(x) > m)) for m in range(7))
        check = rb.check_truncated_non_positive(x)
        assert (check.holds, check.excess) == (worst == 0, pytest.approx(worst))


def student_moment(df, p):
    gammas = special.gamma((p + 1) / 2) * special.gamma((df - p) / 2) / special.gamma(df / 2)
    return df ** (p / 2) * gammas / math.sqrt(math.pi)


@pytest.mark.parametrize(
    ("law", "order", "central", "expected"),
    [
        (stats.norm(3, 2), 2, False, 13),
        (stats.Normal(mu=3, sigma=2), 2, True, 4),
        (stats.t(1.8), 1.5, False, student_moment(1.8, 1.5)),
        (stats.t(1.8, 5), 1.79, True, student_moment(1.8, 1.79)),
        (stats.t(1.8), 1.8, False, math.inf),
        (stats.pareto(3), 3, False, math.inf),
        (stats.pareto(1.5), 2, False, math.inf),
        (stats.lognorm(2), 2, False, math.exp(8)),
        (stats.uniform(-1, 4), 1.5, False, (1 + 3**2.5) / 10),
        (stats.poisson(2), 2, False, 6),
        (stats.zipf(3.5), 2, False, special.zeta(1.5) / special.zeta(3.5)),
        (stats.zipf(3), 2, False, math.inf),
        ([-1, 0, 4], 2, True, 14 / 3),
        ([0, 0], 1.5, False, 0),
    ],
)
def test_absolute_moment(law, order, central, expected):
    assert rb.absolute_moment(law, order, central=central) == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: papers.hao_arms("gaussian"), "Choose from 'normal'"),
        (lambda: papers.spike(2, 2, 1), "at most 1"),
        (lambda: papers.spike(0.001, 1.001, 1), "too large or too rare"),
        (lambda: papers.unknown_bound_pair(0.1, 2, 3, 1), "Pass a lower bound"),
        (lambda: papers.unknown_order_pair(0.6, 2, 1.5), "No such law"),
        (lambda: papers.non_positive_pair(0.1, 2, 1, arm=2), "arm is 2"),
        (lambda: rb.absolute_moment(stats.cauchy(), 1.5), "no finite mean"),
        (lambda: rb.absolute_moment(stats.norm([0, 1]), 2), "Pass one law"),
        (lambda: rb.check_truncated_non_positive([1, np.nan]), r"law\[1\] is nan"),
        (lambda: rb.check_truncated_non_positive(stats.gamma(0.1, -1)), "too sharp"),
    ],
)
def test_bad_input_gets_a_clear_error(call, message):
    with pytest.raises(ValueError, match=message):
        call()
