"""Live agents: a policy that chooses for real, and learns from rewards as they come."""

import decimal
import threading
from collections.abc import Hashable, Iterable
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from robustci import _checks
from robustci._arrays import as_floats
from robustci._checkpoint import PathLike
from robustci._random import Seed, resolve_seed
from robustci.assumptions import Assume
from robustci_bandits import _agent_file, _summary
from robustci_bandits._player import Player
from robustci_bandits.environments.linear import checked_array
from robustci_bandits.policies.base import (
    MAX_ARMS,
    MAX_FEATURES,
    BasePolicy,
    check_policy,
)
from robustci_bandits.policies.tally import Reals

if TYPE_CHECKING:
    import pandas as pd

MAX_SELECTIONS = 10**8


class _BaseAgent:
    _names: list[Any]

    def __init__(self, policy: BasePolicy, size: int, rng: Seed) -> None:
        self.policy = policy
        self._low, self._high = policy.reward_range()
        self._player = Player(policy, size, resolve_seed(rng))
        self._lock = threading.Lock()
        self._saving = threading.Lock()

    @property
    def rounds(self) -> int:
        """The number of rewards received."""
        return self._player.count

    def save(self, path: PathLike) -> None:
        """Write the agent to a file, whole or not at all, for `load_agent` to go on from."""
        with self._saving:  # Or an older snapshot could replace a newer one.
            _agent_file.write(path, self._snapshot())

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore, (self._snapshot(),)

    def _snapshot(self) -> _agent_file.Snapshot:
        with self._lock:
            player = self._player
            player.catch_up()
            log, n = player.log, player.count
            linear = self.policy.linear
            return _agent_file.Snapshot(
                policy=self.policy,
                seed=player.seed,
                selections=int(log.clock[1]),
                names=[] if linear else list(self._names),
                pending=[] if linear else player.book.pending.tolist(),
                arms=log.arms[:n],  # The log only grows, so these views never change.
                rewards=log.rewards[:n],
                features=log.features[:n, :, 0],
            )

    def _reward(self, reward: Any, name: str = "reward") -> float:
        if isinstance(reward, np.ndarray) and reward.ndim == 0:
            reward = reward.item()
        if not isinstance(reward, float | int | Real | np.bool_ | decimal.Decimal):
            raise TypeError(f"{name} is {reward!r:.60}. Pass a number.")
        if reward != reward or reward in (np.inf, -np.inf):
            raise ValueError(f"{name} is {reward}. Pass a finite number, or leave the reward out.")
        value: Any = float(reward) if isinstance(reward, np.generic) else reward
        if not self._low <= value <= self._high:
            raise ValueError(
                f"{name} is {reward}, but {type(self.policy).__name__} needs rewards from "
                f"{self._low:g} to {self._high:g}. Rescale the rewards, or choose another policy."
            )
        return float(reward)

    def _rewards(self, rewards: Any, length: int, other: str) -> Reals:
        values = as_floats(rewards, "rewards")[0]
        if values.shape != (length,):
            raise ValueError(
                f"rewards has shape {values.shape}, and {other} has length {length:,}. "
                "Pass one reward for each."
            )
        for index in np.flatnonzero(~((values >= self._low) & (values <= self._high)))[:1]:
            self._reward(values[index], f"rewards[{index}]")
        return values


