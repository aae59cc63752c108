"""What is asked of a lazy table: its cells' moments, its units' totals, a quantile, or its rows."""

from __future__ import annotations

from collections.abc import Callable, Collection, Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from robustci.data.cells import Cells
from robustci.data.power_sums import Origin, PowerSums
from robustci.data.queries import LazyTable, Variable, key_names, labels_of, numbers_of
from robustci.data.tables import Table, require_column
from robustci.runtime import checks
from robustci.runtime.compiling import Floats, Ints

#: The most rows, or units, that are brought into memory.
MOST_FETCHED = 50_000_000


class Measure(NamedTuple):
    """The columns of one metric. A row counts if it has the `value`, and the `per` if any."""

    value: Hashable
    per: Hashable | None = None
    covariates: tuple[Hashable, ...] = ()
    cap: float | None = None

    @property
    def required(self) -> tuple[Hashable, ...]:
        return (self.value,) if self.per is None else (self.value, self.per)

    @property
    def columns(self) -> tuple[Hashable, ...]:
        return *self.required, *self.covariates


class Summed(NamedTuple):
    """A row for each combination of the keys' labels that occurs: its size, and its moments."""

    keys: Table
    rows: Floats
    cells: list[Cells]
    #: How many values each column lacks. A covariate that lacks any is followed by an indicator.
    missing: dict[Hashable, int]


class UnitTotals(NamedTuple):
    """For one measure, what each unit has in the rows that count."""

    sizes: Floats
    #: Of the value, and of the `per` if any.
    totals: list[Floats]
    #: Means, since a total would depend on the number of rows, which a treatment may change.
    covariates: list[Floats]


class Engine(LazyTable):
    """A lazy table that answers those questions."""

    def can_sum(self, name: Any, role: str) -> bool:
        """Whether the column holds numbers or booleans."""
        require_column(self.schema.names(), name, role)
        return bool(self.schema[name].is_numeric()) or self.is_boolean(name)

    def is_boolean(self, name: Any) -> bool:
        return bool(self.schema[name] == self.nw.Boolean)

    def aggregate(self, keys: Sequence[Hashable], measures: Sequence[Measure]) -> Summed:
        """Each cell's moments. Most tables take one query, of the powers of the plain values.

        If those lose digits, or a measure of several columns lacks values, the first query tells
        how to centre and fill the second. If the cells lie far apart, a third centres each one.
        """
        plain = [_variables(measure, lacking=(), means={}) for measure in measures]
        sums = first = PowerSums(self, keys, plain)
        for variable in first.variables:
            if np.isinf(first.extremes(variable)).any():
                raise infinite_value(variable.name)
        missing = {variable.name: first.missing(variable) for variable in first.variables}
        overall = {variable: first.overall(variable) for variable in first.variables}

        lacking = [name for name, count in missing.items() if count]
        means = {v.name: origin.centre for v, origin in overall.items() if v.cap is None}
        metrics = [_variables(measure, lacking, means) for measure in measures]
        origins = {
            v: Origin() if v.indicator else overall[Variable(v.name, v.cap)]
            for metric in metrics
            for v in metric
        }
        cells = first.cells() if metrics == plain else None
        for own_centres in (False, True):
            if cells is None:
                sums = PowerSums(self, keys, metrics, origins, own_centres, first.nullable)
                cells = sums.cells()
        for metric in metrics:
            gaps = {sums.missing(variable) for variable in metric}
            if len(gaps) > 1 or (any(gaps) and not any(missing.get(v.name) for v in metric)):
                raise ValueError(
                    "The table changed between two queries, and now lacks values. Pass one that "
                    "stays the same: save it first if it is a random sample, or still growing."
                )
        if cells is None:
            raise ValueError(f"The sum of one of {list(missing)} overflows. Use a larger unit.")
        return Summed(sums.labels, sums.rows, cells, missing)

    def unit_totals(
        self, keys: Sequence[Hashable], measures: Sequence[Measure]
    ) -> tuple[Table, list[UnitTotals], dict[Hashable, int]]:
        """Each combination of the `keys`' labels, its totals, and what each column lacks."""
        nw = self.nw
        metrics = [_variables(m, lacking=m.required, means={}) for m in measures]
        plain = [Variable(name) for measure in measures for name in measure.columns]
        variables = dict.fromkeys([*plain, *(v for metric in metrics for v in metric)])
        x = {variable: f"x{i}" for i, variable in enumerate(variables)}
        totals = [nw.col(name).sum() for name in x.values()]
        totals += [nw.col(name).count().alias(f"count{name}") for name in x.values()]
        query = self.select(keys, x).group_by(*key_names(keys)).agg(nw.len(), *totals)
        if self.count(self.frame) > MOST_FETCHED:  # Otherwise the units need no counting.
            _require_fetchable(self.count(query), "units", "Totalling units")
        result = self.collect(query)
        sums = numbers_of(result)

        found = []
        for measure, metric in zip(measures, metrics, strict=True):
            names, required = [x[variable] for variable in metric], len(measure.required)
            for variable, name in zip(metric, names, strict=True):
                if not np.isfinite(sums[name][sums[f"count{name}"] > 0]).all():
                    raise infinite_value(variable.name)
            with np.errstate(invalid="ignore"):
                means = [sums[name] / sums[f"count{name}"] for name in names[required:]]
            sizes = sums[f"count{names[0]}"]
            found.append(UnitTotals(sizes, [sums[name] for name in names[:required]], means))
        missing = {v.name: int((sums["len"] - sums[f"count{x[v]}"]).sum()) for v in plain}
        return labels_of(result, keys), found, missing

    def upper_quantile(self, name: Hashable, rank_of: Callable[[Any], Any]) -> float:
        """The value at the rank ``rank_of(n)``. Only those from there up are fetched."""
        values = self.select([], [Variable(name)]).drop_nulls()
        if (n := self.count(values)) == 0:
            return np.inf
        count = int(n + 1 - rank_of(n))
        if count > MOST_FETCHED:
            raise ValueError(f"A cap on {name!r} needs {count:,} values in memory. Pass a number.")
        return float(self.collect(values.top_k(count, by="x0"))["x0"].min())

    def fetch(self, names: Sequence[Hashable], why: str) -> Table:
        """Those columns, in memory."""
        _require_fetchable(self.count(self.frame), "rows", why)
        names = list(dict.fromkeys(names))
        return labels_of(self.collect(self.select(names, [])), names)


