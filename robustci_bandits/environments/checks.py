"""Whether a law meets the assumptions of Genalti et al. (2023).

Data stand for the law that resamples them, as in `Arms`. They say nothing certain of the law that
they came from, whose tail they have not seen.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from robustci.bounds.orlicz import gauss_cells, nodes_of
from robustci.runtime import checks
from robustci.runtime.populations import Population, as_population
from robustci_bandits.policies.tally import Reals

#: The chance, on each side, beyond which a continuous law's thresholds are not tried.
_FAR = 1e-12


@dataclass(frozen=True)
class TailCheck:
    """Whether ``E[X 1{|X| > M}] ≤ 0`` for every ``M``. It is true or false as `holds` is.

    Attributes
    ----------
    holds : bool
    threshold, excess : float
        If it fails, the ``M`` at which that expectation is greatest, and its value. Else NaN and 0.
    """

    holds: bool
    threshold: float
    excess: float

    def __bool__(self) -> bool:
        return self.holds


def check_truncated_non_positive(law: Any) -> TailCheck:
    """Check that ``E[X 1{|X| > M}] ≤ 0`` for every ``M ≥ 0``, as `AdaRUCB` asks of the best arm.

    For data and discrete laws every threshold is tried. For a continuous law, a grid is tried out
    to the quantiles at 1e-12, and the two tails count as level if they agree to six digits.

    Parameters
    ----------
    law : SciPy distribution or array_like

    References
    ----------
    Genalti et al. (2023), Assumption 1.

    Examples
    --------
    >>> from scipy import stats
    >>> bool(check_truncated_non_positive(stats.t(1.5, loc=-1)))
    True
    >>> check_truncated_non_positive([-2, -2, -2, 4])
    TailCheck(holds=False, threshold=2.0, excess=1.0)
    """
    population = _one_law(law)
    with np.errstate(all="ignore"):
        discrete = population.is_data or _has_atoms(population.source)
        thresholds, up, down = (_atom_moments if discrete else _density_moments)(population)
    up, down = (np.cumsum(side[::-1])[::-1][: thresholds.size] for side in (up, down))
    excess = np.where(up - down > (1e-12 if discrete else 1e-6) * (up + down), up - down, 0.0)
    if not excess.any():
        return TailCheck(True, math.nan, 0.0)
    return TailCheck(False, float(thresholds[excess.argmax()]), float(excess.max()))


def absolute_moment(law: Any, order: float, *, central: bool = False) -> float:
    """``E|X|^order``, the papers' ``u``, or ``E|X - μ|^order`` if `central`. It may be infinite.

    The largest over the arms is the `bound` for `RobustUCB` and for `theory`. It comes from
    quadrature, with a tail that falls as a power extended to infinity.

    Parameters
    ----------
    law : SciPy distribution or array_like
    order : float
    central : bool

    References
    ----------
    Genalti et al. (2023), equation 2.

    Examples
    --------
    >>> from scipy import stats
    >>> round(absolute_moment(stats.pareto(2), order=1.5), 4)
    4.0
    >>> absolute_moment(stats.pareto(2), order=2)
    inf
    """
    order, population = checks.positive("order", order), _one_law(law)
    central = checks.flag("central", central)
    with np.errstate(all="ignore"):
        points, log_masses = nodes_of(population)
        sizes = np.abs(points - population.mean if central else points)
        kept = np.isfinite(log_masses) & np.isfinite(sizes)
        sizes, log_masses = sizes[kept], log_masses[kept]
        terms = np.exp(order * np.log(sizes) + log_masses)
        total = float(terms.sum())
        if total in (0, math.inf) or np.isfinite(population.support()).all():
            return total
        # Under a power tail, bands of equal width on a log scale add a geometric series.
        step = (np.exp(log_masses) @ sizes / sizes.max()) ** 0.2
        edge = sizes.max() * step
        last = terms[sizes > edge].sum()
        before = terms[(sizes > edge * step) & (sizes <= edge)].sum()
    if last <= 1e-12 * total:
        return total
    return float(total + last * last / (before - last)) if last < 0.99 * before else math.inf


def _one_law(law: Any) -> Population:
    population = as_population(law, "law")
    if population.mean.ndim:
        raise ValueError(f"law has parameters of shape {population.mean.shape}. Pass one law.")
    return population


def _has_atoms(law: Any) -> bool:
    return hasattr(law, "pmf") and law.pmf(law.median()) > 0


def _atom_moments(population: Population) -> tuple[Reals, Reals, Reals]:
    """Thresholds, and ``E|X|`` over the positive and negative values from each to the next."""
    points, log_masses = nodes_of(population)
    sizes, cell = np.unique(np.abs(points), return_inverse=True)
    moments = points * np.nan_to_num(np.exp(log_masses))  # Some laws give NaN far out.
    up, down = np.zeros((2, sizes.size))
    np.add.at(up, cell, np.maximum(moments, 0))
    np.add.at(down, cell, np.maximum(-moments, 0))
    return np.append(0, sizes[:-1]), up, down


def _density_moments(population: Population) -> tuple[Reals, Reals, Reals]:
    """As `_atom_moments`, with further cells for the far tails. Both sides share their cells."""
    law = population.source
    tail = np.append(np.geomspace(_FAR, 0.01, 200), np.linspace(0.01, 0.5, 200))
    quantiles = (law.ppf if hasattr(law, "ppf") else law.icdf)(np.append(tail, 1 - tail))
    edges = np.unique(np.abs([0, *quantiles, *law.support()]))
    edges = edges[np.isfinite(edges)]
    beyond = edges[-1] + np.ptp(quantiles) * np.geomspace(1e-4, 1e100, 1500)
    points, widths = gauss_cells(np.append(edges, beyond))
    cells = edges.size + beyond.size - 1
    up, down = (np.nan_to_num(law.pdf(sign * points) * widths, posinf=0) for sign in (1, -1))
    if abs(up.sum() + down.sum() - 1) > 1e-5:
        raise ValueError(
            f"The density of law integrates to {up.sum() + down.sum():g}: it is too sharp for this "
            "check. Pass a large sample from it."
        )
    up, down = ((points * side).reshape(cells, -1).sum(axis=1) for side in (up, down))
    return edges, up, down
