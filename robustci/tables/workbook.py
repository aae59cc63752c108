"""Workbooks, read by calamine, which takes the saved values and runs no formula or macro."""

import io
import itertools
import re
import zipfile
from typing import Any
from xml.etree import ElementTree

import numpy as np

from robustci.runtime import checks
from robustci.tables.cells import is_number
from robustci.tables.grid import Grid, Request, as_text, quote, require_at_most, text_column, tidy
from robustci.tables.header import find_header, head_rows, locate, names_in, no_header

MAX_BYTES, MAX_UNPACKED_BYTES = 500 * 10**6, 3 * 10**9
#: By part of the file: a cell's XF record with format 9 or 10, or a custom format that has a "%".
_PERCENT = {
    "": rb"\xe0\0[\x10\x14]\0..[\t\n]\0[\0-\x03\x08-\x0b]|\x1e\x04.\0.\0.{1,3}[\0 -~]{0,99}%",
    "xl/styles.bin": rb"\x2f\x10(?!\xff\xff)..[\t\n]\0|\x2c.{1,2}.\0.\0\0\0(?:[^\0].)*?%\0",
    "content.xml": rb"value-type=.percentage|%</text:p>",
}


def read(data: bytes, request: Request) -> Grid:
    """The table on the sheet that was named, or on the one that has the columns."""
    calamine = checks.require("python_calamine", "files", "Reading a workbook")
    require_at_most(len(data), MAX_BYTES, "bytes")
    archive = zipfile.ZipFile(io.BytesIO(data)) if data[:2] == b"PK" else None
    if archive:
        size = sum(part.file_size for part in archive.infolist())
        require_at_most(size, MAX_UNPACKED_BYTES, "bytes when unpacked", len(data))
        # The stated sizes may be false, and calamine would not notice. zipfile stops at them.
        if archive.testzip() is not None:
            raise zipfile.BadZipFile("its contents do not match its index")
    merges = not archive or "content.xml" not in archive.namelist()  # calamine has none for ods.
    book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(data))
    sheet, index = _find_sheet(book, request, calamine.SheetVisibleEnum.Visible, merges)
    # A stray cell in a far corner must not cost a million rows of objects.
    rows = {i: row for i, row in enumerate(sheet.iter_rows()) if row.count("") < len(row)}
    header, left = list(map(as_text, rows[index])), sheet.start[1]
    at = locate(header, request)
    labels = {at[name] + left for name in request.names if name not in request.numbers}
    for (top, column), (bottom, _) in sheet.merged_cell_ranges if merges else ():
        for i in (
            range(top + 1, bottom + 1) if column in labels and top > index and top in rows else ()
        ):
            rows.get(i, rows[top])[column - left] = rows[top][column - left]
    body, size = {i - index - 1: row for i, row in rows.items() if i > index}, max(rows) - index
    stored = {
        j: [i for i, row in body.items() if type(row[j]) in (int, float)] for j in at.values()
    }
    hidden, percentages = _formats(archive, sheet.name)
    for name in request.numbers if _may_hide_percentages(data, archive) else ():
        x = np.array([body[i][at[name]] for i in stored[at[name]]] or [10])
        if name in request.percent:
            percentages += [(i, at[name] + left) for i in rows]
        elif (
            name not in request.plain
            and np.median(abs(x)) < 10
            and any((x % 1 > 0) | (x.max() <= 1))
        ):
            raise ValueError(
                f"The workbook has a format for percentages, and only xlsx tells where. If "
                f"{name!r} shows 0.065 as 6.5%, pass --percent {name!r}; if not, --plain {name!r}."
            )
    for i, j in percentages:
        if (
            i > index
            and i in rows
            and j - left in stored
            and type(rows[i][j - left]) in (int, float)
        ):
            rows[i][j - left] = f"{100 * rows[i][j - left]:.15g}%"
    places, blank = np.full(size, len(body)), text_column([""] * size)
    places[list(body)] = range(len(body))
    columns = [
        blank if cells.count("") == len(cells) else text_column(cells).take(places)
        for cells in zip(*body.values(), [""] * len(header), strict=True)
    ]
    used = [j for j, column in enumerate(columns) if column is not blank or header[j]]
    grid = Grid(header[: used[-1] + 1], columns[: used[-1] + 1], at, index + 2)
    grid.stored = {j: np.isin(np.arange(size), numbers) for j, numbers in stored.items()}
    chosen = len(book.sheet_names) > 1 and not request.sheet
    grid.notes += [f"Read the sheet {quote(sheet.name)}."] * chosen
    hidden = [i - index - 1 for i in hidden if index < i <= index + size]
    grid.tell("Counted", hidden, "that the workbook hides")
    return grid


