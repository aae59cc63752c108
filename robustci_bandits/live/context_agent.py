"""A live agent with named arms, and a context for each selection."""

from collections.abc import Hashable, Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from robustci.assumptions import Assume
from robustci.runtime.checks import WrongKind
from robustci.runtime.labels import require_same_index
from robustci_bandits.live.fixed_arms import fixed_arms_table
from robustci_bandits.live.named import NamedAgent
from robustci_bandits.live.roster import Roster, as_index
from robustci_bandits.policies.tally import Reals

if TYPE_CHECKING:
    import pandas as pd

Available = Iterable[Hashable] | None
_NO_CONTEXT = (
    "context is missing. Pass the one that the arm was chosen in, as context=, or pass the "
    "Decision that decide gave."
)


class ContextAgent(NamedAgent):
    """A linear policy with a model for each arm. Make one with ``policy.start(d, arms=[...])``.

    A context is ``d`` numbers, or a mapping or Series of them. A matrix or a frame holds a context
    in each row. Features with names are matched to those of the first that it was given. In all
    else it behaves as `Agent` does.

    Examples
    --------
    >>> from robustci_bandits import LinUCB
    >>> agent = LinUCB(alpha=1).start(n_features=2, arms=["a", "b"], rng=0)
    >>> agent.update("a", 3.0, context={"new": 1, "mobile": 0})
    >>> decision = agent.decide({"mobile": 0, "new": 1})
    >>> agent.update(decision, 2.0)
    >>> agent.log().to_dict("records")
    [{'arm': 'a', 'probability': 1.0, 'reward': 2.0, 'new': 1.0, 'mobile': 0.0}]
    """

    @property
    def n_features(self) -> int:
        return self._state.roster.n_features

    def select(self, context: Any, size: int | None = None, *, available: Available = None) -> Any:
        """The arm to play, among those `available`.

        It is a list for a matrix, with an arm for each row, or for one context and a `size`.
        """
        return self._select(context, size, available, logged=False)

    def decide(self, context: Any, size: int | None = None, *, available: Available = None) -> Any:
        """As `select`, but each arm comes as a `Decision`, which is kept in the `log`."""
        return self._select(context, size, available, logged=True)

    def update(
        self, arm: Any = None, reward: Any = None, *, context: Any = None, id: int | None = None
    ) -> None:
        """Learn from one reward: of an arm in a `context`, of a `Decision`, or of an `id`."""
        self._update(arm, reward, id, context)

    def update_many(
        self, arms: Any = None, rewards: Any = None, *, context: Any = None, ids: Any = None
    ) -> None:
        """Learn from rewards of decisions, of `ids`, or of arms that each have a row of `context`.

        It learns from all, in order, or from none.
        """
        require_same_index([arms, rewards, context], "arms, rewards and context")
        self._update_many(arms, rewards, ids, context)

    def scores(self, context: Any) -> dict[Hashable, float]:
        """The index of each arm, or its random draw, that the next selection would compare."""
        with self._turn(write=False):
            return self._by_arm(self._run.scores(_offers(self._features(context, "context", 1)[0])))

    def probabilities(self, contexts: Any, *, available: Available = None) -> "pd.DataFrame":
        """Each arm's probability in the next decision: a column for each, and a row a context."""
        import pandas as pd

        with self._turn(write=False):
            offers = _offers(self._features(contexts, "contexts", 1, 2)[0])
            chances, roster = self._chances(offers, available), self._state.roster
            chances, arms = np.delete(chances, roster.removed, 1), as_index(roster.offered, "arm")
        index = contexts.index if isinstance(contexts, pd.DataFrame) else None
        return pd.DataFrame(chances, index, arms)

    def summary(
        self,
        assume: Assume = None,
        *,
        confidence_level: float = 0.95,
        tolerance: float = 0.0,
        awaited: str = "worst",
    ) -> "pd.DataFrame":
        """What each arm would earn if it were played in every context, as `Agent.summary` gives it.

        An arm's own rewards come from the contexts that suit it, so their plain mean misleads.
        This is `evaluate`'s interval, at every look. It needs `decide`, and a `floor`. `best`
        marks the best single arm, which may still be worse than choosing by the context.
        """
        return fixed_arms_table(self._snapshot(), assume, confidence_level, tolerance, awaited)

    def _played(self, arm: Any, context: Any) -> tuple[int, Reals, Roster | None]:
        if context is None:
            raise WrongKind(_NO_CONTEXT)
        return self._state.roster.find(arm, "arm"), *self._features(context, "context", 1)

    def _all_played(self, arms: Any, context: Any) -> tuple[list[int], Reals, Roster | None]:
        positions = self._state.roster.find_all(arms, "arms")
        if not positions and (context is None or not len(context)):
            return positions, np.empty((0, self.n_features)), None
        if context is None:
            raise WrongKind(_NO_CONTEXT)
        rows, roster = self._features(context, "context", 2)
        if len(rows) != len(positions):
            raise ValueError(
                f"context has {len(rows):,} rows, and arms has length {len(positions):,}. "
                "Pass one row for each."
            )
        return positions, rows, roster

    def _select(self, context: Any, size: int | None, available: Available, logged: bool) -> Any:
        with self._turn():
            rows, roster = self._features(context, "context", 1, 2)
            matrix = rows.ndim == 2
            if matrix and size is not None:
                raise ValueError(
                    f"size is {size!r:.60}, but a matrix of contexts gives one arm for each row. "
                    "Leave size out, or pass one context."
                )
            mask = self._state.roster.mask(available)
            return self._choose(_offers(rows), 1 if matrix else size, mask, roster, logged)


def _offers(rows: Reals) -> Reals:
    """Each context as the single column that all arms share."""
    return rows.copy().reshape(-1, rows.shape[-1], 1)