class Agent(_BaseAgent):
    """A multi-armed policy at work. Make one with ``policy.start(arms)``.

    Rewards may come late, in batches, out of order or never, or from a log before the first
    selection. A call that raises changes nothing. Threads may share an agent.

    Examples
    --------
    >>> from robustci_bandits import UCB1
    >>> agent = UCB1(sigma=1).start(["a", "b", "c"], rng=0)
    >>> sorted(agent.select(size=3))
    ['a', 'b', 'c']
    >>> agent.update_many(["a", "b", "c"], [0.0, 1.0, 2.0])
    >>> agent.select(available=["a", "b"])
    'b'
    """

    def __init__(self, policy: BasePolicy, arms: int | Iterable[Hashable], *, rng: Seed = None):
        if isinstance(arms, int | np.integer):
            arms = range(_checks.count("arms", arms, 1, MAX_ARMS))
        self._names, self._positions = [], dict[Any, int]()
        for name in _as_list(arms, "arms"):
            self._name(self._new_name(name))
        super().__init__(policy, _checks.count("The number of arms", len(self._names)), rng)

    @property
    def arms(self) -> tuple[Hashable, ...]:
        """The names of the arms."""
        return tuple(self._names)

    def select(
        self, size: int | None = None, *, available: Iterable[Hashable] | None = None
    ) -> Any:
        """The arm to play, or a list of `size` of them, among those `available`.

        Scores count the rewards received, so a policy that is not random repeats its choice until
        one comes. An arm that has yet to pay gets a small share of the selections, not all.
        """
        if size is None and available is None:
            with self._lock:
                return self._names[self._player.choose()]
        count = 1 if size is None else _checks.count("size", size, 0, MAX_SELECTIONS)
        offered = None if available is None else self._find_all(available, "available")
        with self._lock:
            chosen = self._player.choose_many(count, _mask(offered, len(self._names))).tolist()
        return self._names[chosen[0]] if size is None else [self._names[i] for i in chosen]

    def update(self, arm: Hashable, reward: float) -> None:
        """Learn from one reward of `arm`."""
        try:
            position = self._positions[arm]
        except (KeyError, TypeError):
            raise self._unknown("arm", arm) from None
        if not (isinstance(reward, (float, int)) and self._low <= reward <= self._high):
            reward = self._reward(reward)
        with self._lock:
            self._player.append(position, reward)

    def update_many(self, arms: Iterable[Hashable], rewards: Any) -> None:
        """Learn from a batch or a log of rewards, in order: from all of them, or from none."""
        positions = self._find_all(arms, "arms")
        values = self._rewards(rewards, len(positions), "arms")
        with self._lock:
            self._player.extend(positions, values)

    def add_arm(self, name: Hashable) -> None:
        """Add an untried arm. The next call then replays the rewards so far, once."""
        with self._lock:
            name = self._new_name(name)
            self._player.add_arm()
            self._name(name)

    def scores(self) -> dict[Hashable, float]:
        """The index of each arm, or its random draw, that the next selection will compare."""
        with self._lock:
            return dict(zip(self._names, self._player.peek().tolist(), strict=True))

    def summary(self, assume: Assume = None, *, confidence_level: float = 0.95) -> "pd.DataFrame":
        """Each arm's pulls, mean and interval, and whether it is established as the best.

        The intervals are `robustci.running_ci` on each arm's rewards, with the error split evenly
        among the arms. So they hold together, at every look, however the arms were chosen. `best`
        marks an arm whose interval lies above all others: the experiment can then stop.

        Parameters
        ----------
        assume : assumption or tuple of them, optional
            What is known of every arm's rewards. With none, the intervals use the range that the
            policy enforces, if it has one, and are otherwise asymptotic.
        confidence_level : float

        Returns
        -------
        pandas.DataFrame
            Indexed by arm, with ``pulls``, ``mean``, ``low``, ``high``, ``best``, ``method`` and
            ``guarantee``.
        """
        return _summary.arms_table(self._snapshot(), assume, confidence_level)

    def __repr__(self) -> str:
        return f"<Agent: {self.policy!r}, {len(self._names):,} arms, {self.rounds:,} rewards>"

    def _new_name(self, name: Any) -> Hashable:
        name = name.item() if isinstance(name, np.number | np.str_ | np.bool_) else name
        try:
            taken = name in self._positions
            usable = name is not None and bool(name == name)
        except TypeError:
            usable = False
        if not usable:
            raise TypeError(f"An arm is named {name!r:.60}. Name it with a string or an integer.")
        if taken:
            raise ValueError(f"There is already an arm named {name!r}. Give each arm its own name.")
        _checks.count("The number of arms", len(self._names) + 1, 1, MAX_ARMS)
        return name

    def _name(self, name: Hashable) -> None:
        self._names.append(name)
        self._positions[name] = len(self._names) - 1

    def _find_all(self, arms: Any, label: str) -> list[int]:
        names = _as_list(arms, label)
        try:
            return list(map(self._positions.__getitem__, names))
        except (KeyError, TypeError):
            index = next(i for i, name in enumerate(names) if not _has(self._positions, name))
            raise self._unknown(f"{label}[{index}]", names[index]) from None

    def _unknown(self, label: str, name: Any) -> ValueError:
        return ValueError(
            f"{label} is {name!r:.60}, which is not an arm. Choose from {self._names!r:.200}, or "
            "call add_arm first."
        )


