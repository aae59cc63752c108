"""Judging a policy from logs made of real labelled tables, beside a percentile bootstrap.

    python -m benchmarks.offline [fitting] [held-out] [rewards] [adaptive] [looks]

A third of each table fits the policies. Logs are drawn from the other rows, on which the target's
value is known exactly. An arm pays when it is the row's label.
"""

import collections
import itertools
import sys
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import optimize, special, stats

import robustci as rci
import robustci_bandits as rb
from benchmarks import labelled_tables
from benchmarks.harness import show

LARGEST_WEIGHTS = 10, 100, 1_000, 10_000
SIZES = 1_000, 10_000
UNIT = rci.Bounded(0, 1)
LOOKS = {
    "one look": {},
    "sequential": {"sequential": True},
    "sequential, Bounded": {"sequential": True, "assume": UNIT},
}


@dataclass
class Problem:
    """Each row's label, and its probabilities of the arms under each policy."""

    labels: np.ndarray
    logger: np.ndarray
    target: np.ndarray
    predictions: np.ndarray

    def value(self, policy):
        return policy[np.arange(self.labels.size), self.labels].mean()

    def draw(self, n, rng):
        """A log, and the rows of the table that it holds."""
        rows = rng.integers(self.labels.size, size=n)
        arms = (self.logger[rows, :-1].cumsum(1) < rng.random((n, 1))).sum(1)
        reward = (arms == self.labels[rows]).astype(float)
        return {"arm": arms, "probability": self.logger[rows, arms], "reward": reward}, rows


