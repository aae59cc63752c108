"""A live agent's summary: intervals that stay valid under adaptive sampling."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

import robustci as rci
from robustci.assumptions import Assume, Assumption, Bounded, deduce
from robustci.data.groups import Groups
from robustci.inference.plan import assumptions_for
from robustci.runtime import checks
from robustci.runtime.arrays import snap_to_limits
from robustci.runtime.compiling import Floats, Ints, Matrix
from robustci_bandits.live.awaited import explain, extremes, is_omitted
from robustci_bandits.live.events import rewards_at
from robustci_bandits.live.roster import as_index
from robustci_bandits.live.snapshot import Snapshot
from robustci_bandits.live.verdict import LEAST_REWARDS, RESERVE, Pairs, best_arm, error_shares
from robustci_bandits.policies.limits import LARGEST

if TYPE_CHECKING:
    import pandas as pd

#: The part of the intervals' error for bounds on awaited rewards. It comes out of the reserve.
_FOR_AWAITED = 0.05
_TOO_FEW = (
    f"With no assumption, an arm is compared once it has {LEAST_REWARDS:,} rewards. Gather more, "
    "or pass assume=Bounded(low, high)."
)
_APART = (
    "Its interval lies above the others, but too few rewards came side by side to rule out a "
    "trend. Give every arm some traffic, and pass rewards in order of time."
)
_STARVED = (
    "It had {:.2%} of the later half of the traffic, so a verdict may never come. Start agents "
    "with a floor, or give this arm some visitors by passing it alone as available."
)


def arms_table(
    saved: Snapshot, assume: Assume, confidence_level: float, tolerance: float, awaited: str
) -> "pd.DataFrame":
    """Each arm's own interval, and the verdict from comparing the arms in pairs."""
    names, removed = saved.roster.names, saved.roster.removed
    error = 1 - checks.probability("confidence_level", confidence_level)
    errors = error * error_shares(len(names), saved.roster.joined.count(0))
    tolerance = checks.positive("tolerance", tolerance, zero=True)
    stated = stated_for(saved, assume)
    facts = deduce(stated)
    # This checks `assume`, and names the method, even if no arm has a reward yet.
    probe = rci.running_ci([np.clip(0.0, facts.low, facts.high)], assume=stated)
    order, arms = saved.in_order(awaited=not is_omitted(awaited))
    rewards = rewards_at(saved.rewards, order)
    parts = np.tile([1.0, _FOR_AWAITED], (len(names), 1))
    parts[saved.roster.joined.count(0) :, 0] -= _FOR_AWAITED / RESERVE
    (means, lows, highs), reasons = _intervals(
        names, arms, rewards, stated, errors[:, None] * parts
    )

    pairs = Pairs(arms, rewards, len(names), facts, tolerance)
    best = best_arm(pairs, errors, removed)

    for arm in np.flatnonzero(pairs.asymptotic & (pairs.pulls < LEAST_REWARDS)).tolist():
        reasons[arm] = reasons[arm] or _TOO_FEW
    offered = np.delete(np.arange(len(names)), removed)
    leader = offered[lows[offered].argmax()]
    above = (highs[offered[offered != leader]] < lows[leader]).all()
    if best is None and above and not any(reasons[arm] for arm in offered):
        reasons[leader] = _APART
    if best is None and not saved.floor:
        for arm, share in _starved(arms, offered, len(names)):
            reasons[arm] = f"{reasons[arm]} {_STARVED.format(share)}".lstrip()
    columns = {"pulls": pairs.pulls, "mean": means, "low": lows, "high": highs}
    return as_table(saved, columns, best, probe.method, probe.guarantee, reasons)


