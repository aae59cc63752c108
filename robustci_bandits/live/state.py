"""All that an agent knows, and the only ways in which that changes."""

from collections.abc import Callable

from robustci_bandits.engine.pending import NEXT_TURN, SELECTED, SETTLED
from robustci_bandits.live.events import (
    BOOLEAN,
    DECISION,
    REWARD,
    Decisions,
    Events,
    are_sound,
    count_kinds,
    enter_events,
)
from robustci_bandits.live.inputs import RewardRange
from robustci_bandits.live.roster import Roster
from robustci_bandits.live.run import LiveRun
from robustci_bandits.live.snapshot import Setup, Snapshot
from robustci_bandits.policies.limits import checked_array
from robustci_bandits.policies.tally import Reals


class AgentState:
    """A run, its roster and its decisions. It takes no lock, and knows of no store."""

    def __init__(self, setup: Setup) -> None:
        self.policy, seed, self.floor, roster = setup
        self.range, self.largest_feature = RewardRange(self.policy), self.policy.largest_feature()
        policy = self.policy.for_arms(roster.names)
        self.run = LiveRun(policy, len(roster.names), roster.n_features, seed)
        self.decisions = Decisions.none(roster.n_features)
        #: Whether every reward was given as True or False.
        self.booleans = True
        #: How many events `apply` has taken.
        self.n_events = 0
        self.adopt(roster)

    def adopt(self, roster: Roster) -> None:
        self.run.set_arms(len(roster.names), roster.removed, self.policy.for_arms(roster.names))
        self.roster = roster

    def apply(self, events: Events, commit: Callable[[], None] | None = None) -> None:
        """Take all of the `events`, or none. `commit` is called once the policy has taken them."""
        run, decisions, clock = self.run, self.decisions, self.run.ledger.clock
        _, decided, numbers, booleans = count_kinds(events.rows)
        run.settle_up()
        decisions.reserve(decided)
        if decided and events.features.size:
            features = events.of_kinds(DECISION, DECISION, decided).features
            decisions.features[decisions.count : decisions.count + decided] = features
        before, entered = run.count, clock[SELECTED] + clock[SETTLED]
        try:
            if numbers or booleans:
                rewards = events.of_kinds(REWARD, BOOLEAN, numbers + booleans)
                run.extend(rewards.rows["arm"], rewards.rows["value"], rewards.features)
            if commit is not None:
                commit()
            enter_events(
                events.rows, decisions.rows, decisions.count, before, run.tally.pending, *run.ledger
            )
        finally:  # An interrupt may come before that call or after it. Only the clock can tell.
            if clock[SELECTED] + clock[SETTLED] == entered:
                run.forget(before)  # If they were committed, the next turn reads them.
            else:
                decisions.count += decided
                self.n_events += len(events.rows)
                self.booleans &= not numbers

    def add_reward(
        self, arm: int, reward: float, boolean: bool, features: Reals | None, id: int
    ) -> None:
        """As `apply` for one reward, but several times as fast. With no decision, `id` is -1."""
        before = self.run.count
        try:
            self.run.append(arm, reward, features)
        finally:  # Or after an interrupt, a retry could count twice.
            if self.run.count > before:
                if id >= 0:
                    self.decisions.rows["answer"][id] = before
                self.booleans &= boolean

    def check_roster(self, roster: Roster) -> None:
        """Refuse a stored roster that has not grown from ours."""
        ours = self.roster
        same = roster.n_features == ours.n_features and bool(roster.names) == bool(ours.names)
        if not same or roster.names[: len(ours.names)] != ours.names:
            raise ValueError("its arms are not those that it had")

    def check_events(self, events: Events) -> None:
        """Refuse stored events that no agent could have made."""
        rewards, n_arms = events.of_kinds(REWARD, BOOLEAN).rows, len(self.roster.names)
        known = are_sound(events.rows, n_arms or 2**31, self.decisions.count)
        if not known or (not n_arms and rewards["arm"].any()):
            raise ValueError("its events do not match its arms and decisions")
        self.range.many(rewards["value"])
        checked_array(events.features, "features", self.largest_feature)

    def snapshot(self) -> Snapshot:
        run = self.run
        run.settle_up()
        (clock, backlog), log, n = run.ledger, run.log, run.count
        return Snapshot(
            self.policy,
            run.seed,
            self.floor,
            self.roster.copy(),
            selections=int(clock[SELECTED]),
            next_turn=int(clock[NEXT_TURN]),
            pending=run.tally.pending[: run.n_arms].copy(),
            backlog=backlog.copy(),
            arms=log.arms[:n],  # The log only grows, so these views never change.
            rewards=log.rewards[:n],
            features=log.features[:n, :, 0],
            booleans=self.booleans,
            decisions=self.decisions.copy(),
        )

    def restore(self, saved: Snapshot) -> None:
        """Go from the setup of a snapshot to all of it."""
        run, clock = self.run, self.run.ledger.clock
        checked_array(saved.decisions.features, "features", self.largest_feature)
        features = checked_array(saved.features, "features", self.largest_feature)
        run.extend(saved.arms, self.range.many(saved.rewards)[0], features)
        clock[SELECTED], clock[NEXT_TURN] = saved.selections, saved.next_turn
        if run.has_arms:
            clock[SETTLED] = run.count
            run.tally.pending[:], run.ledger.backlog[:] = saved.pending, saved.backlog
        self.decisions, self.booleans = saved.decisions.copy(), saved.booleans
