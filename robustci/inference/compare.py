"""The one route from two sets of samples to their differences, ratios and lifts."""

from typing import Any

from robustci.assumptions import Assumption
from robustci.data.differences import differences
from robustci.designs import PAIRS
from robustci.inference.comparisons.base import Comparison
from robustci.inference.comparisons.by_moments import ByMoments
from robustci.inference.comparisons.by_wealth import ByWealth
from robustci.inference.comparisons.joined import Joined, JoinedWithGuarantee
from robustci.inference.comparisons.paired import Paired, PairedByWealth, of_differences
from robustci.inference.comparisons.paired_by_moments import PairedByMoments
from robustci.inference.estimate import shared_keys
from robustci.inference.looks import Looks
from robustci.inference.plan import Plan, Sides, UnmetNeed, plan_for
from robustci.methods.observations import Observations
from robustci.runtime.random import Seed
from robustci.statistics import MEAN, Ratio, Statistic
from robustci.statistics.contrast import Contrast

_INDEPENDENT = {"moments": ByMoments, "wealth": ByWealth}
_PAIRED = {"moments": PairedByMoments, "wealth": PairedByWealth}


def compare(
    x: Observations,
    y: Observations,
    plan: Plan,
    sides: Sides,
    looks: Looks | None,
    *,
    paired: bool = False,
    guaranteed: bool = True,
) -> Comparison:
    """The comparison that the plan's method calls for. If it is `paired`, see `Paired`.

    A finite-sample method's ends are joined the narrower, asymptotic way, unless the result can be
    `guaranteed` and the user asked for that, by an assumption about a mean or by naming the method.
    """
    mean = plan.query.statistic is MEAN
    by = plan.method.compared_by if mean or paired else "ends"
    guaranteed &= (mean or plan.named) and plan.method.guarantee != "asymptotic"
    joined = JoinedWithGuarantee if guaranteed else Joined
    kind = _PAIRED.get(by, Paired) if paired else _INDEPENDENT.get(by, joined)
    if by == "ends":  # Its p-values are a later search, and the user may change the arrays first.
        x, y = x.copy(), y if paired else y.copy()
    return kind(x, y, plan, sides, looks)


def compare_dependent(
    both: Observations,
    statistic: Statistic,
    ratio: bool,
    assume: tuple[Assumption, ...],
    method: Any,
    sides: Sides,
    looks: Looks | None,
    rng: Seed,
    workers: int,
    paired: bool = True,
) -> Comparison:
    """Two samples that are one set of observations, with the columns that `Contrast` describes."""
    if statistic is MEAN and paired and not ratio:
        design = PAIRS if both.design.independent else both.design
        data, assume = Observations((differences(*both.columns),), design), of_differences(assume)
    else:
        data = both
        statistic = Ratio() if statistic is MEAN and paired else Contrast(statistic, ratio, paired)
    try:
        plan = plan_for(assume, method, sides, workers, statistic, both.design, looks is not None)
    except UnmetNeed as error:
        raise ValueError(
            f"{error} Of paired differences, only limits on both sides, tails and moments are "
            "known from those of x and y. To assume something else, call mean_ci(x - y)."
        ) from None
    data.keys = shared_keys(plan.method, rng, len(data))[0]
    return compare(data, both, plan, sides, looks, paired=True)
