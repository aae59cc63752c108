"""The verdict of `summary`: seldom false, in spite of trends, and reached when there is one."""

import itertools
import math

import numpy as np
import pytest
from scipy import stats

import robustci as rci
import robustci_bandits as rb
from robustci.assumptions import as_tuple, deduce
from robustci_bandits.live import evidence
from robustci_bandits.live.stretches import Rewards, cut
from robustci_bandits.live.verdict import Pairs, best_arm, error_shares

ASSUMPTIONS = [
    rci.Bounded(0, 1),
    rci.SubGaussian(0.5),
    rci.FiniteMoment(2, 0.25),
    rci.FiniteMoment(1.5, 0.36),
    None,
]


def logged(arms, rewards, n_arms=None):
    agent = rb.UCB1(1).start(n_arms or int(max(arms)) + 1, rng=0)
    agent.update_many(arms, rewards)
    return agent


def even(rates, n, seed=0, trend=0.0):
    rng = np.random.default_rng(seed)
    arms = rng.integers(len(rates), size=n)
    return arms, rng.random(n) < np.take(rates, arms) + trend


def named(table):
    return table.index[table.best].tolist()


def too_often(count, runs):
    return stats.binomtest(int(count), runs, 0.05, alternative="greater").pvalue < 0.01


def split(arms, values):
    times = [np.flatnonzero(arms == arm) for arm in (0, 1)]
    return [Rewards(t, values[t], values[t] ** 2) for t in times]


@pytest.mark.parametrize("size", [2, 16])
@pytest.mark.parametrize("share", [0.5, 0.1, 0.99])
def test_stretches_are_those_of_a_plain_loop(size, share):
    rng = np.random.default_rng(0)
    arms, values = (rng.random(9000) < share).astype(int), rng.normal(size=9000)
    expected, traffic, held = [], np.ones(2), ([], [])
    for t in range(max(arms.argmin(), arms.argmax()), arms.size):
        quotas = (size * (0.75 * (traffic / traffic[::-1])).clip(1, 8)).astype(int)
        held[arms[t]].append(values[t])
        if all(len(x) >= quota for x, quota in zip(held, quotas, strict=True)):
            a, b = (np.array(x[:q]) * size / q for x, q in zip(held, quotas, strict=True))
            expected.append([a.sum() - b.sum(), a @ a + b @ b, *size / quotas])
            traffic, held = 0.75 * traffic + list(map(len, held)), ([], [])
    found = cut(*split(arms, values), size)
    np.testing.assert_allclose(np.vstack(found[1:]).T, expected, atol=1e-12)


def test_a_trend_adds_no_more_than_is_allowed_for():
    # The first arm always comes first while the mean falls, and last while it rises.
    arms = np.repeat([1, 0, *[0, 1] * 50, *[1, 0] * 50], 16)
    trend = abs(np.linspace(-1, 1, arms.size))
    for size in (2, 16, 128):
        assert abs(cut(*split(arms, trend), size).differences.sum()) <= size * 2


@pytest.mark.parametrize("rate", [0.05, 0.5])
def test_each_wealth_has_a_mean_of_at_most_one_when_the_policy_reacts(rate, monkeypatch):
    # Exactly, over every sequence of 10 rewards, with no allowance to hide a slip.
    monkeypatch.setattr(evidence, "LEAST_MOVEMENT", 0.0)
    monkeypatch.setattr("robustci_bandits.live.verdict.SIZES", (2,))
    for assume in [*ASSUMPTIONS[:2], rci.FiniteMoment(2, rate * (1 - rate))]:
        mean, facts = 0.0, deduce(as_tuple(assume))
        for rewards in map(np.array, itertools.product([0.0, 1.0], repeat=10)):
            arms = np.append(0, np.cumsum(rewards[:-1] == 0) % 2)  # Stay after a win.
            wealth = math.exp(Pairs(arms, rewards, 2, facts, 0).log_wealth(0, 1))
            mean += wealth * np.where(rewards, rate, 1 - rate).prod()
        assert 0.02 < mean <= 1