def _find_sheet(book: Any, request: Request, visible: Any, merges: bool) -> tuple[Any, int]:
    """The sheet, and the index of its header."""
    names = book.sheet_names
    tried = [sheet.name for sheet in book.sheets_metadata if sheet.visible == visible] or names
    if (wanted := request.sheet) is not None:
        tried = [name for name in names if tidy(name).casefold() == tidy(wanted).casefold()]
        tried = tried or [name for number, name in enumerate(names, 1) if str(number) == wanted]
        if not tried:
            raise ValueError(f"--sheet is {wanted!r}. Choose from {quote(*names)}.")
    found, seen = [], []
    for name in tried:
        sheet = book.get_sheet_by_name(name, load_merged_cells=merges)
        rows = sheet.iter_rows() if sheet.start else ()
        head = [[*map(as_text, r)] for r in itertools.islice(rows, head_rows(request))]
        seen += head[:40]
        if (index := find_header(head, request)) is not None:
            # A sheet of notes may list the column's name, but has no numbers below it.
            column = locate(head[index], request)[request.numbers[0]]
            numbers = any(is_number(row[column]) for row in head[index + 1 :])
            found.append(((numbers, len(names_in(head[index])) > 1), sheet, index))
    if not found:
        raise no_header(seen, request, f"The sheets are {quote(*names)}." * (len(names) > 1))
    best = [(sheet, index) for rank, sheet, index in found if rank == max(f[0] for f in found)]
    if len(best) > 1:
        raise ValueError(
            f"Sheets {quote(*(sheet.name for sheet, _ in best))} each have a column named "
            f"{request.numbers[0]!r}. Choose one, as in --sheet {best[0][0].name!r}."
        )
    return best[0]


def _may_hide_percentages(data: bytes, archive: zipfile.ZipFile | None) -> bool:
    """Whether an xls, xlsb or ods workbook has a cell in a format with a percent sign."""
    parts = _PERCENT.keys() & archive.namelist() if archive else [""]
    return any(re.search(_PERCENT[p], archive.read(p) if archive else data, re.S) for p in parts)


def _formats(archive: zipfile.ZipFile | None, name: str) -> tuple[list[int], list[tuple[int, int]]]:
    """An xlsx sheet's hidden rows and its cells shown as percentages, which calamine omits."""
    if archive is None or not {"xl/workbook.xml", "xl/styles.xml"} <= set(archive.namelist()):
        return [], []

    def elements(part: str, path: str) -> list[dict[str, str]]:
        return [e.attrib for e in ElementTree.fromstring(archive.read(f"xl/{part}")).iterfind(path)]

    sheet = next(e for e in elements("workbook.xml", ".//{*}sheet") if e["name"] == name)
    link = next(value for key, value in sheet.items() if key.endswith("}id"))
    target = next(e for e in elements("_rels/workbook.xml.rels", "*") if e["Id"] == link)["Target"]
    xml = archive.read("xl/" + target.removeprefix("/xl/"))
    hidden = re.findall(rb'row (?=[^>]*\bhidden="[1t])[^>]*?\br="(\d+)"', xml)

    # Formats 9 and 10 are built in. A percent sign in quotes or after a backslash is only shown.
    codes = {"9": "0%", "10": "0.00%"}
    codes |= {e["numFmtId"]: e["formatCode"] for e in elements("styles.xml", "{*}numFmts/*")}
    shown = [codes.get(e.get("numFmtId", ""), "") for e in elements("styles.xml", "{*}cellXfs/*")]
    styles = [b"%d" % i for i, c in enumerate(shown) if "%" in re.sub(r'"[^"]*"|[\\_].', "", c)]
    pattern = rb'c (?=[^>]*\bs="(?:%b)")[^>]*?\br="([A-Z]+)(\d+)"' % b"|".join(styles)
    cells = [
        (int(row) - 1, sum((letter - 64) * 26**i for i, letter in enumerate(letters[::-1])) - 1)
        for letters, row in (re.findall(pattern, xml) if styles else ())
    ]
    return [int(row) - 1 for row in hidden], cells
