"""A live agent whose arms are rows of features."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from robustci.assumptions import Assume
from robustci.runtime import checks
from robustci_bandits.engine.decisions import check_floor
from robustci_bandits.live.base import BaseAgent
from robustci_bandits.live.coefficients import coefficients_table
from robustci_bandits.live.roster import Roster, as_list, as_mask
from robustci_bandits.policies.limits import MAX_ARMS
from robustci_bandits.policies.tally import Mask, Reals

if TYPE_CHECKING:
    import pandas as pd


class LinearAgent(BaseAgent):
    """A linear policy at work. Make one with ``policy.start(n_features=d)``.

    Its arms are the rows of the features given to each selection, and may differ every time. A
    frame's columns are matched by name to those of the first frame that it was given. In all else
    it behaves as `Agent` does.

    Examples
    --------
    >>> from robustci_bandits import OFUL
    >>> agent = OFUL(sigma=1, theta_norm=10).start(n_features=2, rng=0)
    >>> agent.update([1, 0], 1.0)
    >>> agent.select([[1, 0], [0, 1]])
    1
    """

    _PLAYED = "features"

    @property
    def n_features(self) -> int:
        return self._state.roster.n_features

    def select(
        self, features: Any, size: int | None = None, *, available: Iterable[int] | None = None
    ) -> Any:
        """The row of `features`, of shape (K, d), to play, or a list of `size` of them.

        `available` lists the rows that may be chosen. Until the first reward, they take turns.
        """
        return self._select(features, size, available, logged=False)

    def decide(
        self, features: Any, size: int | None = None, *, available: Iterable[int] | None = None
    ) -> Any:
        """As `select`, but each row comes as a `Decision`, which is kept in the `log`."""
        return self._select(features, size, available, logged=True)

    def update(self, features: Any = None, reward: Any = None, *, id: int | None = None) -> None:
        """Learn from one reward: of an arm with these `features`, a `Decision`, or an `id`."""
        self._update(features, reward, id)

    def update_many(self, features: Any = None, rewards: Any = None, *, ids: Any = None) -> None:
        """Learn from rewards of rows of `features`, of decisions or of `ids`: from all, or none."""
        self._update_many(features, rewards, ids)

    def scores(self, features: Any) -> Reals:
        """The index of each row of `features` that the next selection would compare."""
        with self._turn(write=False):
            return self._run.scores(self._offer(features)[0])

    def probabilities(self, features: Any) -> Reals:
        """The probability of each row of `features` in the next decision."""
        with self._turn(write=False):
            return self._run.probabilities(self._offer(features)[0], None, self._proposals[True])[0]

    def summary(
        self,
        assume: Assume = None,
        *,
        theta_norm: float | None = None,
        confidence_level: float = 0.95,
        awaited: str = "worst",
    ) -> "pd.DataFrame":
        """The ridge estimate of each coefficient, with intervals that hold together at every look.

        They are the projections of OFUL's confidence ellipsoid (Abbasi-Yadkori, Pál and Szepesvári
        2011). That needs sub-Gaussian noise of mean 0, from `assume`, and a bound `theta_norm` on
        the length of the coefficients. Both default to the policy's. Without them the intervals
        are unbounded. They stop at the first decision that awaits its reward, which could be
        anything, unless `awaited` is "omit", for rewards that were lost by chance.
        """
        return coefficients_table(self._snapshot(), assume, theta_norm, confidence_level, awaited)

    def __repr__(self) -> str:
        return (
            f"<LinearAgent: {self.policy!r}, {self.n_features} features, {self.rounds:,} rewards>"
        )

    def _played(self, arm: Any, context: None) -> tuple[int, Reals, Roster | None]:
        return 0, *self._features(arm, "features", 1)

    def _all_played(self, arms: Any, context: None) -> tuple[int, Reals, Roster | None]:
        if isinstance(arms, list | tuple) and not arms:
            arms = np.empty((0, self.n_features))
        return 0, *self._features(arms, "features", 2)

    def _select(self, features: Any, size: int | None, available: Any, logged: bool) -> Any:
        with self._turn():
            offer, roster = self._offer(features)
            mask = None if available is None else _mask(available, offer.shape[2])
            if self.floor:
                check_floor(self.floor, offer.shape[2] if mask is None else int(mask.sum()))
            return self._choose(offer, size, mask, roster, logged)

    def _offer(self, features: Any) -> tuple[Reals, Roster | None]:
        rows, roster = self._features(features, "features", 2)
        if not 0 < len(rows) <= MAX_ARMS:
            raise ValueError(f"features has {len(rows):,} rows. Pass from 1 to {MAX_ARMS:,}.")
        return rows.T[None].copy(), roster


def _mask(available: Any, n_rows: int) -> Mask:
    rows = as_list(available, "available")
    return as_mask([checks.count("An available row", i, 0, n_rows - 1) for i in rows], n_rows)
