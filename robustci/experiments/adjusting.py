"""From each group's moments to its metric: linearised, and adjusted for covariates and strata.

The columns are the outcome, the denominator of a ratio, and the covariates. Within each group the
linearised metric is regressed on covariates that are centred over all groups (Lin 2013). Each
stratum counts by its share of all groups' units. Those means and shares are estimates too, which
matters where the effect varies with them: see `Adjusted`.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from robustci.bounds.moments import FREEDOM, KURTOSIS, MEAN, SD, SIZE, SKEWNESS
from robustci.data.moments import Moments
from robustci.experiments.regression import regress
from robustci.runtime.compiling import Floats, Matrix, MatrixOut
from robustci.statistics import Ratio


class Columns(NamedTuple):
    """What the columns of the moments mean.

    The outcome is ``outcome @ columns``. That is the first column, unless the others predict it so
    well that its residuals were stored in its place.
    """

    outcome: Floats
    ratio: bool

    def linearise(self, means: Matrix) -> tuple[Floats, Matrix]:
        """For each row of `means`, the metric, and its derivative by each column's mean."""
        tops, gradient = means @ self.outcome, np.tile(self.outcome, (len(means), 1))
        if not self.ratio:
            return tops, gradient
        slopes = Ratio().gradient(np.column_stack([tops, means[:, 1]]))
        gradient *= slopes[:, :1]
        gradient[:, 1] += slopes[:, 1]
        finite = np.isfinite(gradient).all(axis=1, keepdims=True)
        return tops / means[:, 1], np.where(finite, gradient, 0)


class Adjusted(NamedTuple):
    """The groups after adjustment, with the spread of their residuals in `summary`.

    Let ``m(X)`` be what a group's strata and slopes predict for a unit. Beside the residuals'
    variance, ``μg - r μc`` has ``Var(mg(X) - r mc(X)) / N``, because the ``N`` units' covariates
    are a sample. That term is the squared distance between two rows of `predictions`, less the
    part that is only the `noise` of the strata's means. A group that took the slopes of all has
    residuals that still vary with ``X``, which adds twice a covariance, from `unexplained`.
    """

    summary: Matrix
    predictions: Matrix
    unexplained: Matrix
    noise: Floats

    def against(self, base: int, ratio: bool) -> MatrixOut:
        """The summary with that term in each group's spread, for differences or for ratios."""
        summary = self.summary.copy()
        with np.errstate(all="ignore"):
            r = summary[MEAN] / summary[MEAN, base] if ratio else np.ones(self.noise.size)
            gaps, left = (
                (part - r[:, None] * part[base]) / summary[SD, :, None]
                for part in (self.predictions, self.unexplained)
            )
            noise = np.hypot(self.noise, r * self.noise[base]) / summary[SD]
            growth = summary[SIZE] * (np.vecdot(gaps, gaps + 2 * left) - noise**2)
        summary[SD] *= np.sqrt(1 + np.where(np.isfinite(growth), growth, 0).clip(0))
        return summary


def unadjusted(groups: Moments, columns: Columns) -> MatrixOut:
    """The summary of each group's linearised metric."""
    estimates, gradient = columns.linearise(groups.means)
    summary = _spread(groups, gradient, groups.means)
    summary[MEAN] = np.where(groups.counts > 0, estimates, np.nan)
    return summary


