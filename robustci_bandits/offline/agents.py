"""An agent as a target: its probabilities, if it has not learnt from the log."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from robustci.data.tables import listed
from robustci.runtime import checks
from robustci.runtime.arrays import as_array
from robustci.runtime.compiling import Ints, Matrix
from robustci_bandits.live.snapshot import Snapshot
from robustci_bandits.offline.logs import ByArm, Log, positions, read_by_arm
from robustci_bandits.offline.overlap import Rows, same_contents, same_decisions


def probabilities_of(agent: Any, name: str, log: Log) -> ByArm:
    """Those of its next decision, in each row's context if it takes one."""
    if not hasattr(agent, "arms"):
        raise checks.WrongKind(
            f"{name} chooses among rows of features, and a log holds only the row that was chosen. "
            "Pass each row's probability of its logged arm."
        )
    if agent.policy.linear:
        contexts = _contexts(agent, name, log)
        policy = agent.probabilities(contexts)
        found = ByArm(list(policy.columns), policy.to_numpy(float))
    else:
        contexts = np.empty((log.rewards.size, 0))
        found = read_by_arm(agent.probabilities(), name, log)
    # Asked afterwards, so that it holds whatever another thread or process has added meanwhile.
    if _has_seen(agent._snapshot(), log, contexts):
        raise ValueError(
            f"{name} has learnt from rows of this log, so it would be judged on the luck that it "
            "has fitted. Pass rows that it has not seen: say, save it, and judge that copy on the "
            "decisions that come later."
        )
    return found


def _contexts(agent: Any, name: str, log: Log) -> Matrix:
    features = agent.log().columns.drop(["arm", "probability", "reward"]).tolist()
    names = list(log.table.names)
    found = positions(features, names)
    if (found < 0).any():
        raise ValueError(
            f"The log has no column {features[found.argmin()]!r}, which {name} needs. Give it one "
            f"for each of the features {listed(features)}."
        )
    columns = [log.per_row(log.table.column(names[j], name), str(names[j])) for j in found]
    return np.column_stack(columns)


def _has_seen(saved: Snapshot, log: Log, contexts: Matrix) -> bool:
    rewarded = ~np.isnan(log.rewards)
    if not (saved.rewards.size and rewarded.any()):
        return False
    # Arms that the agent does not have share a number of their own.
    arms = positions(log.arms, saved.roster.names)[log.codes] + 1
    logged = Rows(arms, log.rewards, log.probabilities, contexts)
    decisions = saved.decisions.rows
    chances = np.full(saved.rewards.size + 1, np.nan)
    chances[decisions["answer"]] = decisions["probability"]
    learnt = Rows(saved.arms.astype(np.int64) + 1, saved.rewards, chances[:-1], saved.features)

    for ids in _possible_ids(log):
        rows = np.flatnonzero(rewarded & (ids >= 0) & (ids < len(decisions)))
        answers = decisions["answer"][ids[rows]]
        rows, answers = rows[answers >= 0], answers[answers >= 0]
        if same_decisions(logged.take(rows), learnt.take(answers), rows.size == rewarded.sum()):
            return True
    logged, as_decided = logged.take(rewarded), saved.in_order()[0]
    reordered = bool((np.diff(as_decided) < 0).any())
    return same_contents(logged, learnt) or (
        reordered and same_contents(logged, learnt.take(as_decided))
    )


def _possible_ids(log: Log) -> Iterator[Ints]:
    """What may be the decisions' ids: the rows' positions, a pandas index, or a column."""
    yield np.arange(log.rewards.size)
    candidates = [getattr(log.table.first, "index", None)]
    candidates += [log.table.data["id"]] if "id" in log.table.names else []
    for candidate in candidates:
        if (ids := as_array(candidate)).dtype.kind in "iu" and ids.shape == log.rewards.shape:
            yield ids.astype(np.int64)
