"""What a simulation draws from: a SciPy distribution, frozen or new-style, or data to resample."""

import warnings
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from robustci.runtime.arrays import as_floats, finite_sample
from robustci.runtime.checks import WrongKind


@dataclass(frozen=True, eq=False)
class Population:
    """A law with a finite mean. `mean` has the shape of the law's parameters."""

    source: Any
    mean: NDArray[np.float64] = field(repr=False)
    boolean: bool = False

    @property
    def is_data(self) -> bool:
        return isinstance(self.source, np.ndarray)

    def support(self) -> tuple[Any, Any]:
        """The least and greatest possible values."""
        return (self.source.min(), self.source.max()) if self.is_data else self.source.support()

    def sample(self, rng: np.random.Generator, shape: tuple[int, ...]) -> NDArray[np.float64]:
        """Independent draws, of shape ``shape + mean.shape``."""
        if self.is_data:
            return self.source[rng.integers(self.source.size, size=shape)]
        if hasattr(self.source, "rvs"):
            draws = self.source.rvs(size=shape + self.mean.shape, random_state=rng)
        else:
            draws = self.source.sample(shape, rng=rng)
        return np.asarray(draws, dtype=np.float64)


def is_distribution(source: Any) -> bool:
    """Whether `source` is a SciPy distribution, and not data."""
    return hasattr(source, "support") and (hasattr(source, "rvs") or hasattr(source, "icdf"))


def frozen_law(source: Any, name: str) -> Any:
    """A SciPy distribution, with all its parameters."""
    if isinstance(source, type) or getattr(source, "numargs", None):
        raise WrongKind(f"{name} is a family of laws. Give it its parameters, as in stats.t(3).")
    return source.freeze() if hasattr(source, "freeze") else source


def as_population(source: Any, name: str) -> Population:
    """Check `source`, which errors call `name`."""
    if not is_distribution(source):
        values, boolean = as_floats(source, name)
        data = finite_sample(values, name).copy()
        # A power of two changes no digit, and keeps the sum of huge values finite.
        scale = 2.0**64 if np.abs(data).max() > 1e280 else 1.0
        # Constant data must have exactly that constant for a mean.
        mean = np.clip((data / scale).mean() * scale, data.min(), data.max())
        return Population(data, np.asarray(mean), boolean)
    source = frozen_law(source, name)
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")  # The error below says more than a failed integral does.
        mean = np.asarray(source.mean(), dtype=np.float64)
        low, high = source.support()
        exists = np.isfinite(mean) & (low <= mean) & (mean <= high)
        exists = exists.all() and not _tail_too_heavy(source, mean.ndim)
    if not exists:
        raise ValueError(
            f"{name} has no finite mean, or has invalid parameters. Coverage and regret are "
            "measured against the mean, so pass a law that has one."
        )
    return Population(source, mean)


def _tail_too_heavy(law: Any, ndim: int) -> bool:
    """Whether a tail falls as x^-index with an index of 1 or less, so that there is no mean.

    SciPy's formulas give some such laws a finite one, which may even lie in the support.
    """
    with suppress(AttributeError, ArithmeticError, ValueError):  # It has no density, that far out.
        far = np.reshape([1e100, -1e100, 1e140, -1e140], (2, 2, *[1] * ndim))
        index = np.subtract(*law.logpdf(far)) / np.log(1e40) - 1
        if (index < 0).any():  # No true density falls so slowly, so ask the quantiles.
            levels = np.reshape([1e-12, 1e-8, 0.5], (3, *[1] * ndim))
            outer, inner, median = (law.ppf if hasattr(law, "ppf") else law.icdf)(levels)
            index = np.log(1e4) / np.log((outer - median) / (inner - median))
        return bool((np.abs(index) <= 1 + 1e-6).any())
    return False
