"""Ends for a difference and for a ratio, from each sample's own ends.

The samples come as the rows ``low, high, estimate``, and one column of either meets every column
of the other. With `in_squares`, radii add as standard errors do (Zou and Donner 2008), which is
asymptotic in general. Otherwise they add outright, which holds whenever both samples' ends do.
"""

import math
from typing import Any, NamedTuple

from robustci.bounds.ends import ESTIMATE, HIGH, LOW, outward
from robustci.bounds.fieller import fieller_ends
from robustci.runtime.compiling import Matrix, MatrixOut, entry, kernel


class Radii(NamedTuple):
    """An estimate, and how far from it the ends lie."""

    estimate: float
    below: float
    above: float


@entry
def difference_ends(xs: Matrix, ys: Matrix, in_squares: bool, out: MatrixOut) -> None:
    """The ends and the estimate of ``μx - μy``."""
    for j in range(out.shape[1]):
        ours, theirs = _ends(xs, j), _ends(ys, j)
        x, y = _radii(ours), _radii(theirs)
        estimate, size = x.estimate - y.estimate, max(abs(x.estimate), abs(y.estimate))
        low = estimate - outward(_joined(x, y, 1.0, in_squares, False), size)
        high = estimate + outward(_joined(x, y, 1.0, in_squares, True), size)
        # Where radii simply add, an end is the difference of two ends. With ties the truth can lie
        # just there, so the rounding of the radii must not move it in.
        if not in_squares or min(x.below, y.above) == 0:
            low = min(low, ours[LOW] - theirs[HIGH])
        if not in_squares or min(x.above, y.below) == 0:
            high = max(high, ours[HIGH] - theirs[LOW])
        out[LOW, j], out[HIGH, j], out[ESTIMATE, j] = low, high, estimate


@entry
def ratio_ends(xs: Matrix, ys: Matrix, in_squares: bool, positive: bool, out: MatrixOut) -> None:
    """The ends and the estimate of ``μx / μy``.

    If `positive`, neither can be below 0, so a denominator that may be 0 still leaves a low end.
    """
    for j in range(out.shape[1]):
        x, y = _radii(_ends(xs, j)), _radii(_ends(ys, j))
        low, high = -math.inf, math.inf
        if y.below < y.estimate or y.above < -y.estimate:
            low, high = fieller_ends(_ratio_radius, (x, y, in_squares), x.estimate, y.estimate)
        elif positive and x.below < x.estimate and y.above < math.inf:
            low = (x.estimate - x.below) / (y.estimate + y.above)
        out[LOW, j], out[HIGH, j], out[ESTIMATE, j] = low, high, x.estimate / y.estimate


@kernel
def constant_radii(n: Any, value: Any, least: Any, most: Any, alpha: float) -> tuple[Any, Any]:
    """How far the mean may lie from `n` equal values, in a known range (Clopper and Pearson)."""
    unseen = 1 - alpha ** (1 / n)
    return unseen * (value - least), unseen * (most - value)


@kernel
def _ends(ends: Matrix, column: int) -> tuple[float, float, float]:
    j = min(column, ends.shape[1] - 1)
    return ends[LOW, j], ends[HIGH, j], ends[ESTIMATE, j]


@kernel
def _radii(ends: tuple[float, float, float]) -> Radii:
    low, high, estimate = ends
    below, above = estimate - low, high - estimate
    return Radii(estimate, 0.0 if below < 0 else below, 0.0 if above < 0 else above)


@kernel
def _joined(x: Radii, y: Radii, r: float, in_squares: bool, above: bool) -> float:
    """How far ``μx - r μy`` may lie to one side of its estimate."""
    ours = x.above if above else x.below
    theirs = abs(r) * (y.below if above == (r > 0) else y.above)
    return math.hypot(ours, theirs) if in_squares else ours + theirs


@kernel
def _ratio_radius(data: tuple[Radii, Radii, bool], shift: float, above: bool) -> float:
    x, y, in_squares = data
    toward_zero, away = (y.below, y.above) if y.estimate > 0 else (y.above, y.below)
    relative = Radii(1.0, toward_zero / abs(y.estimate), away / abs(y.estimate))
    return _joined(x, relative, x.estimate + shift, in_squares, above)
