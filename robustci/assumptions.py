"""What is known of the data before seeing it, and what follows from that."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

from robustci.runtime import checks


@dataclass(frozen=True)
class Assumption(checks.Parameters):
    """A fact about the law of the data. Several go in a tuple."""


@dataclass(frozen=True)
class Bounded(Assumption):
    """Every value lies from `low` to `high`. Either limit may be left out.

    Examples
    --------
    >>> Bounded(low=0)
    Bounded(0, inf)
    """

    low: float = -math.inf
    high: float = math.inf

    def __post_init__(self) -> None:
        self._set(low=checks.number("low", self.low), high=checks.number("high", self.high))
        if not self.low < self.high:
            raise ValueError(f"{self} leaves no range. Pass a low limit below the high one.")

    def __repr__(self) -> str:
        return f"Bounded({repr(self.low).removesuffix('.0')}, {repr(self.high).removesuffix('.0')})"


@dataclass(frozen=True)
class Symmetric(Assumption):
    """The law is symmetric about its mean."""


@dataclass(frozen=True)
class SubGaussian(Assumption):
    """``E exp(λ(X - μ)) ≤ exp(λ²σ²/2)`` for every ``λ``, as for a normal law with that `sigma`."""

    sigma: float

    def __post_init__(self) -> None:
        self._set(sigma=checks.positive("sigma", self.sigma))


@dataclass(frozen=True)
class SubWeibull(Assumption):
    """``E exp((|X - μ|/scale)^shape) ≤ 2``.

    Shape 1 is an exponential tail, 2 a normal one, and less than 1 a heavier one.
    `robustci.bounds.subweibull_norm` gives the scale of a known law.
    """

    shape: float
    scale: float

    def __post_init__(self) -> None:
        self._set(shape=checks.positive("shape", self.shape))
        self._set(scale=checks.positive("scale", self.scale))


@dataclass(frozen=True)
class FiniteMoment(Assumption):
    """``E|X - μ|^order ≤ bound``, or ``E|X|^order ≤ bound`` if not `central`.

    ``FiniteMoment(2, v)`` says that the variance is at most ``v``.
    """

    order: float
    bound: float
    central: bool = True

    def __post_init__(self) -> None:
        self._set(order=checks.positive("order", self.order))
        self._set(bound=checks.positive("bound", self.bound))
        if self.order <= 1:
            raise ValueError(
                f"order is {self.order:g}, which does not bound the error of a mean. "
                "Pass an order above 1."
            )
        checks.flag("central", self.central)


@dataclass(frozen=True)
class TruncatedNonPositive(Assumption):
    """``E[X 1{|X| > M}] ≤ 0`` for every ``M ≥ 0``: the tail pulls the mean down."""


@dataclass(frozen=True)
class TruncatedNonNegative(Assumption):
    """``E[X 1{|X| > M}] ≥ 0`` for every ``M ≥ 0``, as for all non-negative data."""


Assume: TypeAlias = Assumption | Sequence[Assumption] | None


@dataclass(frozen=True)
class Moment:
    """``(E|·|^order)^(1/order) ≤ norm``, with an order of at most 2.

    The norm is in the units of the data, so it does not overflow where the bound would.
    """

    order: float
    norm: float


@dataclass(frozen=True)
class Facts:
    """All that follows from some assumptions. Each field holds the strongest form known."""

    low: float = -math.inf
    high: float = math.inf
    symmetric: bool = False
    sigma: float = math.inf
    weibull: tuple[SubWeibull, ...] = ()
    central: tuple[Moment, ...] = ()
    raw: tuple[Moment, ...] = ()
    tail_down: bool = False
    tail_up: bool = False

    @property
    def span(self) -> float:
        return self.high - self.low

    @property
    def least_ratio(self) -> float:
        """What a ratio of two means cannot fall below."""
        return 0.0 if self.low >= 0 or self.high <= 0 else -math.inf


def as_tuple(assume: Assume) -> tuple[Assumption, ...]:
    """The `assume` argument, checked, as a tuple."""
    if assume is None:
        return ()
    items = tuple(assume) if isinstance(assume, tuple | list) else (assume,)
    for item in items:
        if isinstance(item, type) and issubclass(item, Assumption):
            raise checks.WrongKind(
                f"assume holds the class {item.__name__}. Call it: {item.__name__}()."
            )
        if not isinstance(item, Assumption):
            raise checks.WrongKind(
                f"assume holds {item!r}. Pass an assumption, such as Bounded(0, 1), or a tuple "
                "of them."
            )
    return items


@functools.lru_cache(maxsize=256)
def deduce(stated: tuple[Assumption, ...]) -> Facts:
    """Close the `stated` assumptions under implication."""
    low = max((a.low for a in stated if isinstance(a, Bounded)), default=-math.inf)
    high = min((a.high for a in stated if isinstance(a, Bounded)), default=math.inf)
    if low >= high:
        raise ValueError(f"The limits in {stated} leave no range. State limits that overlap.")
    # Hoeffding's lemma.
    sigma = min([high / 2 - low / 2, *(a.sigma for a in stated if isinstance(a, SubGaussian))])
    weibull = [a for a in stated if isinstance(a, SubWeibull)]
    if (scale := (high - low) / math.sqrt(math.log(2))) < math.inf:
        weibull.append(SubWeibull(2, scale))

    # Above order 2, Jensen's inequality gives order 2 with the same norm.
    moments = [a for a in stated if isinstance(a, FiniteMoment)]
    norms = [(a.central, Moment(min(a.order, 2), a.bound ** (1 / a.order))) for a in moments]
    raw = [moment for is_central, moment in norms if not is_central]
    central = [moment for is_central, moment in norms if is_central]
    if (size := max(-low, high)) < math.inf:
        raw.append(Moment(2, size))
    central += [Moment(m.order, m.norm if m.order == 2 else 2 * m.norm) for m in raw]
    for a in stated:
        if isinstance(a, SubWeibull) and a.shape > 0.01:  # Below that the bound overflows.
            # P(|Z| > r) ≤ 2 exp(-r^β) integrates to E Z² ≤ 2 Γ(1 + 2/β).
            central.append(Moment(2, a.scale * 2**0.5 * math.exp(math.lgamma(1 + 2 / a.shape) / 2)))
    if sigma < math.inf:
        central.append(Moment(2, sigma))
    return Facts(
        low=low,
        high=high,
        symmetric=Symmetric() in stated,
        sigma=sigma,
        weibull=tuple(weibull),
        central=tuple(central),
        raw=tuple(raw),
        tail_down=high <= 0 or TruncatedNonPositive() in stated,
        tail_up=low >= 0 or TruncatedNonNegative() in stated,
    )
