"""Agents with a context, beside mabwiser's LinUCB and Vowpal Wabbit, on real labelled tables.

Single rounds agree if both sides beat a blind guess. Batches agree if they choose the same arms.
"""

import functools
import itertools
from collections.abc import Iterator

import numpy as np

import robustci_bandits as rb
from benchmarks import context, labelled_tables
from benchmarks.harness import Row

#: Each table's features and arms.
TABLES = {"diamonds": (7, 5), "jobs": (19, 4), "ames": (32, 24), "digits": (64, 10)}
ROUNDS = 50


@functools.cache
def table(name, n=1500):
    X, y = labelled_tables.fitting()[name]
    order = np.resize(np.random.default_rng(0).permutation(len(X)), n)
    return context.standardised(X)[order], y[order]


def rounds(make, name):
    """Plays the next rounds, with a player that has been through part of the table."""

    @functools.cache
    def player():
        play = make(*table(name))
        return play, itertools.cycle(range(1500)), np.mean([play(row) for row in range(400)])

    def job():
        play, rows, right = player()
        for row in itertools.islice(rows, ROUNDS):
            play(row)
        return right

    return job


def deciding(X, y):
    """By decisions with a floor, from a dict of features, as a web service would."""
    agent, labels = rb.LinUCB().start(X.shape[1], int(y.max()) + 1, rng=0, floor=0.002), y.tolist()
    contexts = [{f"x{j}": value for j, value in enumerate(x)} for x in X.tolist()]

    def play(row):
        decision = agent.decide(contexts[row])
        agent.update(decision, right := decision.arm == labels[row])
        return right

    return play


def single_rounds() -> Iterator[Row]:
    for name, (d, n_arms) in TABLES.items():
        lin_ucb, auto = (functools.partial(context.ours, p) for p in (rb.LinUCB(), rb.AutoLinear()))
        for label, ours, peer_name, peer, target in [
            ("LinUCB", lin_ucb, "mabwiser", context.mabwiser, 20),
            ("LinUCB", lin_ucb, "Vowpal Wabbit", context.wabbit, 3),
            ("AutoLinear", auto, "Vowpal Wabbit", context.wabbit, 2),
            ("LinUCB, decide from a dict", deciding, "Vowpal Wabbit", wabbit_from_dicts, 2),
        ]:
            job = f"context {label}, {d} features, {n_arms} arms, {ROUNDS} rounds"

            def agree(*right, n_arms=n_arms):
                return min(right) > 1 / n_arms

            yield Row(job, rounds(ours, name), peer_name, rounds(peer, name), agree, target)


def wabbit_from_dicts(X, y):
    return context.wabbit(X, y, as_text=False)


@functools.cache
def contexts(name, n, library):
    import pandas as pd
    import polars as pl

    X = table(name, n)[0]
    columns = [f"x{j}" for j in range(X.shape[1])]
    if library == "polars":
        return pl.DataFrame(X, columns, orient="row")
    return pd.DataFrame(X, columns=columns) if library == "pandas" else X


def batch(side, name, n, library):
    """Learn from `n` rows of an even split, and then choose for each of them."""
    from mabwiser.mab import MAB, LearningPolicy

    (d, n_arms), X = TABLES[name], contexts(name, n, library)
    arms = np.arange(n) % n_arms
    rewards = (arms == table(name, n)[1]) * 1.0
    if side == "ours":
        agent = rb.LinUCB(alpha=0.001).start(d, n_arms, rng=0)
        agent.update_many(arms, rewards, context=X)
        return agent.select(X)
    agent, X = MAB(list(range(n_arms)), LearningPolicy.LinUCB(alpha=0.001)), as_known(X)
    agent.fit(arms, rewards, X)
    return agent.predict(X)


def as_known(X):
    """mabwiser takes arrays and pandas frames."""
    return X.to_numpy() if hasattr(X, "get_columns") else X


def batches() -> Iterator[Row]:
    def agree(ours, theirs):
        return np.mean(np.equal(ours, theirs)) > 0.95

    sizes = [("diamonds", 200), ("diamonds", 100_000), ("digits", 200), ("digits", 20_000)]
    for (name, n), library in itertools.product(sizes, ["array", "pandas", "polars"]):
        d, n_arms = TABLES[name]
        job = (
            f"context LinUCB, learn and select, {d} features, {n_arms} arms, {n:,} rows, {library}"
        )
        ours, peer = (functools.partial(batch, side, name, n, library) for side in ("ours", "peer"))
        yield Row(job, ours, "mabwiser", peer, agree)


def rows() -> Iterator[Row]:
    yield from single_rounds()
    yield from batches()
