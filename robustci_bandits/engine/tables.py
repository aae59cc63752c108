"""From an environment's arms and rounds to the checked tables that the simulator reads."""

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from robustci.runtime.arrays import as_array, snap_to_limits
from robustci.runtime.checks import WrongKind
from robustci_bandits.environments.base import Environment, LawEnvironment, Rounds
from robustci_bandits.environments.laws import rows_of
from robustci_bandits.policies.base import BasePolicy
from robustci_bandits.policies.limits import LARGEST, checked_array
from robustci_bandits.policies.tally import Counts, Mask, Reals


class ArmTables(NamedTuple):
    """The arms on offer. Each table has one row, or one for each run or, if they change, round.

    Arms that change only at some rounds have a column for each arm in each stretch between those.
    """

    columns: Reals
    offsets: Reals  # Added to the draws from the arms' laws.
    gaps: Reals
    available: Mask
    changes: Counts  # The rounds at which the second and later stretches start.
    first: int = -1  # For arms that change: the round of the first row, counted over all runs.
    drawn: bool = True  # If not, the offsets are the whole rewards.


def fixed_tables(env: Environment, runs: range) -> ArmTables:
    """The arms of `runs`. Arms that change have none until their first rounds are asked for."""
    columns, offsets, means = np.empty((0, 0, 0)), np.empty((0, 0)), np.empty((0, env.n_arms))
    changes: Sequence[int] = ()
    if isinstance(env, LawEnvironment) and not env.changing:
        changes = env.changes
        columns, offsets = rows_of(env.columns, runs), rows_of(env.offsets, runs)
        means = rows_of(env.laws.means, runs) + offsets
    return _tables(columns, offsets, means, np.ones(means.shape, np.bool_), changes)


def changing_tables(
    env: Environment, policy: BasePolicy, run: int, start: int, rng: np.random.Generator
) -> tuple[Reals, ArmTables]:
    """The means and the tables of the next rounds."""
    given, name = env.rounds(run, start, rng), f"{type(env).__name__}.rounds"
    laws = env.laws if isinstance(env, LawEnvironment) else None
    if not isinstance(given, Rounds) or (laws is None and given.rewards is None):
        raise WrongKind(f"{name} returned {given!r:.60}. Return Rounds(means, rewards).")
    means = checked_array(given.means, "means")
    shape = max(len(np.atleast_2d(means)), 1), env.n_arms

    def fitted(field: str, values: Any, wanted: tuple[int, ...] = shape) -> Any:
        if values.shape != wanted:
            raise ValueError(
                f"{name} gave {field} of shape {values.shape}. Give the shape {wanted}."
            )
        return values

    fitted("means", means)
    available = np.ones(shape, np.bool_) if given.available is None else as_array(given.available)
    if fitted("available", available).dtype != np.bool_ or not available.any(axis=1).all():
        raise ValueError(f"{name} must give available as booleans, with a True in every round.")
    contexts = np.empty((*shape, 0))
    if policy.linear:
        contexts = checked_array(given.contexts, "contexts", policy.largest_feature())
        fitted("contexts", contexts, (*shape[: 1 if env.contextual else 2], env.n_features))
        contexts = contexts.reshape(shape[0], -1, env.n_features)
    if laws is not None and given.rewards is None:
        law_means, low, high = (
            rows_of(a, range(run, run + 1)) for a in (laws.means, laws.low, laws.high)
        )
        offsets = means - law_means
    else:
        offsets = fitted("rewards", checked_array(given.rewards, "rewards"))
        low = high = np.zeros(1)
    require_range(policy, type(policy).__name__, env.names, low + offsets, high + offsets)
    tables = _tables(contexts.transpose(0, 2, 1), offsets, means, available)
    return means, tables._replace(drawn=given.rewards is None)


def require_range(
    policy: BasePolicy, label: str, names: Sequence[Hashable], lows: Reals, highs: Reals
) -> None:
    """Refuse arms whose rewards, from `lows` to `highs` in any row, the policy does not accept."""
    low, high = (x if abs(x) < LARGEST else x * np.inf for x in policy.reward_range())
    if (low, high) == (-np.inf, np.inf):
        return
    least, most = (snap_to_limits(x, low, high) for x in (lows.min(axis=0), highs.max(axis=0)))
    for arm in np.flatnonzero((least < low) | (most > high))[:1]:
        name = names[arm % len(names)]
        raise ValueError(
            f"{label} needs rewards from {low:g} to {high:g}, but those of arm {name!r} run "
            f"from {least[arm]:g} to {most[arm]:g}. Rescale the rewards, or choose another policy."
        )


def _tables(
    columns: Reals, offsets: Reals, means: Reals, available: Any, changes: Sequence[int] = ()
) -> ArmTables:
    shape = len(means), len(changes) + 1, means.shape[1] // (len(changes) + 1)
    best = np.where(available, means, -np.inf).reshape(shape).max(axis=2, keepdims=True)
    gaps = (best - means.reshape(shape)).reshape(means.shape)
    tables = writable(columns), writable(offsets), writable(gaps), writable(available)
    return ArmTables(*tables, np.array(changes, np.int64))


def writable(array: Any) -> Any:
    """Arrays that are read-only or out of order would have another type in numba."""
    return array if array.flags.carray else array.copy()
