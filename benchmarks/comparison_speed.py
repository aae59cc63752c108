"""Differences, ratios and tables of groups, through arrays, pandas, polars and summaries."""

from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import statsmodels.api as sm
from scipy import special, stats
from statsmodels.stats.proportion import confint_proportions_2indep
from statsmodels.stats.weightstats import CompareMeans, DescrStatsW

import robustci as rci
from benchmarks import baselines
from benchmarks.harness import Row, close

RNG = np.random.default_rng(2027)


def rows():
    for part in (two_samples, many_columns, summaries, tables, controls, other_tables):
        yield from part()


def paired_t(x, y):
    return DescrStatsW(x - y).tconfint_mean()


def similar_pvalues(ours, theirs):
    return np.median(abs(ours - theirs)) < 0.02


def welch_with_pvalue(x, y):
    fit = CompareMeans.from_data(x, y)
    fit.tconfint_diff(usevar="unequal")
    return fit.ttest_ind(usevar="unequal")[1]


def two_samples():
    for n in (230, 370_000):
        x, y = RNG.gamma(9, size=(2, n))

        def welch(x=x, y=y):
            return CompareMeans.from_data(x, y).tconfint_diff(usevar="unequal")

        yield Row(
            f"diff_ci, n={n:,}", partial(rci.diff_ci, x, y), "statsmodels Welch", welch, close(0.06)
        )
        call = partial(rci.diff_ci, x, y, paired=True)
        peer = partial(paired_t, x, y)
        yield Row(f"diff_ci, paired, n={n:,}", call, "statsmodels t", peer, close(0.06))
        yield Row(
            f"diff_ci and its p-value, n={n:,}",
            lambda x=x, y=y: rci.diff_ci(x, y).pvalue,
            "statsmodels Welch",
            partial(welch_with_pvalue, x, y),
            similar_pvalues,
        )
        a, b = pd.Series(x), pd.Series(y)
        call, peer = partial(rci.diff_ci, a, b), partial(welch, a, b)
        yield Row(f"diff_ci, Series, n={n:,}", call, "statsmodels Welch", peer, close(0.06))
        call = partial(rci.diff_ci, x, y, planned_n=2 * n)
        yield Row(f"diff_ci, planned, n={n:,}", call, "statsmodels Welch", welch, close(0.15))
        sales, others = x > 12, y > 12
        yield Row(
            f"diff_ci, proportions, n={n:,}",
            partial(rci.diff_ci, sales, others),
            "statsmodels score",
            lambda a=sales, b=others: confint_proportions_2indep(
                a.sum(), a.size, b.sum(), b.size, method="score"
            ),
            close(0.02),
        )
        for paired in (False, True):
            job = f"ratio_ci{', paired' * paired}, n={n:,}"
            call = partial(rci.ratio_ci, x, y, paired=paired)
            peer = partial(baselines.fieller, x, y, paired)
            yield Row(job, call, "NumPy Fieller", peer, close(0.06))


def many_columns():
    x, y = RNG.gamma(9, size=(2, 410, 900))
    for paired, test in (
        (False, partial(stats.ttest_ind, equal_var=False)),
        (True, stats.ttest_rel),
    ):

        def scipy(test=test):
            result = test(x, y)
            result.confidence_interval()
            return result.pvalue

        job = f"diff_ci and p-values{', paired' * paired}, 900 columns of 410"
        call = lambda paired=paired: rci.diff_ci(x, y, paired=paired).pvalue  # noqa: E731
        yield Row(job, call, "SciPy", scipy, similar_pvalues)


def summaries():
    for count in (1, 20_000):
        n = RNG.integers(50, 5000, (2, count)).squeeze()
        mean, variance = RNG.normal(size=n.shape) / 20, RNG.gamma(9, size=n.shape) / 9

        def ours(n=n, mean=mean, variance=variance):
            return rci.diff_ci(*map(rci.Summary, n, mean, variance)).pvalue

        def scipy(n=n, mean=mean, variance=variance):
            x, y = zip(mean, np.sqrt(variance), n, strict=True)
            errors = variance / n
            freedom = errors.sum(0) ** 2 / (errors**2 / (n - 1)).sum(0)
            stats.t.interval(0.95, freedom, x[0] - y[0], np.sqrt(errors.sum(0)))
            return stats.ttest_ind_from_stats(*x, *y, equal_var=False).pvalue

        yield Row(f"diff_ci of {count:,} pairs of summaries", ours, "SciPy", scipy, similar_pvalues)


