"""One task of a simulation: some runs of one policy."""

import functools
import itertools
from dataclasses import dataclass
from typing import Any, NamedTuple, cast

import numpy as np

from robustci.runtime.checkpoint import Arrays
from robustci.runtime.random import stream
from robustci.runtime.tasks import stop_if_cancelled
from robustci_bandits.engine import lockstep, play
from robustci_bandits.engine.building import (
    Pace,
    bad_choice,
    compile_loop,
    interruptible,
    loop_for,
    runs_compiled,
)
from robustci_bandits.engine.decisions import proposal_for
from robustci_bandits.engine.leader import leader_state
from robustci_bandits.engine.pending import new_ledger
from robustci_bandits.engine.rewards import new_source, refill_by_scipy
from robustci_bandits.engine.step import Log, new_log, new_tally
from robustci_bandits.engine.tables import changing_tables, fixed_tables
from robustci_bandits.environments.base import Environment, LawEnvironment
from robustci_bandits.environments.blocks import Blocks
from robustci_bandits.policies._each_arm import running
from robustci_bandits.policies._stacks import arrays_of, map_arrays
from robustci_bandits.policies.base import BasePolicy, is_built_in
from robustci_bandits.policies.limits import LARGEST
from robustci_bandits.policies.tally import Counts
from robustci_bandits.policies.upper_bound import plays_by_index

#: A state larger than this is made anew for each run, and not copied.
_COPIED_BYTES = 2**22


class Protocol(NamedTuple):
    """The arguments of `simulate` that say how decisions are made and when rewards come."""

    batch: int = 1
    delay: int = 0
    floor: float = 0.0
    log: bool = False

    def ring_length(self, horizon: int) -> int:
        """A power of two with room for the rewards that are on their way."""
        return 1 << (min(self.batch + self.delay, horizon) - 1).bit_length()


