"""`AutoLinear` caps a lone wild reward or feature, and nothing else."""

import numpy as np
import pytest

import robustci_bandits as rb

RNG = np.random.default_rng(0)
X, Y = RNG.normal(size=(384, 2)), RNG.normal(size=384)  # The fits are made anew at the last row.


class Spoiled(rb.Environment):
    """Each arm pays half of its feature, and noise. `rewards` and `features` replace some."""

    names, n_features, contextual = (0, 1, 2), 3, True

    def __init__(self, rewards=(), features=()):
        self.rewards, self.features = dict(rewards), dict(features)

    def rounds(self, run, start, rng):
        contexts = rng.normal(size=(4000, 3))
        means = contexts / 2
        paid = means + rng.normal(size=means.shape)
        for t, value in self.rewards.items():
            paid[t] = value
        for t, value in self.features.items():
            contexts[t, 0] = value
        return rb.Rounds(means, paid, contexts)


@pytest.mark.parametrize(
    "spoiled",
    [{"rewards": {t: value}} for t in (0, 100, 1500) for value in (1e3, 1e12, -1e12)]
    + [{"rewards": {50: 1e9, 300: -1e5}}]
    + [{"features": {t: value}} for t in (0, 100) for value in (1e3, -1e12)],
    ids=str,
)
def test_a_wild_value_does_not_mislead_it_for_long(spoiled):
    ds = rb.simulate(Spoiled(**spoiled), rb.AutoLinear(), 4000, 12, rng=0, record=2, workers=1)
    assert ds.regret.diff("t").mean() < 40  # Choosing at random loses 846.


def scores(contexts, rewards, at=1):
    agent = rb.AutoLinear().start(2, arms=2)
    agent.update_many(np.arange(len(rewards)) % 2, rewards, context=contexts)
    return np.array(list(agent.scores(np.full(2, at)).values()))


@pytest.mark.parametrize("position", [0, 1, 200, 383])
@pytest.mark.parametrize(("sign", "share"), [(1, 1), (-1, 192 / 383)])
def test_a_wild_reward_counts_as_its_cap_in_any_units(position, sign, share):
    others, wild, capped = np.delete(Y, position), Y.copy(), Y.copy()
    wild[position] = sign * 1e100
    capped[position] = others.mean() + sign * np.sqrt(share * others.var() * others.size)
    np.testing.assert_allclose(scores(X, wild), scores(X, capped))
    moved = scores(X * 1e9, wild * 1e-6 + 3, at=1e9)
    np.testing.assert_allclose((moved - 3) * 1e6, scores(X, capped), rtol=1e-5)


def test_a_second_wild_value_of_a_feature_lifts_its_cap():
    contexts = X.copy()
    contexts[[0, 2], 0] = 1e6, 2e6
    rewards = Y + 1e-6 * contexts[:, 0]
    assert scores(contexts, rewards, at=[2e6, 0])[0] == pytest.approx(rewards[2], abs=3)
    contexts[0, 0] = 0
    assert abs(scores(contexts, rewards, at=[2e6, 0])[0]) > 1000  # Far beyond all that count.


@pytest.mark.parametrize(
    "rewards",
    [np.where(np.arange(384) % 48 == 0, 1e9, Y), np.where(np.arange(384) == 8, 1e9, 0)],
    ids=["often enough", "two values"],
)
def test_a_prize_counts_in_full(rewards):
    assert scores(X, rewards, at=0)[0] > rewards[::2].mean()


@pytest.mark.parametrize("origin", [0, 1e4, -1e4])
def test_a_second_loss_counts_in_full_at_any_origin(origin):
    one, two = Y.copy(), Y.copy()
    one[100] = two[100] = two[200] = -5000
    assert scores(X, one + origin, at=0)[0] - origin > -1
    np.testing.assert_allclose(scores(X, two + origin, at=0) - origin, scores(X, two, at=0))
    mirrored = scores(X, -two, at=0)[0]  # Its bonus is the same, so the gap is twice the mean.
    assert scores(X, two, at=0)[0] - mirrored == pytest.approx(-2 * 10_000 / 192, rel=0.05)


def test_a_reward_that_a_far_feature_explains_is_believed():
    contexts = X.copy()
    contexts[100, 0] = 1e4
    rewards = Y + contexts[:, 0]
    assert scores(contexts, rewards, at=[1e4, 0])[0] == pytest.approx(1e4, rel=0.02)
