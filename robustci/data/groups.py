"""From a table's labels to the samples of its groups."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np

from robustci.data.tables import Table, listed
from robustci.runtime.arrays import as_array
from robustci.runtime.compiling import Floats, FloatsOut, Ints, IntsOut, entry


class Groups(NamedTuple):
    """Each row's position in `labels`. Rows with no label make a last group of their own."""

    codes: Ints
    labels: Any
    #: Which of the table's rows these are, if not all.
    kept: Any = None

    def keeping(self, rows: Any) -> Groups:
        """The same groups, with only the `rows` that a mask picks."""
        return self if rows is None or rows.all() else Groups(self.codes[rows], self.labels, rows)

    def labelled(self) -> Any:
        """Which groups have their whole label."""
        if not hasattr(self.labels, "levels"):
            return self.labels.notna()
        levels = (self.labels.get_level_values(i) for i in range(self.labels.nlevels))
        return np.logical_and.reduce([level.notna() for level in levels])

    def arrange(self, values: Floats) -> tuple[Floats, Ints]:
        """The kept rows of one of the table's columns, group after group, and where each starts."""
        values = values if self.kept is None else values[self.kept]
        if len(self.labels) == 1:
            return np.ascontiguousarray(values), np.array([0, values.size])
        starts, ordered = np.zeros(len(self.labels) + 1, np.int64), np.empty(values.size)
        _counting_sort(np.ascontiguousarray(values), self.codes, starts, ordered)
        return ordered, starts


def find_groups(table: Table, by: Any, role: str = "by") -> Groups:
    """The groups of the column, or list of columns, `by`: sorted, or in the categories' order."""
    import pandas as pd

    if by is None:
        return Groups(np.zeros(len(table), np.int64), pd.Index(["all"], name="group"))
    if not isinstance(by, list) or len(by) == 1:
        name = by[0] if isinstance(by, list) else by
        return encode(table.column(name, role), name)
    parts = [find_groups(table, name, role) for name in by]
    if not parts:
        raise ValueError(f"{role} is an empty list. Name a column, or leave it out.")
    codes = parts[0].codes * 0
    for part in parts:
        codes = encode(codes * len(part.labels) + part.codes).codes
    example = np.empty(codes.max(initial=-1) + 1, np.int64)
    example[codes] = np.arange(codes.size)
    return Groups(codes, pd.MultiIndex.from_arrays([p.labels[p.codes[example]] for p in parts]))


def encode(values: Any, name: Any = None) -> Groups:
    """The groups of one column of labels, in any container."""
    import pandas as pd

    if hasattr(type(values), "to_pylist"):
        values = values.to_pandas(integer_object_nulls=True)
    if isinstance(values, list | tuple):  # NumPy would make text of numbers that stand beside it.
        values = pd.Series([None if v is np.ma.masked else v for v in values], dtype=object)
        values = values.infer_objects() if len(set(map(type, values))) == 1 else values
    polars = type(values).__module__.startswith("polars")
    if polars and not (values.dtype.is_signed_integer() and not values.has_nulls()):
        codes, labels = _encode_polars(values)
    elif isinstance(getattr(values, "dtype", None), pd.CategoricalDtype):
        categorical = getattr(values, "array", values)
        codes, labels = categorical.codes, categorical.categories
    else:
        values = values if type(values).__module__.startswith("pandas") else as_array(values)
        if isinstance(values.dtype, np.dtype) and values.dtype.kind == "i" and len(values):
            integers = np.asarray(values, np.int64)
            least = int(integers.min())
            if int(integers.max()) - least <= len(values):  # Counting is then faster than hashing.
                offsets = integers - least if least else integers
                present = np.bincount(offsets) > 0
                codes = offsets if present.all() else (np.cumsum(present) - 1)[offsets]
                labels = pd.Index(np.flatnonzero(present) + least, name=name)
                return Groups(np.ascontiguousarray(codes), labels)
        codes, labels = pd.factorize(values, sort=True)
    codes, labels = codes.astype(np.int64, copy=False), pd.Index(labels, name=name)
    if codes.min(initial=0) < 0:
        codes = np.where(codes < 0, len(labels), codes)
        labels = pd.Index([*labels, np.nan], dtype=object, name=name)
    return Groups(codes, labels)


