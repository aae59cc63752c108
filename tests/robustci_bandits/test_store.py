"""An agent in a database that processes share: SQLite, and PostgreSQL if it is installed."""

import copy
import gc
import json
import multiprocessing
import os
import shutil
import sqlite3
import time
import zlib
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sqlalchemy as sa

import robustci_bandits as rb
from robustci_bandits.live import database, state, store
from tests.robustci_bandits.postgres import Postgres, find_programs
from tests.robustci_bandits.test_decisions import Fussy, sample_history

SAMPLE = Path(__file__).parent / "data" / "store-format-1.sqlite"
POLICY = rb.BetaThompson()
forks = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")


@pytest.fixture(scope="module")
def postgres():
    if find_programs() is None:
        pytest.skip("PostgreSQL is not installed.")
    with Postgres() as server:
        yield server


@pytest.fixture
def sqlite(tmp_path):
    return f"sqlite:///{tmp_path}/agent.db"


@pytest.fixture(params=["sqlite", "postgres"])
def url(request):
    found = request.getfixturevalue(request.param)
    return found if request.param == "sqlite" else found.new_database()


def execute(url, statement):
    engine = sa.create_engine(url)
    with engine.begin() as connection:
        result = connection.execute(statement)
        rows = result.all() if result.returns_rows else None
    engine.dispose()
    return rows


def assert_same(agent, other):
    assert (agent.arms, agent.rounds, agent.floor) == (other.arms, other.rounds, other.floor)
    assert agent.scores() == other.scores()
    pd.testing.assert_frame_equal(agent.log(), other.log())
    pd.testing.assert_frame_equal(agent.summary(), other.summary())


def test_workers_that_take_turns_are_one_agent(url, monkeypatch):
    monkeypatch.setattr(store, "_MERGED_BYTES", 1)  # Rows are merged, split and paged.
    monkeypatch.setattr(store, "_PAGE", 2)
    alone = rb.UCB1(1).start(["a", "b"], rng=0, floor=0.01)
    first = rb.UCB1(1).start(["a", "b"], rng=0, floor=0.01, store=url)
    workers, rng, waiting = (
        [first, rb.open_agent(url), copy.copy(first)],
        np.random.default_rng(0),
        [],
    )
    for step in range(200):
        both = alone, workers[rng.choice(3, p=[0.6, 0.35, 0.05])]
        size, reward = rng.choice([0, 1, 1, 1, 3, 70]), rng.random()
        if step in (50, 100, 150):
            for agent in both:
                agent.remove_arm("a") if step == 100 else agent.add_arm("c" if step == 50 else "a")
        elif step % 4 == 0:
            assert both[0].select(size) == both[1].select(size)
        elif step % 4 == 1:
            waiting += (made := both[0].decide(size))
            assert both[1].decide(size) == made
        elif step % 4 == 2:
            done, waiting = waiting[:size], waiting[size:]
            for agent in both:
                agent.update_many(done, np.full(len(done), reward))
        else:
            for agent in both:
                agent.update("b", reward)
    for agent in (*workers, rb.open_agent(url)):
        assert_same(agent, alone)


def test_short_rows_are_merged(sqlite, monkeypatch):
    monkeypatch.setattr(store, "_MERGED_BYTES", 21 * 50)
    agent = POLICY.start(2, store=f"{sqlite}?synchronous=normal")
    for _ in range(101):
        agent.update(agent.decide(), 1)
    assert execute(sqlite, sa.select(database.EVENTS.c.stop).order_by("stop")) == [
        (stop,) for stop in (50, 100, 150, 200, 201, 202)
    ]


def test_a_linear_agent_shares_its_features_and_their_names(url):
    rows = pd.DataFrame({"size": [1.0, 0.0], "price": [0.0, 2.0]})
    alone, shared = (rb.OFUL(1, 1).start(2, rng=0, store=where) for where in (None, url))
    for first, second in ((alone, alone), (shared, rb.open_agent(url))):
        second.update(id=first.decide(rows).id, reward=3.0)
        second.update_many(rows[["price", "size"]], [1.0, 0.0])
    np.testing.assert_array_equal(rb.open_agent(url).scores(rows.values), alone.scores(rows))
    pd.testing.assert_frame_equal(shared.log(), alone.log())


