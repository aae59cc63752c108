"""What the intervals for quantiles, statistics, functions and weighted means cover.

python -m benchmarks.any_statistic [--fitting] [PART ...]

The parts are listed at the end. With --fitting it takes the populations on which the rules were
chosen, and otherwise those that were held out.
"""

import sys
import time
import tracemalloc
from functools import partial
from types import SimpleNamespace

import numpy as np
import pandas as pd
from scipy import stats

import robustci as rci
from benchmarks import batched_bca, paired_populations, populations, statistics_speed
from benchmarks.harness import show
from robustci.data.samples import Samples
from robustci.statistics import ExpectedShortfall, as_statistic

SIZES = [20, 50, 200, 1000]
BUILT_IN = {name: name for name in ("std", "gini", "iqm", "correlation", "auc")}
BUILT_IN["shortfall"] = ExpectedShortfall(0.9)
STEPS = {"median": "median", "p90": "p90"}


def true_value(statistic, population):
    """Of a `populations.Population`, or of paired columns."""
    if isinstance(population, tuple):
        return as_statistic(statistic, [False] * 2).population_value(*population)
    what, x, share = as_statistic(statistic), population.source, population.share
    if share == 1:
        return what.population_value(x) if isinstance(x, np.ndarray) else what.true_value(x)
    if statistic == "std":
        return np.sqrt(population.variance)
    x = x if isinstance(x, np.ndarray) else x.ppf((np.arange(2**18) + 0.5) / 2**18)
    weights = np.append(1 - share, np.full(x.size, share / x.size))
    return what.population_value(np.append(0, x), weights=weights)


def draw(population, shape, rng):
    if not isinstance(population, tuple):
        return [population.draw(shape, rng)]
    rows = rng.integers(population[0].size, size=shape)
    return [column[rows] for column in population]


def cells(statistics, held_out, replications):
    """The statistic, the population and n; the true value; the samples in which no column is
    constant; and a seeded generator."""
    single = populations.held_out() if held_out else populations.fitting()
    pairs = {"correlation": paired_populations.correlated, "auc": paired_populations.classified}
    for name, statistic in statistics.items():
        for label, population in (pairs[name](held_out) if name in pairs else single).items():
            rng = np.random.default_rng(0)
            if name == "gini" and population.draw(100_000, rng).min() < 0:
                continue
            truth = true_value(statistic, population)
            for n in SIZES:
                columns = batched_bca.in_order(draw(population, (replications, n), rng))
                varied = np.all([np.ptp(column, 1) > 0 for column in columns], 0)
                if 4 * varied.sum() > replications:
                    yield (name, label, n), truth, [column[varied] for column in columns], rng


def resampled(name, columns, rng, blocks=None):
    """Each sample's estimate, its 1,999 draws, and its jackknife."""
    n = columns[0].shape[1]
    rows = np.arange(n)[None], batched_bca.resamples(n, rng), batched_bca.jackknife(n, rng, blocks)
    estimates, draws, without = (batched_bca.values(name, columns, part) for part in rows)
    return estimates[:, 0], draws, without


def score(truth, ours, theirs, bounded):
    """An interval that is not `bounded` is a miss, and infinitely wide."""
    slack = 1e-9 * abs(truth) + 1e-12
    holds = [(low <= truth + slack) & (truth - slack <= high) for low, high in (ours, theirs)]
    width = np.median(np.where(bounded, ours[1] - ours[0], np.inf))
    peer = np.nanmedian(theirs[1] - theirs[0])
    return {
        "ours": np.mean(holds[0] & bounded),
        "peer": np.mean(holds[1]),
        "below": np.mean(ours[1] < truth - slack),
        "unbounded": 1 - np.mean(bounded),
        "width": width / peer if peer > slack and slack < width < np.inf else np.nan,
    }


def summary(scores):
    table = pd.DataFrame(scores).T

    def over(part):
        return pd.Series(
            {
                "shortfall": (0.95 - part.ours).clip(0).mean(),
                "peer's": (0.95 - part.peer).clip(0).mean(),
                "worst": part.ours.min(),
                "peer's worst": part.peer.min(),
                "unbounded": part.unbounded.mean(),
                "width": np.exp(np.log(part.width).mean()),
            }
        )

    parts = [table.groupby(level=level, sort=False).apply(over) for level in (0, 2)]
    return pd.concat([*parts, over(table).to_frame("all").T])


