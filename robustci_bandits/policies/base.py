"""The interface of a policy: parameters, a state, and `init`, `select` and `update`."""

import abc
import functools
import inspect
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from robustci.runtime import checks
from robustci.runtime.random import Seed
from robustci_bandits.policies.limits import LARGEST
from robustci_bandits.policies.tally import (
    Tally,
    best,
    compiled,
    draw_arm,
    is_compiled,
)

#: Each compiled method that a class did not write, and the method that it follows from.
derived: dict[Any, Any] = {}


@dataclass(frozen=True)
class BasePolicy(checks.Parameters, abc.ABC):
    """What `Policy` and `LinearPolicy` share."""

    linear: ClassVar[bool] = False
    #: Whether `select` draws nothing. If it may, a decision's probabilities come from many calls.
    deterministic: ClassVar[bool] = False

    def __init_subclass__(cls, **options: Any) -> None:
        """Compiled `scores` or `probabilities` get a compiled `select`."""
        super().__init_subclass__(**options)
        random = cls.probabilities is not BasePolicy.probabilities
        fill: Any = cls.probabilities if random else cls.scores
        choose = draw_arm if random else best

        def select(state: Any, tally: Tally) -> int:
            fill(state, tally)
            return choose(tally)

        derive(cls, select, BasePolicy.select, fill)

    @abc.abstractmethod
    def init(self, size: int, /) -> Any:
        """A new state, for that many arms or, in a linear policy, features."""

    def select(self, state: Any, tally: Tally, /) -> int:
        """The position of the arm to play, which must be available."""
        random = self.gives_probabilities
        values = (self.probabilities if random else self.scores)(state, tally)
        choice = tally.best(tally.scores if values is None else values)
        return draw_arm(tally) if random else choice

    def scores(self, state: Any, tally: Tally, /) -> Any:
        """In place of `select`: each arm's index. Return them, or fill ``tally.scores``."""
        raise TypeError(f"{type(self).__name__} needs select, scores or probabilities. Write one.")

    def probabilities(self, state: Any, tally: Tally, /) -> Any:
        """In place of `select`: each arm's chance. Return them, or fill ``tally.scores``."""
        raise NotImplementedError

    @abc.abstractmethod
    def update(self, state: Any, tally: Tally, arm: int, reward: float, /) -> None:
        """Change `state` in place for a reward, which `tally` has already counted."""

    def reward_range(self) -> tuple[float, float]:
        """The least and the greatest reward that the policy accepts."""
        return -LARGEST, LARGEST

    def for_arms(self, names: Sequence[Hashable], /) -> "BasePolicy":
        """The policy for just these arms, where a parameter has an entry for each."""
        return self

    def reward_check(self) -> Callable[[Any, Any], None] | None:
        """After `for_arms`: a ``check(positions, rewards)`` that refuses what an arm cannot pay."""
        return None

    def largest_feature(self) -> float:
        """The largest size of a feature that a linear policy accepts."""
        return LARGEST

    def history_width(self, size: int, /) -> int:
        """How many numbers the policy keeps for each reward, in `tally.history`."""
        return 0

    def variant(self) -> "BasePolicy":
        """The policy whose functions run, where a parameter chooses among algorithms."""
        return self

    @property
    def gives_probabilities(self) -> bool:
        return type(self).probabilities is not BasePolicy.probabilities

    @property
    def is_compiled(self) -> bool:
        return is_compiled(self.select) and is_compiled(self.update)


def derive(cls: type, method: Any, plain: Any, *sources: Any) -> None:
    """Unless `cls` writes its own, give it `method` if the `sources` are compiled, else `plain`."""
    inherited = getattr(cls, method.__name__)
    if (inherited is plain or inherited in derived) and all(map(is_compiled, sources)):
        derived[method] = sources[0]
        setattr(cls, method.__name__, staticmethod(compiled(method)))
    elif inherited in derived:
        setattr(cls, method.__name__, plain)


