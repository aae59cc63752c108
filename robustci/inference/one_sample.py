"""What `mean_ci`, `quantile_ci` and `statistic_ci` share: from their arguments to intervals."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

from robustci.assumptions import Assume
from robustci.data.inputs import Input
from robustci.designs import Survey
from robustci.inference.estimate import estimate, shared_keys
from robustci.inference.observe import along_dates, observe
from robustci.inference.plan import Plan, assumptions_for, plan_for, side_errors
from robustci.inference.results import as_interval, duration_of
from robustci.inference.sampling import Sampling
from robustci.interval import Interval
from robustci.runtime.random import Seed
from robustci.statistics import STATISTICS, ExpectedShortfall, Statistic

_BUILT_IN = {ExpectedShortfall, *map(type, STATISTICS.values())}
# To choose a method takes as long as a small sample's interval, and does not depend on the rows.
_ANY_SURVEY = Survey()
_default_plan: Callable[..., Plan] = functools.lru_cache(maxsize=256)(plan_for)


def estimate_inputs(
    inputs: Sequence[Input],
    statistics: Sequence[Statistic],
    sampling: Sampling,
    assume: Assume,
    method: Any,
    confidence_level: float,
    alternative: str,
    nan_policy: str,
    rng: Seed,
    workers: int,
) -> list[Interval]:
    """An interval for each of some `statistics` of one kind."""
    x = inputs[0]
    known = assumptions_for(assume, x.boolean and all(other.boolean for other in inputs))
    sides = side_errors(confidence_level, alternative)
    if x.kind and sampling.serial is None and method is None and not (assume or sampling.per_row):
        sampling = Sampling(serial=True) if along_dates(x) else sampling
    data = observe(inputs, sampling, nan_policy, known, statistics[0])
    intervals = []
    for statistic in statistics:
        if method is None and type(statistic) in _BUILT_IN and type(workers) is int:
            design = _ANY_SURVEY if type(data.design) is Survey else data.design
            plan = _default_plan(known, None, sides, workers, statistic, design)
        else:
            plan = plan_for(known, method, sides, workers, statistic, data.design)
        data.keys = shared_keys(plan.method, rng, len(data))[0]
        about = plan, data, confidence_level, alternative, duration_of(statistic, inputs)
        intervals.append(as_interval(x, estimate(data, plan), data.sizes, *about))
    return intervals
