"""Deciding which rows are data. Every row that is left out, unless blank, is in a notice."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from robustci.cli.table.collector import Collector
from robustci.cli.table.decimals import mark_of
from robustci.cli.table.labels import ABSENT
from robustci.cli.table.numbers import BOOLEAN, is_missing, is_number
from robustci.cli.table.request import Row, counted, quote, tidy
from robustci.cli.table.totals import Floats, Mask, ends, labelled_totals, unlabelled_totals

_NOTE = re.compile(
    r"(?:data )?(?:sources?|notes?|footnotes?|quellen?|hinweis|stand|fuente|notas?|fonte|bron) ?:"
    r"|(?:generated|exported|printed|created|downloaded|last updated|prepared)\b"
    r"|[*†‡©¹²³]|# |```|(?:\(?\d\d?\)|\[(?:note )?\w\w?\]) \w|\(\d+ rows?(?: affected)?\)",
    re.IGNORECASE,
)
_INFINITE = re.compile(r"[-+−]?(?:inf|infinity|∞)", re.IGNORECASE)


@dataclass(frozen=True)
class Table:
    """The data rows. `by` is a pandas Categorical, and so is `unit` unless it is integers."""

    values: NDArray[Any]
    by: Any
    unit: Any
    notices: list[str]
    #: Names the cell that a position in `values` came from.
    place: Callable[[int], str]


def clean(table: Collector) -> Table:
    """The data among the collected rows."""
    if not table.head:
        chosen = " among those that --rows names" if table.request.rows else ""
        raise ValueError(f"The table has a header, but no rows below it{chosen}.")
    filled, typical = table.filled()
    skipped = (filled == 0) | ~table.selected(0, table.size)
    sparse = filled < typical
    skipped[table.repeats] = True
    _tell(table, "Skipped", table.repeats, "repeating the header")

    values = table.numbers.values(".")
    values[skipped] = np.nan
    notes = _notes(table, values, filled, typical)
    skipped[list(notes)] = True
    _tell(table, "Skipped", {i: quote(text) for i, text in notes.items()}, "of notes or headings")
    _check_rows(table, skipped)

    others = (cell for row in table.head.values() for cell in row if isinstance(cell, str))
    hints = mark_of(others), table.usual_mark
    mark = table.numbers.choose_mark(
        skipped, table.request.decimal, hints, table.place, table.notices
    )
    if mark == ",":
        values = table.numbers.values(mark)
    values[skipped] = np.nan
    _leave_out_totals(table, values, sparse, skipped)
    _check_foot(table, values, sparse, filled)
    unit = table.numbers.unit(skipped, table.place)
    if unit == "%":
        table.notices.append("Read percentages as they are written: 12% is 12.")
    return _present_rows(table, values, skipped, unit == BOOLEAN)


def _notes(table: Collector, values: Floats, filled: NDArray[Any], typical: int) -> dict[int, str]:
    """Rows of units, headings and footnotes, with the text of each."""
    is_value = ~np.isnan(values)
    notes = {}
    # A footnote's commas can push one of its words, or a year, into the column of values.
    for index, row in reversed(table.foot):
        if _starts_like_a_note(table, row):
            if not (is_value[index] and table.request.rows):
                notes[index], is_value[index] = _first_text(row), False
        elif is_value[index]:
            break
    first, last = ends(is_value)

    for index, row in table.texts.items():
        text = tidy(row[table.at])
        if index in notes or _INFINITE.fullmatch(text):
            continue
        outside = not first <= index <= last
        alone = filled[index] == 1 and typical > 1
        prose = len(re.findall(r"[^\W\d]{2,}", text)) > 2
        units = not any(map(str.isdigit, text)) or (index < first and _is_unit(text))
        is_note = _starts_like_a_note(table, row)
        if alone and (table.at == 0 or outside) and (units or prose):
            is_note = True
        if outside and is_value.any() and (units or prose) and not any(map(is_number, row)):
            is_note = is_note or index < first or prose or filled[index] < typical
        if is_note:
            notes[index] = _first_text(row)

    whole = table.head | dict(table.foot)
    for index in np.flatnonzero((filled == 1) & np.isnan(values)).tolist():
        if index not in table.texts and index in whole:
            text = _first_text(whole[index])
            heading = typical > 2 or (index > last and text.count(" ") > 1)
            if heading and not is_number(text) and not is_missing(text):
                notes[index] = text
    return notes


def _is_unit(text: str) -> bool:
    """Whether text with digits is a unit, such as "(m2)" or "in 1000 EUR", and not a value."""
    return bool(re.fullmatch(r"[(\[].*[)\]]|(?:in|per|en|je) .*|[^\d\s]+[23²³]|\D*'?000s?", text))


def _first_text(row: Row) -> str:
    return next(filter(None, map(tidy, row)), "")


def _starts_like_a_note(table: Collector, row: Row) -> bool:
    """Whether the row starts as notes do, and data rows don't, as when a status is "Created"."""
    if not _NOTE.match(_first_text(row)):
        return False
    start = _first_text(row)[:2]
    alike = [other for other in table.head.values() if _first_text(other)[:2] == start]
    full = [other for other in alike if len(other) == len(table.header.cells)]
    has_values = sum(is_number(other[table.at]) for other in full)
    others_too = sum(map(is_number, row)) > 1 and all(map(tidy, row))
    return has_values < 2 and not (others_too and len(row) == len(table.header.cells))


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


def _check_foot(table: Collector, values: Floats, sparse: Mask, filled: NDArray[Any]) -> None:
    """Refuse to guess about half-empty rows that stand apart at the foot, as "Target, 50" may."""
    apart = None
    for index, _ in reversed(table.foot):
        if not np.isnan(values[index]):
            if not sparse[index]:
                break
            apart = index if index and filled[index - 1] == 0 else apart
    else:
        return
    if apart is not None and table.request.rows is None and filled[index - 1 : index].all():
        raise ValueError(
            f"{values[apart]:g} in {table.place(apart)} stands apart from the table, in a row "
            f"with empty cells. If the data end above it, pass --rows {table.number(0)}-"
            f"{table.number(apart) - 1}. If it is data, pass --rows {table.number(0)}-."
        )


def _leave_out_totals(table: Collector, values: Floats, sparse: Mask, skipped: Mask) -> None:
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
        raise ValueError(
            f"No row has a value in {' and '.join(map(repr, table.request.names.values()))}. "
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
        None if units is None else table.labels["unit"].with_names(units[kept]),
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
