"""Planning an experiment, and coverage studies, on the RAND spending."""

from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import tea_tasting as tt
from scipy import optimize, signal, special, stats
from statsmodels.api import OLS

import robustci as rci
from benchmarks.harness import Row

SPENDING = pd.read_csv("examples/rand_hie.csv").meddol.to_numpy()
SERIES = signal.lfilter([1], [1, -0.5], np.random.default_rng(0).normal(size=10**6))
LIFT, REPLICATIONS, SAMPLES = 0.25, 10_000, 1_000


def rows():
    for name, pilot in (("spending", SPENDING), ("yes-or-no", SPENDING > 500)):
        for n in (200, 20_000):
            job = f"power_study of {name}, n={n:,}"
            ours, loop = study(pilot, n, REPLICATIONS), numpy_loop(pilot, n, REPLICATIONS)
            yield Row(job, ours, "a NumPy loop of Welch's test", loop, near(0.03))
    job = "power_study of spending, n=20,190"
    yield Row(job, study(SPENDING, SPENDING.size, 100), "tea-tasting", simulate(100), near(0.15))
    summary = rci.Summary(n=SPENDING.size, mean=SPENDING.mean(), variance=SPENDING.var(ddof=1))
    for pilot, lift, peer_name, peer in (
        (SPENDING, 0.002, "tea-tasting's normal formula", solve_power),
        (summary, 0.05, "tea-tasting's normal formula", solve_power),
        (SPENDING, 0.5, "a NumPy search by simulation", search),
    ):
        job = f"sample_size of {'a Summary' if pilot is summary else 'spending'}, a lift of {lift}"
        ours = partial(rci.sample_size, pilot, lift)
        yield Row(job, ours, peer_name, peer(lift), lambda a, b: abs(a / b - 1) < 0.15)
    for n in (200, 5_000):
        ours = coverage(SPENDING, n, statistic="p90")
        job = f"coverage_study of a p90, n={n:,}"
        yield Row(job, ours, "a loop over SciPy", partial(quantile_loop, n), near(0.04))
        job = f"coverage_study of a series, n={n:,}"
        ours = coverage(SERIES, n, serial=True)
        yield Row(job, ours, "a loop over statsmodels", partial(series_loop, n), near(0.07))


def near(tolerance):
    return lambda ours, theirs: abs(ours - theirs) < tolerance


def study(pilot, n, replications):
    options = {"sizes": n, "replications": replications, "rng": 0, "workers": 1, "progress": False}
    return lambda: rci.power_study(pilot, lifts=LIFT, **options).power.item()


def numpy_loop(pilot, n, replications):
    def run():
        rng, found, m, rate = np.random.default_rng(0), 0, n // 2, pilot.mean()
        for _ in range(replications):
            if pilot.dtype == bool:
                x, y = rng.random(m) < rate * (1 + LIFT), rng.random(m) < rate
            else:
                x, y = (1 + LIFT) * rng.choice(pilot, m), rng.choice(pilot, m)
            a, b = x.var(ddof=1) / m, y.var(ddof=1) / m
            quantile = special.stdtrit((m - 1) * (a + b) ** 2 / (a * a + b * b), 0.975)
            found += abs(x.mean() - y.mean()) > quantile * np.sqrt(a + b)
        return found / replications

    return run


def simulate(replications):
    """It splits the pilot at random, so its size is the pilot's."""
    experiment, table = tt.Experiment(x=tt.Mean("x")), pa.table({"x": SPENDING})

    def treat(rows):
        return rows.set_column(0, "x", pc.multiply(rows["x"], 1 + LIFT))

    def run():
        results = experiment.simulate(table, replications, rng=0, treat=treat)
        return np.mean([result["x"].pvalue < 0.05 for result in results])

    return run


def coverage(population, n, **options):
    options |= {"sizes": n, "replications": SAMPLES, "rng": 0, "workers": 1, "progress": False}
    return lambda: rci.coverage_study(population, **options).coverage.item()


def quantile_loop(n):
    rng, truth = np.random.default_rng(0), np.quantile(SPENDING, 0.9, method="inverted_cdf")
    tests = (stats.quantile_test(rng.choice(SPENDING, n), p=0.9) for _ in range(SAMPLES))
    return np.mean([low <= truth <= high for low, high in (t.confidence_interval() for t in tests)])


def series_loop(n):
    """Newey and West's interval, on windows."""
    starts, truth = np.random.default_rng(0).integers(SERIES.size - n, size=SAMPLES), SERIES.mean()
    options = {"cov_type": "HAC", "cov_kwds": {"maxlags": int(n**0.5)}}
    fits = (OLS(SERIES[i : i + n], np.ones(n)).fit(**options) for i in starts)
    return np.mean([low <= truth <= high for low, high in (fit.conf_int()[0] for fit in fits)])


def search(lift):
    """The size at which Welch's test has the power in as many experiments as `sample_size` runs."""

    def surplus(m):
        rng = np.random.default_rng(0)
        x, y = (factor * rng.choice(SPENDING, (4096, int(m))) for factor in (1 + lift, 1))
        return np.mean(stats.ttest_ind(x, y, axis=1, equal_var=False).pvalue < 0.05) - 0.8

    guess = 7.85 * SPENDING.var() * (1 + (1 + lift) ** 2) / (lift * SPENDING.mean()) ** 2
    return lambda: 2 * optimize.brentq(surplus, 0.6 * guess, 1.2 * guess, rtol=0.01)


def solve_power(lift):
    metric, table = tt.Mean("x", rel_effect_size=lift), pa.table({"x": SPENDING})
    return lambda: metric.solve_power(table, "n_obs")[0].n_obs