def locate_control(control: Any, labels: Any, by: Any, sizes: Any) -> int:
    """The control's position among the groups."""
    if by is None:
        raise ValueError(f"control is {control!r}, but there are no groups. Pass by as well.")
    if type(control) is str and len(labels) < 1000 and control in (few := labels.tolist()):
        found = few.index(control)  # pandas takes longer to set up its search.
    else:
        found = labels.get_indexer([control])[0] if isinstance(control, Hashable) else -1
    if found < 0:
        raise ValueError(
            f"control is {control!r}, which is not a group. Choose from {listed(labels)}."
        )
    if sizes[found] == 0:
        raise ValueError(f"control is {control!r}, a group with no values. Choose another.")
    return int(found)


def straddling_row(units: Any, homes: Any) -> int | None:
    """The first row of some unit that has rows in two of the `homes`, if any has."""
    codes = units.astype(np.int64)
    home = np.zeros(codes.max(initial=0) + 1, homes.dtype)
    home[codes] = homes
    strays = home[codes] != homes
    return int(strays.argmax()) if strays.any() else None


def _encode_polars(values: Any) -> tuple[Any, Any]:
    """Let polars do it: its text would otherwise become a million Python strings."""
    values = values.rename("")  # A name such as "*" would be taken for a pattern.
    values = values.fill_nan(None) if values.dtype.is_float() else values
    labels: Any = getattr(values.dtype, "categories", None)
    if type(labels) is not type(values):  # Only an Enum lists its own categories.
        if found := _match_few_labels(values):
            return found
        if values.dtype.to_python() is str:
            return _encode_text(values)
        labels = values.drop_nulls().unique().sort()
    if len(labels) == 0:
        return np.full(len(values), -1), []
    codes = values.replace_strict(labels, np.arange(len(labels)), default=-1)
    return codes.to_numpy(), labels.to_list()


def _encode_text(values: Any) -> tuple[Any, Any]:
    """Arrow finds the codes several times as fast as polars does."""
    import polars as pl

    found = (
        values.cast(pl.String).to_arrow(compat_level=pl.CompatLevel.newest()).dictionary_encode()
    )
    labels = pl.Series(found.dictionary, dtype=pl.String)
    ranks = np.append(labels.arg_sort().to_numpy().argsort(), -1)
    return ranks[found.indices.fill_null(-1).to_numpy()], labels.sort().to_list()


def _match_few_labels(values: Any) -> tuple[Any, Any] | None:
    """If the first rows show all the labels, and they are few, comparing is faster than hashing."""
    if not values.dtype.is_integer() and values.dtype.to_python() is not str:
        return None
    labels = set(values.head(256).to_list())
    if not 0 < len(labels) <= 6 or values.has_nulls():
        return None
    codes = np.zeros(len(values), np.int8)
    for number, label in enumerate(sorted(labels), 1):
        matches = (values == label).to_arrow()  # NumPy unpacks the bits ten times as fast.
        bits = np.unpackbits(np.frombuffer(matches.buffers()[1], np.uint8), bitorder="little")
        codes += bits[matches.offset :][: codes.size].view(np.int8) * number
    return (codes - 1, sorted(labels)) if codes.all() else None


@entry
def _counting_sort(values: Floats, codes: Ints, starts: IntsOut, ordered: FloatsOut) -> None:
    ends = starts[1:]
    for code in codes:
        ends[code] += 1
    total = 0
    for group in range(ends.size):
        ends[group], total = total, total + ends[group]
    for i in range(codes.size):
        ordered[ends[codes[i]]] = values[i]
        ends[codes[i]] += 1
