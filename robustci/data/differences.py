"""Subtracting one sample from another, without first rounding large integers."""

import decimal
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from robustci.assumptions import Assumption, deduce
from robustci.data.inputs import Input, require_alike
from robustci.data.samples import Samples
from robustci.runtime.arrays import as_array, frame_columns, frame_names
from robustci.runtime.compiling import Floats, entry


def subtract_exactly(x: Input, y: Input, nan_policy: str, assume: tuple[Assumption, ...]) -> bool:
    """Replace pairs of large integers by small ones with the same differences. Whether it did."""
    errors = _errors([x, y])
    if errors:
        require_alike(x, y, paired=True)
        for data in (x, y):
            data.check(nan_policy, assume)
        x.values, y.values = x.values - y.values, errors[1] - errors[0]
    return bool(errors)


def differences(x: Samples, y: Samples) -> Samples:
    """``x - y``, for samples that are laid out alike."""
    values = _subtract(x.values.ravel(), y.values.ravel()).reshape(x.values.shape)
    samples = Samples(values, x.starts) if values.ndim == 1 else Samples.of_rows(values.T)
    if not samples.finite:
        raise ValueError("x - y overflows float64. Pass the values in larger units.")
    samples.ignore_rounding(x, y)
    return samples


def remove_common_origin(
    inputs: Sequence[Input],
    assume: tuple[Assumption, ...],
    control: Callable[[], Any] | None = None,
) -> bool:
    """Measure large integers from a value near them, so that they fit floats. Whether it did.

    That is the least in size of the input with fewer samples, or of the rows that `control` picks,
    so that no small value is rounded in turn. Under an assumption that a shift would change, the
    values stay rounded, and the ends are rounded outward.
    """
    errors = _errors(inputs)
    if not errors or len({x.shape for x in inputs} - {()}) > 1:
        return False
    facts = deduce(assume)
    if facts.raw or facts.tail_up or facts.tail_down or min(-facts.low, facts.high) < np.inf:
        return False
    anchor = min(inputs, key=lambda x: len(x.shape))
    near = anchor.values if control is None else anchor.values[control()]
    least, most = (f.reduce(near, anchor.axis, initial=np.nan) for f in (np.fmin, np.fmax))
    origin = np.nan_to_num(np.clip(0, least, most))
    for x, error in zip(inputs, errors, strict=True):
        shift = np.expand_dims(origin, x.axis or 0) if anchor.shape else origin
        x.values = x.values - shift + error
    return True


def _errors(inputs: Sequence[Input]) -> list[np.ndarray] | None:
    errors = [_rounding_errors(x.source, x.values) for x in inputs]
    if errors[0] is None and errors[-1] is None:
        return None
    return [
        np.zeros(x.values.shape) if e is None else e for x, e in zip(inputs, errors, strict=True)
    ]


def _rounding_errors(x: Any, values: Floats) -> Floats | None:
    """What each of the `values` of `x` lost as a float, or None if no integer was too large."""
    dtype: Any = getattr(x, "dtype", None)
    fits = getattr(dtype, "kind", "") in ("b", "f") and getattr(dtype, "itemsize", 8) <= 8
    if fits or not ((values >= 2**53).any() or (values <= -(2**53)).any()):
        return None
    if frame_names(x) is not None:
        errors = [
            _rounding_errors(column, values[:, j]) for j, column in enumerate(frame_columns(x))
        ]
        return np.array([np.zeros(len(values)) if e is None else e for e in errors]).T
    exact = as_array(x)
    if exact.dtype == "m8[ns]":
        exact = exact.view(np.int64)
    if exact.dtype.kind in "iu":
        last_bits = exact % 2048  # The rest of 64 bits fits a float.
        return ((exact - last_bits).astype(np.float64) - values) + last_bits
    if exact.dtype.kind == "f" and exact.dtype.itemsize > 8:
        return (exact - values).astype(np.float64)
    if exact.dtype.kind == "f":  # Integers were converted because floats or nulls stood among them.
        exact = np.array(x.astype(object) if hasattr(x, "astype") else list(x), object)
    if exact.size != values.size:
        raise ValueError("The values are too large to subtract as floats. Pass them as a list.")
    lost = np.fromiter(map(_lost, exact.flat, values.flat), np.float64).reshape(values.shape)
    return None if all(isinstance(item, float | None) for item in exact.flat) else lost


def _lost(item: Any, value: float) -> float:
    item = getattr(item, "asm8", item)
    if isinstance(item, np.timedelta64):
        item = item.astype(np.int64) if item.dtype == "m8[ns]" else None
    exact = isinstance(item, int | np.integer | decimal.Decimal) and np.isfinite(value)
    if not exact:
        return 0.0
    return float(Fraction(int(item) if isinstance(item, np.integer) else item) - Fraction(value))


@entry
def _subtract(x: Floats, y: Floats) -> Floats:
    """An overflow gives infinity, and no warning."""
    return x - y