def by_default(statistic, columns, **options):
    """The ends, and whether they are bounded."""
    ci = rci.statistic_ci(tuple(columns), statistic, axis=1, **options)
    limits = {"std": (0, np.inf), "gini": (0, 1), "auc": (0, 1), "correlation": (-1, 1)}
    least, most = limits.get(statistic, (-np.inf, np.inf))
    whole = (ci.low == least) & (ci.high == most)
    return (ci.low, ci.high), np.isfinite(ci.low) & np.isfinite(ci.high) & ~whole


def quantiles(held_out):
    scores = {}
    named = {name: name for name in ("p10", "median", "p90", "p99")}
    for key, truth, (x,), _ in cells(named, held_out, 2000):
        low, high = rci.statistic_ci(x, key[0], axis=1)
        scores[key] = np.mean((low <= truth) & (truth <= high))
    coverage = pd.Series(scores).groupby(level=[0, 2])
    show("quantile_ci's coverage", coverage.agg(["mean", "min"]).unstack())


def built_in(held_out):
    scores = {}
    for key, truth, columns, rng in cells(BUILT_IN, held_out, 1000):
        ends, bounded = by_default(BUILT_IN[key[0]], columns)
        scores[key] = score(truth, ends, batched_bca.bca(*resampled(key[0], columns, rng)), bounded)
    show("built-in statistics, against BCa", summary(scores))
    return scores


def by_rule(estimates, draws, without):
    """The default for a function, from these resamples in place of its own. See `agreement`."""
    ends = []
    for estimate, own, rest in zip(estimates, draws, without, strict=True):
        jackknife = Samples.of_vector((rest.size - 1) * (estimate - rest))
        replicates = SimpleNamespace(
            deviations=own - estimate, jackknife=jackknife, at=partial(np.add, estimate)
        )
        ends.append(rci.methods.JackknifeBootstrap().interval(replicates, 0.025))
    return np.transpose(ends)


def functions(held_out):
    """Without the samples on which neither library gives an interval: those where the function
    is not defined on some resample, or is the same on all."""
    scores = {}
    for key, truth, columns, rng in cells(BUILT_IN | STEPS, held_out, 600):
        estimates, draws, without = resampled(key[0], columns, rng)
        usable = np.ptp(draws, 1) > 1e-9 * abs(estimates) + 1e-12
        if usable.mean() > 0.25:
            columns = [c[usable] for c in columns]
            estimates = estimates[usable]
            draws = draws[usable]
            theirs = batched_bca.bca(estimates, draws, without[usable])
            blocks = batched_bca.values(key[0], columns, batched_bca.jackknife(key[2], rng, 200))
            ends = by_rule(estimates, draws, blocks)
            scores[key] = score(truth, ends, theirs, np.isfinite(ends).all(0))
    show("the same as functions, against BCa", summary(scores))
    return scores


def agreement(_):
    """How far the batched intervals lie from the real calls', as a share of the width."""
    rng, gaps = np.random.default_rng(0), {}
    for name in BUILT_IN | STEPS:
        function = getattr(statistics_speed, name)
        for n in (50, 400):
            samples = [statistics_speed.columns_for(function, n) for _ in range(12)]
            columns = batched_bca.in_order(list(np.swapaxes(samples, 0, 1)))
            batched = (
                batched_bca.bca(*resampled(name, columns, rng)).T,
                by_rule(*resampled(name, columns, rng, 200)).T,
            )
            real = (
                [statistics_speed.scipys_bca(sample, function) for sample in samples],
                [tuple(rci.statistic_ci(sample, function, rng=0)) for sample in samples],
            )
            for label, ours, theirs in zip(("BCa", "default"), batched, real, strict=True):
                widths = np.diff(theirs)
                gaps[name, n, label, "gap"] = np.nanmedian(abs(ours - theirs) / widths)
                gaps[name, n, label, "width"] = np.nanmedian(np.diff(ours) / widths)
    show("batched intervals, against real calls", pd.Series(gaps).unstack([2, 3]))


def weights(held_out):
    scores = {}
    for label, population in paired_populations.weighted(held_out).items():
        rng, truth = np.random.default_rng(0), np.average(population[0], weights=population[1])
        for n in SIZES:
            x, w = draw(population, (4000, n), rng)
            x, w = x[np.ptp(x, 1) > 0], w[np.ptp(x, 1) > 0]
            ends, bounded = by_default("mean", [x], weights=w)
            means = np.average(x, 1, w)
            errors = w * (x - means[:, None]) / w.mean(1, keepdims=True)
            radii = stats.t.isf(0.025, n - 1) * errors.std(1, ddof=1) / np.sqrt(n)
            scores[label, "", n] = score(truth, ends, (means - radii, means + radii), bounded)
    show("a weighted mean, against the linearised t interval", summary(scores))


