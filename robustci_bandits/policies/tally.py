"""What every policy is told of the run so far, and the rules that turn its scores into a choice."""

import math
import threading
from collections.abc import Callable
from typing import Annotated, Any, NamedTuple, TypeAlias

import numpy as np
from numba import types
from numpy.typing import NDArray

from robustci.runtime.arrays import as_floats
from robustci.runtime.compiling import (
    Floats,
    FloatsOut,
    Function,
    Ints,
    Key,
    Keys,
    compiles_to,
    entry_with,
    kernel_with,
)
from robustci.runtime.random import uniform
from robustci_bandits.policies.generator import generator_of

Reals: TypeAlias = NDArray[np.float64]
Counts: TypeAlias = NDArray[np.int64]
Mask = Annotated[NDArray[np.bool_], types.boolean[::1]]
_Strided = Annotated[Reals, types.Array(types.float64, 1, "A", readonly=True)]

#: The streams under a run's key.
TIES, SELECTIONS, UPDATES, REWARDS, ROUNDS, PROPOSALS, ASSIGNMENTS = range(7)
#: The counter of a selection's own draw, far above those that a policy uses for its arms.
_OWN_DRAW = 2**40

#: Makes a function part of the compiled loop, with no call left between them.
inlined = kernel_with(forceinline=True)
_compiled: set[Callable[..., Any]] = set()
#: The call that last asked for a generator in each thread, and that generator.
_latest = threading.local()


def compiled(function: Function) -> Function:
    """Mark a static method of a policy as compiled by numba. It must not allocate arrays."""
    _compiled.add(function)
    return inlined(function)


@compiles_to(lambda position: np.uint64(position), forceinline=True)
def unsigned(position: Any) -> int:
    """`position`, with a type that spares compiled code the test for a negative index."""
    return position


def is_compiled(function: Callable[..., Any]) -> bool:
    return not hasattr(function, "__self__") and function in _compiled


class Tally(NamedTuple):
    """The run so far. The simulator and the live agent keep it, and policies read it.

    In `update` it already counts the new reward.

    Attributes
    ----------
    t : int
        The rewards received, from all arms.
    key : numpy.uint64
        The random stream of this call. In plain Python, use `rng`.
    last : int
        The arm of the latest reward, or 0 before the first.
    columns : ndarray
        For a linear policy, the features, with one column for each arm.
    waiting : bool
        If False, nothing is `pending`, and a compiled policy need not look.
    fixed : bool
        Whether `columns` is known to be the same in every round.
    pulls, means : ndarray
        The number and the mean of each arm's rewards. The mean of none is 0.
    pending : ndarray
        Each arm's selections that await a reward and have not expired. Only `select` reads it.
    available : ndarray of bool
        The arms that `select` may return.
    scores : ndarray
        Scratch, with one value for each arm. `best` reads it.
    """

    t: int
    key: np.uint64
    last: int
    columns: Reals
    waiting: bool
    fixed: bool
    pulls: Counts
    means: Reals
    pending: Counts
    available: Mask
    scores: Reals
    spare: Reals  # Three more rows of scratch, for a linear policy, whose state knows no arms.
    sums: Reals  # Each arm's total reward, and its rounding error.
    priority: NDArray[np.uint64]  # Of tied arms, the highest goes first.
    starts: Counts  # Where each arm's history starts in `pool`, and then the first free row.
    pool: Reals

    @property
    def features(self) -> Reals:
        """For a linear policy in plain Python: the features, with one row for each arm."""
        return self.columns.T

    def rng(self) -> np.random.Generator:
        """For a policy in plain Python: the generator of this call."""
        if getattr(_latest, "tally", None) is not self:
            _latest.tally, _latest.rng = self, generator_of(self.key)
        return _latest.rng

    def best(self, scores: Any) -> int:
        """For a policy in plain Python: the available arm with the highest of `scores`."""
        plain = type(scores) is np.ndarray and scores.dtype.kind == "f"
        self.scores[:] = scores if plain else as_floats(scores, "scores")[0]
        return best(self)


