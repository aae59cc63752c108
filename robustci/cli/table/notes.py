"""Telling rows of units, headings and footnotes from data."""

import re
import statistics
from typing import Any

import numpy as np
from numpy.typing import NDArray

from robustci.cli.table.collector import Collector
from robustci.cli.table.numbers import is_missing, is_number
from robustci.cli.table.request import Row, tidy
from robustci.cli.table.totals import Floats, ends
from robustci.cli.table.words import TOTALS

_OPENING = re.compile(
    r"(?:data )?(?:sources?|notes?|footnotes?|quellen?|hinweis|stand|fuente|notas?|fonte|bron) ?:"
    r"|(?:generated|exported|printed|created|downloaded|last updated|prepared)\b|page \d"
    r"|[*†‡©¹²³]|# |```|(?:\(?\d\d?\)|\[(?:note )?\w\w?\]) \w|\(\d+ rows?(?: affected)?\)",
    re.IGNORECASE,
)
#: Units that hold digits, such as "(m2)" or "in 1000 EUR".
_UNIT = re.compile(r"[(\[].*[)\]]|(?:in|per|en|je) .*|[^\d\s]+[23²³]|\D*'?000s?")
_INFINITE = re.compile(r"[-+−]?(?:inf|infinity|∞)", re.IGNORECASE)
_YEAR = re.compile(r"(?:19|20)\d\d\.?")


def find_notes(
    table: Collector, values: Floats, filled: NDArray[Any], typical: int
) -> dict[int, str]:
    """The rows that are notes, with the text of each.

    `filled` counts the cells in use in each row, and `typical` those in most rows.
    """
    is_value = ~np.isnan(values)
    notes = {}
    # A footnote's commas can push one of its words, or a year, into the column of values.
    for index, row in reversed(table.foot):
        if _opens_like_a_note(table, row) or _is_sentence_with_year(table, row):
            if not (is_value[index] and table.request.rows):
                notes[index], is_value[index] = _first_text(row), False
        elif is_value[index]:
            break
    first, last = ends(is_value)

    for index, row in table.texts.items():
        text = tidy(row[table.at])
        if _INFINITE.fullmatch(text):
            continue
        prose = _words(text) > 2
        wordy = prose or not any(map(str.isdigit, text))
        no_numbers = not any(map(is_number, row))
        if index < first:
            is_note = no_numbers and (wordy or bool(_UNIT.fullmatch(text)))
        elif index > last:
            apart = not filled[last:index].all()
            thin = filled[index] < typical
            is_note = (no_numbers and (prose or (wordy and thin))) or (apart and _words(text) > 1)
            is_note |= index in table.marks and table.marks[index][1].word in TOTALS
        else:
            is_note = wordy and table.at == 0 and filled[index] == 1 < typical
        if is_note or _opens_like_a_note(table, row):
            notes[index] = _first_text(row)

    whole = table.head | dict(table.foot)
    for index, row in whole.items():
        if filled[index] == 1 and not is_value[index] and index not in table.texts:
            text = _first_text(row)
            heading = typical > 2 or (index > last and _words(text) > 2)
            if heading and not is_number(text) and not is_missing(text):
                notes[index] = text
    return notes


def _words(text: str) -> int:
    return len(re.findall(r"[^\W\d]{2,}", text))


def _first_text(row: Row) -> str:
    return next(filter(None, map(tidy, row)), "")


def _opens_like_a_note(table: Collector, row: Row) -> bool:
    """Whether the row starts as notes do, and data rows don't, as when a status is "Created"."""
    text, width = _first_text(row), len(table.header.cells)
    if not _OPENING.match(text):
        return False
    if len(row) == width and all(map(tidy, row)) and sum(map(is_number, row)) > 1:
        return False
    full = (other for other in table.head.values() if len(other) == width)
    alike = (other for other in full if _first_text(other)[:2] == text[:2])
    return sum(is_number(other[table.at]) for other in alike) < 2


def _is_sentence_with_year(table: Collector, row: Row) -> bool:
    """Whether the row is "All figures in euros, 2024", and wordier than data rows."""
    cell = row[table.at] if table.at < len(row) else ""
    if not (isinstance(cell, str) and _YEAR.fullmatch(tidy(cell))):
        return False
    others = (_words(_first_text(other)) for other in table.head.values() if other is not row)
    return _words(_first_text(row)) > max(2, statistics.median([*others] or [0]) + 1)
