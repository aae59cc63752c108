"""Each cell's sums of products of up to four variables, as an engine returns them."""

from __future__ import annotations

import functools
from collections.abc import Collection, Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from robustci.bounds.comoments import terms
from robustci.data.cells import Cells
from robustci.data.moments import Moments
from robustci.data.queries import LazyTable, Variable, key_names, labels_of, numbers_of

#: About a centre that lies this many deviations from the mean, a fourth moment loses four digits.
_FAR = 10
#: In units of the scale, a smaller range has a fourth power that is near to underflow.
_NARROW = 1e-60


class Origin(NamedTuple):
    """The powers are those of ``(x - centre) / scale``."""

    centre: float = 0.0
    scale: float = 1.0


class PowerSums:
    """Runs one query, for several `metrics`, each of which is a list of variables.

    A variable, or a product, that two metrics share is summed once. With `own_centres`, each cell
    is centred on its own means, for which the engine reads the table twice. That needs the
    `nullable` keys, which an earlier query found.
    """

    def __init__(
        self,
        table: LazyTable,
        keys: Sequence[Hashable],
        metrics: Sequence[Sequence[Variable]],
        origins: dict[Variable, Origin] | None = None,
        own_centres: bool = False,
        nullable: Collection[str] = (),
    ) -> None:
        self.variables = list(dict.fromkeys(v for metric in metrics for v in metric))
        self.origins = [(origins or {}).get(v, Origin()) for v in self.variables]
        self.metrics = [[self.variables.index(v) for v in metric] for metric in metrics]
        self.own_centres = own_centres
        result = table.collect(self._query(table, keys, nullable))
        self.labels, self.sums = labels_of(result, keys), numbers_of(result)
        self.rows = self.sums["len"]
        self.nullable = [key for key in key_names(keys) if result[key].null_count()]

    def _query(self, table: LazyTable, keys: Sequence[Hashable], nullable: Collection[str]) -> Any:
        nw, by = table.nw, key_names(keys)
        frame, xs = table.select(keys, self.variables), [f"x{i}" for i in range(len(self.origins))]
        if not xs:
            return frame.group_by(*by).agg(nw.len())
        totals = [nw.len()]
        totals += [getattr(nw.col(xs), f)().name.prefix(f) for f in ("count", "min", "max")]
        if self.own_centres:
            frame, by = _with_cell_means(nw, frame, by, nullable, xs)
            totals.append(nw.col([f"mean{x}" for x in xs]).max())

        z = xs
        if self.own_centres or any(origin != Origin() for origin in self.origins):
            scaled = {}
            for i, (centre, scale) in enumerate(self.origins):
                about = nw.col(f"meanx{i}") if self.own_centres else centre
                scaled[f"z{i}"] = (nw.col(xs[i]) - about) / scale
            frame, z = frame.with_columns(**scaled), list(scaled)

        # With the pairs multiplied first, no product has over two factors, and planning is quick.
        products = dict(product for metric in self.metrics for product in _products(*metric))
        names: dict[Any, str] = {(i,): name for i, name in enumerate(z)}
        pairs = {f"z{name}": factors for name, factors in products.items() if len(factors) == 2}
        frame = frame.with_columns(
            **{k: nw.col(z[i]) * nw.col(z[j]) for k, (i, j) in pairs.items()}
        )
        names |= {factors: name for name, factors in pairs.items()}
        summands = {}
        for name, factors in products.items():
            first, rest = nw.col(names[factors[:2]]), factors[2:]
            summands[name] = first * nw.col(names[rest]) if rest else first
        for i, *_ in self.metrics:
            summands[f"negative{i}"] = (nw.col(xs[i]) < 0).cast(nw.Float64)
            summands[f"positive{i}"] = (nw.col(xs[i]) > 0).cast(nw.Float64)
        if frame.implementation.is_duckdb() or frame.implementation.is_polars():
            return frame.group_by(by).agg(*totals, **{k: x.sum() for k, x in summands.items()})
        # Dask aggregates only plain columns.
        return frame.with_columns(**summands).group_by(by).agg(*totals, nw.col(*summands).sum())

    def missing(self, variable: Variable) -> int:
        """How many values it lacks, in all the cells."""
        return int((self.rows - self.sums[f"countx{self.variables.index(variable)}"]).sum())

    def extremes(self, variable: Variable) -> tuple[float, float]:
        """Its least and its greatest value in all the cells, or zeros if it has none."""
        i = self.variables.index(variable)
        present = self.sums[f"countx{i}"] > 0
        if not present.any():
            return 0.0, 0.0
        return self.sums[f"minx{i}"][present].min(), self.sums[f"maxx{i}"][present].max()

    def overall(self, variable: Variable) -> Origin:
        """Its mean in all the cells, and half its range. These sums must be about 0."""
        i, (least, most) = self.variables.index(variable), self.extremes(variable)
        with np.errstate(all="ignore"):
            mean = np.nansum(self.sums[f"p{i}"]) / max(self.sums[f"countx{i}"].sum(), 1)
        return Origin(float(np.clip(mean, least, most)), float(most / 2 - least / 2) or 1.0)

    def cells(self) -> list[Cells] | None:
        """Each metric's cells, or None if some sums overflowed or lost too many digits."""
        found = []
        for metric in self.metrics:
            with np.errstate(all="ignore"):
                moments = self._moments(metric)
            if moments is None:
                return None
            signs = [self.sums[f"{sign}{metric[0]}"] for sign in ("negative", "positive")]
            found.append(Cells(moments, np.nan_to_num(signs).T))
        return found

    def _moments(self, metric: list[int]) -> Moments | None:
        """About each cell's means, in units of its deviations."""
        n = self.sums[f"countx{metric[0]}"]

        def read(names: Any) -> Any:
            return np.where(n > 0, [self.sums[name] for name in names], 0).T.copy()

        least, most = read(f"minx{i}" for i in metric), read(f"maxx{i}" for i in metric)
        origins = np.tile([self.origins[i] for i in metric], (n.size, 1, 1))
        centres, scales = origins[..., 0].copy(), origins[..., 1].copy()
        if self.own_centres:
            centres = read(f"meanx{i}" for i in metric)
        products = read(name for name, _ in _products(*metric)) / np.maximum(n, 1)[:, None]
        if not np.isfinite(products).all():
            return None
        moments = Moments(n, centres, scales, np.column_stack([np.ones(n.size), products]))

        varies = least < most  # Rounding would give a constant some spread.
        sds = scales * np.sqrt(np.diagonal(moments.covariances(), 0, 1, 2).clip(0)) * varies
        lost = (abs(moments.means - centres) > _FAR * sds) | (most - least < _NARROW * scales)
        if (lost & varies).any() and not self.own_centres:
            return None
        return moments.about(np.where(varies, moments.means, least), sds)


@functools.lru_cache(maxsize=64)
def _products(*metric: int) -> list[tuple[str, tuple[int, ...]]]:
    """The name and the factors of each product, in the order of `Moments.products`."""
    factors = (tuple(sorted(metric[c] for c in term)) for term in terms(len(metric))[1:])
    return [("p" + "_".join(map(str, each)), each) for each in factors]


def _with_cell_means(
    nw: Any, frame: Any, keys: list[str], nullable: Collection[str], xs: list[str]
) -> tuple[Any, list[str]]:
    """The frame with its cell's means beside each row, and the columns that now name a cell.

    It is a join, since for a window function an engine holds all the rows. A null matches nothing
    in a join, so a `nullable` key is matched by its text and by whether it is null.
    """
    stand_ins = {f"{key}text": nw.col(key).cast(nw.String).fill_null("") for key in nullable}
    stand_ins |= {f"{key}null": nw.col(key).is_null() for key in nullable}
    frame = frame.with_columns(**stand_ins) if stand_ins else frame
    on = [*(key for key in keys if key not in nullable), *stand_ins]
    means = frame.group_by(on).agg(nw.col(xs).mean().name.prefix("mean"))
    return frame.join(means, on=on, how="left"), [*keys, *stand_ins]
