"""The default comparison, proportions and p-values."""

import pickle
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats

import robustci as rci
from tests.robustci.cases import AIR, CASES, assert_same, samples

RNG = np.random.default_rng(0)
X, Y = RNG.lognormal(size=40), RNG.lognormal(size=360)
SLEEP = (
    [0.7, -1.6, -0.2, -1.2, -0.1, 3.4, 3.7, 0.8, 0.0, 2.0],
    [1.9, 0.8, 1.1, 0.1, -0.1, 4.4, 5.5, 1.6, 4.6, 3.4],
)


def binary(ones, n):
    return (np.arange(n) < ones).astype(int)


def too_often(events, allowed):
    return (
        stats.binomtest(int(events.sum()), events.size, allowed, alternative="greater").pvalue
        < 1e-3
    )


def test_t_is_welchs_on_students_sleep_data():
    ci = rci.diff_ci(*SLEEP, method="t")
    assert tuple(ci) == pytest.approx((-3.365483, 0.205483), abs=1e-6)
    assert ci.pvalue == pytest.approx(0.07939, abs=1e-5)
    assert rci.diff_ci(*SLEEP, method="t", paired=True).pvalue == pytest.approx(0.002833, abs=1e-6)


@pytest.mark.filterwarnings("ignore:Precision loss")
@pytest.mark.parametrize("alternative", ["two-sided", "less", "greater"])
@pytest.mark.parametrize(
    ("x", "y"), [(X, Y), (AIR, X[:2]), (binary(15, 200), binary(0, 90)), (Y + 3, Y)]
)
def test_t_is_scipys_welch(x, y, alternative):
    ci = rci.diff_ci(x, y, method="t", alternative=alternative)
    welch = stats.ttest_ind(x, y, equal_var=False, alternative=alternative)
    np.testing.assert_allclose(tuple(ci), welch.confidence_interval(), rtol=1e-9)
    assert ci.pvalue == pytest.approx(welch.pvalue, rel=1e-7, abs=0)


@pytest.mark.parametrize(("x", "y"), [(X, Y), (3 * X, Y), (Y, X), (X, -Y), (AIR, X)])
def test_the_default_is_its_formula(x, y):
    welch = stats.ttest_ind(x, y, equal_var=False)
    q, (nx, ny), h = stats.t.isf(0.025, welch.df), (x.size, y.size), 1 / x.size + 1 / y.size
    residuals = np.append(x - x.mean(), y - y.mean())
    v, a, b = residuals.var(ddof=2), stats.sem(x) ** 2, stats.sem(y) ** 2
    alike = stats.skew(residuals) * (1 / nx**2 - 1 / ny**2) / h**1.5
    own = (stats.skew(x) * a**1.5 / nx**0.5 - stats.skew(y) * b**1.5 / ny**0.5) / (a + b) ** 1.5
    z = (a * nx - b * ny) / (v * np.sqrt((stats.kurtosis(residuals) + 2) * h))
    z_own = np.log(a * nx / b / ny) / np.sqrt(sum((stats.kurtosis(u) + 2) / u.size for u in (x, y)))
    w, w_own = ((t**2 / (t**2 + 4)) ** 2 for t in (z, z_own))
    s, ends = np.sqrt(a + b), []
    for side in (-1, 1):
        shared = np.clip(side * alike, 0, 0.4)
        skew = (1 - w) * shared + 1.3 * w_own * max(side * own, 0)
        error = s + max(np.sqrt((1 - w) * v * h) - s, 0) * shared / 0.4
        ends.append(x.mean() - y.mean() + side * (q + skew * (2 * q**2 + 1) / 6) * error)
    assert_same(rci.diff_ci(x, y), ends)


@given(samples(), samples(), st.sampled_from([0.3, -1e6]))
def test_shifting_one_arm_shifts_the_difference(x, y, shift):
    assert_same(
        np.array(tuple(rci.diff_ci(x + 7 + shift, y + 7))) - shift, rci.diff_ci(x + 7, y + 7), 1e-6
    )


def test_equal_arms_are_as_narrow_as_welchs():
    x, y = np.random.default_rng(1).lognormal(size=(2, 200, 1000))
    ours, welch = (np.median(np.subtract(*rci.diff_ci(x, y, method=m))) for m in (None, "t"))
    assert 1 <= ours / welch < 1.02


