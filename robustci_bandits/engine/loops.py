"""The two loops of a live agent, each a closure over a policy's `select` and `update`."""

from collections.abc import Callable
from typing import Any

from robustci_bandits.engine.decisions import Proposal, propose
from robustci_bandits.engine.pending import LEARNT, SELECTED, SETTLED, Ledger, settle
from robustci_bandits.engine.step import Log, at, decide, learn
from robustci_bandits.policies.tally import Counts, Reals, Tally


def make_serve(select: Any, update: Any, by_arm: bool) -> Callable[..., int]:
    def serve(state: Any, tally: Tally, log: Log, ledger: Ledger, stop: int, out: Counts) -> int:
        """Learn from the log up to entry `stop`. Then fill `out` with choices, and return the last.

        At a choice that is not allowed, return -1 and leave that choice in ``out[0]``.
        """
        clock = ledger.clock
        for t in range(clock[LEARNT], stop):
            now = at(tally, t, tally.key, 0, log.features[t], False)
            learn(update, state, now, log, t, by_arm)
            clock[LEARNT] = t + 1
        for t in range(clock[SETTLED], stop if out.size else 0):
            settle(tally.pending, ledger, log.arms[t])
        arm, last = 0, int(log.arms[stop - 1]) if stop else 0
        for i in range(out.size):
            now = at(tally, stop, tally.key, last, tally.columns, True)
            arm, allowed = decide(select, state, now, clock[SELECTED])
            out[i if allowed else 0] = arm
            if not allowed:
                return -1
            tally.pending[arm] += 1
            clock[SELECTED] += 1
        return arm

    return serve


def make_propose(select: Any, update: Any, by_arm: bool) -> Callable[..., tuple[int, bool]]:
    def proposals(
        state: Any,
        tally: Tally,
        how: Proposal,
        t: int,
        last: int,
        number: int,
        size: int,
        work: Reals,
    ) -> tuple[int, bool]:
        if size == 0:
            return 0, True
        now = at(tally, t, tally.key, last, tally.columns, True)
        return propose(select, state, now, how, number, size, work)

    return proposals
