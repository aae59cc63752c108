"""CSV, TSV and their kin.

The standard library splits any block of lines. In a large file, pyarrow reads the blocks in which
nothing needs a closer look, and leaves the others, so both ways give the same table.
"""

import codecs
import csv
import dataclasses
import itertools
import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from robustci.cli.table import plain
from robustci.cli.table.collector import Collector
from robustci.cli.table.header import HEAD_ROWS, Header, find_header, no_header
from robustci.cli.table.numbers import is_missing, is_number
from robustci.cli.table.request import Data, Request, Row

#: Bytes that the standard library splits at a time.
BLOCK = 1 << 16
#: The limit on a line, and on a quoted cell.
MAX_CELL = 1 << 24

#: Left free, the detector takes short Western files, and even valid UTF-8, for other code pages.
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]
_LINE_END = re.compile(rb"\r*\n|\r")
_END = "\0end"


def read(data: Data, request: Request) -> Collector:
    """Collect the table in a text file."""
    csv.field_size_limit(MAX_CELL)
    data, notices = _as_utf8(data, request.encoding)
    start = len(codecs.BOM_UTF8) if data[:3] == codecs.BOM_UTF8 else 0
    separator, header, start = _find_layout(data, start, request, " ".join(["", *notices]))
    table = Collector(header, request, "." if separator == "," and header.filled > 1 else None)
    table.notices += notices

    def split_block(start: int) -> int:
        rows, stop = _split(data, start, separator, table)
        table.add_rows(rows)
        return stop

    # The ends of a table are where notes and totals stand, so they are always read in full.
    position = split_block(start)
    foot = _line_end(data, len(data) - BLOCK) if len(data) > BLOCK else 0
    if foot - position > 4 * BLOCK and plain.available(table, len(data)):
        table.numbers.reserve(int(1.2 * table.size * len(data) / (position - start)))
        spans = _spans(data, position, foot, plain.BLOCK)
        for (start, stop), block in plain.read_ahead(data, spans, separator, table):
            if block is not None and start == position:
                block.add_to(table)
                position = stop
            while position < stop:
                end = min(stop, _line_end(data, position + BLOCK))
                block = plain.parse(data, (position, end), separator, table)
                if block is None:
                    position = split_block(position)
                else:
                    block.add_to(table)
                    position = end
    while position < len(data):
        position = split_block(position)
    return table


def _as_utf8(data: Data, encoding: str | None) -> tuple[Data, list[str]]:
    notices = []
    if encoding is None:
        from charset_normalizer import from_bytes

        # A table of symbols and figures looks like noise, so no amount of that rules one out.
        guess = from_bytes(
            _sample(data), threshold=1e9, cp_isolation=_ENCODINGS, preemptive_behaviour=False
        ).best()
        if guess is None:
            raise ValueError(
                "The file is not a workbook, Parquet, or text in Unicode or Windows-1252. If it "
                "is text, name its encoding, as in --encoding cp932."
            )
        encoding = guess.encoding
        if encoding == "cp1252":
            notices.append("Read the text as Windows-1252. If it looks wrong, pass --encoding.")
    try:
        if codecs.lookup(encoding).name != "utf-8":
            data = str(data, encoding).encode()
    except LookupError:
        raise ValueError(f"--encoding is {encoding!r}. Pass one such as utf-8 or cp1251.") from None
    except UnicodeError as error:
        raise _undecodable(error, encoding) from None
    return data, notices


def _sample(data: Data, size: int = 1 << 18) -> bytes:
    """The first stretch that is not ASCII, if any is. Decoding it all costs more than parsing."""
    view = np.frombuffer(data, np.uint8)
    start = next((i for i in range(0, view.size, size) if view[i : i + size].max() > 127), 0)
    ends = range(start + size, min(view.size, start + 2 * size), 4)
    return data[start : next((i for i in ends if data[i - 2 : i].isascii()), view.size)]


def _undecodable(error: UnicodeError, encoding: str) -> ValueError:
    where = ""
    if isinstance(error, UnicodeDecodeError):
        where = f" at {bytes(error.object[max(error.start - 12, 0) : error.end + 12])!r}"
    return ValueError(
        f"The text is not valid {encoding}{where}. Name its encoding, as in --encoding cp1252."
    )


