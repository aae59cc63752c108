"""From the arguments of `simulate` to a checked job, and its tasks."""

from collections import Counter
from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any

import numpy as np

from robustci.runtime import checks
from robustci.runtime.arrays import as_array
from robustci.runtime.tasks import require_memory
from robustci_bandits.engine.job import Job, Protocol
from robustci_bandits.engine.step import pool_rows
from robustci_bandits.engine.tables import require_range
from robustci_bandits.environments.base import Environment, LawEnvironment
from robustci_bandits.environments.context import ContextArms
from robustci_bandits.environments.linear import LinearArms
from robustci_bandits.policies.base import BasePolicy, check_policy
from robustci_bandits.policies.limits import checked_array
from robustci_bandits.policies.tally import Counts

_MAX_TASKS = 1_000_000


def label_policies(policies: Any) -> dict[str, BasePolicy]:
    if isinstance(policies, Mapping):
        items = [check_policy(policy, f"policies[{key!r}]") for key, policy in policies.items()]
        labels = [str(key) for key in policies]
    else:
        many = isinstance(policies, Iterable) and not isinstance(policies, str)
        given = policies if many else [policies]
        items = [check_policy(policy, f"policies[{i}]") for i, policy in enumerate(given)]
        shared = Counter(type(policy).__name__ for policy in items)
        labels = [repr(p) if shared[type(p).__name__] > 1 else type(p).__name__ for p in items]
    if not items:
        raise ValueError("policies is empty. Pass one policy or more.")
    label, times = Counter(labels).most_common(1)[0]
    if times > 1:
        raise ValueError(f"{times} policies are labelled {label}. Pass a dict of distinct labels.")
    return dict(zip(labels, items, strict=True))


def marks_for(record: Any, horizon: int) -> Counts:
    """The rounds after which the regret is kept."""
    if record is None or isinstance(record, Real):
        count = min(checks.count("record", 1000 if record is None else record), horizon)
        require_memory(32.0 * count, f"Keeping {count:,} rounds", "Keep fewer with record=.")
        return np.linspace(0, horizon, count + 1)[1:].round().astype(np.int64)
    if isinstance(record, range):
        require_memory(48.0 * len(record), f"Keeping {len(record):,} rounds", "Keep fewer.")
    rounds = as_array(record)
    if rounds.ndim != 1 or rounds.dtype.kind not in "iuf":
        raise checks.WrongKind(f"record is {record!r:.60}. Pass a list of rounds, or their number.")
    wrong = ~((rounds >= 1) & (rounds <= horizon) & (rounds == np.round(rounds)))
    if wrong.any():
        raise ValueError(
            f"record holds {rounds[wrong][0]}. Pass whole rounds from 1 to {horizon:,}."
        )
    return np.union1d(rounds.astype(np.int64), np.array([horizon], np.int64))


def check_match(
    env: Environment, policy: BasePolicy, label: str, horizon: int, at_once: int
) -> None:
    """Refuse a policy that cannot play these arms, or that many runs `at_once`."""
    policy = policy.for_arms(env.names)
    if policy.linear and not env.n_features:
        raise checks.WrongKind(f"{label} needs arms with features. Pass LinearArms or ContextArms.")
    if isinstance(env, LinearArms) and callable(env.features) and not policy.linear:
        raise checks.WrongKind(
            f"{label} ignores features, and these arms change. Pass a linear policy."
        )
    if isinstance(env, LinearArms) and not env.changing:
        checked_array(env.features, "features", policy.largest_feature())
    if isinstance(env, ContextArms) and policy.linear:
        checked_array(env.contexts, "X", policy.largest_feature())
    if isinstance(env, LawEnvironment) and not env.changing:
        lows, highs = env.laws.low + env.offsets, env.laws.high + env.offsets
        require_range(policy, label, env.names, lows, highs)
        if check := policy.reward_check():
            check(np.arange(highs.size) % env.n_arms, highs.ravel())
    size = env.n_features if policy.linear else env.n_arms
    if width := policy.variant().history_width(size):
        require_memory(
            8.0 * width * pool_rows(horizon) * at_once,
            f"The history that {label} keeps of {horizon:,} rounds",
            "Shorten the horizon, or use fewer workers.",
        )


def require_room(
    env: Environment, n_policies: int, marks: Counts, runs: int, protocol: Protocol, at_once: int
) -> None:
    horizon = int(marks[-1])
    require_memory(
        8.0 * (3 + env.n_features * env.changing) * protocol.ring_length(horizon) * at_once,
        "The rewards that are on their way",
        "Pass a shorter batch or delay.",
    )
    require_memory(
        48.0 * n_policies * runs * horizon * protocol.log,
        f"The log of {runs:,} runs",
        "Ask for fewer runs or rounds, or leave log out.",
    )
    require_memory(
        8.0 * runs * (n_policies * (marks.size + env.n_arms) + env.n_arms),
        f"The result of {runs:,} runs",
        "Keep fewer rounds with record=, or ask for fewer runs or policies.",
    )


def tasks_of(job: Job, runs: int) -> list[tuple[int, range]]:
    """Tasks of a few milliseconds to a few seconds. A checkpoint needs them the same anywhere."""
    env, tasks = job.env, []
    kept = job.marks.size + 3 * job.horizon * job.protocol.log + env.n_arms  # Numbers for each run.
    for index, policy in enumerate(job.policies):
        work = job.horizon * (env.n_arms + 4) * max(env.n_features, 1)
        work *= 1 if policy.variant().is_compiled else 256
        size = max(-(-runs // 32), 2**20 // work)
        size = max(min(size, 2**28 // work, 2**20 // kept), 1)
        size = max(size, -(-runs * len(job.policies) // _MAX_TASKS))
        tasks += [(index, range(run, min(run + size, runs))) for run in range(0, runs, size)]
    return tasks
