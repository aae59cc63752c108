"""What an agent chooses among: its arms, and the names of its features."""

from collections.abc import Hashable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from robustci.runtime import checks
from robustci_bandits.live.encoding import can_be_stored, decode_name, encode_name
from robustci_bandits.policies.limits import MAX_ARMS, MAX_FEATURES
from robustci_bandits.policies.tally import Mask

if TYPE_CHECKING:
    import pandas as pd


@dataclass
class Roster:
    """Every arm that an agent has had, by position. An agent whose arms are rows has none."""

    n_features: int = 0
    names: list[Any] = field(default_factory=list)
    #: The number of rewards at which each arm was added, and the arms that it started with.
    joined: list[int] = field(default_factory=list)
    first: int = 0
    removed: list[int] = field(default_factory=list)
    #: The features' names, once a frame has given them.
    columns: list[Any] | None = None

    def __post_init__(self) -> None:
        self.positions = {name: position for position, name in enumerate(self.names)}

    @classmethod
    def of(cls, arms: int | Iterable[Hashable], n_features: int = 0) -> Self:
        if isinstance(arms, int | np.integer):
            arms = range(checks.count("arms", arms, 1, MAX_ARMS))
        roster = cls(n_features)
        for name in as_list(arms, "arms"):
            roster.add(name, 0)
        roster.first = checks.count("The number of arms", len(roster.names))
        return roster

    def copy(self) -> Self:
        lists = list(self.names), list(self.joined)
        return type(self)(self.n_features, *lists, self.first, list(self.removed), self.columns)

    @property
    def offered(self) -> tuple[Hashable, ...]:
        gone = set(self.removed)
        return tuple(name for position, name in enumerate(self.names) if position not in gone)

    def add(self, name: Any, rewards: int) -> None:
        """Add an arm after that many `rewards`, or bring back one that was removed."""
        name = name.item() if isinstance(name, np.number | np.str_ | np.bool_) else name
        if not can_be_stored(name):
            if isinstance(name, str):
                raise ValueError(
                    f"An arm is named {name!r:.60}, which is not Unicode text: it has a lone "
                    "surrogate. Decode its source with the right encoding."
                )
            raise checks.WrongKind(
                f"An arm is named {name!r:.60}, which cannot be stored. Name it with a string or "
                "an integer. Other numbers, UUIDs, dates, a module's enums and tuples will do too."
            )
        if name not in self.positions:
            checks.count("The number of arms", len(self.names) + 1, 1, MAX_ARMS)
            self.joined.append(rewards)
            self.names.append(name)
            self.positions[name] = len(self.names) - 1
        elif self.positions[name] in self.removed:
            self.removed.remove(self.positions[name])
        else:
            raise ValueError(f"There is already an arm named {name!r}. Give each arm its own name.")

    def remove(self, name: Any) -> None:
        position = self.find(name, "name")
        if position not in self.removed:
            if len(self.removed) + 1 == len(self.names):
                raise ValueError(f"{name!r} is the last arm. Add another before you remove it.")
            self.removed.append(position)

    def find(self, name: Any, label: str) -> int:
        try:
            return self.positions[name]
        except (KeyError, TypeError):
            raise ValueError(
                f"{label} is {name!r:.60}, which is not an arm. Choose from "
                f"{list(self.offered)!r:.200}, or call add_arm first."
            ) from None

    def find_all(self, arms: Any, label: str) -> list[int]:
        if hasattr(arms, "items") and not hasattr(arms, "dtype"):
            raise checks.WrongKind(f"{label} is a mapping. Pass a list of the arms' names.")
        names = as_list(arms, label)
        # False equals 0, so a mask would pass for the names of numbered arms.
        if names and isinstance(names[0], bool | np.bool_) and type(self.names[0]) is not bool:
            raise checks.WrongKind(
                f"{label} holds booleans. Pass the arms' names: for numbered arms and a mask, "
                "numpy.flatnonzero(mask)."
            )
        try:
            return list(map(self.positions.__getitem__, names))
        except (KeyError, TypeError):
            return [self.find(name, f"{label}[{i}]") for i, name in enumerate(names)]

    def mask(self, available: Any) -> Mask | None:
        """The arms that are listed as `available`, less those that were removed."""
        if available is None:
            return None
        mask = as_mask(self.find_all(available, "available"), len(self.names))
        mask[self.removed] = False
        if not mask.any():
            raise ValueError("Every arm in available was removed. List one that is still offered.")
        return mask

    def encode(self) -> dict[str, Any]:
        return {
            "n_features": self.n_features,
            "names": list(map(encode_name, self.names)),
            "joined": self.joined,
            "first": self.first,
            "removed": self.removed,
            "columns": self.columns and list(map(encode_name, self.columns)),
        }

    @classmethod
    def decode(cls, header: dict[str, Any]) -> Self:
        names, columns = list(map(decode_name, header["names"])), header["columns"]
        roster = cls(
            checks.count("n_features", header["n_features"], 0, MAX_FEATURES),
            names,
            [checks.count("joined", n, 0, 2**62) for n in header["joined"]],
            checks.count("first", header["first"], 0, len(names)),
            [checks.count("removed", n, 0, len(names) - 1) for n in header["removed"]],
            columns if columns is None else list(map(decode_name, columns)),
        )
        if not len(roster.positions) == len(names) == len(roster.joined) <= MAX_ARMS:
            raise ValueError("its arms have wrong names")
        if names and roster.joined[0]:
            raise ValueError("it began with no arm")
        if not (roster.offered if names else roster.n_features):
            raise ValueError("it has no arms")
        if roster.columns is not None and len(set(roster.columns)) != roster.n_features:
            raise ValueError("its features have wrong names")
        return roster


def as_index(names: Sequence[Hashable], label: str | None = None) -> "pd.Index":
    """`names` for a frame, each just as it is."""
    import pandas as pd

    # pandas may turn a number into another type, and refuses text that an older agent may hold.
    with suppress(ValueError, OverflowError):
        index = pd.Index(names, name=label, tupleize_cols=False)
        if index.tolist() == list(names):
            return index
    return pd.Index(names, object, name=label, tupleize_cols=False)


def as_list(items: Any, label: str) -> list[Any]:
    if isinstance(items, str | bytes) or not isinstance(items, Iterable):
        raise checks.WrongKind(f"{label} is {items!r:.60}. Pass a list, such as [{items!r:.60}].")
    if isinstance(items, set | frozenset):
        return sorted(items, key=repr)  # A set's order differs from process to process.
    plain = isinstance(items, np.ndarray) and items.dtype.kind in "iuUO" and items.ndim == 1
    return items.tolist() if plain else list(items)  # type: ignore[attr-defined]


def as_mask(positions: list[int], n_arms: int) -> Mask:
    if not positions:
        raise ValueError("available is empty. List one arm or more.")
    mask = np.zeros(n_arms, np.bool_)
    mask[positions] = True
    return mask
