"""A column of numbers, and the choice of its decimal mark."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from robustci.cli.table.numbers import MEASURES, MISSING, read_number
from robustci.cli.table.request import quote

_NAMES = {".": "point", ",": "comma"}
_EITHER = "either"
_SAME_CURRENCY = {"USD": "$", "US$": "$", "EUR": "€", "GBP": "£", "JPY": "¥", "INR": "₹"}
_Kinds = dict[str, list[tuple[int, Any]]]


class Numbers:
    """The cells of one column, in pieces, read under both marks until all have been seen."""

    def __init__(self) -> None:
        self.size = 0
        self._values = np.empty(0)
        #: The pieces that a decimal comma would change, by where they start.
        self._with_comma: dict[int, NDArray[np.float64]] = {}
        self._marks: _Kinds = {}
        self._units: _Kinds = {}

    def add(self, cells: Sequence[Any]) -> list[int]:
        """Append `cells`, and return the positions of those that hold text, which become NaN."""
        readings = {cell: read_number(cell) for cell in set(cells)}
        code = {cell: index for index, cell in enumerate(readings)}
        codes = np.fromiter(map(code.__getitem__, cells), np.intp, len(cells))
        points, commas, units = zip(*(item or MISSING for item in readings.values()), strict=True)
        point, comma = np.array(points)[codes], np.array(commas)[codes]
        has_point, has_comma = ~np.isnan(point), ~np.isnan(comma)
        self._note(self._marks, ".", has_point & ~has_comma, cells)
        self._note(self._marks, ",", has_comma & ~has_point, cells)
        either = has_point & has_comma & (point != comma)
        self._note(self._marks, _EITHER, either, cells)
        for unit in set(units):
            carries = np.array([item == unit for item in units])[codes] & (has_point | has_comma)
            if not unit:
                carries &= point != 0  # Zero is the same in any unit.
            self._note(self._units, _SAME_CURRENCY.get(unit, unit), carries, cells)
        if either.any():
            self._with_comma[self.size] = np.where(has_comma, comma, point)
        self.add_values(np.where(has_point, point, comma))
        is_text = np.array([item is None for item in readings.values()])
        return np.flatnonzero(is_text[codes]).tolist()

    def add_values(self, values: NDArray[np.float64]) -> None:
        """Append bare numbers that a library has parsed."""
        if self.size + values.size > self._values.size:
            self.reserve(2 * (self.size + values.size))
        self._values[self.size : self.size + values.size] = values
        self.size += values.size

    def reserve(self, size: int) -> None:
        """Make room for about `size` values, to save copying them as they grow."""
        old, self._values = self._values, np.empty(max(size, self.size))
        self._values[: self.size] = old[: self.size]

    def marks_seen(self) -> set[str]:
        return {mark for mark in _NAMES if mark in self._marks}

    def units_seen(self) -> set[str]:
        return set(self._units)

    def values(self, mark: str) -> NDArray[np.float64]:
        """The values under `mark`, or under the other mark where that is the only reading.

        The array is not a copy, so a comma is the last mark to ask for.
        """
        if mark == ",":
            for start, piece in self._with_comma.items():
                self._values[start : start + piece.size] = piece
        return self._values[: self.size]

    def choose_mark(
        self,
        skipped: NDArray[np.bool_],
        given: str | None,
        hints: Sequence[str | None],
        place: Callable[[int], str],
        notices: list[str],
    ) -> str:
        """The mark that was `given`, that the cells need, or else the first of `hints`."""
        first = _first_of_each(self._marks, skipped)
        shown = {kind: f"{quote(text)} in {place(index)}" for kind, (index, text) in first.items()}
        needed = sorted(first.keys() - {_EITHER})
        if given:
            if other := next((mark for mark in needed if mark != given), None):
                raise ValueError(
                    f"{shown[other]} is not a number with a decimal {_NAMES[given]}. "
                    f"Pass --decimal {_NAMES[other]}, or correct the cell."
                )
            return given
        if len(needed) == 2 and _EITHER in first:
            raise ValueError(
                f"{shown[_EITHER]} could be read two ways, since the column has both "
                f"{shown['.']} and {shown[',']}. Correct them, or choose rows with --rows."
            )
        if len(needed) == 2:
            notices.append(f"Read both decimal marks, as in {shown['.']} and {shown[',']}.")
        if needed or _EITHER not in first:
            return (needed or ["."])[0]
        text = first[_EITHER][1]
        point, comma, _ = read_number(text) or MISSING
        mark = next(filter(None, hints), None)
        if mark is None:
            raise ValueError(
                f"{shown[_EITHER]} could be {point:g} or {comma:g}. Pass --decimal point for the "
                "first, or --decimal comma for the second."
            )
        if mark != hints[-1] or "," in text:
            other = _NAMES["." if mark == "," else ","]
            value = point if mark == "." else comma
            notices.append(
                f"Read {shown[_EITHER]} as {value:g}. If that is wrong, pass --decimal {other}."
            )
        return mark

    def unit(self, skipped: NDArray[np.bool_], place: Callable[[int], str]) -> str:
        """The one unit of the rows that count. A currency may be left off some of them."""
        first = _first_of_each(self._units, skipped)
        if MEASURES.isdisjoint(first):
            first.pop("", None)
        if len(first) > 1:
            one, other = (f"{quote(text)} in {place(i)}" for i, text in sorted(first.values())[:2])
            raise ValueError(
                f"{one} and {other} are in different units. Convert them to one, or choose rows "
                "with --rows."
            )
        return next(iter(first), "")

    def _note(self, kinds: _Kinds, kind: str, mask: NDArray[Any], cells: Sequence[Any]) -> None:
        """Keep a few cells of a kind: enough that some are in rows that turn out to be data."""
        examples = [(self.size + i, cells[i]) for i in np.flatnonzero(mask)[:20].tolist()]
        if examples:
            kinds.setdefault(kind, []).extend(examples)


def _first_of_each(kinds: _Kinds, skipped: NDArray[np.bool_]) -> dict[str, tuple[int, Any]]:
    first = {}
    for kind, examples in kinds.items():
        if example := next((item for item in examples if not skipped[item[0]]), None):
            first[kind] = example
    return first


def mark_of(cells: Iterable[Any]) -> str | None:
    """The mark that some of `cells` need, if none needs the other."""
    readings = filter(None, map(read_number, cells))
    marks = {
        "." if math.isnan(comma) else ","
        for point, comma, _ in readings
        if math.isnan(point) != math.isnan(comma)
    }
    return marks.pop() if len(marks) == 1 else None