def weighted_statistics(_):
    """Lognormal values whose weights rise with them, in rows or in units of four like rows."""
    rng, coverage = np.random.default_rng(0), {}
    for name in ("std", "gini", "iqm", "shortfall", "median", "p90"):
        statistic = (BUILT_IN | STEPS)[name]
        # The weights tilt the normal logarithms, which moves them by their covariance.
        truth = as_statistic(statistic).true_value(stats.lognorm(0.6, scale=np.exp(0.6 * 0.3)))
        for n in SIZES[1:]:
            for label, rows in (("weights", 1), ("weights and units", 4)):
                unit = np.arange(n * rows) // rows
                z = 0.8 * rng.normal(size=(1000, n))[:, unit]
                z += 0.6 * rng.normal(size=z.shape)
                design = {"weights": np.exp(0.3 * z + 0.6 * rng.normal(size=z.shape))}
                design |= {"unit": unit} if rows > 1 else {}
                low, high = rci.statistic_ci(np.exp(0.6 * z), statistic, axis=1, **design)
                coverage[name, label, n] = np.mean((low <= truth) & (truth <= high))
    show("the coverage of weighted statistics", pd.Series(coverage).unstack([1, 2]))


def comparisons(_):
    """Lognormal(0.6) against lognormal(0.8). In pairs, their logarithms correlate at 0.8."""
    rng, coverage = np.random.default_rng(0), {}

    def sample(name, spread, z):
        if name in ("correlation", "auc"):
            other = spread * z + np.sqrt(1 - spread**2) * rng.normal(size=z.shape)
            return (other > 0.5 if name == "auc" else other, z)
        return (np.exp(spread * z),)

    for name, statistic in (BUILT_IN | STEPS).items():
        large = [sample(name, spread, rng.normal(size=2_000_000)) for spread in (0.6, 0.8)]
        a, b = (rci.statistic_ci(columns, statistic).estimate for columns in large)
        for n in (50, 200):
            for paired in (False, True):
                count, rho = 300 if paired and name in STEPS else 1000, 0.8 * paired
                u, v = rng.normal(size=(2, count, n))
                x, y = sample(name, 0.6, u), sample(name, 0.8, rho * u + np.sqrt(1 - rho**2) * v)
                for function, truth in ((rci.diff_ci, a - b), (rci.ratio_ci, a / b)):
                    low, high = function(x, y, statistic=statistic, paired=paired, axis=1, rng=0)
                    key = name, "paired" if paired else "apart", function.__name__, n
                    coverage[key] = np.mean((low <= truth) & (truth <= high))
    show("the coverage of comparisons", pd.Series(coverage).unstack([1, 2, 3]))


def scale(_):
    rng, costs = np.random.default_rng(0), {}
    for n in (100, 10**6, 10**7):  # The first compiles.
        x, w, units = rng.lognormal(size=n), rng.random(n), np.arange(n) // 5
        columns = {"correlation": (x, w), "auc": (w < 0.3, x)}
        calls = {
            name: partial(rci.statistic_ci, columns.get(name, x), statistic)
            for name, statistic in (BUILT_IN | STEPS).items()
        }
        calls["weights"] = partial(rci.mean_ci, x, weights=w)
        calls["survey"] = partial(rci.mean_ci, x, weights=w, unit=units, strata=units % 10)
        calls["weighted median"] = partial(rci.quantile_ci, x, weights=w)
        few = rci.methods.Percentile(39)
        calls["39 resamples"] = partial(rci.statistic_ci, x, np.std, method=few)
        for name, call in calls.items():
            tracemalloc.start()
            start = time.process_time()
            call()
            costs[name, "seconds", n] = time.process_time() - start
            costs[name, "bytes a value", n] = tracemalloc.get_traced_memory()[1] / n
            tracemalloc.stop()
    show("time and memory", pd.Series(costs).drop(100, level=2).unstack([1, 2]))


if __name__ == "__main__":
    np.seterr(all="ignore")
    names = [name for name in sys.argv[1:] if name != "--fitting"]
    parts = quantiles, built_in, functions, agreement, weights, weighted_statistics, comparisons
    for part in (*parts, scale):
        if part.__name__ in names or not names:
            part("--fitting" not in sys.argv)