def test_a_small_arm_of_sparse_revenue_is_not_called_worse():
    rng = np.random.default_rng(2)
    x, y = (rng.lognormal(size=(n, 1500)) * (rng.random((n, 1500)) < 0.006) for n in (500, 4500))
    assert not too_often(rci.diff_ci(x, y).high < 0, 0.025)
    assert not too_often(rci.ratio_ci(x, y).high < 1, 0.025)
    assert too_often(rci.diff_ci(x, y, method="t").high < 0, 0.1)


@pytest.mark.parametrize("method", [None, "empirical-likelihood"])
def test_a_high_price_with_no_sale_yet_is_not_a_loser(method):
    ci = rci.diff_ci(np.zeros(200), 10 * binary(10, 200), method=method)
    assert tuple(ci) == (-np.inf, np.inf)
    assert ci.reason.startswith("In x: All 200 values are equal")
    method = method or "skew-adjusted"
    ci = rci.diff_ci(np.zeros(200), 10 * binary(10, 200), method=method, assume=rci.Bounded(0, 200))
    assert -1 < ci.low < 2 - 0.5 < ci.high < 4
    assert ci.pvalue > 0.05


def test_the_price_test_is_seldom_on_the_wrong_side():
    sales = np.random.default_rng(3).random((2, 200, 4000))
    assert not too_often(
        rci.diff_ci(200 * (sales[0] < 0.01), 10 * (sales[1] < 0.05)).high < 0, 0.025
    )


@pytest.mark.parametrize("kind", [int, float, np.float32])
def test_zeros_and_ones_are_a_proportion_whatever_their_type(kind):
    x = binary(19, 20)
    ci = rci.mean_ci(x.astype(kind))
    assert tuple(ci) == pytest.approx((0.751267, 0.998735), abs=1e-6)
    assert ci.guarantee == "asymptotic"
    assert_same(rci.diff_ci(x.astype(kind), binary(2, 9)), rci.diff_ci(x > 0, binary(2, 9) > 0))
    both = rci.mean_ci(np.column_stack([x, 2 * x]).astype(kind))
    assert both.high[0] == ci.high
    assert both.high[1] > 2


def test_one_success_in_a_million_is_a_proportion_and_near_misses_are_not():
    assert_same(rci.mean_ci(binary(1, 10**6)), rci.mean_ci(binary(1, 10**6) > 0))
    assert_same(rci.mean_ci(binary(10**6 - 1, 10**6)), rci.mean_ci(binary(10**6 - 1, 10**6) > 0))
    for x in (binary(1, 20) * 1e-12, binary(1, 20) + 1e-6, np.append(binary(1, 19), 0.01)):
        assert rci.mean_ci(x).low < 0


@pytest.mark.parametrize(
    ("x", "y", "ends"),
    [  # Newcombe (1998), Table II, method 6.
        ((56, 70), (48, 80), (0.0528, 0.3382)),
        ((9, 10), (3, 10), (0.1700, 0.8406)),
        ((6, 7), (2, 7), (0.0342, 0.8534)),
        ((0, 10), (0, 20), (-0.1658, 0.2844)),
        ((0, 10), (0, 10), (-0.2879, 0.2879)),
        ((10, 10), (0, 20), (0.7156, 1.0)),
    ],
)
def test_miettinen_and_nurminens_difference(x, y, ends):
    ci = rci.diff_ci(binary(*x) > 0, binary(*y) > 0)
    assert tuple(ci) == pytest.approx(ends, abs=1e-4)
    assert (ci.method, ci.guarantee) == ("score", "asymptotic")


def most_likely(log_likelihood, low, high):
    options = {"method": "bounded", "options": {"xatol": 1e-12}}
    return optimize.minimize_scalar(lambda p: -log_likelihood(p), bounds=(low, high), **options).x


