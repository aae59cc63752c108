"""Telling units, headings, footnotes and further tables from the data."""

import re
from typing import Any

import numpy as np
import pyarrow.compute as pc

from robustci.tables.cells import LIMIT, TEXT, is_number, read_cell
from robustci.tables.grid import Grid, Mask, Request, matches, where
from robustci.tables.header import holds_names, names_in
from robustci.tables.totals import KINDS

_NOTE = re.compile(
    r"(?i)(data )?(sources?|notes?|footnotes?|quellen?|hinweis|stand|fuente|notas?|fonte|bron) ?:"
    r"|©|# |```|\(\d+ rows?( affected)?\)"
)
#: These may also label data, so they mark a note only in a row that has no value.
_REMARK = r"(?i)^((generated|exported|printed|created|downloaded|last updated|page)\b|[*†‡¹²³])"
#: Text with no digits, a unit such as "m2" or "in 1000 EUR", a question, or a survey's JSON.
_SUBHEADER = r"\D*|[(\[{].*[)\]}]|(in|per|en|je) .*|.*/\D+|\D+[23]|\D*000s?|.*\?|\D(\S* ){3}.*"
_PERIOD = re.compile(r"(19|20)\d\d([01]\d([0-3]\d)?)?$")
_YEAR = r" ?(19|20)\d\d\.?"


def skip_notes(grid: Grid, valued: Mask, worded: Mask, request: Request) -> None:
    """Leave out rows that are not data. `valued` rows have a number, and `worded` ones text."""
    column = grid.columns[at := grid.at[request.numbers[0]]]
    if read_cell(grid.header[at])[0] != TEXT:  # A year that heads a column would pass for a value.
        for index in np.flatnonzero(pc.equal(column, grid.header[at]))[:1000]:
            same = set(names_in(grid.row(index))) & set(names_in(grid.header))
            if len(same) > 1 or (index and not any(grid.row(index - 1))):
                valued[index], worded[index] = False, True
    if not valued.any():
        return
    first, notes = int(valued.argmax()), list[int]()
    # A footnote's commas can push a year into the column of values.
    while (last := valued.size - 1 - int(valued[::-1].argmax())) > first:
        cell = column[last].as_py()
        in_sentence = cell[:1] == " " and grid.lead(last).count(" ") > 1
        in_sentence = in_sentence and not re.match(f" |{_YEAR}$", column[first].as_py())
        is_note = _NOTE.match(grid.lead(last)) and not _NOTE.match(grid.lead(first))
        if request.rows or not (is_note or in_sentence):
            break
        if not re.fullmatch(_YEAR, cell) or len(notes) > 20:
            grid.doubt([last] if is_note else [], "starts as a note does, but has a value")
            break
        notes.append(last)
        valued[last] = False
    if not valued.all():
        blank = grid.filled == 0
        blank[first:last] &= len(grid.header) > 1  # In a single column, a gap is a missing value.
        grid.kept &= ~blank
        last = last if request.rows else _end_of_table(grid, valued, worded, request)
        notes += _rows_of_text(grid, grid.kept & ~valued, worded, range(first, last), at)
    grid.tell("Skipped", np.unique(notes).astype(int), "of notes or headings", labelled=True)
    if not request.rows:
        _check_headers(grid, valued & grid.kept, at)


