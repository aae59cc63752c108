"""CSV, TSV and their kin. Beautiful Soup decodes the text, and pyarrow splits it."""

import functools
import itertools
import re
import statistics
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from robustci.tables.cells import PLAIN, TEXT, read_cell
from robustci.tables.grid import Grid, Request, in_use, matches, require_at_most, utf8_bytes
from robustci.tables.header import Row, find_header, head_rows, locate, names_in, no_header
from robustci.tables.totals import has_letters, with_words

MAX_LINE, MAX_COLUMNS = 1 << 22, 10**5
_EVERY_LINE = {"newlines_in_values": True, "ignore_empty_lines": False}


def read(data: bytes, request: Request) -> Grid:
    """The table in a text file, under the separator that gives it the widest header."""
    data, notes = as_utf8(data, request.encoding)
    ends = itertools.islice(re.finditer(rb"\r\n?|\n|\Z", data[:MAX_LINE]), head_rows(request))
    head = data[: max(end.end() for end in ends)].decode(errors="ignore").encode()
    separator, header, index, width = _find_layout(head, request, notes)
    if len(header) > 16:  # Blank lines are padded to the header's width.
        cells = len(header) * int(np.count_nonzero(np.frombuffer(data, np.uint8) == head[-1]))
        require_at_most(cells, max(10**8, 4 * len(data)), "cells for its size")
    at = locate(header, request)
    unasked = {i: name for i, name in enumerate(header) if i not in at.values()}
    parts, widths = _split(data, separator, width, len(header), unasked)
    columns = _joined(parts, len(header))
    grid = Grid(header, [c[index + 1 :] for c in columns], at, index + 2)
    grid.separator, grid.notes = separator, notes
    grid.cut_short = _is_cut_short(data[-MAX_LINE:], separator, widths[index:][-20:])
    _check_quotes(grid, at[request.numbers[0]])
    if len(columns) > len(header):
        # A cell too many has moved the others, unless the last column is still what it always is.
        *_, last, beyond = grid.columns
        remark = matches(last, r"^\W*\d|^:$") & ~matches(beyond, r"\d")
        padded = (widths[index + 1 :] <= max(width, len(header))) | in_use(last[:20]).all()
        grid.shifted = np.flatnonzero(~np.where(in_use(beyond), remark & remark[:20].all(), padded))
    if separator == " ":  # Spaces cannot show which cell is empty.
        grid.shifted = np.flatnonzero(widths[index + 1 :] != width)
    return grid


def as_utf8(data: bytes, encoding: str | None) -> tuple[bytes, list[str]]:
    """The text in UTF-8, with a note if its encoding is a guess."""
    from bs4 import UnicodeDammit

    if encoding is not None:
        try:
            return str(data, encoding).encode(), []
        except (LookupError, UnicodeError) as error:
            problem = f"The text is not valid {encoding.upper()} ({error})."
            raise ValueError(f"{problem} Pass one such as --encoding cp1252.") from None
    text = UnicodeDammit(data, user_encodings=["utf-8", "cp1252", "latin-1"])
    name = str(text.original_encoding).replace("cp1252", "Windows-1252")
    note = f"Read the text as {name}. If it looks wrong, pass --encoding with its code page."
    data = text.markup if name == "utf-8" else str(text.unicode_markup).encode()
    return data, [] if name.startswith("utf") else [note]


def _find_layout(head: bytes, request: Request, notes: list[str]) -> tuple[str, Row, int, int]:
    """The separator, the header, its index, and the number of cells in most rows below it."""
    found: list[tuple[str, Row, int, int]] = []
    seen: list[Row] = []
    absent = [mark for mark in ",;\t| " if mark.encode() not in head]
    for separator in (mark for mark in ",;\t| " if mark not in absent[1:]):
        if separator == " " and any(len(header) > 1 for _, header, *_ in found):
            break
        parts, widths = _split(head, separator, 1, 1, {})
        rows: list[Row] = [()] * widths.size
        for places, table in parts:
            for i, *cells in zip(places, *table.to_pydict().values(), strict=True):
                rows[i] = cells[: widths[i]]
        seen += rows[:40] * (separator != " ")
        if (index := find_header(rows, request)) is None:
            continue
        header, below = rows[index], [row for row in rows[index + 1 :] if any(row)][:20]
        header = ("", *header) if _has_row_names(header, below, separator, head) else header
        width = statistics.mode(map(len, below or [header]))
        if len(header) == 1:  # Then the commas in "1,5" and "1,234" separate nothing.
            found.append(("\x1f", header, index, 1))
        elif separator != " " or width == len(header):  # Spaces also stand inside names.
            found.append((separator, header, index, width))
    if found and b"\0" not in head[:2]:
        return max(found, key=lambda f: (f[0] not in " \x1f", len(names_in(f[1])), len(f[1])))
    if b"\0" in head[:1000]:
        raise ValueError(
            "The file is in a binary format that is not read, or is UTF-16 with no byte-order "
            f"mark. If it is text, pass --encoding utf-16-{'le' if head[0] else 'be'}."
        )
    raise no_header(seen, request, " ".join(notes))


