"""What the user asked for, the cells below the header, and which rows are left out and why."""

import datetime
import re
import statistics
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

Mask = np.typing.NDArray[np.bool_]
_INVISIBLE = dict.fromkeys([0x1A, 0x200B, 0x200E, 0x200F, 0x2060, 0xFEFF])


@dataclass(frozen=True)
class Request:
    """Columns by their roles, and options that settle what a file leaves open."""

    numbers: Sequence[str]
    groups: Sequence[str] = ()
    ids: Sequence[str] = ()
    strata: Sequence[str] = ()  # Spelled as groups are, but unseen, so a "Total" is no stratum.
    paired: bool = True  # Whether a row needs all its numbers. If not, it may have none.
    sheet: str | None = None
    encoding: str | None = None
    decimal: str | None = None
    dash: str | None = None
    clock: str | None = None
    missing: Sequence[str] = ()
    percent: Sequence[str] = ()
    plain: Sequence[str] = ()
    rows: Sequence[tuple[int, int]] = ()

    @property
    def names(self) -> list[str]:
        return [*self.numbers, *self.groups, *self.ids, *self.strata]


def parse_rows(text: str) -> list[tuple[int, int]]:
    """The first and last row of each range in a list such as ``5-20,22,24-``, in order."""
    parts = [re.fullmatch(r"(?=.)(\d*)([-:–]?)(\d*)", p) for p in text.replace(" ", "").split(",")]
    ranges = [(int(m[1] or 1), int(m[3] or 10**18 if m[2] else m[1])) for m in parts if m]
    if not all(parts) or not all(1 <= first <= last for first, last in ranges):
        raise ValueError(f"{text!r} is not a list of rows. Write it as 5-20,22,24-.")
    return sorted(ranges)


class Grid:
    """Chunked pyarrow columns, which hold text unless the file is typed and so starts at row 1."""

    def __init__(self, header: Sequence[str], columns: list[Any], at: dict[str, int], top: int):
        self.header, self.columns, self.separator = header, columns, ""
        self.at, self.top = at, top  # Each requested column's position, and the number of row 0.
        self.kept = np.ones(len(columns[0]), bool)
        self.stored: dict[int, Mask] = {}  # By column, the cells that were saved as numbers.
        self.shifted: Any = ()  # Rows with a cell too many.
        self.cut_short = False  # Whether the file seems to end in mid-row.
        self.doubts: list[tuple[Any, str, bool]] = []
        self.notes: list[str] = []

    def row(self, index: int) -> list[str]:
        return [tidy(str(column[index].as_py())) for column in self.columns]

    def lead(self, index: int) -> str:
        """The first cell of a row that has a letter or a symbol."""
        return next((cell for cell in self.row(index) if cell.strip("0123456789.,-:")), "")

    @cached_property
    def filled(self) -> Any:
        """The number of cells in use in each row."""
        return sum(map(in_use, self.columns), np.zeros(self.kept.size, np.int32))

    @cached_property
    def usual(self) -> int:
        return max(statistics.multimode(self.filled[self.kept][:1000].tolist()), default=0)

    def _name(self, rows: Any, labelled: bool) -> str:
        names = [f"{self.top + i} ({quote(self.lead(i) * labelled)})" for i in rows[:5]]
        listed = ", ".join(names).replace(" ('')", "") + " and more" * (len(rows) > 5)
        return f"row{'s' * (len(rows) > 1)} {listed}"

    def tell(self, verb: str, rows: Any, what: str, labelled: bool = False) -> None:
        """Count `rows` in a note. Unless the verb is "Counted", they are left out."""
        if count := len(rows):
            named = self._name(rows, labelled)
            self.notes.append(f"{verb} {count:,} row{'s' * (count > 1)} {what}: {named}.")
            self.kept[rows] &= verb == "Counted"

    def doubt(self, rows: Any, reason: str, may_be_data: bool = True) -> None:
        """Set `rows` aside, for the user to say whether they are data."""
        if len(rows):
            self.kept[rows] = False
            self.doubts.append((rows, f"R{self._name(rows, True)[1:]} {reason}.", may_be_data))

    def rows_option(self, chosen: Mask) -> str:
        """The option that names the `chosen` rows, if a person could type it."""
        edges = np.flatnonzero(np.diff(chosen, prepend=False, append=False)).reshape(-1, 2)
        ranges = (f"{a}-{b - 1 if b - self.top < chosen.size else ''}" for a, b in edges + self.top)
        return "--rows " + (",".join(ranges) if 0 < len(edges) <= 200 else "with the rows of data")


def in_use(column: Any) -> Mask:
    return np.asarray(pc.and_not(pc.not_equal(column, ""), pc.utf8_is_space(column)))


def where(found: Any) -> Mask:
    """A pyarrow mask as NumPy's. Most are empty, and need no unpacking."""
    return np.array(found) if pc.any(found).as_py() else np.zeros(len(found), bool)


def matches(column: Any, pattern: str) -> Mask:
    return where(pc.match_substring_regex(column, pattern))


def utf8_bytes(chunk: Any) -> Any:
    """The bytes of an array of strings. Their range shows at once if it has letters or breaks."""
    offsets, data = np.frombuffer(chunk.buffers()[1], np.int32)[chunk.offset :], chunk.buffers()[2]
    return np.frombuffer(data or b"", np.uint8)[offsets[0] : offsets[len(chunk)]]


def text_column(cells: Any) -> Any:
    return pa.chunked_array([list(map(as_text, cells))], pa.string())


def as_text(cell: Any) -> str:
    """A Python object, as a CSV file would have it."""
    if type(cell) is str:
        return cell
    if isinstance(cell, datetime.timedelta):
        return f"{cell.total_seconds():f} s"
    if isinstance(cell, datetime.datetime):
        return str(cell).removesuffix(" 00:00:00")
    text = "" if cell is None else cell.hex() if isinstance(cell, bytes) else str(cell)
    return text.removesuffix(".0") if isinstance(cell, float) else text


def tidy(text: str) -> str:
    """A cell without the differences that a reader cannot see."""
    return " ".join(unicodedata.normalize("NFC", text.strip("\0").translate(_INVISIBLE)).split())


def quote(*cells: str) -> str:
    """The first few cells, for a message."""
    shown = (text if len(text) <= 40 else text[:37] + "..." for text in map(tidy, cells[:20]))
    return ", ".join(map(repr, shown)) + f" and {len(cells) - 20:,} more" * (len(cells) > 20)


def require_at_most(size: int, limit: int, what: str, packed: int | None = None) -> None:
    """Refuse a file above a limit. Tables pack about ten to one, and bombs a thousand."""
    if size > (limit := min(limit, max(10**8, 200 * packed)) if packed else limit):
        raise ValueError(
            f"The file holds more than the limit of {limit:,} {what}. Save only the columns that "
            "you need, or load them in Python and call robustci.group_ci."
        )
