"""Reading the features that an agent is given: by position, or by name."""

from contextlib import suppress
from typing import Any

import numpy as np

from robustci.runtime.checks import WrongKind
from robustci_bandits.environments.features import by_name
from robustci_bandits.live.encoding import can_be_stored
from robustci_bandits.live.roster import Roster
from robustci_bandits.policies.limits import checked_array, count_beyond
from robustci_bandits.policies.tally import Reals

_FLOAT = np.dtype(float)
_PLAIN_TYPES, _PLAIN_DTYPES = {float, int, bool}, {"float64", "float32", "int64", "int32"}


def read_features(
    x: Any, label: str, roster: Roster, largest: float, ranks: tuple[int, ...]
) -> tuple[Reals, Roster | None]:
    """Features in the agent's order, and its new roster if these are the first that have names."""
    values, changed, d = x, None, roster.n_features
    if type(x) is dict and roster.columns:
        with suppress(KeyError, OverflowError):  # The general way then says what is wrong.
            entries = [x[name] for name in roster.columns]
            values = np.array(entries, float) if set(map(type, entries)) <= _PLAIN_TYPES else x
    plain = type(values) is np.ndarray and values.dtype is _FLOAT
    if not plain or count_beyond(values.ravel(), largest):
        values, changed = _read_any(x, label, roster, largest)
    if values.ndim not in ranks or values.shape[-1] != d:
        shapes = " or ".join(f"({d},)" if rank == 1 else f"(rows, {d})" for rank in ranks)
        raise ValueError(f"{label} has shape {values.shape}. Pass the shape {shapes}.")
    return values, changed


def _read_any(x: Any, label: str, roster: Roster, largest: float) -> tuple[Reals, Roster | None]:
    changed, named = None, _plain_columns(x) or by_name(x, label)
    if named is None:
        return checked_array(x, label, largest), None
    if roster.columns is None and len(named) == roster.n_features:
        if not all(map(can_be_stored, named)):
            raise WrongKind(f"{label} has the columns {list(named)!r:.200}. Name them with text.")
        roster = changed = roster.copy()
        roster.columns = list(named)
    order = roster.columns or list(named)
    if missing := [name for name in order if name not in named]:
        raise ValueError(
            f"{label} has no column {missing[0]!r}. This agent's features are {order!r:.200}. "
            "Pass them all, in any order."
        )
    try:
        return checked_array([named[name] for name in order], label, largest).T, changed
    except ValueError:
        for name in order:  # Slower, but the error then names the column.
            checked_array(named[name], f"{label}[{name!r}]", largest)
        raise


def _plain_columns(x: Any) -> dict[str, Any] | None:
    """Those of a pandas or polars frame of plain numbers, from a single conversion."""
    if not (hasattr(type(x), "columns") and hasattr(type(x), "to_numpy")):
        return None
    names = list(x.columns)
    plain = {str(dtype).lower() for dtype in set(x.dtypes)} <= _PLAIN_DTYPES
    if not plain or set(map(type, names)) != {str} or len(set(names)) < len(names):
        return None
    return dict(zip(names, x.to_numpy().T, strict=True))
