"""The keywords that say how the data were gathered, matched to the rows and checked."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from robustci.data.groups import Groups, encode, find_groups
from robustci.data.inputs import Input
from robustci.data.tables import Table
from robustci.runtime import checks
from robustci.runtime.arrays import as_array, as_floats
from robustci.runtime.compiling import Floats, entry, kernel_with
from robustci.runtime.labels import axes_of, labelled_kind

PER_ROW = ("weights", "counts", "strata", "unit")
_MOST_COUNTED = 2.0**53


class Sampling(NamedTuple):
    """Those keywords, with a value for each row. `strata` and `unit` may be `Groups` already."""

    weights: Any = None
    counts: Any = None
    strata: Any = None
    unit: Any = None
    serial: bool | None = None

    @property
    def per_row(self) -> bool:
        weights, counts, strata, unit, _ = self
        return not (weights is None and counts is None and strata is None and unit is None)

    @property
    def is_series(self) -> bool:
        return self.serial is not None and checks.flag("serial", self.serial)


def table_sampling(
    table: Table, weights: Any, counts: Any, strata: Any, unit: Any, serial: bool
) -> Sampling:
    """From the names of a table's columns."""
    return Sampling(
        None if weights is None else table.column(weights, "weights"),
        None if counts is None else table.column(counts, "counts"),
        None if strata is None else find_groups(table, strata, "strata"),
        None if unit is None else find_groups(table, unit, "unit"),
        serial,
    )


def for_each_value(given: Any, name: str, x: Input) -> Any:
    """A keyword's values, laid out as the rows of `x` are. Labels come back as `Groups`."""
    if given is None:
        return None
    if isinstance(given, str):
        raise ValueError(
            f"{name} is {given!r}, but beside an array it must be one too. Pass the column."
        )
    count, n = x.rows().shape
    shape = (len(given.codes),) if isinstance(given, Groups) else np.shape(given)
    whole = len(shape) > 1 and shape == x.values.shape
    if not whole and shape != (n,):
        raise ValueError(
            f"{name} has shape {shape}, and each sample of {x.name} has {n:,} values. Pass one for "
            "each value."
        )
    matched = whole or x.axis is not None or x.values.ndim == 1
    if x.kind and matched and not isinstance(given, Groups):
        _require_same_labels(given, name, x, whole)

    def laid_out(array: Any) -> Any:
        if not whole:
            return np.tile(array, count) if count != 1 else array
        array = array.reshape(shape)
        return (array if x.axis is None else np.moveaxis(array, x.axis, -1)).ravel()

    if name in ("weights", "counts"):
        plain = given.values if labelled_kind(given.__class__) == "Series" else given
        return laid_out(as_floats(plain if type(plain) is np.ndarray else given, name)[0])
    labels = (
        given if isinstance(given, Groups) else encode(as_array(given).ravel() if whole else given)
    )
    return labels._replace(codes=laid_out(labels.codes))


def _require_same_labels(given: Any, name: str, x: Input, whole: bool) -> None:
    """`given` has the `whole` shape of `x`, or else runs along its samples."""
    ours = axes_of(x.labelled) if whole else [axes_of(x.labelled)[x.axis or 0]]
    named = x.kind == "DataArray" and hasattr(type(given), "dims")
    for (our_dim, our_labels), (dim, labels) in zip(ours, axes_of(given), strict=True):
        if named and our_dim != dim and not str(dim).startswith("dim_"):
            raise ValueError(
                f"{name} runs along {dim!r} where {x.name} runs along {our_dim!r}. "
                "Transpose or rename it, or pass a plain array."
            )
        if hasattr(labels, "equals") and our_labels is not None and not our_labels.equals(labels):
            raise ValueError(
                f"The labels of {x.name} and {name} differ, so matching them by position would "
                "be wrong. Align them first, or pass plain arrays."
            )


def checked_amounts(given: Any, name: str, present: Any) -> tuple[Floats | None, Any]:
    """Weights or counts, checked in the rows that have a value; and which are above 0, unless all.

    Weights are scaled so that the largest is 1.
    """
    if given is None:
        return None, None
    amounts = as_floats(given, name)[0]
    amounts = np.ascontiguousarray(amounts if present is None else np.where(present, amounts, 0))
    row, zeros, largest = _scan(amounts, name == "counts")
    if row >= 0:
        kind = "whole" if name == "counts" else "finite"
        other = " For shares or exposures, pass weights." * bool(
            name == "counts" and 0 < amounts[row] < np.inf
        )
        raise ValueError(
            f"{name}[{row}] is {amounts[row]:g}. Pass {kind} numbers of 0 or more.{other}"
        )
    if zeros and not largest and (present is None or present.any()):
        raise ValueError(f"All the {name} are 0. Pass some that are above 0.")
    if name == "counts" and amounts.sum() > _MOST_COUNTED:
        raise ValueError(
            f"The counts total more than the limit of {_MOST_COUNTED:.1e}. Pass fewer."
        )
    scaled = amounts if name == "counts" else amounts / (largest or 1.0)
    return scaled, amounts > 0 if zeros else None


@entry
def _scan(amounts: Floats, whole: bool) -> tuple[int, int, float]:
    """The first row that is not valid, or -1; the number of zeros; and the largest amount."""
    faults = zeros = 0
    bits, most = amounts.view(np.int64), 0  # These are in the same order, and vectorise.
    for i in range(amounts.size):
        faults += not _is_amount(amounts[i], whole)
        zeros += amounts[i] == 0
        most = max(most, bits[i])
    for i in range(amounts.size if faults else 0):
        if not _is_amount(amounts[i], whole):
            return i, zeros, 0.0
    return -1, zeros, np.int64(most).view(np.float64)


@kernel_with(forceinline=True)
def _is_amount(amount: float, whole: bool) -> bool:
    return (amount >= 0) & (amount < math.inf) & ((not whole) | (amount == np.floor(amount)))


def checked_labels(groups: Groups | None, role: str, kept: Any) -> Groups | None:
    """Strata or units, which every `kept` row must have."""
    if groups is None:
        return None
    labelled = groups.labelled()
    if not labelled.all() and (unnamed := int((~labelled)[groups.keeping(kept).codes].sum())):
        raise ValueError(
            f"{unnamed:,} rows have no {groups.labels.name or role!r}, so it is not known which "
            "belong together. Fill it in, or drop those rows."
        )
    return groups
