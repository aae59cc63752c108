"""`sample_size`."""

from __future__ import annotations

import dataclasses
import functools
import math
from collections.abc import Callable
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from robustci.bounds.looks import look_errors
from robustci.bounds.moments import Arm, moments
from robustci.bounds.student import t_quantile
from robustci.bounds.welch import welch_freedom
from robustci.data.aggregates import Aggregates
from robustci.data.summary import Summary
from robustci.inference.compare import compare
from robustci.inference.looks import Looks
from robustci.inference.plan import Sides, side_errors
from robustci.methods.observations import Observations
from robustci.runtime import checks
from robustci.studies import pilots
from robustci.studies.atoms import Atoms
from robustci.studies.shapes import law_of_moments

_MAX_TOTAL, _MAX_POWER = 10**12, 0.999
#: Once the smaller group has this many values for each unit of kurtosis, its mean's skewness is
#: below 0.015. Normal theory is then as accurate as the simulation.
_NORMAL = 5_000


class _Metric(NamedTuple):
    """What is known of a group's values."""

    mean: float
    sd: float
    #: None if only the mean and the variance are known.
    kurtosis: float | None
    #: Makes a law of the same shape, at any location and scale. None for yes-or-no data.
    shape: Callable[[], Atoms] | None


class _Experiment(NamedTuple):
    treated: int
    control: int
    sides: Sides
    looks: Looks | None


def sample_size(
    pilot: Any,
    lift: float = 0.05,
    power: float = 0.8,
    allocation: float = 0.5,
    *,
    sequential: bool = False,
    planned: bool = False,
    confidence_level: float = 0.95,
    alternative: str = "two-sided",
) -> int:
    """The total of both groups at which the default `diff_ci` finds a lift with a given power.

    The power is that of the interval itself, on a fixed set of simulated experiments, so skewness
    and rare events count. The pilot is taken for the whole population: a small one that has not
    seen the tail asks for too few.

    Parameters
    ----------
    pilot : array_like, Summary or SciPy distribution
        The control group's metric, with one value for each unit. A `Summary` with no skewness is
        planned for Welch's test, by normal theory.
    lift : float
        The treated group's values are ``1 + lift`` times as large. If they are all 0 or 1, their
        rate is. It may be negative.
    power : float
        The chance that the interval leaves out 0, up to 0.999.
    allocation : float
        The treated group's share.
    sequential, planned : bool
        Whether you will call ``diff_ci(sequential=True)``, or pass this total as its
        ``planned_n``. The power is that of the last look, to which the earlier ones add.
    confidence_level, alternative
        As in ``diff_ci(treated, control)``.

    Examples
    --------
    >>> import robustci as rci
    >>> rci.sample_size(rci.Summary(n=5_000, mean=20, variance=900), lift=0.05)
    29706
    >>> rci.sample_size([True] * 3 + [False] * 97, lift=0.2, allocation=0.1)
    74050
    """
    control, size = _read(pilot)
    lift = pilots.checked_lift("lift", lift, control.mean, size, control.shape is None)
    sides, power = side_errors(confidence_level, alternative), checks.probability("power", power)
    allocation = checks.probability("allocation", allocation)
    _require_reachable(control, lift, power, sides)
    treated, control = _groups(control, lift)
    share = min(allocation, 1 - allocation)

    def experiment(smaller: int) -> _Experiment:
        """With that many in the smaller group."""
        if smaller / share > _MAX_TOTAL:
            raise ValueError(
                f"A lift of {lift} with an allocation of {allocation} needs more than the limit "
                f"of {_MAX_TOTAL:,} units. Pass a larger lift, or a more even split."
            )
        total = round(smaller / share)
        looks = pilots.looks_at(total, sequential, planned)
        return _Experiment(*pilots.group_sizes(total, allocation), sides, looks)

    smaller = _least(lambda m: _normal_power(treated, control, experiment(m)), power, 2, 1e-13)
    if control.kurtosis and smaller < _NORMAL * max(control.kurtosis, treated.kurtosis or 0):
        x, y = _laws(treated, control)
        smaller = _least(lambda m: _simulated_power(x, y, experiment(m)), power, smaller, 2e-3)
    return round(smaller / share)


def _read(pilot: Any) -> tuple[_Metric, float]:
    """The control group, and the size of values against which its mean may be 0."""
    if isinstance(pilot, Summary):
        return _read_summary(pilot)
    source = pilots.as_pilot(pilot)
    mean, size = float(source.mean), pilots.typical_size(source)
    if pilots.is_yes_or_no(source):
        return _rate(mean), size
    if source.is_data:
        _, sd, _, kurtosis = moments(source.source)
        return _Metric(mean, sd, kurtosis, lambda: Atoms.of_data(source.source / size)), size
    if not math.isfinite(variance := pilots.variance_of(law := source.source)):
        raise ValueError("pilot has no finite variance. Try some sizes with power_study.")
    try:
        atoms = Atoms.of_quantiles(law.ppf if hasattr(law, "ppf") else law.icdf)
        found = atoms.values.size > 1 and np.isfinite(atoms.values).all()
    except RuntimeError:
        found = False
    if not found:
        raise ValueError("SciPy cannot find the far quantiles of pilot. Pass a large sample of it.")
    kurtosis = float(atoms.chances @ atoms.with_moments(0, 1).values ** 4)
    return _Metric(mean, math.sqrt(variance), kurtosis, lambda: atoms), size


