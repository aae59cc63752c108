"""The deterministic bounds, beside slow and obvious versions."""

import numba
import numpy as np
import pytest
from scipy import optimize, stats

import robustci as rci
from robustci import bounds
from robustci.bounds.catoni import catoni_sum
from robustci.bounds.gaffke import gaffke_bound
from robustci.bounds.powers import fractional_power, logarithm
from robustci.bounds.student import t_quantile, t_tail
from tests.robustci.cases import AIR, assert_same, discrete

SHAPES = {
    "uniform": lambda rng, n: rng.random(n),
    "rare ones": lambda rng, n: np.append(rng.random(n - 1) < 0.02, 1.0),
    "rare zeros": lambda rng, n: np.append(rng.random(n - 1) < 0.99, 1.0),
    "constant": lambda rng, n: np.full(n, 0.3),
    "two outliers": lambda rng, n: np.append(np.full(n - 1, 0.5), 1),
    "far from the limit": lambda rng, n: rng.normal(1000, 1, n),
    "twenty decades": lambda rng, n: rng.pareto(0.3, n),
}


def varsi(z, t):
    """P(Σ D z < t), in the recurrence's own words."""
    above = z[z >= t] - t
    chances = [1.0] + [0.0] * above.size
    for x in z[z < t] - t:
        for k, y in enumerate(above.tolist(), 1):
            chances[k] = (y * chances[k] - x * chances[k - 1]) / (y - x)
    return chances[-1]


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("n", [1, 2, 30, 100, 101, 600])
def test_gaffke_is_the_dirichlet_quantile(shape, n):
    x = SHAPES[shape](np.random.default_rng(n), n)
    for alpha in (0.4, 0.025, 1e-9):
        assert varsi(np.append(x, 0), gaffke_bound(x, alpha, 0.0)) == pytest.approx(alpha, rel=1e-6)


def test_gaffkes_published_example():
    ci = rci.mean_ci([0.1, 0.2, 0.3, 0.4, 0.9], assume=rci.Bounded(0, 1))
    assert tuple(ci) == pytest.approx((0.140362, 0.755814), abs=1e-6)


@pytest.mark.parametrize("ones", [0, 1, 40, 500_000, 10**6])
def test_gaffke_is_clopper_pearson_at_a_million_values(ones):
    x = 1.0 * (np.arange(10**6) < ones)
    ends = gaffke_bound(x, 0.025, 0.0), gaffke_bound(x, 0.025, 1.0)
    assert_same(ends, rci.mean_ci(x > 0), 1e-6)


@pytest.mark.parametrize("order", [1.1, 1.5, 2])
@pytest.mark.parametrize("x", [AIR, AIR[:1], np.append(AIR, 1e80)], ids=len)
def test_catoni_solves_its_equation(order, x):
    v, log_term = 150**order, np.log(40)
    rate = (order * log_term / ((order - 1) * x.size * v)) ** (1 / order)

    def influence(t):
        y = rate * (x - t)
        return np.sum(np.sign(y) * np.log1p(np.abs(y) + np.abs(y) ** order / order))

    ci = rci.mean_ci(x, assume=rci.FiniteMoment(order, v))
    limit = x.size * rate**order * v / order + log_term
    found = [influence(t) for t in (ci.low, ci.estimate, ci.high)]
    assert found == pytest.approx([limit, 0, -limit], abs=1e-6)


def test_closed_forms():
    x = np.tile(AIR, 40)
    radii = {
        "hoeffding": 500 * np.sqrt(np.log(40) / (2 * 480)),
        "empirical-bernstein": np.sqrt(2 * x.var(ddof=1) * np.log(80) / 480)
        + 7 * 500 * np.log(80) / (3 * 479),
    }
    for method, radius in radii.items():
        ci = rci.mean_ci(x, assume=rci.Bounded(0, 500), method=method)
        assert_same(ci, (x.mean() - radius, x.mean() + radius))
    ci = rci.mean_ci(x, assume=rci.FiniteMoment(1.5, 7), method="median-of-means")
    radius = 84 ** (2 / 3) * (16 * np.log(np.exp(1 / 8) * 40) / 480) ** (1 / 3)
    assert ci.high - ci.estimate == pytest.approx(radius)
    assert "needs 60 values" in rci.mean_ci(x[:59], assume=ci.assume, method=ci.method).reason


