"""From the weights and the rewards to the two ends, at any level."""

import functools
import math

import numpy as np

from robustci.api.mean_ci import mean_ci
from robustci.assumptions import Facts
from robustci.bounds.looks import look_errors
from robustci.runtime.compiling import Floats
from robustci_bandits.importance.betting import Bets
from robustci_bandits.importance.estimators import (
    clipping_shifts,
    imagined_shifts,
    terms_of,
    typical_extremes,
)
from robustci_bandits.importance.weights import Outcomes, Weights, clipped_share, doubt
from robustci_bandits.importance.worst_case import gains

_REMEDY = "Pass assume=Bounded(low, high)."


class Evaluation:
    """The estimate of one target's value, or of the difference of two.

    A subclass writes `lower_end`, for the rewards times a `sign` of 1 or -1.
    """

    def __init__(
        self, log: Outcomes, targets: list[Weights], estimator: str, facts: Facts, sequential: bool
    ) -> None:
        self.log, self.targets, self.sequential = log, targets, sequential
        self.paired = len(targets) == 2
        awaited = np.isnan(log.rewards)
        came = ~awaited if awaited.any() else slice(None)
        self.seen = log.rewards[came]
        self.terms = [terms_of(t, log, estimator, came) for t in targets if self.seen.size]
        self.values = self.terms[0].values if self.terms else np.array([np.nan])
        if self.paired and self.terms:
            self.values = self.values - self.terms[1].values
        self.estimate = float(self.values.mean())
        #: The least and the greatest reward that there can be.
        self.limits = facts.low, facts.high
        self.doubt, self.reason = max(map(doubt, targets), key=lambda found: found[0])
        self.unlogged = [target.unlogged for target in targets if target.unlogged]
        if self.unlogged:
            self.doubt, self.reason = 1.0, self.unlogged[-1]
        self.prepare()

    def prepare(self) -> None:
        """Do the work that every level shares."""

    def lower_end(self, sign: int, alpha: float) -> float:
        raise NotImplementedError

    def possible(self) -> tuple[float, float]:
        """What the limits alone say."""
        low, high = self.limits
        return (low - high, high - low) if self.paired else (low, high)

    def ends(self, alpha: float, lower: bool, upper: bool) -> tuple[float, float]:
        least, most = self.possible()
        low = self.lower_end(1, alpha) if lower else least
        high = -self.lower_end(-1, alpha) if upper else most
        return float(min(max(low, least), most)), float(max(min(high, most), least))


class Guaranteed(Evaluation):
    """By betting on the worst case. The estimator plays no part."""

    def prepare(self) -> None:
        self.bets: dict[int, tuple[Bets, float, float]] = {}
        if not self.reason and (awaited := self.log.rewards.size - self.seen.size):
            self.reason = f"{awaited:,} awaited rewards count as the worst for each end."

    def lower_end(self, sign: int, alpha: float) -> float:
        if sign not in self.bets:
            if (found := gains(self.targets, self.log, sign, self.limits)) is None:
                return -math.inf
            self.bets[sign] = Bets(found.values, self.sequential), found.origin, found.unit
        bets, origin, unit = self.bets[sign]
        drifts = self.paired or self.targets[0].logged
        return origin + unit * (bets.drifting_bound(alpha) if drifts else bets.bound(alpha))

    def ends(self, alpha: float, lower: bool, upper: bool) -> tuple[float, float]:
        low, high = super().ends(alpha, lower, upper)
        if low <= high:
            return low, high
        self.reason = self.reason or "The bounds crossed. Check the logged probabilities."
        return self.possible()


class Asymptotic(Evaluation):
    """The estimator's own interval, moved out to the worst case as far as the weights are doubted.

    If that is less, it moves out by what the clipped share of the target's play could change. The
    worst case takes the stated limits of the rewards, or else the range that was seen.
    """

    def prepare(self) -> None:
        seen, stated = self.seen, self.limits
        if seen.size and ((seen == 0) | (seen == 1)).all():  # A proportion, as in `mean_ci`.
            self.range = self.extremes = max(stated[0], 0.0), min(stated[1], 1.0)
            self.limits = self._stated_or(self.range)
        elif seen.size and (least := seen.min()) < (most := seen.max()):
            self.range, self.extremes = (least, most), typical_extremes(seen)
        else:
            self.range = self.extremes = -math.inf, math.inf
            self.reason = self.reason or f"No two rewards differ. Log more rows. {_REMEDY}"
        awaited = seen.size < self.log.rewards.size
        if awaited:
            self.doubt = 1.0
            self.reason = self.reason or "Awaited rewards count as the worst for each end."
        # What was seen says nothing of an arm that was not, or of a reward that is late.
        self.range = self.limits if self.unlogged or awaited else self._stated_or(self.range)
        if self.doubt and self.reason and self.range != self.limits:
            self.reason += " Rewards are taken to lie in the range seen."
        elif self.doubt and self.reason and math.isinf(self.range[1] - self.range[0]):
            self.reason = f"{self.reason.removesuffix(_REMEDY).rstrip()} {_REMEDY}"
        self.distance = 1.0 if self.log.distances is None else self.log.distances.max()

    @functools.cached_property
    def shifts(self) -> list[tuple[float, float]]:
        """For the low end and the high: the imagined row's shift, and the clipped share's."""
        chances = self.log.probabilities
        shares = [0.0 if t.logged else clipped_share(t.values, chances) for t in self.targets]
        shares = [min(share, self.distance) for share in shares]
        imagined = imagined_shifts(self.terms, self.extremes, self.distance)
        return list(zip(imagined, clipping_shifts(self.terms, shares, self.extremes), strict=True))

    def lower_end(self, sign: int, alpha: float) -> float:
        if math.isinf(self.extremes[0]) or math.isnan(self.estimate):
            self.reason = self.reason or "The target plays none of the rewarded rows. Log more."
            return -math.inf
        if self.sequential:
            alpha = max(look_errors(alpha, np.array([float(self.seen.size)]), 0.0)[0], 1e-12)
        if self.distance < 1e-12:  # The two policies are the same.
            return min(sign * self.estimate, 0.0)
        imagined, clipped = self.shifts[sign < 0]
        end = _lower_bound(sign, self.values, self.estimate + imagined, alpha)
        allowance = abs(clipped)
        if self.doubt and end > -math.inf:
            allowance = max(allowance, self.doubt * (end - self._worst_case(sign, alpha)))
        return end - allowance

    def _worst_case(self, sign: int, alpha: float) -> float:
        """Weights that are too heavy make the two bounds cross, so this is the lower of them."""
        ends = []
        for side in (sign, -sign):
            found, end = gains(self.targets, self.log, side, self.range), -math.inf
            if found is not None:
                end = found.origin + found.unit * max(_lower_bound(1, found.values, 0, alpha), 0.0)
            ends.append(end)
        return min(ends[0], -ends[1])

    def _stated_or(self, other: tuple[float, float]) -> tuple[float, float]:
        low, high = (a if math.isfinite(a) else b for a, b in zip(self.limits, other, strict=True))
        return low, high


def _lower_bound(sign: int, values: Floats, imagined: float, alpha: float) -> float:
    """The skew-adjusted bound on the mean of `values` and one more, all times `sign`."""
    sample = np.append(values, imagined)
    sample *= sign
    return mean_ci(sample, confidence_level=1 - alpha, alternative="greater").low
