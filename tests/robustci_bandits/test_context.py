"""A model for each arm: against literal formulas, in the simulator, and as a live agent."""

import pickle
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import robustci as rci
import robustci_bandits as rb

RNG = np.random.default_rng(0)
X = RNG.normal(size=(300, 3))
ARMS = ["a", "b", "c"]
Y = np.array(ARMS)[X.argmax(axis=1)]
FRAME = pd.DataFrame(X, columns=["age", "visits", "spend"])
LABELLED = rb.ContextArms.from_labels(X, Y)
BOOTSTRAP = rb.LinearBootstrapUCB(0.5, 1, n_resamples=20)


@dataclass(frozen=True)
class PlainUCB(rb.LinearPolicy):
    """`LinUCB` as a user would write it."""

    deterministic = True

    def init(self, n_features):
        return {"gram": np.eye(n_features), "moment": np.zeros(n_features)}

    def select(self, state, tally):
        solved = np.linalg.solve(state["gram"], tally.features.T).T
        return tally.best(solved @ state["moment"] + np.sqrt((solved * tally.features).sum(axis=1)))

    def update(self, state, tally, arm, reward):
        state["gram"] += np.outer(tally.features[arm], tally.features[arm])
        state["moment"] += reward * tally.features[arm]


def trained(policy=None, rows=60, contexts=X, **options):
    agent = (policy or rb.AutoLinear()).start(3, arms=ARMS, rng=0, **options)
    arms = np.resize(ARMS, rows)
    agent.update_many(arms, arms == Y[:rows], context=contexts[:rows])
    return agent


def scores(agent, context):
    return np.array(list(agent.scores(context).values()))


def played(env, policy, horizon=300, **options):
    ds = rb.simulate(env, policy, horizon, 1, rng=0, log=True, workers=1, **options)
    return rb.log_of(ds)


def test_lin_ucb_scores_by_its_formula():
    agent, arms = trained(rb.LinUCB(0.7, ridge=2)), np.resize(ARMS, 60)
    for arm, score in agent.scores(X[99]).items():
        rows, rewards = X[:60][arms == arm], Y[:60][arms == arm] == arm
        solved = np.linalg.solve(rows.T @ rows + 2 * np.eye(3), X[99])
        assert score == pytest.approx(solved @ rows.T @ rewards + 0.7 * np.sqrt(solved @ X[99]))


def test_lin_ucb_scores_as_mabwiser_does():
    mab = pytest.importorskip("mabwiser.mab")
    theirs, arms = mab.MAB(ARMS, mab.LearningPolicy.LinUCB(0.7)), np.resize(ARMS[:2], 60)
    theirs.fit(arms, (arms == Y[:60]) * 1.0, X[:60])
    ours = rb.LinUCB(0.7).start(3, arms=ARMS)
    ours.update_many(arms, arms == Y[:60], context=X[:60])
    for row, expected in zip(X[60:70], theirs.predict_expectations(X[60:70]), strict=True):
        assert ours.scores(row) == pytest.approx(expected, rel=1e-10)


@pytest.mark.parametrize(("t", "refitted"), [(48, 48), (60, 48), (64, 64), (250, 192)])
def test_auto_linear_scores_by_its_formula(t, refitted):
    arms, y = np.resize(ARMS, t), X[:t] @ [1, 2, 0] + RNG.normal(size=t) * np.resize([1, 2, 5], t)
    agent = rb.AutoLinear().start(3, arms=ARMS)
    agent.update_many(arms, y, context=X[:t])
    seen, centre = X[:refitted], y[:refitted].mean()
    z = np.c_[(X - seen.mean(axis=0)) / seen.std(axis=0) / np.sqrt(3), np.ones(len(X))]
    fits = []
    for arm in ARMS:
        rows, rewards = z[:t][arms == arm], y[arms == arm] - centre
        gram = rows.T @ rows + 0.3 * np.eye(4)
        theta = np.linalg.solve(gram, rows.T @ rewards)
        error = ((rewards - rows @ theta) ** 2).sum() + 0.3 * theta @ theta
        fits.append((z[-1] @ theta, z[-1] @ np.linalg.solve(gram, z[-1]), error, len(rows)))
    mean, h, errors, counts = np.transpose(fits)
    variance = np.maximum(errors / counts, errors.sum() / t)
    bonus = np.sqrt(variance * h * np.log(1 + 8 * h * (t / 3 + 1) / 4))
    np.testing.assert_allclose(scores(agent, X[-1]), centre + mean + bonus)


def test_each_arm_scores_as_the_policy_would_on_its_rows_alone():
    agent, alone = trained(rb.LinUCB()), rb.LinUCB().start(3)
    alone.update_many(X[1:60:3], Y[1:60:3] == "b")
    assert agent.scores(X[99])["b"] == pytest.approx(alone.scores(X[99:101])[0])


