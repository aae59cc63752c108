"""The result of every interval function."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np

from robustci.assumptions import Assumption

Guarantee: TypeAlias = Literal["finite-sample", "anytime", "asymptotic"]


@dataclass(frozen=True, repr=False, eq=False)
class Interval:
    """A confidence interval, which unpacks as ``low, high``.

    The first four attributes are numbers for one sample. For many they are arrays, or pandas or
    xarray objects with the input's labels.

    Attributes
    ----------
    low, high
        The ends, which belong to the interval. They may be infinite, and are never NaN.
    estimate
        The sample mean, unless the method has its own.
    n
        The number of values used. For two independent samples, the two together.
    method : str
    confidence_level : float
    assume : tuple of assumptions
    guarantee : {"finite-sample", "anytime", "asymptotic"}
        The level holds at every ``n``; at every look at once; or in the limit of large ``n``.
    alternative : {"two-sided", "less", "greater"}
    reason : str or None
        Why the data gave no bound on a side asked for, and what would help.

    Examples
    --------
    >>> import robustci as rci
    >>> print(rci.mean_ci([True] * 3 + [False] * 17))
    0.15, 95% interval [0.03207, 0.3789] (gaffke, finite-sample given Bounded(0, 1), n=20)
    """

    low: Any
    high: Any
    estimate: Any
    n: Any
    method: str
    confidence_level: float
    assume: tuple[Assumption, ...]
    guarantee: Guarantee
    alternative: str = "two-sided"
    reason: str | None = None

    def __iter__(self) -> Iterator[Any]:
        return iter((self.low, self.high))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Interval) and all(
            np.array_equal(ours, theirs, equal_nan=name == "estimate")
            for (name, ours), theirs in zip(vars(self).items(), vars(other).values(), strict=True)
        )

    def __hash__(self) -> int:
        return hash((self.low, self.high, self.method))

    def __repr__(self) -> str:
        level = f"{100 * self.confidence_level:.12g}%"
        given = f" given {', '.join(map(repr, self.assume))}" if self.assume else ""
        about = f"{self.method}, {self.guarantee}{given}"
        if np.ndim(self.low):
            line = f"{level} intervals of shape {np.shape(self.low)} ({about})"
        else:
            ends = [float(value) for value in (self.estimate, self.low, self.high)]
            estimate, low, high = (f"{value:.{_digits(*ends)}g}" for value in ends)
            line = f"{estimate}, {level} interval [{low}, {high}] ({about}, n={int(self.n):,})"
        return f"{line}. {self.reason}" if self.reason else line


def _digits(*values: float) -> int:
    """Enough significant digits to tell the values apart, and to write millions in full."""
    finite = [value for value in values if math.isfinite(value)] or [0.0]
    size, spread = max(map(abs, finite)), max(finite) - min(finite)
    whole = len(f"{size:.0f}") if size < 1e12 else 0
    apart = 2 + math.ceil(math.log10(size / spread)) if 0 < spread < math.inf else 0
    return min(max(4, whole, apart), 17)
