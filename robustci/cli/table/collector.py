"""Gathering the rows below the header: the named columns in full, and odd rows whole."""

import itertools
import operator
import statistics
from collections import Counter, deque
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from robustci.cli.table.decimals import Numbers
from robustci.cli.table.header import Header
from robustci.cli.table.labels import Labels
from robustci.cli.table.numbers import is_missing, is_number
from robustci.cli.table.request import Request, Row, quote, tidy
from robustci.cli.table.words import AVERAGES, WORDS, Mark, find_marks

#: Rows kept whole at each end of the table, where units, notes and statistics stand.
EDGE = 100
#: More text than this in the column of values is not notes.
_MOST_TEXT = 10_000


class Collector:
    """Every row below the header has an index, blank or not, so that it can be named later.

    `usual_mark` is the decimal mark that the format implies, if it implies one.
    """

    def __init__(self, header: Header, request: Request, usual_mark: str | None = None) -> None:
        self.header, self.request, self.usual_mark = header, request, usual_mark
        self.at = header.positions["column"]
        self.numbers = Numbers()
        self.labels = {role: Labels() for role in header.positions if role != "column"}
        self.notices: list[str] = []
        if header.passes_numbers:
            self.notices.append(f"Took row {header.row} for the header, and skipped those above.")
        self.head: dict[int, Row] = {}
        self.foot: deque[tuple[int, Row]] = deque(maxlen=EDGE)
        self.texts: dict[int, Row] = {}
        self.marks: dict[int, tuple[int, Mark]] = {}
        self.repeats: list[int] = []
        self.overlong: list[int] = []
        #: The words that may still mark a summary. One that proves an ordinary label leaves.
        self.words = WORDS
        self.units_are_numbered = False
        self._filled: dict[int, NDArray[np.uint8]] = {}
        self._usual_length = 0
        self._pattern: list[bool] | None = None

    @property
    def size(self) -> int:
        return self.numbers.size

    def number(self, index: int) -> int:
        """The row number that a spreadsheet would show."""
        return self.header.row + 1 + int(index)

    def place(self, index: int) -> str:
        return f"row {self.number(index)} of column {quote(self.header.cells[self.at])}"

    def selected(self, start: int, stop: int) -> NDArray[np.bool_]:
        """Which of the rows with these indices --rows lets in."""
        if self.request.rows is None:
            return np.ones(stop - start, bool)
        mask, offset = np.zeros(stop - start, bool), self.number(start)
        for first, last in self.request.rows.ranges:
            mask[max(first - offset, 0) : max(last - offset + 1, 0)] = True
        return mask

    def filled(self) -> tuple[NDArray[np.uint8], int]:
        """How many cells each row fills, up to 255, and how many a typical row does."""
        counts = [sum(map(bool, map(tidy, row))) for row in self.head.values()]
        typical = min(statistics.median_high(counts or [1]), 255)
        filled = np.full(self.size, typical, np.uint8)
        for start, piece in self._filled.items():
            filled[start : start + piece.size] = piece
        return filled, typical

    def add_rows(self, rows: Sequence[Row]) -> None:
        """Append rows of any length and content."""
        if not rows:
            return
        start, width = self.size, len(self.header.cells)
        if self.request.rows is not None:
            chosen = self.selected(start, start + len(rows))
            rows = [row if is_in else () for row, is_in in zip(rows, chosen, strict=True)]
        filled = np.array([len(row) - row.count("") for row in rows])
        for i in np.flatnonzero(filled == 1).tolist():
            filled[i] = any(map(tidy, rows[i]))
        self._filled[start] = filled.clip(0, 255).astype(np.uint8)
        used = np.flatnonzero(filled)
        self.head |= {start + i: rows[i] for i in used[: EDGE - len(self.head)].tolist()}
        self.foot.extend((start + i, rows[i]) for i in used[-EDGE:].tolist())

        lengths = set(map(len, rows))
        if min(lengths) < width:
            rows = [[*row, *[""] * (width - len(row))] if len(row) < width else row for row in rows]
        if max(lengths) > width:
            self._usual_length = statistics.median_low([*map(len, self.head.values())] or [0])
            self.overlong += [start + i for i, row in enumerate(rows) if self._is_shifted(row)]
        for role, labels in self.labels.items():
            labels.add(map(operator.itemgetter(self.header.positions[role]), rows))
        if "unit" in self.labels:
            units = [str(row[self.header.positions["unit"]]) for row in rows]
            self.units_are_numbered = sum(map(str.isdigit, units)) > 0.9 * len(units)
        for i in self.numbers.add([row[self.at] for row in rows]):
            if self.header.is_repeated_by(rows[i]):
                self.repeats.append(start + i)
            else:
                self.texts[start + i] = rows[i]
        if is_number(self.header.cells[self.at]):  # A column may be named 2024.
            name = self.header.cells[self.at]
            alike = (i for i, row in enumerate(rows) if row[self.at] == name)
            self.repeats += [start + i for i in alike if self.header.is_repeated_by(rows[i])]
        if len(self.texts) > _MOST_TEXT:
            raise self.not_a_number(next(iter(self.texts)))
        self._add_marks(start, rows)

    def not_a_number(self, index: int) -> ValueError:
        return ValueError(
            f"{quote(self.texts[index][self.at])} in {self.place(index)} is not a finite number. "
            f"Correct or empty the cell, or {self.how_to_leave_out(index)}."
        )

    def how_to_leave_out(self, index: int) -> str:
        if self.request.rows is not None:
            return "leave the row out of --rows"
        number = self.number(index)
        above = f"{self.number(0)}-{number - 1}" if index else ""
        below = f"{number + 1}-" if index + 1 < self.size or not above else ""
        return f"leave the row out with --rows {','.join(filter(None, [above, below]))}"

    def _add_marks(self, start: int, rows: Sequence[Row]) -> None:
        marks = find_marks(itertools.chain.from_iterable(rows), self.words)
        if not marks:
            return
        found = {
            index: [(column, marks[cell]) for column, cell in enumerate(row) if cell in marks]
            for index, row in enumerate(rows, start)
            if not marks.keys().isdisjoint(row)
        }
        # An extract may say "Total" in one column of every row. Any other mark tells more.
        counts = Counter(itertools.chain.from_iterable(found.values()))
        usual = {item for item, count in counts.items() if count > max(1, 0.8 * len(found))}
        for index, items in found.items():
            if not (items := [item for item in items if item[1].word in self.words]):
                continue
            item = min(items, key=lambda i: (i in usual, i[1].word in AVERAGES, not i[1].exact))
            # No table has the same average in two rows running.
            if item[1].word in AVERAGES and self.marks.get(index - 1) == item:
                self.words -= {item[1].word}
            self.marks[index] = item

    def _is_shifted(self, row: Row) -> bool:
        """Whether an unquoted separator may have moved or split the cells of a long row."""
        width = len(self.header.cells)
        if any(map(tidy, row[width:])):
            return is_number(row[width]) or self._breaks_pattern(row)
        return len(row) > max(width, self._usual_length) and self._breaks_pattern(row)

    def _breaks_pattern(self, row: Row) -> bool:
        """Whether the row has text where regular rows have numbers, or the reverse."""
        if self._pattern is None:
            width = len(self.header.cells)
            regular = [row for row in self.head.values() if not any(map(tidy, row[width:]))]
            columns = itertools.zip_longest(*(row[:width] for row in regular), fillvalue="")
            self._pattern = [_mostly_numbers(column) for column in columns]
        pairs = zip(row, self._pattern, strict=False)
        return any(not is_missing(cell) and is_number(cell) != numeric for cell, numeric in pairs)


def _mostly_numbers(cells: Sequence[Any]) -> bool:
    present = [is_number(cell) for cell in cells if not is_missing(cell)]
    return 2 * sum(present) > len(present)