def adjusted(
    cells: Moments, n_strata: int, columns: Columns, raw: Matrix, covariates: bool = True
) -> Adjusted:
    """The same after adjustment, from the strata of each group in turn, and its `raw` summary.

    A group with fewer than two units in some stratum, or with no residuals, counts as empty.
    """
    first, k = 1 + columns.ratio, cells.centres.shape[1]
    counts, means = cells.counts.reshape(-1, n_strata), cells.means.reshape(-1, n_strata, k)
    shares, n = counts.sum(axis=0) / max(counts.sum(), 1), counts.sum(axis=1)
    anchor = cells.means[cells.counts.argmax()]  # Sums of deviations from it keep their digits.
    balanced = np.einsum("h,ghk->gk", shares, np.where(counts[..., None] > 0, means - anchor, 0))
    estimates, gradient = columns.linearise(anchor + balanced)
    fitted, inflation = np.zeros(n.size), np.ones(n.size)
    rounding = 2.0**-48 * abs(gradient) @ (abs(anchor) + cells.scales.max(axis=0))
    explained = left = np.empty((n.size, 0))
    offsets = np.where(counts[..., None] > 0, means - anchor - balanced[:, None], 0)
    levels = np.vecdot(offsets, gradient[:, None])
    if covariates and k > first:
        overall = np.einsum("gh,ghk->k", counts, means - anchor) / max(n.sum(), 1)
        gaps = (balanced - overall)[:, first:]
        slopes, explained, left, fitted, leverage = regress(
            cells, n_strata, gradient, first, gaps, raw[KURTOSIS]
        )
        estimates, inflation = estimates - np.vecdot(slopes, gaps), 1 + n * leverage
        gradient[:, first:] -= slopes
        in_strata = np.einsum("gh,ghk->hk", counts / counts.sum(axis=0).clip(1), offsets)
        levels -= np.vecdot((offsets - in_strata)[..., first:], slopes[:, None])

    within = _spread(cells, np.repeat(gradient, n_strata, axis=0), cells.means)
    within = within.reshape(-1, *counts.shape)
    # Each row stands for its stratum's share of all groups, over the stratum's share of its group.
    own_shares = counts / np.maximum(n, 1)[:, None]
    sds = within[SD] * shares / np.where(counts > 0, own_shares, 1)
    unit = np.maximum(sds.max(axis=1), 1e-308)
    sds /= unit[:, None]
    plain = sds * np.sqrt(1 - 1 / np.maximum(counts, 1))
    second = np.maximum(np.vecdot(own_shares, plain**2), 1e-100)
    strata = np.count_nonzero(shares)
    summary = np.empty_like(raw)
    summary[SIZE], summary[FREEDOM] = n, n - strata - fitted
    in_every_stratum = ((counts > 0) | (shares == 0)).all(axis=1) & (n > 0)
    summary[MEAN] = np.where(in_every_stratum, estimates, np.nan)
    summary[SKEWNESS] = np.vecdot(own_shares, plain**3 * within[SKEWNESS]) / second**1.5
    summary[KURTOSIS] = np.vecdot(own_shares, plain**4 * within[KURTOSIS]) / second**2
    variance = (
        np.vecdot(own_shares, sds**2) * inflation * (n - strata) / np.maximum(summary[FREEDOM], 1)
    )
    usable = ((counts > 1) | (shares == 0)).all(axis=1) & (summary[FREEDOM] > 0) & (raw[SD] > 0)
    spread = unit * np.sqrt(variance.clip(0))
    summary[SD] = np.where(usable & (spread > rounding), spread, 0)
    summary[SIZE] *= (summary[SD] > 0) | (raw[SD] == 0)  # Or t would take it for a constant.
    if strata > 1:
        _at_effective_sizes(summary, counts, shares)

    total = max(n.sum(), 1)
    levels = (levels - (levels @ shares)[:, None]) * np.sqrt(shares)
    noise = np.vecdot(shares * (1 - shares) / counts.clip(1), (within[SD] / unit[:, None]) ** 2)
    predictions = np.hstack([levels, explained]) / np.sqrt(total)
    unexplained = np.hstack([0 * levels, left]) / np.sqrt(total)
    return Adjusted(summary, predictions, unexplained, unit * np.sqrt(noise / total))


def _spread(moments: Moments, gradient: Matrix, means: Matrix) -> MatrixOut:
    """The summary of a combination, in which a spread that is only rounding counts as none."""
    summary = moments.combine(gradient, strict=False)
    if gradient.shape[1] > 1:
        sizes = np.vecdot(abs(means) + moments.scales, abs(gradient))
        summary[SD] *= summary[SD] > 2.0**-50 * sizes
    return summary


def _at_effective_sizes(summary: MatrixOut, counts: Matrix, shares: Floats) -> None:
    """Restate each group as an unweighted one whose mean has the same spread and shape.

    Groups that are alike then have like moments, however the strata are spread over them, as the
    correction for skewness needs. The size is Kish's, and the freedom Satterthwaite's at equal
    variances. A constant group is only as well known as its thinnest stratum.
    """
    n, parts = counts.sum(axis=1).clip(1), shares**2 / counts.clip(1)
    kept = np.where(summary[SD] > 0, 1 / (n * parts.sum(axis=1)), 1)
    summary[[SD, SKEWNESS]] *= np.sqrt(kept)
    summary[KURTOSIS] = np.maximum(summary[KURTOSIS] * kept, 1 + summary[SKEWNESS] ** 2)
    thinnest = np.where(shares > 0, counts / shares, np.inf).min(axis=1)
    summary[SIZE] = np.where(summary[SD] > 0, n * kept, np.minimum(summary[SIZE], thinnest))
    freedom = parts.sum(axis=1) ** 2 / (parts**2 / (counts - 1).clip(1)).sum(axis=1)
    summary[FREEDOM] = np.fmin(summary[FREEDOM], freedom)
