"""The plots of intervals as the data arrive."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from robustci.data.frames import as_json
from robustci.data.tables import listed
from robustci.experiments.report import label_of
from robustci.experiments.result import Experiment
from robustci.plots.axes import (
    COLOURS,
    COLUMNS,
    REFERENCE,
    in_percent,
    label_experiment,
    legend,
    limits,
    line_style,
    literal,
    prepare,
)
from robustci.runtime import checks
from robustci.runtime.arrays import as_plain_numbers
from robustci.runtime.text import percent

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from robustci.interval import Interval

_MOST_POINTS, _MOST_CURVES = 4000, 14


def running(interval: Interval, *, reference: float | None = None, ax: Axes | None = None) -> Axes:
    """Draw the result of `running_ci` against the number of values seen.

    The first intervals are far wider than the rest, so they run off the picture.

    Parameters
    ----------
    interval : Interval
        The result of `running_ci` on one sequence.
    reference : float, optional
        A value to mark with a line, such as a target or 0.
    ax : matplotlib.axes.Axes, optional
        By default, those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import robustci as rci
    >>> looks = rci.running_ci([0, 1, 1, 0, 1] * 40, assume=rci.Bounded(0, 1))
    >>> rci.plots.running(looks, reference=0.5).get_xlabel()
    'Values seen'
    """
    if np.ndim(getattr(interval, "low", 0)) != 1 or not np.size(interval.low):
        raise ValueError("interval is not one sequence of looks. Pass running_ci of a vector.")
    ax = prepare(ax)
    size = np.size(interval.low)
    n = np.unique(np.linspace(1, size, min(size, _MOST_POINTS)).round().astype(int))
    estimate, low, high = (as_plain_numbers(x)[n - 1] for x in (interval.estimate, *interval))
    settled = np.concatenate([x[n >= size / 20] for x in (estimate, low, high)])
    given = () if reference is None else (reference,)
    marks = [checks.number("reference", as_plain_numbers(mark).item()) for mark in given]
    bottom, top = limits(np.append(settled, marks))
    label = f"{percent(interval.confidence_level)} interval, valid at every look"
    ends = low.clip(bottom, top), high.clip(bottom, top)
    band = ax.fill_between(n, *ends, color=COLOURS[0], alpha=0.2, linewidth=0, label=label)
    (line,) = ax.plot(n, estimate, color=COLOURS[0], label="Estimate")
    for mark in marks:
        ax.axhline(mark, **REFERENCE)
    unit = " in seconds" * (np.asarray(interval.low).dtype.kind == "m")
    ax.set(xlim=(0, size), ylim=(bottom, top), xlabel="Values seen", ylabel=f"Mean{unit}")
    legend(ax, [line, band])
    return ax


def history(
    result: Experiment, metric: Any = None, *, show: str = "lift", ax: Axes | None = None
) -> Axes:
    """Draw one metric's comparisons with the control, on all the data up to each day.

    Parameters
    ----------
    result : Experiment
        The result of `experiment`, called with `time`.
    metric : str, optional
        By default, the first.
    show : {"lift", "diff"}
    ax : matplotlib.axes.Axes, optional
        By default, those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import robustci as rci
    >>> data = {"arm": list("ab") * 300, "spend": [1, 2, 9] * 200, "day": sorted([1, 2, 3] * 200)}
    >>> result = rci.experiment(data, ["spend"], by="arm", control="a", time="day")
    >>> rci.plots.history(result).get_ylabel()
    'Lift over a, with 95% intervals'
    """
    names = COLUMNS[checks.choice("show", show, ("lift", "diff"))]
    if not isinstance(result, Experiment) or result.table.attrs["time"] is None:
        raise ValueError("result has no looks. Pass the result of experiment, called with time.")
    table, metrics = result.table, list(result.notes)
    if (metric := metrics[0] if metric is None else metric) not in metrics:
        raise ValueError(f"There is no metric {metric!r}. Pass one of {listed(metrics)}.")
    table, days = table[table.index.codes[0] == metrics.index(metric)], table.index.levels[-1]
    keys = [key[1:-1] for key in table.index[:: len(days)]]
    shown = [i for i, key in enumerate(keys) if as_json(key[0]) != table.attrs["control"]]
    if len(shown) > _MOST_CURVES:
        raise ValueError(f"{len(shown)} curves cannot be told apart. Pass fewer arms or segments.")
    values = np.array([table[name].to_numpy().reshape(-1, len(days))[shown] for name in names])
    bottom, top = limits(np.append(values[..., len(days) // 5 :], 0))
    ax, lines = prepare(ax), []
    x = np.arange(len(days))
    for j, (i, (estimate, *ends)) in enumerate(zip(shown, values.swapaxes(0, 1), strict=True)):
        style, label = line_style(j), literal(", ".join(map(label_of, keys[i])))
        ax.fill_between(x, *np.clip(ends, bottom, top), color=style["color"], alpha=0.15, lw=0)
        lines += ax.plot(x, estimate, marker="." * (len(days) < 60), label=label, **style)
    ax.axhline(0, **REFERENCE)
    ax.set(ylim=(bottom, top), xlabel=f"All data up to each {literal(table.index.names[-1])}")
    ax.margins(x=0.01)
    ticks = x[:: -(-len(days) // 8)]
    labels = [literal(label_of(day)) for day in days[ticks]]
    slant: Any = {"rotation": 30, "ha": "right"} if max(map(len, labels)) > 5 else {}
    ax.set_xticks(ticks, labels, **slant)
    ax.set_title(literal(metric), loc="left")
    label_experiment(ax, ax.yaxis, result, show)
    if show == "lift":
        in_percent(ax.yaxis)
    legend(ax, lines)
    return ax
