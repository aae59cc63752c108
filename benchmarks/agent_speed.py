"""A live agent's choices and updates, beside river, mabwiser or the NumPy baseline on one run.

Both sides get the same reward for an arm in a round. One arm is clearly the best, and they agree
if they give it shares of the pulls within 0.15 of each other.
"""

import functools
import random
from collections.abc import Iterator

import numpy as np

import robustci as rci
import robustci_bandits as rb
from benchmarks import bandit_linear_baselines
from benchmarks.bandit_baselines import baseline_for
from benchmarks.bandit_speed import BOUNDED, LINEAR, MEAN_CI, UNBOUNDED, label
from benchmarks.harness import Row

NUMPY = "NumPy, one run"
BATCH = 1000


def rewards_of(n_arms: int, rounds: int, coins: bool = False) -> np.ndarray:
    means, rng = np.r_[0.9, np.linspace(0.1, 0.2, n_arms - 1)], np.random.default_rng(0)
    size = (rounds, n_arms)
    return 1.0 * (rng.random(size) < means) if coins else means + rng.uniform(-0.1, 0.1, size)


def ours(policy, rewards: np.ndarray, floor: float = 0.0) -> list[int]:
    agent, arms = policy.start(rewards.shape[1], rng=0, floor=floor), []
    for t in range(len(rewards)):
        arms.append(arm := agent.select())
        agent.update(arm, rewards.item(t, arm))
    return arms


def ours_by_id(policy, rewards: np.ndarray, floor: float) -> list[int]:
    agent, arms = policy.start(rewards.shape[1], rng=0, floor=floor), []
    for t in range(len(rewards)):
        id, arm, _ = agent.decide()
        agent.update(id=id, reward=rewards.item(t, arm))
        arms.append(arm)
    return arms


def ours_in_batches(rewards: np.ndarray, logged: bool) -> list[int]:
    agent, arms = rb.BetaThompson().start(rewards.shape[1], rng=0), []
    for part in rewards.reshape(-1, BATCH, rewards.shape[1]):
        made = agent.decide(BATCH) if logged else agent.select(BATCH)
        arms += (chosen := [decision.arm for decision in made] if logged else made)
        agent.update_many(made, part[np.arange(BATCH), chosen])
    return arms


def ours_linear(policy, features: np.ndarray, rewards: np.ndarray) -> list[int]:
    agent, arms = policy.start(features.shape[1], rng=0), []
    for t in range(len(rewards)):
        arms.append(arm := agent.select(features))
        agent.update(features[arm], rewards.item(t, arm))
    return arms


def in_river(make, rewards: np.ndarray) -> list[int]:
    policy, names, arms = make(), list(range(rewards.shape[1])), []
    for t in range(len(rewards)):
        arms.append(arm := policy.pull(names))
        policy.update(arm, rewards.item(t, arm))
    return arms


def in_river_with_floor(make, rewards: np.ndarray, floor: float, logged: bool) -> list[int]:
    """If `logged`, each decision is kept with its probability, and may be rewarded only once."""
    policy, names, arms, log = make(), list(range(rewards.shape[1])), [], []
    draw, explored = random.Random(0).random, floor * len(names)
    for t in range(len(rewards)):
        best, point = policy.pull(names), draw()
        arms.append(arm := int(point / floor) if point < explored else best)
        if logged:
            log.append([arm, floor + (1 - explored) * (arm == best), None])
            assert log[t][2] is None
            log[t][2] = rewards.item(t, arm)
        policy.update(arm, rewards.item(t, arm))
    return arms


def in_mabwiser(rewards: np.ndarray) -> list[int]:
    from mabwiser.mab import MAB, LearningPolicy

    agent, arms = MAB(list(range(rewards.shape[1])), LearningPolicy.ThompsonSampling()), []
    agent.fit([], [])
    for part in rewards.reshape(-1, BATCH, rewards.shape[1]):
        arms += (chosen := agent.predict(np.empty((BATCH, 0))))
        agent.partial_fit(chosen, part[np.arange(BATCH), chosen])
    return arms


def thompson_by_id(rewards: np.ndarray, floor: float) -> list[int]:
    """In NumPy, with each decision's probabilities from 256 draws, as ours are."""
    rng, n_arms, log = np.random.default_rng(0), rewards.shape[1], []
    counts = np.ones((2, n_arms))
    for t in range(len(rewards)):
        shares = np.bincount(rng.beta(*counts, (256, n_arms)).argmax(1), minlength=n_arms) / 256
        chances = floor + (1 - floor * n_arms) * shares
        arm = chances.cumsum().searchsorted(rng.random())
        log.append((arm, chances[arm], reward := rewards.item(t, arm)))
        counts[int(1 - reward), arm] += 1
    return [arm for arm, _, _ in log]