@pytest.mark.parametrize("policy", [rb.BetaThompson(), rb.AutoPolicy()], ids=repr)
def test_a_launch_effect_gives_no_verdict_where_intervals_come_apart(policy):
    runs, ours, apart = 30, 0, 0
    for seed in range(runs):
        agent, rng, tables = policy.start(2, rng=seed), np.random.default_rng(seed), []
        agent.update_many([0] * 900 + [1] * 20, rng.random(920) < 0.5)
        for batch in range(12):
            arms = [*agent.select(400), *[0, 1] * 50]
            agent.update_many(arms, rng.random(500) < 0.05 + 0.3 * math.exp(-batch))
            tables += [agent.summary()] if batch % 3 == 2 else []
        ours += any(table.best.any() for table in tables)
        apart += any(table.low.max() > table.high.min() for table in tables)
    assert not too_often(ours, runs)
    assert too_often(apart, runs)


@pytest.mark.parametrize("assume", [rci.SubGaussian(1), rci.FiniteMoment(2, 1), None], ids=repr)
def test_a_cycle_larger_than_the_least_allowance_is_seen(assume, monkeypatch):
    t, facts = np.arange(40_000), deduce(as_tuple(assume))
    arms = (t % 1000 >= 500).astype(int) * (t % 25 == 0) + (t % 1000 < 500) * (t % 25 != 0)
    rewards = np.random.default_rng(0).normal(size=t.size) + 3 * np.cos(2 * np.pi * t / 1000)
    errors = 0.05 * error_shares(2, 2)
    assert best_arm(Pairs(arms, rewards, 2, facts, 0), errors) is None
    monkeypatch.setattr(evidence, "visible_movement", lambda _: 0.0)
    assert best_arm(Pairs(arms, rewards, 2, facts, 0), errors) is not None


@pytest.mark.parametrize("assume", ASSUMPTIONS, ids=repr)
def test_a_true_winner_is_named_under_a_trend(assume):
    arms, rewards = even([0.0, 0.3, 0.0], 12_000, trend=np.linspace(0.6, 0.1, 12_000))
    assert named(logged(arms, rewards * 1.0).summary(assume)) == [1]


def test_the_winner_need_not_have_the_highest_mean():
    first, then = even([0.7, 0.9], 5000), even([0.1, 0.3, 0.5], 5000)
    table = logged(*np.hstack([first, then])).summary(rci.Bounded(0, 1))
    assert (table["mean"].idxmax(), named(table)) == (1, [2])


def test_one_point_in_five_takes_under_140_000_rewards_in_most_runs():
    facts, errors = deduce((rci.Bounded(0, 1),)), 0.05 * error_shares(3, 3)
    logs = (even([0.05, 0.05, 0.06], 140_000, seed) for seed in range(20))
    found = [best_arm(Pairs(arms, x * 1.0, 3, facts, 0), errors) for arms, x in logs]
    assert set(found) <= {2, None}
    assert found.count(2) >= 15


def test_with_no_assumption_no_arm_is_ruled_out_on_fewer_than_1000_rewards():
    rewards = np.random.default_rng(0).normal([1, 0.5], 0.3, (999, 2)).ravel()
    agent = logged([0, 1] * 999 + [0], [*rewards, 1.0])
    assert named(agent.summary()) == []
    assert agent.summary().reason.str.contains("1,000 rewards").tolist() == [False, True]
    assert named(agent.summary(rci.SubGaussian(0.3))) == [0]
    agent.update(1, 0.5)
    assert named(agent.summary()) == [0]


def test_with_no_assumption_an_arm_that_has_not_paid_is_not_a_loser():
    arms, sold = even([0.3, 0.0], 5000)
    assert named(logged(arms, 5.0 * sold).summary()) == []


def test_booleans_are_a_proportion():
    agent = logged(*even([0.3, 0.0], 1000))
    assert agent.summary().equals(agent.summary(rci.Bounded(0, 1)))
    assert named(agent.summary()) == [0]
    agent.update(0, 1.0)
    assert set(agent.summary().guarantee) == {"asymptotic"}


