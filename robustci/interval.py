"""The result of every interval function."""

from __future__ import annotations

import datetime
import math
from collections.abc import Callable, Iterator
from dataclasses import InitVar, dataclass, fields
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np

from robustci.assumptions import Assumption
from robustci.runtime.arrays import as_numbers, as_plain_numbers
from robustci.runtime.labels import attach_labels, axes_of
from robustci.runtime.text import percent, printable

if TYPE_CHECKING:
    import pandas as pd

Guarantee: TypeAlias = Literal["finite-sample", "anytime", "asymptotic"]
#: The samples that a print shows.
_SHOWN = 6


@dataclass(frozen=True, repr=False, eq=False)
class Interval:
    """A confidence interval, which unpacks as ``low, high``. ``0 in ci`` says whether it holds 0.

    The first four attributes are numbers for one sample. For many they are arrays, or pandas or
    xarray objects with the input's labels.

    Attributes
    ----------
    low, high
        The ends, which belong to the interval. They may be infinite, and are never NaN.
    estimate
        The sample's own value, unless the method has another.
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
    statistic : str
    design : str or None
        How the data were gathered, unless as independent values.
    draws : ndarray or None
        The statistic on each resample, along the last axis, from a bootstrap with ``keep_draws``.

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
    statistic: str = "mean"
    design: str | None = None
    draws: Any = None
    _test: InitVar[Callable[[], Any] | None] = None

    def __post_init__(self, test: Callable[[], Any] | None) -> None:
        vars(self)["_pvalue"] = test

    @property
    def pvalue(self) -> Any:
        """For a difference, against 0; for a ratio, against 1; and otherwise None.

        It is below ``1 - confidence_level`` just when the interval leaves out that value. It is
        NaN for a method whose levels do not nest, and is computed when first read.
        """
        pvalue = vars(self)["_pvalue"]
        if callable(pvalue):
            values = pvalue().reshape(np.shape(self.low))
            plain = isinstance(self.n, int)
            pvalue = values.item() if plain else attach_labels(self.low, [values], None)[0]
            vars(self)["_pvalue"] = pvalue
        return pvalue

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_pvalue": self.pvalue}

    def __iter__(self) -> Iterator[Any]:
        return iter((self.low, self.high))

    def __contains__(self, value: Any) -> bool:
        if np.size(self.low) != 1:
            raise ValueError(
                f"There are {np.size(self.low):,} intervals, and `in` gives one answer. Write "
                "(ci.low <= value) & (value <= ci.high)."
            )
        ends, point = (as_numbers(v, "value") for v in ([self.low, self.high], value))
        if point.values.size != 1 or (
            point.values.any() and bool(ends.duration) != bool(point.duration)
        ):
            raise ValueError(
                f"value is {value!r:.60}. Pass one value of the same kind as the ends."
            )
        low, high = ends.values.ravel().tolist()
        # A large integer is compared as it is.
        return (
            low
            <= (int(value) if isinstance(value, int | np.int64) else point.values.item())
            <= high
        )

    def to_frame(self) -> pd.DataFrame:
        """A table with one row for each sample, or for each look, and the input's labels.

        Examples
        --------
        >>> import robustci as rci
        >>> rci.mean_ci([[1, 20], [2, 50], [6, 30]], method="t").to_frame().round(1)
           n  estimate  low  high method   guarantee
        0  3       3.0 -3.6   9.6      t  asymptotic
        1  3      33.3 -4.6  71.3      t  asymptotic
        """
        import pandas as pd

        axes = [
            pd.RangeIndex(size, name=name) if labels is None else labels
            for (name, labels), size in zip(axes_of(self.low), np.shape(self.low), strict=True)
        ]
        index = pd.MultiIndex.from_product(axes) if len(axes) > 1 else axes[0] if axes else None
        columns = {name: np.ravel(getattr(self, name)) for name in ("n", "estimate", "low", "high")}
        columns |= {} if self.pvalue is None else {"pvalue": np.ravel(self.pvalue)}
        return pd.DataFrame(columns | {"method": self.method, "guarantee": self.guarantee}, index)

    def __eq__(self, other: object) -> bool:
        def same(name: str) -> bool:
            ours, theirs = getattr(self, name), getattr(other, name)
            if name not in ("low", "high", "estimate", "draws"):
                return np.array_equal(ours, theirs)
            return np.array_equal(as_plain_numbers(ours), as_plain_numbers(theirs), equal_nan=True)

        return isinstance(other, Interval) and all(same(field.name) for field in fields(self))

    def __hash__(self) -> int:
        return hash((self.low, self.high, self.method))

    def __repr__(self) -> str:
        level, shape = percent(self.confidence_level), np.shape(self.low)
        given = f" given {', '.join(map(repr, self.assume))}" if self.assume else ""
        what = f"{printable(self.statistic)}, " * (self.statistic != "mean")
        what = f"{printable(self.statistic)} of {self.design}, " if self.design else what
        about = f"{what}{self.method}, {self.guarantee}{given}"
        if not shape:
            estimate, ends = self._written(())
            line = f"{estimate}, {level} interval {ends} ({about}, n={int(self.n):,})"
            return f"{line}. {self.reason}" if self.reason else line
        size, axes = math.prod(shape), axes_of(self.low)
        lines = [f"{level} intervals of shape {shape} ({about})"]
        for i in sorted({*range(min(size, _SHOWN - 1)), size - 1} - {-1}):
            at = np.unravel_index(i, shape)
            names = (k if axis is None else axis[k] for (_, axis), k in zip(axes, at, strict=True))
            label = ", ".join(printable(name, 40) for name in names)
            lines += ["  ..."] * (i >= _SHOWN)
            lines.append(f"  {label}: {' '.join(self._written(at))}, n={np.asarray(self.n)[at]:,}")
        return "\n".join([*lines, *([self.reason] if self.reason else [])])

    def _written(self, at: tuple[Any, ...]) -> tuple[str, str]:
        """The estimate and the ends of one sample, as text."""
        values = [np.asarray(v)[at] for v in (self.estimate, self.low, self.high)]
        numbers = [float(as_plain_numbers(value)) for value in values]
        unit = " s" * isinstance(values[1], datetime.timedelta | np.timedelta64)
        estimate, low, high = (f"{number:.{_digits(*numbers)}g}{unit}" for number in numbers)
        return estimate, f"[{low}, {high}]"


def _digits(*values: float) -> int:
    """Enough significant digits to tell the values apart, and to write millions in full."""
    finite = [value for value in values if math.isfinite(value)] or [0.0]
    size, spread = max(map(abs, finite)), max(finite) - min(finite)
    whole = len(f"{size:.0f}") if size < 1e12 else 0
    apart = 2 + math.ceil(math.log10(size / spread)) if 0 < spread < math.inf else 0
    return min(max(4, whole, apart), 17)
