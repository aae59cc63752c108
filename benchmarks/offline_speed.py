"""`evaluate`, beside the same formulas in NumPy, which check nothing.

The default interval is also set beside the usual one: SciPy's percentile bootstrap of the weighted
rewards, with the 100 resamples that keep it bearable on a large log.
"""

import functools
import itertools
from collections.abc import Iterator

import numpy as np
import pandas as pd
import polars as pl
from scipy import optimize, special, stats

import robustci as rci
import robustci_bandits as rb
from benchmarks.harness import Row, close
from robustci.bounds.looks import look_errors

ARMS = [f"arm {k}" for k in range(10)]
LOGGER = np.arange(1, 11) / 55
TARGET = dict(zip(ARMS, LOGGER[::-1].tolist(), strict=True))
STAKES = np.geomspace(0.9, 1e-7, 41)
#: The kind of target, and the keywords.
CASES = {
    "snips": ("mapping", {}),
    "snips, a probability for each row": ("rows", {}),
    "ips": ("mapping", {"estimator": "ips"}),
    "dr, frames of ten arms": ("frame", {"estimator": "dr"}),
    "sequential": ("mapping", {"sequential": True}),
    "Bounded": ("mapping", {"assume": rci.Bounded(0, 1)}),
    "Bounded, sequential": ("mapping", {"assume": rci.Bounded(0, 1), "sequential": True}),
}


@functools.cache
def inputs(n, library):
    """A log, each kind of target, and predictions."""
    rng, make = np.random.default_rng(0), {"pandas": pd.DataFrame, "polars": pl.DataFrame}[library]
    arms, chances = rng.choice(10, n, p=LOGGER), rng.dirichlet(np.ones(10), n)
    means = rng.uniform(0.1, 0.5, (n, 10))
    rewards = (rng.random(n) < means[np.arange(n), arms]) * 1.0
    log = make({"arm": np.array(ARMS)[arms], "probability": LOGGER[arms], "reward": rewards})
    frame, model = (make(dict(zip(ARMS, x.T.copy(), strict=True))) for x in (chances, means))
    return log, {"mapping": TARGET, "rows": chances[np.arange(n), arms], "frame": frame}, model


def ours(n, library, kind, options):
    log, targets, model = inputs(n, library)
    predictions = model if options.get("estimator") == "dr" else None
    return rb.evaluate(log, targets[kind], predictions=predictions, **options)


def columns(n, library, kind):
    """The weights, probabilities and rewards, and for frames the model's two columns."""
    log, targets, model = inputs(n, library)
    p, r = log["probability"].to_numpy(), log["reward"].to_numpy()
    if kind == "rows":
        return targets[kind] / p, p, r, None
    if library == "pandas":
        codes, labels = pd.factorize(log["arm"])
        codes = np.array([ARMS.index(label) for label in labels])[codes]
    else:
        codes = log["arm"].cast(pl.Enum(ARMS)).to_physical().to_numpy()
    if kind == "mapping":
        return np.array(list(TARGET.values()))[codes] / p, p, r, None
    chances, q, rows = targets[kind].to_numpy(), model.to_numpy(), np.arange(n)
    return chances[rows, codes] / p, p, r, (np.einsum("ij,ij->i", chances, q), q[rows, codes])


def skew_adjusted_low(x, alpha):
    n, deviations = x.size, x - x.mean()
    variance = deviations @ deviations / n
    skewness, q = (deviations * deviations) @ deviations / n / variance**1.5, -special.ndtri(alpha)
    shift = abs(skewness) * (2 * q * q + 1) / (6 * np.sqrt(n))
    far = q + shift + 2.5 * abs(skewness) * q**3 / n
    return x.mean() - (q / (1 + shift / (3 * q)) if skewness > 0 else far) * np.sqrt(variance / n)


def betting_low(x, sequential):
    values, counts = np.unique(x, return_counts=True)
    prior = 1 / (1 + (np.log(STAKES * np.sqrt(3000 if sequential else x.size) / 2) / 1.3) ** 2)

    def surplus(mean):
        capitals = np.log1p(np.outer(STAKES, values / mean - 1)) @ counts
        return np.logaddexp.reduce(capitals + np.log(prior / prior.sum())) + np.log(0.025)

    return optimize.brentq(surplus, 1e-9, values @ counts / x.size)


def in_numpy(n, library, kind, options):
    w, p, r, model = columns(n, library, kind)
    sequential = options.get("sequential", False)
    baseline = 0.0 if options.get("estimator") == "ips" else w @ r / w.sum()
    assert abs(1 - w.mean()) < 4 * w.std() / np.sqrt(n)  # Or the interval would have to widen.
    if "assume" in options:
        return betting_low(w * r, sequential), 1 - betting_low(w * (1 - r), sequential)
    if model:
        terms, baseline = model[0] + w * (r - model[1]), model[0].mean()
    else:
        terms = baseline + w / w.mean() * (r - baseline) if baseline else w * r
    alpha = look_errors(0.025, np.array([n * 1.0]), 0.0)[0] if sequential else 0.025
    heavy, clipped = (w * w) @ w / (w @ w), (1 - w * p - w.max() * (1 - p)).clip(0).mean()
    ends = []
    for sign, shift in (1, r.min() - baseline), (-1, r.max() - baseline):
        sample = sign * np.append(terms, terms.mean() + heavy * shift)
        ends.append(sign * skew_adjusted_low(sample, alpha) + clipped * shift)
    return ends


def bootstrap(n, library):
    w, _, r, _ = columns(n, library, "mapping")
    options = {"n_resamples": 100, "batch": max(1, 10**5 // n), "method": "percentile", "rng": 0}
    return stats.bootstrap((w * r,), np.mean, **options).confidence_interval


def rows() -> Iterator[Row]:
    for n, library in itertools.product([1_000, 1_000_000], ["pandas", "polars"]):
        for name, case in CASES.items():
            job = f"evaluate, {name}, n={n:,}, {library}"
            us, peer = (functools.partial(side, n, library, *case) for side in (ours, in_numpy))
            yield Row(job, us, "NumPy", peer, close(0.05), 1)
            if name == "snips":
                peer = functools.partial(bootstrap, n, library)
                yield Row(job, us, "SciPy's bootstrap", peer, close(0.6))
