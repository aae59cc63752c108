"""What planning starts from: a pilot, a lift, a split and the looks, each checked."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from robustci.assumptions import Assume
from robustci.data.summary import Summary
from robustci.inference.looks import Looks, as_looks
from robustci.inference.plan import Plan, Sides, assumptions_for, comparing_method, plan_for
from robustci.runtime import checks
from robustci.runtime.populations import Population, as_population
from robustci.statistics import MEAN

#: A mean below this share of the values' size is only the rounding error of centred data.
_ROUNDING = 1e-12
_MAX_LIFT = 10**6


def as_pilot(pilot: Any) -> Population:
    """Data or a law that has some spread."""
    if isinstance(pilot, Summary):
        raise ValueError(
            "pilot is a Summary, which has no values to draw. Pass the values or a SciPy law, or "
            "use sample_size."
        )
    population = as_population(pilot, "pilot")
    if population.mean.ndim:
        raise ValueError("pilot has arrays for parameters. Pass one law.")
    low, high = population.support()
    require_spread(low < high and (population.is_data or variance_of(population.source) != 0))
    return population


def require_spread(varies: bool) -> None:
    if not varies:
        raise ValueError(
            "pilot is constant, so it says nothing of the metric's spread. Pass a larger pilot, "
            "or a SciPy law, such as stats.bernoulli(0.001)."
        )


def variance_of(law: Any) -> float:
    """Of a SciPy distribution, frozen or new-style. It may be infinite or NaN."""
    return float(law.var() if hasattr(law, "var") else law.variance())


def is_yes_or_no(pilot: Population) -> bool:
    """Whether its values are all 0 or 1."""
    if pilot.support() != (0, 1):
        return False
    if pilot.is_data:
        return bool(((pilot.source == 0) | (pilot.source == 1)).all())
    # On that range, no other law has so large a variance.
    return math.isclose(variance_of(pilot.source), pilot.mean * (1 - pilot.mean), rel_tol=1e-12)


def checked_lift(name: str, value: Any, mean: float, spread: float, yes_or_no: bool) -> float:
    """A lift that a pilot with that `mean`, and values of about that `spread`, can take."""
    lift = checks.number(name, value)
    if not -1 <= lift <= _MAX_LIFT:
        raise ValueError(
            f"{name} is {value}. Pass a share of the mean, from -1 to {_MAX_LIFT:,}: "
            "-0.05 is a fall of 5%."
        )
    if lift and abs(mean) <= _ROUNDING * spread:
        raise ValueError(
            "pilot has a mean of 0, which no lift changes. Pass the metric itself, not its "
            "changes or residuals."
        )
    if yes_or_no and mean * (1 + lift) > 1 + _ROUNDING:
        raise ValueError(
            f"{name} is {value}, which takes the rate of {mean:.4g} above 1. A lift multiplies "
            f"the rate, so pass less than {1 / mean - 1:.4g}."
        )
    return lift


def typical_size(pilot: Population) -> float:
    """Of its values, to tell a mean of 0 by. A law's mean is exact."""
    return float(np.abs(pilot.support()).max()) if pilot.is_data else 0.0


def group_sizes(total: int, allocation: float) -> tuple[int, int]:
    """Those of the treated group and of the control."""
    treated = round(allocation * total)
    return treated, total - treated


def looks_at(total: int, sequential: bool, planned: bool) -> Looks | None:
    """The looks of an experiment that ends at that total."""
    return as_looks(sequential, total if checks.flag("planned", planned) else None)


def comparing_plan(
    method: Any, assume: Assume, boolean: bool, sides: Sides, looks: Looks | None
) -> Plan:
    """The plan that `diff_ci` makes."""
    known, method = assumptions_for(assume, boolean), comparing_method(method, assume, MEAN)
    return plan_for(known, method, Sides(sides.alpha, True, True), sequential=looks is not None)