def pandas_table(frame):
    grouped = frame.groupby("by", observed=True).x
    n, mean, sd = grouped.count(), grouped.mean(), grouped.std()
    low, high = baselines.t_ends(mean.values, sd.values, n.values)
    columns = {"n": n.values, "estimate": mean.values, "sd": sd.values, "low": low, "high": high}
    return pd.DataFrame(columns, n.index)


def polars_table(frame):
    x = pl.col("x")
    table = frame.group_by("by").agg(n=x.count(), estimate=x.mean(), sd=x.std()).sort("by")
    low, high = baselines.t_ends(*(table[name].to_numpy() for name in ("estimate", "sd", "n")))
    return table.with_columns(low=low, high=high)


def same_columns(tolerance, low="low", high="high", first=0):
    def agree(*tables):
        return close(tolerance)(*([np.asarray(t[c])[first:] for c in (low, high)] for t in tables))

    return agree


def tables():
    for n, groups in ((2300, 4), (10**6, 10**4)):
        labels, x = RNG.integers(groups, size=n), RNG.logistic(size=n)
        kinds = {"integers": labels, "text": np.char.add("g", labels.astype(str))}
        kinds["categories"] = pd.Categorical(kinds["text"])
        for kind, by in kinds.items():
            frames = {"pandas": (pd.DataFrame({"by": by, "x": x}), pandas_table)}
            if kind != "categories":
                frames["polars"] = pl.DataFrame({"by": by, "x": x}), polars_table
            for library, (frame, table) in frames.items():
                job = f"group_ci, {library}, {n:,} rows, {groups:,} groups of {kind}"
                call = partial(rci.group_ci, frame, "x", by="by", workers=1)
                yield Row(job, call, f"{library} and t", partial(table, frame), same_columns(0.6))


def pandas_comparisons(frame):
    """Welch's intervals and p-values, and the delta method's lifts, at Bonferroni's level."""
    table = pandas_table(frame)
    n, mean, tests = table.n.values, table.estimate.values, len(table) - 1
    variance = table.sd.values**2 / n
    columns = {}
    for name, scale, weight in (("diff", 1, 1), ("lift", mean[0], (mean / mean[0]) ** 2)):
        total = variance + weight * variance[0]
        freedom = total**2 / (variance**2 / (n - 1) + (weight * variance[0]) ** 2 / (n[0] - 1))
        estimate, error = (mean - mean[0]) / scale, np.sqrt(total) / scale
        half = -special.stdtrit(freedom, 0.025 / tests) * error
        columns |= {name: estimate, f"{name}_low": estimate - half, f"{name}_high": estimate + half}
        if name == "diff":
            columns["pvalue"] = (2 * tests * special.stdtr(freedom, -abs(estimate) / error)).clip(
                0, 1
            )
    return table.assign(**columns)


def controls():
    for n, groups in ((2300, 4), (700_000, 30), (10**6, 10**4)):
        frame = pd.DataFrame({"by": RNG.integers(groups, size=n), "x": RNG.gamma(9, size=n)})
        job = f"group_ci with a control, {n:,} rows, {groups:,} groups"
        call = partial(rci.group_ci, frame, "x", by="by", control=0, workers=1)
        agree = same_columns(0.3, "diff_low", "diff_high", first=1)
        yield Row(job, call, "pandas and Welch", partial(pandas_comparisons, frame), agree)


def other_tables():
    for n, groups in ((2300, 4), (400_000, 300)):
        frame = pd.DataFrame({"by": RNG.integers(groups, size=n), "x": RNG.gamma(9, size=n)})
        frame["unit"] = frame.by * n + RNG.integers(n // groups // 5, size=n)

        def each_group(interval, frame=frame):
            ends = [interval(rows) for _, rows in frame.groupby("by")]
            return pd.DataFrame(ends, columns=["low", "high"])

        def median(rows):
            return stats.quantile_test(rows.x.values).confidence_interval()

        def clustered(rows):
            options = {"cov_type": "cluster", "cov_kwds": {"groups": rows.unit.values}}
            return sm.OLS(rows.x.values, np.ones(len(rows))).fit(**options).conf_int()[0]

        size = f"{n:,} rows, {groups:,} groups"
        call = partial(rci.group_ci, frame, "x", by="by", statistic="median")
        peer = partial(each_group, median)
        yield Row(f"group_ci of medians, {size}", call, "quantile_test", peer, same_columns(0))
        call = partial(rci.group_ci, frame, "x", by="by", unit="unit")
        peer = partial(each_group, clustered)
        yield Row(f"group_ci with units, {size}", call, "OLS, cluster", peer, same_columns(0.2))
