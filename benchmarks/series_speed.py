"""The mean, a quantile and a block bootstrap of a series, through arrays, pandas and xarray."""

import warnings
from functools import partial

import numpy as np
import pandas as pd
import xarray as xr
from scipy import signal

import robustci as rci
from benchmarks.harness import Row, close
from benchmarks.series import arch, arviz, each, newey_west

warnings.filterwarnings("ignore", module="arviz")


def series(*shape):
    return signal.lfilter([1], [1, -0.5], np.random.default_rng(0).standard_normal(shape))


def fitted_model(x):
    """Newey and West's interval, as statsmodels documents it."""
    from statsmodels.regression.linear_model import OLS

    lags = int(4 * (x.size / 100) ** (2 / 9))
    return OLS(x, np.ones(x.size)).fit(cov_type="HAC", cov_kwds={"maxlags": lags}).conf_int()[0]


def rows():
    # `S_hac_simple` is a bare formula, with no check and no interval.
    peers = {"ArviZ": (arviz, 5), "OLS, HAC": (fitted_model, 5), "S_hac_simple": (newey_west, 1)}
    for n in 100, 10**4, 10**6:
        x = series(n)
        ours = partial(rci.mean_ci, x, serial=True)
        for name, (peer, target) in peers.items():
            yield Row(f"series mean, n={n:,}", ours, name, partial(peer, x), close(1), target)
        dated = pd.Series(x, pd.date_range("2020", periods=n, freq="min"))
        for data in (dated, xr.DataArray(dated)):
            job = f"series mean, dated {type(data).__name__}, n={n:,}"
            peer = lambda data=data: arviz(data.values)  # noqa: E731
            yield Row(job, partial(rci.mean_ci, data), "ArviZ", peer, close(1))
        ours = partial(rci.quantile_ci, x, 0.9, serial=True)
        yield Row(f"series p90, n={n:,}", ours, "ArviZ", partial(arviz, x, 0.9), close(3))
        if n <= 10**4:
            ours = partial(rci.mean_ci, x, serial=True, method=rci.methods.Percentile(499), rng=0)
            yield Row(
                f"series block bootstrap, n={n:,}", ours, "arch", partial(arch, x), close(0.5)
            )
    x = series(1000, 1000)
    ours = partial(rci.mean_ci, np.ascontiguousarray(x.T), serial=True)
    for name, (peer, target) in peers.items():
        job = "series mean, 1,000 columns of 1,000"
        yield Row(job, ours, name, partial(each, peer, x), close(3), target)
