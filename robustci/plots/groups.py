"""The forest plot of a table of groups."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from robustci.data.frames import as_json
from robustci.experiments.report import label_of
from robustci.experiments.result import Experiment
from robustci.plots.axes import (
    COLOURS,
    COLUMNS,
    GUIDE,
    REFERENCE,
    in_percent,
    label_experiment,
    limits,
    literal,
    prepare,
)
from robustci.runtime import checks
from robustci.runtime.arrays import as_plain_numbers
from robustci.runtime.text import percent

if TYPE_CHECKING:
    from matplotlib.axes import Axes


_MOST_LABELS = 80


def forest(table: Any, *, show: str | None = None, ax: Axes | None = None) -> Axes:
    """Draw each group's interval, from a table of `group_ci` or from an `Experiment`.

    An end with no bound is an arrow at the edge. So is a lift's end that lies far beyond the
    others, with its value beside it.

    Parameters
    ----------
    table : pandas.DataFrame or Experiment
        The result of `group_ci` or `experiment`. Its rows are drawn from the top down.
    show : {"mean", "diff", "lift"}, optional
        The groups' own means, or their comparisons with the control. By default, a table's means
        and an experiment's lifts.
    ax : matplotlib.axes.Axes, optional
        By default, those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import robustci as rci
    >>> data = {"spend": [3, 0, 8, 5, 21, 9, 4, 13], "arm": list("AAAABBBB")}
    >>> rci.plots.forest(rci.group_ci(data, "spend", by="arm")).get_xlabel()
    'Mean of spend, with 95% intervals'
    """
    if isinstance(table, Experiment):
        return _of_experiment(table, checks.choice("show", show or "lift", COLUMNS), ax)
    show = checks.choice("show", show or "mean", COLUMNS)
    names = COLUMNS[show]
    if not set(names) <= set(getattr(table, "columns", ())):
        advice = "" if show == "mean" else ", called with a control"
        raise ValueError(f"table has no column {names[-1]!r}. Pass the result of group_ci{advice}.")
    control = table.attrs.get("control")
    control = tuple(control) if isinstance(control, list) else control  # As JSON brings it back.
    groups = [as_json(label) for label in table.index]
    is_control = np.array([control is not None and label == control for label in groups], bool)
    labels = [
        literal(g, 32) + " (control)" * c for g, c in zip(groups, is_control.tolist(), strict=True)
    ]
    ax = _draw(table, show, labels, is_control, is_control, ax)
    ax.set_ylabel(literal(table.index.name or ""))
    what = {"mean": "", "diff": "Difference in ", "lift": "Lift in "}[show]
    statistic = literal(table.attrs.get("statistic", "mean"), 32)
    what = (what + f"{statistic} of" * (show == "mean" or statistic != "mean")).strip()
    level = table.attrs.get("confidence_level")
    interval = f", with {percent(level)} intervals" if level else ""
    unit = " in seconds" * (table[names[0]].dtype.kind == "m")
    value = literal(table.attrs.get("value", "the values"), 32)
    ax.set_xlabel(f"{what[0].upper()}{what[1:]} {value}{unit}{interval}")
    return ax


def _of_experiment(result: Experiment, show: str, ax: Axes | None) -> Axes:
    """The comparisons that cannot tell which group is higher are grey."""
    table = result.latest() if show == "mean" else result.comparisons()
    labels = [literal(", ".join(map(label_of, key)), 48) for key in table.index]
    clear = ((table.diff_low > 0) | (table.diff_high < 0)).to_numpy()
    ax = _draw(table, show, labels, np.zeros(len(table), bool), ~clear, ax)
    for row in np.flatnonzero(np.diff(table.index.codes[0])) if len(table) <= _MOST_LABELS else ():
        ax.axhline(row + 0.5, color="#E6E6E6", linewidth=0.8)
    label_experiment(ax, ax.xaxis, result, show)
    return ax


def _draw(
    table: Any, show: str, labels: list[str], is_control: Any, grey: Any, ax: Axes | None
) -> Axes:
    ax = prepare(ax, "x", (6.4, min(1.3 + 0.35 * len(table), 16)))
    estimate, low, high = (as_plain_numbers(table[name]) for name in COLUMNS[show])
    y = np.arange(len(table))
    if show != "mean":
        estimate = np.where(is_control, 0, estimate)
    references = estimate[is_control] if show == "mean" else np.zeros(1)
    for reference in references:
        ax.axvline(reference, **REFERENCE)

    shown = np.concatenate([low, high])
    if show == "lift" and np.isfinite(shown).any():  # One huge end would flatten all the others.
        shown = shown[abs(shown) <= 5 * np.median(abs(shown[np.isfinite(shown)])) + 1]
    left, right = limits(np.concatenate([estimate, shown, references]))
    colours = np.where(grey, GUIDE, COLOURS[0])
    few = len(table) <= _MOST_LABELS
    ends = low.clip(left, right), high.clip(left, right)
    ax.hlines(y, *ends, colors=colours.tolist(), linewidth=2 if few else 0.5)
    ax.scatter(estimate, y, s=36 if few else 2, c=colours.tolist(), zorder=3)
    for end, edge, arrow in ((low, left, "<"), (high, right, ">")):
        beyond = (end < edge) if arrow == "<" else (end > edge)
        for row in y[beyond & np.isfinite(end) & few]:
            side = "left" if arrow == "<" else "right"
            ax.text(
                edge, row - 0.15, f" {end[row]:+,.0%} ", ha=side, va="bottom", fontsize="x-small"
            )
        for colour in np.unique(colours[beyond]):
            rows = y[beyond & (colours == colour)]
            ax.plot(np.full(rows.size, edge), rows, arrow, color=colour, clip_on=False)

    ticks = y[:: max(1, -(-len(table) // _MOST_LABELS))]
    ax.set_yticks(ticks, [labels[i] for i in ticks])
    ax.tick_params(axis="y", length=0)
    ax.set(xlim=(left, right), ylim=(len(table) - 0.4, -0.6))
    if show == "lift":
        in_percent(ax.xaxis)
    return ax
