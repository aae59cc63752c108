"""The populations that coverage is measured on."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats
from statsmodels import datasets

_RNG = np.random.default_rng(0)

LAWS = {
    "normal": stats.norm(),
    "t(3)": stats.t(3),
    "t(1.5)": stats.t(1.5),
    "uniform": stats.uniform(),
    "exponential": stats.expon(),
    "lognormal(1)": stats.lognorm(1),
    "lognormal(1.5)": stats.lognorm(1.5),
    "lognormal(2)": stats.lognorm(2),
    "Pareto(2.5)": stats.pareto(2.5),
    "Pareto(1.5)": stats.pareto(1.5),
    "Weibull(0.5)": stats.weibull_min(0.5),
    "90% zeros, else lognormal": _RNG.lognormal(size=10**6) * (np.arange(10**6) % 10 == 0),
    "Poisson(1)": stats.poisson(1),
    "Bernoulli(0.1)": stats.bernoulli(0.1),
}


def real_columns():
    """Columns of public data sets. None played a part in fitting a constant."""
    rand = pd.read_csv(Path(__file__).parents[1] / "examples" / "rand_hie.csv")
    return {
        "RAND medical spending": rand.meddol,
        "RAND doctor visits": rand.mdvis,
        "time spent in affairs": datasets.fair.load_pandas().data.affairs,
        "household food spending": datasets.engel.load_pandas().data.foodexp,
        "firms' investment": datasets.grunfeld.load_pandas().data.invest,
        "population of voters' towns": datasets.anes96.load_pandas().data.popul,
        "county cancer deaths": datasets.cancer.load_pandas().data.cancer,
        "yearly sunspots": datasets.sunspots.load_pandas().data.SUNACTIVITY,
    }