class LinearAgent(_BaseAgent):
    """A linear policy at work. Make one with ``policy.start(n_features=d)``.

    Its arms are the rows of the features given to each selection, and may differ every time. In
    all else it behaves as `Agent` does.

    Examples
    --------
    >>> from robustci_bandits import OFUL
    >>> agent = OFUL(sigma=1, theta_norm=10).start(n_features=2, rng=0)
    >>> agent.update([1, 0], 1.0)
    >>> agent.select([[1, 0], [0, 1]])
    1
    """

    def __init__(self, policy: BasePolicy, n_features: int, *, rng: Seed = None) -> None:
        self.n_features = _checks.count("n_features", n_features, 1, MAX_FEATURES)
        super().__init__(policy, self.n_features, rng)

    def select(
        self, features: Any, size: int | None = None, *, available: Iterable[int] | None = None
    ) -> Any:
        """The row of `features`, of shape (K, d), to play, or a list of `size` of them.

        `available` lists the rows that may be chosen.
        """
        columns = self._columns(features)
        n_arms = columns.shape[1]
        count = 1 if size is None else _checks.count("size", size, 0, MAX_SELECTIONS)
        rows = None if available is None else _as_list(available, "available")
        rows = rows and [_checks.count("An available row", row, 0, n_arms - 1) for row in rows]
        with self._lock:
            self._player.resize(n_arms)
            if size is None and rows is None:
                return self._player.choose(columns)
            chosen = self._player.choose_many(count, _mask(rows, n_arms), columns).tolist()
        return chosen[0] if size is None else chosen

    def update(self, features: Any, reward: float) -> None:
        """Learn from the reward of an arm with these `features`, of shape (d,)."""
        row, value = self._features(features, 1), self._reward(reward)
        with self._lock:
            self._player.reserve(1)
            self._player.log.features[self._player.count, :, 0] = row
            self._player.append(0, value)

    def update_many(self, features: Any, rewards: Any) -> None:
        """Learn from rows of `features` and their `rewards`: from all of them, or from none."""
        rows = self._features(features, 2)
        values = self._rewards(rewards, len(rows), "features")
        with self._lock:
            self._player.extend(0, values, rows)

    def scores(self, features: Any) -> Reals:
        """The index of each row of `features` that the next selection would compare."""
        columns = self._columns(features)
        with self._lock:
            self._player.resize(columns.shape[1])
            return self._player.peek(columns)

    def summary(
        self,
        assume: Assume = None,
        *,
        theta_norm: float | None = None,
        confidence_level: float = 0.95,
    ) -> "pd.DataFrame":
        """The ridge estimate of each coefficient, with intervals that hold together at every look.

        They are the shadow of OFUL's confidence ellipsoid (Abbasi-Yadkori, Pál and Szepesvári
        2011). That needs sub-Gaussian noise of mean 0, from `assume`, and a bound `theta_norm` on
        the length of the coefficients. Both default to the policy's. Without them the intervals
        are unbounded.
        """
        return _summary.coefficients_table(self._snapshot(), assume, theta_norm, confidence_level)

    def __repr__(self) -> str:
        return (
            f"<LinearAgent: {self.policy!r}, {self.n_features} features, {self.rounds:,} rewards>"
        )

    def _features(self, features: Any, ndim: int) -> Reals:
        values = checked_array(features, "features")
        if values.ndim != ndim or values.shape[-1] != self.n_features:
            shape = f"({self.n_features},)" if ndim == 1 else f"(rows, {self.n_features})"
            raise ValueError(f"features has shape {values.shape}. Pass the shape {shape}.")
        return values

    def _columns(self, features: Any) -> Reals:
        rows = self._features(features, 2)
        if not 0 < len(rows) <= MAX_ARMS:
            raise ValueError(f"features has {len(rows):,} rows. Pass from 1 to {MAX_ARMS:,}.")
        return rows.T.copy()


def load_agent(path: PathLike, *, policy: BasePolicy | None = None) -> Agent | LinearAgent:
    """The agent that `save` wrote to `path`. It goes on exactly as that agent would have.

    Loading runs no code from the file. It replays the saved rewards, so its time grows with them.

    Parameters
    ----------
    path : path
    policy : policy, optional
        Needed if the policy, or its interval method, is your own, which a file cannot hold. A
        different policy takes over the saved rewards.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from robustci_bandits import UCB1
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     UCB1(sigma=1).start(["a", "b"]).save(pathlib.Path(folder, "agent.zip"))
    ...     load_agent(pathlib.Path(folder, "agent.zip"))
    <Agent: UCB1(sigma=1.0), 2 arms, 0 rewards>
    """
    return _restore(_agent_file.read(path, None if policy is None else check_policy(policy)))


def _restore(saved: _agent_file.Snapshot) -> Agent | LinearAgent:
    agent: Agent | LinearAgent
    if saved.policy.linear:
        agent = LinearAgent(saved.policy, saved.features.shape[1], rng=saved.seed)
        agent.update_many(saved.features, saved.rewards)
    else:
        agent = Agent(saved.policy, saved.names, rng=saved.seed)
        agent._player.extend(saved.arms, agent._rewards(saved.rewards, saved.arms.size, "arms"))
        agent._player.book.pending[:] = saved.pending
    agent._player.log.clock[1] = saved.selections
    return agent


def _as_list(items: Any, label: str) -> list[Any]:
    if isinstance(items, str | bytes) or not isinstance(items, Iterable):
        raise TypeError(f"{label} is {items!r:.60}. Pass a list, such as [{items!r:.60}].")
    if isinstance(items, set | frozenset):
        return sorted(items, key=repr)  # A set's order differs from process to process.
    plain = isinstance(items, np.ndarray) and items.dtype.kind in "iuUO" and items.ndim == 1
    return items.tolist() if plain else list(items)  # type: ignore[attr-defined]


def _has(positions: dict[Any, int], name: Any) -> bool:
    try:
        return name in positions
    except TypeError:
        return False


def _mask(positions: list[int] | None, n_arms: int) -> Any:
    if positions is None:
        return None
    if not positions:
        raise ValueError("available is empty. List one arm or more.")
    mask = np.zeros(n_arms, np.bool_)
    mask[positions] = True
    return mask
