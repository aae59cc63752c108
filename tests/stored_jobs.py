"""The calls that wrote the samples in checkpoint_format_1 and checkpoint_format_2.

``python -P tests/stored_jobs.py FOLDER`` writes those that FOLDER lacks, with whichever robustci is
imported. Format 1 came from release 0.1.0. The samples hold digests of the code below.
"""

import argparse
import functools
import json
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import stats

import robustci as rci
import robustci_bandits as rb

cfg = argparse.Namespace(z=2.0, bonus=1.0)


def wald(x, shift=0.0):
    half = cfg.z * x.std() / np.sqrt(x.size)
    return x.mean() - half + shift, x.mean() + half + shift


class Counting:
    def __init__(self):
        self.calls, self.pad = 0, 0.5

    def __call__(self, x):
        self.calls += 1
        return x.min() - self.pad, x.max() + self.pad


@dataclass(frozen=True)
class Optimist(rb.Policy):
    start_value: float = 9.0

    def init(self, n_arms):
        return None

    def select(self, state, tally):
        scores = tally.means + cfg.bonus / np.sqrt(np.maximum(tally.pulls, 1))
        return tally.best(np.where(tally.pulls > 0, scores, self.start_value))

    def update(self, state, tally, arm, reward):
        pass


def coverage(**options):
    study = rci.coverage_study({"data": [0, 1, 2, 7]}, "t", sizes=4, replications=300, **options)
    return [study.coverage.item(), study.width.item()]


def simulate(**options):
    arms, policies = rb.Arms([[0, 1, 1], [0, 0, 1]]), [rb.UCB1(sigma=1), rb.UCB1(sigma=2)]
    return rb.simulate(arms, policies, 50, 2, record=2, **options).regret.values.ravel().tolist()


def coverage_default(**options):
    laws = {"frozen": stats.expon(), "new": stats.Normal(mu=1), "bounded": stats.uniform()}
    methods = {"default": None, "bca": rci.methods.BCa(99), "wald": wald}
    options |= {"assume": {"bounded": rci.Bounded(0, 1)}, "sizes": 9, "replications": 20}
    study = rci.coverage_study(laws, methods, **options)
    return [*study.coverage.values.flat, *study.width.values.flat]


def coverage_own(**options):
    law = stats.rv_histogram(([3, 1], [0, 1, 2]), density=False)
    methods = [wald, lambda x: (x.min(), x.max()), functools.partial(wald, shift=0.1), Counting()]
    study = rci.coverage_study({"bins": law}, methods, sizes=[5, 8], replications=260, **options)
    return [*study.coverage.values.flat, *study.width.values.flat]


def simulate_default(**options):
    policies = [rb.AutoPolicy(), rb.BetaThompson(), rb.UCB("hoeffding", rci.Bounded(0, 1))]
    results = rb.simulate(
        rb.Arms(stats.bernoulli([0.3, 0.6])), policies, 40, 2, record=2, **options
    )
    return results.regret.values.ravel().tolist()


def simulate_own(**options):
    arms = rb.Arms(stats.norm([0, 0.5]))
    results = rb.simulate(arms, [rb.UCB1(sigma=1), Optimist()], 1000, 2, record=2, **options)
    return results.regret.values.ravel().tolist()


def simulate_drawn(**options):
    """Only format 1 has this sample."""
    arms = rb.Arms(stats.triang([0.4, 0.6]))
    results = rb.simulate(arms, Optimist(), 1000, 2, record=2, **options)
    return results.regret.values.ravel().tolist()


def simulate_linear(**options):
    arms = rb.LinearArms([[1, 0], [0, 1], [0.6, 0.6]], [1, 0.5])
    results = rb.simulate(arms, rb.LinearBootstrapUCB(1, 10), 30, 2, record=2, **options)
    return results.regret.values.ravel().tolist()


def power(**options):
    methods = {"t": "t", "own": lambda x, y: wald(x - y.mean())}
    options |= {"lifts": [0, 0.5], "sizes": 30, "allocation": 0.4, "replications": 260}
    study = rci.power_study([0, 1, 2, 7], methods, **options)
    return [*study.power.values.flat, *study.coverage.values.flat, *study.width.values.flat]


STORED = [coverage, simulate, coverage_default, simulate_default, coverage_own, simulate_own]
STORED += [simulate_linear]
SINCE_FORMAT_2 = [power]

if __name__ == "__main__":
    listing = Path(sys.argv[1], "results.json")
    results = json.loads(listing.read_text()) if listing.exists() else {}
    for job in STORED + SINCE_FORMAT_2 * hasattr(rci, "power_study"):
        if job.__name__ not in results:
            results[job.__name__] = job(rng=0, checkpoint=listing.parent / job.__name__)
    listing.write_text(json.dumps(results) + "\n")
