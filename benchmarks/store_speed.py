"""An agent's records: its store, its file, its log and its summary.

The stores' peers keep the same promise: each call locks, writes and waits for the disk, and a
second reward is refused. They choose with NumPy from a table of totals.
"""

import functools
import itertools
import os
import sqlite3
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import sqlalchemy as sa

import robustci_bandits as rb
from benchmarks.harness import Row

NAMES, RATES, FLOOR = list("abcde"), np.array([0.6, 0.1, 0.1, 0.1, 0.1]), 0.02
_folder, _numbers = tempfile.TemporaryDirectory(), itertools.count()


def new_path() -> Path:
    return Path(_folder.name, str(next(_numbers)))


def ours_stored(synchronous):
    store = f"sqlite:///{new_path()}?synchronous={synchronous}"
    agent, rng = rb.UCB1(0.5).start(5, rng=0, floor=FLOOR, store=store), np.random.default_rng(0)

    def play(size):
        if size == 1:
            decision = agent.decide()
            agent.update(id=decision.id, reward=rng.random() < RATES[decision.arm])
            return [decision.arm]
        made = agent.decide(size)
        arms = [decision.arm for decision in made]
        agent.update_many(made, rng.random(size) < RATES[arms])
        return arms

    return play


def by_hand(library, synchronous):
    """The same SQL through the driver, or through SQLAlchemy's pool and `text`."""
    path, rng = new_path(), np.random.default_rng(0)

    def connect():
        db = sqlite3.connect(path, isolation_level=None)
        db.executescript(f"PRAGMA journal_mode = WAL; PRAGMA synchronous = {synchronous}")
        return db

    (db := connect()).executescript(
        "CREATE TABLE log (id INTEGER PRIMARY KEY, arm, probability, reward);"
        "CREATE TABLE totals (arm INTEGER PRIMARY KEY, n, total);"
        "INSERT INTO totals VALUES (0, 1, 1), (1, 1, 1), (2, 1, 1), (3, 1, 1), (4, 1, 1)"
    )
    engine, text = sa.create_engine(f"sqlite:///{path}", creator=connect), functools.cache(sa.text)

    def transaction(body, *arguments):
        if library == "sqlite3":
            with db:
                db.execute("BEGIN IMMEDIATE")
                return body(db.execute, db.executemany, *arguments)
        with engine.begin() as connection:

            def execute(statement, rows=None):
                return connection.execute(text(statement), rows)

            execute("BEGIN IMMEDIATE")
            return body(execute, execute, *arguments)

    def decide(execute, many, size):
        n, totals = np.array(list(map(tuple, execute("SELECT n, total FROM totals")))).T
        first = execute("SELECT coalesce(max(id) + 1, 0) FROM log").fetchone()[0]
        chances = np.full(5, FLOOR)
        chances[np.argmax(totals / n + np.sqrt(np.log(n.sum()) / (2 * n)))] += 1 - 5 * FLOOR
        arms, chances = chances.cumsum().searchsorted(rng.random(size)), chances.tolist()
        made = [{"id": i, "arm": k, "p": chances[k]} for i, k in enumerate(arms.tolist(), first)]
        many("INSERT INTO log VALUES (:id, :arm, :p, NULL)", made)
        return made

    def update(_, many, made, arms, rewards):
        rows = [{"id": row["id"], "r": r} for row, r in zip(made, rewards.tolist(), strict=True)]
        changed = many("UPDATE log SET reward = :r WHERE id = :id AND reward IS NULL", rows)
        assert changed.rowcount == len(rows)
        n, sums = np.bincount(arms).tolist(), np.bincount(arms, rewards).tolist()
        rows = [{"arm": k, "n": n[k], "sum": sums[k]} for k in set(arms)]
        many("UPDATE totals SET n = n + :n, total = total + :sum WHERE arm = :arm", rows)

    def play(size):
        made = transaction(decide, size)
        arms = [row["arm"] for row in made]
        transaction(update, made, arms, rng.random(size) < RATES[arms])
        return arms

    return play


def stored(make, size, calls):
    """Makes that many `calls` on a store that has found its best arm, and gives its share."""

    @functools.cache
    def player():
        play = make()
        for _ in range(30):
            play(100)
        return play

    return lambda: np.mean([np.equal(player()(size), 0) for _ in range(calls)])


