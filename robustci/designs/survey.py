"""Rows with weights, in units and in strata, or any of the three."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from robustci.bounds.jackknife import jackknife_pieces, row_pieces, set_design
from robustci.data.groups import straddling_row
from robustci.data.samples import Samples
from robustci.designs.base import Design
from robustci.runtime.compiling import Floats, Ints

_NONE = np.empty(0)


@dataclass(frozen=True, eq=False)
class Survey(Design):
    """Units that were drawn independently within strata. One unit's rows may depend on each other.

    The pieces are the jackknife's pseudo-values, with one unit left out at a time. Units and
    strata are whole numbers from 0. With no `units`, each row is one. If some of a stratum's units
    are not among the rows, `sampled` says for each row how many units its stratum has in all.
    """

    independent = False
    weights: Floats | None = None
    units: Floats | None = None
    strata: Floats | None = None
    sampled: Floats | None = None

    @property
    def name(self) -> str:
        parts = zip(self._arrays()[:3], ("weights", "units", "strata"), strict=True)
        return "rows with " + " and ".join([word for array, word in parts if array is not None])

    @property
    def whole_strata(self) -> Floats | None:
        """The strata, if their sizes are fixed. A subpopulation's share of each is random.

        What cannot allow for that ignores the strata, which errs on the wide side.
        """
        return self.strata if self.sampled is None else None

    def pieces(self, rows: Samples) -> Samples:
        values, starts = rows.segments()
        weights = _NONE if self.weights is None else self.weights
        if self.units is None and self.strata is None and weights.size:
            out, ends, n_strata = np.empty(values.size), starts, _NONE
            means = row_pieces(values, starts, rows.means, weights, out)
        else:
            arrays = (_NONE if a is None else a for a in self._arrays())
            out, ends, means, n_strata = jackknife_pieces(values, starts, rows.means, *arrays)
        pieces = Samples(out, ends)
        set_design(pieces.summary, means, n_strata, weights, starts)
        pieces.ignore_rounding(rows)
        return pieces

    def resample(self, n: int, count: int, rng: np.random.Generator) -> Sequence[Ints]:
        order, starts = self._rows_by_unit(n)
        fixed = self.whole_strata
        strata = np.zeros(starts.size - 1) if fixed is None else fixed[order[starts[:-1]]]
        _, first, stratum, sizes = np.unique(strata, True, True, True)
        drawn = first[stratum] + rng.integers(sizes[stratum], size=(count, strata.size))
        if fixed is not None:
            # Drawing a stratum's k units afresh would lose 1/k of its variance. With one draw
            # taken twice, the variance is 1 + (k - 2)/k² times what it should be.
            drawn[:, first + sizes - 1] = drawn[:, first]
        if self.units is None:
            return order[drawn]
        resamples = []
        for units in drawn:
            lengths = np.diff(starts)[units]
            offsets = np.repeat(starts[units] - (np.cumsum(lengths) - lengths), lengths)
            resamples.append(order[offsets + np.arange(offsets.size)])
        return resamples

    def of_resample(self, rows: Ints) -> Design:
        """A unit that was drawn twice counts as two."""
        arrays = self.weights, self.units, self.whole_strata
        weights, units, strata = (a if a is None else a[rows] for a in arrays)
        if units is not None:
            begins = (np.diff(units, prepend=-1) != 0) | (np.diff(rows, prepend=0) <= 0)
            units = np.cumsum(begins) - 1.0
        return Survey(weights, units, strata)

    def followed_by(self, other: Survey) -> Survey:
        """The design of two samples' rows as one sample, where they have units in common."""
        parts = ((s.weights, s.units, s.whole_strata) for s in (self, other))
        weights, units, strata = (
            None if a is None or b is None else np.append(a, b) for a, b in zip(*parts, strict=True)
        )
        nested = strata is not None and straddling_row(units, strata) is None
        return Survey(weights, units, strata if nested else None)

    def blocks(self, n: int, most: int, rng: np.random.Generator) -> Ints:
        if self.units is None:
            return super().blocks(n, most, rng)
        present, units = np.unique(self.units, return_inverse=True)
        return super().blocks(present.size, most, rng)[units]

    def rearranged(self, arrange: Callable[[Floats], Floats]) -> Design:
        return Survey(*(array if array is None else arrange(array) for array in self._arrays()))

    def why_no_spread(self, rows: Samples) -> str:
        count = int(self.pieces(rows).sizes[0])
        within = " within strata" * (self.strata is not None)
        if count == 1:
            return "There is one unit, which says nothing of the spread. Gather more units."
        return (
            f"There are {count:,} units, and their means do not differ{within}. Gather more units."
        )

    def _arrays(self) -> tuple[Floats | None, ...]:
        return self.weights, self.units, self.strata, self.sampled

    def _rows_by_unit(self, n: int) -> tuple[Ints, Ints]:
        """The rows in order of stratum and unit, and where each unit starts among them."""
        units = np.arange(n) if self.units is None else self.units
        order = np.lexsort([units] if self.whole_strata is None else [units, self.whole_strata])
        return order, np.flatnonzero(np.diff(units[order], prepend=-1, append=-1))
