"""One mean by every method, through arrays, pandas, polars, pyarrow and xarray."""

import subprocess
import sys
from functools import partial

import concentration_lib
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import ville
import xarray as xr
from foostrap import foostrap
from scipy import stats
from statsmodels.emplike.descriptive import DescStatUV
from statsmodels.stats.weightstats import DescrStatsW

import robustci as rci
from benchmarks import baselines
from benchmarks.harness import Row, close

RNG = np.random.default_rng(2027)
UNIT = rci.Bounded(0, 1)


def rows():
    for part in (defaults, bootstraps, guaranteed, running, studies, start_up):
        yield from part()


def ours(x, method=None, assume=None):
    return partial(rci.mean_ci, x, method=method, assume=assume, rng=0, workers=1)


def statsmodels_t(x):
    return lambda: DescrStatsW(x).tconfint_mean()


def labelled_t(data):
    """statsmodels drops the labels, so this puts them back on the mean and its two ends."""

    def call():
        fit = DescrStatsW(data)
        arrays = (*fit.tconfint_mean(), fit.mean)
        if isinstance(data, xr.DataArray):
            return [xr.DataArray(array, dims=data.dims[1:]) for array in arrays][:2]
        return [pd.Series(array, data.columns) for array in arrays][:2]

    return call


def default_rows(job, data, tolerance):
    call, agree = ours(data), close(tolerance)
    if not isinstance(data, xr.DataArray | pd.DataFrame):
        yield Row(job, call, "statsmodels t", statsmodels_t(data), agree)
        return
    yield Row(job, call, "statsmodels t, labelled", labelled_t(data), agree)
    yield Row(job, call, "statsmodels t, with no labels", statsmodels_t(data), agree, 1)


def defaults():
    kinds = {"array": np.asarray, "Series": pd.Series, "DataArray": xr.DataArray}
    kinds |= {"polars": pl.Series, "pyarrow": pa.array, "list": np.ndarray.tolist}
    for n in (100, 10**4, 10**6):
        x = RNG.gamma(9, size=n)
        for kind, wrap in kinds.items():
            yield from default_rows(f"default, {kind}, n={n:,}", wrap(x), 0.12)
        yield Row(f"t, n={n:,}", ours(x, "t"), "statsmodels t", statsmodels_t(x), close(1e-6))
    kinds = {"array": np.asarray, "DataFrame": pd.DataFrame, "DataArray": xr.DataArray}
    for n in (70, 1300):
        x = RNG.logistic(size=(n, 1000))
        for kind, wrap in (kinds | {"polars": pl.DataFrame}).items():
            yield from default_rows(f"default, {kind}, 1,000 columns of {n:,}", wrap(x), 0.5)


def bootstraps():
    for n in (73, 10_037):
        x, large = RNG.laplace(size=n), n > 1000

        def foo(kind, x=x):
            return lambda: foostrap(x, boot_samples=9999, ci_method=kind, parallel=False).ci

        def scipy(x=x):
            return stats.bootstrap((x,), np.mean, method="percentile", rng=0).confidence_interval

        for method in ("multiplier", "sign-flip"):
            call, job = ours(x, method, rci.Symmetric()), f"{method}, n={n:,}"
            yield Row(job, call, "foostrap", foo("percentile"), close(0.06), 40 if large else 2)
            yield Row(job, call, "SciPy", scipy, close(0.06), 100 if large else 2)
        for weights in ("gaussian", "mammen"):
            call = ours(x, rci.methods.Multiplier(weights=weights))
            yield Row(
                f"multiplier, {weights}, n={n:,}", call, "foostrap", foo("percentile"), close(0.06)
            )
        yield Row(
            f"percentile, n={n:,}",
            ours(x, "percentile"),
            "foostrap",
            foo("percentile"),
            close(0.04),
            50 if large else 2,
        )
        yield Row(
            f"bca, n={n:,}", ours(x, "bca"), "foostrap", foo("BCa"), close(0.04), 50 if large else 2
        )
        yield Row(
            f"percentile, n={n:,}",
            ours(x, "percentile"),
            "SciPy",
            scipy,
            close(0.04),
            100 if large else 2,
        )
        peer = partial(baselines.bootstrap_t, x)
        yield Row(f"bootstrap-t, n={n:,}", ours(x, "bootstrap-t"), "NumPy", peer, close(0.04))
        call = ours(x, "corrected-bootstrap", (rci.Symmetric(), rci.SubGaussian(2)))
        peer = partial(baselines.corrected_bootstrap, x, 2)
        yield Row(f"corrected-bootstrap, n={n:,}", call, "NumPy", peer, close(0.04))
        call, peer = ours(x, "empirical-likelihood"), lambda x=x: DescStatUV(x).ci_mean()
        yield Row(f"empirical-likelihood, n={n:,}", call, "statsmodels", peer, close(1e-6))