def as_table(
    saved: Snapshot,
    columns: dict[str, Any],
    best: int | None,
    method: str,
    guarantee: str,
    reasons: list[str],
) -> "pd.DataFrame":
    import pandas as pd

    for arm in saved.roster.removed:
        reasons[arm] = "It was removed."
    verdict = {"best": np.arange(len(reasons)) == best, "method": method, "guarantee": guarantee}
    return pd.DataFrame(
        columns | verdict | {"reason": reasons}, as_index(saved.roster.names, "arm")
    )


def stated_for(saved: Snapshot, assume: Assume) -> tuple[Assumption, ...]:
    """`assume`, and the range that booleans have, or that the policy enforces."""
    stated = assumptions_for(assume, saved.booleans and saved.rewards.size > 0)
    low, high = saved.policy.reward_range()
    if low > -LARGEST and high < LARGEST:
        stated += (Bounded(low, high),)
    return stated


def rewards_within(saved: Snapshot, stated: tuple[Assumption, ...]) -> Floats:
    """The rewards, if they lie within the `stated` limits."""
    facts = deduce(stated)
    rewards = snap_to_limits(saved.rewards, facts.low, facts.high)
    for i in np.flatnonzero((rewards < facts.low) | (rewards > facts.high))[:1]:
        raise ValueError(
            f"Reward {i:,} is {rewards[i]:g}, outside {Bounded(facts.low, facts.high)}. State "
            "limits that were known before the rewards were seen."
        )
    return rewards


def _starved(arms: Ints, offered: Ints, n_arms: int) -> list[tuple[int, float]]:
    """The arms that have lately had under a tenth of an even share, each with its share."""
    if arms.size < 2 * LEAST_REWARDS:
        return []
    lately = arms[arms.size // 2 :]
    shares = np.bincount(lately, minlength=n_arms) / lately.size
    return [(arm, shares[arm]) for arm in offered[shares[offered] < 0.1 / offered.size]]


def _intervals(
    names: list[Any], arms: Ints, rewards: Floats, stated: tuple[Assumption, ...], errors: Matrix
) -> tuple[Matrix, list[str]]:
    """With no trend an arm's rewards are i.i.d. in order of time, so a running interval covers at
    whatever count the policy has reached. Each arm has a row of two `errors`."""
    limits = extremes(deduce(stated), rewards)
    ordered, starts = Groups(arms, names).arrange(rewards)
    rows, reasons = np.empty((len(names), 3)), [""] * len(names)
    for arm, x in enumerate(np.split(ordered, starts[1:-1])):
        try:
            rows[arm], reasons[arm] = _interval(x, stated, limits, errors[arm])
        except ValueError as error:
            raise ValueError(f"Among the rewards x of arm {names[arm]!r}: {error}") from None
    return rows.T, reasons


def _interval(
    x: Floats, stated: tuple[Assumption, ...], limits: tuple[float, float], errors: Floats
) -> tuple[tuple[float, float, float], str]:
    """From the rewards before the first that is awaited or, if that is narrower, from more."""
    facts, awaited = deduce(stated), np.isnan(x)
    low, high, reason = facts.low, facts.high, "There are no rewards yet."
    if awaited.all():
        return (math.nan, low, high), reason
    if whole := int(np.append(awaited, True).argmax()):
        found = rci.running_ci(x[:whole], assume=stated, confidence_level=1 - errors[0])
        low, high, reason = found.low[-1], found.high[-1], found.reason or ""
    if whole < x.size and limits[1] - limits[0] < math.inf:
        # Betting's stakes follow the rewards, so that a worse reward could raise its bound.
        method, error = ("normal-mixture", errors[1]) if facts.central else (None, errors[0])
        options: dict[str, Any] = {"assume": stated, "method": method}
        least, most = (
            rci.running_ci(np.where(awaited, limit, x), confidence_level=1 - error, **options)
            for limit in limits
        )
        at = whole + (most.high - least.low)[whole:].argmin()
        if most.high[at] - least.low[at] < high - low:
            low, high = least.low[at], most.high[at]
    return (x[~awaited].mean(), low, high), explain(awaited.sum()) if whole < x.size else reason
