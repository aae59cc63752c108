"""`simulate` with batches, arms that change, logs and contexts, beside NumPy across runs.

Where NumPy can also take a whole batch at once, it does.
"""

import functools
from collections.abc import Iterator

import numpy as np
from scipy import stats

import robustci_bandits as rb
from benchmarks import bandit_linear_baselines
from benchmarks.bandit_baselines import baseline_for
from benchmarks.bandit_speed import NUMPY, label, same_regret
from benchmarks.harness import Row


def regret_of(means, arms):
    """`means` is by arm, or by round and arm, and `arms` by round and run."""
    gaps = np.broadcast_to(means.max(-1, keepdims=True) - means, (len(arms), means.shape[-1]))
    return np.take_along_axis(gaps, arms, axis=1).cumsum(axis=0)[-1]


def in_batches(policy, means, horizon, runs, batch, delay):
    """`delay` is a multiple of `batch`. Arms that have yet to pay take turns."""
    rng, rows, k = np.random.default_rng(1), np.arange(runs), means.size
    n, sums, pending = np.zeros((3, runs, k))
    arms = np.empty((horizon, runs), np.intp)
    for start in range(0, horizon, batch):
        if (due := start - batch - delay) >= 0:
            played = arms[due : due + batch]
            cells, paid = (rows * k + played).ravel(), rng.normal(means[played]).ravel()
            counts = np.bincount(cells, minlength=n.size).reshape(n.shape)
            n, pending = n + counts, pending - counts
            sums += np.bincount(cells, paid, n.size).reshape(n.shape)
        if not n.all():
            arms[start : start + batch] = np.arange(start, start + batch)[:, None] % k
            pending += np.bincount(arms[start : start + batch, 0], minlength=k)
        elif isinstance(policy, rb.GaussianThompson):
            draws = sums / n + rng.standard_normal((batch, runs, k)) / np.sqrt(n)
            arms[start : start + batch] = draws.argmax(axis=2)
        else:
            mean, level = sums / n, 2 * np.log(1 + due + batch)
            for t in range(start, start + batch):
                arms[t] = arm = (mean + np.sqrt(level / (n + pending))).argmax(axis=1)
                pending[rows, arm] += 1
    return regret_of(means, arms)


def with_changes(policy, means, horizon, runs):
    """The means are reversed halfway."""
    rng, by_round = np.random.default_rng(1), np.repeat([means, means[::-1]], horizon // 2, axis=0)
    noise = rng.standard_normal((horizon, runs))
    player = baseline_for(policy)(policy, runs, means.size, horizon, rng)
    return regret_of(by_round, player.play(lambda t, arm: by_round[t, arm] + noise[t]))


def with_log(policy, means, horizon, runs, floor):
    """A random policy's probabilities are its shares of 256 choices, as ours are."""
    rng, rows, k = np.random.default_rng(1), np.arange(runs), means.size
    n, sums = np.full((runs, k), 1e-12), np.zeros((runs, k))
    arms, log = np.empty((horizon, runs), np.intp), np.empty((horizon, 2, runs))
    for t in range(horizon):
        if policy.deterministic:
            choices = (sums / n + np.sqrt(2 * np.log(2 + t) / n)).argmax(axis=1)[None]
        else:
            choices = (sums / n + rng.standard_normal((256, runs, k)) / np.sqrt(n)).argmax(axis=2)
        shares = np.bincount((rows * k + choices).ravel(), minlength=n.size).reshape(n.shape)
        chances = floor + (1 - floor * k) / len(choices) * shares
        arms[t] = arm = (chances.cumsum(axis=1) > rng.random((runs, 1))).argmax(axis=1)
        log[t] = chances[rows, arm], means[arm] + rng.standard_normal(runs)
        n[rows, arm] += 1
        sums[rows, arm] += log[t, 1]
    return regret_of(means, arms)


@functools.cache
def labelled(n, d, k):
    rng = np.random.default_rng(7)
    X = rng.standard_normal((n, d))
    return X, (X @ rng.standard_normal((d, k)) / d**0.5 + rng.normal(0, 0.3, (n, k))).argmax(axis=1)


def with_contexts(policy, n, d, k, runs):
    (X, y), rng = labelled(n, d, k), np.random.default_rng(1)
    player = getattr(bandit_linear_baselines, type(policy).__name__)(runs, k, d)
    mistakes = np.empty((n, runs), bool)
    for t, rows in enumerate(rng.permuted(np.tile(np.arange(n), (runs, 1)), axis=1).T):
        arm = player.scores(X[rows], t).argmax(axis=1)
        mistakes[t] = arm != y[rows]
        player.update(X[rows], arm, 1.0 - mistakes[t], t + 1)
    return mistakes.cumsum(axis=0)[-1]


def row(arms: str, make, policy, horizon: int, runs: int, peer, **options) -> Row:
    make = functools.cache(make)

    def ours():
        ds = rb.simulate(make(), policy, horizon, runs, rng=0, workers=1, **options)
        return ds.regret.values[0, :, -1]

    settings = "".join(f", {name}={value}" for name, value in options.items())
    job = f"simulate {label(policy)}, {arms}, {runs} × {horizon:,}{settings}"
    return Row(job, ours, NUMPY, peer, same_regret, target=1)


def rows() -> Iterator[Row]:
    for policy in (rb.UCB1(1), rb.GaussianThompson(1)):
        for k, runs, horizon, batch, delay in [(5, 200, 2000, 50, 100), (40, 20, 40_000, 1000, 0)]:
            means, arms = np.linspace(0, 1, k), f"{k} normal arms"
            job = policy, means, horizon, runs
            before, after = stats.norm(means), stats.norm(means[::-1])
            fixed = functools.partial(rb.Arms, before)

            peer = functools.partial(in_batches, *job, batch, delay)
            yield row(arms, fixed, policy, horizon, runs, peer, batch=batch, delay=delay)

            changing = functools.partial(rb.Arms.piecewise, {0: before, horizon // 2: after})
            peer = functools.partial(with_changes, *job)
            yield row(f"{arms} that change", changing, policy, horizon, runs, peer)

            if not policy.deterministic:
                horizon, runs = horizon // (k // 2), runs // 4
            peer = functools.partial(with_log, policy, means, horizon, runs, 0.01)
            yield row(arms, fixed, policy, horizon, runs, peer, floor=0.01, log=True)

    for policy in (rb.LinUCB(), rb.AutoLinear()):
        for n, d, k, runs in [(1000, 6, 3, 100), (2000, 40, 12, 10)]:

            def table(shape=(n, d, k)):
                return rb.ContextArms.from_labels(*labelled(*shape))

            peer = functools.partial(with_contexts, policy, n, d, k, runs)
            yield row(f"{k} arms with a context of {d}", table, policy, n, runs, peer)
