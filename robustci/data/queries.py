"""The queries that an engine runs. Narwhals builds them, so no name is pasted into SQL.

In a query the user's columns take names of ours, which cannot clash: ``k0, k1, …`` for the keys
that cut the table into cells, and ``x0, x1, …`` for the variables.
"""

from __future__ import annotations

import warnings
from collections.abc import Hashable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from robustci.data.tables import Table


class Variable(NamedTuple):
    """A column as floats, in which NaN is null."""

    name: Hashable
    cap: float | None = None
    #: What stands for a missing value.
    fill: float | None = None
    #: Whether it is, in place of the values, 1 where they are missing and 0 elsewhere.
    indicator: bool = False
    #: It is null in the rows that lack any of these other columns.
    needs: tuple[Hashable, ...] = ()


class LazyTable:
    """A DuckDB relation, a polars LazyFrame, a Dask DataFrame, or another that Narwhals takes."""

    def __init__(self, data: Any) -> None:
        import narwhals

        self.nw: Any = narwhals
        self.frame = narwhals.from_native(data).lazy()
        self.schema = self.frame.collect_schema()

    def select(self, keys: Sequence[Hashable], variables: Iterable[Variable]) -> Any:
        """A lazy frame of just those, under our names. With no keys, it has a constant one."""
        labels = [self.column(name) for name in keys] or [self.nw.lit(0)]
        return self.frame.select(
            *(label.alias(f"k{i}") for i, label in enumerate(labels)),
            *(self._expression(variable).alias(f"x{i}") for i, variable in enumerate(variables)),
        )

    def column(self, name: Hashable) -> Any:
        """By position, since polars takes a name such as "*" for a pattern."""
        return self.nw.nth(self.schema.names().index(name))

    def collect(self, frame: Any) -> Any:
        """Run the query."""
        options = {"engine": "streaming"} if frame.implementation.is_polars() else {}
        with warnings.catch_warnings():  # Dask hides this too, but its threads undo each other.
            warnings.filterwarnings("ignore", "DataFrame is highly fragmented")
            return frame.collect(**options)

    def count(self, frame: Any) -> int:
        return int(self.collect(frame.select(self.nw.len())).item())

    def _expression(self, variable: Variable) -> Any:
        nw, x = self.nw, self._number(variable.name)
        if variable.cap is not None:  # An infinite value must still be seen.
            x = nw.when((x > variable.cap) & (x < np.inf)).then(variable.cap).otherwise(x)
        if variable.fill is not None:
            x = x.fill_null(variable.fill)
        if variable.indicator:
            x = x.is_null().cast(nw.Float64)
        for name in variable.needs:
            x = nw.when(~self._number(name).is_null()).then(x)
        return x

    def _number(self, name: Hashable) -> Any:
        x, dtype = self.column(name), self.schema[name]
        x = x if dtype == self.nw.Float64 else x.cast(self.nw.Float64)
        return x.fill_nan(None) if dtype.is_float() else x


def key_names(keys: Sequence[Hashable]) -> list[str]:
    return [f"k{i}" for i in range(max(len(keys), 1))]


def labels_of(result: Any, keys: Sequence[Hashable]) -> Table:
    """The keys of a query's result, under the user's names."""
    labels = Table({name: _native(result[f"k{i}"]) for i, name in enumerate(keys)})
    labels.first = result["k0"].to_native()
    return labels


def _native(column: Any) -> Any:
    """DuckDB's intervals become durations. As in its own ``epoch``, a month has 30 days."""
    values = column.to_native()
    if str(getattr(values, "type", "")) != "month_day_nano_interval":
        return values
    values = values.combine_chunks()
    parts = np.frombuffer(values.buffers()[1], "i4,i4,i8", len(values), 16 * values.offset)
    parts, null = parts.copy(), np.asarray(values.is_null())
    parts[null] = 0  # Whatever stands under a null could overflow.
    days = 30 * parts["f0"].astype(np.int64) + parts["f1"]
    durations = days.astype("m8[D]") + (parts["f2"] // 1000).astype("m8[us]")
    return np.where(null, np.timedelta64("NaT", "us"), durations)


def numbers_of(result: Any) -> dict[str, Any]:
    """Its other columns, as floats with NaN for null."""
    return {
        column.name: np.asarray(column.to_numpy(), np.float64)
        for column in result.iter_columns()
        if not column.name.startswith("k")
    }
