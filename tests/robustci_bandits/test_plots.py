import numpy as np
import pytest
from matplotlib.figure import Figure

import robustci as rci
import robustci_bandits as rb


@pytest.fixture(scope="module")
def results():
    policies = {"_$\\oops{$": rb.UCB1(sigma=0.5), "wide": rb.UCB1(sigma=5)}
    arms = rb.Arms([[0, 1, 1], [0, 0, 1]])
    return rb.simulate(arms, policies, horizon=300, runs=30, rng=0, record=[1, 2, 100, 300])


def test_regret_draws_the_mean_our_band_and_the_bound(results):
    ax = Figure().subplots()
    assert rb.plots.regret(results, bound={"root": np.sqrt}, confidence_level=0.9, ax=ax) is ax
    ax.figure.draw_without_rendering()
    np.testing.assert_allclose(ax.lines[0].get_ydata(), results.regret[0].mean("run"))
    np.testing.assert_allclose(ax.lines[2].get_ydata(), np.sqrt([1, 2, 100, 300]))
    outline = ax.collections[0].get_paths()[-1].vertices
    band = rci.mean_ci(results.regret.values[0, :, -1], confidence_level=0.9)
    assert sorted(set(outline[outline[:, 0] == 300, 1])) == pytest.approx(list(band))
    labels = [text.get_text() for text in ax.get_legend().get_texts()]
    assert labels == ["wide", "_\\$\\oops{\\$", "root"]


def test_one_run_has_a_curve_and_no_band(results):
    ax = rb.plots.regret(results.sel(policy="wide", run=0), ax=Figure().subplots())
    np.testing.assert_array_equal(ax.lines[0].get_ydata(), results.regret[1, 0])
    assert not ax.collections[0].get_paths()


def test_a_bound_of_the_wrong_length_is_refused(results):
    with pytest.raises(ValueError, match="4 rounds were recorded"):
        rb.plots.regret(results, bound=[1, 2])
