"""Finding the row that names the columns."""

import dataclasses
import difflib
import re
from collections.abc import Iterable, Sequence
from typing import Any

from robustci.cli.table.numbers import is_number
from robustci.cli.table.request import Request, Row, listed, quote, tidy

#: Rows searched for the header.
HEAD_ROWS = 1000
#: How far below a title that repeats the column's name the real header may be.
_PREAMBLE = 30


@dataclasses.dataclass(frozen=True)
class Header:
    """The header's row number (0 if it is not a row), its cells, and each role's position."""

    row: int
    cells: Row
    positions: dict[str, int]
    #: Whether a narrower row above it also holds the names, and has a number below it.
    passes_numbers: bool = False

    @property
    def filled(self) -> int:
        return len(_names(self.cells))

    def is_repeated_by(self, row: Row) -> bool:
        return _names(row, fold=True) == _names(self.cells, fold=True)


def find_header(rows: Sequence[Row], request: Request) -> Header | None:
    """The first row that holds every name, in any letter case.

    A wider such row just below it wins, since a title may be the column's name. With --rows, it
    is the last one above them, since one sheet may hold several tables.
    """
    wanted = _key(re.sub(r"#[0-9]+$", "", request.column))
    first_data_row = request.rows.ranges[0][0] if request.rows else 0
    best, passed = None, 0
    for number, row in enumerate(rows, 1):
        if best and number >= first_data_row:
            if number > best.row + _PREAMBLE or passed > 1:
                break
            passed += any(map(is_number, row[best.positions["column"] :][:1]))
        if wanted not in _key(" ".join(map(str, row))):
            continue
        header = match_header(number, row, request)
        if header and (not best or header.filled > best.filled or number < first_data_row):
            best = dataclasses.replace(header, passes_numbers=passed > 0)
    return best


def match_header(number: int, row: Row, request: Request) -> Header | None:
    """`row` as the header, if it holds every name."""
    found = {role: _positions(row, name) for role, name in request.names.items()}
    if not all(found.values()):
        return None
    for role, positions in found.items():
        if len(positions) > 1:
            name = request.names[role]
            raise ValueError(
                f"Row {number} has {len(positions)} columns named {name!r}. Pass "
                f"--{role} {name + '#1'!r} for the first, {name + '#2'!r} for the second."
            )
    return Header(number, row, {role: positions[0] for role, positions in found.items()})


def no_header(rows: Iterable[Row], request: Request, advice: str = "") -> ValueError:
    """The error that says which name is absent, and which are there."""
    rows = [row for row in rows if _names(row)]
    if not rows:
        return ValueError("The file holds no table. Save or export it again.")

    def likeness(row: Row) -> tuple[int, int]:
        held = sum(bool(_positions(row, name)) for name in request.names.values())
        return held, sum(any(map(str.isalpha, name)) for name in _names(row))

    row = max(rows, key=likeness)
    names = _names(row)
    absent = next(name for name in request.names.values() if not _positions(row, name))
    close = difflib.get_close_matches(_key(absent), map(_key, names), 1)
    close = close or [key for key in map(_key, names) if _key(absent) in key]
    hint = "".join([f" Did you mean {name!r}?" for name in names if _key(name) in close][:1])
    found = listed([quote(name) for name in names], 20)
    return ValueError(f"No column is named {absent!r}.{hint} The columns are {found}.{advice}")


def _positions(row: Row, name: str) -> list[int]:
    """Where `name` stands in `row`: as typed if it is there, or else in any case."""
    for same in (tidy, _key):
        wanted = same(name)
        if wanted and (found := [i for i, cell in enumerate(row) if same(cell) == wanted]):
            return found
    if nth := re.fullmatch(r"(.+)#([1-9][0-9]{0,5})", name):
        found = [i for i, cell in enumerate(row) if _key(cell) == _key(nth[1])]
        return found[int(nth[2]) - 1 :][:1]
    return []


def _key(cell: Any) -> str:
    # NumPy writes its header as a comment.
    return tidy(cell).casefold().removeprefix("# ")


def _names(row: Row, fold: bool = False) -> list[str]:
    return [name for name in map(_key if fold else tidy, row) if name]
