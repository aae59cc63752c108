"""Arms with a law each."""

from collections.abc import Hashable, Iterable, Mapping
from numbers import Real
from typing import Any

import numpy as np

from robustci.data.groups import encode
from robustci.data.tables import Table
from robustci.runtime import checks
from robustci.runtime.arrays import as_floats, finite_sample
from robustci.runtime.populations import Population, as_population, is_distribution
from robustci_bandits.environments.base import Environment, LawEnvironment, common_runs
from robustci_bandits.environments.laws import Laws
from robustci_bandits.policies.limits import MAX_ARMS


class Arms(LawEnvironment):
    """Arms whose rewards are independent draws from SciPy distributions, or from data.

    Parameters
    ----------
    arms : distribution, sequence or mapping
        One law or one vector of data for each arm, in a sequence, or in a mapping of names. Data
        are resampled with replacement. A law with parameters of shape (runs,) changes from run to
        run. Or one law for all arms, with parameters of shape (K,), or (runs, K) for an instance
        in each run. Every law needs a finite mean.

    Examples
    --------
    >>> from scipy import stats
    >>> Arms({"old": stats.norm(0.5), "new": [0, 0, 3]}).means
    array([0.5, 1. ])
    >>> Arms(stats.bernoulli(np.full((200, 5), 0.5)))
    <Arms: 5 arms, 200 instances>
    """

    def __init__(self, arms: Any) -> None:
        groups: list[tuple[Population, tuple[int, int], int]] = []
        if is_distribution(arms):
            law = as_population(arms, "arms")
            if law.mean.ndim not in (1, 2):
                raise ValueError(
                    f"arms has parameters of shape {law.mean.shape}. Give them the shape (K,) or "
                    "(runs, K), or pass a list with one law for each arm."
                )
            rows, n_arms = np.atleast_2d(law.mean).shape
            self.names = tuple(range(checks.count("The number of arms", n_arms, 1, MAX_ARMS)))
            self.runs = common_runs({"arms": rows})
            groups.append((law, (rows, n_arms), n_arms))
        else:
            sources = _by_name(arms)
            self.names, lengths = tuple(sources), {}
            for name, source in sources.items():
                label = f"arms[{name!r}]"
                law = _one_arm(source, label)
                groups.append((law, (law.mean.size, 1), 1))
                lengths[label] = law.mean.size
            self.runs = common_runs(lengths)
        self._groups = groups
        self.laws, self.changing = Laws(groups), type(self).rounds is not Arms.rounds
        self.columns, self.offsets = np.empty((1, 0, self.n_arms)), np.zeros((1, self.n_arms))

    @classmethod
    def from_table(
        cls, data: Any, value: Hashable, *, by: Hashable, nan_policy: str = "raise"
    ) -> "Arms":
        """One arm for each group of rows, which resamples the group's values.

        Parameters
        ----------
        data : DataFrame or mapping of columns
            A pandas, polars or pyarrow table, or a dict.
        value, by : str
            The columns of the rewards and of the arms' names. Arms are in sorted order.
        nan_policy : {"raise", "omit"}
            Whether a missing value or name is an error, or its row is left out.

        Examples
        --------
        >>> Arms.from_table({"plan": ["b", "a", "b"], "paid": [1, 5, 3]}, "paid", by="plan").means
        array([5., 2.])
        """
        checks.choice("nan_policy", nan_policy, ("raise", "omit"))
        table = Table(data)
        values = as_floats(table.column(value, "value"), f"data[{value!r}]")[0]
        groups = encode(table.column(by, "by"))
        if values.ndim != 1:
            raise ValueError(f"{value!r} has shape {values.shape}. Pass one number in each row.")
        unnamed = ~groups.labelled()[groups.codes]
        missing = np.isnan(values) | unnamed
        if missing.any() and nan_policy == "raise":
            raise ValueError(
                f"{missing.sum():,} rows lack {value!r} or {by!r}, the first at position "
                f'{missing.argmax()}. Fill them in, or pass nan_policy="omit".'
            )
        ordered, starts = groups.keeping(~missing).arrange(values)
        parts, names = np.split(ordered, starts[1:]), groups.labels.astype(object)
        used = np.unique(groups.codes[~unnamed])
        used = used[names[used].factorize(sort=True)[0].argsort()]  # Categories are sorted too.
        label = f"{value!r} in group "
        return cls({names[g]: finite_sample(parts[g], label + repr(names[g])) for g in used})

    @classmethod
    def piecewise(cls, stretches: Mapping[int, Any]) -> "PiecewiseArms":
        """Arms whose laws change at given rounds.

        Parameters
        ----------
        stretches : mapping
            From the number of rounds played, starting with 0, to the arms from then on: `Arms`, or
            what `Arms` takes. All must have the same names.

        Examples
        --------
        >>> Arms.piecewise({0: {"a": [1], "b": [0]}, 20_000: {"a": [0], "b": [1]}})
        <PiecewiseArms: 2 arms, 2 stretches>
        """
        return PiecewiseArms(stretches)

    def settings(self) -> dict[str, Any]:
        return {
            "type": "Arms",
            "names": self.names,
            "laws": [law.source for law, *_ in self._groups],
        }

    def __repr__(self) -> str:
        instances = f", {self.runs:,} instances" if self.runs else ""
        return f"<Arms: {self.n_arms:,} arms{instances}>"


