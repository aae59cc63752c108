"""One run outside a simulation: a log of rewards, and the policy's state that follows from it."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from robustci.runtime.random import stream, streams
from robustci.runtime.tasks import require_memory
from robustci_bandits.engine.building import Pace, bad_choice, loop_for
from robustci_bandits.engine.decisions import Proposal
from robustci_bandits.engine.pending import LEARNT, SELECTED, SETTLED, Ledger, new_ledger
from robustci_bandits.engine.step import Log, new_log, new_tally, pool_rows
from robustci_bandits.live.events import longer
from robustci_bandits.live.loops import make_draw, make_serve, settle_log
from robustci_bandits.policies._each_arm import running
from robustci_bandits.policies.base import BasePolicy, is_built_in
from robustci_bandits.policies.tally import TIES, Counts, Mask, Reals, Tally

#: The one offer of a multi-armed policy.
NO_FEATURES = np.empty((1, 0, 0))
_NO_OFFERS, _NO_CHOICES = np.empty((0, 0, 0)), np.empty(0, np.int64)
#: The most rewards that wait in the log for the next selection to learn from them.
_UNLEARNT = 16


class LiveRun:
    """The state can always be made again from the log, and is if it is `stale`. Takes no lock.

    Unless it `has_arms`, its arms are the rows that it is offered, and they are pending only within
    one call. `offers` must be C-contiguous floats, since the loops do not check their types.
    """

    def __init__(self, policy: BasePolicy, n_arms: int, n_features: int, seed: int) -> None:
        self.n_arms, self.has_arms = n_arms, n_arms > 0
        self.n_features, self.seed = n_features, seed
        self._given, self.policy = policy, policy.variant()
        self._check = policy.reward_check()
        self.count, self.log, self.ledger = 0, new_log(0, n_features), new_ledger(n_arms)
        pool = np.empty((0, self.policy.history_width(n_features or n_arms)))
        self.tally = self._new_tally(n_arms or 1, pool)
        self._draw: Any = None
        self._rewards: Any
        self._features: Reals
        self._choice, self._work = np.empty(1, np.int64), np.empty((2, 0))
        self._drawn, self._chance = np.empty((1, 1), np.int64), np.empty((1, 1))
        #: Any other policy may raise, so it must learn a reward before that is accepted.
        self.is_built_in = self.policy.is_compiled and is_built_in(type(policy))
        self.stale, self._learnt, self._room = True, 0, 0
        self._reserve(64)
        self.catch_up()

    def append(self, arm: int, reward: float, features: Reals | None = None) -> None:
        """Log one reward. The next selection learns from it, in the same compiled call."""
        if self._check is not None:
            self._check(arm, reward)
        n = self.count
        if n == self._room:
            self._reserve(1)
        self._arms[n], self._rewards[n] = arm, reward
        if features is not None:
            self._features[n] = features
        self.count = n + 1
        if not self.is_built_in or n - self._learnt >= _UNLEARNT:
            self._learn_or_forget(n)

    def extend(self, arms: Any, rewards: Reals, features: Reals) -> None:
        if self._check is not None:
            self._check(arms, rewards)
        n, stop = self.count, self.count + rewards.size
        self._reserve(rewards.size)
        self.log.arms[n:stop], self.log.rewards[n:stop] = arms, rewards
        self._features[n:stop] = features
        self.count = stop
        if not self.is_built_in or stop - self._learnt > _UNLEARNT:
            self._learn_or_forget(n)

    def forget(self, count: int) -> None:
        """Keep only that many rewards. The others must not have been settled."""
        self.stale |= count < self.count
        self.count = count

    def set_arms(self, n_arms: int, removed: list[int], policy: BasePolicy) -> None:
        """A new arm takes a replay of the log, which waits until the state is next needed."""
        if n_arms > len(self.ledger.backlog):
            more = n_arms - len(self.ledger.backlog)
            ledger = self.ledger._replace(backlog=np.pad(self.ledger.backlog, ((0, more), (0, 0))))
            tally = self.tally._replace(
                pending=np.pad(self.tally.pending, (0, more)), available=np.ones(n_arms, np.bool_)
            )
            self._given, self._check = policy, policy.reward_check()
            # All at once, or an interrupt could leave arrays of two lengths.
            self.ledger, self.tally, self.n_arms, self.stale = ledger, tally, n_arms, True
        self.tally.available[:] = True
        self.tally.available[removed] = False

    def choose_now(self, offers: Reals) -> int:
        """The policy's next choice among all arms, which counts as made."""
        if self.stale or not self.has_arms:
            self._prepare(offers)
        self._learnt = n = self.count
        arm = self._serve(self.state, self.tally, self.log, self.ledger, n, offers, self._choice)
        if arm < 0:
            raise bad_choice(self.policy, int(self._choice[0]), self.tally)
        return arm

    def draw_now(self, offers: Reals, how: Proposal) -> tuple[int, float]:
        """The same for an arm that is drawn from probabilities, with its own."""
        if self.stale or not self.has_arms:
            self._prepare(offers)
        self._learnt = n = self.count
        self._serve(self.state, self.tally, self.log, self.ledger, n, offers, _NO_CHOICES)
        self._fill(self.tally, self.ledger, offers, how, self._drawn, self._chance)
        return self._drawn.item(), self._chance.item()

    def choices(self, offers: Reals, available: Mask | None, size: int) -> Counts:
        """The policy's next `size` choices on each offer. They do not count as made."""
        tally, ledger = self._trial(offers, available)
        if self.has_arms or self.count:
            return self._choices(tally, ledger, offers, size)
        # Before the first reward the rows take turns, from the policy's own first choice on.
        made, ledger.clock[SELECTED] = int(ledger.clock[SELECTED]), 0
        first, rows = self._choices(tally, ledger, offers, 1)[0], np.flatnonzero(tally.available)
        return rows[(np.searchsorted(rows, first) + made + np.arange(size)) % rows.size]

    def draws(
        self, offers: Reals, available: Mask | None, size: int, how: Proposal
    ) -> tuple[Counts, Reals]:
        """The same for arms that are drawn from probabilities, with their own."""
        tally, ledger = self._trial(offers, available)
        arms, chances = np.empty((len(offers), size), np.int64), np.empty((len(offers), size))
        for part in _paced(0, len(offers)):
            self._fill(tally, ledger, offers[part], how, arms[part], chances[part])
        return arms.ravel(), chances.ravel()

    def probabilities(self, offers: Reals, available: Mask | None, how: Proposal) -> Reals:
        """Each arm's probability in the next draw, in a row for each offer."""
        tally, ledger = self._trial(offers, available)
        none = np.empty((len(offers), 0), np.int64)
        chances = np.empty((len(offers), tally.pending.size))
        for part in _paced(0, len(offers)):
            self._fill(tally, ledger, offers[part], how, none[part], chances[part])
        return chances

    def scores(self, offers: Reals) -> Reals:
        """The scores that the next choice would compare."""
        tally, ledger = self._trial(offers, None)
        tally.scores[:] = np.nan
        self._choices(tally, ledger, offers, 1)
        return tally.scores.copy()

    def catch_up(self) -> None:
        """Bring the state up to date with the log."""
        if self.stale:
            self._rebuild()
        self._learn(self.tally)

    def settle_up(self) -> None:
        """Match the rewards that `append` logged with their selections."""
        if self.ledger.clock[SETTLED] < self.count:
            settle_log(self.tally.pending, *self.ledger, self.log.arms, self.count)

    def _prepare(self, offers: Reals) -> None:
        """Make the state again if it is stale, and a tally for the rows that are offered."""
        if self.stale:
            self._rebuild()
        if not self.has_arms:
            if offers.shape[2] != self.tally.pending.size:
                self.tally = self._new_tally(offers.shape[2], self.tally.pool)
            self.tally.pending.fill(0)

    def _trial(self, offers: Reals, available: Mask | None) -> tuple[Tally, Ledger]:
        """A tally and a ledger on which choices do not count as made."""
        self._prepare(offers)
        self._learn(self.tally)
        self.settle_up()
        available = self.tally.available if available is None else available
        tally = self.tally._replace(pending=self.tally.pending.copy(), available=available)
        return tally, Ledger(self.ledger.clock.copy(), self.ledger.backlog)

    def _choices(self, tally: Tally, ledger: Ledger, offers: Reals, size: int) -> Counts:
        out = np.empty(len(offers) * size, np.int64)
        for part in _paced(0, out.size):
            offered = offers[part] if size == 1 else offers
            if self._serve(self.state, tally, self.log, ledger, self.count, offered, out[part]) < 0:
                raise bad_choice(self.policy, int(out[part.start]), tally)
        return out

    def _fill(
        self, tally: Tally, ledger: Ledger, offers: Reals, how: Proposal, *out: Counts | Reals
    ) -> None:
        if self._work.shape[1] != tally.pending.size:
            self._work = np.empty((2, tally.pending.size))
        run = self.state, tally, self.log, ledger, self.count
        if self._draw is None:
            self._draw = loop_for(make_draw, self.policy, (*run, offers[:0], how, self._work, *out))
        arm, allowed = self._draw(*run, offers, how, self._work, *out)
        if not allowed:
            raise bad_choice(self.policy, arm, tally)

    def _reserve(self, more: int) -> None:
        """Make room in the log, and for the policy's history, for that many `more` rewards."""
        if self.count + more <= self._room:
            return
        pool, n = self.tally.pool, self.count
        room = max(2 * self._room, n + more)
        if room > 2**20:
            floats = 2 + self.n_features + pool_rows(pool.shape[1])
            require_memory(8.0 * room * floats, f"A log of {room:,} rewards", "Start a new agent.")
        self.tally = self.tally._replace(pool=longer(pool, pool_rows(room), pool_rows(n)))
        self.log, self._room = Log(*(longer(array, room, n) for array in self.log)), room
        self._arms, self._rewards = self.log.arms.data, self.log.rewards.data  # Quicker to set.
        self._features = self.log.features[:, :, 0]

    def _learn(self, tally: Tally) -> None:
        for part in _paced(int(self.ledger.clock[LEARNT]), self.count):
            run = self.state, tally, self.log, self.ledger
            self._serve(*run, part.stop, _NO_OFFERS, _NO_CHOICES)
        self._learnt = self.count

    def _learn_or_forget(self, before: int) -> None:
        """Learn from the newest rewards. If that fails or is interrupted, they never came."""
        try:
            self.catch_up()
        except BaseException:
            self.forget(before)
            raise

    def _rebuild(self) -> None:
        old = self.tally
        tally = self._new_tally(self.n_arms or 1, old.pool)
        if self.has_arms:
            tally = tally._replace(pending=old.pending, available=old.available)
        self.policy = running(self._given, self.n_arms, contextual=self.has_arms)
        self.state = self.policy.init(self.n_features or self.n_arms)
        self.ledger.clock[LEARNT] = 0
        arguments = (self.state, tally, self.log, self.ledger, 0, _NO_OFFERS, _NO_CHOICES)
        self._serve, self._draw = loop_for(make_serve, self.policy, arguments), None
        self._learn(tally)
        self.tally, self.stale = tally, False

    def _new_tally(self, n_arms: int, pool: Reals) -> Tally:
        key, priority = stream(self.seed, 0), streams(self.seed, n_arms, 0, TIES)
        return new_tally(n_arms, 0, 0)._replace(key=key, priority=priority, pool=pool)


def _paced(start: int, stop: int) -> Iterator[slice]:
    """That range, in parts so short that Ctrl-C never waits long for a compiled call."""
    pace = Pace()
    while start < stop:
        part = slice(start, start := min(start + pace.rounds, stop))
        yield part
        if start < stop:
            pace.adjust()
