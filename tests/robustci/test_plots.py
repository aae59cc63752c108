import subprocess
import sys

import numpy as np
import pytest
from matplotlib.figure import Figure

import robustci as rci

AWKWARD = "_$\\oops{$"


@pytest.fixture
def ax():
    """Axes that must also survive being drawn."""
    figure = Figure()
    yield figure.subplots()
    figure.draw_without_rendering()


@pytest.fixture(scope="module")
def table():
    data = {"x": [1, 4, 2, 8, 5, 9, 7, 3], "g": ["a"] * 4 + [AWKWARD] * 3 + ["single"]}
    return rci.group_ci(data, "x", by="g", control="a")


@pytest.fixture(scope="module")
def study():
    laws = {"one": [0, 1, 2, 4, 40], "$two^$": [0] * 9 + [1]}
    return rci.coverage_study(laws, {AWKWARD: "t"}, sizes=[40, 3], replications=200, rng=0)


@pytest.mark.parametrize(("show", "prefix"), [("mean", ""), ("diff", "diff_")])
def test_forest_draws_the_ends_and_an_arrow_for_none(ax, table, show, prefix):
    assert rci.plots.forest(table, show=show, ax=ax) is ax
    bounded, *_, unbounded = (
        segment[:, 0] for segment in ax.collections[0].get_segments() if segment.size
    )
    assert bounded.tolist() == table.loc[AWKWARD, [f"{prefix}low", f"{prefix}high"]].tolist()
    assert tuple(unbounded) == ax.get_xlim()
    assert {"<", ">"} < {line.get_marker() for line in ax.lines}
    assert ax.get_yticklabels()[1].get_text() == "a (control)"


def test_forest_thins_the_labels_of_many_groups(ax):
    data = {"x": np.arange(3000) % 7, "g": np.arange(3000) // 3}
    rci.plots.forest(rci.group_ci(data, "x", by="g"), ax=ax)
    assert len(ax.collections[0].get_segments()) == 1000
    assert len(ax.get_yticks()) <= 80


def test_running_ends_at_the_last_interval(ax):
    looks = rci.running_ci(np.random.default_rng(0).exponential(size=10_000))
    assert rci.plots.running(looks, reference=2, ax=ax) is ax
    outline = ax.collections[0].get_paths()[0].vertices
    assert set(outline[outline[:, 0] == 10_000, 1]) == {looks.low[-1], looks.high[-1]}
    assert 2 < ax.get_ylim()[1] < 3


def test_coverage_shows_the_level_and_the_simulation_error(ax, study):
    assert rci.plots.coverage(study, population="one", ax=ax) is ax
    cell = study.sel(population="one", n=[3, 40]).squeeze()
    assert ax.lines[0].get_ydata().tolist() == cell.coverage.values.tolist()
    assert ax.lines[1].get_ydata()[0] == 0.95
    band = set(ax.collections[0].get_paths()[0].vertices[:, 1])
    assert band == {*cell.coverage_low.values, *cell.coverage_high.values}
    assert "oops" in ax.get_legend().get_texts()[0].get_text()


def test_width_marks_an_unbounded_median(ax, study):
    rci.plots.width(study.sel(population="$two^$"), ax=ax)
    assert ax.lines[0].get_ydata()[1] == study.width.sel(population="$two^$", n=40).item()
    assert (ax.lines[1].get_marker(), ax.lines[1].get_xdata().tolist()) == ("^", [3])


def test_wrong_input_says_what_to_pass(table, study):
    with pytest.raises(ValueError, match="Choose from"):
        rci.plots.coverage(study)
    with pytest.raises(ValueError, match="coverage_study"):
        rci.plots.width(table)
    with pytest.raises(ValueError, match="with a control"):
        rci.plots.forest(table[["estimate", "low", "high"]], show="lift")
    with pytest.raises(ValueError, match="running_ci"):
        rci.plots.running(rci.mean_ci([1, 2, 4]))


def test_importing_leaves_matplotlib_alone():
    script = (
        "import sys, robustci as r, robustci_bandits as b; r.plots, b.plots; print(*sys.modules)"
    )
    assert "matplotlib" not in subprocess.check_output([sys.executable, "-c", script], text=True)
