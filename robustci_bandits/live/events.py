"""What happens to an agent, as rows that can be stored and replayed; and its log of decisions."""

import itertools
import operator
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from typing import Annotated, Any, NamedTuple

import numba
import numpy as np
from numpy.typing import NDArray

from robustci.runtime import checks
from robustci.runtime.compiling import IntsOut, entry
from robustci.runtime.tasks import require_memory
from robustci_bandits.engine.pending import SELECTED, SETTLED, Backlog, Ledger, settle
from robustci_bandits.policies.tally import Counts, Reals

#: The kinds of event. A decision's value is its probability, and a reward's id is that of its
#: decision, or -1. The last kind is a reward that was given as True or False.
SELECTION, DECISION, REWARD, BOOLEAN = range(4)
EVENT = np.dtype([("kind", "u1"), ("arm", "<i4"), ("id", "<i8"), ("value", "<f8")])
#: A decision was `made` after that many rewards. Its `answer` is its reward's number, or -1.
LOGGED = np.dtype([("arm", "<i4"), ("probability", "<f8"), ("made", "<i8"), ("answer", "<i8")])

_Events = Annotated[NDArray[Any], numba.types.Array(numba.from_dtype(EVENT), 1, "C", True)]
_Logged = Annotated[NDArray[Any], numba.types.Array(numba.from_dtype(LOGGED), 1, "C")]
_ReadLogged = Annotated[NDArray[Any], numba.types.Array(numba.from_dtype(LOGGED), 1, "C", True)]


class Decision(NamedTuple):
    """An arm, and exactly the probability with which it was drawn. Ids count up from 0."""

    id: int
    arm: Hashable
    probability: float


class AlreadyRewarded(ValueError):
    """A decision has its reward. After a retry, this means that the first attempt went through."""


class Events(NamedTuple):
    rows: NDArray[Any]
    features: Reals

    @classmethod
    def of(cls, kind: int, arms: Any, values: Any, ids: Any, features: Reals) -> "Events":
        rows = np.empty(len(features), EVENT)
        rows["kind"], rows["arm"], rows["id"], rows["value"] = kind, arms, ids, values
        return cls(rows, features)

    def of_kinds(self, least: int, most: int, count: int | None = None) -> "Events":
        """Those of these kinds, whose `count` may be known."""
        if count == len(self.rows):
            return self
        kinds = self.rows["kind"]
        which = (least <= kinds) & (kinds <= most)
        return Events(self.rows.compress(which), self.features.compress(which, 0))


class Decisions:
    """Every decision so far, by id, with the features that it was made on."""

    def __init__(self, rows: NDArray[Any], features: Reals) -> None:
        self.rows, self.features, self.count = rows, features, len(rows)

    @classmethod
    def none(cls, n_features: int) -> "Decisions":
        return cls(np.empty(0, LOGGED), np.empty((0, n_features)))

    def copy(self) -> "Decisions":
        """It shares the features, which never change, and has no room in which to write more."""
        rows = self.rows[: self.count].view(np.uint8).copy()  # Field by field is much slower.
        return Decisions(rows.view(LOGGED), self.features[: self.count])

    def reserve(self, more: int) -> None:
        if (needed := self.count + more) > len(self.rows):
            room = max(2 * len(self.rows), needed, 64)
            if room > 2**20:
                size = room * (LOGGED.itemsize + 8.0 * self.features.shape[1])
                require_memory(size, f"A log of {room:,} decisions", "Start a new agent.")
            self.rows = longer(self.rows, room, self.count)
            self.features = longer(self.features, room, self.count)

    def append(self, arm: int, probability: float, made: int, features: Reals | None) -> None:
        if self.count == len(self.rows):
            self.reserve(1)
        self.rows[self.count] = arm, probability, made, -1
        if features is not None:
            self.features[self.count] = features
        self.count += 1

    def awaiting(self, given: Any, names: Sequence[Hashable]) -> tuple[int, int]:
        """The id and the arm of a `Decision`, or of an id, if it may get a reward."""
        id = given.id if type(given) is Decision else given
        id = id if type(id) is int else checks.count("A decision's id", id, 0)
        if not 0 <= id < self.count:
            raise ValueError(
                f"There is no decision {id}: this agent has made {self.count:,}. Pass the id "
                "that decide gave, to the agent or the store that made it."
            )
        arm, probability, _, answer = self.rows.item(id)
        logged = id, names[arm] if names else arm, probability
        if type(given) is Decision and given != logged:
            raise ValueError(
                f"{given!r:.200} is not this agent's, which logged {Decision(*logged)!r:.200}. "
                "Give each reward to the agent that made its decision."
            )
        if answer >= 0:
            raise AlreadyRewarded(
                f"Decision {id} already has its reward, so nothing was changed. Give each decision "
                "one reward."
            )
        return id, arm if names else 0

    def all_awaiting(self, given: list[Any], names: Sequence[Hashable]) -> tuple[Counts, Any]:
        """The same for a list of decisions, or of ids."""
        whole = set(map(type, given)) == {Decision}
        ids = [item[0] for item in given] if whole else given
        if not (set(map(type, ids)) == {int} and 0 <= min(ids) <= max(ids) < self.count):
            ids = [self.awaiting(item, names)[0] for item in given]
        numbers = np.array(ids, np.int64)
        rows = self.rows.take(numbers)
        altered = whole and any(map(operator.ne, given, _fields(ids, rows, names)))
        if altered or (rows["answer"] >= 0).any():
            for item in given:
                self.awaiting(item, names)
        if len(set(ids)) < len(ids):
            raise ValueError(
                f"Decision {Counter(ids).most_common(1)[0][0]} stands twice in this batch. Give "
                "each decision one reward."
            )
        return numbers, rows["arm"] if names else 0

    def since(self, first: int, names: Sequence[Hashable]) -> list[Decision]:
        fields = _fields(range(first, self.count), self.rows[first : self.count], names)
        return list(map(tuple.__new__, itertools.repeat(Decision), fields))  # Thrice as fast.


