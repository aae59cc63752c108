"""One metric's groups, in each segment and on all the data up to each day."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from robustci.bounds.moments import MEAN, SD
from robustci.data.cells import Cells, Grid
from robustci.data.groups import Groups, encode
from robustci.experiments.adjusting import Adjusted, Columns, adjusted, unadjusted
from robustci.experiments.capping import DailyCaps
from robustci.experiments.keys import ARM
from robustci.experiments.sources import Rows
from robustci.inference.group_table import Against
from robustci.inference.observe import observe_groups
from robustci.inference.sampling import Sampling
from robustci.methods.observations import Observations
from robustci.runtime.compiling import Floats, Ints
from robustci.statistics import Statistic

_SPARSE_STRATUM = (
    "Some stratum has fewer than two units of this group. Gather more, or merge strata."
)

_EXACT = "The covariates or strata predict this group exactly. Gather more, or leave some out."


class Arms(NamedTuple):
    """The groups on one day in one segment: as they are, and as they are compared, if adjusted."""

    day: int
    segment: int
    raw: Observations
    adjusted: Against | None
    #: The same without covariates, if there are strata and a comparison may need it.
    stratified: Against | None
    #: Why some groups cannot be bounded, where the numbers alone would mislead.
    reasons: dict[int, str]


def from_cells(
    looks: Iterable[Cells], grid: Grid, columns: Columns, boolean: bool
) -> Iterator[Arms]:
    """From the cells up to each day. Rows with no group take no part in an adjustment."""
    _, segments, groups, strata = grid.shape
    labelled = np.repeat(grid.keys[ARM].labelled(), strata)
    in_segment = groups * strata
    adjusts = strata > 1 or columns.outcome.size > 1 + columns.ratio
    for day, so_far in enumerate(looks):
        for segment in range(segments):
            part = so_far.part(slice(segment * in_segment, (segment + 1) * in_segment))
            whole = (
                Cells.merging([part.part(slice(h, None, strata)) for h in range(strata)])
                if strata > 1
                else part
            )
            moments = replace(part.moments, counts=part.moments.counts * labelled)
            with np.errstate(all="ignore"):
                raw = unadjusted(whole.moments, columns)
                fitted = adjusted(moments, strata, columns, raw) if adjusts else None
                needed = strata > 1 and (raw[SD] == 0).any()
                plain = adjusted(moments, strata, columns, raw, False) if needed else None
            reasons = _reasons(raw, fitted, moments.counts.reshape(groups, strata))
            raw_samples = Observations((whole.as_samples(raw, boolean),))
            compared, stratified = (
                partial(_against, whole, fit) if fit else None for fit in (fitted, plain)
            )
            yield Arms(day, segment, raw_samples, compared, stratified, reasons)


def _against(groups: Cells, fitted: Adjusted, base: int, ratio: bool) -> Observations:
    return Observations((groups.as_samples(fitted.against(base, ratio), False),))


def from_rows(rows: Rows, statistic: Statistic, caps: DailyCaps | None) -> Iterator[Arms]:
    """For a metric that needs its rows. Strata become weights, which give each its share."""
    days, segments, groups, strata = rows.grid.shape
    day_of, segment_of, group_of, stratum_of = (key.codes for key in rows.grid.keys)
    weights = rows.sizes if rows.sizes is not None and rows.sizes.max(initial=0) > 1 else None
    labelled = rows.grid.keys[ARM].labelled()
    places = segment_of * days + day_of
    order = np.argsort(places, kind="stable")
    starts = np.searchsorted(places[order], np.arange(segments * days + 1))
    for day, segment in np.ndindex(days, segments):
        if segment == 0:
            columns = [caps.outcomes(rows, day), *rows.columns[1:]] if caps else rows.columns
            if rows.sizes is not None:  # A unit's mean, weighted by its rows, has its jackknife.
                columns = [columns[0] / np.maximum(rows.sizes, 1)]
        taken = order[starts[segment * days] : starts[segment * days + day + 1]]
        taken = taken[~np.logical_or.reduce([np.isnan(column[taken]) for column in columns])]
        values, arms = [column[taken] for column in columns], Groups(group_of[taken], range(groups))
        units = rows.units and rows.units._replace(codes=rows.units.codes[taken])
        sampling = Sampling(None if weights is None else weights[taken], unit=units)
        raw, compared = observe_groups(values, arms, sampling, "raise", statistic), None
        reasons: dict[int, str] = {}
        if strata > 1:
            compared, reasons = _balanced(
                values, arms, labelled, stratum_of[taken], strata, units, statistic
            )
        yield Arms(day, segment, raw, compared, compared, reasons)


def _balanced(
    values: list[Floats],
    arms: Groups,
    labelled: Any,
    stratum_of: Ints,
    strata: int,
    units: Groups | None,
    statistic: Statistic,
) -> tuple[Against, dict[int, str]]:
    """The groups with weights that give each stratum its share. One that lacks some is empty."""
    groups, cells = len(arms.labels), arms.codes * strata + stratum_of
    firsts = slice(None) if units is None else np.unique(units.codes * groups + arms.codes, True)[1]
    counts = np.bincount(cells[firsts], minlength=groups * strata).reshape(groups, strata)
    counts[~labelled] = 0
    usable: Any = labelled & ((counts > 1) | ~counts.any(axis=0)).all(axis=1)
    kept = usable[arms.codes]
    weights = (counts.sum(axis=0) / np.maximum(counts, 1)).ravel()[cells[kept]]
    units = units and units._replace(codes=units.codes[kept])
    sampling = Sampling(weights, strata=encode(stratum_of[kept]), unit=units)
    arms = arms._replace(codes=arms.codes[kept])
    balanced = observe_groups([v[kept] for v in values], arms, sampling, "raise", statistic)
    sparse = np.flatnonzero(~usable & counts.any(axis=1)).tolist()
    return (lambda base, ratio: balanced), dict.fromkeys(sparse, _SPARSE_STRATUM)


def _reasons(raw: Any, fitted: Adjusted | None, counts: Any) -> dict[int, str]:
    reasons = {}
    if fitted is not None:
        lost = (fitted.summary[SD] == 0) & (raw[SD] > 0) & counts.any(axis=1)
        for j in np.flatnonzero(lost).tolist():
            sparse = ((counts[j] < 2) & counts.any(axis=0)).any()
            reasons[j] = _SPARSE_STRATUM if sparse else _EXACT
    for j in np.flatnonzero(~np.isfinite(raw[MEAN]) & counts.any(axis=1)).tolist():
        reasons[j] = "The total that it is divided by is 0. Gather more."
    return reasons
