"""The labels of pandas and xarray inputs: how they are matched, and given to results."""

import functools
import sys
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np


@functools.cache
def labelled_kind(cls: type) -> str | None:
    """Told by name, since importing pandas or xarray costs more than most calls do."""
    for base in cls.__mro__:
        library, name = base.__module__.partition(".")[0], base.__name__
        if library in ("pandas", "xarray") and name in ("Series", "DataFrame", "DataArray"):
            return name
    return None


def require_same_index(columns: list[Any], what: str) -> None:
    """Columns are matched by position, so any pandas indexes that they have must agree."""
    indexes = [c.index for c in columns if hasattr(getattr(c, "index", None), "equals")]
    if not all(indexes[0].equals(index) for index in indexes[1:]):
        raise ValueError(
            f"The indexes of {what} differ, so matching them by position would be wrong. Align "
            "them first, as pandas.DataFrame does, or pass plain arrays."
        )


def axes_of(x: Any) -> list[tuple[Hashable | None, Any]]:
    """The name and the labels of each axis of an array, Series, frame or DataArray, or None."""
    if hasattr(type(x), "dims"):
        return [(dim, x.indexes.get(dim)) for dim in x.dims]
    return [(None, labels) for labels in getattr(x, "axes", [None] * np.ndim(x))]


def attach_labels(x: Any, arrays: Sequence[Any], without: int | None) -> list[Any]:
    """`arrays`, which have the shape of `x` less the axis `without`, with the labels of `x`."""
    kind = labelled_kind(x.__class__)
    if kind is None:
        return list(arrays)
    if kind == "DataArray":
        gone = None if without is None else x.dims[without]
        coords = {name: c for name, c in x.coords.items() if gone not in c.dims}
        first = type(x)(arrays[0], coords or None, [d for d in x.dims if d != gone], x.name)
        return [first, *(first.copy(deep=False, data=array) for array in arrays[1:])]
    pandas, axes = sys.modules["pandas"], [a for i, a in enumerate(x.axes) if i != without]
    if len(axes) == 2:
        return [pandas.DataFrame(array, *axes, copy=False) for array in arrays]
    name = x.name if kind == "Series" else None
    return [pandas.Series(array, *axes, name=name, copy=False) for array in arrays]


def stack_labelled(results: Sequence[Any], shares: list[float], kind: str | None) -> Any:
    """Results for an input of that `kind`, along a new first axis of quantiles."""
    if kind is None:
        return np.array(results)
    pandas = sys.modules["pandas"]
    index = pandas.Index(shares, name="quantile")
    if labelled_kind(results[0].__class__) == "DataArray":
        return sys.modules["xarray"].concat(results, index)
    return (pandas.DataFrame if np.ndim(results[0]) else pandas.Series)(results, index)