def test_the_ends_of_a_ratio_of_proportions_solve_the_score_test():
    for r in rci.ratio_ci(binary(36, 80), binary(16, 80)):
        p = most_likely(
            lambda p, r=r: stats.binom.logpmf([36, 16], 80, [r * p, p]).sum(), 0, min(1, 1 / r)
        )
        variance = (r * p * (1 - r * p) + r * r * p * (1 - p)) / 80 * 160 / 159
        assert abs(0.45 - r * 0.2) / np.sqrt(variance) == pytest.approx(1.959964, rel=1e-6)
    ci = rci.ratio_ci(binary(15, 100), binary(0, 100))
    assert tuple(ci) == (pytest.approx(4.0, abs=0.05), np.inf)
    assert "denominator" in ci.reason
    assert_same(rci.ratio_ci(binary(0, 100), binary(15, 100)), (0, 1 / ci.low))


def test_the_ends_of_a_paired_difference_solve_tangos_test():
    x, y = np.repeat([[1, 1, 0, 0], [1, 0, 1, 0]], [20, 12, 2, 16], axis=1)
    for delta in rci.diff_ci(x, y, paired=True):
        p = most_likely(
            lambda p, d=delta: 12 * np.log(p + d) + 2 * np.log(p) + 36 * np.log(1 - 2 * p - d),
            0,
            (1 - delta) / 2,
        )
        z = (10 - 50 * delta) / np.sqrt(50 * (2 * p + delta * (1 - delta)))
        assert abs(z) == pytest.approx(1.959964, rel=1e-6)


@pytest.mark.parametrize("p", [0.004, 0.02, 0.06, 0.5, 0.97])
def test_each_side_of_a_score_test_keeps_near_its_error_with_unequal_arms(p):
    counts = stats.binom(900, p).ppf([1e-5, 1 - 1e-5]).astype(int)
    a, b = (k.ravel() for k in np.meshgrid(np.arange(101), np.arange(counts[0], counts[1] + 1)))
    ci = rci.diff_ci(np.arange(100)[:, None] < a, np.arange(900)[:, None] < b)
    chances = stats.binom.pmf(a, 100, p) * stats.binom.pmf(b, 900, p)
    assert max(chances @ (ci.low > 0), chances @ (ci.high < 0)) < 0.032


@pytest.mark.parametrize("scale", [1, True, 7.5])
def test_three_untied_pairs_prove_nothing(scale):
    x, y = binary(23, 100) * scale, binary(20, 100) * scale
    x, y = (x > 0, y > 0) if scale is True else (x, y)
    assert 0 in rci.diff_ci(x, y, paired=True)
    assert 0 in rci.diff_ci(binary(3, 100) * scale, np.zeros(100), paired=True)
    assert 1 in rci.ratio_ci(x, y, paired=True)
    assert 0 in rci.diff_ci(Y + binary(1, 360), Y, paired=True)


def test_a_handful_of_values_does_not_shorten_the_short_end():
    x = np.column_stack([5 * binary(k, 100) + 2 for k in (3, 10, 11)] * 3)
    shorter = rci.mean_ci(x).low > rci.mean_ci(x, method="t").low + 1e-12
    assert shorter.tolist() == [False, False, True] * 3


def test_an_unbounded_lift_has_a_reason_and_keeps_the_end_that_is_known():
    control = np.append([3.0, 40], np.zeros(98))
    table = {"v": np.append(X + 9, control), "g": ["b"] * 40 + ["a"] * 100}
    result = rci.group_ci(table, "v", by="g", control="a")
    assert 0 < result.lift_low["b"] < result.lift_high["b"] == np.inf
    assert result.attrs["reasons"] == {
        "b": f"The lift is unbounded. {rci.ratio_ci(X + 9, control).reason}"
    }
    control[5] = -1  # A mean that may be negative could give any ratio.
    assert tuple(rci.ratio_ci(X + 9, control)) == (-np.inf, np.inf)
    assert rci.ratio_ci(X + 9, control).pvalue > 0.05


