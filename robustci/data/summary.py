"""`Summary`: a sample of which the user has only the aggregates."""

from __future__ import annotations

import math
from collections.abc import Hashable
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from robustci.assumptions import Assumption, deduce
from robustci.bounds.moments import FREEDOM, KURTOSIS, MEAN, ROWS, SD, SIZE, SKEWNESS
from robustci.data.aggregates import Aggregates
from robustci.data.inputs import Input
from robustci.data.moments import Moments
from robustci.data.samples import Samples
from robustci.runtime.arrays import as_floats
from robustci.runtime.compiling import Matrix, MatrixOut, entry
from robustci.runtime.labels import attach_labels, labelled_kind, require_same_index

_RULES = (
    "n must be a whole number of 0 or more",
    "mean must be finite",
    "variance must be finite and not negative",
    "skewness must be finite",
    "kurtosis must be at least 1 + skewness², so add 3 to an excess kurtosis",
)


@dataclass(frozen=True, eq=False)
class Summary:
    """A sample's size and moments, which stand for it in `mean_ci`, `diff_ci` and `ratio_ci`.

    ``a + b`` is the summary of both samples together. The fields may be arrays, or pandas or xarray
    objects, with an entry for each of many samples.

    Parameters
    ----------
    n, mean
    variance
        With the divisor ``n - 1``.
    skewness : optional
        The third central moment over the second to the power 1.5, as SciPy's ``skew``. Without it,
        the method is t.
    kurtosis : optional
        The fourth over the square of the second, which is 3 for a normal law: SciPy's
        ``kurtosis(x, fisher=False)``. By default, that of a gamma law of the same skewness.

    Examples
    --------
    >>> import robustci as rci
    >>> rci.mean_ci(rci.Summary(n=41_000, mean=0.65, variance=134.0))
    0.65, 95% interval [0.5379, 0.7621] (t, asymptotic, n=41,000)
    >>> (rci.Summary.of([1, 2, 3]) + rci.Summary.of([6])).mean
    3.0
    """

    n: Any
    mean: Any
    variance: Any
    skewness: Any = None
    kurtosis: Any = None

    def __post_init__(self) -> None:
        if self.n is None or self.mean is None or self.variance is None:
            raise ValueError("A Summary needs n, mean and variance. Pass all three.")
        if self.skewness is None and self.kurtosis is not None:
            raise ValueError("A kurtosis is of no use without a skewness. Pass both, or neither.")
        self._table()

    @classmethod
    def of(
        cls, x: Any, *, axis: int | None = 0, dim: Hashable | None = None, nan_policy: str = "raise"
    ) -> Summary:
        """The summary of some values. The keywords are those of `mean_ci`."""
        data = Input(x, "x", axis, dim)
        if data.duration:
            raise ValueError('x holds durations. Divide it by a unit, as np.timedelta64(1, "s").')
        labelled = data.labelled if axis is not None else None
        return cls._from_table(
            data.samples(nan_policy, ()).summary, data.shape, labelled, data.axis
        )

    def __add__(self, other: Summary) -> Summary:
        if not isinstance(other, Summary):
            return NotImplemented
        like = self._like()
        require_same_index([like, other._like()], "the two summaries")
        if np.shape(like) != np.shape(other._like()):
            raise ValueError("The summaries differ in shape. Add those of the same samples.")
        table = (self._moments() + other._moments()).combine([1.0])
        known = min(sum(v is not None for v in vars(part).values()) for part in (self, other))
        return self._from_table(table, np.shape(like), like, None, known)

    def __radd__(self, other: Any) -> Summary:
        """So that ``sum`` takes summaries."""
        return self if isinstance(other, int) and other == 0 else NotImplemented

    @classmethod
    def _from_table(
        cls, table: Matrix, shape: tuple[int, ...], like: Any, axis: int | None, known: int = 5
    ) -> Summary:
        fields = [
            table[SIZE].astype(np.int64),
            table[MEAN],
            table[SD] ** 2,
            table[SKEWNESS],
            table[KURTOSIS],
        ]
        if not shape:
            return cls(*(field.item() for field in fields[:known]))
        return cls(*attach_labels(like, [field.reshape(shape) for field in fields[:known]], axis))

    def _like(self) -> Any:
        """The field whose shape and labels the others follow."""
        fields = [field for field in vars(self).values() if not isinstance(field, Real | None)]
        return max(fields, key=_extent, default=self.n)

    def _table(self) -> MatrixOut:
        """The fields, checked, as the summary of `Samples`."""
        given = {name: field for name, field in vars(self).items() if field is not None}
        require_same_index(list(given.values()), "the fields")
        try:
            fields = np.empty((len(given), *np.shape(self._like())))
            for row, (name, field) in enumerate(given.items()):
                fields[row] = field if type(field) in (int, float) else as_floats(field, name)[0]
        except (ValueError, OverflowError) as error:
            raise ValueError(
                f"The fields must be numbers, or arrays of one shape. {error}"
            ) from None
        table, rule, index = _tabulate(fields.reshape(len(given), -1))
        if rule >= 0:
            where = f" Correct entry {index}." * (table.shape[1] > 1)
            raise ValueError(f"In a Summary, {_RULES[rule]}.{where}")
        return table

    def _moments(self) -> Moments:
        n, mean, sd, skewness, kurtosis, _ = self._table()
        scales = sd * np.sqrt(1 - 1 / np.maximum(n, 1))
        products = np.column_stack([n * 0 + 1, n * 0, sd > 0, skewness, kurtosis])
        return Moments(n, np.nan_to_num(mean)[:, None], scales[:, None], products)