def _check_headers(grid: Grid, valued: Mask, at: int) -> None:
    """Question numbers that name columns: "(1), (2), (3)" at the top, or "Country, 2024" below."""

    def years(index: int) -> int:
        """How many numbers a row has, if all are years or dates and the next row's value is not."""
        numbers, below = [*filter(is_number, grid.row(index))], grid.row(index + 1)[at]
        return len(numbers) * (all(map(_PERIOD.match, numbers)) and not _PERIOD.match(below))

    if not valued[:-1].any():
        return
    row = list(filter(None, grid.row(first := int(valued.argmax()))))
    counting = len(row) > 1 and all(c.strip("()") == str(i) for i, c in enumerate(row, 1))
    if years(first) > 1 or (counting and ("(" in row[0] or grid.row(first + 1)[0][:1].isalpha())):
        grid.doubt([first], "may be part of the header")
    again = where(pc.equal(grid.columns[0], grid.header[0])) & bool(grid.header[0])
    starts = first + 1 + np.flatnonzero(((again[1:] | ~valued[:-1]) & valued[1:])[first:-1])
    if not starts.size:
        return
    dated = matches(grid.columns[at].take(starts), f"^ *{_PERIOD.pattern}")
    dated &= (valued | ~grid.kept | (grid.filled < 2))[starts - 1]  # Not below "Ann, n/a".
    found = list(filter(years, starts[dated][:1000]))
    if 3 * len(found) < starts.size:  # By chance, a few of many missing values come before a year.
        rare = 4 * np.count_nonzero(grid.filled == 0) < valued.size
        found = [i for i in found if rare and 0 in grid.filled[max(i - 3, first) : i]]
    if found:
        end = np.flatnonzero(valued[: found[0]])[-1] + 1
        grid.doubt(end + np.flatnonzero(grid.kept[end:]), "may be a second table")


def _commented(column: Any) -> Mask:
    """Which cells start as a comment does. Only those that sort before "0" need the pattern."""
    found = where(pc.less(column, "0"))
    found[found] = matches(column.filter(found), r"^ *(//|#|%|-- )")
    found[found] = ~matches(column.filter(found), r"^#(N/A|NV|[A-Z/0]+[!?])$")
    return found


def _end_of_table(grid: Grid, valued: Mask, worded: Mask, request: Request) -> int:
    """The last row with a value, above the header of any further table."""
    rows, filled = np.flatnonzero(valued), grid.filled
    for index in rows[0] + np.flatnonzero((worded & ~valued)[rows[0] : rows[-1]])[:1000]:
        row, last = grid.row(index), rows[np.searchsorted(rows, index) - 1]
        between, same = filled[last + 1 : index], holds_names([*row, *row[-1].split()], request)
        is_header = not any(map(is_number, row)) and (filled[index] > 1 or filled[index - 1] == 1)
        is_header &= 0 in between or grid.lead(index - 1).startswith("#")
        if names_in(row) == names_in(grid.header) or not (same or is_header):
            continue
        # After a mere gap, "Bob, absent" may be a row of data. A title or new columns settle it.
        name = row[grid.at[request.numbers[0]]]
        titled = between.any() and (name[:1].isupper() or grid.lead(index - 1).startswith("#"))
        changed = sum(map(is_number, grid.row(last))) > 1 and filled[index] >= filled[last]
        start = index - (filled[index - 1] == 1 and not valued[index - 1])
        rest = start + np.flatnonzero(grid.kept[start:])
        if not same and (titled or changed or filled[index] > filled[:index].max()):
            grid.tell("Skipped", rest, "of further tables", labelled=True)
        else:
            grid.doubt(rest, "may be a second table", may_be_data=False)
        return int(last)
    return int(rows[-1])


