"""What holds of every statistic, and users' functions."""

from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import robustci as rci
from robustci import methods, statistics
from robustci.methods import statistic_replicates
from tests.robustci.cases import AIR, assert_same

RNG = np.random.default_rng(0)
X = RNG.lognormal(size=120)
Y = X + RNG.gamma(3, size=120)
LABELS = X * RNG.lognormal(size=120) > 1.5
TIMES = RNG.integers(1, 4, size=120)


def gini(x):
    return np.abs(x[:, None] - x).mean() / (2 * x.mean())


def auc(labels, scores):
    return (
        stats.mannwhitneyu(scores[labels], scores[~labels]).statistic
        / labels.sum()
        / (~labels).sum()
    )


@dataclass(frozen=True)
class Case:
    statistic: object
    #: The same, from SciPy or from its definition.
    plain: object
    columns: tuple = (X,)
    #: How it follows a change of scale in its last column, and whether it follows a shift.
    power: int = 1
    shifts: bool = True

    @property
    def x(self):
        return self.columns if len(self.columns) > 1 else self.columns[0]

    def __call__(self, change=lambda column: column, **options):
        columns = (*self.columns[:-1], change(self.columns[-1]))
        return rci.statistic_ci(columns, self.statistic, **{"rng": 0, **options})


CASES = [
    Case("mean", np.mean),
    Case("median", lambda x: np.quantile(x, 0.5, method="inverted_cdf")),
    Case("p90", lambda x: np.quantile(x, 0.9, method="inverted_cdf")),
    Case("std", lambda x: x.std(ddof=1), shifts=False),
    Case("iqm", lambda x: stats.trim_mean(x, 0.25)),
    Case(statistics.TrimmedMean(0.11), lambda x: stats.trim_mean(x, 0.11)),
    Case(statistics.ExpectedShortfall(0.9), lambda x: np.sort(x)[-(x.size // 10) :].mean()),
    Case("gini", gini, power=0, shifts=False),
    Case("correlation", lambda x, y: stats.pearsonr(x, y).statistic, (X, Y), 0, False),
    Case("auc", auc, (LABELS, X), 0, False),
    Case("ratio", lambda x, y: x.mean() / y.mean(), (X, Y), -1, False),
]
every = pytest.mark.parametrize(
    "case", CASES, ids=lambda c: getattr(c.statistic, "name", c.statistic)
)


def test_every_statistic_is_enrolled():
    assert set(statistics.STATISTICS) <= {case.statistic for case in CASES}


@every
def test_the_estimate_is_the_usual_one_and_lies_inside(case):
    ci = case()
    assert ci.estimate == pytest.approx(case.plain(*case.columns), rel=1e-12)
    assert ci.low < ci.estimate < ci.high < np.inf
    assert ci.statistic == getattr(case.statistic, "name", case.statistic)
    wide = case(confidence_level=0.96)
    assert wide.low <= ci.low < ci.high <= wide.high


@every
@pytest.mark.parametrize("scale", [1e-150, 1e150])
def test_it_follows_the_scale_and_any_shift_that_it_should(case, scale):
    assert_same(np.array(tuple(case(lambda x: x * scale))) / scale**case.power, case())
    if case.statistic not in ("gini", "ratio"):
        assert_same(np.array(tuple(case(lambda x: x + 1e9))) - 1e9 * case.shifts, case(), 1e-5)


@every
def test_the_standard_error_is_near_the_jackknifes(case):
    statistic = statistics.as_statistic(case.statistic, [False] * len(case.columns))
    if statistic.smooth:
        columns = [column.astype(float) for column in case.columns]
        without = [
            statistic.population_value(*(np.delete(c, i) for c in columns)) for i in range(120)
        ]
        pseudo = 119 * (np.mean(without) - np.array(without))
        influence = statistic.influence(*columns)
        assert np.corrcoef(influence, pseudo)[0, 1] > 0.995
        assert influence.std() == pytest.approx(pseudo.std(), rel=0.04)


@every
def test_counts_give_the_result_of_the_repeated_values(case):
    repeated = tuple(np.repeat(column, TIMES) for column in case.columns)
    ci, expected = case(counts=TIMES), rci.statistic_ci(repeated, case.statistic)
    assert_same(ci, expected)
    assert (ci.n, ci.guarantee) == (TIMES.sum(), expected.guarantee)


@every
def test_weights_act_as_counts_on_the_estimate_and_their_scale_does_not_matter(case):
    ci = case(weights=TIMES)
    assert ci.estimate == pytest.approx(case(counts=TIMES).estimate, rel=0.01)
    assert (ci.guarantee, ci.design) == ("asymptotic", "rows with weights")
    assert_same(case(weights=TIMES * 1e300), ci)
    assert_same(
        case(weights=np.full(120, 7)),
        case(),
        0.2 if ci.method == "woodruff" else 1e-3 + 0.05 * (case.statistic == "ratio"),
    )


@every
def test_rows_that_repeat_within_a_unit_add_nothing(case):
    repeated = tuple(np.repeat(column, 5) for column in case.columns)
    ci = rci.statistic_ci(repeated, case.statistic, unit=np.arange(600) // 5)
    assert 0.75 < (ci.high - ci.low) / (case().high - case().low) < 1.25


@every
@pytest.mark.parametrize("kind", [methods.Percentile, methods.BCa, methods.BootstrapT])
@pytest.mark.parametrize("design", [{}, {"weights": TIMES, "unit": np.arange(120) // 2}], ids=len)
def test_the_bootstraps_serve_every_statistic_and_keep_their_draws(case, kind, design):
    ci, default = case(method=kind(199, keep_draws=True), **design), case(**design)
    assert ci.draws.shape == (199,)
    assert ci.estimate == pytest.approx(default.estimate)
    assert 0.3 < (ci.high - ci.low) / (default.high - default.low) < 2
    if kind is methods.Percentile:
        assert tuple(ci) == pytest.approx(np.sort(ci.draws)[[4, -5]])


@pytest.mark.parametrize("method", ["percentile", "BCa"])
@pytest.mark.parametrize("statistic", ["std", lambda x, axis: x.std(axis, ddof=1)])
def test_the_bootstraps_are_scipys(method, statistic):
    theirs = stats.bootstrap((Y,), lambda x, axis: x.std(axis, ddof=1), method=method, rng=0)
    assert_same(
        rci.statistic_ci(Y, statistic, method=method, rng=0), theirs.confidence_interval, 0.04
    )


@every
@pytest.mark.parametrize("n", [0, 1, 5])
def test_constant_data_are_unbounded_with_a_reason(case, n):
    ci = rci.statistic_ci(tuple(np.ones(n) for _ in case.columns), case.statistic)
    assert ci.reason
    assert ci.low < ci.high


@every
def test_columns_and_groups_get_what_they_would_get_alone(case):
    halves = tuple(column.reshape(2, 60).T for column in case.columns)
    together = rci.statistic_ci(halves, case.statistic)
    alone = rci.statistic_ci(tuple(column[60:] for column in case.columns), case.statistic)
    assert_same((together.low[1], together.high[1]), alone)
    table = dict(enumerate(case.columns)) | {"g": np.arange(120) // 60}
    row = rci.group_ci(table, list(table)[:-1], by="g", control=0, statistic=case.statistic).loc[1]
    assert_same((row.low, row.high), alone)
    first, second = (tuple(c[part] for c in case.columns) for part in (slice(60, None), slice(60)))
    if len(first) == 1:
        (first,), (second,) = first, second
    difference = rci.diff_ci(first, second, statistic=case.statistic)
    assert_same((row.diff_low, row.diff_high), difference)
    assert difference.estimate == pytest.approx(together.estimate[1] - together.estimate[0])
    assert (row.pvalue < 0.05) == (0 not in difference)
    assert_same(
        (row.lift_low + 1, row.lift_high + 1), rci.ratio_ci(first, second, statistic=case.statistic)
    )


@pytest.mark.parametrize("statistic", ["std", "median", "iqm", np.std])
@pytest.mark.parametrize("function", [rci.diff_ci, rci.ratio_ci])
def test_pairing_narrows_a_comparison_of_any_statistic(statistic, function):
    x, y = 1.2 * Y + 0.1 * X, Y
    paired, apart = (function(x, y, statistic=statistic, paired=p, rng=0) for p in (True, False))
    assert paired.estimate == pytest.approx(apart.estimate)
    assert paired.high - paired.low < 0.5 * (apart.high - apart.low)
    assert paired.low > (function is rci.ratio_ci)
    assert paired.pvalue < 0.05


@every
def test_the_compiled_jackknife_is_the_weighted_one(case):
    statistic = statistics.as_statistic(case.statistic, [False] * len(case.columns))
    if statistic.smooth:
        columns, p = [column.astype(float) for column in case.columns], TIMES / TIMES.sum()
        influence = np.zeros(120)
        estimate = statistic.jackknife(columns, p, influence)
        assert estimate == pytest.approx(statistic.value(*columns, weights=p), rel=1e-12)
        if case.statistic in ("gini", "correlation", "auc"):
            rests = [np.where(np.arange(120) == i, 0, p) / (1 - p[i]) for i in range(120)]
            without = np.array([statistic.value(*columns, weights=rest) for rest in rests])
            exact = (estimate - without) * (1 - p) / p
            np.testing.assert_allclose(influence - p @ influence, exact - p @ exact, atol=1e-9)


def test_a_trimmed_mean_by_t_is_tukey_and_mclaughlins():
    error = stats.mstats.winsorize(X, 0.25).std() * np.sqrt(120 / (60 * 59))
    ci = rci.statistic_ci(X, "iqm", method="t")
    assert ci.high - ci.estimate == pytest.approx(stats.t.isf(0.025, 59) * error)


@pytest.mark.parametrize(
    ("statistic", "population"),
    [
        ("iqm", np.array([0.0] * 16 + [1, 2, 3, 9])),
        ("gini", np.array([0.0] * 17 + [1, 2, 3])),
        (statistics.ExpectedShortfall(0.9), np.repeat([1.0, 2, 3, 4, 5], [1, 1, 2, 4, 12])),
    ],
)
def test_ties_and_zeros_are_bounded_and_covered(statistic, population):
    study = rci.assert_coverage(None, population, 50, statistic=statistic, replications=400)
    assert study.unbounded.item() < 0.01


def test_one_row_that_holds_a_columns_spread_does_not_make_a_correlation_precise():
    ci = rci.statistic_ci((abs(X - X.mean()) == abs(X - X.mean()).min(), X), "correlation")
    assert ci.high - ci.low > 2 * 1.96 / np.sqrt(120)


def test_scores_that_separate_the_labels_still_bound_the_auc():
    labels = np.arange(30) < 10
    ci = rci.statistic_ci((labels, -np.arange(30)), "auc")
    assert (ci.low, ci.high, ci.reason) == (pytest.approx(0.025**0.1), 1, None)


@pytest.mark.parametrize(
    ("statistic", "population", "n"),
    [
        ("std", stats.expon(), 40),
        ("gini", stats.lognorm(0.8), 30),
        ("iqm", stats.lognorm(1), 20),
        (statistics.ExpectedShortfall(0.9), stats.expon(), 60),
        ("median", stats.cauchy(), 15),
        ("correlation", (X, Y), 30),
        ("auc", (LABELS, X), 40),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_default_covers(statistic, population, n):
    study = rci.assert_coverage(None, population, n, statistic=statistic, replications=600)
    assert study.unbounded.item() == 0


def test_the_same_test_rejects_the_percentile_bootstrap_of_a_deviation():
    with pytest.raises(AssertionError, match="missed the std"):
        rci.assert_coverage(
            methods.Percentile(199), stats.expon(), 40, statistic="std", replications=600
        )


@pytest.mark.parametrize(
    ("statistic", "law", "truth"),
    [
        ("gini", stats.lognorm(1.5), 2 * stats.norm.cdf(1.5 / 2**0.5) - 1),
        (statistics.ExpectedShortfall(0.9), stats.pareto(3), 1.5 * 10 ** (1 / 3)),
        ("iqm", stats.expon(), 2 * (0.75 * (1 - np.log(0.75)) - 0.25 * (1 - np.log(0.25)))),
        ("std", stats.Normal(mu=1, sigma=3), 3),
        (np.median, stats.expon(), np.log(2)),
    ],
)
def test_true_values(statistic, law, truth):
    assert statistics.as_statistic(statistic).true_value(law) == pytest.approx(truth, rel=1e-5)


@pytest.mark.parametrize("statistic", [np.median, lambda x: np.quantile(x, 0.9), np.std])
def test_a_function_covers_even_if_it_is_a_step(statistic):
    method = methods.JackknifeBootstrap(199 if statistic in (np.median, np.std) else 79)
    rci.assert_coverage(method, stats.expon(), 41, statistic=statistic, replications=150)


def test_a_function_gets_copies_of_its_own_type_and_is_vectorised_by_axis():
    shapes = []

    def sorts(x, axis):
        shapes.append(x.shape)
        x.sort(axis)
        return x.mean(axis)

    x = X.copy()
    assert rci.statistic_ci(x, sorts, rng=0) == rci.statistic_ci(x, sorts, rng=0)
    assert np.array_equal(x, X)
    assert len(shapes) < 300
    ci = rci.statistic_ci((LABELS, X), lambda labels, x: x[labels].mean(), rng=0)
    assert ci.estimate == X[LABELS].mean()
    weighted = rci.statistic_ci(X, np.average, weights=TIMES, rng=0)
    assert_same(weighted, rci.mean_ci(X, weights=TIMES), 0.15)


def test_a_function_that_would_take_hours_is_refused_unless_the_resamples_are_named(monkeypatch):
    clock = SimpleNamespace(calls=0)
    clock.perf_counter = lambda: 10.0 * clock.calls
    monkeypatch.setattr(statistic_replicates, "time", clock)

    def slow(x):
        clock.calls += 1
        return x.mean()

    with pytest.raises(ValueError, match=r"1,999 resamples of the slow would take about \d"):
        rci.statistic_ci(X, slow)
    assert clock.calls < 10
    assert rci.statistic_ci(X, slow, method=methods.JackknifeBootstrap(999)).reason is None


def fails_on_ties(x):
    return 1 / int(np.diff(np.sort(x)).min() > 0)


@pytest.mark.parametrize(
    ("x", "statistic", "options", "message"),
    [
        (X, lambda x: np.nan, {}, "<lambda> returned nan"),
        (X, fails_on_ties, {}, "fails_on_ties raised ZeroDivisionError"),
        (X, lambda x: np.ma.masked, {}, "returned a masked value"),
        (X, lambda x: x[:2], {}, "not one number"),
        (X, lambda x: "a", {"method": "bca"}, "not one number"),
        (X, np.median, {"weights": TIMES}, "takes no weights"),
        (X, np.median, {"method": "t"}, "no guarantee"),
        (X, "variance", {}, "Choose from 'mean', 'median'"),
        (X, "p100", {}, "strictly between 0 and 1"),
        (X, statistics.Gini, {}, r"Call it: Gini\(\)"),
        (X - 1, "gini", {}, "not negative"),
        (X, "auc", {}, "in a tuple"),
        ((X, Y), "std", {}, "Pass one"),
        ((X, LABELS), "auc", {}, r"\(labels, scores\)"),
        ((X, Y[1:]), "correlation", {}, "equal shapes"),
        ((pd.Series(X), pd.Series(Y)[::-1]), "correlation", {}, "labels"),
        (AIR.astype("m8[s]"), np.std, {}, "unit"),
    ],
)
def test_bad_input_gets_an_error_and_never_a_number(x, statistic, options, message):
    with pytest.raises(ValueError, match=message):
        rci.statistic_ci(x, statistic, **options)


def test_only_a_statistic_with_the_unit_of_time_is_a_duration():
    waits = AIR.astype("m8[s]")
    assert rci.statistic_ci(waits, "median").estimate == np.timedelta64(85, "s")
    assert_same(rci.statistic_ci(waits, "gini"), rci.statistic_ci(AIR, "gini"))
