"""A Parquet file as a DuckDB relation, with the names and labels that `read_table` would give.

No text of the user's enters a query. Columns are taken by position, and labels through a join.
"""

import glob
import importlib.util
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pyarrow as pa

from robustci.tables import Request, Table
from robustci.tables.formats import unreadable
from robustci.tables.grid import Grid
from robustci.tables.header import locate
from robustci.tables.labels import MISSING_IDS, Labels

_MOST_LABELS = 100_000
#: DuckDB moves what exceeds this to a temporary folder.
_MEMORY = "2GB"


def can_read(path: str, request: Request) -> bool:
    """Whether it is a Parquet file whose numbers need no reading, and DuckDB is there."""
    from pyarrow.parquet import read_schema

    if request.rows or request.missing or request.sheet or not importlib.util.find_spec("duckdb"):
        return False
    # DuckDB tells no names apart by their case, and takes a backslash in a path for a separator.
    alike = len({name.lower() for name in request.names}) < len(request.names)
    if alike or not os.path.isfile(path) or "\\" in os.path.abspath(path).replace(os.sep, ""):
        return False
    try:
        with open(path, "rb") as file:
            schema = read_schema(file)
    except (pa.ArrowException, OSError, UnicodeError):  # `read_table` will read it, or say why not.
        return False
    types = {name: schema.types[at] for name, at in locate(schema.names, request).items()}
    numeric = pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_boolean
    plain = all(any(test(types[name]) for test in numeric) for name in request.numbers)
    return plain and not any(map(pa.types.is_nested, types.values()))


@contextmanager
def opened(path: str, request: Request) -> Iterator["LazyTable"]:
    import duckdb

    with tempfile.TemporaryDirectory() as folder:
        settings: Any = {"temp_directory": folder, "memory_limit": _MEMORY}
        settings |= {"autoinstall_known_extensions": False, "preserve_insertion_order": False}
        try:
            with duckdb.connect(config=settings) as connection:
                connection.execute("SET enable_progress_bar = false")
                yield LazyTable(connection, path, request)
        except duckdb.Error as error:
            raise unreadable(error) from None


def _verified_names(path: str, request: Request) -> list[str]:
    """The columns' names, once the pages of those requested match their checksums, if any.

    DuckDB does not look at them, and would sum a damaged page.
    """
    from pyarrow.parquet import ParquetFile, read_metadata

    options = {"page_checksum_verification": True, "buffer_size": 1 << 20, "pre_buffer": False}
    with open(path, "rb") as file:
        coded = range(read_metadata(file).num_columns)  # Labels need not be written out.
        reader = ParquetFile(file, read_dictionary=coded, **options)
        names = reader.schema_arrow.names
        wanted = [names[i] for i in locate(names, request).values()]
        try:
            for _ in reader.iter_batches(columns=wanted):
                pass
        except (pa.ArrowException, OSError) as error:
            raise unreadable(error) from None
    pa.default_memory_pool().release_unused()
    return list(names)


class LazyTable:
    """`table` has each column's distinct labels, and no numbers. `relation` gives the rows."""

    def __init__(self, connection: Any, path: str, request: Request) -> None:
        at = locate(_verified_names(path, request), request)
        self.connection, self.request = connection, request
        self.keys = {name: f"c{i}" for i, name in enumerate(at)}
        rows = connection.read_parquet(glob.escape(os.path.abspath(path)), hive_partitioning=False)
        self.rows = rows.project(", ".join(f"#{at[name] + 1} AS {self.keys[name]}" for name in at))
        self.table = Table({}, dict.fromkeys(request.numbers, ""), {}, [], np.empty(0, bool), 1)
        self.spellings: dict[str, Any] = {}
        for name in dict.fromkeys([*request.groups, *request.strata]):
            self._read_labels(name)
        for name in set(request.ids) - set(self.spellings):
            self._read_ids(name)

    def relation(self) -> Any:
        """The rows that have all their labels, in the order of the categories in `table`."""
        import duckdb
        import pandas as pd

        rows, keys = self.rows, dict(self.keys)
        for name, spellings in self.spellings.items():
            key, labels = keys[name], self.table.labels[name]
            # Through pandas, text categories become an ENUM, which keeps their order.
            labels = labels if isinstance(labels.categories[0], str) else np.asarray(labels, "i8")
            named = pd.DataFrame({f"{key}_text": spellings, f"{key}_label": labels}).dropna()
            # DuckDB scans a frame only once in a query, and would hold all the rows joined to it.
            self.connection.from_df(named).create(f"{key}_labels")
            rows = rows.join(self.connection.table(f"{key}_labels"), f"{key}::VARCHAR = {key}_text")
            keys[name] = f"{key}_label"
        return rows.select(*(duckdb.ColumnExpression(k).alias(name) for name, k in keys.items()))

    def _read_labels(self, name: str) -> None:
        key = self.keys[name]
        found = self.rows.aggregate(f"first({key}), {key}::VARCHAR, count(*)", f"{key}::VARCHAR")
        distinct, texts, counts = pa.table(found.order("2").limit(_MOST_LABELS + 1)).columns
        if len(distinct) > _MOST_LABELS:
            raise ValueError(
                f"{name!r} has more than the limit of {_MOST_LABELS:,} different labels. Name a "
                "column of arms, segments, strata or days."
            )
        grid = Grid([name], [distinct], {name: 0}, 1)
        labels, counts = Labels(grid, name, distinct, True), counts.to_numpy()
        grid.notes.clear()  # They would count the labels, not the rows.
        self._note_missing(name, counts[~grid.kept].sum())
        if not grid.kept.any():
            raise ValueError(f"No row has a value in {name!r}. Check the name.")
        self.table.labels[name] = labels.finish(grid.kept, ~grid.kept, counts[grid.kept])
        self.spellings[name] = texts.filter(grid.kept).to_pylist()
        self.table.notes.extend(grid.notes)

    def _read_ids(self, name: str) -> None:
        import duckdb

        key = self.keys[name]
        text = duckdb.SQLExpression(f"lower(trim(coalesce({key}::VARCHAR, '')))")
        missing = text.isin(*map(duckdb.ConstantExpression, MISSING_IDS))
        self._note_missing(name, self.rows.filter(missing).count("*").fetchall()[0][0])
        self.rows = self.rows.filter(~missing)
        if self.rows.select(key).types[0] == "VARCHAR":
            self.rows = self.rows.project(f"* REPLACE (trim({key}) AS {key})")

    def _note_missing(self, name: str, count: int) -> None:
        if count:
            note = f"Left out {count:,} row{'s' * bool(count > 1)} where {name!r} is missing."
            self.table.notes.append(note)