def agrees(call, null, share=0.02):
    """The p-value is the error at which the interval just leaves out the null."""
    p = call().pvalue
    assert (p < 0.05) == (null not in call())
    if 2e-3 < p < 0.4:
        assert null in call(confidence_level=1 - p * (1 - share))
        assert null not in call(confidence_level=1 - p * (1 + share))
    return p


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
@pytest.mark.parametrize("paired", [False, True])
def test_every_methods_pvalue_agrees_with_its_interval(case, paired):
    if paired and case.name in ("sign-flip", "corrected-bootstrap"):
        return  # Symmetry does not carry over to differences, which another test checks.
    x, y = np.random.default_rng(4).gamma(4, size=(2, 150))
    options = {"assume": case.assume(0, 1), "method": case.name, "paired": paired, "rng": 0}
    if not case.nested:
        assert np.isnan(rci.diff_ci(x, y, **options).pvalue)
        return
    options["assume"] = case.assume(0, 0.4)
    shift = -1.05 * rci.diff_ci(x, y, **options).low
    x, y = x - 4 + shift / 2, y - 4 - shift / 2
    p = agrees(lambda **level: rci.diff_ci(x, y, **options, **level), 0, 0.05)
    assert 2e-3 < p < 0.4


@pytest.mark.parametrize("alternative", ["two-sided", "greater", "less"])
@pytest.mark.parametrize("paired", [False, True])
@pytest.mark.parametrize("looks", [{}, {"sequential": True}, {"planned_n": 700}], ids=str)
@given(st.integers(0, 1000), st.booleans(), st.sampled_from([0.8, 1.0, 1.3, 1.6]))
def test_the_defaults_pvalue_agrees_with_its_interval(alternative, paired, looks, seed, ones, lift):
    rng = np.random.default_rng(seed)
    x, y = lift * rng.exponential(size=300), rng.exponential(size=300 if paired else 900)
    x, y = (x > 2, y > 2) if ones else (x, y)
    options = {"alternative": alternative, "paired": paired, **looks}
    for function, null in ((rci.diff_ci, 0), (rci.ratio_ci, 1)):
        agrees(lambda f=function, **level: f(x, y, **options, **level), null, 1e-4)


def test_pvalues_keep_their_labels_and_outlive_the_data():
    x = pd.DataFrame({"a": X, "b": X + 1})
    assert rci.diff_ci(x, Y).pvalue["b"] == pytest.approx(rci.diff_ci(X + 1, Y).pvalue)
    assert rci.diff_ci(x, Y).to_frame().pvalue["a"] == pytest.approx(rci.diff_ci(X, Y).pvalue)
    assert rci.mean_ci(X).pvalue is None
    values, options = X + 0.5, {"method": "percentile", "rng": 0}
    expected, ci = rci.diff_ci(values, Y, **options).pvalue, rci.diff_ci(values, Y, **options)
    values[:] = 0
    assert pickle.loads(pickle.dumps(ci)).pvalue == expected


@pytest.mark.parametrize("assume", [None, rci.Bounded(0, 40)])
def test_a_tables_pvalues_are_adjusted_as_its_intervals_are(assume):
    groups = np.arange(3000) % 6
    table = {"v": np.random.default_rng(5).gamma(4, size=3000) + 0.1 * groups**2, "g": groups}
    alone, together = (
        rci.group_ci(table, "v", by="g", control=0, assume=assume, simultaneous=s).iloc[1:]
        for s in (False, True)
    )
    for result in (alone, together):
        assert ((result.pvalue < 0.05) == (result.diff_low > 0)).all()
        assert 0 < (result.pvalue < 0.05).sum() < 5
    small = alone.pvalue > 1e-9
    np.testing.assert_allclose(
        together.pvalue[small], (5 * alone.pvalue[small]).clip(upper=1), 1e-6
    )


def test_rare_large_sales_against_frequent_small_ones():
    rng = np.random.default_rng(0)
    x, y = (value * (rng.random((400, 4000)) < p) for value, p in ((200, 0.02), (10, 0.38)))
    assert np.mean(rci.diff_ci(x, y).high < 4 - 3.8) < 0.035


@pytest.mark.parametrize("options", [{"assume": rci.Bounded(0, 9)}, {"method": "bca", "rng": 0}])
def test_an_empty_group_leaves_the_others_their_pvalues(options):
    data = {"v": [1, 5, 2, 7, 3, 4, 9, 8, None], "g": list("aaaabbbbc")}
    table = rci.group_ci(data, "v", by="g", control="a", nan_policy="omit", **options)
    assert table.pvalue.notna().tolist() == [False, True, False]


