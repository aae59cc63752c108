"""Arms that share a context, which is a row of a table."""

from collections.abc import Hashable, Sequence
from typing import Any, Self

import numpy as np

from robustci.data.groups import encode
from robustci.runtime import checks
from robustci.runtime.labels import require_same_index
from robustci_bandits.environments.base import Environment, Rounds
from robustci_bandits.environments.features import by_name
from robustci_bandits.policies.limits import MAX_ARMS, MAX_FEATURES, checked_array
from robustci_bandits.policies.tally import Counts, Reals


class ContextArms(Environment):
    """In each round a row of `X` is the context, and each arm would pay its entry in `rewards`.

    Each run takes the rows in an order of its own, which all policies share. Past ``len(X)`` rounds
    they are shuffled and taken again, so a policy then meets rows that it has learnt from. Regret
    is measured from each row's highest reward.

    A linear policy keeps a model for each arm. A multi-armed policy ignores the context.

    Parameters
    ----------
    X : array or frame of shape (n, d)
    rewards : array or frame of shape (n, K)
        A frame's columns name the arms.

    Examples
    --------
    >>> ContextArms([[20], [35], [60]], {"app": [3, 1, 0], "post": [0, 1, 2]})
    <ContextArms: 3 rows, 2 arms, 1 features>
    >>> ContextArms.from_labels([[20], [35], [60]], ["app", "app", "post"]).names
    ('app', 'post')
    """

    contextual = True

    def __init__(self, X: Any, rewards: Any) -> None:
        require_same_index([X, rewards], "X and rewards")
        paid, names = _matrix(rewards, "rewards")
        self._set(X, paid, names or range(paid.shape[1]), "rewards")

    @classmethod
    def from_labels(cls, X: Any, y: Any) -> Self:
        """An arm for each label, which pays 1 in the rows that have it. Regret counts mistakes."""
        if np.ndim(y) != 1:
            raise ValueError(f"y has shape {np.shape(y)}. Pass one label for each row of X.")
        require_same_index([X, y], "X and y")
        groups = encode(y)
        for row in np.flatnonzero(groups.labels.isna()[groups.codes])[:1]:
            raise ValueError(f"y[{row}] is missing. Give each row a label, or leave the row out.")
        env = cls.__new__(cls)
        env._set(X, np.array(groups.codes), groups.labels.tolist(), "y")
        return env

    def _set(self, X: Any, paid: Any, names: Sequence[Hashable], label: str) -> None:
        """`paid` holds each row's rewards, or just the position of its label."""
        self.contexts, self.columns = _matrix(X, "X")
        if len(paid) != len(self.contexts):
            raise ValueError(
                f"X has {len(self.contexts):,} rows, and {label} has {len(paid):,}. Pass the same "
                "rows in both."
            )
        checks.count("The number of arms", len(names), 1, MAX_ARMS)
        d = self.contexts.shape[1]
        self.n_features = checks.count("The number of features", d, 1, MAX_FEATURES)
        self.names, self._paid = tuple(names), paid

    def settings(self) -> dict[str, Any]:
        given = {"X": self.contexts, "columns": self.columns, "rewards": self._paid}
        return {"type": "ContextArms", "names": self.names, **given}

    def __repr__(self) -> str:
        sizes = f"{len(self.contexts):,} rows, {self.n_arms:,} arms, {self.n_features:,} features"
        return f"<ContextArms: {sizes}>"

    def generator(self, seed: int, run: int, start: int) -> np.random.Generator:
        """The same throughout a pass over the rows, so that it gives one order."""
        return super().generator(seed, run, start - start % len(self.contexts))

    def rounds(self, run: int, start: int, rng: np.random.Generator) -> Rounds:
        n = len(self.contexts)
        # Each call shuffles again, so a long table comes in a few dozen parts at most.
        size = max(2**17 // (self.n_arms + self.n_features), min(start, n // 16), 1)
        rows = rng.permutation(n)[start % n :][:size]
        paid = self._paid[rows]
        rewards = paid if paid.ndim == 2 else (paid[:, None] == np.arange(self.n_arms)) * 1.0
        return Rounds(rewards, rewards, self.contexts[rows])

    def rows(self, seed: int, run: int, horizon: int) -> Counts:
        """The row of each round, in that `run` of a simulation with that `seed`."""
        n = len(self.contexts)
        passes = [self.generator(seed, run, start).permutation(n) for start in range(0, horizon, n)]
        return np.concatenate(passes)[:horizon].copy()


def _matrix(x: Any, label: str) -> tuple[Reals, list[Any] | None]:
    """A copy of the numbers, and the names of their columns if they have any."""
    if named := by_name(x, label):
        columns = [checked_array(column, f"{label}[{name!r}]") for name, column in named.items()]
        if len(shapes := {column.shape for column in columns}) > 1:
            raise ValueError(f"{label} has columns of shapes {sorted(shapes)}. Give them one.")
        values = np.stack(columns, axis=-1)
    else:
        values = checked_array(x, label).copy()
    if values.ndim != 2 or not values.size:
        raise ValueError(
            f"{label} has shape {values.shape}. Pass a matrix, with a row for each example."
        )
    return values, list(named) if named else None