def _split(data: bytes, separator: str, width: int, full: int, unasked: dict[int, str]) -> Any:
    """The rows in parts, each as its rows' indices and a table; and each row's number of cells.

    pyarrow takes rows of one `width` at a time. The others are set aside and padded, to a `full`
    row or else to a power of two, so that there are few parts.
    """
    if separator == " ":
        data = re.sub(rb"(?m)^ +| +(?=[ \r\n]|\Z)", b"", data)
    elif f'{separator} "'.encode() in data[:MAX_LINE]:  # pyarrow allows no space before a quote.
        data = data[:].replace(f'{separator} "'.encode(), f'{separator}"'.encode())
    others: dict[int, tuple[int, str]] = {}

    def set_aside(row: Any) -> str:
        others[row.number - 1] = row.actual_columns, row.text
        return "skip"

    def parse(text: bytes, width: int) -> Any:
        require_at_most(width, MAX_COLUMNS, "cells in a row")
        names = list(map(str, range(width)))
        reader = csv.open_csv(
            pa.BufferReader(text or b"\n"),
            csv.ReadOptions(column_names=names, use_threads=False, block_size=MAX_LINE),
            csv.ParseOptions(delimiter=separator, invalid_row_handler=set_aside, **_EVERY_LINE),
            csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )
        blocks: list[Any] = []
        with ThreadPoolExecutor(1) as pool:
            for block in reader:
                blocks.append(block)
                if len(blocks) > 3:  # The rules look closely at the first rows and the last.
                    pool.submit(_drop_plain_cells, blocks, len(blocks) - 3, unasked)
        return pa.Table.from_batches(blocks, reader.schema)

    table = parse(data, width)
    kind = np.min_scalar_type(max([width, *(count for count, _ in others.values())]))
    widths = np.full(len(table) + len(others), width, kind)
    padded: dict[int, dict[int, str]] = defaultdict(dict)
    for i, (count, text) in others.items():
        size = full if count <= full else min(1 << (count - 1).bit_length(), MAX_COLUMNS)
        size = max(size * (i < widths.size - 1), count)  # The last row may end inside a quotation.
        widths[i], padded[size][i] = count, text + separator * (size - count)
    parts: list[Any] = [(np.flatnonzero(widths == width) if others else range(len(table)), table)]
    parts += [([*rows], parse("\n".join(rows.values()).encode(), n)) for n, rows in padded.items()]
    return parts, widths


def _joined(parts: list[Any], width: int) -> list[Any]:
    """The columns of all the rows, in their order. One more gathers any cells beyond `width`."""
    tables = [table for _, table in parts]
    for i, table in enumerate(tables):
        if table.num_columns > width + 1:
            beyond = pc.binary_join_element_wise(*table.columns[width:], " ")
            tables[i] = table.select(range(width)).append_column(str(width), beyond)
    table = pa.concat_tables(tables, promote_options="default")
    if len(parts) > 1:
        table = table.take(np.argsort(np.concatenate([places for places, _ in parts])))
    return [c.fill_null("") if c.null_count else c for c in table.columns]


def _is_cut_short(tail: bytes, separator: str, widths: Any) -> bool:
    """Whether the text ends inside a quotation, or with no line break in a row that lacks cells."""
    line = tail[max(tail.rfind(b"\n"), tail.rfind(b"\r")) + 1 :]
    quoted = line.count(b'"') % 2 and line.rpartition(separator.encode())[2].startswith(b'"')
    return bool(line and (quoted or (widths.size > 2 and widths[-1] < widths[:-1].min())))


def _drop_plain_cells(blocks: list[Any], i: int, unasked: dict[int, str]) -> None:
    """Free each `unasked` column of a block in which no rule would find a sign, by putting ":".

    Blank cells and comments sort before "0", and a repeated header has the column's name.
    """
    for at, cells in enumerate(blocks[i].columns):
        if at in unasked and (least := utf8_bytes(cells).min(initial=127)) >= 32:
            texts = cells.unique() if (lettered := has_letters(cells)) else cells
            below = pc.less(texts, "0") if least < ord("0") else pc.equal(texts, "")
            signs = pc.or_(below, pc.equal(texts, unasked[at]))
            if not (signs.true_count or (lettered and with_words(texts))):
                blocks[i] = blocks[i].set_column(at, str(at), _fillers(MAX_LINE)[: len(cells)])


@functools.cache
def _fillers(size: int) -> Any:
    return pa.repeat(":", size)


def _has_row_names(header: Row, below: list[Any], separator: str, head: bytes) -> bool:
    """Whether this is R's write.table, which names the rows in a column that has no name."""
    names = {row[0] for row in below if len(row) == len(header) + 1}
    if not below or len(names) < len(below) or re.search(rb"[,;\t|]\r?\n", head[-4096:]):
        return False
    quoted = f'\n"{below[0][0]}"{separator}'.encode() in head
    return quoted or (separator != "," and len(header) > 1)  # After a comma may come decimals.


def _check_quotes(grid: Grid, at: int) -> None:
    """Refuse a stray quotation mark, which makes one cell of the rows that follow it.

    Unlike the lines of an address or a review, those rows have their values in column `at`.
    """
    last = len(grid.header) - 1
    for column in grid.columns:
        broken = last and any(utf8_bytes(chunk).min(initial=32) < 14 for chunk in column.chunks)
        for index in np.flatnonzero(matches(column, r"[\r\n]")) if broken else ():
            text = grid.separator.join(other[index].as_py() for other in grid.columns[: last + 1])
            lines = [line.split(grid.separator) for line in text.rstrip("\r\n").splitlines()]
            forms = [read_cell(cells[at])[0] for cells in lines[1:1000] if len(cells) > last]
            rows = len(forms) - forms.count(TEXT) if max(forms, default=0) >= PLAIN else 0
            if 2 * rows >= len(lines[1:1000]) > 0 and (rows > 2 or len(lines[0]) == last + 1):
                problem = f'Row {grid.top + index} opens a quotation mark (") that swallows rows.'
                raise ValueError(f"{problem} Remove the mark, or close it.")
