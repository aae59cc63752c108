"""Reading the named columns of a table, as people really save it.

A source (`delimited`, `workbook`, `parquet`) splits a file into rows with a library, finds the
`header`, and hands the rows to a `collector`. Then `cleaning` decides which of them are data.
"""

import mmap
import os
import stat
import sys
from typing import BinaryIO

from robustci.cli.table import delimited, parquet, workbook
from robustci.cli.table.cleaning import Table, clean
from robustci.cli.table.request import Data, Request, RowRanges, require_at_most

__all__ = ["Request", "RowRanges", "Table", "read_table"]

MAX_BYTES = 8 * 10**9
#: A pipe has to be held in memory, and its size is known only once it has been read.
MAX_PIPED_BYTES = 2 * 10**9

_ARCHIVES = (b"\x1f\x8b", b"BZh91AY", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd", b"7z\xbc\xaf")


def read_table(path: str, request: Request) -> Table:
    """The columns that `request` names, from the file at `path`, or standard input for "-"."""
    if path != "-":
        with open(path, "rb") as file:
            return read_bytes(_contents(file), request)
    if sys.stdin is None or sys.stdin.isatty():
        raise ValueError("Nothing is piped to standard input. Name a file, or pipe a table in.")
    return read_bytes(_contents(sys.stdin.buffer, mappable=False), request)


def read_bytes(data: Data, request: Request) -> Table:
    """The same from a file's contents, which tell its format better than its name does."""
    start = data[:8]
    if not start:
        raise ValueError("The file is empty. Save or export it again.")
    if start.startswith(_ARCHIVES):
        raise ValueError("The file is compressed. Unpack it, or pipe it in: zcat FILE | robustci")
    if start.startswith(workbook.SIGNATURES):
        return clean(workbook.read(data, request))
    if request.sheet is not None:
        raise ValueError("The file is not a workbook, so it has no sheets. Leave out --sheet.")
    source = parquet if start.startswith(parquet.SIGNATURE) else delimited
    return clean(source.read(data, request))


def _contents(file: BinaryIO, mappable: bool = True) -> Data:
    if mappable and stat.S_ISREG((status := os.fstat(file.fileno())).st_mode) and status.st_size:
        require_at_most(status.st_size, MAX_BYTES, "bytes")
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    data = bytearray()
    while piece := file.read(1 << 24):
        data += piece
        if len(data) > MAX_PIPED_BYTES:
            raise ValueError(
                f"The input is above the limit of {MAX_PIPED_BYTES:,} bytes for a pipe. "
                "Save it as a file, and name that."
            )
    return bytes(data)