def stores() -> Iterator[Row]:
    for (size, calls), synchronous, (library, target) in itertools.product(
        [(1, 20), (1000, 1)], ["extra", "normal"], [("sqlite3", 1), ("SQLAlchemy", 2)]
    ):
        job = f"store, {calls} × {size:,} decisions and rewards, synchronous={synchronous}"
        ours = stored(functools.partial(ours_stored, synchronous), size, calls)
        peer = stored(functools.partial(by_hand, library, synchronous), size, calls)
        yield Row(job, ours, library, peer, lambda *shares: min(shares) > 0.6, target)


@functools.cache
def history(n):
    """An agent that has made `n` decisions and has their rewards, and all that as plain arrays."""
    agent, rng = rb.UCB1(0.5).start(NAMES, rng=0, floor=0.1), np.random.default_rng(0)
    for _ in range(20):
        made = agent.decide(n // 20)
        agent.update_many(made, rng.random(n // 20) < RATES[[NAMES.index(d.arm) for d in made]])
    log, order = agent.log(), np.arange(n)
    arms = pd.Index(NAMES).get_indexer(log.arm).astype(np.int32)
    arrays = {"arms": arms, "rewards": log.reward.to_numpy(), "made": order, "answer": order}
    return agent, arrays | {"decided": arms, "probability": log.probability.to_numpy()}


def save(n, path):
    history(n)[0].save(path)
    return path.stat().st_size


def save_arrays(n, path):
    with (draft := path.with_suffix(".draft")).open("wb") as file:
        np.savez(file, **history(n)[1])
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)
    os.fsync(folder := os.open(path.parent, os.O_RDONLY))
    os.close(folder)
    return path.stat().st_size


@functools.cache
def saved(write, n):
    write(n, path := new_path())
    return path


def load_arrays(n):
    """Which gives `UCB1`'s state, as a replay does."""
    with np.load(saved(save_arrays, n)) as archive:
        arrays = dict(archive)
    pulls = np.bincount(arrays["arms"])
    return pulls.sum(), np.bincount(arrays["arms"], arrays["rewards"]) / pulls


def log_of_arrays(n):
    arrays = history(n)[1]
    rewards = np.where(arrays["answer"] >= 0, arrays["rewards"][arrays["answer"]], np.nan)
    arms = pd.Index(NAMES).take(arrays["decided"])
    return pd.DataFrame({"arm": arms, "probability": arrays["probability"], "reward": rewards})


def intervals_by_ville(n):
    """Each arm's running interval, and no verdict."""
    import ville

    arrays = history(n)[1]
    own = (arrays["rewards"][arrays["arms"] == arm] for arm in range(5))
    return [ville.BettingCS(alpha=0.008, grid=1000).fit(x).interval() for x in own]


def records() -> Iterator[Row]:
    def overlap(table, theirs):
        low, high = np.transpose(theirs)
        return ((table.low < high) & (low < table.high)).all()

    for n in 2_000, 1_000_000:
        yield Row(
            f"save, {n:,} decisions and rewards",
            functools.partial(save, n, new_path()),
            "NumPy",
            functools.partial(save_arrays, n, new_path()),
            lambda ours, theirs: abs(ours / theirs - 1) < 0.05,
            1,
        )
        yield Row(
            f"load_agent, {n:,} decisions and rewards",
            lambda n=n: rb.load_agent(saved(save, n)).rounds,
            "NumPy",
            functools.partial(load_arrays, n),
            lambda ours, theirs: ours == theirs[0],
            1,
        )
        yield Row(
            f"log, {n:,} decisions",
            lambda n=n: history(n)[0].log(),
            "NumPy and pandas",
            functools.partial(log_of_arrays, n),
            pd.DataFrame.equals,
            1,
        )
    for n in 2_000, 50_000:
        yield Row(
            f"summary, 5 arms, {n:,} rewards",
            lambda n=n: history(n)[0].summary(),
            "ville, intervals alone",
            functools.partial(intervals_by_ville, n),
            overlap,
        )


def rows() -> Iterator[Row]:
    yield from stores()
    yield from records()
