"""Experiments with two arms, and tables of groups from engines, beside tea-tasting.

python -m benchmarks.speed experiment_speed    # on one core
python -m benchmarks.experiment_speed          # on all of them
"""

import dataclasses
import functools

import dask.dataframe as dd
import duckdb
import numpy as np
import pandas as pd
import polars as pl
import tea_tasting as tt

import robustci as rci
from benchmarks.harness import Row, close, measure, seconds

METRICS = {
    "wait": "wait",
    "spend per visit": rci.Metric("spend", per="visits"),
    "spend": rci.Metric("spend", covariates=["history"]),
}
PEER = tt.Experiment(
    {
        "wait": tt.Mean("wait"),
        "spend per visit": tt.RatioOfMeans("spend", "visits"),
        "spend": tt.Mean("spend", "history"),
    },
    variant="arm",
)
ENGINES = {
    "pandas": lambda frame: frame,
    "polars": pl.from_pandas,
    "lazy polars": lambda frame: pl.from_pandas(frame).lazy(),
    "DuckDB": lambda frame: in_duckdb(frame),
    "Dask": lambda frame: dd.from_pandas(frame, npartitions=4),
}
#: Where an engine does the summing, it has third and fourth moments to sum for us alone.
ON_AN_ENGINE = 1 / 1.5


def rows():
    for n in (3_000, 300_000, 10**7):
        for engine, target in (("pandas", 3), ("polars", 2), ("DuckDB", ON_AN_ENGINE)):
            yield row(f"experiment from {engine}", n, engine, analyse, by_peer, 0.03, target)
    for n in (3_000, 3 * 10**6):
        for engine in ("DuckDB", "lazy polars"):
            yield row(f"group_ci from {engine}", n, engine, groups, one_mean, 0.03, ON_AN_ENGINE)
        on_dask = row("group_ci from Dask", n, "Dask", groups, by_dask, 0.03, ON_AN_ENGINE)
        yield dataclasses.replace(on_dask, peer_name="Dask's groupby")  # tea-tasting fails on Dask.
    for n in (6_000, 10**6):
        for job, (option, peer, tolerance) in OPTIONS.items():
            ours = functools.partial(analyse, **option)
            yield row(f"experiment with {job}", n, "pandas", ours, peer, tolerance)
    for n in (3_000, 30_000):
        yield row("experiment on a p90", n, "pandas", quantile, quantile_by_peer, 0.3)


def row(job, n, engine, ours, peer, tolerance, target=2):
    """Our side gives a table, and the peer the ends of each difference."""

    def agree(table, theirs):
        # Beside the peer's intervals, which hold for one look, only sequential estimates agree.
        names = ["diff"] * 2 if table.attrs.get("sequential") else ["diff_low", "diff_high"]
        ends = table[names].dropna().to_numpy()
        return all(close(tolerance)(*pair) for pair in zip(ends, theirs, strict=True))

    sides = (lambda side=side: side(table(n, engine)) for side in (ours, peer))
    return Row(f"{job}, n={n:,}", next(sides), "tea-tasting", next(sides), agree, target)


@functools.lru_cache(1)
def table(n, engine):
    return ENGINES[engine](simulate(n))


@functools.lru_cache(1)
def simulate(n):
    """A row for each of `n` orders. A customer has three, and keeps one arm, country and day."""
    rng = np.random.default_rng(0)
    history = rng.gamma(2, size=n)
    visits = 1 + rng.poisson(history)
    customer = rng.permutation(n) // 3
    arm, country, day = (rng.integers(k, size=n)[customer] for k in (2, 5, 14))
    return pd.DataFrame(
        {
            "arm": pd.Index(["control", "treatment"])[arm],
            "history": history,
            "visits": visits,
            "spend": visits * rng.exponential(size=n),
            "wait": rng.gamma(2, size=n),
            "customer": customer,
            "country": country,
            "day": day,
        }
    )


def in_duckdb(frame):
    connection = duckdb.connect()
    connection.from_df(frame).create("users")
    return connection.table("users")


def analyse(data, metrics=METRICS, **options):
    options |= {"by": "arm", "control": "control", "adjust": "none"}
    return rci.experiment(data, metrics, **options).table


def by_peer(data, experiment=PEER):
    results = experiment.analyze(data, control="control").values()
    return np.array([(r.effect_size_ci_lower, r.effect_size_ci_upper) for r in results])


def groups(data):
    return rci.group_ci(data, "wait", by="arm", control="control")


def one_mean(data):
    return by_peer(data, tt.Experiment(wait=tt.Mean("wait"), variant="arm"))


def by_dask(data):
    summary = data.groupby("arm").wait.agg(["count", "mean", "var"]).compute()
    n, mean, variance = summary.sort_index().to_numpy().T
    return [mean[1] - mean[0] + np.array([-1.96, 1.96]) * np.sqrt(sum(variance / n))]


def units_by_peer(data):
    """It needs a row for each unit, and then every metric is a ratio."""
    totals = data.groupby("customer", sort=False).agg(
        arm=("arm", "first"),
        rows=("wait", "size"),
        history=("history", "mean"),
        **{name: (name, "sum") for name in ("wait", "spend", "visits")},
    )
    metrics = {
        "wait": tt.RatioOfMeans("wait", "rows"),
        "spend per visit": tt.RatioOfMeans("spend", "visits"),
        "spend": tt.RatioOfMeans("spend", "rows", "history"),
    }
    return by_peer(totals, tt.Experiment(metrics, variant="arm"))


def segments_by_peer(data):
    return np.stack([by_peer(part) for _, part in data.groupby("country")], 1).reshape(-1, 2)


def days_by_peer(data):
    return np.stack([by_peer(data[data.day <= day]) for day in range(14)], 1).reshape(-1, 2)


def quantile(data):
    return analyse(data, [rci.Metric("wait", statistic="p90")])


def quantile_by_peer(data):
    """Its bootstrap, with a tenth of its usual resamples."""
    metric = tt.Quantile("wait", 0.9, n_resamples=1000, rng=0)
    return by_peer(data, tt.Experiment(wait=metric, variant="arm"))


OPTIONS = {
    "units": ({"unit": "customer"}, units_by_peer, 0.05),
    "5 segments": ({"within": "country"}, segments_by_peer, 0.1),
    "14 days": ({"time": "day"}, days_by_peer, 0.6),
}


if __name__ == "__main__":
    for timing in map(measure, rows()):
        times = f"{seconds(timing.ours)} against {seconds(timing.peer)}"
        print(f"{timing.job}: {times}, {timing.ratio:.2f}{', disagree' * (not timing.agree)}")
