"""Bandits with context, beside mabwiser and Vowpal Wabbit, on real labelled tables.

python -m benchmarks.context [fitting] [held-out] [memory]
"""

import itertools
import subprocess
import sys

import numpy as np
import pandas as pd
from scipy import stats

import robustci_bandits as rb
from benchmarks import labelled_tables
from benchmarks.harness import show

HORIZON, RUNS, WABBIT_RUNS = 10_000, 20, 3
MEMORY = """
import pathlib, re, time, numpy as np, robustci_bandits as rb
def peak():
    status = pathlib.Path("/proc/self/status").read_text()
    return int(re.search(r"VmHWM:\\s*(\\d+)", status)[1]) * 1.024e-3
rng = np.random.default_rng(0)
rb.simulate(rb.ContextArms(np.eye(2), np.eye(2)), rb.{policy}, 2, 1, workers=1)
before, start = peak(), time.process_time()
env = rb.ContextArms.from_labels(rng.normal(size=(5_000, 100)), np.arange(5_000) % 100)
rb.simulate(env, rb.{policy}, 5_000, 2, workers=1, progress=False)
print(before, peak(), (time.process_time() - start) / 10_000 * 1e6)
"""


def standardised(X):
    return (X - X.mean(axis=0)) / np.where(X.std(axis=0) > 0, X.std(axis=0), 1)


def with_intercept(X):
    return np.column_stack([X, np.ones(len(X))])


def ours(policy, X, y):
    """Each of these three gives a function that plays a row, and says whether it was right."""
    agent = policy.start(X.shape[1], arms=int(y.max()) + 1, rng=0)
    labels = y.tolist()

    def play(row):
        arm = agent.select(X[row])
        agent.update(arm, float(arm == labels[row]), context=X[row])
        return arm == labels[row]

    return play


def mabwiser(X, y):
    from mabwiser.mab import MAB, LearningPolicy

    agent = MAB(list(range(y.max() + 1)), LearningPolicy.LinUCB(alpha=1))
    agent.fit([0], [0.0], np.zeros((1, X.shape[1])))  # It needs a row, and this one adds nothing.

    def play(row):
        arm = agent.predict(X[row : row + 1])
        agent.partial_fit([arm], [float(arm == y[row])], X[row : row + 1])
        return arm == y[row]

    return play


def wabbit(X, y, as_text=True):
    """Its rows are turned to text beforehand, untimed. If not `as_text`, they are dicts."""
    from vowpalwabbit import Workspace

    def line(features):
        return "| " + " ".join(f"{name}:{value:g}" for name, value in features.items() if value)

    agent, labels = Workspace(f"--cb_explore {y.max() + 1}", quiet=True), y.tolist()
    contexts = [{f"x{j}": value for j, value in enumerate(x)} for x in X.tolist()]
    lines = list(map(line, contexts))
    draws = itertools.cycle(np.random.default_rng(0).random(HORIZON).tolist())

    def play(row):
        text = lines[row] if as_text else line(contexts[row])
        chances, rest, arm = agent.predict(text), next(draws), 0
        while (rest := rest - chances[arm]) > 0 and arm + 1 < len(chances):
            arm += 1
        agent.learn(f"{arm + 1}:{-(arm == labels[row])}:{chances[arm]} {text}")
        return arm == labels[row]

    return play


def mistakes(tables):
    """The share of rounds that are wrong. Our `LinUCB` stands for mabwiser's, as tested."""
    rows = {}
    for name, (X, y) in tables.items():
        horizon, Z = min(len(X), HORIZON), standardised(X)

        def simulated(features, policy, y=y, horizon=horizon):
            env = rb.ContextArms.from_labels(features, y)
            ds = rb.simulate(env, policy, horizon, RUNS, rng=0, record=1, workers=1)
            return float(ds.regret.mean()) / horizon

        def by_wabbit(features, y=y, horizon=horizon):
            env = rb.ContextArms.from_labels(features, y)
            orders = [env.rows(0, run, horizon) for run in range(WABBIT_RUNS)]
            plays = [map(wabbit(features[order], y[order]), range(horizon)) for order in orders]
            return 1 - np.mean([list(play) for play in plays])

        rows[f"{name} ({len(X):,} by {X.shape[1]}, {y.max() + 1} arms)"] = {
            "AutoLinear": simulated(X, rb.AutoLinear()),
            "LinUCB, standardised": simulated(Z, rb.LinUCB()),
            "and an intercept": simulated(with_intercept(Z), rb.LinUCB()),
            "LinUCB, raw": simulated(X, rb.LinUCB()),
            "Wabbit, raw": by_wabbit(X),
            "Wabbit, standardised": by_wabbit(Z),
        }
    table = pd.DataFrame(rows).T
    table.loc["AutoLinear over each, geometric mean"] = stats.gmean(
        1 / table.div(table.AutoLinear, axis=0)
    )
    return table


def memory():
    """Peak megabytes of a whole process, on Linux, with 100 arms and 100 features."""
    rows = {}
    for policy in ("AutoLinear()", "LinUCB()"):
        for _ in range(2):  # The first may have had to compile.
            command = [sys.executable, "-c", MEMORY.format(policy=policy)]
            rows[policy] = list(map(float, subprocess.check_output(command).split()))
    return pd.DataFrame(rows, ["MB, with 2 arms and 2 features", "MB", "µs a round"]).T


PARTS = {
    "fitting": lambda: mistakes(labelled_tables.fitting()),
    "held-out": lambda: mistakes(labelled_tables.held_out()),
    "memory": memory,
}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        show(part, PARTS[part]())