def _rows_of_text(grid: Grid, others: Mask, worded: Mask, body: range, at: int) -> list[int]:
    """Units and questions above the `body`, headings and repeated headers in it, notes below."""
    alone = others & (grid.filled == 1) & (grid.usual > 1)
    notes, repeats = np.flatnonzero(alone & ~worded & (grid.usual > 2)).tolist(), []
    others[: body.stop] &= worded[: body.stop]
    for tried, index in enumerate(np.flatnonzero(others).tolist()):
        row, lead = grid.row(index), grid.lead(index)
        words = len(re.findall(r"[^\W\d]{2,}", row[at] or lead))
        if names_in(row) == names_in(grid.header):
            repeats.append(index)
        elif tried > 1000 + len(notes) + len(repeats):
            break  # So much text is an error, which names the first.
        elif LIMIT.match(row[at]) or row[at].lower().strip("-+") in ("inf", "infinity"):
            continue
        elif (
            index < min(body.start, 10)
            and len(row[at]) < 5000
            and re.fullmatch(_SUBHEADER, row[at])
        ):
            # "Ann, absent" is data, unless the row has text in other columns of numbers too.
            is_data = re.fullmatch("[A-Za-z]{3,}", row[at]) and grid.filled[index] >= grid.usual > 1
            is_data = is_data and sum(map(is_number, grid.row(body.start))) == 1
            if not (is_data or any(map(is_number, row))):
                notes += np.flatnonzero(others[: index + 1]).tolist()
        elif _NOTE.match(lead) or (alone[index] and worded[index] and at == 0):
            notes.append(index)
        elif index > body.stop:
            apart = grid.filled[index - 1] == 0 or (notes and notes[-1] == index - 1)
            thin = grid.filled[index] < max(grid.usual, 2) or len(lead.split()) > 3
            labelled = re.search(_REMARK, lead) or (row[at] and re.search(KINDS["sum"], lead))
            notes += [index] * bool(labelled or (words > 2 and thin) or (words > 1 and apart))
    grid.tell("Skipped", repeats, "repeating the header")
    return notes


def check_odd_rows(grid: Grid, values: Any) -> None:
    """Question rows with a value that are commented out, or end the table unlike the rest."""
    marked = _commented(grid.columns[0]) & (rows := grid.kept & ~np.isnan(values))
    if grid.cut_short and rows[-1]:
        return grid.doubt([rows.size - 1], "is incomplete, so the file may have been cut short")
    if marked.any() and (rows & ~marked).any():  # If all are, "#12" is how the rows are named.
        grid.doubt(np.flatnonzero(marked), "may be commented out")
    if len(grid.header) > 1 and not grid.kept.all():
        _check_last_block(grid, np.flatnonzero(rows & grid.kept))
    start = max(rows.size - 100, 0)
    last, count = start + np.flatnonzero((rows & grid.kept)[start:]), (rows & grid.kept).sum()
    apart = np.cumsum(~grid.kept[start:])[last - start]
    ends = [grid.row(int(i)) for i in last]
    traits = [_traits(row, gaps > apart[0]) for row, gaps in zip(ends, apart, strict=True)]
    for k in range(min(10, last.size - 2), 0, -1):
        usual, labels = set().union(*traits[:-k]), {next(filter(None, row)) for row in ends[-k:]}
        counts = np.isin(values[last[-k:]], [count - k, count - k + 1])
        unlike = counts + np.array([len(found - usual) for found in traits[-k:]]) > 1
        if unlike.all() and len(labels) == k:  # Rows that share a label are a group.
            return grid.doubt(last[-k:], "may be a footer, being unlike the rows above")


def _traits(row: list[str], apart: bool) -> set[str]:
    """A footer has two of these that no row above it has, or one and the number of those rows."""
    first = next(filter(None, row))
    dated, phrase = re.search(r"\d{4}|\d/\d+/\d", first), re.search(r"\D \D|:$", first)
    found = {"no date": not dated, "no id": not (dated or is_number(first)), "phrase": bool(phrase)}
    found |= {"apart": apart, "two cells": sum(map(bool, row)) < 3}
    return {name for name, has in found.items() if has}


def _check_last_block(grid: Grid, rows: Any) -> None:
    """Question the `rows` below the last gap, if they fill other cells than the rows above do."""
    gaps = np.flatnonzero(grid.filled[: rows.max(initial=0)] == 0)
    above, below = np.split(rows, [np.searchsorted(rows, gaps.max(initial=0))])
    if above.size > 1 and not np.isin(grid.filled[below], grid.filled[above]).any():
        grid.doubt(below, "may not belong to the table above the gap")
    elif above.size > 3 >= below.size and gaps[0] > above[-1]:
        grid.tell("Counted", below, "below a gap")