class PiecewiseArms(LawEnvironment):
    """What `Arms.piecewise` returns. `stretches` maps each first round to its `Arms`."""

    changing = False

    def __init__(self, stretches: Mapping[int, Any]) -> None:
        if not isinstance(stretches, Mapping) or 0 not in stretches:
            raise ValueError(
                f"stretches is {stretches!r:.60}. Map each first round to its arms, from 0 on, "
                "such as {0: before, 20_000: after}."
            )
        self.stretches: dict[int, Arms] = {}
        for start in sorted(checks.count("A first round", s, 0, 2**62) for s in stretches):
            given = stretches[start]
            if start and isinstance(given, Mapping) and set(given) == set(self.names):
                given = {name: given[name] for name in self.names}
            if isinstance(given, Environment) and (given.changing or not isinstance(given, Arms)):
                raise checks.WrongKind(
                    f"The arms from round {start:,} are {given!r}. Pass plain Arms."
                )
            self.stretches[start] = arms = given if isinstance(given, Arms) else Arms(given)
            self.names = self.stretches[0].names
            if arms.names != self.names:
                raise ValueError(
                    f"The arms from round {start:,} are {arms.names!r:.100}, and the first are "
                    f"{self.names!r:.100}. Give every stretch the same names, in the same order."
                )
        parts = self.stretches.items()
        self.runs = common_runs({f"round {start:,}": arms.runs or 1 for start, arms in parts})
        self.changes = tuple(self.stretches)[1:]
        width = checks.count("Arms times stretches", len(parts) * self.n_arms, 1, MAX_ARMS)
        self.laws = Laws([group for _, arms in parts for group in arms._groups])
        self.columns, self.offsets = self.stretches[0].columns, np.zeros((1, width))

    def settings(self) -> dict[str, Any]:
        parts = [(start, arms.settings()) for start, arms in self.stretches.items()]
        return {"type": "PiecewiseArms", "stretches": parts}

    def __repr__(self) -> str:
        return f"<PiecewiseArms: {self.n_arms:,} arms, {len(self.stretches):,} stretches>"


def _by_name(arms: Any) -> dict[Hashable, Any]:
    if isinstance(arms, np.ndarray) and arms.ndim == 2:
        raise checks.WrongKind(
            f"arms is an array of shape {arms.shape}, whose rows or columns could be the arms. "
            "Pass list(arms) for rows, or list(arms.T) for columns."
        )
    if hasattr(arms, "ngroups"):
        raise checks.WrongKind("arms is a groupby. Use Arms.from_table(data, value, by=...).")
    if hasattr(arms, "items"):
        pairs = list(arms.items())
    elif hasattr(arms, "columns"):
        pairs = [(name, arms[name]) for name in arms.columns]
    elif isinstance(arms, Iterable) and not isinstance(arms, str):
        pairs = list(enumerate(arms))
    else:
        raise checks.WrongKind(f"arms is {arms!r:.60}. Pass a list or a dict of laws or of data.")
    checks.count("The number of arms", len(pairs), 1, MAX_ARMS)
    if len(dict(pairs)) < len(pairs):
        raise ValueError("Two arms have the same name. Give each arm its own.")
    return {name.item() if isinstance(name, np.generic) else name: law for name, law in pairs}


def _one_arm(source: Any, label: str) -> Population:
    if isinstance(source, Real):
        raise checks.WrongKind(
            f"{label} is the number {source}. Pass a law, such as stats.norm({source}), or data, "
            f"such as [{source}] for a constant reward."
        )
    law = as_population(source, label)
    if law.mean.ndim > 1:
        raise ValueError(
            f"{label} has parameters of shape {law.mean.shape}. One arm takes numbers, or "
            "vectors with one value for each run."
        )
    return law
