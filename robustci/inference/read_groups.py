"""From the arguments of `group_ci` to each group's observations, in memory or from an engine."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from robustci.assumptions import Assume, Assumption
from robustci.data.differences import remove_common_origin
from robustci.data.engines import Engine, Measure, require_present, spread_over
from robustci.data.groups import Groups, find_groups
from robustci.data.inputs import Input
from robustci.data.tables import Table, is_lazy, require_column
from robustci.inference.observe import observe_groups
from robustci.inference.plan import assumptions_for
from robustci.inference.results import duration_of
from robustci.inference.sampling import Sampling, table_sampling
from robustci.methods.observations import Observations
from robustci.runtime import checks
from robustci.statistics import MEAN, Statistic, as_statistic


class Grouped(NamedTuple):
    groups: Groups
    rows: Observations
    statistic: Statistic
    #: What was assumed, and what the type of the values says.
    known: tuple[Assumption, ...]
    omitted: int
    duration: type | None = None
    #: For large integers, the observations measured from a value of the given group.
    recentred: Callable[[int], Observations | None] = lambda base: None


def read_groups(
    data: Any,
    value: Any,
    by: Any,
    statistic: Any,
    names: Sampling,
    assume: Assume,
    nan_policy: str,
    summed: bool,
) -> Grouped:
    """`names` holds the names of columns. If the method allows, a lazy table's mean is `summed`."""
    engine = Engine(data) if is_lazy(data) else None
    table = None if engine else Table(data)
    columns = engine.schema.names() if engine else table.names  # type: ignore[union-attr]
    several = isinstance(value, list) or (isinstance(value, tuple) and value not in columns)
    values = list(value) if several else [value]
    if engine:
        if checks.flag("serial", names.serial):
            raise ValueError("A lazy table's rows have no order. Sort and collect it for serial.")
        given = {"value": values, "by": by, **names._replace(serial=None)._asdict()}
        wanted = {
            role: c if isinstance(c, list) else [c] for role, c in given.items() if c is not None
        }
        for role, listed in wanted.items():
            for name in listed:
                require_column(columns, name, role)
        plain = not (several or names.per_row) and as_statistic(statistic) is MEAN
        if summed and plain and engine.can_sum(value, "value"):
            return _summed(engine, value, by, wanted.get("by", []), nan_policy)
        table = engine.fetch([name for role in wanted for name in wanted[role]], "This interval")
    assert table is not None
    inputs = [Input(table.column(name, "value"), str(name), None) for name in values]
    what = as_statistic(statistic, [column.boolean for column in inputs])
    known = assumptions_for(assume, all(column.boolean for column in inputs))
    for column in inputs:
        column.check(nan_policy, known)
    groups, sampling = find_groups(table, by), table_sampling(table, *names)  # type: ignore[arg-type]

    def observed() -> Observations:
        columns = [x.values for x in inputs]
        return observe_groups(columns, groups, sampling, nan_policy, what, one_survey=True)

    def recentred(base: int) -> Observations | None:
        moved = what is MEAN and remove_common_origin(inputs, known, lambda: groups.codes == base)
        return observed() if moved else None

    omitted = (
        nan_policy == "omit" and np.logical_or.reduce([np.isnan(x.values) for x in inputs]).sum()
    )
    return Grouped(
        groups, observed(), what, known, int(omitted), duration_of(what, inputs), recentred
    )


def _summed(engine: Engine, value: Any, by: Any, keys: list[Any], nan_policy: str) -> Grouped:
    found = engine.aggregate(keys, [Measure(value)])
    require_present(found.missing, [value], nan_policy)
    groups, boolean = find_groups(found.keys, by), engine.is_boolean(value)
    cells = spread_over(found.cells[0], groups.codes, len(groups.labels))
    rows = Observations((cells.as_samples(cells.moments.combine([1.0]), boolean),))
    return Grouped(groups, rows, MEAN, assumptions_for(None, boolean), found.missing[value])
