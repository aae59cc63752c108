"""What every agent does: it chooses and learns, behind a lock and in step with its store."""

import os
import threading
import weakref
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from robustci.runtime import checks
from robustci.runtime.files import PathLike
from robustci_bandits.engine.decisions import proposal_for
from robustci_bandits.environments.features import with_features
from robustci_bandits.live import file
from robustci_bandits.live.events import (
    BOOLEAN,
    DECISION,
    REWARD,
    SELECTION,
    Decision,
    Events,
    named,
    rewards_at,
)
from robustci_bandits.live.features import read_features
from robustci_bandits.live.inputs import many_decisions
from robustci_bandits.live.roster import Roster, as_index
from robustci_bandits.live.snapshot import Setup, Snapshot
from robustci_bandits.live.state import AgentState
from robustci_bandits.policies.tally import Mask, Reals

if TYPE_CHECKING:
    import pandas as pd

    from robustci_bandits.live.store import Store

MAX_SELECTIONS, MAX_DECISIONS = 10**8, 10**7
_HAS_CONTEXT = "A decision keeps the context that it was made in. Leave context out."
_agents: "weakref.WeakSet[BaseAgent]" = weakref.WeakSet()


class BaseAgent:
    """An `AgentState` behind a lock. A subclass reads the arms and features that it is given.

    Every change is made by `_record`, except that with no store to tell, one selection or reward
    goes straight to the state. A `roster` is passed along where features have just got their names.
    """

    #: What `update_many` calls its first argument.
    _PLAYED: ClassVar[str] = "arms"

    def __init__(self, setup: Setup, store: "Store | None" = None) -> None:
        self.policy, self.floor = setup.policy, setup.floor
        self._state, self._store = AgentState(setup), store
        self._run = self._state.run
        #: How probabilities are formed, for a selection and for a decision.
        self._proposals = [proposal_for(self._run.policy, self.floor, x) for x in (False, True)]
        self._versions: dict[Path, file.Version] = {}
        self._lock, self._saving = threading.Lock(), threading.Lock()
        _agents.add(self)
        with self._turn(write=False):
            pass

    @property
    def rounds(self) -> int:
        """The number of rewards received. While a store is away, those that were last seen."""
        self._refresh()
        return self._run.count

    def log(self) -> "pd.DataFrame":
        """Every decision by id: its arm, its probability, and its reward or NaN while awaited.

        An agent with features adds a column for each. `select`, and rewards that came with no
        decision, leave no row.
        """
        import pandas as pd

        with self._turn(write=False):  # Of what is logged, only a decision's answer ever changes.
            decisions, roster, run = self._state.decisions, self._state.roster, self._run
            rows = decisions.rows[: decisions.count]
            features = decisions.features[: decisions.count]
            rewards = rewards_at(run.log.rewards[: run.count], rows["answer"])
            arms = as_index(roster.names).take(rows["arm"]) if roster.names else rows["arm"].copy()
        columns = {"arm": arms, "probability": rows["probability"].copy(), "reward": rewards}
        frame = with_features(pd.DataFrame(columns, copy=False), features, roster.columns)
        frame.index.name = "id"
        return frame

    def save(self, path: PathLike) -> None:
        """Write the agent to a file, whole or not at all, for `load_agent` to go on from.

        A file that has changed since this agent loaded or saved it is refused.
        """
        with self._saving:  # Or an older snapshot could replace a newer one.
            target = Path(path).resolve()
            self._versions[target] = file.write(path, self._snapshot(), self._versions.get(target))

    def __reduce__(self) -> tuple[Any, ...]:
        if self._store is not None:
            return self._reopen, (self._store.url, self._store.name, self.policy)
        return self._restore, (self._snapshot(),)

    def _played(self, arm: Any, context: Any) -> tuple[int, Reals | None, Roster | None]:
        """The position of the arm that `update` was given, and its features."""
        raise NotImplementedError

    def _all_played(self, arms: Any, context: Any) -> tuple[Any, Reals, Roster | None]:
        """The same for `update_many`, with a row of features for each."""
        raise NotImplementedError

    def _features(self, x: Any, label: str, *ranks: int) -> tuple[Reals, Roster | None]:
        return read_features(x, label, self._state.roster, self._state.largest_feature, ranks)

    def _turn(self, write: bool = True) -> AbstractContextManager[Any]:
        """Hold the agent, up to date with its store. A turn that writes ends with `_record`."""
        return self._lock if self._store is None else self._turn_in(self._store, write)

    @contextmanager
    def _turn_in(self, store: "Store", write: bool) -> Iterator[None]:
        with self._lock, store.turn(self._state, write):
            yield

    def _refresh(self) -> None:
        if self._store is not None:
            with suppress(ConnectionError), self._turn(write=False):
                pass

    def _record(self, events: Events, roster: Roster | None = None) -> None:
        """Make `events`, and any change to the `roster`, happen: here and in the store, or not."""
        state, store, seen = self._state, self._store, self._state.n_events
        state.apply(events, None if store is None else lambda: store.commit(seen, events, roster))
        if roster is not None:
            state.adopt(roster)

    def _choose(
        self, offers: Reals, size: Any, available: Mask | None, roster: Roster | None, logged: bool
    ) -> Any:
        """In a turn: an arm, or a decision if `logged`. Or a list of `size` for each offer."""
        if size is not None:
            return self._choose_many(offers, size, available, roster, logged)
        run, names, drawn = self._run, self._state.roster.names, logged or self.floor
        # A user's policy may raise as it draws, which would leave its trial choices pending.
        direct = run.is_built_in if drawn else run.has_arms or run.count
        if not (direct and available is None and roster is None and self._store is None):
            return self._choose_many(offers, 1, available, roster, logged)[0]
        if not drawn:
            arm = run.choose_now(offers)
        else:
            arm, probability = run.draw_now(offers, self._proposals[logged])
        name = names[arm] if names else int(arm)
        if not logged:
            return name
        decisions, column = self._state.decisions, 0 if names else arm
        decisions.append(arm, probability, run.count, offers[0, :, column] if offers.size else None)
        return Decision(decisions.count - 1, name, probability)

    def _choose_many(
        self, offers: Reals, size: Any, available: Mask | None, roster: Roster | None, logged: bool
    ) -> list[Any]:
        names, first = self._state.roster.names, self._state.decisions.count
        most = MAX_DECISIONS if logged or self._store else MAX_SELECTIONS
        size = checks.count("size", size, 0, most)
        if logged or self.floor:
            arms, chances = self._run.draws(offers, available, size, self._proposals[logged])
        else:
            arms = self._run.choices(offers, available, size)
        features = np.zeros((arms.size, offers.shape[1]))
        if logged and offers.size:
            features = offers[:, :, 0].repeat(size, 0) if names else offers[0].T[arms]
        kind, values = (DECISION, chances) if logged else (SELECTION, 0)
        self._record(Events.of(kind, arms, values, -1, features), roster)
        return self._state.decisions.since(first, names) if logged else named(arms, names)

    def _update(self, played: Any, reward: Any, id: Any, context: Any = None) -> None:
        state = self._state
        value, boolean = state.range.one(reward)
        if id is not None and played is not None:
            raise checks.WrongKind(
                f"Both {played!r:.60} and id are given. Call update(id=..., reward=...)."
            )
        with self._turn():
            if id is None and type(played) is not Decision:
                id, (arm, features, roster) = -1, self._played(played, context)
            elif context is None:
                id, arm = state.decisions.awaiting(played or id, state.roster.names)
                features = state.decisions.features[id] if state.roster.n_features else None
                roster = None
            else:
                raise checks.WrongKind(_HAS_CONTEXT)
            if self._store is None and roster is None:
                return state.add_reward(arm, value, boolean, features, id)
            row = np.empty((1, 0)) if features is None else features[None]
            self._record(Events.of(BOOLEAN if boolean else REWARD, arm, value, id, row), roster)

    def _update_many(self, played: Any, rewards: Any, ids: Any, context: Any = None) -> None:
        state, decisions = self._state, many_decisions(played, ids, rewards, self._PLAYED)
        label = self._PLAYED if ids is None else "ids"
        values, boolean = state.range.many(rewards)
        with self._turn():
            if decisions is None:
                ids, (arms, features, roster) = -1, self._all_played(played, context)
            elif context is None:
                ids, arms = state.decisions.all_awaiting(decisions, state.roster.names)
                features, roster = state.decisions.features.take(ids, 0), None
            else:
                raise checks.WrongKind(_HAS_CONTEXT)
            if len(values) != len(features):
                raise ValueError(
                    f"rewards has length {len(values):,}, and {label} has length "
                    f"{len(features):,}. Pass one reward for each."
                )
            kind = BOOLEAN if boolean else REWARD
            self._record(Events.of(kind, arms, values, ids, features), roster)

    def _snapshot(self) -> Snapshot:
        with self._turn(write=False):
            return self._state.snapshot()

    @classmethod
    def _restore(cls, saved: Snapshot) -> Self:
        agent = cls(saved.setup)
        agent._state.restore(saved)
        return agent

    @classmethod
    def _reopen(cls, url: Any, name: str, policy: Any) -> Self:
        store = new_store(url, name)
        return cls(store.open(policy), store)


def new_store(url: Any, name: str) -> "Store":
    checks.require("sqlalchemy", "store", "An agent's store")
    from robustci_bandits.live.store import Store

    return Store(url, name)


def _after_fork() -> None:
    """A thread that held an agent is gone in the child, and may have left its state half made."""
    for agent in _agents:
        agent._run.stale |= agent._lock.locked()
        agent._lock, agent._saving = threading.Lock(), threading.Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