def test_sqlite_syncs_each_commit_unless_told_not_to(sqlite):
    for query, level in (("", 3), ("?synchronous=normal", 1)):
        worker = copy.copy(POLICY.start(2, store=sqlite + query))
        with worker._store._db.engine.connect() as connection:
            assert connection.exec_driver_sql("PRAGMA synchronous").scalar() == level
            assert connection.exec_driver_sql("PRAGMA fullfsync").scalar() == 1


def test_a_retry_in_another_worker_does_not_count_twice(url):
    first, second = POLICY.start(2, store=url), POLICY.start(2, store=url)
    decision = first.decide()
    second.update(id=decision.id, reward=1)
    with pytest.raises(rb.AlreadyRewarded):
        first.update(decision, 1)
    assert first.rounds == second.rounds == 1


def test_start_joins_the_same_agent_and_refuses_any_other(url):
    agent = rb.UCB1(1).start(["a", "b"], floor=0.1, store=url)
    agent.update("a", 1)
    agent.add_arm("c")
    agent.remove_arm("b")
    for arms in (["a", "b"], ["c", "a"]):
        assert rb.UCB1(1).start(arms, floor=0.1, store=url).arms == ("a", "c")
    for policy, arms, floor, message in [
        (rb.UCB1(2), ["a", "b"], 0.1, r"policy.*not UCB1\(sigma=2"),
        (rb.OFUL(1, 1), 2, 0.1, "policy"),
        (rb.UCB1(1), ["a", "z"], 0.1, "the arms"),
        (rb.UCB1(1), ["b"], 0.1, "the arms"),
        (rb.UCB1(1), ["a", "b"], 0, "a floor of 0.1"),
    ]:
        with pytest.raises(ValueError, match=message):
            policy.start(arms, floor=floor, store=url)
    name = "x'; DROP TABLE robustci_events; --"
    POLICY.start([name], store=url, name=name).update(name, 1)
    assert (rb.open_agent(url).rounds, rb.open_agent(url, name=name).arms) == (1, (name,))


def test_your_own_policy_is_passed_again_and_cannot_poison_the_store(sqlite):
    agent = Fussy().start(2, store=sqlite)
    with pytest.raises(RuntimeError, match="too much"):
        agent.update_many([0, 1], [1, 9])
    agent.update(1, 2)
    with pytest.raises(ValueError, match=r"your own 'Fussy'.*policy="):
        rb.open_agent(sqlite)
    with pytest.raises(ValueError, match="Pass that policy"):
        rb.open_agent(sqlite, policy=Fussy(limit=6))
    assert rb.open_agent(sqlite, policy=Fussy()).scores() == agent.scores() == {0: 0, 1: 2}


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ("agent.db", "not a database URL"),
        ("sqlite://", "Name a file"),
        ("sqlite:///a.db?synchronous=off", "Choose from"),
        ("nosuch://user:secret@/db", "no driver"),
        ("sqlite:///missing.db", "holds no agent"),
    ],
)
def test_a_store_that_is_not_there_is_named_and_not_made(where, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ValueError, match=message) as caught:
        rb.open_agent(where)
    assert "secret" not in str(caught.value)
    assert not list(tmp_path.iterdir())


def _work(url, acknowledged):
    agent = POLICY.start(3, store=url)
    while True:
        decision = agent.decide()
        agent.update(decision, decision.id % 7 / 7)
        os.write(acknowledged, b"%d\n" % decision.id)


def kill_workers(url, folder, kills):
    """Keep eight workers going, and kill them at random. Return the ids that were acknowledged."""
    POLICY.start(3).decide()  # So that the children need not compile.
    rng, path = np.random.default_rng(0), Path(folder, "acknowledged")

    def worker():
        process = multiprocessing.get_context("fork").Process(
            target=_work, args=(url, file.fileno())
        )
        process.start()
        return process

    with path.open("ab") as file:
        workers = [worker() for _ in range(8)]
        try:
            for _ in range(kills):
                size, deadline = path.stat().st_size, time.monotonic() + 60
                while path.stat().st_size < size + 40 and time.monotonic() < deadline:
                    time.sleep(rng.random() / 100)
                victim = workers.pop(rng.integers(8))
                assert victim.exitcode is None
                victim.kill()
                workers.append(worker())
                victim.join()
        finally:
            for process in workers:
                process.kill()
                process.join()
    return [int(line) for line in path.read_bytes().split()]


