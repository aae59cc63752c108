"""What the plots of both packages share."""

from typing import TYPE_CHECKING, Any

import numpy as np

from robustci.experiments.report import bad_split, label_of
from robustci.runtime import checks
from robustci.runtime.text import percent, printable

if TYPE_CHECKING:
    from matplotlib.axes import Axes

#: Okabe and Ito's colours, which stay apart under colour blindness.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
GUIDE = "#555555"
#: The look of a line that marks 0, the control or a target.
REFERENCE: dict[str, Any] = {"color": GUIDE, "linewidth": 0.8, "linestyle": "--"}
#: What a plot of a table can show, and the columns of its estimate and its ends.
COLUMNS = {
    "mean": ("estimate", "low", "high"),
    "diff": ("diff", "diff_low", "diff_high"),
    "lift": ("lift", "lift_low", "lift_high"),
}
_DASHES = ("-", "--", ":", "-.")


def prepare(ax: "Axes | None", grid: Any = "y", size: tuple[float, float] = (6.4, 4.0)) -> "Axes":
    """`ax`, or new axes, with a light frame."""
    if ax is None:
        pyplot = checks.require("matplotlib.pyplot", "plot", "Plotting")
        ax = pyplot.subplots(figsize=size, layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(axis=grid, color="#E6E6E6", linewidth=0.8)
    ax.set_axisbelow(True)
    return ax


def line_style(index: int) -> dict[str, Any]:
    """The look of the `index`-th of several curves."""
    turn, colour = divmod(index, len(COLOURS))
    return {"color": COLOURS[colour], "linestyle": _DASHES[turn % len(_DASHES)]}


def literal(label: Any, most: int = 60) -> str:
    """`label`, escaped so that matplotlib draws it as it is and not as mathematics."""
    return printable(label, most).replace("$", r"\$")


def legend(ax: Any, handles: list[Any]) -> None:
    """A legend that keeps the labels that start with an underscore, which matplotlib hides."""
    drawn = ax.legend(handles, [""] * len(handles), frameon=False)
    for text, handle in zip(drawn.get_texts(), handles, strict=True):
        text.set_text(handle.get_label())


def limits(values: Any) -> tuple[float, float]:
    """A range that holds the finite `values`, with a margin."""
    finite = values[np.isfinite(values)]
    low, high = (finite.min(), finite.max()) if finite.size else (0.0, 0.0)
    margin = 0.06 * (high - low) or 0.1 * abs(low) or 1.0
    return low - margin, high + margin


def in_percent(axis: Any) -> None:
    from matplotlib.ticker import MaxNLocator

    axis.set_major_locator(MaxNLocator(7, steps=[1, 2, 5, 10]))
    axis.set_major_formatter(lambda share, _: percent(round(share, 10) + 0.0))


def label_experiment(ax: "Axes", axis: Any, result: Any, show: str) -> None:
    """Say on `axis` what is shown of an `Experiment`, and above the plot if its split is bad."""
    attrs = result.table.attrs
    control, level = literal(label_of(attrs["control"])), percent(attrs["confidence_level"])
    what = {"mean": "Value", "diff": f"Difference from {control}", "lift": f"Lift over {control}"}
    axis.set_label_text(f"{what[show]}, with {level} intervals")
    if bad_split(result):
        ax.set_title("Bad split: do not trust these results", color="#B00020", loc="right")
