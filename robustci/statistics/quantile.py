"""A quantile."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from robustci.assumptions import Facts
from robustci.bounds.ranks import order_statistics
from robustci.data.samples import Samples
from robustci.runtime import checks
from robustci.runtime.compiling import Floats
from robustci.statistics.base import Statistic, sort_with


@dataclass(frozen=True)
class Quantile(Statistic):
    """The least value with at least a share `q` at or below it: NumPy's ``inverted_cdf``."""

    takes_weights = vectorised = has_unit = True
    q: float = 0.5

    def __post_init__(self) -> None:
        self._set(q=checks.probability("q", self.q))

    @property
    def name(self) -> str:
        return "median" if self.q == 0.5 else f"p{100 * self.q:.10g}"

    def rank(self, n: int) -> int:
        """Which smallest of `n` values it is."""
        return min(max(math.ceil(n * self.q), 1), n)

    def value(self, x: Any, weights: Any = None) -> Any:
        if weights is None or not np.ptp(weights):  # Equal weights must not round another way.
            place = self.rank(x.shape[-1]) - 1
            return np.partition(x, place)[..., place]
        ordered, masses = sort_with(x, weights)
        # A share that falls short of q by the rounding of its sum still reaches it.
        below = (np.cumsum(masses, -1)[..., :-1] < self.q * (1 - 1e-12)).sum(-1, keepdims=True)
        return np.take_along_axis(ordered, below, -1)[..., 0]

    def estimates(self, columns: Sequence[Samples], weights: Floats | None = None) -> Floats:
        rows = columns[0]
        if rows.counts is None:
            return super().estimates(columns, weights)
        ranks = (self.rank(int(n)) for n in rows.sizes)
        return np.array([order_statistics(*rows.distinct(j), [r])[0] for j, r in enumerate(ranks)])

    def limits(self, facts: Facts) -> tuple[float, float]:
        return facts.low, facts.high

    def true_value(self, law: Any) -> float:
        return float(law.ppf(self.q) if hasattr(law, "ppf") else law.icdf(self.q))
