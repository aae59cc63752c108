"""The two loops of a live agent, each a closure over a policy's `select` and `update`.

An offer holds the features on which a choice is made, with a column for each arm or one that all
share. It is empty for a multi-armed policy.
"""

from collections.abc import Callable
from typing import Annotated, Any

import numpy as np
from numba import types
from numpy.typing import NDArray

from robustci.runtime.compiling import IntsOut, entry_with
from robustci_bandits.engine.decisions import Proposal, assign, propose
from robustci_bandits.engine.pending import LEARNT, SELECTED, SETTLED, Backlog, Ledger, settle
from robustci_bandits.engine.step import Log, at, decide, learn
from robustci_bandits.policies.tally import Counts, Reals, Tally, inlined

_Arms = Annotated[NDArray[np.int32], types.int32[::1]]


def make_serve(select: Any, update: Any, by_arm: bool) -> Callable[..., int]:
    def serve(
        state: Any, tally: Tally, log: Log, ledger: Ledger, stop: int, offers: Reals, out: Counts
    ) -> int:
        """Learn from the log up to entry `stop`. Then fill `out` with choices, and return the last.

        There is one offer, or one for each choice. With none, the rewards are not yet matched with
        their selections. At a choice that is not allowed, return -1 and leave it in ``out[0]``.
        """
        clock, arm = ledger.clock, 0
        for t in range(clock[LEARNT], stop):
            now = at(tally, t, tally.key, 0, log.features[t], False)
            learn(update, state, now, log, t, by_arm)
            clock[LEARNT] = t + 1
        if len(offers):
            settle_log(tally.pending, clock, ledger.backlog, log.arms, stop)
        for i in range(out.size):
            now = _offered(tally, log, stop, offers[min(i, len(offers) - 1)])
            arm, allowed = decide(select, state, now, clock[SELECTED])
            out[i if allowed else 0] = arm
            if not allowed:
                return -1
            tally.pending[arm] += 1
            clock[SELECTED] += 1
        return arm

    return serve


def make_draw(select: Any, update: Any, by_arm: bool) -> Callable[..., tuple[int, bool]]:
    def draw(
        state: Any,
        tally: Tally,
        log: Log,
        ledger: Ledger,
        stop: int,
        offers: Reals,
        how: Proposal,
        work: Reals,
        arms: Counts,
        chances: Reals,
    ) -> tuple[int, bool]:
        """For each offer, fill a row of `arms` with draws, and of `chances` with their chances.

        If `arms` has no columns, `chances` gets those of every arm. `serve` must have reached entry
        `stop`. This returns the policy's last choice, and whether all were allowed.
        """
        clock, size = ledger.clock, arms.shape[1]
        for row in range(len(offers)):
            now = _offered(tally, log, stop, offers[row])
            arm, allowed = propose(select, state, now, how, clock[SELECTED], max(size, 1), work)
            if not allowed:
                return arm, False
            assign(tally.key, clock[SELECTED], work[0], arms[row])
            for i in range(size):
                tally.pending[arms[row, i]] += 1
            for i in range(chances.shape[1]):
                chances[row, i] = work[0, arms[row, i] if size else i]
            clock[SELECTED] += size
        return 0, True

    return draw


@entry_with(forceinline=True)
def settle_log(pending: IntsOut, clock: IntsOut, backlog: Backlog, arms: _Arms, stop: int) -> None:
    """Match the logged rewards up to entry `stop` with their selections, if the run has arms."""
    has_arms = backlog.size > 0
    for t in range(clock[SETTLED], stop if has_arms else 0):
        settle(pending, Ledger(clock, backlog), arms[t])


@inlined
def _offered(tally: Tally, log: Log, stop: int, offer: Reals) -> Tally:
    last = np.int64(log.arms[stop - 1] if stop else 0)  # numba's int() would leave it an int32.
    return at(tally, stop, tally.key, last, offer, True)  # type: ignore[arg-type]