def _extent(field: Any) -> tuple[int, int, bool]:
    return np.size(field), np.ndim(field), labelled_kind(field.__class__) is not None


@entry
def _tabulate(fields: Matrix) -> tuple[MatrixOut, int, int]:
    """From a row for each field: the summary, and the first of the `_RULES` broken, and where."""
    table = np.zeros((ROWS, fields.shape[1]))
    for j in range(fields.shape[1]):
        n, mean, variance = fields[0, j], fields[1, j], fields[2, j] if fields[0, j] > 1 else 0.0
        skewness = kurtosis = 0.0
        if variance > 0:
            skewness = fields[3, j] if len(fields) > 3 else 0.0
            kurtosis = fields[4, j] if len(fields) > 4 else 3 + 1.5 * skewness**2
        holds = (
            0 <= n < 2**53 and n == np.floor(n),
            math.isfinite(mean) or n == 0,
            0 <= variance < math.inf,
            math.isfinite(skewness),
            variance == 0 or (1 + skewness**2) * (1 - 1e-6) <= kurtosis < math.inf,
        )
        for rule in range(len(holds)):
            if not holds[rule]:
                return table, rule, j
        table[SIZE, j], table[MEAN, j], table[FREEDOM, j] = n, mean if n else math.nan, n - 1
        table[SD, j], table[SKEWNESS, j], table[KURTOSIS, j] = variance**0.5, skewness, kurtosis
    return table, -1, -1


def as_input(x: Any, name: str, axis: int | None, dim: Hashable | None) -> Input:
    """An argument that may be values, or a `Summary` of them."""
    return SummaryInput(x, name) if type(x) is Summary else Input(x, name, axis, dim)


class SummaryInput(Input):
    """A `Summary` as an argument. Its `values` are the means, along an axis of length 1."""

    __slots__ = ("table",)

    def __init__(self, summary: Summary, name: str) -> None:
        like, self.table = summary._like(), summary._table()
        means = np.where(self.table[SIZE], self.table[MEAN], 0.0).reshape(np.shape(like))
        if (kind := labelled_kind(like.__class__)) == "DataArray":
            means = like.copy(data=means).expand_dims(" ")
        elif kind == "Series":
            means = attach_labels(like, [means], None)[0].to_frame().T
        else:
            means = means[None]
        super().__init__(means, name, 0)
        self.source = np.empty(0)

    def rows(self) -> Matrix:
        raise ValueError(
            f"{self.name} is a Summary, and pairs, weights, counts, strata, units and series need "
            "the values themselves. Pass those."
        )

    def samples(self, nan_policy: str, assume: tuple[Assumption, ...]) -> Samples:
        table, facts = self.table, deduce(assume)
        if assume and ((table[MEAN] < facts.low) | (table[MEAN] > facts.high)).any():
            raise ValueError(
                f"A mean of {self.name} lies outside the stated limits. Correct one of them."
            )
        return Aggregates(table, both_signs=facts.low < 0 < facts.high)
