import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import robustci as rci
from tests.robustci.cases import AIR, discrete, samples

X = np.random.default_rng(0).lognormal(size=500)


@pytest.mark.parametrize("alternative", ["two-sided", "less", "greater"])
@given(samples(), st.sampled_from([0.01, 0.07, 0.1, 0.25, 0.5, 0.9, 0.95]))
def test_it_is_scipys_interval_and_numpys_estimate(alternative, x, q):
    ci = rci.quantile_ci(x, q, alternative=alternative)
    low, high = stats.quantile_test(x, p=q, alternative=alternative).confidence_interval()
    assert tuple(ci) == (-np.inf if np.isnan(low) else low, np.inf if np.isnan(high) else high)
    assert ci.estimate == np.quantile(x, q, method="inverted_cdf")
    assert ci.guarantee == "finite-sample"


@pytest.mark.parametrize("law", [stats.cauchy(), stats.poisson(1), discrete([0, 1], [0.9, 0.1])])
@pytest.mark.parametrize("statistic", ["median", "p90"])
def test_each_side_keeps_its_error_on_any_law(law, statistic):
    rci.assert_coverage(None, law, [6, 41], statistic=statistic, replications=1500, each_side=True)


def test_a_side_that_the_values_cannot_bound_gives_the_number_needed():
    ci = rci.quantile_ci(X[:50], 0.99)
    assert (np.isfinite(ci.low), ci.high) == (True, np.inf)
    assert "takes 368 values, and there are 50" in ci.reason
    assert rci.quantile_ci(X[:367], 0.99).high == np.inf
    assert rci.quantile_ci(X[:368], 0.99).high == X[:368].max()
    assert rci.quantile_ci(X[:50], 0.99, assume=rci.Bounded(0, 99)).high == 99
    assert "from below" in rci.quantile_ci(X[:50], 0.01).reason


def test_ties_may_give_one_point():
    assert tuple(rci.quantile_ci([3] * 40 + [1, 9])) == (3, 3)


def test_a_histogram_of_a_trillion_values():
    ci = rci.quantile_ci([10, 20, 50, 30], [0.5, 0.99], counts=[5e11, 4e11, 1e9, 9.9e10])
    assert (ci.low.tolist(), ci.high.tolist()) == ([10, 30], [20, 30])
    assert ci.n.tolist() == [10**12] * 2


def test_a_list_of_shares_adds_a_first_axis_with_labels():
    shares, matrix, alone = [0.5, 0.9], X.reshape(250, 2), rci.quantile_ci(X[1::2], 0.9)
    assert rci.quantile_ci(matrix, shares).high[1, 1] == alone.high
    assert rci.quantile_ci(pd.Series(X[1::2]), shares).high[0.9] == alone.high
    frame = rci.quantile_ci(pd.DataFrame(matrix, columns=["a", "b"]), shares)
    assert frame.to_frame().loc[(0.9, "b"), "high"] == alone.high
    array = rci.quantile_ci(xr.DataArray(matrix, dims=["row", "site"]), np.array(shares))
    assert array.high.sel(quantile=0.9, site=1) == alone.high
    assert "p99" in rci.quantile_ci(AIR, [0.5, 0.99]).reason


@pytest.mark.parametrize("q", [0, 1, 95, np.nan, "0.5", [], [0.5, 2]])
def test_bad_shares(q):
    with pytest.raises(ValueError, match=r"^q is"):
        rci.quantile_ci(X, q)


@pytest.mark.parametrize("q", [0.05, 0.5, 0.99])
def test_woodruffs_interval_for_independent_values_is_the_exact_one(q):
    assert tuple(rci.quantile_ci(X, q, method="woodruff")) == tuple(rci.quantile_ci(X, q))


def test_a_difference_of_quantiles_is_asymptotic_unless_the_method_is_named():
    x, y = X[:200] + 1, X[200:]
    ci, exact = (
        rci.diff_ci(x, y, statistic="median", method=m) for m in (None, "order-statistics")
    )
    assert (ci.guarantee, exact.guarantee) == ("asymptotic", "finite-sample")
    assert 0 < exact.low < ci.low < 1 < ci.high < exact.high
    looks = rci.diff_ci(x, y, statistic="median", planned_n=500)
    assert looks.low < ci.low < ci.high < looks.high
    assert "In x: To bound the p99" in rci.diff_ci(x, y, statistic="p99").reason


@pytest.mark.parametrize("method", [None, "order-statistics"])
def test_a_difference_of_tied_decimals_keeps_an_end_that_is_exactly_0(method):
    for high in np.arange(3, 21) / 10:
        x, y = np.repeat([0.2, high], [48, 52]), np.repeat([0.1, 0.2], [52, 48])
        y = y if method else np.repeat([0.1, 0.2, 0.3], [10, 80, 10])
        for pair in ((x, y), (y, x)):
            ci = rci.diff_ci(*pair, statistic="median", method=method)
            assert 0 in ci
            assert ci.pvalue > 0.05


def test_equal_weights_give_the_unweighted_estimate():
    x, shares = np.arange(100.0), np.arange(1, 100) / 100
    weighted = rci.quantile_ci(x, shares, weights=np.full(100, 0.3))
    np.testing.assert_array_equal(weighted.estimate, np.quantile(x, shares, method="inverted_cdf"))
