"""From a grid to its data. Every row that is left out, unless it is blank, is in a note."""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from robustci.tables.cells import BOOLEAN, PLAIN, TEXT
from robustci.tables.formats import read_grid, unreadable
from robustci.tables.grid import Grid, Mask, Request, quote, tidy
from robustci.tables.labels import Labels, natural_order
from robustci.tables.notes import check_odd_rows, skip_notes
from robustci.tables.numbers import Numbers
from robustci.tables.totals import find_totals


@dataclass(frozen=True)
class Table:
    """The rows that have all their labels, with the columns by their given names.

    A missing number is NaN, labels are pandas Categoricals, and `kept` is indexed from row `top`.
    """

    numbers: dict[str, Any]
    units: dict[str, str]
    labels: dict[str, Any]
    notes: list[str]
    kept: Mask
    top: int

    def find_group(self, name: str, text: str) -> Any:
        """The group of the column `name` that the user means by `text`."""
        groups = self.labels[name].categories.tolist()
        for same in (str, str.casefold, lambda label: natural_order(label)[:2]):
            if len(found := [g for g in groups if same(str(g)) == same(tidy(text))]) == 1:
                return found[0]
        choices = quote(*map(str, groups))
        raise ValueError(f"No row with a value is in the group {text!r}. Choose from {choices}.")


def read_table(source: str | bytes, request: Request) -> Table:
    """The requested columns of the file at a path, of standard input for "-", or of some bytes."""
    grid = read_grid(source, request)
    try:
        return _find_data(grid, request)
    except (pa.ArrowException, OverflowError, UnicodeError) as error:  # A cell belies its type.
        raise error if isinstance(error, MemoryError) else unreadable(error) from None


def _find_data(grid: Grid, request: Request) -> Table:
    grid.kept[:] = not request.rows
    for first, last in request.rows:
        grid.kept[max(first - grid.top, 0) : max(last + 1 - grid.top, 0)] = True
    if not grid.kept.any():
        raise ValueError(f"There are no rows below the header{' in --rows' * bool(request.rows)}.")
    columns = [Numbers(grid, name, request) for name in request.numbers]
    if not (typed := grid.top == 1):
        valued = functools.reduce(np.logical_or, (c.forms >= PLAIN for c in columns)) & grid.kept
        worded = functools.reduce(np.logical_or, (c.forms == TEXT for c in columns)) & grid.kept
        worded[0] |= len(grid.header) > 1 and not any(map(str.isalnum, "".join(grid.row(0))))
        skip_notes(grid, valued, worded, request)
    for column in columns:
        column.settle_mark()
        column.settle_durations()
    if not typed:
        _leave_out_totals(grid, columns, request)
        _raise_doubts(grid)
    return _present_rows(grid, columns, request)


def _leave_out_totals(grid: Grid, columns: list[Numbers], request: Request) -> None:
    found = [find_totals(grid, c.values, [grid.at[g] for g in request.groups]) for c in columns]
    totals, doubts, noted = (np.unique(np.concatenate(rows)) for rows in zip(*found, strict=True))
    if request.rows:
        return grid.tell("Counted", np.union1d(totals, doubts), "that may be a total", True)
    grid.tell("Left out", totals, "of totals", labelled=True)
    grid.doubt(np.setdiff1d(doubts, totals), "may be a total, or a remark on one")
    grid.tell("Counted", np.setdiff1d(noted, totals), "that may be a total", labelled=True)
    check_odd_rows(grid, functools.reduce(np.fmax, (column.values for column in columns)))


def _raise_doubts(grid: Grid) -> None:
    """Stop if a row is in doubt. The advice names all the data, as --rows overrides the rules."""
    if shifted := [index for index in grid.shifted if grid.kept[index]]:
        raise ValueError(
            f"Row {grid.top + shifted[0]} has more cells than the header, or fewer, so its columns "
            "may have moved. Quote any cell that holds the separator, and name every column."
        )
    if grid.doubts:
        advice = f"If it is not data, pass {grid.rows_option(grid.kept)}."
        for rows, _, may_be_data in grid.doubts:
            grid.kept[rows] = may_be_data
        advice += f" If it is, pass {grid.rows_option(grid.kept)}." * grid.doubts[-1][2]
        raise ValueError(" ".join([*(reason for _, reason, _ in grid.doubts), advice]))


def _present_rows(grid: Grid, columns: list[Numbers], request: Request) -> Table:
    from pandas.arrays import BooleanArray

    units, data = {column.name: column.finish() for column in columns}, grid.kept.copy()
    cells = {name: grid.columns[grid.at[name]] for name in request.names[len(columns) :]}
    grid.columns = []  # The rest of the text is done with, and is most of the memory in use.
    grid.notes += ["Read percentages as they are written: 12% is 12."] * ("%" in units.values())
    for column in columns if request.paired else ():
        empty = np.flatnonzero(np.isnan(column.values) & grid.kept)
        grid.tell("Left out", empty, f"where {quote(column.name)} is missing")
    named = {*request.groups, *request.strata}
    labels = [Labels(grid, name, cells.pop(name), name in named) for name in [*cells]]
    if labels and not request.paired:  # A heading has no number, and a label that no other row has.
        empty = np.all([np.isnan(column.values) for column in columns], axis=0) & grid.kept
        alone = np.bincount(codes := labels[0].codes % len(labels[0].texts))[codes] == 1
        grid.tell("Left out", np.flatnonzero(empty & alone & (grid.top > 1)), "with no value")
    pa.default_memory_pool().release_unused()
    if not grid.kept.any():
        raise ValueError(
            f"No row has a value in {'each of ' * bool(request.names[1:])}{quote(*request.names)}. "
            "Check the names, and in a workbook that its formulas were calculated before saving."
        )
    kept = slice(None) if grid.kept.all() else grid.kept
    numbers: dict[str, Any] = {column.name: column.values[kept] for column in columns}
    for name, values in numbers.items():
        if units[name] == BOOLEAN:
            gaps = np.isnan(values)
            units[name] = ""
            numbers[name] = BooleanArray(values > 0, gaps) if gaps.any() else values > 0
    coded = {column.name: column.finish(kept, data & ~grid.kept) for column in labels}
    return Table(numbers, units, coded, grid.notes, grid.kept, grid.top)