def test_each_arm_has_its_own_history_to_resample():
    policy = rb.LinearBootstrapUCB(0.5, 1, n_resamples=20, exact=True)
    one, other = (policy.start(3, arms=ARMS, rng=0) for _ in range(2))
    arms = np.resize(ARMS, 90)
    one.update_many(arms, X[:90, 0], context=X[:90])
    other.update_many(arms[1::3], X[1:90:3, 0], context=X[1:90:3])
    assert one.scores(X[99])["b"] == other.scores(X[99])["b"]


@pytest.mark.parametrize("policy", [rb.AutoLinear(), rb.LinUCB(), BOOTSTRAP], ids=repr)
def test_an_agent_learns_the_labels_and_replays_a_simulated_run(policy):
    agent, mistakes = policy.start(3, arms=ARMS, rng=0), []
    for row in LABELLED.rows(0, 0, 300):
        arm = agent.select(X[row])
        agent.update(arm, arm == Y[row], context=X[row])
        mistakes.append(arm != Y[row])
    assert np.mean(mistakes[150:]) < 0.25  # Two in three, with no context.
    if policy == rb.AutoLinear():  # Each of the others would take a loop to compile.
        ds = rb.simulate(LABELLED, policy, 300, 2, rng=0, workers=1)
        np.testing.assert_array_equal(ds.regret[0, 0], np.cumsum(mistakes))


def test_a_users_plain_policy_gets_a_model_for_each_arm():
    np.testing.assert_allclose(*(scores(trained(p), X[99]) for p in (PlainUCB(), rb.LinUCB())))
    assert (played(LABELLED, PlainUCB()).reward[150:] == 1).mean() > 0.8


def test_a_policy_that_gives_no_scores_is_refused():
    class First(PlainUCB):
        def select(self, state, tally):
            return 0

    class Even(PlainUCB):
        def probabilities(self, state, tally):
            return np.ones(tally.scores.size)

    with pytest.raises(ValueError, match="Write scores"):
        First().start(3, arms=ARMS).select(X[0])
    with pytest.raises(TypeError, match="Write scores"):
        Even().start(3, arms=ARMS)


def test_auto_linear_does_not_care_about_units_or_offsets():
    contexts = np.c_[X, np.arange(300) % 50 == 0, np.zeros(300)]  # A rare one, and a constant.
    rewards = X + RNG.normal(size=X.shape)
    moved = contexts * [1e-9, -3, 1e60, 7, 1] + [0, 1e6, 1e61, -2, 0.1]
    arms = played(rb.ContextArms(contexts, rewards), rb.AutoLinear()).arm
    for scale, offset in [(1e-40, 0), (1e40, -1e43), (1, 1e6)]:
        env = rb.ContextArms(moved, rewards * scale + offset)
        np.testing.assert_array_equal(played(env, rb.AutoLinear()).arm, arms)


def test_auto_linear_finds_an_arm_that_pays_rarely_and_much():
    rng = np.random.default_rng(1)
    env = rb.ContextArms(rng.random((20_000, 1)), (rng.random((20_000, 2)) < [0.3, 0.05]) * [5, 50])
    pulls = rb.simulate(env, rb.AutoLinear(), 20_000, 100, rng=0, workers=1).pulls
    assert (pulls.sel(arm=1) >= 100).all()  # One run in 170 has seen nothing by then.
    assert (pulls.sel(arm=1) > 10_000).mean() > 0.9


def test_auto_linear_tries_fixed_arms_whose_features_it_has_not_seen():
    env = rb.LinearArms(np.eye(6), [0, 0, 0, 0, 0, 1], noise=stats.norm(0, 0.3))
    assert (rb.simulate(env, rb.AutoLinear(), 500, 30, rng=0, workers=1).pulls[..., 5] > 400).all()


@pytest.mark.parametrize("policy", [rb.AutoLinear(), rb.LinUCB()], ids=repr)
def test_a_batch_is_spread(policy):
    agent = policy.start(3, arms=ARMS, rng=0)
    assert min(map(agent.select(X).count, ARMS)) > 80
    agent = policy.start(3, arms=ARMS, rng=0)
    agent.update_many(ARMS * 4, RNG.normal(0, 0.1, 12), context=np.ones((12, 3)))
    assert len(set(agent.select([1, 1, 1], size=100))) > 1