def rewards_at(rewards: Reals, positions: Counts) -> Reals:
    """The `rewards` at those positions, with NaN for -1, which is awaited."""
    return np.append(rewards, np.nan).take(positions)


def named(arms: Counts, names: Sequence[Hashable]) -> list[Any]:
    """Arms as the user knows them: by their `names`, or as rows if there are none."""
    return [names[arm] for arm in arms.tolist()] if names else arms.tolist()


def _fields(ids: Sequence[int], rows: Any, names: Sequence[Hashable]) -> Iterator[Any]:
    return zip(ids, named(rows["arm"], names), rows["probability"].tolist(), strict=True)


def longer(array: Any, length: int, used: int) -> Any:
    grown = np.empty((length, *array.shape[1:]), array.dtype)
    grown[:used] = array[:used]
    return grown


@entry
def count_kinds(events: _Events) -> tuple[int, int, int, int]:
    counts = np.zeros(4, np.int64)
    for event in events:
        counts[event["kind"]] += 1
    return counts[SELECTION], counts[DECISION], counts[REWARD], counts[BOOLEAN]


@entry
def are_sound(events: _Events, n_arms: int, n_decisions: int) -> bool:
    """Whether `enter_events` may be given events that come from outside this process."""
    for event in events:
        if event["kind"] > BOOLEAN or not 0 <= event["arm"] < n_arms:
            return False
        if event["kind"] == DECISION:
            n_decisions += 1
            if not 0 < event["value"] <= 1:
                return False
        elif not -1 <= event["id"] < n_decisions:
            return False
    return True


@entry
def are_sound_decisions(decisions: _ReadLogged, n_arms: int, n_rewards: int) -> bool:
    """The same for the decisions of a file."""
    sound = True
    for row in decisions:
        sound &= 0 <= row["arm"] < n_arms and -1 <= row["answer"] < n_rewards
        sound &= 0 < row["probability"] <= 1
    return sound


@entry
def enter_events(
    events: _Events,
    decisions: _Logged,
    n_decisions: int,
    n_rewards: int,
    pending: IntsOut,
    clock: IntsOut,
    backlog: Backlog,
) -> None:
    """Enter the events among the `decisions` and, if the run has arms, among its `pending`."""
    has_arms = backlog.size > 0
    for event in events:
        arm = event["arm"]
        if event["kind"] >= REWARD:
            if event["id"] >= 0:
                decisions[event["id"]]["answer"] = n_rewards
            n_rewards += 1
            if has_arms:
                settle(pending, Ledger(clock, backlog), arm)
            else:
                clock[SETTLED] += 1
            continue
        clock[SELECTED] += 1
        if has_arms:
            pending[arm] += 1
        if event["kind"] == DECISION:
            row = decisions[n_decisions]
            row["arm"], row["probability"] = arm, event["value"]
            row["made"], row["answer"] = n_rewards, -1
            n_decisions += 1