def _read_summary(pilot: Summary) -> tuple[_Metric, float]:
    if (table := pilot._table()).shape[1] != 1:
        raise ValueError(f"pilot summarises {table.shape[1]} samples. Pass the Summary of one.")
    n, mean, sd, skewness, kurtosis, _ = map(float, table[:, 0])
    pilots.require_spread(sd > 0)
    # With no shape to tell by, the variance of a rate may come with either divisor.
    rate = any(math.isclose(sd * sd, mean * (1 - mean) * f, rel_tol=1e-6) for f in (1, n / (n - 1)))
    if pilot.skewness is None:
        metric = _rate(mean) if rate else _Metric(mean, sd, None, lambda: law_of_moments(0, 0, 3))
        return metric._replace(kurtosis=None), sd
    if rate and math.isclose(skewness * sd, 1 - 2 * mean, abs_tol=1 / n + 1e-6):
        return _rate(mean), sd
    return _Metric(mean, sd, kurtosis, lambda: law_of_moments(mean / sd, skewness, kurtosis)), sd


def _rate(rate: float) -> _Metric:
    variance = rate * (1 - rate)
    return _Metric(rate, math.sqrt(variance), 1 / variance - 3 if variance else 1.0, None)


def _require_reachable(control: _Metric, lift: float, power: float, sides: Sides) -> None:
    if lift == 0:
        raise ValueError(
            "lift is 0, which no size can find. Pass the least lift that matters, or use "
            "power_study for an A/A test."
        )
    if lift == -1 and control.shape is not None:
        raise ValueError(
            "lift is -1, which leaves the treated group constant, and its mean unbounded. Pass a "
            "lift above -1."
        )
    if not (level := sides.alpha * (sides.lower + sides.upper)) < power <= _MAX_POWER:
        raise ValueError(
            f"power is {power}. Pass more than {level:g}, which the test has with no lift at all, "
            f"and at most {_MAX_POWER}."
        )
    rises = (lift > 0) == (control.mean > 0)
    if not (sides.lower if rises else sides.upper):
        raise ValueError(
            f"A lift of {lift} {'raises' if rises else 'lowers'} the mean, and the alternative "
            f'looks the other way. Pass alternative="{"greater" if rises else "less"}".'
        )


def _groups(control: _Metric, lift: float) -> tuple[_Metric, _Metric]:
    """The treated group and the control. Values are put in units of the control's spread."""
    if control.shape is None:
        return _rate(min(control.mean * (1 + lift), 1.0)), control
    control = control._replace(mean=control.mean / control.sd, sd=1.0)
    return control._replace(mean=control.mean * (1 + lift), sd=1 + lift), control


def _laws(treated: _Metric, control: _Metric) -> list[Atoms]:
    if control.shape is None:
        laws = [Atoms.of_rate(group.mean) for group in (treated, control)]
    else:
        shape = control.shape()
        laws = [shape.with_moments(group.mean, group.sd) for group in (treated, control)]
    return [dataclasses.replace(law, group=index) for index, law in enumerate(laws)]


def _normal_power(x: _Metric, y: _Metric, experiment: _Experiment) -> float:
    """That of Welch's test on normal values, from the noncentral t law."""
    from scipy.special import nctdtr

    nx, ny, (alpha, lower, upper), looks = experiment
    if looks:
        alpha = look_errors(alpha, np.array([float(nx + ny)]), looks.planned)[0]
    freedom = welch_freedom(Arm(ny, 0, y.sd, 0, 0, ny - 1), Arm(nx, 0, x.sd, 0, 0, nx - 1))
    shift = (x.mean - y.mean) / math.hypot(x.sd / math.sqrt(nx), y.sd / math.sqrt(ny))
    tails = nctdtr(freedom, [-shift, shift], -t_quantile(alpha, freedom))
    # SciPy gives NaN for some tails that are too near 0 or 1 to compute.
    return float(np.where(np.isnan(tails), [shift > 0, shift < 0], tails) @ [lower, upper])


def _simulated_power(x: Atoms, y: Atoms, experiment: _Experiment) -> float:
    nx, ny, sides, looks = experiment
    plan = pilots.comparing_plan(None, None, False, sides, looks)
    groups = (Aggregates(law.summaries(n), both_signs=True) for law, n in ((x, nx), (y, ny)))
    first, second = (Observations((group,)) for group in groups)
    low, high, _ = compare(first, second, plan, sides, looks).difference().ends
    return float(np.mean((low > 0) | (high < 0)))


def _least(power_at: Callable[[int], float], power: float, start: int, tolerance: float) -> int:
    """The least size from 2 up that has the `power`, to within that share of itself."""
    from scipy.optimize import brentq

    @functools.cache
    def surplus(size: int) -> float:
        """In normal quantiles, where it is nearly linear in the root of the size."""
        found = min(max(power_at(size), power / 100), 1 - 1e-6)
        return NormalDist().inv_cdf(found) - NormalDist().inv_cdf(power)

    low = high = start
    while surplus(high) < 0:
        low, high = high, math.ceil(high * (1.01 - surplus(high)))
    while surplus(low) >= 0:
        if low == 2:
            return low
        low, high = max(2, int(low / (1.01 + surplus(low)))), low
    size = int(brentq(lambda m: surplus(round(m)), low, high, xtol=0.5, rtol=tolerance))
    while surplus(size) < 0:
        size += math.ceil(tolerance * size / 2)
    return size