def in_numpy(policy, rewards: np.ndarray) -> np.ndarray:
    player = baseline_for(policy)(policy, 1, *rewards.shape[::-1], np.random.default_rng(0))
    return player.play(lambda t, arm: rewards[t, arm])


def in_numpy_linear(policy, features: np.ndarray, rewards: np.ndarray) -> np.ndarray:
    kind = getattr(bandit_linear_baselines, type(policy).__name__)
    player = kind(policy, features[None], len(rewards), np.random.default_rng(0))
    if not isinstance(policy, rb.LinearThompson):
        choose = player.choose

        def afresh(t):  # A live agent cannot know that the features will be the same.
            player.fitted = player.theta @ features.T
            player.squares = np.einsum("kd,kd->k", features @ player.inverse[0], features)[None]
            return choose(t)

        player.choose = afresh
    return player.play(lambda t, arm: rewards[t, arm])


def same_share(ours, theirs) -> bool:
    return abs(np.mean(np.equal(ours, 0)) - np.mean(np.equal(theirs, 0))) <= 0.15


def row(policy, name: str, peer, *inputs: np.ndarray, target: float = 2.0) -> Row:
    rounds, n_arms = inputs[-1].shape
    job = f"agent {label(policy)}, {n_arms} arms, {rounds:,} rounds"
    play = functools.partial(ours_linear if policy.linear else ours, policy, *inputs)
    return Row(job, play, name, functools.partial(peer, *inputs), same_share, target)


def as_really_run(ucb, n_arms: int) -> Iterator[Row]:
    """With a floor, by decisions, and in batches."""
    call, floor, about = functools.partial, 0.1 / n_arms, f"{n_arms} arms"
    rewards, coins = rewards_of(n_arms, 3000), rewards_of(n_arms, 10 * BATCH, coins=True)
    for logged, how in enumerate(["select", "decide"]):
        play = call(ours_by_id if logged else ours, rb.UCB1(1), rewards, floor)
        peer = call(in_river_with_floor, ucb, rewards, floor, logged)
        job = f"agent UCB1, {how} with a floor, {about}, 3,000 rounds"
        yield Row(job, play, "river", peer, same_share)
        job = f"agent BetaThompson, {how} in batches, {about}, 10,000 rounds"
        play = call(ours_in_batches, coins, logged)
        yield Row(job, play, "mabwiser", call(in_mabwiser, coins), same_share)
    few = coins[: 1000 if n_arms == 5 else 50]
    job = f"agent BetaThompson, decide with a floor, {about}, {len(few):,} rounds"
    play = call(ours_by_id, rb.BetaThompson(), few, floor)
    yield Row(job, play, NUMPY, call(thompson_by_id, few, floor), same_share, 1)


def rows() -> Iterator[Row]:
    from river import bandit, proba

    for n_arms in (5, 200):
        rewards, coins = rewards_of(n_arms, 3000), rewards_of(n_arms, 3000, coins=True)
        ucb = functools.partial(bandit.UCB, delta=1, seed=0)
        yield row(rb.UCB1(1), "river", functools.partial(in_river, ucb), rewards)
        yield from as_really_run(ucb, n_arms)
        beta = functools.partial(in_river, lambda: bandit.ThompsonSampling(proba.Beta(), seed=0))
        yield row(rb.BetaThompson(), "river", beta, coins[: 3000 if n_arms == 5 else 1000])
        for policy in [*UNBOUNDED, *BOUNDED]:
            yield row(policy, NUMPY, functools.partial(in_numpy, policy), rewards)
        general = rb.UCB("gaffke", rci.Bounded(0, 1))
        peer = functools.partial(in_numpy, general)
        yield row(general, MEAN_CI, peer, rewards_of(n_arms, 1500), target=1)

    for n_arms, d in [(10, 4), (300, 16)]:
        rng = np.random.default_rng(0)
        features = rng.uniform(-0.3, 0.3, (n_arms, d))
        features[0, 0] = 1
        rewards = 5 * features[:, 0] + rng.standard_normal((1000, n_arms))
        for policy in LINEAR:
            yield row(policy, NUMPY, functools.partial(in_numpy_linear, policy), features, rewards)
