"""What a bootstrap interval is made from, and the two fast ways to get it for a mean."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np

from robustci.bounds.moments import moments, standardise
from robustci.data.samples import Samples
from robustci.methods.observations import Query
from robustci.resampling.bootstrap import resample, tie_tolerance
from robustci.resampling.convolution import SumLaw, sum_law
from robustci.resampling.rank import extremes, mc_rank
from robustci.runtime.compiling import Floats


class Replicates(ABC):
    """A statistic's values on resamples: ``estimate + scale * deviations``, or NaN if undefined."""

    estimate: float
    scale: float
    deviations: Floats
    #: Deviations up to this size are rounding.
    tie: float
    #: For a studentised bootstrap, each resample's standard error and the sample's, over `scale`.
    errors: Floats
    error: float
    #: For any statistic but the plain mean, the pieces of its jackknife.
    jackknife: Samples

    def at(self, deviations: Any) -> Any:
        return self.estimate + self.scale * deviations

    def ends(self, lower_error: float, upper_error: float) -> tuple[float, float]:
        """The draws that have those shares below and above them, or else the most extreme."""
        ranks = (max(1, mc_rank(e, self.deviations.size)) for e in (lower_error, upper_error))
        low, high = extremes(self.deviations, *ranks)
        return self.at(low), self.at(high)

    def share_below(self) -> float:
        """The share of the draws below the estimate, never 0 or 1. A tie counts as half."""
        draws, tie = self.deviations, self.tie
        below = int(np.count_nonzero(draws < -tie) + np.count_nonzero(draws <= tie)) / 2
        return min(max(below, 0.25), draws.size - 0.25) / draws.size

    @abstractmethod
    def acceleration(self) -> float:
        """Efron's (1987): the skewness of the influence values, over ``6 √n``."""


class Standardised(NamedTuple):
    """Independent values, as ``mean + scale * z``."""

    z: Floats
    mean: float
    scale: float


class OfMean(Replicates):
    """What the two ways share."""

    def __init__(self, sample: Standardised) -> None:
        self.z, self.estimate, self.scale = sample
        self.tie = tie_tolerance(self.estimate, self.scale)

    def acceleration(self) -> float:
        return moments(self.z)[2] / (6 * math.sqrt(self.z.size))


class DrawnMeans(OfMean):
    """The means of `count` resamples."""

    def __init__(self, sample: Standardised, query: Query, count: int, studentised: bool) -> None:
        super().__init__(sample)
        means, squares = resample(
            self.z, count, query.key, squares=studentised, workers=query.workers
        )
        self.deviations = means
        if studentised:  # A constant resample has no standard error, however it rounds.
            variances = squares - means * means
            self.errors = np.sqrt(np.where(variances > 1e-12 * squares, variances, 0))
            self.error = math.sqrt(1 - 1 / self.z.size)


class ConvolvedMeans(OfMean):
    """What endless resamples would give, from the `law` of their sum, down to `least_error`."""

    def __init__(self, sample: Standardised, law: SumLaw, least_error: float) -> None:
        super().__init__(sample)
        self.law, self.least_error = law, least_error

    def ends(self, lower_error: float, upper_error: float) -> tuple[float, float]:
        shares = np.clip([lower_error, 1 - upper_error], self.least_error, 1 - self.least_error)
        low, high = (self.at(self.law.quantile(share) / self.z.size) for share in shares)
        return low, high

    def share_below(self) -> float:
        tie = self.tie * self.z.size
        return (self.law.share_below(-tie) + self.law.share_below(tie)) / 2


def mean_replicates(
    x: Floats, query: Query, count: int, studentised: bool, may_convolve: bool = False
) -> Replicates:
    """`count` resampled means of `x` or, if that is allowed and faster, their exact law."""
    sample = Standardised(*standardise(x))
    if may_convolve:
        least_error = max(min(query.alpha**2, 1e-4), 1e-10)  # BCa may move far into the tail.
        rounding = tie_tolerance(sample.mean, sample.scale) + 2.0**-50 * math.sqrt(x.size)
        if (law := sum_law(sample.z, rounding, least_error, count)) is not None:
            return ConvolvedMeans(sample, law, least_error)
    return DrawnMeans(sample, query, count, studentised)
