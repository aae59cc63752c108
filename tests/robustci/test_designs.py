"""Weights, counts, strata and units."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.api as sm
import xarray as xr
from scipy import stats

import robustci as rci
from tests.robustci.cases import CASES, assert_same

RNG = np.random.default_rng(0)
X, W = RNG.lognormal(size=(2, 90))
UNITS = np.arange(90) // 3
STRATA = np.array(["north", "south", "east"])[UNITS % 3]


def error_of(ci, freedom):
    return (ci.high - ci.low) / 2 / stats.t.isf(0.025, freedom)


def test_a_weighted_mean_is_statsmodels_with_the_jackknifes_error():
    fit, ci = sm.WLS(X, np.ones(90), W).fit(cov_type="HC3"), rci.mean_ci(X, weights=W, method="t")
    assert ci.estimate == pytest.approx(fit.params[0], rel=1e-13)
    assert error_of(ci, W.sum() ** 2 / (W @ W)) == pytest.approx(
        fit.bse[0] * np.sqrt(89 / 90), rel=1e-3
    )


def test_equal_units_have_statsmodels_clustered_error():
    fit = sm.OLS(X, np.ones(90)).fit(cov_type="cluster", cov_kwds={"groups": UNITS})
    assert error_of(rci.mean_ci(X, unit=UNITS, method="t"), 29) == pytest.approx(fit.bse[0])


def test_strata_have_the_textbook_error():
    variance = sum(X[name == STRATA].var(ddof=1) / 30 for name in set(STRATA)) / 9
    assert error_of(rci.mean_ci(X, strata=STRATA, method="t"), 87) == pytest.approx(variance**0.5)


def test_all_three_together_are_the_stratified_jackknife():
    def without(unit):
        others = np.where(STRATA[unit == UNITS][0] == STRATA, 10 / 9, 1)
        return np.average(X, weights=W * others * (unit != UNITS))

    ci = rci.mean_ci(X, weights=W, unit=UNITS, strata=STRATA, method="t")
    error = np.sqrt(0.9 * 30 * np.var([*map(without, range(30))]))
    assert error_of(ci, min(27, W.sum() ** 2 / (W @ W))) == pytest.approx(error)
    assert "mean of rows with weights and units and strata" in str(ci)


@pytest.mark.parametrize("units", [None, UNITS])
def test_a_subpopulation_has_the_textbook_error(units):
    """Each unit outside it counts as an error of 0 in its stratum."""
    rng = np.random.default_rng(5)
    strata = np.repeat(np.arange(3), 2_000)
    units = None if units is None else np.arange(6_000) // 2
    ids = np.arange(6_000) if units is None else units
    x = 10.0 * strata + rng.normal(size=6_000)
    inside = (rng.random(6_000) < np.array([1, 0.5, 0.1])[strata])[ids * (6_000 // (ids[-1] + 1))]
    errors = pd.Series(inside * (x - x[inside].mean()) / inside.sum()).groupby([strata, ids]).sum()
    expected = errors.groupby(level=0).apply(lambda z: len(z) * z.var()).sum() ** 0.5
    design = {"strata": strata, "unit": units, "method": "t"}
    for ci in (
        rci.mean_ci(x, weights=inside * 1.0, **design),
        rci.mean_ci(np.where(inside, x, np.nan), nan_policy="omit", **design),
    ):
        assert error_of(ci, 2_000) == pytest.approx(expected, rel=0.01)


def test_groups_that_share_strata_keep_their_level():
    rng, covered = np.random.default_rng(6), np.zeros(3)
    strata = np.repeat(np.arange(4), 50)
    for _ in range(200):
        x, group = 5.0 * strata + rng.normal(size=200), rng.integers(2, size=200)
        row = rci.group_ci({"x": x, "g": group, "s": strata}, "x", by="g", control=0, strata="s")
        drawn = rci.mean_ci(
            x, weights=group, strata=strata, method=rci.methods.Percentile(399), rng=0
        )
        row = row.loc[1]
        covered += [row.low < 7.5 < row.high, row.diff_low < 0 < row.diff_high, 7.5 in drawn]
    assert stats.binomtest(int(covered.min()), 200, 0.95, "less").pvalue > 0.001


def test_resampling_strata_of_two_keeps_their_variance():
    pairs, method = np.arange(90) // 2, rci.methods.Percentile(3999, keep_draws=True)
    draws = rci.mean_ci(X, strata=pairs, method=method, rng=0).draws
    assert draws.std() == pytest.approx(
        error_of(rci.mean_ci(X, strata=pairs, method="t"), 45), 0.04
    )
    assert rci.statistic_ci(X, np.std, strata=pairs, rng=0).reason is None


def test_very_uneven_weights_are_covered():
    def uneven(rng, n):
        return {"x": rng.normal(size=n), "weights": rng.lognormal(0, 2, n)}

    study = rci.coverage_study(rci.Sampler(uneven, 0), sizes=20, replications=1500, rng=0)
    assert study.coverage_high.item() > 0.94


@pytest.mark.parametrize("wrap", [list, pd.Series, pl.Series, xr.DataArray, np.ma.array])
@pytest.mark.parametrize(
    ("name", "values"), [("weights", W), ("counts", UNITS), ("unit", UNITS), ("strata", STRATA)]
)
def test_keywords_come_in_any_container(wrap, name, values):
    assert_same(rci.mean_ci(wrap(X), **{name: wrap(values)}), rci.mean_ci(X, **{name: values}))
    with pytest.raises(ValueError, match=r"is nan|rows have no"):
        rci.mean_ci(wrap(X), **{name: np.ma.array(values, mask=np.arange(90) == 3)})


def test_weights_along_another_dimension_are_refused():
    x, w = (xr.DataArray(v[:81].reshape(9, 9), dims=["row", "column"]) for v in (X, W))
    for weights in (w.T, w[0]):
        with pytest.raises(ValueError, match="weights runs along 'column'"):
            rci.mean_ci(x, weights=weights, dim="row")


def survey(rng, n):
    """Large values are sampled less often, in households whose values are alike."""
    size = rng.exponential(size=n)
    household = np.arange(2 * n) // 2
    x = (size + rng.normal(size=n))[household] + rng.normal(size=2 * n)
    return {"x": x, "weights": (0.5 + size)[household], "unit": household}


def test_a_survey_is_covered_and_is_not_if_its_design_is_ignored():
    population = rci.Sampler(survey, truth=2.5 / 1.5)
    rci.assert_coverage(None, population, 60, replications=500)
    with pytest.raises(AssertionError, match="missed the mean of 'survey'"):
        rci.assert_coverage(
            lambda x, weights, unit: rci.mean_ci(x), population, 60, replications=500
        )


def test_a_weighted_quantile_of_households_is_covered():
    large = survey(np.random.default_rng(1), 400_000)
    truth = np.quantile(large["x"], 0.8, weights=large["weights"], method="inverted_cdf")
    rci.assert_coverage(None, rci.Sampler(survey, truth), 80, statistic="p80", replications=400)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_counts_keep_every_methods_guarantee(case):
    stars, counts = np.array([1, 2, 3, 4, 5]), [9, 0, 14, 31, 66]
    ci, expected = case(stars, counts=counts), case(np.repeat(stars, counts))
    assert_same(ci, expected)
    assert (ci.n, ci.guarantee) == (120, case.guarantee)


def test_huge_counts_take_no_memory():
    ci = rci.mean_ci([1e9 + 1, 1e9 + 3], counts=[3e12, 1e12])
    assert ci.high - ci.estimate == pytest.approx(1.96 * np.sqrt(0.75 / 4e12), rel=0.3)
    exact = rci.mean_ci([True, False], counts=[30, 10**10])
    assert tuple(exact) == pytest.approx(stats.binomtest(30, 10**10 + 30).proportion_ci(), rel=1e-3)
    assert_same(rci.mean_ci([1, 0], counts=[30, 10**10]), exact)
    assert_same(rci.mean_ci([5, 0], counts=[3, 97]), rci.mean_ci([5] * 3 + [0] * 97))
    with pytest.raises(ValueError, match="Any counts will do for"):
        rci.mean_ci([1, 2], counts=[1e12, 1e12], method="empirical-likelihood")


def test_a_row_of_no_weight_or_no_value_is_left_out():
    expected = rci.mean_ci(X[2:], weights=W[2:], unit=UNITS[2:])
    x, w = np.append([np.nan, 1e9], X[2:]), np.append([np.nan, 0], W[2:])
    assert rci.mean_ci(x, weights=w, unit=UNITS, nan_policy="omit") == expected


def test_keywords_serve_every_column_and_keep_labels():
    frame = pd.DataFrame({"a": X, "b": X**2})
    alone = rci.mean_ci(X**2, weights=W, unit=UNITS)
    assert rci.mean_ci(frame, weights=pd.Series(W), unit=UNITS).high["b"] == pytest.approx(
        alone.high
    )
    both = np.column_stack([1 / W, W]).T
    array = xr.DataArray(frame.values.T, dims=["column", "row"])
    ci = rci.mean_ci(array, dim="row", weights=both, unit=UNITS)
    assert ci.high[1] == pytest.approx(alone.high)


def test_a_table_takes_the_keywords_as_names():
    table = {"x": X, "w": W, "u": UNITS, "s": UNITS // 5, "g": UNITS // 15}
    names = {"weights": "w", "unit": "u", "strata": "s"}
    row = rci.group_ci(table, "x", by="g", control=0, **names).loc[1]
    assert_same(
        (row.low, row.high), rci.mean_ci(X[45:], **{k: table[v][45:] for k, v in names.items()})
    )
    pairs = {key: (table[name][45:], table[name][:45]) for key, name in names.items()}
    assert_same((row.diff_low, row.diff_high), rci.diff_ci(X[45:], X[:45], **pairs))


@pytest.mark.parametrize("statistic", ["mean", "std", "median"])
@pytest.mark.parametrize("ones", [False, True])
def test_models_on_the_same_items_are_compared_as_pairs(statistic, ones):
    a, b = X, 1.1 * X + 0.2 * W
    if ones and statistic == "mean":
        a, b = a > 1, b > 1
    order = RNG.permutation(180)
    table = {
        "score": np.append(a, b),
        "model": np.repeat(["a", "b"], 90),
        "item": np.arange(180) % 90,
    }
    table = {name: column[order] for name, column in table.items()}
    options = {"statistic": statistic, "rng": 0}
    row = rci.group_ci(table, "score", by="model", control="a", unit="item", **options).loc["b"]
    ci = rci.diff_ci(b, a, paired=True, **options)
    assert_same((row.diff_low, row.diff_high), ci)
    assert (row.pvalue, row.diff_guarantee) == (pytest.approx(ci.pvalue), "asymptotic")
    assert_same((row.lift_low + 1, row.lift_high + 1), rci.ratio_ci(b, a, paired=True, **options))


def test_units_that_are_partly_shared_cover_and_gain_from_it():
    rng, misses, widths = np.random.default_rng(2), 0, []
    ours, theirs = np.arange(80) // 2, 4 + np.arange(40)
    for _ in range(300):
        difficulty = 3 * rng.normal(size=44)
        x, y = (difficulty[units] + rng.normal(size=units.size) for units in (ours, theirs))
        ci, apart = (rci.diff_ci(x, y, unit=(ours, theirs + gap)) for gap in (0, 100))
        misses += 0 not in ci
        widths.append((ci.high - ci.low) / (apart.high - apart.low))
    assert stats.binomtest(misses, 300, 0.05).pvalue > 0.001
    assert np.median(widths) < 0.5


def test_data_along_sorted_dates_are_a_series_unless_more_is_said():
    days = pd.date_range("2020", periods=90)
    series, serial = pd.Series(X, days), rci.mean_ci(X, serial=True)
    for x in (series, series.to_period(), pd.Series(X, days.date), xr.DataArray(X, {"day": days})):
        assert_same(rci.mean_ci(x), serial)
    assert_same([end["a"] for end in rci.mean_ci(series.to_frame("a"))], serial)
    assert rci.quantile_ci(series).design == rci.statistic_ci(series, "std").design == "a series"
    for options in (
        {"serial": False},
        {"method": "t"},
        {"assume": rci.Symmetric()},
        {"counts": UNITS},
    ):
        assert rci.mean_ci(series, **options).design is None
    assert rci.mean_ci(series.sample(frac=1, random_state=0)).design is None


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"weights": -W}, r"weights\[0\] is -"),
        ({"weights": np.append(W[1:], np.nan)}, r"weights\[89\] is nan"),
        ({"weights": np.append(W[1:], np.nan), "nan_policy": "omit"}, r"weights\[89\] is nan"),
        ({"weights": W * np.inf}, "finite"),
        ({"weights": 0 * W}, "All the weights are 0"),
        ({"weights": W[1:]}, "one for each value"),
        ({"weights": "w"}, "Pass the column"),
        ({"weights": pd.Series(W)[::-1]}, "labels of x and weights differ"),
        ({"unit": pd.Series(UNITS)[::-1]}, "labels of x and unit differ"),
        ({"counts": W}, "pass weights"),
        ({"counts": -UNITS}, "0 or more"),
        ({"strata": np.arange(90) // 89}, "Stratum 1 has one row"),
        ({"strata": UNITS // 29, "unit": UNITS}, "Stratum 1 has one unit"),
        ({"strata": np.arange(90) % 2, "unit": UNITS}, "in two strata"),
        ({"unit": [None, *UNITS[1:]]}, "1 rows have no 'unit'"),
        ({"serial": True, "weights": W}, "A series takes no weights"),
        ({"serial": "False"}, "True or False"),
        ({"weights": W, "method": "gaffke", "assume": rci.Bounded(0, 99)}, "no guarantee"),
        ({"serial": True, "method": "sign-flip", "assume": rci.Symmetric()}, "no guarantee"),
        ({"serial": True, "method": "empirical-likelihood"}, "no guarantee"),
    ],
)
def test_bad_designs(options, message):
    with pytest.raises(ValueError, match=message):
        rci.mean_ci(pd.Series(X), **options)


@pytest.mark.parametrize(
    "design", [{"weights": W}, {"unit": UNITS}, {"strata": STRATA}, {"serial": True}]
)
def test_no_design_inherits_a_guarantee(design):
    assert rci.mean_ci(X > 1, **design).guarantee == "asymptotic"
    assert rci.mean_ci(X, assume=rci.Bounded(0, 99), **design).guarantee == "asymptotic"
    assert rci.quantile_ci(X, **design).guarantee == "asymptotic"
    assert (
        rci.diff_ci(X, W, paired=True, assume=rci.Bounded(0, 99), **design).guarantee
        == "asymptotic"
    )
    with pytest.raises(ValueError, match="no guarantee"):
        rci.quantile_ci(X, method="order-statistics", **design)


@pytest.mark.parametrize(("missing", "other"), [([3], None), ([3, 55], None), ([], 4)])
def test_shared_units_ignore_strata_that_are_partial_or_unlike(missing, other):
    units, (x, y) = np.arange(40), (both := np.random.default_rng(0).normal(size=(2, 40)))
    both.flat[missing] = np.nan
    strata = units // 10, units // 10 if other is None else units % other
    options = {"unit": (units, units), "weights": (1 + units,) * 2, "nan_policy": "omit"}
    assert_same(rci.diff_ci(x, y, strata=strata, **options), rci.diff_ci(x, y, **options))
    assert_same(rci.diff_ci(y, x, strata=strata[::-1], **options), rci.diff_ci(y, x, **options))


@pytest.mark.parametrize("counts", [[1, 2, 300, 7], [1, 3, 300, 7], [150, 4, 1, 5], [2, 1, 3, 1]])
def test_counts_know_when_all_but_a_handful_are_equal(counts):
    values = [0.0, 90, 0, 2.5]
    assert_same(rci.mean_ci(values, counts=counts), rci.mean_ci(np.repeat(values, counts)))
