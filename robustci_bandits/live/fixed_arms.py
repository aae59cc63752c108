"""A contextual agent's summary: what each arm would earn if it were played in every context."""

import dataclasses
import math
from typing import TYPE_CHECKING

import numpy as np

from robustci.assumptions import Assume, Bounded, deduce
from robustci.interval import Interval
from robustci.runtime import checks
from robustci_bandits.importance.value import value_interval
from robustci_bandits.importance.weights import Outcomes, Weights
from robustci_bandits.live.awaited import extremes, is_omitted
from robustci_bandits.live.events import rewards_at
from robustci_bandits.live.snapshot import Snapshot
from robustci_bandits.live.summary import as_table, rewards_within, stated_for
from robustci_bandits.live.verdict import LEAST_REWARDS, error_shares

if TYPE_CHECKING:
    import pandas as pd

_NO_FLOOR = (
    "With no floor, an arm is never tried in some contexts, so its mean over all is unknown. "
    "Start the agent with a floor."
)
_NO_DECISIONS = "No decision has a reward yet. Call decide, since select logs no probability."


def fixed_arms_table(
    saved: Snapshot, assume: Assume, confidence_level: float, tolerance: float, awaited: str
) -> "pd.DataFrame":
    roster, rows = saved.roster, saved.decisions.rows
    rows = rows.compress(rows["answer"] >= 0) if is_omitted(awaited) else rows
    error = 1 - checks.probability("confidence_level", confidence_level)
    tolerance = checks.positive("tolerance", tolerance, zero=True)
    shares = error_shares(len(roster.names), roster.joined.count(0))
    stated = stated_for(saved, assume)
    facts = deduce(stated)
    bounded = facts.span < math.inf
    rewards = rewards_at(rewards_within(saved, stated), rows["answer"])
    played, chances, made = (rows[name].copy() for name in ("arm", "probability", "made"))
    answered = np.bincount(played[~np.isnan(rewards)], minlength=shares.size)
    if not bounded and np.isnan(rewards).any():  # Awaited rewards need limits to count as.
        low, high = extremes(dataclasses.replace(facts, central=()), saved.rewards)
        stated += (Bounded(low, high),) if low < high else ()
    by_betting = deduce(stated).span < math.inf

    def judge(arms: list[int], share: float, alternative: str) -> Interval | None:
        """One arm's value, or its lead over another, on the decisions since both were added."""
        since = slice(np.searchsorted(made, max(roster.joined[arm] for arm in arms)), None)
        if np.isnan(rewards[since]).all() or not (saved.floor or bounded):
            return None
        apart = np.ones(1) if len(arms) == 2 else None
        log, targets = Outcomes(rewards[since], chances[since], distances=apart), []
        for arm in arms:
            weights = (played[since] == arm) / chances[since]
            unlogged = None if weights.any() else _NO_DECISIONS
            targets.append(Weights("this arm", weights, unlogged=unlogged))
        return value_interval(log, targets, "snips", stated, True, 1 - error * share, alternative)

    table = []
    for arm, share in enumerate(shares):
        mean, low, high, reason = math.nan, facts.low, facts.high, _NO_DECISIONS
        if found := judge([arm], share, "two-sided"):
            mean, low, high, reason = found.estimate, found.low, found.high, found.reason or ""
        if not answered[arm]:
            mean, reason = math.nan, _NO_DECISIONS
        if not saved.floor:
            mean, reason = math.nan, _NO_FLOOR
        table.append((mean, low, high, reason))
    means, lows, highs, reasons = map(np.array, zip(*table, strict=True))

    def beats(arm: int, rival: int) -> bool:
        found = judge([arm, rival], shares[arm] * shares[rival], "greater")
        sound = bounded or (answered[[arm, rival]].min() >= LEAST_REWARDS)
        return bool(found and sound and (by_betting or not found.reason) and found.low > -tolerance)

    ranks = np.argsort(-np.where(np.isnan(means), lows, means), kind="stable")
    leader, *rivals = (arm for arm in ranks.tolist() if arm not in roster.removed)
    best = leader if answered[leader] and all(beats(leader, rival) for rival in rivals) else None
    pulls = np.bincount(saved.arms, minlength=shares.size)
    columns = {"pulls": pulls, "mean": means, "low": lows, "high": highs}
    label = "snips with betting" if by_betting else "snips", "anytime" if bounded else "asymptotic"
    return as_table(saved, columns, best, *label, reasons.tolist())