@pytest.mark.parametrize("shape", ["uniform", "constant", "twenty decades", "two outliers"])
@pytest.mark.parametrize("scale", [1e-170, -1, 1e170])
def test_the_threshold_is_the_root(shape, scale):
    x = SHAPES[shape](np.random.default_rng(0), 300)
    threshold = bounds.self_tuned_threshold(x * scale, 0.05) / abs(scale)
    assert np.minimum(x**2 / threshold**2, 1).sum() == pytest.approx(9 * np.log(20))


def test_the_threshold_needs_enough_values_that_are_not_zero():
    assert bounds.self_tuned_threshold([1] * 26 + [0] * 99, 0.05) == np.inf
    assert bounds.self_tuned_threshold([1] * 27, 0.05) == pytest.approx(np.sqrt(3 / np.log(20)))
    assert bounds.trimmed_mean([1, -2, 3, -4], 3) == 0.5


@pytest.mark.parametrize("n", [100, 3000])
def test_theorems_6_8_and_9_by_simulation(n):
    rng, alpha, order, shape = np.random.default_rng(0), 0.1, 1.4, 1.6
    mean, u = -shape / (shape - 1), shape / (shape - order)  # A Pareto law, pointing down.
    failures = np.zeros(4, int)
    for tuning, x in -(1 + rng.pareto(shape, (300, 2, n))):
        threshold = bounds.self_tuned_threshold(tuning, alpha)
        estimate = bounds.trimmed_mean(x, threshold)
        variance = np.where(np.abs(x) <= threshold, x, 0).var(ddof=1)
        failures += [
            mean - estimate > bounds.trimmed_radius(variance, n, alpha, threshold),
            threshold > bounds.threshold_bound(n, alpha, order, u),
            threshold**-shape > bounds.trimmed_share_bound(n, alpha),
            estimate - mean > bounds.trimmed_deviation_bound(n, alpha, order, u),
        ]
    assert stats.binom.sf(failures.max() - 1, 300, alpha) > 0.001


def slow_subweibull_radius(n, alpha, shape):
    """The bound as it is defined, by a general optimiser over a dense grid of z."""
    powers = np.geomspace(1e-4, 200, 3000)
    z = np.append(-(powers ** (1 / shape)), powers ** (1 / shape))

    def radius(parameters):
        rate, c, share = np.exp(np.minimum(parameters, 50))
        cap = np.log1p(n / (min(share, 0.9) * alpha)) ** (1 / shape)
        if rate * cap > 600:
            return np.inf
        at = np.append(z, cap)
        g = np.expm1(rate * np.minimum(at, cap)) - rate * at
        k = c + max(0, (g - c * np.expm1(np.abs(at) ** shape)).max())
        return (n * np.log1p(k) - np.log((1 - min(share, 0.9)) * alpha)) / (n * rate)

    starts = [np.log([r / n**0.5, r * r / n, 0.05]) for r in (0.3, 1, 3)]
    return min(optimize.minimize(radius, s, method="Nelder-Mead").fun for s in starts)


@pytest.mark.parametrize(("n", "shape"), [(100, 0.5), (10**5, 0.5), (30, 1), (1000, 2), (200, 4)])
def test_the_subweibull_radius_is_just_above_its_definition(n, shape):
    assert (
        1
        <= bounds.subweibull_radius(n, 0.025, shape, 1) / slow_subweibull_radius(n, 0.025, shape)
        < 1.02
    )


@pytest.mark.parametrize("shape", [0.3, 1, 2, 10])
def test_no_two_point_law_beats_the_subweibull_radius(shape):
    for p in (0.5, 0.1, 1e-3, 1e-6):
        scale = bounds.subweibull_norm(discrete([0, 1], [1 - p, p]), shape)
        for n in (1, 3, 50, 10**4, 10**8):
            radius = bounds.subweibull_radius(n, 0.025, shape, scale)
            assert stats.binom.sf(np.floor(n * (p + radius)), n, p) <= 0.025
            assert stats.binom.cdf(np.ceil(n * (p - radius)) - 1, n, p) <= 0.025


def test_weighted_sums():
    assert bounds.subweibull_sum_radius([0.02, -0.02] * 25, 0.05, 0.7, 3) == pytest.approx(
        bounds.subweibull_radius(50, 0.05, 0.7, 3)
    )
    weights = 1 / np.arange(1, 400)
    radius = bounds.subweibull_sum_radius(weights, 0.05, 2, np.sqrt(8 / 3))
    exact = stats.norm.isf(0.05) * np.linalg.norm(weights)
    assert exact < radius < 2.5 * exact


