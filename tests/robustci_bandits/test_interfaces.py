"""Policies and environments of a user's own, and the step that runs them."""

import math
from dataclasses import dataclass

import numpy as np
import pytest
from scipy import stats

import robustci_bandits as rb
from robustci_bandits.engine import lockstep
from robustci_bandits.engine.job import Job
from robustci_bandits.engine.step import new_log
from tests.robustci_bandits.cases import Table, environment, regret

ENV = rb.Arms(stats.norm([0, 0.3, 0.5]))


class Stateless(rb.Policy):
    def init(self, n_arms):
        return np.zeros(1)

    @staticmethod
    @rb.compiled
    def update(state, tally, arm, reward):
        pass


class PlainUCB(Stateless):
    def scores(self, state, tally):
        radius = np.sqrt(2 * math.log(1 + tally.t) / np.maximum(tally.pulls, 1))
        return np.where(tally.pulls > 0, tally.means + radius, np.inf)


class CompiledUCB(Stateless):
    @staticmethod
    @rb.compiled
    def scores(state, tally):
        for arm in range(tally.scores.size):
            n = tally.pulls[arm]
            radius = math.sqrt(2 * math.log(1 + tally.t) / n) if n else math.inf
            tally.scores[arm] = tally.means[arm] + radius


@dataclass(frozen=True)
class Lottery(Stateless):
    chances: tuple = (0.2, 0.0, 0.8)

    def probabilities(self, state, tally):
        return self.chances


class CompiledLottery(Lottery):
    def init(self, n_arms):
        return np.array(self.chances, float)

    @staticmethod
    @rb.compiled
    def probabilities(state, tally):
        for arm in range(state.size):
            tally.scores[arm] = state[arm]


@dataclass(frozen=True)
class Always(Stateless):
    """Plays arm 0 until it has `after` selections or rewards, and then `arm`."""

    arm: int
    after: int = 0

    def select(self, state, tally):
        return self.arm if tally.t + tally.pending[0] >= self.after else 0


class CompiledAlways(Always):
    def init(self, n_arms):
        return np.array([self.arm, self.after])

    @staticmethod
    @rb.compiled
    def select(state, tally):
        return state[0] if tally.t + tally.pending[0] >= state[1] else 0


class Shifts(rb.Environment):
    """The best arm is away in odd rounds, and the other two change places at round 100."""

    names = ("early", "late", "best")

    def __init__(self, change=lambda rounds: rounds, size=64):
        self.change, self.size = change, size

    def rounds(self, run, start, rng):
        t = start + np.arange(self.size)
        means = np.where(t[:, None] < 100, [0.6, 0.1, 0.9], [0.1, 0.6, 0.9])
        available = np.column_stack([t >= 0, t >= 0, t % 2 == 0])
        return self.change(rb.Rounds(means, rng.random(means.shape) < means, available=available))


@pytest.mark.parametrize("policy", [PlainUCB(), CompiledUCB()], ids=repr)
def test_an_index_policy_writes_only_its_scores(policy):
    assert policy.is_compiled == isinstance(policy, CompiledUCB)
    np.testing.assert_array_equal(regret(ENV, policy, 400, 2), regret(ENV, rb.UCB1(1), 400, 2))
    ours, theirs = Table(policy, 50, env=ENV), Table(rb.UCB1(1), 50, env=ENV)
    assert ours.play(50) == theirs.play(50)
    np.testing.assert_allclose(ours.scores(), theirs.scores())


@pytest.mark.parametrize("kind", [Lottery, CompiledLottery])
def test_arms_are_drawn_with_the_probabilities_given(kind):
    agent = kind((1, 0, 3, 4)).start(4, rng=0)
    assert list(agent.scores().values()) == [0.125, 0, 0.375, 0.5]
    counts = np.bincount(agent.select(size=2000, available=[0, 1, 2]), minlength=4)
    assert counts[1] == counts[3] == 0
    assert stats.binomtest(counts[0], 2000, 0.25).pvalue > 0.001
    np.testing.assert_array_equal(regret(ENV, kind(), 200), regret(ENV, Lottery(), 200))
    for chances in [(0, 0, 0), (1, -0.1, 1), (1, np.nan, 1), (1, np.inf, 1)]:
        with pytest.raises(ValueError, match="finite probabilities"):
            regret(ENV, kind(chances), 5)