def test_a_paired_ratio_over_nothing_has_no_evidence():
    assert rci.ratio_ci([1, 2, 3], [0, 0, 0], paired=True).pvalue == 1


@pytest.mark.parametrize("paired", [True, False])
def test_each_column_is_at_its_own_look(paired):
    x, y = np.random.default_rng(0).normal(size=(2, 400, 2))
    x[100:, 1] = np.nan
    options = {"paired": paired, "planned_n": 400 * (2 - paired), "nan_policy": "omit"}
    both = rci.diff_ci(x, y, **options)
    for j in range(2):
        assert_same(rci.diff_ci(x[:, j], y[:, j], **options), (both.low[j], both.high[j]))


def test_a_ratios_pvalue_is_the_same_at_every_level():
    x, y = [-1, -3, 2, -2, -4, 1, -2], [0, 0, 9, 0, 0, 1, 0]
    pvalues = [rci.ratio_ci(x, y, confidence_level=level).pvalue for level in (0.5, 0.9, 0.99)]
    np.testing.assert_allclose(pvalues, pvalues[0], rtol=1e-6)


def test_a_guaranteed_ratio_over_no_events_keeps_its_low_end():
    low, high = rci.ratio_ci(binary(15, 100), binary(0, 100), assume=rci.Bounded(0, 1))
    ends = stats.beta.ppf(0.025, 15, 86), stats.beta.isf(0.025, 1, 100)
    assert 1 < low <= ends[0] / ends[1] * (1 + 1e-9)
    assert high == np.inf


def test_a_ratio_of_zeros_is_never_a_point():
    ci = rci.ratio_ci([0, 0, 0], [5, 6, 7], method="t")
    assert tuple(ci) == (-np.inf, np.inf)
    assert "equal" in ci.reason


def test_a_reason_names_the_true_cause():
    assert "every look" in rci.ratio_ci([5, 6, 7, 5], [5, 6, 7, 8], planned_n=10**6).reason
    assert "larger units" in rci.diff_ci([1.7e308, -1e308, 1e308], [1, 2, 3]).reason


@pytest.mark.parametrize("kind", [int, Decimal])
def test_large_exact_numbers_are_subtracted_before_rounding(kind):
    x, y = [1, 5, 9, 3], [0, 2, 1, 3]
    assert_same(rci.diff_ci(*([kind(10**18 + i) for i in v] for v in (x, y))), rci.diff_ci(x, y))


def test_long_durations_in_a_list_are_subtracted_before_rounding():
    x, y = ([np.timedelta64(10**18 + i, "ns") for i in v] for v in ([1, 5, 9, 3], [0, 2, 1, 3]))
    assert rci.diff_ci(x, y).estimate == np.timedelta64(3, "ns")


def test_a_group_of_huge_integers_does_not_round_the_others():
    data = {"v": [10**18, 10**18 + 5, 10**18 + 9, 1, 2, 4, 2, 3, 9], "g": list("aaabbbccc")}
    assert rci.group_ci(data, "v", by="g", control="b")["diff"]["c"] == pytest.approx(7 / 3)


def test_plain_numbers_do_not_borrow_a_durations_unit():
    with pytest.raises(TypeError, match="timedelta64"):
        rci.mean_ci([np.timedelta64(1, "s"), 5, 7])


@pytest.mark.parametrize("sign", [1, -1])
def test_values_of_one_sign_give_a_ratio_of_one_sign(sign):
    rng = np.random.default_rng(0)
    x, y = sign * np.append(rng.random(29), 300), rng.random(300)
    assert min(sign * end for end in rci.ratio_ci(x, y)) == 0
    assert min(sign * end for end in rci.ratio_ci(x, y, method="t")) < 0
    assert min(sign * end for end in rci.ratio_ci(np.append(x, -sign), y)) < 0


