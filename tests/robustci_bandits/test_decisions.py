"""Decisions with ids and probabilities, the floor, the log, and arms that come and go."""

import copy
import datetime
import decimal
import enum
import threading
import uuid
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats

import robustci as rci
import robustci_bandits as rb

SAMPLE = Path(__file__).parent / "data" / "agent-format-2.zip"


class Colour(enum.Enum):
    RED = 1


@dataclass(frozen=True)
class Fussy(rb.Policy):
    limit: float = 5

    def init(self, n_arms):
        return None

    def scores(self, state, tally):
        return tally.means

    def update(self, state, tally, arm, reward):
        if reward > self.limit:
            raise RuntimeError("too much")


class Fixed(Fussy):
    def probabilities(self, state, tally):
        return [1, 2, 7]


def sample_history(store=None):
    """What the sample file and the sample store were made from."""
    day = datetime.date(2024, 2, 29)
    agent = rb.UCB1(2).start(["a", day, ("b", 1)], rng=11, floor=0.05, store=store)
    agent.update_many(["a", day] * 5, np.arange(10) % 7 / 2)
    made = agent.decide(12)
    agent.update_many(made[8:2:-1], np.arange(6) / 2)
    agent.add_arm(7)
    agent.remove_arm("a")
    agent.select(size=3)
    agent.update(agent.decide(), 1.5)
    return agent


def trained(policy, **options):
    agent = policy.start(3, rng=0, **options)
    agent.update_many(
        [0, 1, 2] * 6, np.random.default_rng(0).random(18) < np.tile([0.3, 0.5, 0.6], 6)
    )
    return agent


@pytest.mark.parametrize("policy", [rb.BetaThompson(), rb.UCB1(1), Fixed()], ids=repr)
@pytest.mark.parametrize("size", [1, 7])
def test_an_arm_is_drawn_with_its_logged_probability(policy, size):
    """Weighted by those probabilities, each arm is played once in each decision."""
    agent = trained(policy, floor=0.05)
    made = [agent.decide(size)[-1] for _ in range(1500)]
    for arm in range(3):
        weights = [(decision.arm == arm) / decision.probability for decision in made]
        assert stats.ttest_1samp(weights, 1).pvalue > 0.001
    assert min(decision.probability for decision in made) >= 0.05


def test_probabilities_are_the_policys_own():
    assert trained(Fixed(), floor=0.1).probabilities() == pytest.approx({0: 0.17, 1: 0.24, 2: 0.59})
    assert trained(Fixed()).probabilities(available=[0, 1])[1] == pytest.approx(2 / 3)
    agent = trained(rb.BetaThompson())
    shares = np.bincount(copy.copy(agent).select(size=20_000)) / 20_000
    vectors = []
    for _ in range(100):
        vectors.append(agent.probabilities())
        decision = agent.decide()
        assert decision.probability == vectors[-1][decision.arm]
    np.testing.assert_allclose(pd.DataFrame(vectors).mean(), shares, atol=0.015)


def test_a_deterministic_batch_is_shuffled_and_its_shares_are_its_probabilities():
    agent = trained(rb.UCB1(1))
    chosen, made = copy.copy(agent).select(size=200), agent.decide(200)
    counts = Counter(decision.arm for decision in made)
    assert counts == Counter(chosen)
    assert [decision.arm for decision in made] != chosen
    assert [d.probability for d in made] == [counts[d.arm] / 200 for d in made]
    assert [decision.id for decision in made] == list(range(200))


def test_the_floor_holds_for_selections_too_and_only_for_available_arms():
    agent = Fussy().start(3, rng=0, floor=0.1)
    agent.update(2, 1)
    assert Counter(agent.select(size=1000)) == {0: 100, 1: 100, 2: 800}
    assert Counter(agent.select(size=1000, available=[0, 2])) == {0: 100, 2: 900}
    assert 20 < [agent.select() for _ in range(400)].count(0) < 60
    with pytest.raises(ValueError, match=r"at most 0\.333"):
        Fussy().start(3, floor=0.4)
    with pytest.raises(ValueError, match="3 arms cannot"):
        Fussy().start(2, floor=0.5).add_arm(2)


def test_a_set_cannot_be_matched_with_rewards():
    agent = rb.UCB1(1).start(11, rng=0)
    agent.decide(11)
    for name in ("ids", "arms"):
        with pytest.raises(ValueError, match=f"{name} is a set"):
            agent.update_many(**{name: {9, 10}}, rewards=[1, 0])