def test_a_subclass_may_replace_any_part_of_a_compiled_rule():
    class Greedy(rb.UCB1):
        def level(self, t):
            return 1e-9

    class Masked(rb.UCB1):
        def scores(self, state, tally):
            return [0, 1, 0]

    class Static(rb.UCB1):
        @staticmethod
        def select(state, tally):
            return rb.UCB1.select(state, tally)

    class Helper(Always):  # Its own select comes first.
        def scores(self, state, tally):
            return [0, 1, 0]

    for ours, same in [
        (Greedy(1), rb.UCB1(1e-9)),
        (Masked(1), Always(1)),
        (Static(1), rb.UCB1(1)),
        (Helper(2), Always(2)),
    ]:
        np.testing.assert_array_equal(regret(ENV, ours, 200, 3), regret(ENV, same, 200, 3))


def test_a_policy_must_have_a_way_to_choose():
    for call in (lambda: Stateless().start(2).select(), lambda: regret(ENV, Stateless(), 5)):
        with pytest.raises(TypeError, match="select, scores or probabilities"):
            call()


@pytest.mark.parametrize("kind", [Always, CompiledAlways])
@pytest.mark.parametrize("arm", [-1, 3, 10**9])
def test_an_arm_out_of_range_is_an_error(kind, arm):
    message = f"{kind.__name__}.select returned {arm}. Return the position, from 0 to 2"
    with pytest.raises(ValueError, match=message):
        regret(ENV, kind(arm, after=20), 50)
    with pytest.raises(ValueError, match=message):
        kind(arm).start(3).select()


@pytest.mark.parametrize("kind", [Always, CompiledAlways])
def test_an_arm_that_is_not_available_is_an_error_and_changes_nothing(kind):
    with pytest.raises(ValueError, match="select returned 2"):
        regret(Shifts(), kind(2), 50)
    agent = kind(2, after=30).start(3)
    with pytest.raises(ValueError, match="select returned 2"):
        agent.select(size=40, available=[0, 1])
    assert agent.select(size=31) == [0] * 30 + [2]


@pytest.mark.parametrize("arm", [None, 1.0, "a", 2**70, np.array([0, 1])], ids=repr)
def test_a_choice_that_is_no_position_is_an_error(arm):
    with pytest.raises(ValueError, match="select returned"):
        regret(ENV, Always(arm), 5)


def test_a_compiled_update_that_raises_refuses_the_reward():
    class Fussy(CompiledUCB):
        @staticmethod
        @rb.compiled
        def update(state, tally, arm, reward):
            if reward > 5:
                raise RuntimeError("too much")

    agent = Fussy().start(2)
    with pytest.raises(RuntimeError, match="too much"):
        agent.update(0, 9.0)
    assert (agent.rounds, sorted(agent.select(size=2))) == (0, [0, 1])


@pytest.mark.parametrize("policy", [rb.UCB1(0.5), rb.OFUL(0.5, 1), PlainUCB()], ids=repr)
def test_the_simulator_and_the_agent_keep_the_same_log(policy, monkeypatch):
    env, table = environment(policy), Table(policy, 128, seed=3)
    log = new_log(128, env.n_features)
    monkeypatch.setattr("robustci_bandits.engine.job.new_log", lambda *_: log)
    Job(env, (policy,), np.array([128]), seed=3)((0, range(1)))
    table.play(128)
    for simulated, live in list(zip(log, table.agent._run.log, strict=True))[policy.linear :]:
        np.testing.assert_array_equal(simulated, live[:128])  # A live linear arm has no position.


def test_a_policy_is_told_the_same_in_a_simulation_and_live():
    seen = []

    class Spy(PlainUCB):
        def scores(self, state, tally):
            seen.append((tally.t, tally.key, tally.last, *tally.pending, *tally.means))
            return super().scores(state, tally)

    regret(ENV, Spy(), 30)
    Table(Spy(), 30, env=ENV).play(30)
    assert seen[:30] == seen[30:]
    assert "live" not in rb.Tally._fields


@pytest.mark.parametrize("policy", [rb.UCB1(0.3), rb.KLUCB()], ids=repr)
@pytest.mark.parametrize("means", [[0.5], [0.5, 0.5], np.linspace(0.3, 0.5, 40), [0, 1, 1]])
def test_skipping_rounds_for_a_safe_leader_changes_no_choice(policy, means, monkeypatch):
    table = Table(policy, 20_000, env=rb.Arms(stats.bernoulli(means)))
    log = new_log(2**15, 0)
    monkeypatch.setattr("robustci_bandits.engine.job.new_log", lambda *_: log)
    Job(table.env, (policy,), np.array([20_000]), seed=0)((0, range(1)))
    assert log.arms[:20_000].tolist() == table.play(20_000)


