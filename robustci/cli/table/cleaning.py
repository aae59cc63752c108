"""Deciding which rows are data. Every row that is left out, unless blank, is in a notice."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from robustci.cli.table.collector import Collector
from robustci.cli.table.decimals import mark_of
from robustci.cli.table.labels import ABSENT, Labels
from robustci.cli.table.notes import find_notes
from robustci.cli.table.numbers import BOOLEAN
from robustci.cli.table.request import counted, quote
from robustci.cli.table.totals import Floats, Mask, ends, labelled_totals, unlabelled_totals

#: A block below the table with more rows than this is more of the table.
_FEW = 3


@dataclass(frozen=True)
class Table:
    """The data rows. `by` is a pandas Categorical, and `unit` holds codes for `unit_name`."""

    values: NDArray[Any]
    by: Any
    unit: NDArray[np.int64] | None
    unit_name: Callable[[int], int | str]
    notices: list[str]
    #: Names the cell that a position in `values` came from.
    place: Callable[[int], str]


def clean(table: Collector) -> Table:
    """The data among the collected rows."""
    if not table.head and not (table.size and table.header.row == 0):
        chosen = " among those that --rows names" if table.request.rows else ""
        raise ValueError(f"The table has a header, but no rows below it{chosen}.")
    filled, typical = table.filled()
    skipped = filled == 0
    if table.header.row == 0:  # A typed file has no blank rows, only missing values.
        skipped[:] = False
    elif len(table.header.cells) == 1:  # Nor has a single column, between its values.
        skipped[slice(*ends(~skipped))] = False
    skipped |= ~table.selected(0, table.size)
    sparse = filled < typical
    skipped[table.repeats] = True
    _tell(table, "Skipped", table.repeats, "repeating the header")

    values = table.numbers.values(".")
    values[skipped] = np.nan
    notes = find_notes(table, values, filled, typical)
    skipped[list(notes)] = True
    _tell(table, "Skipped", {i: quote(text) for i, text in notes.items()}, "of notes or headings")
    _check_rows(table, skipped)

    others = (cell for row in table.head.values() for cell in row if isinstance(cell, str))
    hints = mark_of(others), table.usual_mark  # The other columns, and then the format.
    mark = table.numbers.choose_mark(
        skipped, table.request.decimal, hints, table.place, table.notices
    )
    if mark == ",":
        values = table.numbers.values(mark)
    values[skipped] = np.nan
    totals = _leave_out_totals(table, values, sparse, skipped)
    if table.request.rows is None:
        _check_foot(table, values, sparse, totals)
    unit = table.numbers.unit(skipped, table.place)
    if unit == "%":
        table.notices.append("Read percentages as they are written: 12% is 12.")
    return _present_rows(table, values, skipped, unit == BOOLEAN)


def _check_rows(table: Collector, skipped: Mask) -> None:
    overlong = [index for index in table.overlong if not skipped[index]]
    if overlong and table.request.rows is None:
        raise ValueError(
            f"Row {table.number(overlong[0])} has more cells than the header, so its columns may "
            "have moved. Put quotes round any cell that holds the separator, or "
            f"{table.how_to_leave_out(overlong[0])}. To read it as it stands, pass "
            f"--rows {table.number(0)}-."
        )
    _tell(table, "Read by position", overlong, "longer than the header")
    for index in table.texts:
        if not skipped[index]:
            raise table.not_a_number(index)


def _check_foot(table: Collector, values: Floats, sparse: Mask, totals: list[int]) -> None:
    """Question a few rows below a blank row or the only total, as "Target, 50" may stand."""
    rows = [index for index, _ in table.foot if not np.isnan(values[index])]
    used = {index for index, _ in table.foot}
    breaks = [
        position
        for position, (above, below) in enumerate(itertools.pairwise(rows), 1)
        if not used.issuperset(range(above, below)) or totals == [above + 1]
    ]
    if len(breaks) != 1 or breaks[0] < max(2, len(rows) - _FEW):
        return
    end, apart = table.number(rows[breaks[0] - 1]), rows[breaks[0] :]
    if sparse[apart].all() or (len(totals) == 1 and rows[0] < totals[0] < apart[0]):
        raise ValueError(
            f"{values[apart[0]]:g} in {table.place(apart[0])} stands apart from the table. If the "
            f"data end above it, pass --rows {table.number(0)}-{end}. "
            "If it is data, name all the rows of data in --rows."
        )
    _tell(table, "Counted", apart, "below a gap", "To choose rows, pass --rows.")


def _leave_out_totals(table: Collector, values: Floats, sparse: Mask, skipped: Mask) -> list[int]:
    totals, doubtful = labelled_totals(table, values, sparse)
    is_value = ~np.isnan(values)
    is_value[list(totals)] = False
    found, proven = unlabelled_totals(values if is_value.all() else values[is_value])
    if found:
        rows = np.flatnonzero(is_value)[found]
        sums = dict.fromkeys(rows.tolist(), "the sum of other rows")
        (totals if proven or sparse[rows].all() else doubtful).update(sums)
    if table.request.rows is not None:
        totals, doubtful = {}, doubtful | totals
    values[list(totals)] = np.nan
    skipped[list(totals)] = True
    _tell(table, "Left out", totals, "of totals", "To count a row, name it in --rows.")
    doubtful = {index: text for index, text in doubtful.items() if index not in totals}
    _tell(table, "Counted", doubtful, "that may be a total", "To choose rows, pass --rows.")
    return list(totals)


def _present_rows(table: Collector, values: Floats, skipped: Mask, boolean: bool) -> Table:
    """The rows that have a value in every named column."""
    absent = {"column": np.isnan(values)}
    units = table.labels["unit"].units() if "unit" in table.labels else None
    groups = table.labels.get("by")
    if groups is not None and (unlabelled := groups.lacks_group()) is not None:
        absent["by"] = unlabelled
    if units is not None:
        absent["unit"] = units == ABSENT
    keep = ~skipped
    for role, mask in absent.items():
        name = quote(table.header.cells[table.header.positions[role]])
        rows = np.flatnonzero(mask & keep)
        _tell(table, "Left out", rows, f"where {name} is missing")
        keep[rows] = False
    if not keep.any():
        names = ", ".join(repr(table.request.names[role]) for role in absent)
        raise ValueError(
            f"No row has a value in {'each of ' * (len(absent) > 1)}{names}. "
            "Check the names, and in a workbook that its formulas were calculated before saving."
        )
    kept = slice(None) if keep.all() else keep
    by = None if groups is None else groups.groups(keep, ~(skipped | keep), table.notices)
    values = values[kept]
    if boolean and np.isin(values, (0, 1)).all():
        values = values.astype(bool)
    return Table(
        values,
        by,
        None if units is None else units[kept],
        table.labels.get("unit", Labels()).unit_name,
        table.notices,
        lambda position: table.place(int(np.flatnonzero(keep)[position])),
    )


def _tell(table: Collector, verb: str, rows: Any, what: str, advice: str = "") -> None:
    """Add a notice that counts `rows` and names the first few. A dict gives the text of each."""
    if not len(rows):
        return
    if isinstance(rows, dict):
        names = [f"{table.number(index)} ({rows[index]})" for index in sorted(rows)[:5]]
    else:
        names = [str(table.number(index)) for index in rows[:5]]
    where = f"row{'s' * (len(rows) > 1)} {', '.join(names)}{' and more' * (len(rows) > 5)}"
    table.notices.append(f"{verb} {counted(len(rows), 'row')} {what}: {where}. {advice}".strip())
