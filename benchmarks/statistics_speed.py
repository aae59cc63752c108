"""Quantiles, statistics, functions and weighted means."""

import itertools
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import statsmodels.api as sm
import xarray as xr
from scipy import stats
from statsmodels.stats.weightstats import DescrStatsW

import robustci as rci
from benchmarks.harness import Row, close
from robustci.statistics import ExpectedShortfall

RNG = np.random.default_rng(2027)


def std(x, axis=-1):
    return x.std(axis, ddof=1)


def gini(x, axis=-1):
    n = x.shape[axis]
    return np.sort(x, axis) @ (2 * np.arange(n) + 1 - n) / (n * x.sum(axis))


def shortfall(x, axis=-1):
    n = x.shape[axis]
    return np.sort(x, axis) @ (np.arange(1, n + 1) - 0.9 * n).clip(0, 1) / (0.1 * n)


def iqm(x, axis=-1):
    return stats.trim_mean(x, 0.25, axis)


def correlation(x, y, axis=-1):
    u, v = x - x.mean(axis, keepdims=True), y - y.mean(axis, keepdims=True)
    return np.vecdot(u, v) / np.sqrt(np.vecdot(u, u) * np.vecdot(v, v))


def auc(labels, scores, axis=-1):
    ones, n = labels.sum(axis), labels.shape[axis]
    wins = np.vecdot(stats.rankdata(scores, axis=axis), labels) - ones * (ones + 1) / 2
    return wins / np.maximum(ones * (n - ones), 1)


def median(x, axis=-1):
    return np.median(x, axis)


def p90(x, axis=-1):
    return np.quantile(x, 0.9, axis)


def columns_for(function, n):
    x = RNG.gamma(9, size=n)
    y = x + 3 * RNG.normal(size=n)
    return {correlation: (x, y), auc: (1.0 * (y > np.median(y)), x)}.get(function, (x,))


def scipys_bca(columns, function):
    return stats.bootstrap(columns, function, paired=len(columns) > 1, rng=0).confidence_interval


def overlap(ours, theirs):
    """Two methods for one statistic agree if each holds the middle of the other."""
    return ours.low < np.mean(theirs) < ours.high and theirs[0] <= ours.estimate <= theirs[1]


def rows():
    for part in (quantiles, built_in, containers, comparisons, functions, weights):
        yield from part()


def quantiles():
    for n, q, target in ((30, 0.5, 5), (1000, 0.99, 5), (10**6, 0.5, 1.5), (10**6, 0.99, 1.5)):
        x = RNG.lognormal(size=n)

        def peer(x=x, q=q):
            return stats.quantile_test(x, p=q).confidence_interval()

        job = f"quantile {q}, n={n:,}"
        yield Row(job, partial(rci.quantile_ci, x, q), "quantile_test", peer, close(0), target)


def built_in():
    for function in (std, gini, shortfall, iqm, correlation, auc):
        statistic = ExpectedShortfall(0.9) if function is shortfall else function.__name__
        for n in (20, 100, 1000):
            columns = columns_for(function, n)
            ours = partial(rci.statistic_ci, columns if columns[1:] else columns[0], statistic)
            peer = partial(scipys_bca, columns, function)
            yield Row(f"{function.__name__}, n={n:,}", ours, "SciPy's BCa", peer, overlap, 100)


def containers():
    def quantile_test(x):
        return stats.quantile_test(np.asarray(x), p=0.9).confidence_interval()

    for n in (170, 230_000):
        x = RNG.lognormal(size=n)
        for data in (pd.Series(x), pl.Series(x), xr.DataArray(x)):
            kind = f"{type(data).__module__.partition('.')[0]}, n={n:,}"
            ours, peer = partial(rci.quantile_ci, data, 0.9), partial(quantile_test, data)
            yield Row(f"quantile 0.9, {kind}", ours, "quantile_test", peer, close(0))
    frame = pd.DataFrame(RNG.gamma(9, size=(130, 60)))
    peer = lambda: np.transpose([quantile_test(frame[name]) for name in frame])  # noqa: E731
    ours = partial(rci.quantile_ci, frame, 0.9)
    yield Row("quantile 0.9, 60 columns of 130", ours, "quantile_test", peer, close(0))
    peer = partial(scipys_bca, (frame.values,), std)
    ours = partial(rci.statistic_ci, frame, "std")
    yield Row("std, 60 columns of 130", ours, "SciPy's BCa", peer, close(0.7), 100)


def comparisons():
    for n in (60, 2100):
        x, y = RNG.gamma(9, size=(2, n))
        for function, paired in itertools.product((median, std), (False, True)):

            def peer(x=x, y=y, f=function, paired=paired):
                difference = lambda a, b, axis: f(a, axis) - f(b, axis)  # noqa: E731
                return stats.bootstrap((x, y), difference, paired=paired, rng=0).confidence_interval

            name = function.__name__
            ours = partial(rci.diff_ci, x, y, statistic=name, paired=paired, rng=0)
            job = f"difference of {name}s{', paired' * paired}, n={n:,}"
            yield Row(job, ours, "SciPy's BCa", peer, overlap)


def functions():
    plain = {"std": lambda x: x.std(ddof=1), "gini": lambda x: gini(x)}
    jobs = [(f"vectorised {f.__name__}", f, f) for f in (std, gini, correlation, median)]
    jobs += [(f"plain {name}", function, None) for name, function in plain.items()]
    for name, function, kind in jobs:
        for n in (21, 201, 3001):
            columns = columns_for(kind, n)
            ours = partial(rci.statistic_ci, columns, function, rng=0)
            peer = partial(scipys_bca, columns, function)
            yield Row(f"a function, {name}, n={n:,}", ours, "SciPy's BCa", peer, overlap)
    columns = columns_for(gini, 201)
    for name, statistic in (("built in", "gini"), ("a function", gini)):
        ours = partial(rci.statistic_ci, columns, statistic, method="bca", rng=0)
        peer = partial(scipys_bca, columns, gini)
        yield Row(f"bca of a gini, {name}, n=201", ours, "SciPy's BCa", peer, close(0.05), 1)


def weights():
    for n in (100, 10**4, 10**6):
        x, w = RNG.gamma(9, size=n), RNG.uniform(0.7, 1.3, size=n)
        units = np.arange(n) // 4

        def linearised(x=x, w=w, **options):
            return sm.WLS(x, np.ones(x.size), w).fit(use_t=True, **options).conf_int()[0]

        for kind, wrap in (("array", np.asarray), ("Series", pd.Series)):
            data, given = wrap(x), wrap(w)
            job, ours = f"weighted mean, {kind}, n={n:,}", partial(rci.mean_ci, data, weights=given)
            yield Row(job, ours, "WLS, HC1", partial(linearised, cov_type="HC1"), close(0.15), 3)
            times = wrap(np.rint(10 * w))
            job, ours = f"counted mean, {kind}, n={n:,}", partial(rci.mean_ci, data, counts=times)
            peer = lambda data=data, times=times: DescrStatsW(data, times).tconfint_mean()  # noqa: E731
            yield Row(job, ours, "DescrStatsW", peer, close(0.05))
        ours = partial(rci.mean_ci, x, weights=w, unit=units)
        peer = partial(linearised, cov_type="cluster", cov_kwds={"groups": units})
        yield Row(f"weighted mean of units, n={n:,}", ours, "WLS, cluster", peer, close(0.3), 3)