def test_the_bootstraps_default_ridge_keeps_it_from_settling_on_a_wrong_arm():
    policies = {"default": rb.LinearBootstrapUCB(1, 10), "1": rb.LinearBootstrapUCB(1, 10, ridge=1)}
    ds = rb.simulate(rb.papers.hao_linear(rng=0, runs=60), policies, 2000, rng=0, record=2)
    settled = (ds.regret.diff("t") > 200).sum(["run", "t"])
    assert settled[0] == 0
    assert settled[1] >= 3


def test_each_pass_takes_every_row_once_in_a_new_order():
    wide = rb.ContextArms(X, RNG.random((300, 2000)))  # It comes in several parts.
    ds = rb.simulate(wide, [rb.UCB1(1), rb.AutoLinear()], 700, 2, rng=0, log=True, workers=1)
    passes = ds.row.values[:, :600].reshape(4, 300)
    assert (np.sort(passes) == np.arange(300)).all()
    assert len(np.unique(passes, axis=0)) == 4
    for policy in ("UCB1", "AutoLinear"):
        log = rb.log_of(ds, policy, 1)
        np.testing.assert_array_equal(log.reward, wide._paid[log.row, log.arm])
        np.testing.assert_array_equal(log[["x0", "x1", "x2"]], X[log.row])


def test_a_simulation_with_late_rewards_and_a_floor_is_what_an_agent_would_do():
    env = rb.ContextArms(FRAME, pd.get_dummies(Y))
    log = played(env, rb.AutoLinear(), batch=20, delay=40, floor=0.05)
    agent, waiting = rb.AutoLinear().start(3, arms=ARMS, rng=0, floor=0.05), []
    for start in range(0, 300, 20):
        if len(waiting) == 3:
            due = waiting.pop(0)
            agent.update_many(due, [d.arm == Y[log.row[d.id]] for d in due])
        waiting.append(agent.decide(FRAME.iloc[log.row[start : start + 20]]))
    columns = ["arm", "probability", *FRAME]
    assert agent.log()[columns].to_dict() == log[columns].to_dict()


def test_a_matrix_gives_what_its_rows_would():
    one, other = trained(), trained()
    assert one.select(X[60:]) == [other.select(row) for row in X[60:]]
    assert one.select(X[:0]) == []
    assert one.probabilities(X[:0]).shape == (0, 3)
    assert set(one.select(X, available=["a", "c"])) == {"a", "c"}


def test_probabilities_are_those_of_the_next_decision():
    agent = trained(contexts=FRAME, floor=0.1)
    table = agent.probabilities(FRAME[100:110])
    assert list(table) == ARMS
    assert list(table.index) == list(range(100, 110))
    np.testing.assert_allclose(np.sort(table), [[0.1, 0.1, 0.8]] * 10)
    for row in table.index:
        decision = pickle.loads(pickle.dumps(agent)).decide(FRAME.loc[row])
        assert decision.probability == table.loc[row, decision.arm]


def test_features_are_matched_by_name():
    agent, expected = trained(contexts=FRAME), trained().scores(X[99])
    assert agent.scores(FRAME.iloc[99, ::-1]) == agent.scores(FRAME.iloc[99].to_dict()) == expected
    assert agent.select(FRAME.iloc[:, ::-1]) == trained().select(X)
    for context in FRAME.assign(age=np.nan), FRAME.iloc[0].to_dict() | {"age": np.inf}:
        with pytest.raises(ValueError, match=r"context\['age'\]"):
            agent.select(context)
    with pytest.raises(ValueError, match="no column 'age'"):
        agent.select(FRAME.rename(columns={"age": "years"}))


@pytest.mark.parametrize("policy", [rb.AutoLinear(), rb.LinUCB()], ids=repr)
def test_arms_come_and_go(policy):
    agent = trained(policy)
    late = agent.decide(X[0], available=["a"])
    agent.add_arm("d")
    agent.remove_arm("a")
    agent.update(late, 1.0)
    for row in X:
        arm = agent.select(row)
        agent.update(arm, 3.0 * (arm == "d") * row[0], context=row)
    assert agent.select([2, 0, 0]) == "d"
    assert "a" not in agent.select(X)
    assert list(agent.probabilities(X[0])) == list(agent.scores(X[0])) == ["b", "c", "d"]


def test_a_saved_or_stored_agent_goes_on_as_it_would_have(tmp_path):
    url = f"sqlite:///{tmp_path}/agent.db"
    agents = [trained(contexts=FRAME, floor=0.1, store=store) for store in (None, None, url)]
    for agent in agents:
        agent.decide(FRAME[60:70])
        agent.update("a", 1.0, context=X[70])
        agent.add_arm("d")
    agents[1].save(tmp_path / "agent")
    agents[1:] = rb.load_agent(tmp_path / "agent"), rb.open_agent(url)
    for agent in agents:
        agent.update_many(ids=[3, 1], rewards=[1, 0])
        agent.decide(FRAME.iloc[70:, ::-1])
        pd.testing.assert_frame_equal(agent.log(), agents[0].log())
        assert agent.scores(X[0]) == agents[0].scores(X[0])


