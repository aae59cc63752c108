"""What a study draws its samples from, and the true value that their intervals should hold."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from robustci.runtime import checks
from robustci.runtime.arrays import as_floats, finite_sample
from robustci.runtime.labels import require_same_index
from robustci.runtime.populations import Population, as_population, frozen_law, is_distribution
from robustci.statistics import MEAN, Statistic, as_statistic


@dataclass(frozen=True)
class Sampler(checks.Parameters):
    """A population for `coverage_study` whose samples your own function draws.

    Parameters
    ----------
    draw : function
        ``draw(rng, n)`` takes a NumPy Generator and a size. It returns a sample, or a dict of it as
        ``"x"`` and of other keywords of `statistic_ci`, such as ``"weights"`` or ``"unit"``.
    truth : float
        The statistic's value in the population.

    Examples
    --------
    >>> import numpy as np, robustci as rci
    >>> def visits(rng, n):
    ...     person = np.arange(5 * n) // 5
    ...     return {"x": rng.normal(size=n)[person] + rng.normal(size=5 * n), "unit": person}
    >>> study = rci.assert_coverage("t", rci.Sampler(visits, truth=0), n=20, replications=300)
    """

    draw: Callable[[np.random.Generator, int], Any]
    truth: float

    def __post_init__(self) -> None:
        if not callable(self.draw):
            raise checks.WrongKind(f"draw is {self.draw!r:.60}. Pass a function draw(rng, n).")
        self._set(truth=checks.number("truth", np.asarray(self.truth).item()))


@dataclass(frozen=True, eq=False)
class Windows(Population):
    """Unbroken stretches of one series."""

    def sample(self, rng: np.random.Generator, shape: tuple[int, ...]) -> Any:
        count, n = shape
        return self.source[rng.integers(self.source.size - n + 1, size=(count, 1)) + np.arange(n)]


@dataclass(frozen=True, eq=False)
class Keywords(Population):
    """Samples that are dicts of `statistic_ci`'s keywords, from a `Sampler` or paired columns."""

    serial: bool = False

    def sample(self, rng: np.random.Generator, shape: tuple[int, ...]) -> Any:
        count, n = shape
        if isinstance(self.source, Sampler):
            drawn = [self.source.draw(rng, n) for _ in range(count)]
            return [sample if isinstance(sample, dict) else {"x": sample} for sample in drawn]
        positions = (Windows if self.serial else Population)(
            np.arange(self.source[0].size), self.mean
        )
        return [{"x": tuple(c[rows] for c in self.source)} for rows in positions.sample(rng, shape)]


def as_source(
    given: Any, name: str, statistic: Any, serial: bool, largest: int
) -> tuple[Population, Any]:
    """A population whose `mean` is the true value, and the statistic, checked against it."""
    if isinstance(given, Sampler):
        return Keywords(given, np.asarray(given.truth), serial=serial), statistic
    if is_distribution(given):
        if serial:
            raise ValueError(
                f"{name} is a law, whose draws are independent. Pass a series for serial."
            )
        if (what := as_statistic(statistic)) is MEAN:
            return as_population(given, name), what
        law = frozen_law(given, name)
        return Population(law, _finite(what.true_value(law), name, what)), what
    columns = given if type(given) is tuple and given and np.ndim(given[0]) else (given,)
    require_same_index(list(columns), f"the columns of {name}")
    booleans = [as_floats(column, name)[1] for column in columns]
    values = [finite_sample(column, name).copy() for column in columns]
    if len({column.size for column in values}) > 1:
        raise ValueError(f"The columns of {name} differ in length. Pass paired columns.")
    if serial and largest > values[0].size:
        raise ValueError(
            f"{name} has {values[0].size:,} values, so no window of {largest:,}. Pass less."
        )
    what = as_statistic(statistic, booleans)
    with np.errstate(all="ignore"):
        truth = (
            as_population(given, name).mean
            if what is MEAN
            else _finite(what.population_value(*values), name, what)
        )
    if len(values) > 1:
        typed = tuple(v.astype(bool) if b else v for v, b in zip(values, booleans, strict=True))
        return Keywords(typed, truth, serial=serial), what
    return (Windows if serial else Population)(values[0], truth, booleans[0]), what


def _finite(truth: float, name: str, statistic: Statistic) -> Any:
    if not math.isfinite(truth):
        raise ValueError(f"{name} has no finite {statistic.name}. Pass a population that has one.")
    return np.asarray(truth)