@forks
def test_killed_workers_lose_no_acknowledged_reward_and_count_none_twice(url, tmp_path):
    acknowledged, agent = kill_workers(url, tmp_path, 12), rb.open_agent(url)
    rewards = agent.log().reward.dropna()
    assert len(acknowledged) == len(set(acknowledged)) > 100
    assert set(acknowledged) <= set(rewards.index)
    assert rewards.tolist() == (rewards.index % 7 / 7).tolist()
    assert len(acknowledged) <= agent.rounds == len(rewards) <= len(acknowledged) + 20


@forks
def test_a_forked_worker_has_its_own_connection(url):
    agent = POLICY.start(2, store=url)

    def work():
        for _ in range(30):
            agent.update(agent.decide(), 1)

    work()
    children = [multiprocessing.get_context("fork").Process(target=work) for _ in range(2)]
    for child in children:
        child.start()
    work()
    for child in children:
        child.join()
    assert agent.rounds == agent.log().reward.sum() == 120


@forks
def test_a_forked_worker_outlives_its_parents_connection(sqlite):
    """Were the parent's the last lock on the file, closing it would delete the child's journal."""
    agents, context = [POLICY.start(2, store=sqlite)], multiprocessing.get_context("fork")
    meeting = context.Barrier(2, timeout=60)

    def work():
        for _ in range(2):
            agents[0].update(0, 1)
            meeting.wait()
            meeting.wait()

    agents[0].update(0, 1)
    (child := context.Process(target=work)).start()
    meeting.wait()
    agents.clear()
    gc.collect()
    for _ in range(3):
        meeting.wait()
    child.join()
    assert rb.open_agent(sqlite).rounds == 3


def test_while_the_server_is_away_calls_raise_and_change_nothing(postgres):
    url = postgres.new_database().replace("test@", "test:secret@")
    agent, twin = (POLICY.start(["a", "b"], rng=0, store=where) for where in (url, None))
    decision, _ = agent.decide(), twin.decide()
    postgres.stop()
    try:
        for call in (agent.decide, agent.select, agent.log, lambda: agent.add_arm("c")):
            with pytest.raises(ConnectionError, match="unchanged") as caught:
                call()
        with pytest.raises(ConnectionError):
            agent.update(decision, 1)
        assert "secret" not in str(caught.value)
        assert (agent.rounds, agent.arms) == (0, ("a", "b"))
    finally:
        postgres.start()
    for one in (agent, twin):
        one.update(decision, 1)
    assert_same(agent, twin)


def test_a_write_that_the_database_refuses_changes_nothing(sqlite):
    agent, twin = (POLICY.start(2, rng=0, store=where) for where in (sqlite, None))
    trigger = "BEFORE UPDATE ON robustci_agents BEGIN SELECT RAISE(ABORT, 'full'); END"
    execute(sqlite, sa.text(f"CREATE TRIGGER refuse {trigger}"))
    for call in (
        agent.decide,
        lambda: agent.update_many([0] * 99, [1] * 99),
        lambda: agent.add_arm(2),
    ):
        with pytest.raises(ConnectionError, match="full"):
            call()
    execute(sqlite, sa.text("DROP TRIGGER refuse"))
    assert agent.decide(50) == twin.decide(50)
    assert_same(agent, twin)