def test_a_removed_arm_does_not_block_the_verdict_and_is_never_named():
    agent = logged(*even([0.2, 0.5, 0.8], 6000), n_arms=4)
    assert named(agent.summary()) == []
    agent.remove_arm(3)
    assert named(agent.summary()) == [2]
    agent.remove_arm(2)
    assert named(agent.summary()) == [1]
    assert agent.summary().reason.tolist() == ["", "", "It was removed.", "It was removed."]


def test_removing_arms_that_were_not_beaten_raises_the_bar():
    class Given:
        pulls, means = np.ones(3), np.array([2, 1, 0])

        def __init__(self, *wealths):
            self.log_wealth = lambda arm, rival, _: -1 if arm else math.log(wealths[rival - 1])

    errors = np.full(3, 0.01)  # The bar is 125, and 1,000 with one arm excused.
    assert best_arm(Given(124, 126), errors) is None
    assert best_arm(Given(126, 126), errors) == best_arm(Given(126, 126), errors, [2]) == 0
    assert best_arm(Given(999, 1), errors, [2]) is None
    assert best_arm(Given(1001, 1), errors, [2]) == 0


@pytest.mark.parametrize("assume", ASSUMPTIONS, ids=repr)
def test_a_tolerance_ends_a_tie_and_names_one_arm(assume):
    arms, rewards = even([0.5, 0.5, 0.2], 15_000)
    agent = logged(arms, rewards * 1.0)
    assert named(agent.summary(assume)) == named(agent.summary(assume, tolerance=0.01)) == []
    assert named(agent.summary(assume, tolerance=0.25)) in ([0], [1])


@pytest.mark.parametrize("tolerance", [-0.1, math.nan, math.inf, "1%"])
def test_a_bad_tolerance_is_refused(tolerance):
    with pytest.raises(ValueError, match="tolerance is"):
        rb.UCB1(1).start(2).summary(tolerance=tolerance)


def test_added_arms_spend_a_reserve_and_leave_the_others_intervals_alone():
    for first in (1, 2, 1000):
        assert 0.99 < error_shares(100_000, first).sum() <= 1
    arms, rewards = even([0.2, 0.5], 2000)
    agent = logged(arms, rewards)
    before = agent.summary()
    agent.add_arm(2)
    agent.update_many([2] * 2000, rewards)
    after = agent.summary()
    assert after[["low", "high"]][:2].equals(before[["low", "high"]])
    expected = rci.running_ci(rewards, confidence_level=1 - 0.05 * 0.15 * 2 / (2 * 3))
    assert after.low[2] == pytest.approx(expected.low[-1])


def test_decisions_give_the_order_of_time_and_a_sorted_log_is_explained():
    agent = rb.UCB1(1).start(2, rng=0, floor=0.5)
    decisions = sorted(agent.decide(2000), key=lambda decision: decision.arm)
    arms = np.array([decision.arm for decision in decisions])
    rewards = np.random.default_rng(0).random(2000) < 0.2 + 0.4 * arms
    agent.update_many(decisions, rewards)
    assert named(agent.summary()) == [1]
    table = logged(arms, rewards).summary()
    assert named(table) == []
    assert "side by side" in table.reason[1]


def test_an_arm_that_gets_too_little_traffic_for_a_verdict_is_pointed_out():
    arms = np.append([0, 1, 2] * 100, [1, 2] * 2000)
    agent = logged(arms, np.random.default_rng(0).random(arms.size) < 0.1)
    assert agent.summary().reason.str.contains("0.00% .* floor").tolist() == [True, False, False]
    assert not agent.summary(tolerance=0.9).reason.any()


@pytest.mark.parametrize(("shift", "scale"), [(1e9, 1), (0, 1e-150), (-1e149, 1e148)])
def test_the_evidence_follows_a_shift_and_a_scale(shift, scale):
    arms, rewards = even([0.5, 0.45], 5000)

    def wealths(shift, scale):
        for assume in [(), (rci.SubGaussian(scale),), (rci.Bounded(shift, shift + scale),)]:
            pairs = Pairs(arms, shift + scale * rewards, 2, deduce(assume), 0.02 * scale)
            yield pairs.log_wealth(0, 1)

    np.testing.assert_allclose([*wealths(shift, scale)], [*wealths(0, 1.0)], rtol=1e-6)
