"""Each finite-sample method keeps each side's error, on laws chosen to strain it."""

import itertools
import math

import numpy as np
import pytest
from scipy import stats

import robustci as rci
from robustci import methods
from tests.robustci.cases import CASES, discrete

SIGNS = discrete([-1, 1], [0.5, 0.5])
RARE = discrete([0, 1], [0.97, 0.03])
SPIKES = discrete([-30, -1, 1, 30], [0.02, 0.48, 0.48, 0.02])
THIRDS = np.array([0.1, 0.4, 0.7])
PARETO = stats.pareto(1.6)
SYMMETRIC, UNIT = rci.Symmetric(), rci.Bounded(0, 1)
FLIP = methods.SignFlip(n_resamples=199)


def tight_weibull(law, shape):
    return rci.SubWeibull(shape, rci.bounds.subweibull_norm(law, shape))


def tight_moment(law, order, central=True):
    centre = law.mean() * central
    return rci.FiniteMoment(order, law.expect(lambda x: np.abs(x - centre) ** order), central)


def corrected(form):
    return methods.CorrectedBootstrap(n_resamples=199, form=form)


STRAINS = [
    (FLIP, stats.norm(), SYMMETRIC, [4, 7, 10, 70]),
    (FLIP, stats.t(1.2), SYMMETRIC, [10]),
    (FLIP, SIGNS, SYMMETRIC, [6, 20]),
    (FLIP, THIRDS, SYMMETRIC, [7, 12]),
    (methods.SignFlip(n_resamples=19), SPIKES, SYMMETRIC, [5, 30]),
    (corrected("exact"), stats.norm(), (SYMMETRIC, rci.SubGaussian(1)), [1, 10, 200]),
    (corrected("exact"), SPIKES, (SYMMETRIC, tight_weibull(SPIKES, 0.5)), [10]),
    (corrected("paper"), SIGNS, (SYMMETRIC, rci.Bounded(-1, 1)), [3, 200]),
    ("sub-weibull", RARE, tight_weibull(RARE, 0.5), [1, 5, 300]),
    ("sub-weibull", SIGNS, tight_weibull(SIGNS, 2), [2, 10, 300]),
    ("sub-weibull", stats.expon(), tight_weibull(stats.expon(), 1), [1, 30]),
    ("hoeffding", SIGNS, rci.Bounded(-1, 1), [1, 5, 100]),
    ("hoeffding", stats.norm(), rci.SubGaussian(1), [1, 100]),
    ("empirical-bernstein", RARE, UNIT, [1, 2, 30, 500]),
    ("gaffke", RARE, UNIT, [1, 20, 150]),
    ("gaffke", stats.beta(0.1, 2), UNIT, [3, 20, 120]),
    ("gaffke", discrete([1, 4, 5], [0.02, 0.3, 0.68]), rci.Bounded(1, 5), [10, 120]),
    ("catoni", PARETO, tight_moment(PARETO, 1.4), [1, 10, 200]),
    ("catoni", RARE, tight_moment(RARE, 2), [3, 100]),
    ("catoni", SIGNS, tight_moment(SIGNS, 4), [10, 200]),
    ("median-of-means", PARETO, tight_moment(PARETO, 1.4), [10, 100]),
    ("median-of-means", RARE, tight_moment(RARE, 2), [60]),
    ("trimmed", PARETO, tight_moment(PARETO, 1.4, central=False), [100, 1000]),
    ("trimmed", stats.norm(100, 25), rci.FiniteMoment(2, 10_625, central=False), [200]),
]


def name_of(method):
    return getattr(method, "name", method)


def keeps_each_side(method, law, assume, sizes, **options):
    options = {"confidence_level": 0.9, "replications": 2000, "each_side": True, **options}
    return rci.assert_coverage(method, law, sizes, assume=assume, workers=1, **options)


def test_every_finite_sample_method_is_strained():
    exact = {case.name for case in CASES if case.guarantee == "finite-sample"}
    assert {name_of(row[0]) for row in STRAINS} == exact


