"""Comparing paired samples by the t interval or its correction, and yes-or-no pairs by score."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from robustci.bounds.ends import HIGH, LOW
from robustci.bounds.moments import MEAN, column
from robustci.bounds.pairs import UNTIED, residuals_vary, shifted_shape
from robustci.bounds.score import are_binary, score_paired
from robustci.bounds.skew import is_handful, least_error
from robustci.bounds.student import normal_quantile, normal_tail
from robustci.designs import PAIRS
from robustci.inference.comparisons.paired import Paired
from robustci.methods.asymptotic import is_paired_ratio
from robustci.runtime.compiling import Bools, Floats, FloatsOut, Matrix, MatrixOut, entry, kernel


class PairedByMoments(Paired):
    """`ends` keeps the moments that the p-values need, so they take no copy of the values."""

    def ends(self, ratio: bool) -> MatrixOut:
        out, query = super().ends(ratio), self.plan.query
        if is_paired_ratio(self.x, query):
            self.sums, self.handfuls = self.x.pair_sums(), self.x.columns[1].handfuls()
        else:
            self.pieces = query.statistic.adjusted(self.x.pieces(query.statistic))
        if (scored := self._scored()) and _set_scores(*scored, self.alphas(), out) == self.count:
            self.name = "score"
        return out

    def least_errors(self, ratio: bool, above: Any) -> Floats:
        options = self.plan.method.uses_skewness, self.looks is not None
        if is_paired_ratio(self.x, self.plan.query):
            x, y = self.x.columns
            errors = _ratio_errors(self.sums, x.summary, y.summary, self.handfuls, *options)
        else:
            summary, handfuls = self.pieces.summary, self.pieces.handfuls()
            errors = _mean_errors(summary, float(ratio), handfuls, *options)
            # The interval is stretched to hold the estimate, which may not be the pieces' mean.
            errors[(self.pieces.means > ratio) != above] = 0.5
        if scored := self._scored():
            _set_score_errors(*scored, errors)
        return self.over_all_looks(errors)

    def _scored(self) -> tuple[Matrix, Matrix, Matrix, bool] | None:
        """If yes-or-no pairs would get a score interval, what that needs."""
        if not (self.plan.method.uses_skewness and self.x.design is PAIRS):
            return None
        (differences,), (x, y) = self.x.columns, self.y.columns
        return differences.summary, x.summary, y.summary, self.plan.query.facts.span == 2


@entry
def _mean_errors(
    summary: Matrix, null: float, handfuls: Bools, uses_skewness: bool, every_look: bool
) -> FloatsOut:
    errors = np.empty(handfuls.size)
    for j in range(errors.size):
        n, mean, sd, skewness, _, freedom = column(summary, j)
        shape = n, sd, skewness * uses_skewness, freedom
        errors[j] = least_error(mean - null, *shape, every_look, handfuls[j])
    return errors


@entry
def _ratio_errors(
    sums: Matrix, x: Matrix, y: Matrix, handfuls: Bools, uses_skewness: bool, every_look: bool
) -> FloatsOut:
    """The ratio's interval leaves out 1 if those of ``y`` and of ``x - y`` both leave out 0."""
    errors = _mean_errors(y, 0.0, handfuls, uses_skewness, every_look)
    varies = residuals_vary(sums, x)
    for j in range(errors.size):
        n, y_mean, y_sd, _, _, freedom = column(y, j)
        sd, skewness = shifted_shape(sums[j], y_mean - x[MEAN, j])
        shape, handful = (n, sd, skewness * uses_skewness, freedom), is_handful(sums[j, UNTIED], n)
        own = least_error(x[MEAN, j] - y_mean, *shape, every_look, handful)
        errors[j] = max(errors[j] if y_sd > 0 else 0.0, own) if varies[j] else 0.5
    return errors


@kernel
def _shares(differences: Matrix, j: int) -> tuple[float, float, float]:
    """The number of yes-or-no pairs, and the shares of them in which only x and only y is 1."""
    n, mean, sd, _, _, _ = column(differences, j)
    untied = round((n - 1) * sd * sd + n * mean * mean) / n
    return n, max(untied + mean, 0.0) / 2, max(untied - mean, 0.0) / 2


@entry
def _set_scores(
    differences: Matrix, x: Matrix, y: Matrix, unit_range: bool, alphas: Floats, out: MatrixOut
) -> int:
    """Give Tango's ends to the pairs of yes-or-no columns, and return how many those are."""
    count = 0
    for j in range(out.shape[1]):
        if are_binary(column(x, j), column(y, j), unit_range):
            quantile = normal_quantile(alphas[min(j, alphas.size - 1)])
            out[LOW, j], out[HIGH, j] = score_paired((*_shares(differences, j), quantile))
            count += 1
    return count


@entry
def _set_score_errors(
    differences: Matrix, x: Matrix, y: Matrix, unit_range: bool, errors: FloatsOut
) -> None:
    """At a difference of 0, Tango's test is McNemar's."""
    for j in range(errors.size):
        if are_binary(column(x, j), column(y, j), unit_range):
            n, only_x, only_y = _shares(differences, j)
            score = abs(only_x - only_y) * math.sqrt(n / (only_x + only_y))
            errors[j] = normal_tail(score) if score > 0 else 0.5
