"""A ratio of means: every ``r`` at which the interval of ``x - r y`` holds 0 (Fieller 1954).

Every ratio is solved here, whatever bounds that difference. Its `radius` is a function of
``(data, shift, above)``: how far the interval reaches to that side at ``r = (x̄ + shift) / ȳ``,
where the difference is estimated at ``-shift``. Compiled code passes a kernel, and Python any
function.
"""

import math
from collections.abc import Callable
from typing import Any

from robustci.runtime.compiling import kernel

Radius = Callable[[Any, float, bool], float]
_TOLERANCE = 1e-12


@kernel
def fieller_ends(radius: Radius, data: Any, x_mean: float, y_mean: float) -> tuple[float, float]:
    """The ends of the ratio. They enclose the set if the denominator's interval leaves out 0."""
    first = (x_mean - _reach(radius, data, False, x_mean - y_mean, x_mean)) / y_mean
    second = (x_mean + _reach(radius, data, True, y_mean - x_mean, -x_mean)) / y_mean
    return min(first, second), max(first, second)


@kernel
def _reach(radius: Radius, data: Any, above: bool, to_one: float, to_zero: float) -> float:
    """The distance to one side that equals the radius there, by the Illinois method.

    With a skewness that changes with ``r``, the set may be in pieces. So that the interval holds
    ``r = 1`` or ``r = 0`` just when the set does, the search starts from beyond either if it is in
    the set, and otherwise never steps over it.
    """
    sign = 1.0 if above else -1.0
    near = 0.0
    first = far = at_near = radius(data, 0.0, above)
    if not 0 < first < math.inf:
        return first
    for point in (to_one, to_zero):
        if near + _TOLERANCE * first < point < math.inf:
            excess = min(radius(data, sign * point, above), 4 * point) - point
            if excess > 0:
                near, at_near, far = point, excess, point + first
    while True:
        far = to_one if near + _TOLERANCE * first < to_one < far else far
        far = to_zero if near + _TOLERANCE * first < to_zero < far else far
        # An infinite radius is as good as any that is too long, and easier to interpolate.
        at_far = min(radius(data, sign * far, above), 4 * far) - far
        if at_far <= 0:
            break
        near, at_near, far = far, at_far, max(2 * far, first)
        if not far / first < 1 / _TOLERANCE:
            return math.inf
    for _ in range(200):
        if abs(at_far) <= _TOLERANCE * far:
            return far
        if abs(far - near) <= _TOLERANCE * far:  # The radius jumps here.
            break
        probe = far - (far - near) * (at_far / (at_far - at_near))
        excess = min(radius(data, sign * probe, above), 4 * probe) - probe
        near, at_near = (far, at_far) if (excess > 0) != (at_far > 0) else (near, at_near / 2)
        far, at_far = probe, excess
    return max(near, far)