@pytest.mark.parametrize(
    ("env", "sigma"),
    [
        (rb.Arms(stats.bernoulli([0.5, 0.5, 0.4, 1, 1])), 0.3),  # Many ties.
        (rb.Arms(stats.norm(np.random.default_rng(0).random((150, 3)))), 1),
        (rb.Arms(stats.norm([0, 1, 2])), 1e308),  # Infinite indexes.
        (rb.Arms(stats.gennorm(1.5, np.random.default_rng(0).random((150, 3)))), 1),
        (
            rb.Arms(
                [
                    stats.triang(0.5),
                    [0, 1.1],
                    stats.make_distribution(stats.logistic)() + np.full(150, 0.5),
                ]
            ),
            1,
        ),
        (rb.LinearArms([[1], [2]], [0.1], noise=stats.triang(0.5)), 1),
    ],
)
def test_playing_runs_together_changes_no_choice(env, sigma, monkeypatch):
    job = Job(env, (rb.UCB1(sigma),), np.array([1, 70, 5000]), seed=0)
    together = job((0, range(3, 150)))
    monkeypatch.setattr(lockstep, "MOST_ARMS", 0)
    np.testing.assert_equal(job((0, range(3, 150))), together)


def test_a_users_subclass_never_shares_a_tally_with_other_runs():
    job = Job(rb.Arms([[0], [1]]), (), np.array([9]), seed=0)
    assert job._suits_lockstep(rb.UCB1(1), 100)
    assert not job._suits_lockstep(type("Own", (rb.UCB1,), {})(1), 100)


@pytest.mark.parametrize("size", [1, 64, 1000])
def test_regret_is_measured_from_the_best_available_arm_of_each_round(size):
    ds = rb.simulate(Shifts(size=size), Always(0), 200, 2, rng=0)
    np.testing.assert_allclose(ds.regret[0, :, [99, 199]], [[15, 15 + 40 + 25]] * 2)
    np.testing.assert_allclose(ds.arm_mean, [[0.35, 0.35, 0.9]] * 2)
    assert ds.arm.values.tolist() == ["early", "late", "best"]


@pytest.mark.parametrize("policy", [rb.UCB1(0.5), rb.KLUCB(), rb.BetaThompson()], ids=repr)
def test_policies_learn_a_users_environment_however_it_is_run(policy, tmp_path):
    ds = rb.simulate(Shifts(), policy, 3000, 4, rng=0, workers=1, checkpoint=tmp_path)
    assert (ds.pulls.sel(arm="best") <= 1500).all()
    assert (ds.pulls.sel(arm=["late", "best"]) > 1100).all()
    assert ds.identical(rb.simulate(Shifts(), policy, 3000, 4, rng=0, workers=2))
    with pytest.raises(ValueError, match="different env"):
        rb.simulate(Shifts(size=9), policy, 3000, 4, rng=0, checkpoint=tmp_path)


def test_a_users_environment_may_give_contexts():
    class Signs(rb.Environment):
        names, n_features = range(4), 2

        def rounds(self, run, start, rng):
            contexts = rng.choice([-1, 1], (50, 4, 2))
            return rb.Rounds(contexts @ [1, -2], contexts @ [1, -2], contexts)

    curves = regret(Signs(), rb.OFUL(0.1, 3), 300, 2)
    assert (curves[:, -1] == curves[:, 50]).all()


def test_a_subclass_of_arms_may_hide_some_and_keeps_their_laws():
    class Away(rb.Arms):
        def rounds(self, run, start, rng):
            return super().rounds(run, start, rng)._replace(available=[[True, True, False]])

    hidden = regret(Away(stats.norm([0, 0.3, 0.5])), rb.UCB1(1), 300, 2)
    np.testing.assert_array_equal(hidden, regret(rb.Arms(stats.norm([0, 0.3])), rb.UCB1(1), 300, 2))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda r: r.means, r"Return Rounds\(means, rewards\)"),
        (lambda r: r._replace(rewards=None), r"Return Rounds\(means, rewards\)"),
        (lambda r: r._replace(means=r.means[0]), r"means of shape \(3,\).*\(1, 3\)"),
        (lambda r: r._replace(means=r.means[:0]), r"means of shape \(0, 3\)"),
        (lambda r: r._replace(means=r.means * np.nan), r"means\[0, 0\] is nan"),
        (lambda r: r._replace(rewards=r.rewards[1:]), r"rewards of shape \(63, 3\)"),
        (lambda r: r._replace(rewards=r.rewards * 2), "KLUCB needs rewards from 0 to 1"),
        (lambda r: r._replace(available=r.available * 1), "as booleans"),
        (lambda r: r._replace(available=~r.available), "a True in every round"),
    ],
)
def test_bad_rounds_get_a_clear_error(change, message):
    with pytest.raises((ValueError, TypeError), match=message):
        regret(Shifts(change), rb.KLUCB(), 10)
