"""The columns of a pandas, polars or pyarrow table, or of a mapping."""

from collections.abc import Hashable, Mapping
from typing import Any

from robustci.runtime import checks
from robustci.runtime.labels import require_same_index


def is_lazy(data: Any) -> bool:
    """Whether `data` may be a table that only Narwhals can read: one held by some engine."""
    libraries = {kind.__module__.partition(".")[0] for kind in type(data).__mro__}
    if (
        isinstance(data, Mapping)
        or libraries & {"pandas", "pyarrow"}
        or hasattr(type(data), "get_columns")
    ):
        return False
    return hasattr(type(data), "columns") or hasattr(type(data), "__narwhals_lazyframe__")


class Table:
    """The user's table. Every column taken from it must match the first."""

    def __init__(self, data: Any) -> None:
        if is_lazy(data):
            raise checks.WrongKind(f"data is a lazy {type(data).__name__}. Collect it first.")
        if isinstance(data, Mapping):
            self.names: Any = data.keys()
        elif hasattr(type(data), "column_names") or hasattr(type(data), "columns"):
            self.names = data.column_names if hasattr(type(data), "column_names") else data.columns
        else:
            raise checks.WrongKind(
                f"data is a {type(data).__name__}. Pass a pandas, polars or pyarrow table, or a "
                "dict of columns."
            )
        self.data, self.first = data, None

    def __len__(self) -> int:
        return len(self.data if self.first is None else self.first)

    def column(self, name: Hashable, role: str) -> Any:
        """The column of that `name`, which was passed as the argument `role`."""
        require_column(self.names, name, role)
        repeated = isinstance(self.names, list) and self.names.count(name) > 1
        if repeated or len(getattr(values := self.data[name], "shape", "1")) != 1:
            raise ValueError(f"{role} is {name!r}, which is not a single column. Name one that is.")
        if hasattr(type(values), "__dask_graph__"):
            values = values.compute() if values.__dask_graph__() else values
        if self.first is None:
            self.first = values
        elif isinstance(self.data, Mapping):
            if len(values) != len(self):
                raise ValueError(
                    f"Column {name!r} has {len(values):,} rows, and the values have "
                    f"{len(self):,}. Pass columns of one length."
                )
            require_same_index([self.first, values], "the columns")
        return values


def require_column(names: Any, name: Any, role: str) -> None:
    if not isinstance(name, Hashable):
        raise checks.WrongKind(f"{role} is a {type(name).__name__}. Pass the name of a column.")
    if name not in names:
        raise ValueError(f"{role} is {name!r}, which is not a column. Choose from {listed(names)}.")


def listed(labels: Any, most: int = 12) -> str:
    items = labels.tolist() if hasattr(labels, "tolist") else list(labels)
    more = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(map(repr, items[:most])) + more
