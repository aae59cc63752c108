"""The loop that plays a simulation's runs, one after another. It closes over a policy's rule."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from robustci.runtime.random import bits
from robustci_bandits.engine.decisions import Proposal, assign, propose
from robustci_bandits.engine.pending import LEARNT, SELECTED, Ledger, settle
from robustci_bandits.engine.rewards import RewardSource, drawn, refill
from robustci_bandits.engine.step import Log, at, begin, decide, learn
from robustci_bandits.engine.tables import ArmTables
from robustci_bandits.policies.limits import LARGEST
from robustci_bandits.policies.tally import Counts, Reals, Tally, inlined, unsigned

#: Why `play` returned.
FINISHED, PAUSED, NEEDS_REWARDS, NEEDS_ROUNDS, BAD_REWARD, BAD_CHOICE = range(6)
#: The cursor: the run, round and next mark; an arm yet to be paid, or -1; the arm of the latest
#: reward; and the law that is short of draws, with the number of the first that it needs.
RUN, ROUND, MARK, ARM, LAST, LAW, NEEDED = range(7)


class RunProgress(NamedTuple):
    """How far some runs have got, and what they have recorded."""

    root: np.uint64  # The key of the seed, from which each run's follows.
    first: int  # The number of the first run.
    cursor: Counts
    total: Reals  # The regret so far, of each run in hand.
    marks: Counts
    regret: Reals
    pulls: Counts
    log: Log  # The latest decisions, in a ring whose length is a power of two.
    memory: Counts  # Behind the arrays of the policy's state.
    fresh: Counts  # What that memory holds as a run starts.


class Feedback(NamedTuple):
    """When rewards are learnt, and how decisions are drawn, unless each reward comes at once."""

    batch: int
    delay: int
    proposal: Proposal
    ledger: Ledger
    work: Reals  # For `propose`.
    planned: Counts  # The arms of the batch, if they are assigned from probabilities. Or empty.
    columns: Reals  # Stands for the features of an earlier round.
    decisions: Reals  # If they are logged: for each run and round, the arm, its chance and reward.


def make_play(select: Any, update: Any, by_arm: bool) -> Callable[..., int]:
    def play(
        state: Any,
        tally: Tally,
        source: RewardSource,
        arms: ArmTables,
        progress: RunProgress,
        feedback: Feedback | None,
        budget: int,
    ) -> int:
        """Play on from the cursor for at most `budget` rounds, and say why it stopped.

        With no `feedback`, numba leaves out the branches that need it.
        """
        cursor, marks, log, window = progress.cursor, progress.marks, progress.log, source.window
        # In plain Python, NumPy's integers are several times as slow.
        run, t, mark = int(cursor[RUN]), int(cursor[ROUND]), int(cursor[MARK])
        arm, last = int(cursor[ARM]), int(cursor[LAST])
        total, horizon, status = progress.total[0], int(marks[-1]), PAUSED
        while status == PAUSED and budget > 0:
            key, played = bits(progress.root, progress.first + run), progress.pulls[run]
            if t == 0 and arm < 0:
                begin(tally, key)
                for i in range(progress.fresh.size):
                    progress.memory[i] = progress.fresh[i]
                for i in range(len(window)):
                    window[i, 1] = 0
                if feedback is not None:
                    _begin_feedback(feedback.ledger, played)
            stop, row, first = min(horizon, t + budget), min(run, len(arms.gaps) - 1), 0
            for change in arms.changes:
                first += tally.pulls.size * (change <= t)
                stop = min(stop, change) if change > t else stop
            if not tally.fixed:
                stop, row = t + 1, run * horizon + t - arms.first
                if row >= len(arms.gaps) or (t == 0 and row != 0):
                    status = NEEDS_ROUNDS
                    break
                for i in range(tally.available.size):
                    tally.available[i] = arms.available[row, i]
            budget -= stop - t
            regret, gaps = progress.regret[run], arms.gaps[row]
            columns = arms.columns[min(row, len(arms.columns) - 1)]
            offsets = arms.offsets[min(row, len(arms.offsets) - 1)]

            while t < stop:
                now, allowed = at(tally, t, key, last, columns, False), True
                if feedback is not None:
                    if arm < 0:
                        last = _learn_due(update, state, now, log, feedback, by_arm)
                        now = at(tally, feedback.ledger.clock[LEARNT], key, last, columns, True)
                        arm, allowed = _next_arm(select, state, now, feedback, t, horizon)
                elif arm < 0:
                    arm, allowed = decide(select, state, now, t)
                if not allowed:
                    status = BAD_CHOICE
                    break
                arm = max(arm, 0)  # Known not to be negative, it indexes faster.
                n, law = tally.pulls[arm], max(first + arm, 0)
                if feedback is not None:
                    n = played[arm]
                reward = offsets[law]
                if arms.drawn:
                    if n >= window[law, 1] and not refill(source, law, run, key, law, n):
                        status, cursor[LAW], cursor[NEEDED] = NEEDS_REWARDS, law, n
                        break
                    reward += drawn(source, law, n)
                if not abs(reward) <= LARGEST:
                    status = BAD_REWARD
                    break
                entry = unsigned(t & (log.arms.size - 1))
                for i in range(log.features.shape[1]):
                    log.features[entry, i, 0] = columns[i, min(arm, columns.shape[1] - 1)]
                log.rewards[entry], log.arms[entry] = reward, arm
                if feedback is not None:
                    played[arm] += 1
                    tally.pending[arm] += 1
                    feedback.ledger.clock[SELECTED] += 1
                    if feedback.decisions.size:
                        decision = feedback.decisions[run, t]
                        decision[0], decision[1], decision[2] = arm, feedback.work[0, arm], reward
                else:
                    learn(update, state, now, log, entry, by_arm)
                    last = arm
                t, total, arm = t + 1, total + gaps[law], -1
                if t == marks[unsigned(mark)]:
                    regret[unsigned(mark)] = total
                    mark += 1

            if t == horizon:
                for i in range(played.size if feedback is None else 0):
                    played[i] = tally.pulls[i]
                run, t, mark, last, total = run + 1, 0, 0, 0, 0.0
                if run == len(progress.regret):
                    status = FINISHED
        cursor[RUN], cursor[ROUND], cursor[MARK] = run, t, mark
        cursor[ARM], cursor[LAST], progress.total[0] = arm, last, total
        return status

    return play


@inlined
def _begin_feedback(ledger: Ledger, played: Counts) -> None:
    for i in range(ledger.clock.size):
        ledger.clock[i] = 0
    for arm in range(played.size):
        played[arm] = ledger.backlog[arm, 0] = ledger.backlog[arm, 1] = 0


@inlined
def _learn_due(
    update: Any, state: Any, tally: Tally, log: Log, feedback: Feedback, by_arm: bool
) -> int:
    """Learn the batches that ended at least `delay` rounds ago. Return the latest arm learnt."""
    clock, last = feedback.ledger.clock, tally.last
    columns = feedback.columns if log.features.shape[1] else tally.columns
    while clock[LEARNT] + feedback.batch + feedback.delay <= tally.t:
        for t in range(clock[LEARNT], clock[LEARNT] + feedback.batch):
            entry = t & (log.arms.size - 1)
            last = int(log.arms[entry])
            for i in range(log.features.shape[1]):
                columns[i, min(last, columns.shape[1] - 1)] = log.features[entry, i, 0]
            learn(update, state, at(tally, t, tally.key, last, columns, False), log, entry, by_arm)
            settle(tally.pending, feedback.ledger, last)
        clock[LEARNT] += feedback.batch
    return last


@inlined
def _next_arm(
    select: Any, state: Any, tally: Tally, feedback: Feedback, t: int, horizon: int
) -> tuple[int, bool]:
    """The policy's own choice, or the next of a batch that is assigned from its probabilities."""
    planned = feedback.planned
    if not planned.size:
        return decide(select, state, tally, t)
    if t % planned.size == 0:
        size = min(planned.size, horizon - t)
        arm, allowed = propose(select, state, tally, feedback.proposal, t, size, feedback.work)
        if not allowed:
            return arm, False
        assign(tally.key, t, feedback.work[0], planned[:size])
    return planned[t % planned.size], True