@pytest.mark.parametrize(
    ("law", "shape", "norm"),
    [
        (stats.norm(5, 3), 2, 3 * np.sqrt(8 / 3)),
        (stats.Normal(), 2, np.sqrt(8 / 3)),
        (stats.laplace(), 1, 2),
        (stats.bernoulli(0.5), 2, 0.5 / np.sqrt(np.log(2))),
        ([-1, 1], 0.5, np.log(2) ** -2),
        (stats.expon(), 2, np.inf),
        (stats.poisson(3), 2, np.inf),
        (stats.t(30), 1, np.inf),
        (stats.laplace(), 1.1, np.inf),
        (stats.poisson(3), 1.05, np.inf),
        (stats.lognorm(0.5), 0.5, np.inf),
    ],
)
def test_the_norm_of_a_known_law(law, shape, norm):
    assert bounds.subweibull_norm(law, shape) == pytest.approx(norm, rel=1e-6)


def test_the_building_blocks_check_python_callers_and_serve_compiled_ones():
    with pytest.raises(ValueError, match=r"alpha is 5.*0.05"):
        bounds.empirical_bernstein_radius(variance=1, n=10, alpha=5, span=1)
    with pytest.raises(ValueError, match=r"x\[1\] is nan"):
        bounds.trimmed_mean([1, np.nan], 2)
    compiled = numba.njit(lambda n: bounds.empirical_bernstein_radius(0.1, n, 0.05, 1.0))
    assert compiled(50) == pytest.approx(bounds.empirical_bernstein_radius(0.1, 50, 0.05, 1))


@pytest.mark.parametrize("freedom", [1, 1.3, 2, 4.7, 29, 499.9, 500, 9999, 1e6, 1e12])
@pytest.mark.parametrize("alpha", [0.4999, 0.4, 0.025, 1e-5, 1e-12, 1e-40])
def test_students_quantile_and_tail_are_scipys(freedom, alpha):
    t = t_quantile(alpha, freedom)
    assert stats.t.sf(t, freedom) == pytest.approx(alpha, rel=1e-9, abs=0)
    assert t_tail(t, freedom) == pytest.approx(alpha, rel=1e-9, abs=0)


@pytest.mark.parametrize("order", [1.001, 1.3, 1.5, 1.999, 2])
@pytest.mark.parametrize("scale", [1e-9, 1, 1e6])
@pytest.mark.parametrize("n_rates", [1, 700])
def test_catonis_sum_is_the_sum_of_its_terms(order, scale, n_rates):
    rng = np.random.default_rng(0)
    x, rates = np.append(0.0, scale * rng.standard_t(1, 699)), rng.uniform(0.1, 1, n_rates)
    size = abs(rates * x)
    terms = np.sign(x) * np.log1p(size + size**order / order)
    slopes = rates * (1 + size ** (order - 1)) / (1 + size + size**order / order)
    total, slope = catoni_sum(x, rates, order, 0.0)
    assert total == pytest.approx(terms.sum(), abs=1e-12 * (1 + abs(terms).sum()))
    assert slope == pytest.approx(slopes.sum(), rel=1e-3)


@pytest.mark.parametrize("exponent", [0.001, 0.3, 0.5, 0.999])
def test_a_fractional_power_has_13_digits(exponent):
    x = np.append(np.geomspace(1e-300, 1e300, 999), [0.5**0.5, 1, 2**0.5])
    np.testing.assert_allclose([fractional_power(v, exponent) for v in x], x**exponent, 1e-13)


def test_the_logarithm_has_14_digits():
    x = np.append(np.geomspace(1e-300, 1e300, 998), np.linspace(0.5, 2, 99))
    np.testing.assert_allclose([logarithm(v) for v in x], np.log(x), 1e-14)


def test_t_quantiles_stay_exact_where_the_series_takes_over():
    freedom, alpha = np.meshgrid(np.geomspace(5, 5000, 60), np.geomspace(1e-99, 0.49, 25))
    t = np.vectorize(t_quantile)(alpha, freedom)
    np.testing.assert_allclose(stats.t.sf(t, freedom), alpha, 1e-9)