def test_the_log_holds_each_decision_and_its_reward():
    agent = rb.UCB1(1).start(["a", ("b", 1)], rng=0)
    assert agent.log().shape == (0, 3)
    made = agent.decide(4)
    agent.update("a", 9)
    agent.update(made[2], 2)
    agent.update(id=np.int64(0), reward=0.5)
    agent.update_many(ids=pd.Series([3]), rewards=pd.Series([-1]))
    log = agent.log()
    assert list(log[["arm", "probability"]].itertuples()) == made
    np.testing.assert_array_equal(log.reward, [0.5, np.nan, 2, -1])
    assert agent.rounds == 4
    assert agent._snapshot().in_order()[0].tolist() == [2, 1, 3, 0]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda agent, made: agent.update(made[0], 1), "already has its reward"),
        (lambda agent, made: agent.update_many(ids=[1, 0], rewards=[1, 1]), "Decision 0 already"),
        (lambda agent, made: agent.update_many([made[1]] * 2, [1, 1]), "1 stands twice"),
        (lambda agent, made: agent.update_many([made[1], 2], [1, 1]), "mixes decisions"),
        (lambda agent, made: agent.update(id=3, reward=1), "no decision 3"),
        (lambda agent, made: agent.update(id=-1, reward=1), "no decision -1"),
        (lambda agent, made: agent.update(id="1", reward=1), "whole number"),
        (lambda agent, made: agent.update(1, id=1, reward=1), "Both 1 and id"),
        (lambda agent, made: agent.update(made[1]), "reward is None"),
        (lambda agent, made: agent.update(made[1], np.nan), "reward is nan"),
        (lambda agent, made: agent.update(made[1]._replace(arm=9), 1), "not this agent's"),
        (lambda agent, made: agent.update(made[0]._replace(arm=9), 1), "not this agent's"),
        (lambda agent, made: agent.update_many([made[1]._replace(arm=9)], [1]), "not this agent's"),
        (lambda agent, made: agent.update_many(ids=[1, 10**30], rewards=[1, 1]), "no decision 10"),
        (lambda agent, made: agent.decide(10**8), "above the limit"),
        (lambda agent, made: agent.remove_arm(9), "not an arm"),
    ],
)
def test_bad_input_raises_and_changes_nothing(call, message):
    agent = rb.BetaThompson().start(3, rng=0)
    agent.update((made := agent.decide(3))[0], 0)
    untouched = copy.copy(agent)
    with pytest.raises((ValueError, TypeError), match=message):
        call(agent, made)
    assert agent.log().equals(untouched.log())
    assert (agent.rounds, agent.decide(9)) == (1, untouched.decide(9))


def test_a_removed_arm_is_not_offered_but_takes_its_late_rewards():
    agent = Fussy().start(["a", "b"], rng=0, floor=0.1)
    decision = agent.decide(available=["a"])
    agent.remove_arm("a")
    agent.update(decision, 3)
    assert (agent.arms, agent.probabilities()) == (("b",), {"b": 1})
    assert set(agent.select(size=50, available=["a", "b"])) == {agent.select()} == {"b"}
    with pytest.raises(ValueError, match="last arm"):
        agent.remove_arm("b")
    with pytest.raises(ValueError, match="was removed"):
        agent.select(available=["a"])
    agent.add_arm("a")
    assert agent.scores() == {"a": 3, "b": 0}


def test_a_file_of_format_2_opens_whole(tmp_path):
    sample_history().save(tmp_path / "agent")
    for path in (SAMPLE, tmp_path / "agent"):
        loaded, fresh = rb.load_agent(path), sample_history()
        for agent in (loaded, fresh):
            agent.update(id=0, reward=1)
            agent.decide(40)
        assert (loaded.arms, loaded.scores()) == (fresh.arms, fresh.scores())
        pd.testing.assert_frame_equal(loaded.log(), fresh.log())
        with pytest.raises(rb.AlreadyRewarded):
            loaded.update(id=4, reward=1)


