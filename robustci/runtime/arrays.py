"""From whatever the user passed to float64 values, with NaN for the missing ones."""

import datetime
import decimal
import functools
from collections import deque
from collections.abc import Callable
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from robustci.runtime.checks import WrongKind

_KINDS = {"U": "text", "S": "text", "T": "text", "M": "dates"}
_KINDS |= {"c": "complex numbers", "V": "records"}
_MISSING = ("NoneType", "NAType", "NaTType", "MaskedConstant")
_DURATION = datetime.timedelta | np.timedelta64
_SCALAR = Real | np.generic | decimal.Decimal | datetime.timedelta | str | None
_NANOSECOND = np.timedelta64(1, "ns")
#: Tells containers apart by their class's attributes, without importing their libraries.
offers: Callable[[Any, str], bool] = functools.cache(hasattr)


class Numbers(NamedTuple):
    """Values in float64, which may share memory with their source, and what they stood for."""

    values: NDArray[np.float64]
    boolean: bool = False
    #: The class of the durations, if the values count their nanoseconds.
    duration: type | None = None


def as_numbers(x: Any, name: str = "x") -> Numbers:
    """Real numbers, booleans or durations, from any container. Errors call it `name`."""
    if type(x) is np.ndarray and x.dtype == np.float64:
        return Numbers(x)
    if (names := frame_names(x)) is not None:
        kinds = set(getattr(x, "dtypes", ()))
        if kinds and all((k.is_float() or k.is_integer()) and _fits_numpy(k) for k in kinds):
            return Numbers(x.to_numpy().astype(np.float64, copy=False))
        # Column by column, since a frame's own conversion takes dates for numbers.
        columns = zip(names, frame_columns(x), strict=True)
        parts = [as_numbers(column, f"{name}[{label!r}]") for label, column in columns]
        if len({part.duration for part in parts}) != 1:
            raise ValueError(
                f"{name} has no columns, or mixes numbers and durations. Pass one kind."
            )
        values = np.array([part.values for part in parts]).T
        return Numbers(values, all(part.boolean for part in parts), parts[0].duration)
    try:
        array = as_array(x)
    except ValueError:
        raise ValueError(
            f"{name} has rows of different lengths. Pad them with NaN and pass "
            'nan_policy="omit", or use group_ci.'
        ) from None
    if array.dtype.kind in _KINDS:
        raise WrongKind(
            f"{name} holds {_KINDS[array.dtype.kind]}. Convert it to real numbers first."
        )
    if array.dtype == object:
        return _from_objects(array, name)
    if array.dtype.kind != "m":
        return Numbers(array.astype(np.float64, copy=False), array.dtype == bool)
    if type(x).__module__.startswith(("pandas", "polars", "pyarrow")):
        import pandas as pd

        return Numbers(_nanoseconds(array, name), duration=pd.Timedelta)
    return Numbers(_nanoseconds(array, name), duration=np.timedelta64)


def as_floats(x: Any, name: str = "x") -> tuple[NDArray[np.float64], bool]:
    """`as_numbers` for a caller that has no way to show a unit of time."""
    values, boolean, duration = as_numbers(x, name)
    if duration:
        raise WrongKind(f'{name} holds durations. Divide it by a unit, as np.timedelta64(1, "s").')
    return values, boolean


def as_plain_numbers(ends: Any) -> NDArray[np.float64]:
    """Results, to show: durations in seconds, and infinity for the longest that their unit has."""
    values, _, duration = as_numbers(ends)
    if not duration:
        return values
    longest = np.isin(abs(values), 2.0**63 * np.array([1, 1e3, 1e6, 1e9]))
    return np.where(longest, np.copysign(np.inf, values), values / 1e9)


def as_array(x: Any) -> NDArray[Any]:
    """`x` as an array, with NaN, NaT or None wherever it is masked, at any depth."""
    if offers(type(x), "dims"):
        x = getattr(x, "data", x)
    if offers(type(x), "__dask_graph__"):
        x = x.compute()
    elif offers(type(x), "to_pylist"):  # pyarrow. With nulls, NumPy would make floats of integers.
        whole = getattr(x, "null_count", None) == 0 and x.type in ("double", "int64", "bool")
        x = x if whole else x.to_pandas(integer_object_nulls=True)
    elif offers(type(x), "has_nulls") and offers(type(x), "to_numpy"):  # A polars Series.
        x = x.to_numpy() if _fits_numpy(x.dtype) else np.array(x.to_list(), object)
    elif offers(type(x), "__next__") or isinstance(x, type({}.values())):
        x = list(x)
    kinds = set(map(type, x)) if isinstance(x, list | tuple | deque) else ()
    if kinds == {float}:
        return np.fromiter(x, np.float64, len(x))
    if nested := {kind for kind in kinds if not issubclass(kind, _SCALAR)}:
        x = [as_array(item)[()] if type(item) in nested else item for item in x]
    # NumPy would give plain numbers a duration's unit, and overflow between units.
    array = np.array(x, object) if np.timedelta64 in kinds else np.asanyarray(x)
    if not (isinstance(array, np.ma.MaskedArray) and np.ma.is_masked(array)):
        return np.asarray(array)
    if array.ndim == 0 or array.dtype.kind not in "fmM":
        return np.where(array.mask, np.array(None), array.data)
    missing: Any = np.nan if array.dtype.kind == "f" else np.array("NaT", array.dtype)[()]
    return array.filled(missing)


