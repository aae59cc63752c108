"""Arms in all their forms, and the laws that their rewards follow."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats

import robustci_bandits as rb
from robustci_bandits.environments import families
from tests.robustci_bandits.cases import Table, regret

SHAPES = {
    "beta": [(0.2, 3), (5, 2)],
    "betaprime": [(0.5, 3)],
    "f": [(3, 7)],
    "fisk": [(1.5,)],
    "invgamma": [(1.5,)],
    "skewnorm": [(-3,)],
    "chi2": [(3,)],
    "gamma": [(0.3,), (40,)],
    "genpareto": [(0.4,), (-0.7,)],
    "invweibull": [(3,)],
    "lognorm": [(1.5,)],
    "lomax": [(1.8,)],
    "pareto": [(1.2,)],
    "t": [(1.3,), (7,)],
    "truncnorm": [(-1, 0.5)],
    "weibull_max": [(2,)],
    "weibull_min": [(0.5,)],
}
COMPILED = [
    getattr(stats, name)(*shapes, loc=2, scale=3)
    for name in families._SCIPY.keys() - {"bernoulli", "binom", "geom", "poisson"}
    for shapes in SHAPES.get(name, [()])
]
COMPILED.sort(key=lambda law: law.dist.name)


@pytest.mark.parametrize(
    "law",
    [*COMPILED, stats.Normal(mu=1, sigma=2), stats.Uniform(a=1, b=4)],
    ids=lambda law: getattr(getattr(law, "dist", law), "name", "new-style"),
)
def test_compiled_draws_follow_the_law(law):
    env = rb.Arms([law])
    assert env.laws.family[0] != families.OTHER
    assert stats.kstest(env.rewards(0, 50_000, rng=0), law.cdf).pvalue > 0.001


def test_normal_draws_are_right_in_the_tails():
    z = rb.Arms([stats.norm()]).rewards(0, 4_000_000, rng=0)
    edges = np.r_[-np.inf, np.linspace(-4.25, 4.25, 69), np.inf]
    expected = np.diff(stats.norm.cdf(edges)) * z.size
    assert stats.chisquare(np.histogram(z, edges)[0], expected).pvalue > 0.001


@pytest.mark.parametrize(
    "law",
    [
        stats.bernoulli(0.1, loc=3),
        stats.binom(12, 0.8),
        stats.binom(101, 0.3),
        stats.binom(140, 0.1),
        stats.binom(900, 0.998),
        stats.binom(5000, 0.6),
        stats.rv_discrete(values=([-3, 0, 1, 7], [0.2, 0.499, 0.3, 0.001])),
        stats.rv_discrete(values=([0, 5], [0.75, 0.25]))(loc=2),
        stats.poisson(3),
        stats.poisson(100),
        stats.geom(0.2),
        stats.nbinom(3, 0.4),
    ],
)
def test_discrete_draws_follow_the_law(law):
    values, counts = np.unique(rb.Arms([law]).rewards(0, 200_000, rng=0), return_counts=True)
    expected = law.pmf(values) * counts.sum()
    assert expected.min() > 0
    common = expected > 10
    statistic = ((counts - expected)[common] ** 2 / expected[common]).sum()
    assert stats.chi2(common.sum()).sf(statistic) > 0.001


def test_a_very_rare_atom_keeps_its_chance_and_its_share_of_the_mean():
    env = rb.Arms([stats.rv_discrete(values=([0, 1e6 + 0.5], [1 - 1e-5, 1e-5]))])
    assert env.means[0] == pytest.approx(10)
    hits = np.count_nonzero(env.rewards(0, 3_000_000, rng=0))
    assert stats.binomtest(hits, 3_000_000, 1e-5).pvalue > 0.001


@pytest.mark.parametrize(
    "make",
    [
        lambda loc: stats.norm(loc),
        lambda loc: stats.gennorm(4, loc=loc, scale=2),
        lambda loc: stats.truncnorm(3, 4, loc),
        lambda loc: stats.Uniform(a=0, b=1) * 2 + loc,
        lambda loc: stats.truncate(stats.Normal(mu=loc, sigma=1), loc - 1, loc + 2),
    ],
    ids=["compiled", "frozen", "far tail", "new-style", "indivisible"],
)
def test_each_run_and_arm_has_its_own_law_and_its_own_draws(make):
    locs = np.arange(6.0).reshape(3, 2) * 10
    env = rb.Arms(make(locs))
    assert (env.runs, env.means.shape) == (3, (3, 2))
    noise = []
    for (run, arm), loc in np.ndenumerate(locs):
        rewards = env.rewards(arm, 5000, run=run, rng=0)
        assert stats.kstest(rewards, make(loc).cdf).pvalue > 0.0005
        assert np.unique(rewards).size == rewards.size
        noise.append(rewards - loc)
    assert abs(np.corrcoef(noise) - np.eye(6)).max() < 0.06


def test_the_simulator_pays_the_rewards_of_mixed_laws_in_order():
    env = rb.Arms([stats.gennorm(4, 0.8), stats.t(3, 0.7), [0, 0, 2.3], stats.poisson(0.8)])
    pulls = np.bincount(Table(rb.UCB1(1), 9000, env=env).play(9000))
    assert rb.simulate(env, rb.UCB1(1), 9000, 1, rng=0).pulls.values.ravel().tolist() == list(pulls)


@pytest.mark.parametrize("rows", [1, 300])
def test_cells_that_scipy_draws_together_are_paid_their_own_rewards(rows):
    locs = np.random.default_rng(0).random((rows, 4))
    env = rb.Arms(stats.gennorm(4, locs))
    ds = rb.simulate(env, rb.UCB1(1), 2600, 300, rng=0, log=True, record=1)
    noise = []
    for run in (0, 7, 8, 255, 256, 299):
        for arm, paid in rb.log_of(ds, run=run).groupby("arm").reward:
            np.testing.assert_array_equal(paid, env.rewards(arm, paid.size, run=run, rng=0))
            noise += list(paid - locs[run % rows, arm])
    assert np.unique(np.round(noise, 13)).size == len(noise)
    assert stats.kstest(noise, stats.gennorm(4).cdf).pvalue > 0.001


def test_after_a_change_of_laws_policies_still_get_the_same_reward_for_each_pull():
    env = rb.Arms.piecewise({0: [[0], [0]], 5000: stats.gennorm(4, [0, 0.1])})
    ds = rb.simulate(env, [rb.UCB1(1), rb.UCB1(2)], 9000, 1, rng=0, log=True)
    first, second = (rb.log_of(ds, p).query("arm == 1").reward.values for p in ds.policy.values)
    first, second = first[: second.size], second[: first.size]
    both = (first != 0) & (second != 0)
    assert both.sum() > 1000
    np.testing.assert_array_equal(first[both], second[both])


def test_data_are_copied_and_resampled_evenly():
    data = np.arange(7.0)
    env = rb.Arms({"a": [100], "b": data})
    data[:] = 0
    assert stats.chisquare(np.bincount(env.rewards("b", 7000, rng=0).astype(int))).pvalue > 0.001
    assert env.means.tolist() == [100, 3]


def test_a_list_may_mix_one_instance_with_one_for_each_run():
    env = rb.Arms([stats.norm([1, -1]), [0]])
    assert env.means.tolist() == [[1, 0], [-1, 0]]
    pulls = rb.simulate(env, rb.UCB1(1), 300, rng=0).pulls[0]
    assert pulls.values.argmax(axis=1).tolist() == [0, 1]


@pytest.mark.parametrize("frame", [dict, pd.DataFrame, pl.DataFrame])
def test_arms_from_a_table(frame):
    table = frame({"plan": ["b", "a", "b", None, "a"], "paid": [1.0, 5.0, 3.0, 9.0, None]})
    with pytest.raises(ValueError, match=r"2 rows lack .* position 3"):
        rb.Arms.from_table(table, "paid", by="plan")
    env = rb.Arms.from_table(table, "paid", by="plan", nan_policy="omit")
    assert (env.names, env.means.tolist()) == (("a", "b"), [5, 2])


def test_unused_categories_make_no_arms():
    table = pd.DataFrame({"g": pd.Categorical([2, 10], [10, 1, 2]), "x": [True, False]})
    assert rb.Arms.from_table(table, "x", by="g").names == (2, 10)


def test_noise_with_a_mean_moves_every_linear_arm():
    env = rb.LinearArms(np.eye(2), [1, 2], noise=stats.expon())
    assert env.means.tolist() == [2, 3]
    assert env.rewards(1, 100, rng=0).min() > 2
    assert regret(env, rb.UCB1(1), 500)[0, -1] < 50


def wrong_size(rng, size):
    return np.ones((2, 3, 1))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: rb.Arms([stats.norm(), stats.cauchy()]), r"arms\[1\] has no finite mean"),
        (lambda: rb.Arms(stats.pareto([2, 1])), "no finite mean"),
        (lambda: rb.Arms(stats.norm()), r"shape \(K,\)"),
        (lambda: rb.Arms([stats.t]), "family of laws"),
        (lambda: rb.Arms([0.1, 0.5]), r"stats.norm\(0.1\)"),
        (lambda: rb.Arms([]), "number of arms is 0"),
        (lambda: rb.Arms({"a": [1, np.nan]}), r"arms\['a'\]\[1\] is nan"),
        (lambda: rb.Arms(np.ones((3, 2))), "rows or columns"),
        (lambda: rb.Arms([stats.norm([0, 0]), stats.norm([0, 0, 0])]), "2 instances, and .* 3"),
        (lambda: rb.Arms.from_table({"a": [1]}, "b", by="a"), "'b', which is not a column"),
        (lambda: rb.Arms.from_table({"a": [1], "b": [1, 2]}, "b", by="a"), "one length"),
        (lambda: rb.LinearArms(np.ones((4, 3)), np.ones(2)), r"\(4, 3\).*\(2,\)"),
        (lambda: rb.LinearArms(np.ones((2, 4, 3)), np.ones((5, 3))), "2 instances, and theta"),
        (lambda: rb.LinearArms([[np.inf]], [1]), r"features\[0, 0\] is inf"),
        (lambda: rb.LinearArms([[1]], [1], noise=stats.cauchy()), "noise has no finite mean"),
        (lambda: regret(rb.LinearArms(wrong_size, [1]), rb.OFUL(1, 1), 5), r"\(512, 3, 1\)"),
    ],
)
def test_bad_arms_get_a_clear_error(make, message):
    with pytest.raises((ValueError, TypeError), match=message):
        make()


def test_a_dict_of_misaligned_series_is_not_matched_by_position():
    paid, plan = pd.Series([1.0, 9.0]), pd.Series(["a", "b"])
    with pytest.raises(ValueError, match="indexes of the columns"):
        rb.Arms.from_table({"paid": paid[::-1], "plan": plan}, "paid", by="plan")


@pytest.mark.parametrize("shape", [(40, 3), (1, 101)])
def test_a_large_new_style_law_gives_each_run_and_arm_its_own_draws(shape):
    locs = np.arange(np.prod(shape)).reshape(shape) * 10.0
    env, noise = rb.Arms(stats.make_distribution(stats.logistic)() + locs), []
    for run, arm in [(0, 0), (0, 2), (1, 0), (32, 0), (39, 2)]:
        noise.append(env.rewards(arm, 3000, run=run, rng=0) - locs[run % shape[0], arm])
        assert stats.kstest(noise[-1], stats.logistic.cdf).pvalue > 0.0005
    assert np.unique(noise).size == 15_000
    table = Table(rb.UCB1(30), 600, env=env)
    pulls = rb.simulate(env, rb.UCB1(30), 600, 40, rng=0).pulls[0, 0]
    np.testing.assert_array_equal(np.bincount(table.play(600)), pulls)