def bounded_peer(function, x, **options):
    def call():
        below, above = np.broadcast_to(function(x, 0.05, side="both", **options), 2)
        return x.mean() - below, x.mean() + above

    return call


def guaranteed():
    limits = {"upper_bound": 1, "lower_bound": 0}
    for n in (41, 10**3, 10**4):
        x = RNG.beta(0.7, 2.2, n)
        peer = bounded_peer(concentration_lib.empirical_hedged_capital_bound, x, **limits)
        yield Row(
            f"gaffke, n={n:,}", ours(x, None, UNIT), "concentration-lib", peer, close(0.3), 10
        )
    for n in (310, 210_000):
        x = RNG.beta(0.7, 2.2, n)
        peer = bounded_peer(concentration_lib.empirical_bernstein_bound, x, **limits)
        call = ours(x, "empirical-bernstein", UNIT)
        yield Row(f"empirical-bernstein, n={n:,}", call, "concentration-lib", peer, close(0.2))
        radii = {
            "hoeffding": np.sqrt(baselines.LOG_TERM / (2 * n)),
            "sub-weibull": rci.bounds.subweibull_radius(n, 0.025, 2, np.log(2) ** -0.5),
        }
        for method, radius in radii.items():

            def checked_mean(x=x, radius=radius):
                assert x.min() >= 0
                assert x.max() <= 1
                return x.mean() + np.array([-radius, radius])

            yield Row(
                f"{method}, n={n:,}", ours(x, method, UNIT), "NumPy", checked_mean, close(1e-9)
            )
        x = RNG.standard_t(2.6, n)
        for order in (2, 1.5):
            call = ours(x, None, rci.FiniteMoment(order, 5))
            peer = partial(baselines.catoni, x, order, 5)
            yield Row(f"catoni, order {order}, n={n:,}", call, "NumPy", peer, close(1e-6))
        assume = rci.FiniteMoment(2, 5, central=False)
        for method, peer in (
            ("median-of-means", baselines.median_of_means),
            ("trimmed", baselines.trimmed),
        ):
            yield Row(
                f"{method}, n={n:,}",
                ours(x, method, assume),
                "NumPy",
                partial(peer, x, 5),
                close(0.2),
            )


def last(ci):
    return ci.low[-1], ci.high[-1]


def running():
    for n in (10**3, 10**4):
        x = RNG.beta(0.7, 2.2, n)
        jobs = {
            "betting": (UNIT, partial(ville.BettingCS, grid=1000), 10),
            "normal-mixture": (rci.SubGaussian(1), ville.GaussianMixtureCS, 2),
            "skew-adjusted": (None, ville.AsymptoticCS, 2),
        }
        for name, (assume, make, target) in jobs.items():
            yield Row(
                f"running_ci, {name}, n={n:,}",
                lambda x=x, assume=assume: last(rci.running_ci(x, assume=assume)),
                "ville",
                lambda x=x, make=make: make().fit(x).interval(),
                close(0.35),
                target,
            )
        yield Row(
            f"running_ci, catoni, n={n:,}",
            lambda x=x: last(rci.running_ci(x, assume=rci.FiniteMoment(2, 0.1))),
            "NumPy",
            partial(baselines.running_catoni, x, 0.1),
            close(1e-5),
        )


def studies():
    law, replications = stats.gamma(0.6), 150
    for n in (27, 190):

        def study(n=n):
            options = {"sizes": n, "replications": replications, "rng": 0, "workers": 1}
            return rci.coverage_study(law, "bca", progress=False, **options).coverage.item()

        def loop(n=n):
            samples = law.rvs((replications, n), random_state=0)
            ends = np.array(
                [stats.bootstrap((x,), np.mean, rng=0).confidence_interval for x in samples]
            )
            return np.mean((ends[:, 0] <= law.mean()) & (law.mean() <= ends[:, 1]))

        yield Row(
            f"coverage_study of bca, n={n}",
            study,
            "a loop over SciPy",
            loop,
            lambda a, b: abs(a - b) < 0.1,
            10,
        )


def start_up():
    def process(code):
        command = [sys.executable, "-c", f"x = list(range(50)); {code}"]
        return lambda: [float(word) for word in subprocess.check_output(command).split()]

    call = process("import robustci; print(*robustci.mean_ci(x))")
    peer = process(
        "from scipy import stats; print(*stats.t.interval(0.95, 49, 24.5, stats.sem(x)))"
    )
    yield Row("a new process: import and one interval", call, "scipy.stats", peer, close(1e-6), 1)
