"""The counts, means and co-moments of a few columns, for many groups."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from robustci.bounds import comoments
from robustci.bounds.moments import KURTOSIS, MEAN, ROWS, SD
from robustci.data.samples import Samples
from robustci.runtime.compiling import Floats, Matrix, MatrixOut

#: With less than this share of its columns' spread left, a combination's kurtosis is mostly
#: rounding error: 2**-52 over the fourth power of the share.
_CANCELLATION = 1e-3


@dataclass(frozen=True, eq=False)
class Moments:
    """All that an interval needs of a linear combination of some columns. ``a + b`` merges two.

    Each array has a row for each group. `products` holds the mean of each product of up to four
    of the ``(x - centre) / scale``, in the order of `bounds.comoments.exponents`. They are kept
    about a centre that is an exact float, so they stay accurate at any offset and scale.

    Examples
    --------
    >>> whole = Moments.of_arrays([1, 2, 3], [2, 4, 9]) + Moments.of_arrays([6], [1])
    >>> whole.counts, whole.means
    (array([4.]), array([[3., 4.]]))
    """

    counts: Floats
    centres: Matrix
    scales: Matrix
    products: Matrix

    @classmethod
    def of(cls, columns: Sequence[Samples]) -> Moments:
        """From columns that are laid out alike."""
        centres = np.array([np.where(c.sizes > 0, c.means, 0.0) for c in columns]).T.copy()
        scales = np.array([np.minimum(c.sds, 1e308) for c in columns]).T.copy()
        values = [column.segments()[0] for column in columns]
        products = comoments.mean_products(values, columns[0].segments()[1], centres, scales)
        return cls(columns[0].sizes, centres, scales, products)

    @classmethod
    def of_arrays(cls, *columns: ArrayLike) -> Moments:
        """From one group's finite columns."""
        return cls.of([Samples.of_vector(np.asarray(column, np.float64)) for column in columns])

    @property
    def means(self) -> Matrix:
        """Each group's mean of each column."""
        return self.centres + self.scales * self.products[:, 1 : 1 + self.centres.shape[1]]

    @classmethod
    def stacked(cls, parts: Sequence[Moments]) -> Moments:
        """The groups of all the `parts`, one after another."""
        return cls(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))

    def __getitem__(self, groups: Any) -> Moments:
        return Moments(*(array[groups] for array in vars(self).values()))

    def __add__(self, other: Moments) -> Moments:
        return Moments.stacked([self, other]).merged(2)

    def merged(self, parts: int) -> Moments:
        """The moments of the same group's rows in so many `stacked` parts (Pébay 2008)."""
        if parts == 1:
            return self
        counts, centres, scales = (
            a.reshape(parts, -1, *a.shape[1:]) for a in (self.counts, self.centres, self.scales)
        )
        shares = (counts / np.maximum(counts.sum(axis=0), 1))[..., None]
        # An empty part has no centre, and must not stretch the scale.
        anchors = np.take_along_axis(centres, shares.argmax(axis=0)[None], 0)[0]
        half_gaps = np.where(shares > 0, centres / 2 - anchors / 2, 0)
        half_shift = (shares * half_gaps).sum(axis=0)
        centres = anchors + half_shift + half_shift
        scales = np.maximum(scales, abs(half_gaps)).max(axis=0)
        products = self.about(np.tile(centres, (parts, 1)), np.tile(scales, (parts, 1))).products
        products = (shares * products.reshape(parts, len(centres), -1)).sum(axis=0)
        return Moments(counts.sum(axis=0), centres, scales, products)

    def covariances(self) -> Any:
        """Each group's matrix of mean products about the means, in units of its `scales`."""
        k = self.centres.shape[1]
        offsets = self.products[:, 1 : 1 + k]
        return self.products[:, comoments.pairs(k)] - offsets[:, :, None] * offsets[:, None, :]

    def about(self, centres: Matrix, scales: Matrix) -> Moments:
        """The same moments, about other centres. A scale of 0 says that a column is constant."""
        units = np.where((scales > 0) & (self.counts > 0)[:, None], scales, np.inf)
        shifts = (self.centres / 2 - centres / 2) / units * 2
        products = comoments.transformed(self.products, self.scales / units, shifts)
        return Moments(self.counts, centres, scales, products)

    def combine(self, coefficients: ArrayLike, strict: bool = True) -> MatrixOut:
        """The summary, as in `Samples`, of ``Σ coefficient × column`` in each group.

        A combination that cancels is refused or, unless `strict`, counts as constant.
        """
        weights = np.asarray(coefficients, np.float64) * self.scales
        summary = np.empty((ROWS, self.counts.size))
        powers, counts = comoments.exponents(weights.shape[1])
        comoments.summarise(self.counts, self.products, weights, powers, counts, summary)
        summary[MEAN] += np.where(self.counts > 0, np.vecdot(self.centres, coefficients), np.nan)
        if (
            weights.shape[1] > 1
            and (cancels := summary[SD] < _CANCELLATION * abs(weights).sum(axis=1)).any()
        ):
            if strict:
                raise ValueError(
                    "The columns are so nearly collinear that their moments cannot give the spread "
                    "of this combination. Pass the rows themselves, or leave a column out."
                )
            summary[SD : KURTOSIS + 1, cancels] = 0
        return summary
