"""From each kind of `target` to its importance weights."""

from typing import Any, NamedTuple

import numpy as np

from robustci.data.tables import listed
from robustci.runtime import checks
from robustci.runtime.arrays import as_floats
from robustci.runtime.compiling import Floats
from robustci.runtime.labels import labelled_kind
from robustci_bandits.importance.weights import LARGEST, Weights
from robustci_bandits.live.base import BaseAgent
from robustci_bandits.offline.agents import probabilities_of
from robustci_bandits.offline.logs import (
    ByArm,
    Log,
    is_table,
    positions,
    read_by_arm,
    require_all,
    require_within,
)
from robustci_bandits.policies.limits import count_beyond

#: Single precision sums to 1 this nearly.
_ROUNDING = 1e-5


class Target(NamedTuple):
    """A policy to judge, which was passed as the argument `name`."""

    name: str
    #: Its probability of each row's arm, over the logged one.
    weights: Floats
    #: Its probabilities of all the arms, if they were given.
    policy: ByArm | None = None
    #: Whether it is the policy that made the log.
    logged: bool = False

    def keeping(self, rows: Any) -> "Target":
        policy = self.policy and self.policy.keeping(rows)
        return self._replace(weights=self.weights[rows], policy=policy)

    def for_estimation(self, log: Log, predictions: ByArm | None) -> Weights:
        if self.policy is None:
            return Weights(self.name, self.weights, self.logged)
        arms, chances = self.policy
        expected = predictions and np.einsum("ij,ij->i", chances, predictions.columns(arms))
        absent = sorted(set(range(len(arms))) - set(positions(log.arms, arms).tolist()))
        shares, unlogged = chances[:, absent].mean(0), None
        if shares.sum() * log.rewards.size >= 1:  # It would have played them, in as many rounds.
            played = [arms[j] for j, share in zip(absent, shares, strict=True) if share]
            logged = listed(sorted(log.arms, key=str))
            unlogged = (
                f"{self.name} plays {listed(played)}, which the log never did, so the interval "
                f"allows for any reward there. The log's arms are {logged}."
            )
        return Weights(self.name, self.weights, False, unlogged, expected)


def read_target(given: Any, name: str, log: Log) -> Target:
    if isinstance(given, str) and given == "logged":
        return Target(name, np.ones(log.rewards.size), logged=True)
    if isinstance(given, BaseAgent):
        return _weighted(probabilities_of(given, name, log), name, log)
    if labelled_kind(given.__class__) == "Series" and _is_by_arm(given, log):
        given = given.to_dict()
    if not is_table(given):
        if isinstance(given, str) or not hasattr(given, "__len__"):
            raise checks.WrongKind(
                f"{name} is {given!r:.60}. Pass a mapping of arms to probabilities, each row's "
                "probability of its logged arm, a frame with a column for each arm, an agent, or "
                '"logged".'
            )
        if as_floats(given, name)[0].ndim < 2:
            chances = log.per_row(given, name)
            message = f"{name}[{{row}}] is {{value}}. Pass a probability, from 0 to 1."
            require_within(chances, 0, 1, message)
            return Target(name, chances / log.probabilities)
    return _weighted(read_by_arm(given, name, log), name, log)


def _weighted(policy: ByArm, name: str, log: Log) -> Target:
    policy = _as_probabilities(policy, name)
    return Target(name, policy.of_logged_arms(log) / log.probabilities, policy)


def read_predictions(given: Any, log: Log, targets: list[Target]) -> ByArm:
    """The predicted reward of every arm that the log or one of the `targets` plays."""
    predictions = read_by_arm(
        given.to_dict() if labelled_kind(given.__class__) == "Series" else given, "predictions", log
    )
    needed = list(log.arms)
    for target in targets:
        if target.policy is not None:
            arms, chances = target.policy
            others = np.flatnonzero(positions(arms, predictions.arms) < 0)
            needed += [arms[j] for j in others if chances[:, j].any()]
        elif not target.logged:
            raise ValueError(
                f"{target.name} has only the probability of each logged arm, and the doubly robust "
                "estimator needs that of every arm. Pass a frame with a column for each."
            )
    if (lacking := positions(needed, predictions.arms) < 0).any():
        raise ValueError(
            f"predictions has nothing for the arm {needed[lacking.argmax()]!r}, only for "
            f"{listed(predictions.arms)}. Give it a column for every arm."
        )
    if count_beyond(predictions.values.ravel("K"), LARGEST):
        require_all(
            (abs(predictions.values) <= LARGEST).all(1),
            "Row {row} of predictions has a missing or infinite value. Predict a reward for every "
            "arm.",
        )
    return predictions


def distances(target: Target, against: Target) -> Floats | None:
    """In each row, the probability that the two policies give to different arms, if it is known."""
    if target.policy is None or against.policy is None:
        return None
    shared = np.minimum(target.policy.values, against.policy.columns(target.policy.arms))
    return (1 - np.einsum("ij->i", shared)).clip(0)


def _is_by_arm(series: Any, log: Log) -> bool:
    """Whether a Series runs over the arms, as ``value_counts`` does, and not over the rows."""
    return len(series) != log.rewards.size and abs(as_floats(series)[0].sum() - 1) <= _ROUNDING


def _as_probabilities(policy: ByArm, name: str) -> ByArm:
    values = policy.values
    where = name if len(values) == 1 else f"Row {{row}} of {name}"
    if not values.min() >= 0:
        least = values.min(1)
        require_all(least >= 0, f"{where} holds {{value}}. Pass probabilities, from 0 to 1.", least)
    totals = np.einsum("ij->i", values)
    if totals.min() > 1 - 1e-12 and totals.max() < 1 + 1e-12:
        return policy
    require_all(
        abs(totals - 1) <= _ROUNDING,
        f"{where} sums to {{value}}. Pass the probabilities of all its arms, which sum to 1.",
        totals,
    )
    return ByArm(policy.arms, values / totals[:, None])