def test_names_are_saved_or_refused_at_the_start(tmp_path):
    names = (uuid.UUID(int=7), Colour.RED, datetime.date(2024, 1, 2), decimal.Decimal("9.90"))
    names += (pd.Timestamp("2024-01-02 03:04Z"), np.datetime64("2024-03"), (Colour.RED, 1.5))
    rb.UCB1(1).start(names).save(tmp_path / "agent")
    assert rb.load_agent(tmp_path / "agent").arms == names
    for name in (
        object(),
        frozenset(),
        enum.Enum("Local", "A").A,
        pd.Timestamp(1),
        (None,),
        np.inf,
        ("\udcff",),
        decimal.Decimal("sNaN"),
    ):
        with pytest.raises(TypeError, match="cannot be stored"):
            rb.UCB1(1).start([name])


def test_text_that_is_not_unicode_is_refused_but_an_older_agent_keeps_it(tmp_path, monkeypatch):
    with pytest.raises(ValueError, match="lone surrogate"):
        rb.UCB1(1).start(["a"]).add_arm("\udcff")
    with pytest.raises(TypeError, match="Name them with text"):
        rb.LinUCB().start(1, arms=2).select({"\udcff": 1})
    with monkeypatch.context() as patch:
        patch.setattr("robustci_bandits.live.roster.can_be_stored", lambda _: True)
        rb.UCB1(1).start(["\udcff"]).save(tmp_path / "agent")
    agent = rb.load_agent(tmp_path / "agent")
    agent.update(agent.decide(), 1)
    assert agent.log().arm.tolist() == agent.summary().index.tolist() == ["\udcff"]


@pytest.mark.parametrize("names", [[2**60 + 1, 0.5], [10**400, 1], [datetime.datetime.min, "a"]])
def test_frames_keep_names_as_they_are(names):
    agent = rb.UCB1(1).start(names)
    made = agent.decide(2)
    assert agent.log().arm.tolist() == [decision.arm for decision in made]
    assert agent.summary().index.tolist() == names


def test_saving_over_anothers_change_is_refused(tmp_path):
    path, saved, together = tmp_path / "agent", [], threading.Barrier(2)
    rb.UCB1(1).start(2).save(path)

    def work(arm):
        for _ in range(20):
            agent = rb.load_agent(path)
            agent.update(arm, 1)
            together.wait()
            with suppress(ValueError):
                agent.save(path)
                saved.append(agent)
            together.wait()

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(work, range(2)))
    assert rb.load_agent(path).rounds == len(saved) == 20
    saved[-1].save(path)
    with pytest.raises(ValueError, match=r"has changed since.*store="):
        saved[0].save(path)


def test_workers_that_load_one_file_can_draw_differently(tmp_path):
    trained(rb.BetaThompson()).save(tmp_path / "agent")
    a, b, c = (rb.load_agent(tmp_path / "agent", rng=seed).select(size=40) for seed in (1, 1, 2))
    assert a == b != c


def test_a_policys_generator_is_one_stream_within_a_call():
    class Twice(Fussy):
        def scores(self, state, tally):
            return [tally.rng().random(), tally.rng().random()]

    first, again = (Twice().start(2, rng=0).scores() for _ in range(2))
    assert first == again
    assert first[0] != first[1]


def test_a_linear_agent_matches_columns_by_name(tmp_path):
    rows = pd.DataFrame({"size": [1.0, 0.0, 2.0], "reward": [0.0, 2.0, 1.0]})
    agent, plain = (rb.OFUL(1, 1).start(2, rng=0) for _ in range(2))
    agent.update_many(rows, [1, 2, 3])
    agent.save(tmp_path / "agent")
    agent, turned = rb.load_agent(tmp_path / "agent"), rows[["reward", "size"]]
    agent.update(turned.iloc[1], 4)
    agent.update({"reward": 1, "size": 2}, 5)
    plain.update_many(rows.values[[0, 1, 2, 1, 2]], [1, 2, 3, 4, 5])
    for same in (turned.assign(note="text"), pl.from_pandas(turned), rows.values):
        np.testing.assert_array_equal(agent.scores(same), plain.scores(rows.values))
    with pytest.raises(ValueError, match="no column 'size'"):
        agent.select(rows.rename(columns={"size": "weight"}))
    with pytest.raises(ValueError, match="Reward 4 is 5, outside Bounded"):
        agent.summary(rci.Bounded(0, 4))
    agent.update(decision := agent.decide(turned), 6)
    assert agent.log().iloc[0].tolist() == [decision.arm, 1, 6, *rows.values[decision.arm]]
    assert agent.summary().index.tolist() == ["size", "reward"]
