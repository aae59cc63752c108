"""The user's data as samples of float64, checked."""

from __future__ import annotations

import math
import sys
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from robustci.assumptions import Assumption, Bounded, deduce
from robustci.data.durations import require_no_unit
from robustci.data.samples import Samples
from robustci.runtime import checks
from robustci.runtime.arrays import as_numbers, frame_names, position, snap_to_limits
from robustci.runtime.compiling import Floats, Matrix, entry
from robustci.runtime.labels import axes_of, labelled_kind

NAN_POLICIES = ("raise", "omit")


class Input:
    """An argument `x`, as samples that run along one axis.

    `values` has the user's shape. `labelled` is the pandas or xarray object, of that `kind`, whose
    labels the results get.
    """

    __slots__ = ("axis", "boolean", "duration", "kind", "labelled", "name", "source", "values")

    def __init__(self, x: Any, name: str, axis: int | None, dim: Hashable | None = None) -> None:
        self.source, self.labelled, self.name = x, x, name
        self.kind = labelled_kind(x.__class__)
        plain = self.kind and (x.data if self.kind == "DataArray" else x.values)
        floats = type(plain) is np.ndarray and plain.dtype == np.float64
        self.values, self.boolean, self.duration = as_numbers(plain if floats else x, name)
        if self.values.ndim != 1:
            self._check_shape(axis)
        if dim is not None:
            axis = self._axis_of(dim, axis)
        if axis is not None and axis != 0:
            ndim = self.values.ndim
            if not isinstance(axis, int | np.integer) or not -ndim <= axis < ndim:
                raise ValueError(
                    f"axis is {axis!r}, but {name} has shape {self.values.shape}. "
                    f"Pass an integer from {-ndim} to {ndim - 1}, or None."
                )
            axis %= ndim
        self.axis = axis

    def _check_shape(self, axis: int | None) -> None:
        x = self.source
        if self.values.ndim == 0:
            self.values = self.values.reshape(1)
        elif (names := frame_names(x)) is not None:  # They have no index, so pandas stands in.
            import pandas as pd

            self.labelled = pd.DataFrame(self.values, columns=names, copy=False)
            self.kind = "DataFrame"
        elif axis == 0 and isinstance(x, tuple | list) and _holds_samples(x):
            raise ValueError(
                f"{self.name} is a {type(x).__name__} of samples, as SciPy's bootstrap takes. "
                "Pass the sample itself, or axis=1 for an interval for each of them."
            )

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of a result that has one number for each sample."""
        shape, axis = self.values.shape, self.axis
        return () if axis is None else shape[:axis] + shape[axis + 1 :]

    def rows(self) -> Matrix:
        """One row for each sample."""
        if self.axis is None or self.values.ndim == 1:
            return self.values.reshape(1, -1)
        order = [axis for axis in range(self.values.ndim) if axis != self.axis]
        moved = self.values.transpose(*order, self.axis)
        return moved.reshape(math.prod(self.shape), moved.shape[-1])

    def samples(self, nan_policy: str, assume: tuple[Assumption, ...]) -> Samples:
        """The samples, checked, and without their missing values if those may be omitted."""
        values = self.values
        samples = Samples.of_vector(values) if values.ndim == 1 else Samples.of_rows(self.rows())
        self.check(nan_policy, assume, samples.finite)
        if self.values is not values:
            return self.samples(nan_policy, assume)
        return samples if samples.finite else _without_missing([self])[0]

    def check(self, nan_policy: str, assume: tuple[Assumption, ...], finite: bool = False) -> None:
        """Raise for a value that is infinite, missing when it may not be, or out of range."""
        checks.choice("nan_policy", nan_policy, NAN_POLICIES)
        if finite and not assume:
            return
        if self.duration:
            require_no_unit(assume, self.name)
        values, facts, largest = self.values, deduce(assume), sys.float_info.max
        if finite and facts.low == -math.inf and facts.high == math.inf:
            return
        if _within(values.ravel("K"), max(facts.low, -largest), min(facts.high, largest)):
            return
        if (infinite := np.isinf(values)).any():
            raise ValueError(
                f"{self._first(infinite)}, and an interval needs finite values. Correct it, or "
                "replace it by NaN if it stands for a missing value."
            )
        if nan_policy == "raise" and (missing := np.isnan(values)).any():
            raise ValueError(
                f"{self._first(missing).replace(' is nan', ' is NaN')}: {missing.sum():,} of "
                f'{values.size:,} values are missing. Pass nan_policy="omit" to leave them out.'
            )
        if ((values < facts.low) | (values > facts.high)).any():
            self.values = snap_to_limits(values, facts.low, facts.high)
            if (outside := (self.values < facts.low) | (self.values > facts.high)).any():
                raise ValueError(
                    f"{self._first(outside)}, outside {Bounded(facts.low, facts.high)}. "
                    "State limits that were known before the data were seen."
                )

    def count_missing(self) -> int:
        """How many values are missing. An infinite one is an error."""
        if _within(self.values.ravel("K"), -sys.float_info.max, sys.float_info.max):
            return 0
        self.check("omit", ())
        return int(np.isnan(self.values).sum())

    def _first(self, wrong: Any) -> str:
        index = int(wrong.argmax())
        value = repr(float(self.values.flat[index])).removesuffix(".0")
        where = position(self.name, index, self.values.shape)
        if self.kind == "DataFrame":
            where += f" (column {self.labelled.columns.tolist()[index % self.values.shape[1]]!r})"
        return f"{where} is {value}{' ns' * bool(self.duration and value != 'nan')}"

    def _axis_of(self, dim: Hashable, axis: int | None) -> int:
        if axis != 0:
            raise ValueError(f"Both axis={axis!r} and dim={dim!r} are given. Pass one of them.")
        if self.kind is None:
            raise checks.WrongKind(
                f"dim is {dim!r}, but {self.name} has no named dimensions. Pass axis."
            )
        names = self.labelled.dims if self.kind == "DataArray" else ("index", "columns")
        names = names[: self.values.ndim]
        if dim not in names:
            raise ValueError(f"dim is {dim!r}. Choose from {', '.join(map(repr, names))}.")
        return names.index(dim)


def as_inputs(x: Any, name: str, axis: int | None, dim: Hashable | None) -> list[Input]:
    """One input or, from a tuple of arrays, some paired ones."""
    if type(x) is tuple and x and np.ndim(x[0]):
        return [Input(column, f"{name}[{i}]", axis, dim) for i, column in enumerate(x)]
    return [Input(x, name, axis, dim)]


def paired_samples(
    inputs: Sequence[Input], nan_policy: str, assume: tuple[Assumption, ...]
) -> tuple[Samples, ...]:
    """Columns in one layout, checked, and without the rows in which any lacks a value."""
    for other in inputs[1:]:
        require_alike(inputs[0], other, paired=True)
    if nan_policy == "omit":
        for x in inputs:
            x.check(nan_policy, assume)
        return _without_missing(inputs)
    columns = [x.samples(nan_policy, assume) for x in inputs]
    if len({column.starts is None for column in columns}) > 1:
        columns = [Samples(*column.segments()) for column in columns]
    return tuple(columns)


def _without_missing(inputs: Sequence[Input]) -> tuple[Samples, ...]:
    rows = [x.rows() for x in inputs]
    whole = ~np.logical_or.reduce([np.isnan(x) for x in rows])
    return tuple(Samples.of_sizes(x[whole], whole.sum(axis=1)) for x in rows)


def require_alike(x: Input, y: Input, paired: bool) -> None:
    """Values are matched by position, so wherever they are matched their labels must agree."""
    if x.values.shape != y.values.shape if paired else x.shape != y.shape:
        need = "Pairs need equal shapes" if paired else "Only the sampled axis may differ"
        raise ValueError(
            f"{x.name} has shape {x.values.shape} and {y.name} has shape {y.values.shape}. {need}"
            f"{': for independent samples, pass paired=False' if paired and y.name == 'y' else ''}."
        )
    if x.kind is None or y.kind is None or (x.axis is None and not paired):
        return
    matched = [
        [item for axis, item in enumerate(axes_of(data.labelled)) if paired or axis != data.axis]
        for data in (x, y)
    ]
    for (x_name, x_labels), (y_name, y_labels) in zip(*matched, strict=True):
        same_labels = x_labels is None or y_labels is None or x_labels.equals(y_labels)
        if not (same_labels and (x_name == y_name or None in (x_name, y_name))):
            raise ValueError(
                f"The labels of {x.name} and {y.name} (index, columns or dimensions) differ, so "
                "matching them by position would be wrong. Align them first, or pass plain arrays."
            )


def _holds_samples(x: Sequence[Any]) -> bool:
    """Whether a nested list or tuple is unlikely to be meant as the rows of a matrix."""
    return len(x) == 1 < np.size(x[0]) or (type(x) is tuple and type(x[0]) is not tuple)


@entry
def _within(x: Floats, low: float, high: float) -> bool:
    inside = 0
    for i in range(x.size):
        inside += (x[i] >= low) & (x[i] <= high)
    return inside == x.size