def fit(X, y, rng):
    """The other rows' labels, and their log probabilities under a new model and an old one.

    The old one knows half of the features.
    """
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import train_test_split
    from sklearn.preprocessing import scale

    X = scale(X)
    known, rest, labels, truth = train_test_split(
        X, y, train_size=1 / 3, stratify=y, random_state=0
    )
    half = rng.permutation(X.shape[1])[: X.shape[1] // 2]
    new, old = (
        LogisticRegression(max_iter=1000).fit(known[:, c], labels).decision_function(rest[:, c])
        for c in (slice(None), half)
    )
    return truth, special.log_softmax(new, 1), special.log_softmax(old, 1)


def logger_for(kind, scores, target, largest):
    """The old model, made to explore just so much that the largest weight is `largest`."""
    if kind == "greedy":
        return np.eye(scores.shape[1])[scores.argmax(1)] * (1 - 1 / largest) + target / largest

    def softmax(sharpness):
        return special.softmax(sharpness * scores, 1) * (1 - 0.5 / largest) + 0.5 / largest * target

    def excess(sharpness):
        return (target / softmax(sharpness).clip(1e-300)).max() - largest

    if excess(0) >= 0:  # With more arms than that, even uniform play has larger weights.
        return softmax(0) * (1 - 1 / largest) + target / largest
    return softmax(optimize.brentq(excess, 0, 1e3))


def problems(tables):
    for name, (X, y) in tables.items():
        labels, new, old = fit(X, y, np.random.default_rng(0))
        targets = {"best arm": np.eye(new.shape[1])[new.argmax(1)], "random": np.exp(new)}
        for largest, (logger, target) in itertools.product(
            LARGEST_WEIGHTS,
            [("softmax", "best arm"), ("softmax", "random"), ("greedy", "best arm")],
        ):
            logging = logger_for(logger, old, targets[target], largest)
            about = {"table": name, "largest": largest, "logger": logger, "target": target}
            yield about, Problem(labels, logging, targets[target], np.exp(new))


def bootstrap(values, rng):
    """The percentile interval, which is a point if all the values are equal."""
    if np.ptp(values) == 0:
        return values[0], values[0]
    return tuple(rci.mean_ci(values, method="percentile", rng=rng))


def score(ends, truth):
    low, high = np.array([tuple(pair) for pair in ends]).T
    missed = np.mean((truth < low) | (truth > high))
    return {"missed": missed, "shortfall": max(missed - 0.05, 0), "width": np.mean(high - low)}


def one_look(tables, repeats=200):
    """Every method on the same logs. Those after the first three take a quarter of them."""
    rng, records = np.random.default_rng(11), []
    for (about, problem), n in itertools.product(problems(tables), SIZES):
        ends = collections.defaultdict(list)
        for i in range(repeats):
            log, rows = problem.draw(n, rng)
            target = problem.target[rows, log["arm"]]
            ends["bootstrap"].append(bootstrap(target / log["probability"] * log["reward"], rng))
            ends["default"].append(rb.evaluate(log, target))
            model = problem.predictions[rows]
            ends["dr"].append(rb.evaluate(log, problem.target[rows], predictions=model))
            if i % 4:
                continue
            ends["Bounded"].append(rb.evaluate(log, target, assume=UNIT))
            ends["ips"].append(rb.evaluate(log, target, estimator="ips"))
            ends["against"].append(rb.evaluate(log, target, against="logged"))
            ends["against, Bounded"].append(rb.evaluate(log, target, against="logged", assume=UNIT))
        value, logged = problem.value(problem.target), problem.value(problem.logger)
        usual = score(ends["bootstrap"], value)["width"]
        for method, found in ends.items():
            result = score(found, value - logged * method.startswith("against"))
            result["ratio"] = result["width"] / usual
            records.append(about | {"n": n, "method": method} | result)
    return pd.DataFrame(records)


def summary(results, by):
    return results.groupby(by, sort=False).agg(
        missed=("missed", "mean"),
        worst=("missed", "max"),
        shortfall=("shortfall", "mean"),
        width=("ratio", stats.gmean),
    )


def report(title, results):
    show(f"{title}; widths are over the bootstrap's", summary(results, "method"), 4)
    main = results[results.method.isin(["bootstrap", "default", "Bounded"])]
    show("By the largest weight", summary(main, ["logger", "largest", "method"]), 4)
    print("All widths are finite:", np.isfinite(results.width).all())


def other_rewards(tables, repeats=100):
    """A right arm pays one time in twenty, or a lognormal amount."""
    rng, records = np.random.default_rng(14), []
    payouts = {"rare": stats.bernoulli(0.05), "lognormal": stats.lognorm(1.5)}
    for (_, problem), n, name in itertools.product(problems(tables), SIZES, payouts):
        ends = collections.defaultdict(list)
        for payout in payouts[name].rvs(size=(repeats, n), random_state=rng):
            log, rows = problem.draw(n, rng)
            log["reward"] *= payout
            target = problem.target[rows, log["arm"]]
            ends["bootstrap"].append(bootstrap(target / log["probability"] * log["reward"], rng))
            ends["default"].append(rb.evaluate(log, target))
        truth = problem.value(problem.target) * payouts[name].mean()
        usual = score(ends["bootstrap"], truth)["width"]
        for method, found in ends.items():
            result = score(found, truth)
            records.append(
                {"pays": name, "method": method, "ratio": result["width"] / usual} | result
            )
    show("Other rewards", summary(pd.DataFrame(records), ["pays", "method"]), 4)


def looks(repeats=100):
    """How often any of 12 looks at a growing log misses."""
    rng, records = np.random.default_rng(12), []
    sizes = np.geomspace(100, 10_000, 12).astype(int)
    for _, problem in itertools.islice(problems(labelled_tables.held_out()), 0, None, 5):
        truth, missed = problem.value(problem.target), collections.Counter()
        for _ in range(repeats):
            log, rows = problem.draw(sizes[-1], rng)
            log["target"] = problem.target[rows, log["arm"]]
            parts = [{name: column[:n] for name, column in log.items()} for n in sizes]
            for name, options in LOOKS.items():
                found = (rb.evaluate(part, part["target"], **options) for part in parts)
                missed[name] += not all(ci.low <= truth <= ci.high for ci in found)
        records.append({name: missed[name] / repeats for name in LOOKS})
    show("Logs on which any look missed", pd.DataFrame(records).agg(["mean", "max"]).T)


def adaptive(runs=200, horizon=3_000):
    """Logs of learning policies, whose arms pay the share of each label in a table."""
    records = []
    designs = itertools.product(labelled_tables.held_out().values(), [1, 100], [0, 1e-4, 1e-2])
    for seed, ((_, y), batch, floor) in enumerate(designs):
        means = np.bincount(y) / y.size
        env = rb.Arms([stats.bernoulli(mean) for mean in means])
        policies = {"Auto": rb.AutoPolicy()} if batch == 1 else {"Thompson": rb.BetaThompson()}
        options = {"batch": batch, "floor": floor, "log": True, "rng": seed, "workers": 1}
        ds = rb.simulate(env, policies, horizon, runs=runs, **options)
        even = dict.fromkeys(range(means.size), 1 / means.size)
        for policy in policies:
            ends = collections.defaultdict(list)
            for run in range(runs):
                log = rb.log_of(ds, policy, run)
                weighted = (log.reward / log.probability).to_numpy() / means.size
                ends["bootstrap"].append(bootstrap(weighted, run))
                ends["default"].append(rb.evaluate(log, even))
                ends["Bounded"].append(rb.evaluate(log, even, assume=UNIT))
            for method, found in ends.items():
                result = score(found, means.mean())
                result["ratio"] = result["width"] / score(ends["bootstrap"], 0)["width"]
                records.append({"floor": floor, "method": method} | result)
    show(
        "Even play, judged on learners' logs",
        summary(pd.DataFrame(records), ["floor", "method"]),
        4,
    )


PARTS = {
    "fitting": lambda: report("The fitting half", one_look(labelled_tables.fitting(), 60)),
    "held-out": lambda: report("The held-out half", one_look(labelled_tables.held_out())),
    "rewards": lambda: other_rewards(labelled_tables.held_out()),
    "adaptive": adaptive,
    "looks": looks,
}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
