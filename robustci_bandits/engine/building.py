"""From a policy to a loop that runs it: compiled once for each compiled policy, or plain Python."""

import functools
import threading
import time
from collections.abc import Callable
from concurrent import futures
from typing import Any

import numba
import numpy as np
from numba.core.errors import UnsupportedBytecodeError

from robustci.runtime.compiling import build
from robustci.runtime.tasks import stop_if_cancelled
from robustci_bandits.engine.diagnosis import not_compilable, type_of_state
from robustci_bandits.engine.leader import LeaderState, skipping
from robustci_bandits.policies._each_arm import EachArm
from robustci_bandits.policies.base import BasePolicy
from robustci_bandits.policies.tally import Tally

_built: dict[Any, Any] = {}
_INTEGERS = int, np.integer


def loop_for(make: Callable[..., Any], policy: BasePolicy, arguments: tuple[Any, ...]) -> Any:
    """The loop that `make` builds for `policy`, given arguments on which it does nothing."""
    state, tally = arguments[:2]
    by_arm = tally.pool.shape[1] > 0 and (not policy.linear or isinstance(policy, EachArm))
    if not runs_compiled(policy):
        loop = make(functools.partial(_plain_select, policy), policy.update, by_arm)
        return np.errstate(over="ignore")(loop)  # The random bits wrap on purpose.
    skips = isinstance(state, LeaderState)
    return compile_loop(
        lambda: make(*(skipping(policy) if skips else (policy.select, policy.update)), by_arm),
        policy,
        arguments,
        f"{make.__name__}_{by_arm:d}",
    )


def compile_loop(make: Callable[[], Any], policy: BasePolicy, arguments: Any, name: str) -> Any:
    """The loop from `make`, compiled once for each `name`, policy class and argument types."""
    identity = (name, type(policy), *map(type, arguments))
    if identity not in _built:
        signature = (type_of_state(policy, arguments[0]), *map(numba.typeof, arguments[1:]))
        # Nothing here allocates. With numba's reference counts, for which it has no public switch,
        # a round takes up to 16 times as long.
        try:
            checked = build(make(), signature, f"_{type(policy).__name__}_{name}", _nrt=False)
        except (numba.NumbaError, UnsupportedBytecodeError) as error:
            raise not_compilable(policy, error) from None
        _built.setdefault(identity, (checked, checked.get_overload(signature)))
    checked, unchecked = _built[identity]
    checked(*arguments)  # Check the types once only: that costs more than a round does.
    return unchecked


def interruptible(loop: Callable[..., int], *arguments: Any) -> int:
    """Call `loop` in a daemon thread, since Ctrl-C cannot reach compiled code that hangs."""
    outcome: futures.Future[int] = futures.Future()

    def run() -> None:
        try:
            outcome.set_result(loop(*arguments))
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    while not futures.wait([outcome], 0.25).done:  # On Windows, Ctrl-C does not end a wait.
        stop_if_cancelled()
    return outcome.result()


def runs_compiled(policy: BasePolicy) -> bool:
    return policy.is_compiled and not numba.config.DISABLE_JIT


def bad_choice(policy: BasePolicy, arm: Any, tally: Tally) -> ValueError:
    return ValueError(
        f"{type(policy).__name__}.select returned {arm!r:.60}. Return the position, from 0 to "
        f"{tally.pulls.size - 1}, of an arm that tally.available allows."
    )


def _plain_select(policy: BasePolicy, state: Any, tally: Tally) -> int:
    arm = policy.select(state, tally)
    if not (isinstance(arm, _INTEGERS) and -(2**63) < arm < 2**63):
        raise bad_choice(policy, arm, tally)
    return int(arm)


class Pace:
    """How many rounds to give a compiled call, so that Ctrl-C is never kept waiting."""

    def __init__(self) -> None:
        self.rounds = 16
        self._since = time.perf_counter()

    def adjust(self) -> None:
        """Call this after each call that used all its rounds."""
        stop_if_cancelled()
        before, self._since = self._since, time.perf_counter()
        factor = min(0.02 / (self._since - before + 1e-9), 4)
        self.rounds = min(max(int(self.rounds * factor), 1), 2**20)