@pytest.mark.parametrize("strain", STRAINS, ids=lambda row: name_of(row[0]))
def test_each_side_keeps_its_error(strain):
    assert not keeps_each_side(*strain).failed.any()


def test_the_same_test_rejects_the_uncorrected_multiplier():
    with pytest.raises(AssertionError, match="missed the mean"):
        keeps_each_side(methods.Multiplier(n_resamples=199), stats.norm(), None, [10])


@pytest.mark.parametrize("method", ["gaffke", "trimmed"])
def test_non_negative_data_get_a_lower_bound_and_no_upper_one(method):
    law, assume = stats.pareto(1.2), rci.Bounded(low=0)
    study = keeps_each_side(method, law, assume, [300], alternative="greater")
    assert study.unbounded.item() == 0
    with pytest.raises(ValueError, match="cannot bound the mean from above"):
        rci.mean_ci([1, 2, 3], assume=assume, method=method)


def test_a_central_moment_does_not_license_trimming():
    with pytest.raises(ValueError, match="central=False"):
        rci.mean_ci([1, 2, 3], assume=rci.FiniteMoment(2, 625), method="trimmed")


@pytest.mark.parametrize("method", ["trimmed", "median-of-means"])
def test_sorted_values_keep_their_coverage(method):
    assume, seeds = rci.FiniteMoment(2, 2, central=False), itertools.count()

    def on_sorted(x):
        return rci.mean_ci(np.sort(x), assume=assume, method=method, rng=next(seeds))

    study = rci.assert_coverage(on_sorted, stats.expon(), 2000, replications=300)
    plain = rci.assert_coverage(method, stats.expon(), 2000, replications=300, assume=assume)
    assert study.width.item() == pytest.approx(plain.width.item(), rel=0.02)


def worst_gaffke_error(points, n, alpha, chances):
    """The greatest chance, over the laws on `points`, that the upper bound is below the mean."""
    cuts = np.array(list(itertools.combinations(range(n + len(points) - 1), len(points) - 1)))
    counts = np.diff(cuts, prepend=-1, append=n + len(points) - 1) - 1
    samples = np.array([np.repeat(points, row) for row in counts])
    options = {"alternative": "less", "confidence_level": 1 - alpha, "axis": 1}
    bounds = rci.mean_ci(samples, assume=rci.Bounded(high=1), **options).high
    orders = [math.factorial(n) / math.prod(map(math.factorial, row)) for row in counts]
    likelihoods = orders * np.prod(chances[:, None, :] ** counts, axis=2)
    return (likelihoods * (bounds < (chances @ points)[:, None] - 1e-12)).sum(axis=1).max()


@pytest.mark.parametrize("alpha", [0.025, 0.2, 0.45])
@pytest.mark.parametrize("n", [1, 2, 3, 5, 9])
def test_no_two_or_three_point_law_violates_gaffke(n, alpha):
    line = np.linspace(0, 1, 4001)
    pairs, triples = (
        np.column_stack([line, 1 - line]),
        np.array([(a, b, 60 - a - b) for a in range(61) for b in range(61 - a)]) / 60,
    )
    values = [-5, 0, 0.2, 0.5, 0.8, 0.97, 1]
    errors = [
        worst_gaffke_error(np.array(points), n, alpha, chances)
        for size, chances in ((2, pairs), (3, triples))
        for points in itertools.combinations(values, size)
    ]
    # The search has the power to find one: some law comes within a hair of the error allowed.
    assert 0.98 * alpha < max(errors) <= alpha * (1 + 1e-7)


def test_the_default_misses_far_less_than_t_and_costs_nothing_on_normal_data():
    laws = {"skewed": stats.gamma(0.1), "heavy": stats.lognorm(1.4), "normal": stats.norm()}
    ds = rci.coverage_study(laws, ["skew-adjusted", "t"], sizes=[20, 100], replications=4000, rng=0)
    shortfall = (0.95 - ds.coverage).clip(0).mean(["population", "n"])
    assert shortfall[0] < shortfall[1] / 3
    widths = ds.width.sel(population="normal", n=100)
    assert widths[0] < 1.02 * widths[1]