@pytest.mark.parametrize("way", ["stored", "batch", "single"])
@pytest.mark.parametrize("after", [True, False])
def test_an_interrupt_around_the_last_step_counts_nothing_twice(sqlite, way, after, monkeypatch):
    agent = POLICY.start(2, rng=0, store=sqlite if way == "stored" else None)
    twin, step = (
        POLICY.start(2, rng=0),
        (agent._run, "append") if way == "single" else (state, "enter_events"),
    )
    real, decision = getattr(*step), agent.decide()

    def interrupted(*arguments):  # Python raises it as compiled code is entered, or left.
        if after:
            real(*arguments)
        raise KeyboardInterrupt

    monkeypatch.setattr(*step, interrupted)
    with pytest.raises(KeyboardInterrupt):
        agent.update(decision, 1) if way == "single" else agent.update_many([decision], [1])
    monkeypatch.undo()
    with suppress(rb.AlreadyRewarded):
        agent.update(decision, 1)
    twin.update(twin.decide(), 1)
    assert agent.decide(9) == twin.decide(9)
    assert_same(agent, twin)


@pytest.mark.parametrize(
    "damage",
    [
        "events = events - 1",
        "revision = 'x'",
        "header = CAST(replace(header, '0.05', '0.04') AS BLOB)",
    ],
)
def test_damage_that_still_reads_as_an_agent_is_noticed(sqlite, tmp_path, damage):
    shutil.copy(SAMPLE, tmp_path / "agent.db")
    execute(sqlite, sa.text(f"UPDATE robustci_agents SET {damage}"))
    with pytest.raises(ValueError, match="damaged"):
        rb.open_agent(sqlite)


def test_connections_that_interrupts_kept_from_the_pool_do_not_stop_the_agent(url):
    agent = POLICY.start(2, store=url)
    with ExitStack() as lost:
        for _ in range(16):
            lost.enter_context(closing(agent._store._db.engine.raw_connection()))
        agent.update(0, 1)
    assert agent.rounds == 1


def test_a_file_that_is_deleted_or_set_back_is_noticed(sqlite, tmp_path):
    agent = POLICY.start(2, store=sqlite)
    agent.update(0, 1)
    execute(sqlite, database.AGENTS.update().values(events=0))
    with pytest.raises(ValueError, match="set back"):
        agent.update(0, 1)
    (tmp_path / "agent.db").unlink()
    with pytest.raises(ConnectionError, match="moved or replaced"):
        agent.update(0, 1)


def test_a_store_of_format_1_opens_whole(sqlite, tmp_path):
    shutil.copy(SAMPLE, tmp_path / "agent.db")
    assert_same(rb.open_agent(sqlite), sample_history())
    execute(sqlite, database.AGENTS.update().values(format=2))
    with pytest.raises(ValueError, match="newer robustci"):
        rb.open_agent(sqlite)


def test_damaged_rows_give_a_working_agent_or_an_error(sqlite, tmp_path):
    """Half of them have their checksum mended, so that the events themselves must be checked."""
    rng, refused = np.random.default_rng(0), 0
    odd = [None, -1, 10**18, 2.5, "text", b"", b"[]", [], [9], {}]
    for trial in range(150):
        path = shutil.copy(SAMPLE, tmp_path / f"{trial}.db")
        with closing(sqlite3.connect(path)) as db, db:
            rows = db.execute("SELECT stop, content FROM robustci_events").fetchall()
            stop, content = rows[rng.integers(len(rows))]
            value = odd[rng.integers(len(odd))]
            if trial % 3 == 0:
                content = bytearray(content)
                content[rng.integers(len(content))] ^= 1 << int(rng.integers(8))
                row = content, zlib.crc32(content) + trial % 2, stop
                db.execute("UPDATE robustci_events SET content=?, checksum=? WHERE stop=?", row)
            elif trial % 3 == 1 and not isinstance(value, list | dict | None):
                column = rng.choice(["start", "stop", "content", "checksum"])
                db.execute(f"UPDATE robustci_events SET {column}=? WHERE stop=?", (value, stop))
            else:
                header = json.loads(db.execute("SELECT header FROM robustci_agents").fetchone()[0])
                header[rng.choice(sorted(header))] = str(value) if type(value) is bytes else value
                text = json.dumps(header).encode()
                db.execute(
                    "UPDATE robustci_agents SET header=?, checksum=?", [text, zlib.crc32(text)]
                )
        try:
            agent = rb.open_agent(f"sqlite:///{path}")
        except ValueError:
            refused += 1
            continue
        assert agent.rounds == sample_history().rounds
        assert agent.decide().arm in agent.arms
    assert refused > 80