@dataclass(frozen=True)
class Policy(BasePolicy):
    """A rule for choosing among arms: a frozen dataclass of parameters, and three functions.

    ``init(n_arms)`` returns a new state. ``select(state, tally)`` returns the position of an arm.
    ``update(state, tally, arm, reward)`` changes the state in place. The `Tally` holds the pulls
    and the means, and is the only source of randomness. `simulate` and the live agent run the
    same three functions.

    In place of `select`, an index policy writes ``scores(state, tally)``, and the available arm
    with the highest is played. A random policy may write ``probabilities(state, tally)``, and an
    available arm is drawn in proportion to them.

    Notes
    -----
    What `select` returns must not depend on its earlier calls: only `update` learns. A live agent
    relies on that to add an arm, and to load from a file, by replaying its rewards. `update` must
    accept any arm at any time, since rewards can come late, or from a log.

    A compiled policy makes its rule and `update` static methods under ``@compiled``, as
    `GaussianThompson` does. Its state is an array, or a named tuple of numbers and arrays, of the
    same types for all parameters. What grows with the rewards goes in ``history(tally, arm)``.

    Examples
    --------
    >>> import numpy as np
    >>> class Greedy(Policy):
    ...     def init(self, n_arms):
    ...         return None
    ...     def scores(self, state, tally):
    ...         return np.where(tally.pulls > 0, tally.means, np.inf)
    ...     def update(self, state, tally, arm, reward):
    ...         pass
    >>> agent = Greedy().start(["a", "b"], rng=0)
    >>> agent.update_many(["a", "b"], [0.0, 1.0])
    >>> agent.select()
    'b'
    """

    def start(
        self,
        arms: int | Iterable[Hashable],
        *,
        rng: Seed = None,
        floor: float = 0.0,
        store: Any = None,
        name: str = "default",
    ) -> Any:
        """A live `Agent` for the named `arms`, or for that many, numbered from 0.

        Parameters
        ----------
        arms : int or sequence of names
        rng : int or Generator, optional
            With a seed and the same rewards, the agent plays as run 0 of `simulate` does.
        floor : float
            The least probability of each available arm, in every selection.
        store : str, optional
            The SQLAlchemy URL of a database that keeps the agent, for processes to share. An agent
            that is there already is joined if it is the same, and otherwise refused.
        name : str
            Which of that database's agents.
        """
        return new_agent(self, arms, 0, rng, floor, store, name)


@dataclass(frozen=True)
class LinearPolicy(BasePolicy):
    """A `Policy` for arms whose mean is linear in their features.

    `init` takes the number of features. `select` reads every arm's features from
    ``tally.features``, and `update` those of its arm from ``tally.features[arm]``. A live agent's
    arms have no identity, so the tally's pulls and means are of no use there.

    Where arms share a context, each has its own state, and a tally in which it is the only arm.
    The highest of their scores is played, so the policy must write `scores`, or end `select` with
    ``tally.best(scores)``.
    """

    linear: ClassVar[bool] = True

    def start(
        self,
        n_features: int,
        arms: int | Iterable[Hashable] | None = None,
        *,
        rng: Seed = None,
        floor: float = 0.0,
        store: Any = None,
        name: str = "default",
    ) -> Any:
        """A live agent. See `Policy.start`.

        Given `arms`, it is a `ContextAgent`, with a model for each, and contexts of that many
        features. Otherwise it is a `LinearAgent`, whose arms are rows of that many features.
        """
        return new_agent(self, arms, n_features, rng, floor, store, name)


@functools.singledispatch
def new_agent(policy: Any, *arguments: Any) -> Any:
    """What `start` returns. Agents are built on policies, so they register themselves here."""
    raise NotImplementedError


def is_built_in(kind: type) -> bool:
    return kind.__module__.startswith(f"{__package__}.")


def built_in(family: type[BasePolicy] = BasePolicy) -> set[type[BasePolicy]]:
    """The public policies of this package: those that a saved agent may name."""
    found = {kind for child in family.__subclasses__() for kind in built_in(child)}
    public = is_built_in(family) and "._" not in f"{family.__module__}.{family.__name__}"
    public = public and getattr(inspect.getmodule(family), family.__name__, None) is family
    return found | {family} if public and not inspect.isabstract(family) else found


def check_policy(policy: Any, name: str = "policy") -> BasePolicy:
    if isinstance(policy, type) and issubclass(policy, BasePolicy):
        raise checks.WrongKind(
            f"{name} is the class {policy.__name__}. Call it: {policy.__name__}(...)."
        )
    if not isinstance(policy, BasePolicy):
        raise checks.WrongKind(
            f"{name} is {policy!r:.60}. Pass a policy, such as UCB1(sigma=1), or an instance of "
            "your own subclass of Policy."
        )
    return policy
