"""`evaluate`."""

import math
from collections.abc import Hashable
from typing import Any

import numpy as np

from robustci.assumptions import Assume, as_tuple, deduce
from robustci.interval import Interval
from robustci.runtime import checks
from robustci_bandits.importance.estimators import ESTIMATORS
from robustci_bandits.importance.value import value_interval
from robustci_bandits.importance.weights import Outcomes
from robustci_bandits.offline.logs import read_log
from robustci_bandits.offline.targets import distances, read_predictions, read_target


def evaluate(
    log: Any,
    target: Any,
    *,
    reward: Hashable = "reward",
    arm: Hashable = "arm",
    probability: Hashable = "probability",
    estimator: str | None = None,
    predictions: Any = None,
    against: Any = None,
    assume: Assume = None,
    sequential: bool = False,
    confidence_level: float = 0.95,
    alternative: str = "two-sided",
    nan_policy: str = "raise",
) -> Interval:
    """A confidence interval for the mean reward that `target` would have earned on a log's rounds.

    Neither a target nor `predictions` may have learnt from the log's rows. An agent that has is
    refused; for numbers, that is yours to ensure.

    Parameters
    ----------
    log : pandas, polars or pyarrow table, or dict of columns
        A row for each decision, such as ``agent.log()``.
    target : mapping, array_like, table or agent
        A mapping of arms to probabilities; each row's probability of its logged arm; a table with
        a column for each arm; or an agent, as it stands now.
    reward, arm, probability : str
        The log's columns. The probability is that with which the row's arm was drawn.
    estimator : {"snips", "ips", "dr"}, optional
        Self-normalised or plain importance weighting, or doubly robust. By default it is "dr" if
        there are `predictions`, and otherwise "snips".
    predictions : mapping or table, optional
        A model's reward for each arm: one number, or a column.
    against : target or "logged", optional
        Gives the value of `target` less that of this policy, with a ``pvalue``.
    assume : Bounded, optional
        Limits of the rewards. They make the interval finite-sample whatever the weights are, also
        for a log that a learning agent gathered. The estimator then sets only the estimate.
    sequential : bool
        Whether you will call again, with the same target, as the log grows. All the calls then
        hold together.
    confidence_level, alternative
        As in `robustci.mean_ci`.
    nan_policy : {"raise", "omit"}
        "omit" accepts awaited rewards, and drops their rows. Under `Bounded` it drops nothing:
        each counts as the lower limit for the low end, and as the upper for the high.

    Returns
    -------
    Interval
        Wide or unbounded, with the `reason`, where the target plays what the log has not shown.

    Examples
    --------
    >>> import robustci_bandits as rb
    >>> log = {"arm": ["a", "a", "a", "b"] * 100, "probability": [0.75, 0.75, 0.75, 0.25] * 100}
    >>> log["reward"] = [0, 0, 1, 1, 0, 1, 0, 1, 0, 0, 0, 1, 1, 0, 0, 0] * 25
    >>> rb.evaluate(log, {"b": 1}).estimate
    0.75
    """
    known = as_tuple(assume)
    facts = deduce(known)
    estimator = _choose_estimator(estimator, predictions is not None)
    sequential = checks.flag("sequential", sequential)
    checks.choice("nan_policy", nan_policy, ("raise", "omit"))

    rows = read_log(log, arm, probability, reward, facts)
    given = {"target": target} | ({} if against is None else {"against": against})
    targets = [read_target(policy, name, rows) for name, policy in given.items()]
    model = None if predictions is None else read_predictions(predictions, rows, targets)

    awaited = np.isnan(rows.rewards)
    if awaited.any() and nan_policy == "raise":
        raise ValueError(
            f"{reward}[{awaited.argmax()}] is missing, one of {awaited.sum():,} awaited rewards. "
            'Fill in those that will never come, or pass nan_policy="omit", which drops their '
            "rows or, under Bounded, counts each as the worst for each end."
        )
    if (facts.low, facts.high) == (-math.inf, math.inf) and awaited.any():
        if awaited.all():
            raise ValueError(
                f"All {awaited.size:,} rewards are awaited. Call again when some have come."
            )
        rows, model = rows.keeping(~awaited), model and model.keeping(~awaited)
        targets = [target.keeping(~awaited) for target in targets]

    predicted = None if model is None else model.of_logged_arms(rows)
    apart = None if against is None else distances(*targets)
    outcomes = Outcomes(rows.rewards, rows.probabilities, predicted, apart)
    weights = [target.for_estimation(rows, model) for target in targets]
    options = known, sequential, confidence_level, alternative
    return value_interval(outcomes, weights, estimator, *options)


def _choose_estimator(estimator: str | None, has_model: bool) -> str:
    if estimator is None:
        return "dr" if has_model else "snips"
    if checks.choice("estimator", estimator, ESTIMATORS) == "dr" and not has_model:
        raise ValueError('estimator="dr" needs a model of the rewards. Pass predictions.')
    if estimator != "dr" and has_model:
        raise ValueError(f'estimator="{estimator}" uses no predictions. Leave one of them out.')
    return estimator