@kernel_with(forceinline=True, _nrt=True)  # numba lets no other function return a view.
def history(tally: Tally, arm: int) -> Reals:
    """One row for each of the arm's rewards, `Policy.history_width` wide, for the policy to fill.

    A linear policy has one history for all arms: ``tally.pool[:tally.t]``.
    """
    return tally.pool[tally.starts[arm] : tally.starts[arm] + tally.pulls[arm]]


@inlined
def count_pending(tally: Tally, centres: Reals) -> None:
    """Shrink each score's bonus over its centre by ``sqrt(n / (n + pending))``.

    That is about what it will be once the awaited rewards have come, if they bring no news. So a
    batch is spread over the arms as it would be one round at a time (Desautels, Krause and Burdick
    2014). `centres` is an array of float64.
    """
    if tally.waiting:
        _count_pending(tally.scores, centres, tally.pulls, tally.pending)


@entry_with(forceinline=True)
def _count_pending(scores: FloatsOut, centres: _Strided, pulls: Ints, pending: Ints) -> None:
    for arm in range(scores.size):
        n, bonus = pulls[arm], scores[arm] - centres[arm]
        if pending[arm] and 0 < bonus < math.inf:
            scores[arm] = centres[arm] + bonus * math.sqrt(n / (n + pending[arm]))


@inlined
def draw_arm(tally: Tally) -> int:
    """Rescale ``tally.scores`` to probabilities of the available arms, and draw from just those."""
    return _draw_arm(tally.key, tally.scores, tally.available)


@entry_with(forceinline=True)
def _draw_arm(key: Key, chances: FloatsOut, available: Mask) -> int:
    total = 0.0
    for arm in range(chances.size):
        chances[arm] = chances[arm] if available[arm] else 0.0
        total += chances[arm] if chances[arm] >= 0 else math.nan
    if not 0 < total < math.inf:
        raise ValueError("Give the available arms finite probabilities, from 0 up and not all 0.")
    rest, choice = uniform(key, _OWN_DRAW), 0
    for arm in range(chances.size):
        chances[arm] /= total
        if rest >= 0 and chances[arm] > 0:
            rest, choice = rest - chances[arm], arm
    return choice


@inlined
def best(tally: Tally) -> int:
    """The available arm with the highest of ``tally.scores``.

    Ties go by an order drawn once for each run. Among infinite scores the least tried goes first.
    """
    return _best(
        tally.key, tally.scores, tally.pulls, tally.pending, tally.available, tally.priority
    )


@inlined
def highest(values: Reals) -> float:
    """The maximum, found among integers that sort as the floats do, since that vectorises."""
    top = np.int64(-(2**63) + 1)
    for i in range(values.size):
        word = np.float64(values[i]).view(np.int64)
        top = max(top, word ^ ((word >> 63) & (2**63 - 1)))
    return np.int64(top ^ ((top >> 63) & (2**63 - 1))).view(np.float64)


@entry_with(forceinline=True)
def _best(
    key: Key, scores: Floats, pulls: Ints, pending: Ints, available: Mask, priority: Keys
) -> int:
    infinite, finite, top = -1, -1, math.nan
    for arm in range(scores.size):
        if scores[arm] < top or not available[arm]:
            continue
        if scores[arm] == math.inf:
            fewer = pulls[infinite] + pending[infinite] - pulls[arm] - pending[arm]
            if infinite < 0 or fewer > 0 or (fewer == 0 and priority[arm] > priority[infinite]):
                infinite = arm
        elif (
            math.isnan(top)
            or scores[arm] > top
            or (scores[arm] == top and priority[arm] > priority[finite])
        ):
            finite, top = arm, scores[arm]
    if infinite < 0 or finite < 0:
        return max(infinite, finite)
    # An infinite score asks for one reward, not for every selection until it comes. The reward
    # may be lost, so the arm is asked again, ever more rarely.
    awaited = pending[infinite]
    return finite if awaited and uniform(key, _OWN_DRAW) * (awaited + scores.size) > 1 else infinite