@dataclass(frozen=True, eq=False)
class Job:
    """All that a task needs. It pickles, and holds nothing compiled."""

    env: Environment
    policies: tuple[BasePolicy, ...]
    marks: Counts
    seed: int
    protocol: Protocol = Protocol()  # noqa: RUF009

    @property
    def horizon(self) -> int:
        return int(self.marks[-1])

    @functools.cached_property
    def _blocks(self) -> Blocks:
        """What SciPy draws for one task often serves the next too."""
        return Blocks(cast("LawEnvironment", self.env).laws, self.seed)

    def __call__(self, task: tuple[int, range]) -> Arrays:
        (index, runs), env = task, self.env
        result = {
            "regret": np.empty((len(runs), self.marks.size)),
            "pulls": np.empty((len(runs), env.n_arms), np.int64),
        }
        if env.changing:
            result["arm_mean"] = np.zeros((len(runs), env.n_arms))
        policy = running(self.policies[index].for_arms(env.names), env.n_arms, env.contextual)
        if self.protocol.log:
            result["decisions"] = np.empty((len(runs), self.horizon, 3))
        # Features that change are kept until their reward is learnt.
        late = self.protocol != Protocol() and policy.linear and env.changing
        log = new_log(self.protocol.ring_length(self.horizon), env.n_features * late)
        done = 0
        while done < len(runs):
            rest = {name: array[done:] for name, array in result.items()}
            if self._suits_lockstep(policy, len(runs) - done):
                done += self._play_together(policy, runs[done:][: lockstep.MOST_RUNS], rest, log)
            else:
                done += self._play_in_turn(policy, runs[done:], rest, log)
        return result

    def _is_by_index(self, policy: BasePolicy) -> bool:
        """Whether each choice follows from the arms' indexes alone, so that shortcuts apply."""
        plain = self.protocol == Protocol() and not self.env.changing
        return plain and plays_by_index(policy) and runs_compiled(policy)

    def _suits_lockstep(self, policy: Any, runs: int) -> bool:
        env: Any = self.env
        if env.n_arms > lockstep.MOST_ARMS or runs < lockstep.LEAST_RUNS:
            return False
        # A user's subclass may read the whole tally, and an expensive index is better skipped.
        simple = self._is_by_index(policy) and is_built_in(type(policy)) and not policy.exceeds
        return simple and not env.changes

    def _play_together(self, policy: BasePolicy, runs: range, out: Arrays, log: Log) -> int:
        env, slots = self.env, self.env.n_arms * len(runs)
        arguments = (
            policy.init(slots),
            new_tally(slots, 0, 0),
            new_source(env, runs, len(runs)),
            lockstep.by_slot(fixed_tables(env, runs), len(runs)),
            self._progress(runs, out, log, np.empty(0, np.int64)),
            lockstep.new_choices(env.n_arms, len(runs)),
        )
        loop = compile_loop(lambda: lockstep.make_lockstep(policy), policy, (*arguments, 0), "")
        self._drive(loop, policy, runs, out, *arguments)
        return len(runs)

    def _play_in_turn(self, policy: BasePolicy, runs: range, out: Arrays, log: Log) -> int:
        """Play as many of `runs` as one state serves, and return their number."""
        env, horizon = self.env, self.horizon
        size = env.n_features if policy.linear else env.n_arms
        state, memory = policy.init(size), np.empty(0, np.int64)
        if self._is_by_index(policy):
            state = leader_state(state, size)
        if policy.is_compiled and (packed := _packed(state)):
            state, memory = packed
        else:
            runs = runs[:1]
        arguments = (
            state,
            new_tally(env.n_arms, policy.history_width(size), horizon, not env.changing),
            new_source(env, runs, 1),
            fixed_tables(env, runs),
            self._progress(runs, out, log, memory),
            self._feedback(policy, out),
        )
        loop = loop_for(play.make_play, policy, (*arguments, 0))
        if policy.is_compiled and not is_built_in(type(policy)):
            loop = functools.partial(interruptible, loop)
        self._drive(loop, policy, runs, out, *arguments)
        return len(runs)

    def _drive(
        self, loop: Any, policy: BasePolicy, runs: range, out: Arrays, *arguments: Any
    ) -> None:
        """Call `loop` until it has finished, and give it what it stops for."""
        state, tally, source, arms, progress, extra = arguments
        env: Any = self.env
        pace, horizon = Pace(), self.horizon
        at_once = tally.pulls.size // env.n_arms
        while status := loop(state, tally, source, arms, progress, extra, pace.rounds):
            row, t, _, arm, _, law, n = progress.cursor.tolist()
            stop_if_cancelled()
            if status == play.PAUSED:
                pace.adjust()
            elif status == play.NEEDS_REWARDS:
                in_hand = runs[row - row % at_once :][:at_once]
                refill_by_scipy(source, self._blocks, in_hand, runs[row], law, n)
            elif status == play.NEEDS_ROUNDS:
                rng = env.generator(self.seed, runs[row], t)
                means, arms = changing_tables(env, policy, runs[row], t, rng)
                arms = arms._replace(first=row * horizon + t)
                out["arm_mean"][row] += means[: horizon - t].sum(axis=0) / horizon
            elif status == play.BAD_CHOICE:
                raise bad_choice(policy, arm, tally)
            else:
                raise ValueError(
                    f"In run {runs[row]}, arm {env.names[arm]!r} paid a reward that is NaN or "
                    f"larger in size than {LARGEST:g}. Rescale the rewards, or change the law."
                )

    def _progress(self, runs: range, out: Arrays, log: Log, memory: Counts) -> play.RunProgress:
        cursor, totals = np.array([0, 0, 0, -1, 0, 0, 0], np.int64), np.zeros(len(runs))
        records = self.marks.copy(), out["regret"][: len(runs)], out["pulls"], log
        return play.RunProgress(
            stream(self.seed), runs.start, cursor, totals, *records, memory, memory.copy()
        )

    def _feedback(self, policy: BasePolicy, out: Arrays) -> play.Feedback | None:
        if self.protocol == Protocol():
            return None
        (batch, delay, floor, logged), env = self.protocol, self.env
        # Where each round has its own arms, each decision has its own probabilities.
        together = 1 if env.changing else min(batch, self.horizon)
        return play.Feedback(
            batch,
            delay,
            proposal_for(policy, floor, logged),
            new_ledger(env.n_arms),
            np.zeros((2, env.n_arms)),
            np.zeros(together if floor or logged else 0, np.int64),
            np.zeros((env.n_features, 1 if env.contextual else env.n_arms)),
            out.get("decisions", np.empty((0, 0, 3))),
        )


def _packed(state: Any) -> tuple[Any, Counts] | None:
    """`state` with its arrays in one block, so that a single copy resets it, and that block."""
    sizes = [-(-array.nbytes // 64) * 64 for array in arrays_of(state)]  # Aligned for vector loads.
    if sum(sizes) > _COPIED_BYTES:
        return None
    block = np.zeros(sum(sizes) // 8 + 8, np.int64)
    memory = block[-block.ctypes.data % 64 // 8 :][: sum(sizes) // 8]
    starts = itertools.accumulate(sizes, initial=0)

    def move(array: Any) -> Any:
        view = np.ndarray(array.shape, array.dtype, memory, next(starts))
        view[...] = array
        return view

    return map_arrays(state, move), memory