def _line_end(data: Data, position: int) -> int:
    """The start of the first line after `position`."""
    found = _LINE_END.search(data, position, position + MAX_CELL)
    if found is None and position + MAX_CELL < len(data):
        raise ValueError(f"A line is longer than {MAX_CELL:,} bytes, so the file is not a table.")
    return found.end() if found else len(data)


def _spans(data: Data, start: int, stop: int, size: int) -> Iterator[tuple[int, int]]:
    while start < stop:
        end = min(stop, _line_end(data, start + size))
        yield start, end
        start = end


def _lines(data: Data, start: int, stop: int) -> list[str]:
    try:
        return list(map(bytes.decode, data[start:stop].splitlines(keepends=True)))
    except UnicodeError as error:
        raise _undecodable(error, "UTF-8") from None


def _reader(lines: Any, separator: str) -> Any:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _find_layout(data: Data, start: int, request: Request, advice: str) -> tuple[str, Header, int]:
    """The separator under which a row holds the names, that row, and where the next starts."""
    depth = HEAD_ROWS + (request.rows.ranges[0][0] if request.rows else 0)
    ends = itertools.islice(_LINE_END.finditer(data, start, start + MAX_CELL), min(depth, 10**5))
    stop = _line_end(data, max((end.end() for end in ends), default=start))
    lines = _lines(data, start, stop)
    heads = {separator: list(_reader(lines, separator)) for separator in ",;\t|"}
    found = {sep: head for sep, rows in heads.items() if (head := find_header(rows, request))}
    if not found:
        rows = list(_reader(lines, " "))
        header = find_header(rows, request)
        # Spaces also stand inside names, so they separate cells only where all rows agree.
        if header and {_count(row) for row in rows[header.row :][:5]} & {header.filled}:
            heads[" "], found[" "] = rows, header
    if not found:
        raise no_header((row for rows in heads.values() for row in rows[:40]), request, advice)

    separator = max(found, key=lambda sep: (found[sep].filled, len(found[sep].cells)))
    header = found[separator]
    below = [row for row in heads[separator][header.row :] if row][:20]
    reader = _reader(lines, separator)
    for _ in itertools.islice(reader, header.row):
        pass
    start += len("".join(lines[: reader.line_num]).encode())
    if len(header.cells) == 1:
        # With one column, the commas in "1,5" and "1,234" separate nothing.
        whole = [",".join(row) for row in below]
        if 2 * sum(is_number(text) or is_missing(text) for text in whole) > len(whole):
            separator = ";"
    elif separator != "," and below and _has_row_names(below, header):
        positions = {role: position + 1 for role, position in header.positions.items()}
        header = dataclasses.replace(header, cells=["", *header.cells], positions=positions)
    return separator, header, start


def _count(row: Row) -> int:
    return len(row) - row.count("")


def _has_row_names(rows: list[Row], header: Header) -> bool:
    """Whether this is R's write.table, which numbers the rows in a column without a name."""
    width = len(header.cells) + 1
    return all(len(r) == width and r[0] == str(i) and r[-1] for i, r in enumerate(rows, 1))


def _split(data: Data, start: int, separator: str, table: Collector) -> tuple[list[Row], int]:
    """The rows of the block at `start`, and its end, which is never inside a quoted cell."""
    size = BLOCK
    while True:
        stop = _line_end(data, start + size)
        lines = _lines(data, start, stop)
        rows = list(_reader([*lines, _END], separator))
        if rows[-1] == [_END] or stop == len(data) or size > MAX_CELL // 4:
            break
        size *= 2
    if len(rows) <= len(lines):
        _check_quotes(lines, separator, table)
    return rows[:-1], stop


def _check_quotes(lines: list[str], separator: str, table: Collector) -> None:
    """Refuse a stray quotation mark, which makes one cell of the rows that follow it."""
    reader, done = _reader([*lines, _END], separator), 0
    separators = len(table.header.cells) - 1
    for index, _ in enumerate(reader, table.size):
        own, done = lines[done : reader.line_num], reader.line_num
        unclosed = done > len(lines) and bool(own)
        if len(own) < 2 and not unclosed:
            continue
        stray = unclosed or all(line.count(separator) == separators for line in own)
        try:
            list(csv.reader(own, delimiter=separator, skipinitialspace=True, strict=True))
        except csv.Error:
            stray = True
        if stray:
            raise ValueError(
                f'Row {table.number(index)} opens a quotation mark (") that swallows the rows '
                "below it. Remove the mark, or close it."
            )
