"""What the simulator asks of an environment."""

import abc
import bisect
import json
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from robustci.runtime import checks
from robustci.runtime.describe import describe
from robustci.runtime.random import Seed, resolve_seed, stream
from robustci_bandits.environments.blocks import Blocks
from robustci_bandits.environments.families import OTHER, draw
from robustci_bandits.environments.laws import Laws, rows_of
from robustci_bandits.policies.tally import REWARDS, ROUNDS, Reals


class Rounds(NamedTuple):
    """What an `Environment` offers in ``n`` rounds in a row, for each of its ``K`` arms.

    Attributes
    ----------
    means : array_like of shape (n, K)
        The expected rewards. Regret is measured from the highest of an available arm.
    rewards : array_like of shape (n, K)
        What each arm would pay. `Arms` and `LinearArms` leave it out, and draw from their laws.
    contexts : array_like of shape (n, K, n_features), optional
        Each arm's features, for a linear policy. If the environment is `contextual`, the shape is
        (n, n_features).
    available : array_like of bool, of shape (n, K), optional
        The arms that may be played. By default all.
    """

    means: Any
    rewards: Any = None
    contexts: Any = None
    available: Any = None


class Environment(abc.ABC):
    """Arms to play. A subclass sets `names`, and writes `rounds`.

    Attributes
    ----------
    names : sequence
        The names of the arms.
    n_features : int
        The length of an arm's context, or 0 if there is none.
    contextual : bool
        Whether all arms share each round's context. A linear policy then has a model for each.
    runs : int or None
        The number of instances, if there is one for each run.
    """

    names: Sequence[Hashable]
    n_features: int = 0
    contextual: bool = False
    runs: int | None = None
    changing: bool = True

    @property
    def n_arms(self) -> int:
        return len(self.names)

    @abc.abstractmethod
    def rounds(self, run: int, start: int, rng: np.random.Generator) -> Rounds:
        """One round or more of that `run`, from round `start` on. Both count from 0.

        Draw only from `rng`, and keep no state: threads share the environment.
        """

    def generator(self, seed: int, run: int, start: int) -> np.random.Generator:
        """The `rng` that `rounds` is given."""
        return np.random.default_rng(int(stream(seed, run, ROUNDS, start)))

    def settings(self) -> dict[str, Any]:
        """What the environment was made from, for a dataset's attributes."""
        return {"type": type(self), **vars(self)}

    def description(self) -> str:
        """`settings` as JSON."""
        return json.dumps(describe(self.settings()))


class LawEnvironment(Environment):
    """Arms whose reward is a draw from the arm's law, plus an offset.

    `columns`, of shape (rows, d, K), and `offsets`, of shape (rows, K), have one row, or one for
    each run. Unless the arms are `changing`, the simulator reads them once for many runs.
    If their laws are replaced at the rounds in `changes`, `laws` and `offsets` have the columns of
    one stretch after another.
    """

    laws: Laws
    columns: Reals
    offsets: Reals
    changes: tuple[int, ...] = ()
    _description = ""

    @property
    def means(self) -> Reals:
        """The arms' means, of shape (K,), or (runs, K) with an instance for each run."""
        self._require_fixed("means")
        means = self.laws.means + self.offsets
        return means if self.runs else means[0]

    def mean_over(self, horizon: int) -> Reals:
        """Each arm's mean over that many rounds, with one row or one for each run."""
        shares = np.diff(np.minimum([0, *self.changes, horizon], horizon)) / horizon
        means = self.laws.means + self.offsets
        return (means.reshape(len(means), -1, self.n_arms) * shares[:, None]).sum(axis=1)

    def rounds(self, run: int, start: int, rng: np.random.Generator) -> Rounds:
        runs, first = range(run, run + 1), bisect.bisect(self.changes, start) * self.n_arms
        means = rows_of(self.laws.means, runs) + rows_of(self.offsets, runs)
        means = means[:, first : first + self.n_arms]
        return Rounds(means, contexts=rows_of(self.columns, runs).transpose(0, 2, 1))

    def rewards(self, arm: Hashable, size: int, *, run: int = 0, rng: Seed = None) -> Reals:
        """The first `size` rewards of `arm`, as `simulate` pays them in that `run` and `rng`."""
        self._require_fixed("rewards")
        if arm not in self.names:
            raise ValueError(f"arm is {arm!r}. Choose from {self.names!r:.200}.")
        position, seed = self.names.index(arm), resolve_seed(rng)
        size = checks.count("size", size, 0, 10**9)
        run = checks.count("run", run, 0, self.runs - 1 if self.runs else 2**62)
        laws, runs = self.laws, range(run, run + 1)
        if laws.family[position] == OTHER:
            rewards = Blocks(laws, seed).rewards(run, position, size)
        else:
            rewards, law = np.empty(size), rows_of(laws.values, runs)[0, position]
            key = stream(seed, run, REWARDS, position)
            with np.errstate(over="ignore"):
                draw(int(laws.family[position]), law, laws.table, key, 0, rewards)
        return rewards + rows_of(self.offsets, runs)[0, position]

    def description(self) -> str:
        if self.changing or not self._description:  # It costs as much as a small simulation.
            self._description = super().description()
        return self._description

    def _require_fixed(self, what: str) -> None:
        if self.changing or self.changes:
            raise ValueError(f"These arms change with time, so they have no {what} of their own.")


def common_runs(lengths: dict[str, int]) -> int | None:
    """The number of instances that the named parts agree on, or None if there is just one."""
    many = {name: length for name, length in lengths.items() if length != 1}
    if len(set(many.values())) > 1 or 0 in many.values():
        (name, length), *rest = many.items()
        other = next((f", and {key} has {n:,}" for key, n in rest if n != length), "")
        raise ValueError(
            f"{name} has {length:,} instances{other}. Give each one instance, or one for each run."
        )
    return next(iter(many.values()), None)
