"""From results in nanoseconds back to the kind of duration that the user passed."""

import datetime
from typing import Any

import numpy as np

from robustci.assumptions import Assumption, Bounded, FiniteMoment, SubGaussian, SubWeibull

_UNITS = {"ns": 1.0, "us": 1e3, "ms": 1e6, "s": 1e9}
_LONGEST = np.iinfo(np.int64).max


def as_durations(ends: Any, kind: type) -> Any:
    """The rows ``low, high, estimate``, rounded outward in the finest unit that holds them.

    A duration cannot be infinite, so an unbounded end becomes the longest that the unit has.
    """
    finite = np.isfinite(ends)
    size = np.abs(ends[finite]).max(initial=0)
    units = [u for u in _UNITS if u != "ns" or kind is not datetime.timedelta]
    unit = next((u for u in units if size / _UNITS[u] < 2**62), "s")
    low, high, estimate = ends / _UNITS[unit]
    ticks = np.array([np.floor(low), np.ceil(high), np.rint(estimate)])
    fits = abs(ticks) < 2**63
    whole = np.where(ticks > 0, _LONGEST, -_LONGEST)
    whole[fits] = ticks[fits]
    durations = whole.astype(f"m8[{unit}]")
    durations[np.isnan(ticks)] = "NaT"
    return durations


def as_scalar(duration: Any, kind: type) -> Any:
    return duration.item() if kind is datetime.timedelta else kind(duration)


def require_no_unit(assume: tuple[Assumption, ...], name: str) -> None:
    """An assumption's plain numbers would leave the unit of time to be guessed."""
    for a in assume:
        limited = isinstance(a, Bounded) and not {a.low, a.high} <= {0, np.inf, -np.inf}
        if limited or isinstance(a, SubGaussian | SubWeibull | FiniteMoment):
            raise ValueError(
                f"{name} holds durations, and {a} does not say in what unit it counts. Pass "
                f'{name} / np.timedelta64(1, "s") for seconds, or divide by another unit.'
            )