@pytest.mark.parametrize("call", [rci.diff_ci, rci.ratio_ci])
@pytest.mark.parametrize(
    "options",
    [{}, {"method": "t"}, {"statistic": "gini"}, {"unit": np.arange(90) // 3}, {"planned_n": 90}],
    ids=str,
)
def test_a_paired_interval_at_the_level_of_its_pvalue_just_reaches_the_null(call, options):
    x, y = Y[:180].reshape(90, 2) ** 1.5 + 1, Y[180:].reshape(90, 2) + 1
    values = x.copy()
    ci = call(values, y, paired=True, **options)
    values[:] = 0  # The p-values are computed later.
    for j, p in enumerate(ci.pvalue):
        ends = call(x[:, j], y[:, j], paired=True, confidence_level=1 - p, **options)
        assert min(abs(end - (call is rci.ratio_ci)) for end in ends) < 1e-6


def test_yes_or_no_pairs_get_mcnemars_pvalue():
    x, y = np.repeat([[1, 0, 1, 0], [0, 1, 1, 0]], [12, 4, 30, 54], axis=1)
    assert rci.diff_ci(x, y, paired=True).pvalue == pytest.approx(stats.chi2.sf(8**2 / 16, 1))


@pytest.mark.parametrize("call", [rci.diff_ci, rci.ratio_ci])
@pytest.mark.parametrize("orders", ["CC", "CF", "FF"])
def test_paired_columns_agree_in_every_layout(call, orders):
    x, y = map(np.asarray, Y.reshape(2, 18, 10), [float] * 2, orders)
    many = call(x, y, paired=True)
    each = [call(a, b, paired=True) for a, b in zip(x.T, y.T, strict=True)]
    np.testing.assert_allclose(
        [*many, many.pvalue], np.transpose([[*ci, ci.pvalue] for ci in each]), 1e-9
    )


@pytest.mark.parametrize("call", [rci.diff_ci, rci.ratio_ci])
@pytest.mark.parametrize("ones", [(0, 0), (0, 9), (40, 20_000), (15_000, 3)])
@pytest.mark.parametrize("options", [{}, {"planned_n": 50_000}], ids=str)
def test_long_booleans_give_what_any_others_do(call, ones, options):
    x, y = binary(ones[0], 15_000) == 1, binary(ones[1], 20_000) == 1
    ours, expected = call(pd.Series(x), y, **options), call(x.tolist(), y.tolist(), **options)
    assert repr(ours) == repr(expected)
    assert [*ours, ours.pvalue] == pytest.approx([*expected, expected.pvalue], rel=1e-9)


@pytest.mark.parametrize(
    ("x", "y", "options"),
    [
        ([3.12, 2.87, 1.45, 2.31, 2.9], [1.4, 0.85, 0.96, 1.0, 1.58], {"paired": True}),
        ([0, 0, 0, 0, 0, 0, -2.465, 0], [1.145, 0.858, 1.353, 1.129], {}),
        ([5, 6, 7, 8, 9, 6, 7, 8], [0, 0, 0, 0, 0, 0, 1, 3], {}),
        ([3, 5, 4, 6, 5, 4, 7, 3], [0] * 8, {"method": "t"}),
        ([0] * 8, [3, 5, 4, 6, 5, 4, 7, 3], {"method": "t"}),
        (X[:10] + 1, X[:10], {"statistic": "median", "counts": np.full((2, 10), 3.0)}),
    ],
)
def test_an_awkward_ratio_has_one_pvalue_whatever_the_level_or_later_changes(x, y, options):
    pvalues = []
    for level in (0.8, 0.95, 0.96, 0.99, 0.9999):
        ours, theirs = np.array(x, float), np.array(y, float)
        counts = {"counts": list(options["counts"].copy())} if "counts" in options else {}
        ci = rci.ratio_ci(ours, theirs, confidence_level=level, **options | counts)
        for array in (ours, theirs, *counts.get("counts", ())):
            array[:3] -= 2
        assert (ci.pvalue < 1 - level) == (1 not in ci)
        pvalues.append(ci.pvalue)
    np.testing.assert_allclose(pvalues, pvalues[0], rtol=1e-3)


def test_a_paired_ratio_of_the_largest_floats():
    x, y = np.tile([1.5, -1, 1, 1.7], 5), Y[:20] + 1
    expected = np.array(tuple(rci.ratio_ci(x, y, paired=True)))
    assert tuple(rci.ratio_ci(x * 1e308, y * 1e10, paired=True)) == pytest.approx(expected * 1e298)
