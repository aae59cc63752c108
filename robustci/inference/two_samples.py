"""What `diff_ci` and `ratio_ci` share: from their two arguments to a comparison."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from robustci.assumptions import Assume
from robustci.data.differences import remove_common_origin, subtract_exactly
from robustci.data.groups import encode
from robustci.data.inputs import Input, as_inputs, require_alike
from robustci.data.summary import Summary, as_input
from robustci.inference.compare import compare, compare_dependent
from robustci.inference.estimate import shared_keys
from robustci.inference.looks import Looks
from robustci.inference.observe import observe
from robustci.inference.plan import (
    Sides,
    assumptions_for,
    comparing_method,
    method_for_summaries,
    plan_for,
    side_errors,
)
from robustci.inference.results import as_interval, duration_of
from robustci.inference.sampling import PER_ROW, Sampling
from robustci.inference.shared_units import SharedUnits
from robustci.interval import Interval
from robustci.runtime import checks
from robustci.runtime.arrays import as_array
from robustci.runtime.labels import labelled_kind, require_same_index
from robustci.runtime.random import Seed
from robustci.statistics import MEAN, as_statistic

#: From this many booleans on, to count them is faster than to convert them.
_LONG = 10_000


def compare_inputs(
    first: Any,
    second: Any,
    axis: int | None,
    dim: Hashable | None,
    statistic: Any,
    ratio: bool,
    paired: bool,
    sampling: Sampling,
    looks: Looks | None,
    assume: Assume,
    method: Any,
    confidence_level: float,
    alternative: str,
    nan_policy: str,
    rng: Seed,
    workers: int,
) -> Interval:
    """The difference or the `ratio` of a statistic in two samples."""
    if type(first) is Summary or type(second) is Summary:
        method = method_for_summaries([first, second], method, assume, looks is not None)
    if isinstance(statistic, str) and statistic == "mean":
        plain = paired is False and method is None and not (assume or sampling.per_row)
        if plain and sampling.serial is False and (counts := _tallies(first, second, axis, dim)):
            first = second = np.array([False, True])
            sampling = Sampling(counts=counts)
        xs, ys = [as_input(first, "x", axis, dim)], [as_input(second, "y", axis, dim)]
        statistic = MEAN
    else:
        xs, ys = as_inputs(first, "x", axis, dim), as_inputs(second, "y", axis, dim)
        if len(xs) != len(ys):
            raise ValueError(
                f"x has {len(xs)} column(s), and y has {len(ys)}. Pass as many of each."
            )
        statistic = as_statistic(
            statistic, [a.boolean and b.boolean for a, b in zip(xs, ys, strict=True)]
        )
    x, y = xs[0], ys[0]
    if (y.duration and not x.duration) or (x.duration and not (y.duration or ratio)):
        raise ValueError(
            f"Only {'x' if x.duration else 'y'} holds durations. Pass two of one kind, or divide "
            'it by a unit, as np.timedelta64(1, "s").'
        )
    known = assumptions_for(assume, x.boolean and y.boolean and len(xs) == 1)
    sides = side_errors(confidence_level, alternative)
    method = comparing_method(method, assume, statistic)
    exact = statistic is MEAN and not ratio
    if paired is not False and checks.flag("paired", paired):
        checked = exact and subtract_exactly(x, y, nan_policy, known)
        data = observe(xs + ys, sampling, nan_policy, () if checked else known, statistic)
        options = known, method, sides, looks, rng, workers
        comparison, sizes = compare_dependent(data, statistic, ratio, *options), data.sizes
        plan = comparison.plan._replace(assume=known)  # Not what follows for the differences.
    else:
        if x.values.ndim > 1 and x.shape and y.shape:
            require_alike(x, y, paired=False)
        if exact:
            remove_common_origin([x, y], known)
        ours, theirs, shared = _for_each(sampling, x, y)
        data = observe(xs, ours, nan_policy, known, statistic)
        other = observe(ys, theirs, nan_policy, known, statistic)
        each = Sides(sides.alpha, True, True)
        plan = plan_for(known, method, each, workers, statistic, data.design, looks is not None)
        data.keys, other.keys = shared_keys(plan.method, rng, len(data), len(other))
        if shared:
            comparison = SharedUnits(data, other, plan, sides, looks, rng)
        else:
            comparison = compare(data, other, plan, sides, looks, guaranteed=not ratio)
        sizes = data.sizes + other.sizes
    result = comparison.ratio() if ratio else comparison.difference()
    shaped = y if (y.values.ndim, y.kind is not None) > (x.values.ndim, x.kind is not None) else x
    duration = None if ratio and y.duration else duration_of(statistic, xs)
    drawn = comparison.x if paired else data
    return as_interval(shaped, result, sizes, plan, drawn, confidence_level, alternative, duration)


def _tallies(first: Any, second: Any, axis: int | None, dim: Any) -> list[list[int]] | None:
    """The noes and the yeses of two long vectors of booleans, which need not become floats."""
    for x in (first, second):
        if type(x) is not np.ndarray and labelled_kind(x.__class__) != "Series":
            return None
        if not (x.dtype == bool and x.ndim == 1 and x.size >= _LONG and axis == 0 and dim is None):
            return None
    return [[x.size - (yeses := int(np.count_nonzero(x))), yeses] for x in (first, second)]


def _for_each(sampling: Sampling, x: Input, y: Input) -> tuple[Sampling, Sampling, bool]:
    """The keywords of each of two samples, and whether they have a unit in common."""
    if not sampling.per_row:
        return sampling, sampling, False
    pairs = {name: given for name in PER_ROW if (given := getattr(sampling, name)) is not None}
    for name, given in pairs.items():
        if not (isinstance(given, tuple | list) and len(given) == 2 and all(map(np.ndim, given))):
            raise ValueError(
                f"The samples are not paired, so each has its own {name}. Pass (for x, for y)."
            )
        if name in ("strata", "unit"):  # A label must mean the same in both samples.
            for data, labels in zip((x, y), given, strict=True):
                require_same_index([data.labelled, labels], f"{data.name} and {name}")
            a, b = map(as_array, given)
            groups = encode(np.concatenate([a, b], dtype=a.dtype if a.dtype == b.dtype else object))
            pairs[name] = [
                groups._replace(codes=codes) for codes in np.split(groups.codes, [len(a)])
            ]
    ours, theirs = (
        sampling._replace(**{name: pair[i] for name, pair in pairs.items()}) for i in (0, 1)
    )
    return ours, theirs, "unit" in pairs and bool(np.isin(ours.unit.codes, theirs.unit.codes).any())
