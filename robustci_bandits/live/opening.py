"""Starting an agent, loading one from a file, and opening one in a store."""

from pathlib import Path
from typing import Any

from robustci.runtime import checks
from robustci.runtime.files import PathLike
from robustci.runtime.random import Seed, resolve_seed
from robustci_bandits.engine.decisions import check_floor
from robustci_bandits.live import file
from robustci_bandits.live.agent import Agent
from robustci_bandits.live.base import BaseAgent, new_store
from robustci_bandits.live.context_agent import ContextAgent
from robustci_bandits.live.linear_agent import LinearAgent
from robustci_bandits.live.roster import Roster
from robustci_bandits.live.snapshot import Setup
from robustci_bandits.policies.base import BasePolicy, check_policy, new_agent
from robustci_bandits.policies.limits import MAX_FEATURES


@new_agent.register(BasePolicy)
def _start(
    policy: BasePolicy, arms: Any, n_features: int, rng: Seed, floor: float, store: Any, name: str
) -> BaseAgent:
    n_features = checks.count("n_features", n_features, 1, MAX_FEATURES) if policy.linear else 0
    roster = Roster(n_features) if policy.linear and arms is None else Roster.of(arms, n_features)
    setup = Setup(policy, resolve_seed(rng), check_floor(floor, len(roster.names)), roster)
    agent = _kind(setup)(setup)  # Whatever is wrong with it shows before anything is stored.
    if store is None:
        return agent
    shared = new_store(store, name)
    shared.create(setup)
    stored = shared.open(policy)
    if difference := _difference(stored, setup):
        raise ValueError(
            f"{shared.label!r} holds an agent with {difference}. Join it with open_agent, which "
            "takes it as it is, or pass another store or name."
        )
    return type(agent)(stored, shared)


def _difference(stored: Setup, given: Setup) -> str | None:
    """A worker may start with the arms that the agent began with, or with any that it has had."""
    theirs, ours = stored.roster, given.roster
    needed = set(theirs.names[: theirs.first]) & set(theirs.offered)
    if not needed <= set(ours.names) <= set(theirs.names) or bool(ours.names) != bool(theirs.names):
        return f"the arms {list(theirs.offered)!r:.200}, not {ours.names!r:.200}"
    order = sorted(ours.names, key=theirs.positions.__getitem__)
    if given.policy.for_arms(order) != given.policy.for_arms(ours.names):
        return f"its arms in the order {order!r:.200}, which the policy's parameters follow"
    if theirs.n_features != ours.n_features:
        return f"{theirs.n_features:,} features, not {ours.n_features:,}"
    if stored.floor != given.floor:
        return f"a floor of {stored.floor:g}, not {given.floor:g}"
    return None


def _kind(setup: Setup) -> type[BaseAgent]:
    if not setup.policy.linear:
        return Agent
    return ContextAgent if setup.roster.names else LinearAgent


def load_agent(path: PathLike, *, policy: BasePolicy | None = None, rng: Seed = None) -> Any:
    """The agent that `save` wrote to `path`. It goes on exactly as that agent would have.

    Loading runs no code from the file. It replays the saved rewards, so its time grows with them.

    Parameters
    ----------
    path : path
    policy : policy, optional
        Needed if the policy, or its interval method, is your own, which a file cannot hold. A
        different policy takes over the saved rewards.
    rng : int or Generator, optional
        Takes the place of the saved seed, so that workers who load one file draw differently.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from robustci_bandits import UCB1
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     UCB1(sigma=1).start(["a", "b"]).save(pathlib.Path(folder, "agent.zip"))
    ...     load_agent(pathlib.Path(folder, "agent.zip"))
    <Agent: UCB1(sigma=1.0), 2 arms, 0 rewards>
    """
    saved, version = file.read(path, None if policy is None else check_policy(policy))
    saved = saved if rng is None else saved._replace(seed=resolve_seed(rng))
    agent = _kind(saved.setup)._restore(saved)
    agent._versions[Path(path).resolve()] = version
    return agent


def open_agent(store: Any, *, name: str = "default", policy: BasePolicy | None = None) -> Any:
    """The agent in a store, which ``policy.start(..., store=store)`` made. Any number may open it.

    Parameters
    ----------
    store : str or sqlalchemy.URL
        Such as ``"sqlite:///agent.db"`` or ``"postgresql+psycopg://user@host/database"``.
    name : str
        Which of the database's agents.
    policy : policy, optional
        Needed if the policy, or its interval method, is your own. It must be the stored one.

    Examples
    --------
    >>> import tempfile
    >>> from robustci_bandits import UCB1
    >>> folder = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
    >>> url = f"sqlite:///{folder.name}/agent.db"
    >>> decision = UCB1(sigma=1).start(["a", "b"], store=url).decide()
    >>> agent = open_agent(url)
    >>> agent.update(id=decision.id, reward=1.0)
    >>> agent
    <Agent: UCB1(sigma=1.0), 2 arms, 1 rewards>
    """
    shared = new_store(store, name)
    setup = shared.open(None if policy is None else check_policy(policy))
    return _kind(setup)(setup, shared)