def run_agent(means, seed, rounds, floor):
    """Arm "a" pays the first of `means` where the context is 0, and so on."""
    rng = np.random.default_rng(seed)
    agent = rb.AutoLinear().start(1, arms=["a", "b"], rng=seed, floor=floor)
    for contexts in (rng.random((rounds // 200, 200, 1)) < 0.5) * 1:
        decisions = agent.decide(contexts)
        chances = np.array(means)[[int(d.arm == "b") for d in decisions], contexts[:, 0]]
        agent.update_many(decisions, rng.random(200) < chances)
    return agent


def test_a_summary_is_not_misled_by_the_contexts_in_which_an_arm_was_played():
    means = [[0.05, 0.95], [0.5, 0.9]]  # Over all contexts, 0.5 and 0.7.
    agent = run_agent(means, 0, 6000, 0.1)
    plain, summary = agent.log().groupby("arm").reward.mean(), agent.summary()
    assert plain["a"] > plain["b"] + 0.1
    assert (summary.low < [0.5, 0.7]).all()
    assert (summary.high > [0.5, 0.7]).all()
    assert summary.best.tolist() == [False, True]
    assert (summary.high - summary.low).max() < 0.2

    summary = run_agent(means, 0, 2000, 0).summary()
    assert (summary.low < [0.5, 0.7]).all()
    assert (summary.high > [0.5, 0.7]).all()
    assert summary["mean"].isna().all()
    assert not summary.best["a"]
    assert summary.reason.str.contains("floor").all()


def test_a_summary_names_no_winner_among_equals_unless_there_is_a_tolerance():
    agents = [run_agent([[0.1, 0.9], [0.4, 0.6]], seed, 1000, 0.2) for seed in range(10)]
    assert not any(agent.summary().best.any() for agent in agents)
    assert all(agent.summary(tolerance=0.5).best.sum() == 1 for agent in agents)


@pytest.mark.parametrize("assume", [None, rci.Bounded(0, 1)])
def test_rewards_with_no_decision_tell_a_summary_nothing(assume):
    summary = trained(floor=0.1).summary(assume)
    assert summary.pulls.tolist() == [20] * 3
    assert summary["mean"].isna().all()
    assert not summary.best.any()
    assert summary.reason.str.contains("Call decide").all()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda agent: agent.select([1, 2]), r"Pass the shape \(3,\) or \(rows, 3\)"),
        (lambda agent: agent.select(np.array([1, np.nan, 2])), r"context\[1\] is nan"),
        (lambda agent: agent.select(X, size=2), "Leave size out"),
        (lambda agent: agent.update("a", 1), "context is missing"),
        (lambda agent: agent.update("z", 1, context=X[0]), "not an arm"),
        (lambda agent: agent.update("a", np.nan, context=X[0]), "reward is nan"),
        (lambda agent: agent.update(id=0, reward=1, context=X[0]), "Leave context out"),
        (lambda agent: agent.update_many(["a"], [1], context=X[:2]), "one row for each"),
        (lambda agent: agent.update_many(["a"], [1]), "context is missing"),
    ],
)
def test_bad_input_leaves_the_agent_unchanged(call, message):
    agent = trained()
    with pytest.raises((ValueError, TypeError), match=message):
        call(agent)
    assert agent.scores(X[0]) == trained().scores(X[0])


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: rb.ContextArms(X, X[1:]), "X has 300 rows, and rewards has 299"),
        (lambda: rb.ContextArms(X[:, 0], X), "Pass a matrix"),
        (lambda: rb.ContextArms(FRAME.assign(age=np.nan), X), r"X\['age'\]\[0\] is nan"),
        (lambda: rb.ContextArms(FRAME, FRAME[::-1]), "index"),
        (lambda: rb.ContextArms.from_labels(X[:2], ["a", None]), r"y\[1\] is missing"),
        (lambda: rb.ContextArms.from_labels(X, X), "one label for each row"),
        (lambda: rb.simulate(rb.ContextArms(X * 1e13, X), rb.LinUCB(), 9), "rescaled"),
        (lambda: rb.AutoLinear().start(4000, arms=10**4), "GB"),
        (lambda: rb.LinUCB().start(4000, arms=10**4), "GB"),
        (lambda: rb.LinUCB(-1), "alpha is -1"),
    ],
)
def test_bad_tables_and_sizes_get_a_clear_error(make, message):
    with pytest.raises(ValueError, match=message):
        make()
