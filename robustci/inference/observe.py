"""From checked columns and their `Sampling` to observations with a design."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from robustci.assumptions import Assumption
from robustci.data.groups import Groups, straddling_row
from robustci.data.inputs import Input, paired_samples, require_alike
from robustci.data.samples import Samples, repeated, repeated_starts
from robustci.data.strata import require_nested, stratum_sizes
from robustci.designs import INDEPENDENT, SERIES, Design, Survey
from robustci.inference.sampling import (
    PER_ROW,
    Sampling,
    checked_amounts,
    checked_labels,
    for_each_value,
)
from robustci.methods.observations import Observations
from robustci.runtime.compiling import Floats
from robustci.runtime.labels import axes_of
from robustci.statistics import MEAN, Quantile, Statistic


def along_dates(x: Input) -> bool:
    """Whether each sample runs along sorted dates or times."""
    if x.kind is None or (x.axis is None and x.values.ndim > 1):
        return False
    if x.kind == "DataArray" and not x.labelled.coords:
        return False
    index = axes_of(x.labelled)[x.axis or 0][1]
    kinds = ("datetime64", "datetime", "date", "period", "timedelta64", "timedelta", "time")
    timed = index is not None and (index.inferred_type in kinds or hasattr(index, "calendar"))
    return timed and (index.is_monotonic_increasing or index.is_monotonic_decreasing)


def observe(
    inputs: Sequence[Input],
    sampling: Sampling,
    nan_policy: str,
    assume: tuple[Assumption, ...],
    statistic: Statistic,
) -> Observations:
    """Paired arrays, with one value of each keyword for each position along their axis."""
    x = inputs[0]
    if not sampling.per_row:
        design = SERIES if sampling.is_series else INDEPENDENT
        if len(inputs) == 1:
            return Observations((x.samples(nan_policy, assume),), design)
        return Observations(paired_samples(inputs, nan_policy, assume), design)
    for other in inputs[1:]:
        require_alike(x, other, paired=True)
    for other in inputs:
        other.check(nan_policy, assume)
    count, n = x.rows().shape
    keywords = {name: for_each_value(getattr(sampling, name), name, x) for name in PER_ROW}
    codes: Any = np.zeros(n, np.int8) if count == 1 else np.repeat(np.arange(count), n)
    groups = Groups(codes, range(count))
    columns = [other.rows().ravel() for other in inputs]
    return observe_groups(columns, groups, sampling._replace(**keywords), nan_policy, statistic)


def observe_groups(
    columns: Sequence[Floats],
    groups: Groups,
    sampling: Sampling,
    nan_policy: str,
    statistic: Statistic,
    one_survey: bool = False,
) -> Observations:
    """Checked columns, group by group. Rows that are missing or count for nothing are left out.

    The groups were sampled separately, unless they are subpopulations of `one_survey`.
    """
    if sampling.is_series and sampling._replace(counts=None).per_row:
        raise ValueError("A series takes no weights, strata or unit. Leave them out, or serial.")
    present = None
    if nan_policy == "omit":
        present = ~np.logical_or.reduce([np.isnan(column) for column in columns])
    weights, weighed = checked_amounts(sampling.weights, "weights", present)
    counts, counted = checked_amounts(sampling.counts, "counts", present)
    for positive in (weighed, counted):
        if positive is not None:
            present = positive if present is None else present & positive
    kept = groups.keeping(present)
    design = _design(sampling, weights, groups, kept, one_survey)
    arranged = [kept.arrange(column) for column in columns]
    values, starts = [column for column, _ in arranged], arranged[0][1]
    if counts is not None:
        counts = kept.arrange(counts)[0]
        takes_counts = len(columns) == 1 and (statistic is MEAN or type(statistic) is Quantile)
        if takes_counts and design is INDEPENDENT:
            return Observations((Samples.of_counts(values[0], starts, counts),))
        values, starts = [repeated(v, counts) for v in values], repeated_starts(starts, counts)
        design = design.rearranged(lambda array: repeated(array, counts))
    return Observations(tuple(Samples(column, starts) for column in values), design)


def _design(
    sampling: Sampling, weights: Floats | None, groups: Groups, kept: Groups, one_survey: bool
) -> Design:
    """The design of the rows that are `kept`, of all those in the `groups`."""
    if weights is None and sampling.strata is None and sampling.unit is None:
        return SERIES if sampling.is_series else INDEPENDENT
    strata = checked_labels(sampling.strata, "strata", kept.kept)
    units = checked_labels(sampling.unit, "unit", kept.kept)
    sampled = None
    if strata is not None:
        require_nested(units, strata, kept.kept)
        if one_survey and straddling_row(strata.codes, groups.codes) is not None:
            # Groups that share a stratum depend on each other through its fixed size. To merge the
            # strata covers that.
            strata = strata._replace(codes=np.zeros_like(strata.codes))
        else:
            sampled = stratum_sizes(groups, strata, units, sampling.counts, kept.kept)
    codes = (None if g is None else g.codes.astype(np.float64) for g in (units, strata))
    return Survey(*(a if a is None else kept.arrange(a)[0] for a in (weights, *codes, sampled)))


def shares_units(data: Observations) -> bool:
    """Whether some unit has rows in two of the samples."""
    if (units := getattr(data.design, "units", None)) is None:
        return False
    return (
        straddling_row(units, np.repeat(np.arange(len(data)), data.sizes.astype(np.int64)))
        is not None
    )
