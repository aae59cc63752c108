import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

import robustci as rci
from robustci.bounds import betting, catoni
from tests.robustci.cases import discrete

UNIT = rci.Bounded(0, 1)
ASSUMPTIONS = {
    "betting": UNIT,
    "normal-mixture": rci.SubGaussian(0.5),
    "catoni": rci.FiniteMoment(1.5, 0.3),
    "skew-adjusted": None,
}
X = np.random.default_rng(0).beta(0.5, 2, 700)


def ever_errs_too_often(low, high, mean, allowed):
    errors = np.count_nonzero(((mean < low) | (mean > high)).any(axis=0))
    return stats.binomtest(errors, low.shape[1], allowed, alternative="greater").pvalue < 0.001


@pytest.mark.parametrize(
    ("law", "assume", "alternative"),
    [
        (stats.bernoulli(0.5), UNIT, "two-sided"),
        (stats.bernoulli(0.02), UNIT, "less"),
        (stats.beta(0.1, 2), UNIT, "greater"),
        (stats.pareto(1.3), rci.Bounded(low=0), "greater"),
        (stats.norm(), rci.SubGaussian(1), "less"),
        (discrete([-1, 1], [0.5, 0.5]), rci.FiniteMoment(2, 1), "two-sided"),
        (stats.pareto(2.1), rci.FiniteMoment(2, stats.pareto(2.1).var()), "less"),
        (stats.laplace(), rci.SubWeibull(1, 2), "two-sided"),
        (stats.norm(), None, "two-sided"),
        (stats.expon(), None, "two-sided"),
        (stats.poisson(0.3), None, "two-sided"),
    ],
)
def test_all_looks_together_keep_the_error(law, assume, alternative):
    x = law.rvs((500, 800), random_state=0)
    ci = rci.running_ci(x, assume=assume, alternative=alternative, confidence_level=0.9)
    assert ci.guarantee == ("anytime" if assume else "asymptotic")
    assert not ever_errs_too_often(*ci, law.mean(), 0.1)
    assert np.isfinite((ci.high if alternative == "less" else ci.low)[-1]).all()


def test_fourteen_looks_defeat_the_t_interval_and_not_this_one():
    x = np.random.default_rng(1).normal(size=(700, 1000))
    looks = np.arange(50, 701, 50)
    repeated = np.array([tuple(rci.mean_ci(x[:n], method="t")) for n in looks])
    assert ever_errs_too_often(repeated[:, 0], repeated[:, 1], 0, 0.15)
    assert not ever_errs_too_often(*rci.running_ci(x), 0, 0.05)


@pytest.mark.parametrize(("method", "assume"), ASSUMPTIONS.items())
class TestEveryMethod:
    def test_a_prefix_gets_the_prefix_of_the_result(self, method, assume):
        whole = rci.running_ci(X, assume=assume)
        assert whole.method == method
        for n in (0, 1, 29, 30, 333):
            part = rci.running_ci(X[:n], assume=assume)
            assert np.array_equal(tuple(part), np.array(tuple(whole))[:, :n])
        np.testing.assert_allclose(whole.estimate, np.cumsum(X) / whole.n)

    def test_a_jump_in_the_mean_never_turns_it_inside_out(self, method, assume):
        ci = rci.running_ci(np.append(X / 10, 1 - np.tile(X, 9) / 10), assume=assume)
        assert (ci.low < ci.high).all()
        assert assume is None or "crossed" in ci.reason

    @pytest.mark.parametrize(("shift", "scale"), [(1e6, 1), (0, 1e-100), (0, -1e100)])
    def test_it_follows_the_data(self, method, assume, shift, scale):
        moved = {
            "betting": rci.Bounded(*sorted((shift, shift + scale))),
            "normal-mixture": rci.SubGaussian(0.5 * abs(scale)),
            "catoni": rci.FiniteMoment(1.5, 0.3 * abs(scale) ** 1.5),
        }
        ends = np.array(tuple(rci.running_ci(X * scale + shift, assume=moved.get(method))))
        expected = tuple(rci.running_ci(X, assume=assume))
        np.testing.assert_allclose(np.sort((ends - shift) / scale, axis=0), expected, atol=1e-6)

    def test_a_missing_value_repeats_the_interval_and_labels_stay(self, method, assume):
        x = pd.Series([np.nan, *X[:60], np.nan, X[60]], index=range(100, 163))
        ci, clean = (
            rci.running_ci(x, assume=assume, nan_policy="omit"),
            rci.running_ci(X, assume=assume),
        )
        assert ci.high.index.equals(x.index)
        assert ci.n.loc[[100, 161, 162]].tolist() == [0, 60, 61]
        assert ci.high.loc[160:].tolist() == clean.high[[59, 59, 60]].tolist()
        with pytest.raises(ValueError, match="omit"):
            rci.running_ci(x, assume=assume)


def test_with_no_assumption_it_waits_for_thirty_values_that_vary():
    assert np.isfinite(rci.running_ci(X).low).argmax() == 29
    assert "not all equal" in rci.running_ci(np.zeros(99)).reason
    high = rci.running_ci(np.zeros(99, bool)).high[-1]
    assert 40 <= (0.45 + 0.55 / (1 - high)) ** 99 < 41  # The capital, rounded to the safe side.


def test_a_method_that_lacks_its_assumption_says_so():
    with pytest.raises(ValueError, match="Pass assume=Bounded"):
        rci.running_ci(X, method="betting")
    with pytest.raises(ValueError, match="Choose from 'betting'"):
        rci.running_ci(X, method="bca")


@pytest.mark.parametrize("x", [X, 1.0 * (X > 0.8), np.linspace(0, 1, 200) ** 8])
def test_betting_agrees_with_solving_each_look_and_never_passes_it(x):
    stakes = betting.choose_stakes(x, 0.025, True)

    def solved(n):
        def surplus(log_mean):
            return np.log1p(stakes[:n] * (x[:n] / np.exp(log_mean) - 1)).sum() - np.log(40)

        return np.exp(optimize.brentq(surplus, -200, 0)) if x[:n].any() else 0.0

    slow = np.maximum.accumulate([solved(n) for n in range(1, x.size + 1)])
    fast = rci.running_ci(x, assume=UNIT, alternative="greater", confidence_level=0.975).low
    assert (fast <= slow * (1 + 1e-10)).all()
    np.testing.assert_allclose(fast, slow, rtol=2e-4)


def test_catoni_solves_its_defining_equation():
    rates = np.empty(20)
    spent = catoni._fill_rates(np.log(40), 1.5, 0.3 ** (1 / 1.5), rates)
    np.testing.assert_allclose(spent, np.cumsum(rates**1.5 * 0.3 / 1.5))
    y = rates * (X[:20] - rci.running_ci(X, assume=ASSUMPTIONS["catoni"]).high[19])
    psi = np.sign(y) * np.log1p(np.abs(y) + np.abs(y) ** 1.5 / 1.5)
    assert psi.sum() == pytest.approx(-spent[-1] - np.log(40))


def test_the_mixture_boundary_is_just_beyond_the_exact_one():
    ci = rci.running_ci(np.zeros(5000), assume=rci.SubGaussian(1))
    x = ci.high * ci.n / np.sqrt(ci.n + 16)
    capital = 2 * np.sqrt(16 / (ci.n + 16)) * np.exp(x**2 / 2) * stats.norm.cdf(x)
    assert (capital >= 40).all()
    assert (capital < 41).all()