def _variables(
    measure: Measure, lacking: Collection[Hashable], means: dict[Hashable, float]
) -> list[Variable]:
    """The value, the denominator, the covariates, and indicators for those that are filled.

    Of the columns that are `lacking` values, a required one leaves its row out, and a covariate is
    filled from the `means`.
    """
    filled = [name for name in measure.covariates if name in lacking and name in means]
    variables = [Variable(measure.value, measure.cap), *map(Variable, measure.required[1:])]
    variables += [Variable(c, fill=means[c] if c in filled else None) for c in measure.covariates]
    variables += [Variable(name, indicator=True) for name in filled]
    needs = tuple(name for name in measure.required if name in lacking)
    return [v._replace(needs=needs) if len(variables) > 1 else v for v in variables]


def spread_over(cells: Cells, codes: Ints, size: int) -> Cells:
    """The engine's rows of `cells` at their `codes`, in a grid whose other cells are empty.

    Rows with one code are merged: an engine may keep apart labels that are one, as NaN and null.
    """
    parts: list[Cells] = []
    pending = np.arange(codes.size)
    while not parts or pending.size:
        places, firsts = np.unique(codes[pending], return_index=True)
        parts.append(cells.part(pending[firsts]).placed(places, size))
        pending = np.delete(pending, firsts)
    return Cells.merging(parts)


def require_present(
    missing: dict[Hashable, int], names: Sequence[Hashable], nan_policy: str
) -> None:
    if checks.choice("nan_policy", nan_policy, ("raise", "omit")) == "raise":
        for name in filter(missing.get, names):
            raise ValueError(
                f'{missing[name]:,} values of {name!r} are missing. Pass nan_policy="omit" to '
                "leave them out."
            )


def infinite_value(name: Hashable) -> ValueError:
    return ValueError(
        f"{name!r} holds an infinite value. Correct it, or replace it by a null if it stands for a "
        "missing value."
    )


def _require_fetchable(count: int, what: str, why: str) -> None:
    if count > MOST_FETCHED:
        raise ValueError(
            f"{why} needs {count:,} {what} in memory, above the limit of {MOST_FETCHED:,}. "
            "Pass a sample of the units, or collect the columns yourself."
        )
