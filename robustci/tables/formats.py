"""From a path to a grid. A file's first bytes tell its format, since its name may not."""

import bz2
import gzip
import io
import json
import lzma
import mmap
import os
import re
import sys
import zipfile
from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa

from robustci.runtime import checks
from robustci.tables import delimited, workbook
from robustci.tables.grid import Grid, Request, quote, require_at_most, text_column
from robustci.tables.header import HEAD_ROWS, holds_names, locate

MAX_BYTES, MAX_STREAMED_BYTES = 8 * 10**9, 2 * 10**9
MAX_TYPED_ROWS, MAX_TYPED_BYTES = 200 * 10**6, 16 * 10**9
_NOT_READ = {
    rb"%PDF-": "a PDF document",
    rb"\x89PNG|\xff\xd8\xff": "a picture",
    rb"SQLite format|.{8}DUCK\W": "a database",
    rb"ARROW1|FEA1": "an Arrow or Feather file",
    rb"\x89HDF|CDF[\1\2\5]|MATLAB \d\.\d MAT|\x93NUMPY": "an HDF5, netCDF, MATLAB or NumPy file",
    rb"RD[XA]\d\n|X\n\0\0": "an R data file",
    rb"\0{12}\xc2\xea\x81|HEADER RECORD\*": "a SAS file",
    rb"\x80[\2-\5]": "a Python pickle",
    rb"7z\xbc\xaf|Rar!\x1a|.{257}ustar[\0 ]|\x1f\x8b": "a 7z, RAR, tar or nested archive",
    rb"(?i)[\s\xef\xbb\xbf]*<(\?xml|!doctype|html|table)": "HTML or XML",
    rb"[\s\xef\xbb\xbf]*\[\s*[{\[]": "a JSON array",
}


def read_grid(source: str | bytes, request: Request) -> Grid:
    """The cells of the table at a path, in standard input for "-", or in a file's bytes."""
    data = source if isinstance(source, bytes) else _load(source)
    try:
        data = _unpack(data)
        read = _reader_for(data[:512])
        if request.sheet is not None and read is not workbook.read:
            raise ValueError("The file is not a workbook, so it has no sheets. Leave out --sheet.")
        return read(data, request)
    except Exception as error:  # Each library has its own errors for a damaged file.
        ours = type(error) is ValueError and str(error).endswith(".")
        if ours or isinstance(error, MemoryError | ImportError):
            raise
        raise unreadable(error) from error


def unreadable(error: Exception) -> ValueError:
    """What a library's `error` means for the user."""
    if "straddl" in str(error):
        cause = 'a row is longer than 4 MB, or a quotation mark (") is never closed. Correct it.'
    else:
        cause = f"it is damaged, cut short or locked by a password ({error}). Save it again."
    return ValueError(f"The file cannot be read: {cause}")


def _reader_for(start: bytes) -> Callable[[bytes, Request], Grid]:
    if not start:
        raise ValueError("The file is empty. Save or export it again.")
    readers = {
        rb"PK\x03\x04|\xd0\xcf\x11\xe0": workbook.read,
        rb"PAR1\x15": _parquet,
        rb"<stata_dta>|[\x69-\x73][\1\2]\x01": _stata,
        rb"\$FL[23]@": _spss,
        rb'(\xef\xbb\xbf|\xff\xfe|[#/`].*)?\s*\{[\s\0]*"': _json_lines,
    }
    for signature, name in _NOT_READ.items():
        if re.match(signature, start, re.DOTALL):
            raise ValueError(f"The file is {name}, which is not read. Save the table as CSV.")
    return next((read for key, read in readers.items() if re.match(key, start)), delimited.read)


def _load(path: str) -> Any:
    if path == "-":
        if sys.stdin is None or sys.stdin.isatty():
            raise ValueError("Nothing is piped to standard input. Name a file, or pipe a table in.")
        return _drain(sys.stdin.buffer, "bytes for a pipe")
    with open(path, "rb") as file:
        require_at_most(size := os.fstat(file.fileno()).st_size, MAX_BYTES, "bytes")
        if size:
            return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        return _drain(file, "bytes for a pipe")


def _drain(stream: Any, what: str, packed: int | None = None) -> bytes:
    data = io.BytesIO()
    while data.write(stream.read(1 << 20)):
        require_at_most(data.tell(), MAX_STREAMED_BYTES, what, packed)
    return data.getvalue()


def _unpack(data: bytes) -> bytes:
    openers: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, rb"BZh\d1AY": bz2.open}
    openers |= {b"\xfd7zXZ": lzma.open, b"PK\3\4": _only_member}
    openers[rb"\x28\xb5\x2f\xfd"] = lambda file: pa.CompressedInputStream(file, "zstd")
    for signature, open_stream in openers.items():
        if re.match(signature, data) and (stream := open_stream(io.BytesIO(data))):
            return _drain(stream, "bytes when unpacked", len(data))
    return data


