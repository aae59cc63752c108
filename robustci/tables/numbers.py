"""A column of cells as numbers, with one decimal mark and one unit."""

import re
import shlex
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from robustci.tables import cells
from robustci.tables.cells import COMMA, COMMA_OR_1000, DASH, PLAIN, POINT, POINT_OR_1000, TEXT
from robustci.tables.grid import Grid, Mask, Request, matches, quote

#: Only these show the decimal mark of another column: 1.2 may be a section, and 1,2 a list.
_TELLING = {".": r"^\W*(0\.\d+|\d+,\d{3}\.\d+|\d+\.\d{5,})$", ",": r"^\W*(0,\d+|[\d.]+,\d\d)\W*$"}
_ENGLISH = r"^\W*\d+\.\d+\W*$|^\W*[$£]"
_BIASED = (
    "is a limit, not a value, and leaving such rows out would bias the mean. To bound the mean, "
    "run twice: with each such cell at its least value, and at its greatest."
)


class Numbers:
    """Each cell's form (see `cells`), its value, and the index of its unit in `units`."""

    def __init__(self, grid: Grid, name: str, request: Request):
        self.grid, self.name, self.request = grid, name, request
        column, size, start = grid.columns[grid.at[name]], grid.kept.size, 0
        self.forms, self.values = np.empty(size, np.int8), np.empty(size)
        self.unit_of, self._codes = np.zeros(size, np.int32), {"": 0}
        for chunk in column.chunks:
            self._read(chunk, slice(start, start := start + len(chunk)))
        self.units = list(self._codes)
        if (stored := grid.stored.get(grid.at[name])) is not None:
            self.forms[stored & (self.forms > PLAIN)] = PLAIN
        if request.missing:
            named = pc.is_in(pc.utf8_trim(column.cast("string"), " "), pa.array(request.missing))
            self.forms[np.asarray(named)], self.values[np.asarray(named)] = cells.MISSING, np.nan

    def _read(self, chunk: Any, rows: slice) -> None:
        """pyarrow reads the bare numbers, and each other text is read once."""
        forms, values, unit_of = self.forms[rows], self.values[rows], self.unit_of[rows]
        if chunk.type == pa.bool_() or pa.types.is_duration(chunk.type):
            unit = getattr(chunk.type, "unit", cells.BOOLEAN)
            unit_of[:], chunk = self._codes.setdefault(unit, 1), chunk.cast("int64")
        if re.match("u?int|.*float|double|decimal", str(chunk.type)):
            chunk = chunk.cast("string") if pa.types.is_decimal(chunk.type) else chunk  # Exactly.
            values[:] = chunk.cast("float64", safe=False).to_numpy(zero_copy_only=False)
            forms[:] = np.where(np.isfinite(values), np.int8(PLAIN), np.isinf(values))
            return
        dotted = chunk = chunk.cast("string").fill_null("")
        forms[:] = PLAIN
        try:
            chunk[:100].cast("float64")  # Failing on every cell would be slow.
            values[:] = chunk.cast("float64")
        except pa.ArrowInvalid:
            dotted = pc.replace_substring(pc.ascii_trim(chunk, " "), ",", ".")
            bare = matches(dotted, r"^-?\d+(\.\d+)?([eE][-+]?\d+)?$")
            values[:] = pc.if_else(bare, dotted, "nan").cast("float64")
            forms += np.asarray(pc.match_substring(chunk, ","))
        mark, bare = np.asarray(pc.find_substring(dotted, ".")), np.isfinite(values)
        either = (mark >= 0) & (mark == np.asarray(pc.binary_length(dotted)) - 4)
        either[either] = matches(dotted.filter(either), f"^[-+]?{cells.EITHER}$")
        forms += (mark >= 0) + np.int8(2) * either
        others = chunk.filter(~bare).dictionary_encode()
        read = map(cells.read_cell, others.dictionary.to_pylist())
        table = np.array([(f, x, self._codes.setdefault(u, len(self._codes))) for f, x, u in read])
        forms[~bare], values[~bare], unit_of[~bare] = table.reshape(-1, 3)[others.indices].T

    def _rows(self, form: int) -> Mask:
        return (self.forms == form) & self.grid.kept

    def _text(self, rows: Mask) -> str:
        return self.grid.row(int(rows.argmax()))[self.grid.at[self.name]]

    def _stop(self, rows: Mask, message: str) -> None:
        if rows.any():
            place = f"row {self.grid.top + rows.argmax()} of column {self.name!r}"
            raise ValueError(f"{quote(self._text(rows))} in {place} {message}")

    def settle_mark(self) -> None:
        """Read 1.613 as --decimal says, or else the column, the other columns or the separator."""
        grid, shown = self.grid, {".": self._rows(POINT), ",": self._rows(COMMA)}
        either = self._rows(POINT_OR_1000) | self._rows(COMMA_OR_1000)
        if marks := list(self.request.decimal or ""):
            self._stop(shown["," if marks == ["."] else "."], "contradicts --decimal. Correct it.")
        if not either.any():
            return
        heads = [column[:1000] for column in grid.columns if grid.separator]
        marks = marks or [mark for mark, rows in shown.items() if rows.any()]
        has_whole = self.values[self._rows(PLAIN)].any()  # Beside 379, 2.590 may well be 2,590.
        trusted = "," if has_whole else ".,"
        marks = marks or [m for m in trusted if any(matches(c, _TELLING[m]).any() for c in heads)]
        if not marks and grid.separator in (",", " "):
            points, thousandths = self._rows(POINT_OR_1000), np.round(self.values * 1000)
            if has_whole:
                settled = not (points & (thousandths % 10 == 0)).any()
            else:  # Between commas, a spreadsheet writes a decimal comma too, as in "1,799".
                round_sums = either.sum() > 1 and (thousandths[either] % 100 == 0).all()
                english = any(matches(c, _ENGLISH).any() for c in heads)
                settled = bool(points.any() or round_sums or english)
            marks = ["."] * settled
        if len(marks) != 1:
            self._stop(either, "could be read two ways. Pass --decimal point or --decimal comma.")
        thousands = self.forms == (COMMA_OR_1000 if marks == ["."] else POINT_OR_1000)
        self.values[thousands] = np.round(1000 * self.values[thousands])

    def settle_durations(self) -> None:
        """Put durations into the smallest of their units. Beside other durations, m is a minute."""
        codes: Any = np.unique(self.unit_of[self.grid.kept]) if len(self.units) > 1 else []
        used = {self.units[code] for code in codes if code}
        if cells.CLOCK in used and "s" not in used and not self.request.clock:
            rows = (self.unit_of == self._codes[cells.CLOCK]) & self.grid.kept
            self._stop(rows, "may start with hours or minutes. Pass --clock h:m or --clock m:s.")
        sizes = cells.NANOSECONDS | {"m": 60e9}
        sizes[cells.CLOCK] = 60e9 if self.request.clock == "h:m" else 1e9
        if used - {"m"} and used <= sizes.keys():
            least = min((unit.replace(cells.CLOCK, "s") for unit in used), key=sizes.__getitem__)
            factors = [sizes[unit] / sizes[least] if unit in used else 1 for unit in self.units]
            self.values *= np.array(factors)[self.unit_of]
            self.units = [least if unit else "" for unit in self.units]

    def finish(self) -> str:
        """Refuse any cell of the data that is left open, and give the column's unit."""
        grid, texts, dashes = self.grid, self._rows(TEXT), self._rows(DASH)
        if texts.any():
            text, rows = self._text(texts), grid.rows_option(grid.kept & ~texts)
            advice = (
                f"if it stands for no value, pass --missing={shlex.quote(text[:200])} or {rows}"
            )
            other = f"is not a number. Correct it or, {advice}."
            self._stop(texts, _BIASED if cells.LIMIT.match(text) else other)
        if self.request.dash == "zero":
            self.values[dashes] = 0
        elif dashes.any() and not self.request.dash and self.values[grid.kept].all():
            self._stop(dashes, "may be 0, as in accounts. Pass --dash zero or --dash missing.")
        if len(self.units) == 1 or not (named := (self.unit_of > 0) & grid.kept).any():
            return ""
        unit = self.units[self.unit_of[named.argmax()]]
        # A currency may be left off some cells, and any unit off a zero.
        optional = np.isin(self.values, [0, unit == cells.BOOLEAN]) | (self.forms < PLAIN)
        differs = np.array([other != unit for other in self.units])[self.unit_of] & grid.kept
        differs &= named | ~(optional | bool(cells.CURRENCY.fullmatch(unit)))
        self._stop(differs, f"and {quote(self._text(named))} have different units. Use one.")
        return unit
