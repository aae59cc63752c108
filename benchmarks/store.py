"""An agent's store: its pace, how long it takes to open, and workers that are killed.

python -m benchmarks.store [pace] [growth] [kills]

PostgreSQL is measured too if it is installed. Both databases sync each commit to the disk.
"""

import os
import sys
import tempfile
import time
from contextlib import ExitStack

import numpy as np
import pandas as pd

import robustci_bandits as rb
from benchmarks.harness import show
from tests.robustci_bandits.postgres import Postgres, find_programs
from tests.robustci_bandits.test_store import kill_workers

POLICY, RATES = rb.AutoPolicy(), np.linspace(0.04, 0.06, 5)


def rounds_a_second(agent, size, calls):
    """The best of five spells. A round is a decision and its reward."""
    rng, best = np.random.default_rng(0), 0.0
    for _ in range(5):
        start = time.perf_counter()
        for _ in range(calls):
            if size is None:
                decision = agent.decide()
                agent.update(decision, rng.random() < RATES[decision.arm])
            else:
                made = agent.decide(size)
                agent.update_many(made, rng.random(size) < RATES[[d.arm for d in made]])
        best = max(best, calls * (size or 1) / (time.perf_counter() - start))
    return best


def syncs_a_second(folder):
    with open(f"{folder}/probe", "wb", buffering=0) as file:
        start = time.perf_counter()
        for _ in range(300):
            file.write(bytes(4096))
            os.fsync(file.fileno())
        return 300 / (time.perf_counter() - start)


def pace(stores, folder):
    rows = {}
    unsynced = {"SQLite, synchronous=normal": stores()["SQLite"] + "?synchronous=normal"}
    for name, url in {"no store": None, **stores(), **unsynced}.items():
        agent = POLICY.start(5, rng=0, floor=0.02, store=url)
        sizes = {"one at a time": (None, 200), "batches of 1,000": (1000, 5)}
        rows[name] = {label: rounds_a_second(agent, *size) for label, size in sizes.items()}
    show("decisions with their rewards, a second", pd.DataFrame(rows).T, 0)
    print(f"The disk takes {syncs_a_second(folder):,.0f} syncs a second, and a round needs two.")


def growth(stores, folder):
    """Batches of 3,000 leave rows as long as those into which single events are merged."""
    rows = {}
    for name, url in stores().items():
        agent = POLICY.start(5, rng=0, floor=0.02, store=url)
        for rewards in (10**5, 10**6, 10**7):
            while agent.rounds < rewards:
                rounds_a_second(agent, 3000, 2)
            start = time.perf_counter()
            opened = rb.open_agent(url)
            rows[name, rewards] = {
                "seconds to open": time.perf_counter() - start,
                "rounds a second": rounds_a_second(opened, None, 100),
            }
    show("as the log grows", pd.DataFrame(rows).T, 2)


def kills(stores, folder):
    rows = {}
    for name, url in stores().items():
        acknowledged = kill_workers(url, tempfile.mkdtemp(dir=folder), 300)
        agent = rb.open_agent(url)
        rewarded = agent.log().reward.dropna()
        rows[name] = {
            "acknowledged": len(acknowledged),
            "lost": len(set(acknowledged) - set(rewarded.index)),
            "counted twice": agent.rounds - len(rewarded),
        }
    show("eight workers, 300 kills", pd.DataFrame(rows).T, 0)


if __name__ == "__main__":
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        server = find_programs() and stack.enter_context(Postgres(fsync="on"))

        def stores():
            sqlite = {"SQLite": f"sqlite:///{tempfile.mkdtemp(dir=folder)}/agent.db"}
            return sqlite | ({"PostgreSQL": server.new_database()} if server else {})

        parts = {part.__name__: part for part in (pace, growth, kills)}
        for name in sys.argv[1:] or parts:
            parts[name](stores, folder)
