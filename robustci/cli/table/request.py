"""What the user asked to read, and the words that every part of the reader uses."""

import mmap
import re
import sys
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

Data: TypeAlias = bytes | mmap.mmap
#: Cells are text, or whatever a typed format holds. An empty one is "".
Row: TypeAlias = Sequence[Any]

_INVISIBLE = dict.fromkeys([0, 0x1A, 0x200B, 0x200E, 0x200F, 0x2060, 0xFEFF])


@dataclass(frozen=True)
class RowRanges:
    """Ranges of rows with both ends included, numbered from 1 as a spreadsheet shows them."""

    ranges: tuple[tuple[int, int], ...]

    @classmethod
    def parse(cls, text: str) -> "RowRanges":
        """From a list such as ``5-20,22,24-``."""
        ranges = []
        for part in text.replace(" ", "").split(","):
            match = re.fullmatch(r"([0-9]{0,18})([-:–]?)([0-9]{0,18})", part)
            first = last = 0
            if match and part:
                first = int(match[1] or 1)
                last = int(match[3] or sys.maxsize) if match[2] else first
            if not 1 <= first <= last:
                raise ValueError(f"{text!r} is not a list of rows. Write it as 5-20,22,24-.")
            ranges.append((first, last))
        return cls(tuple(sorted(ranges)))


@dataclass(frozen=True)
class Request:
    """The columns to read, and the options that settle what a file leaves open."""

    column: str
    by: str | None = None
    unit: str | None = None
    sheet: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    rows: RowRanges | None = None

    @property
    def names(self) -> dict[str, str]:
        """The name of the column in each role."""
        names = {"column": self.column, "by": self.by, "unit": self.unit}
        return {role: name for role, name in names.items() if name is not None}


def tidy(cell: Any) -> str:
    """A cell as text, without the differences that a reader cannot see."""
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e16:
        return str(int(cell))
    text = str(cell)
    if not (text.isascii() and text.isprintable()):
        text = unicodedata.normalize("NFC", text.translate(_INVISIBLE))
    return " ".join(text.split())


def quote(cell: Any) -> str:
    """A cell for a message."""
    text = tidy(cell)
    return repr(text if len(text) <= 40 else text[:37] + "...")


def listed(items: Sequence[Any], most: int = 5) -> str:
    """The first few items, for a message."""
    rest = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(map(str, items[:most])) + rest


def counted(n: int, noun: str) -> str:
    """Such as "1 row" or "2,000 rows"."""
    return f"{n:,} {noun}{'' if n == 1 else 's'}"


def require_at_most(size: int, limit: int, what: str) -> None:
    """Refuse a file above one of the size limits."""
    if size > limit:
        raise ValueError(
            f"The file holds {size:,} {what}, above the limit of {limit:,}. Save only the columns "
            "that you need, or load them in Python and call robustci.group_ci."
        )
