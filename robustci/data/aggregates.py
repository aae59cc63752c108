"""Samples of which only the moments are at hand."""

from __future__ import annotations

from typing import Any

import numpy as np

from robustci.bounds.moments import MEAN, SIZE
from robustci.bounds.skew import is_handful
from robustci.data.samples import Samples
from robustci.runtime.compiling import Bools, Floats, MatrixOut


class Aggregates(Samples):
    """A `summary`, and what else is known of each sample's values.

    That is whether they may have `both_signs`, how many are `not_zero`, and whether they are
    `boolean`.
    """

    __slots__ = ("boolean", "both_signs", "not_zero")

    def __init__(
        self,
        summary: MatrixOut,
        both_signs: Any = True,
        not_zero: Any = None,
        boolean: bool = False,
    ) -> None:
        self.summary, self.finite, self.counts = np.ascontiguousarray(summary), True, None
        self.both_signs, self.boolean = np.full(len(self), both_signs), boolean
        self.not_zero = summary[SIZE] if not_zero is None else not_zero
        self.starts = np.zeros(len(self) + 1, np.int64)

    @property
    def values(self) -> Floats:  # type: ignore[override]
        raise ValueError(
            "This needs the values themselves, and only their moments are at hand. Pass them, "
            "or bound a mean by skew-adjusted, t, empirical-bernstein, hoeffding or sub-weibull."
        )

    def distinct(self, index: int) -> tuple[Floats, Floats | None]:
        if (ones := self.at_limits(0, 1)) is None:
            return super().distinct(index)
        counts = np.array([self.sizes[index] - ones[index], ones[index]])
        return np.array([0.0, 1.0])[counts > 0], counts[counts > 0]

    def take(self, index: int) -> Samples:
        part = slice(index, index + 1)
        known = self.both_signs[part], self.not_zero[part], self.boolean
        return Aggregates(self.summary[:, part], *known)

    def copy(self) -> Samples:
        return self

    def mixed_signs(self) -> Any:
        return self.both_signs

    def at_limits(self, low: float, high: float) -> Floats | None:
        if self.boolean and (low, high) == (0, 1):
            return np.rint(np.nan_to_num(self.summary[MEAN]) * self.sizes)
        return None

    def handfuls(self) -> Bools:
        return is_handful(self.not_zero, self.sizes)