def frame_names(x: Any) -> list[str] | None:
    """The names of the columns of a polars or pyarrow table, and None for anything else."""
    if offers(type(x), "column_names"):
        return x.column_names
    return x.columns if offers(type(x), "get_columns") else None


def frame_columns(frame: Any) -> list[Any]:
    """The columns of such a table."""
    return frame.get_columns() if offers(type(frame), "get_columns") else frame.columns


def finite_sample(x: Any, name: str = "x") -> NDArray[np.float64]:
    """`x` as a contiguous vector of one or more finite values."""
    values = as_floats(x, name)[0]
    if values.ndim != 1 or values.size == 0:
        raise ValueError(f"{name} has shape {values.shape}. Pass a vector of one value or more.")
    bad = np.flatnonzero(~np.isfinite(values))
    if bad.size:
        raise ValueError(
            f"{name}[{bad[0]}] is {values[bad[0]]}, one of {bad.size:,} values that are missing or "
            "infinite. Remove or replace them."
        )
    return np.ascontiguousarray(values)


def snap_to_limits(values: NDArray[np.float64], low: float, high: float) -> NDArray[np.float64]:
    """`values`, with each limit in place of its float32 form: that of 0.3 lies above 0.3."""
    with np.errstate(over="ignore"):
        rounded = (values == np.float32(low)) | (values == np.float32(high))
    return np.where(rounded & np.isfinite(values), values.clip(low, high), values)


def position(name: str, flat_index: int, shape: tuple[int, ...]) -> str:
    """How the user would write an element, such as ``x[3, 0]``."""
    index = np.unravel_index(flat_index, shape)
    return f"{name}[{', '.join(map(str, index))}]" if shape else name


def _fits_numpy(polars_type: Any) -> bool:
    return type(polars_type).__name__ not in ("Int128", "UInt128")


def _nanoseconds(array: NDArray[Any], name: str) -> NDArray[np.float64]:
    unit, step = np.datetime_data(array.dtype)
    if unit in ("Y", "M", "generic"):
        raise ValueError(f"{name} holds {array.dtype}, which has no fixed length. Pass days.")
    ticks = array.astype(np.int64) * (np.timedelta64(step, unit) / _NANOSECOND)  # type: ignore[call-overload]
    return np.where(np.isnat(array), np.nan, ticks)


def _from_objects(array: NDArray[Any], name: str) -> Numbers:
    # Text such as "3" would convert, so the types are checked first.
    kinds = set(map(type, array.flat))
    missing = {kind for kind in kinds if kind.__name__ in _MISSING}
    durations = {kind for kind in kinds if issubclass(kind, _DURATION)}
    if durations:  # pandas marks a missing duration or boolean with a float NaN.
        items = [None if type(v) in missing or v != v else v for v in array.flat]
        if all(v is None or type(v) in durations for v in items):
            ticks = (np.timedelta64(getattr(v, "asm8", v)) for v in items)
            each = (np.nan if np.isnat(t) else _nanoseconds(np.array(t), name) for t in ticks)
            values = np.fromiter(each, np.float64, array.size).reshape(array.shape)
            return Numbers(values, duration=max(durations, key=lambda kind: kind.__module__))
    numeric = {kind for kind in kinds if issubclass(kind, Real | np.bool_ | decimal.Decimal)}
    if wrong := kinds - missing - numeric | durations:
        index, value = next(item for item in enumerate(array.flat) if type(item[1]) in wrong)
        what = "text" if isinstance(value, str) else f"a {type(value).__name__}"
        raise WrongKind(
            f"{position(name, index, array.shape)} is {value!r:.60}, which is {what}. "
            "Pass an array of real numbers."
        )
    flat = (np.nan if type(value) in missing else value for value in array.flat)
    values = np.fromiter(flat, np.float64, array.size).reshape(array.shape)
    flags = numeric & {bool, np.bool_}
    return Numbers(values, bool(flags) and all(type(v) in flags for v in array[~np.isnan(values)]))
