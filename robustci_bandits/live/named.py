"""What agents whose arms have names share: adding and removing arms, and the verdict."""

from collections.abc import Callable, Hashable
from typing import TYPE_CHECKING, Any

import numpy as np

from robustci.assumptions import Assume
from robustci_bandits.engine.decisions import check_floor
from robustci_bandits.live import summary
from robustci_bandits.live.base import BaseAgent
from robustci_bandits.live.encoding import can_be_stored
from robustci_bandits.live.events import SELECTION, Events
from robustci_bandits.live.roster import Roster
from robustci_bandits.policies.tally import Reals

if TYPE_CHECKING:
    import pandas as pd


class NamedAgent(BaseAgent):
    @property
    def arms(self) -> tuple[Hashable, ...]:
        """The names of the arms that are offered."""
        self._refresh()
        return self._state.roster.offered

    def add_arm(self, name: Hashable) -> None:
        """Add an untried arm, or bring back a removed one with what was learnt of it.

        After a new arm, the next call replays the rewards so far, once.
        """

        def add(roster: Roster) -> None:
            check_floor(self.floor, len(roster.names) - len(roster.removed) + 1)
            if can_be_stored(name) and name not in roster.positions:
                self.policy.for_arms([*roster.names, name])
            roster.add(name, self._run.count)

        self._change(add)

    def remove_arm(self, name: Hashable) -> None:
        """Stop offering an arm. Its late rewards are still taken, and it stays in the log."""
        self._change(lambda roster: roster.remove(name))

    def summary(
        self,
        assume: Assume = None,
        *,
        confidence_level: float = 0.95,
        tolerance: float = 0.0,
        awaited: str = "worst",
    ) -> "pd.DataFrame":
        """Each arm's pulls, mean and interval, and whether it is established as the best.

        The intervals are `robustci.running_ci` on each arm's rewards, with the error split among
        the arms. With no trend they hold together, at every look, however the arms were chosen.
        `best` marks an arm that has beaten each of the others over the same stretches of time, so
        that a shared trend cancels: the experiment can then stop.

        Parameters
        ----------
        assume : assumption or tuple of them, optional
            What is known of every arm's rewards. With none, the range of booleans is used, or that
            which the policy enforces. Otherwise the guarantee is asymptotic, and the verdict needs
            1,000 rewards of each arm.
        confidence_level : float
        tolerance : float
            An arm is best once no other is better by more than this.
        awaited : {"worst", "omit"}
            A decision that awaits its reward counts as the worst for each bound, since sales often
            come sooner than zeros. "omit" is for rewards that were lost by chance.

        Returns
        -------
        pandas.DataFrame
            Indexed by arm, with ``pulls``, ``mean``, ``low``, ``high``, ``best``, ``method``,
            ``guarantee``, and the ``reason`` why an interval is unbounded or in doubt, or the
            verdict is held up. At most one arm is `best`.
        """
        return summary.arms_table(self._snapshot(), assume, confidence_level, tolerance, awaited)

    def __repr__(self) -> str:
        features = f"{self._state.roster.n_features:,} features, " if self.policy.linear else ""
        counts = f"{len(self.arms):,} arms, {features}{self._run.count:,} rewards"
        return f"<{type(self).__name__}: {self.policy!r}, {counts}>"

    def _chances(self, offers: Reals, available: Any) -> Reals:
        mask = self._state.roster.mask(available)
        return self._run.probabilities(offers, mask, self._proposals[True])

    def _by_arm(self, values: Reals) -> dict[Hashable, float]:
        roster = self._state.roster
        return dict(zip(roster.offered, np.delete(values, roster.removed).tolist(), strict=True))

    def _change(self, change: Callable[[Roster], None]) -> None:
        with self._turn():
            if self._store is None:  # In place, since a copy for each of many arms would be slow.
                try:
                    return change(self._state.roster)
                finally:
                    self._state.adopt(self._state.roster)
            change(roster := self._state.roster.copy())
            self._record(Events.of(SELECTION, 0, 0, -1, np.empty((0, roster.n_features))), roster)