def _only_member(file: io.BytesIO) -> Any:
    """The one file in a zip archive, or None if the archive is a workbook."""
    archive = zipfile.ZipFile(file)
    names = [name for name in archive.namelist() if not re.search(r"/$|(^|/)\.[_D]", name)]
    if {"[Content_Types].xml", "mimetype"} & set(names):
        return None
    if len(names) != 1:
        raise ValueError(f"The zip archive holds {quote(*names)}. Unpack the table, and name that.")
    return archive.open(names[0])


def _typed(names: list[str], read: Callable[[int, bool], Any], request: Request) -> Grid:
    """The requested columns, from a function of a position and of whether labels are wanted."""
    at = locate(names, request)
    columns = [pa.chunked_array(read(at[name], name not in request.numbers)) for name in at]
    if nested := [name for name, c in zip(at, columns, strict=True) if pa.types.is_nested(c.type)]:
        raise ValueError(f"Column {nested[0]!r} holds lists or records. Name a plain column.")
    return Grid(list(at), columns, {name: position for position, name in enumerate(at)}, 1)


def _parquet(data: bytes, request: Request) -> Grid:
    from pyarrow.parquet import ParquetFile, read_metadata

    about = read_metadata(pa.BufferReader(data))
    size = sum(about.row_group(i).total_byte_size for i in range(about.num_row_groups))
    require_at_most(about.num_rows, MAX_TYPED_ROWS, "rows")
    require_at_most(size, MAX_TYPED_BYTES, "bytes when unpacked")
    # Left as a dictionary, a long label that is repeated takes no more room than it did on disk.
    options = {"read_dictionary": range(about.num_columns), "page_checksum_verification": True}
    file = ParquetFile(pa.BufferReader(data), **options)
    names = file.schema_arrow.names
    return _typed(names, lambda i, _: file.read([names[i]])[names[:i].count(names[i])], request)


def _stata(data: bytes, request: Request) -> Grid:
    import pandas as pd

    def column(i: int, is_label: bool) -> Any:
        frame = pd.read_stata(io.BytesIO(data), columns=[names[i]], convert_categoricals=is_label)
        return text_column(frame[names[i]]) if is_label else pa.array(frame[names[i]])

    with pd.read_stata(io.BytesIO(data), iterator=True) as reader:
        # pandas takes what is left of the long texts and the codes' names, which end the file.
        if data[:1] == b"<":
            whole = b"</stata_dta>" in data[-1000:]
        else:
            texts = [text for labels in reader.value_labels().values() for text in labels.values()]
            whole = not texts or (all(texts) and data[-1] == 0)
        if not whole:
            raise EOFError("its end is missing")
        return _typed(names := list(reader.variable_labels()), column, request)


def _spss(data: bytes, request: Request) -> Grid:
    read = checks.require("pyreadstat", "files", "Reading SPSS").read_sav
    about = read(io.BytesIO(data), metadataonly=True)[1]
    names, width = about.column_names, sum(about.variable_storage_width.values())
    most = max(10**8, 200 * len(data)) // width + 1  # Not every file states its number of rows.

    def column(i: int, is_label: bool) -> Any:
        cells = read(io.BytesIO(data), usecols=[names[i]], row_limit=most)[0][names[i]]
        require_at_most(len(cells) * width, MAX_TYPED_BYTES, "bytes when unpacked", len(data))
        labels = about.variable_value_labels.get(names[i]) if is_label else None
        return text_column(labels.get(c, c) for c in cells) if labels else pa.array(cells)

    return _typed(names, column, request)


def _json_lines(data: bytes, request: Request) -> Grid:
    # pyarrow refuses a key whose type varies, and pandas rounds large integers beside a null.
    lines = delimited.as_utf8(data, request.encoding)[0][:].splitlines()

    def record(number: int) -> dict[str, Any]:
        try:
            return {**json.loads(lines[number].strip() or b"{}")}
        except (ValueError, TypeError):
            raise ValueError(f"Line {number + 1} is not one JSON object. Correct it.") from None

    for searched in (range(len(lines))[:HEAD_ROWS], range(len(lines))):  # A key may be rare.
        if holds_names(names := list({key: 0 for i in searched for key in record(i)}), request):
            break
    keys = [names[position] for position in locate(names, request).values()]
    rows = (map(record(number).get, keys) for number in range(len(lines)))
    cells = dict(zip(keys, zip(*map(tuple, rows), strict=True), strict=True))
    grid = _typed(names, lambda i, _: text_column(cells[names[i]]), request)
    grid.stored = {j: np.array([type(c) is float for c in cells[k]]) for j, k in enumerate(keys)}
    return grid
