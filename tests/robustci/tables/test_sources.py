"""Workbooks, typed and compressed files, the size limits, and input of any kind."""

import bz2
import datetime
import decimal
import gzip
import io
import json
import lzma
import pickle
import re
import sys
import tarfile
import uuid
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from robustci.tables import Request, delimited, formats, read_table
from tests.robustci.tables.samples import HEADER, ROWS, SPEND, assert_clean, read, text, workbook

TABLE = [HEADER, *ROWS]
FUZZ = settings(max_examples=150, derandomize=True, database=None, deadline=None)


def test_the_sheet_with_the_table_is_found():
    notes = [["Columns"], ["spend", "in euros"], ["plan", "as sold"]]
    assert_clean(workbook([], notes, TABLE), "Read the sheet 'Page 3'")


def test_two_sheets_with_the_table_need_a_choice():
    data = workbook(TABLE[:3], TABLE)
    with pytest.raises(ValueError, match=r"'Page 1', 'Page 2' each .* --sheet"):
        read(data)
    assert_clean(data, sheet="page 2")
    assert_clean(data, sheet="2")
    with pytest.raises(ValueError, match="Choose from 'Page 1', 'Page 2'"):
        read(data, sheet="3")


def test_merged_labels_fill_their_rows():
    rows = [[], *(["", *row] for row in TABLE)]
    assert_clean(workbook(rows, merge=["C3:C6", "C7:C10", "C11:C14"]))


def test_a_date_is_named_by_its_row_in_the_sheet():
    with pytest.raises(ValueError, match="'2024-05-01' in row 5 "):
        read(workbook([[], [], ["", "spend"], ["", 2], ["", datetime.date(2024, 5, 1)], ["", 3]]))


@pytest.mark.parametrize("convert", [float, str, lambda x: decimal.Decimal(str(x))])
def test_parquet_types(convert):
    frame = pd.DataFrame(ROWS, columns=HEADER)
    assert_clean(frame.assign(spend=frame.spend.map(convert)).to_parquet())


def saved(write, *arguments, **options):
    file = io.BytesIO()
    write(*arguments, file, **options)
    return file.getvalue()


def test_large_parquet_keeps_gaps_and_types():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"g": rng.integers(3, size=30_000), "x": rng.random(30_000)})
    frame = frame.assign(u=frame.index // 2, hit=frame.x > 0.5, day=pd.Timestamp(2024, 1, 1))
    frame.loc[12_000, "x"] = None
    data, kept = frame.to_parquet(row_group_size=7000), frame.dropna()
    table = read(data, "x", by="g", unit="u")
    np.testing.assert_array_equal(table.values, kept.x)
    np.testing.assert_array_equal(table.by, kept.g)
    np.testing.assert_array_equal(table.unit, kept.u.astype(str))
    table = read(data, "hit", by="day")
    assert table.values.dtype == bool
    assert len(table.by.categories) == 1


def test_parquet_with_two_columns_of_one_name():
    data = saved(pq.write_table, pa.table([["a", "b"], [1, 2], [30, 40]], names=["g", "x", "x"]))
    assert read(data, "x#1").values.tolist() == [1, 2]
    assert read(data, "x#2", by="g").values.tolist() == [30, 40]


@pytest.mark.parametrize("kind", [pa.uuid(), pa.binary(16), pa.binary()])
def test_uuid_labels(kind):
    ids = pa.array([uuid.UUID(int=250 + i % 2).bytes for i in range(20_000)], kind)
    data = saved(pq.write_table, pa.table({"id": ids, "x": np.arange(20_000) % 2}))
    table = read(data, "x", by="id", unit="id")
    assert table.values.tolist() == list(table.by.codes) == list(table.unit.codes)
    assert table.by[0].endswith("0fa")


def test_typed_durations_and_large_ids():
    frame = pa.table({"u": [2**60 + 1, 2**60 + 2, None], "x": pa.array([5, 7, 9], "duration[ms]")})
    table = read(saved(pq.write_table, frame), "x", unit="u")
    assert (table.values.tolist(), table.measure, len(set(table.unit))) == ([5, 7], "ms", 2)


def test_json_lines():
    rows = [dict(zip(HEADER, row, strict=True)) | {"extra": [1, "a"][row[0] % 2]} for row in ROWS]
    assert_clean("".join(json.dumps(row) + "\n" for row in rows))
    data = '{"u":%d,"x":1.613}\n{"x":3}\n{"u":%d,"x":"n/a"}\n{"u":%d,"x":"2"}\n'
    table = read(data % (2**60 + 1, 1, 2**60 + 2), "x", unit="u")
    assert (table.values.tolist(), len(set(table.unit))) == ([1.613, 2], 2)


def test_a_key_that_comes_late_in_json_lines():
    assert read('{"g":"a"}\n' * 1200 + '{"x":7}\n', "x").values.tolist() == [7]


def spss(frame, folder, **options):
    pyreadstat.write_sav(frame, folder / "t.sav", **options)
    return (folder / "t.sav").read_bytes()


def test_stata_and_spss_give_codes_as_values_and_their_names_as_labels(tmp_path):
    frame = pd.DataFrame(ROWS, columns=HEADER)
    labels = {"visits": {0: "never", 1: "once", 2: "twice"}}
    for data in (
        saved(frame.to_stata, version=114, value_labels=labels),
        saved(frame.to_stata, version=118, value_labels=labels),
        spss(frame, tmp_path, variable_value_labels=labels),
        spss(frame, tmp_path, variable_value_labels=labels, compress=True),
    ):
        assert_clean(data)
        assert read(data, "visits").values.tolist() == frame.visits.tolist()
        assert list(read(data, by="visits").by) == ["never", "once", "twice"] * 4
    data = spss(pd.DataFrame({"x": [1, 99, 3]}), tmp_path, missing_ranges={"x": [99]})
    assert read(data, "x").values.tolist() == [1, 3]


@pytest.mark.parametrize("version", [114, 118])
def test_a_stata_file_that_is_cut_short_is_refused(version):
    frame = pd.DataFrame(ROWS, columns=HEADER).astype({"plan": "category"})
    data = saved(frame.to_stata, version=version)
    for lost in range(3):
        with pytest.raises(ValueError, match="cut short"):
            read(data[: data.rindex(b"pro") + lost], by="plan")


@pytest.mark.parametrize("checksum", [True, False])
def test_a_damaged_parquet_page_is_refused(checksum):
    table = pa.table({"g": ["north", "south"], "x": [1, 2]})
    options = {"compression": "none", "write_statistics": False, "write_page_checksum": checksum}
    data = saved(pq.write_table, table, **options)
    with pytest.raises(ValueError, match="damaged"):
        read(data.replace(b"north", b"south" if checksum else b"n\xffrth"), "x", by="g")


def test_rows_of_a_thousand_widths_are_parsed_a_few_times(monkeypatch):
    calls, parse = [], delimited.csv.open_csv
    monkeypatch.setattr(delimited.csv, "open_csv", lambda *a: calls.append(1) or parse(*a))
    data = "x\ttext\n" + "".join(f"{i % 7}\t{'so, ' * i}\n" for i in range(1000))
    assert read(data, "x").values.tolist() == [i % 7 for i in range(1000)]
    assert len(calls) < 30


def zipped(data, names=("data/t.csv", "__MACOSX/data/._t.csv")):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name in names:
            archive.writestr(name, data)
    return file.getvalue()


PACKERS = [gzip.compress, bz2.compress, lzma.compress, zipped]
PACKERS += [lambda data: pa.compress(data, "zstd", asbytes=True)]


@pytest.mark.parametrize("pack", PACKERS)
def test_compressed_files(pack):
    frame = pd.DataFrame(ROWS, columns=HEADER)
    for data in (*UNDAMAGED, frame.to_json(orient="records", lines=True).encode()):
        assert_clean(pack(data))


@pytest.mark.parametrize("pack", [gzip.compress, bz2.compress, lzma.compress, PACKERS[-1]])
def test_a_bomb_is_refused(pack):
    with pytest.raises(ValueError, match="limit of 100,000,000 bytes when unpacked"):
        read(pack(b"1\n" * 10**6) * 51)


def test_other_bombs_are_refused(tmp_path):
    frame = pd.DataFrame({"spend": np.zeros(11_000), "note": [" " * 9999 + "x"] + [""] * 10_999})
    for data in (
        zipped(bytes(101 * 10**6), ["t.csv"]),
        spss(frame, tmp_path, compress=True),
        "spend" + ",x" * 2000 + "\n" * 10**5,
    ):
        with pytest.raises(ValueError, match="limit of 100,000,000"):
            read(data)


@pytest.mark.parametrize(
    ("data", "name"),
    [
        (b"%PDF-1.7", "PDF"),
        (b"SQLite format 3\0", "database"),
        (pickle.dumps({"spend": [1]}), "pickle"),
        (gzip.compress(b"RDX3\nX\n"), "R data"),
        (gzip.compress(tarfile.TarInfo("t.csv").tobuf() + b"spend\n1\n"), "tar"),
        (b"<html><table>", "HTML"),
        (b'[{"spend": 1}]', "JSON array"),
        (saved(pd.DataFrame({"spend": [1]}).to_feather), "Feather"),
        (zipped(b"spend\n1\n", ["a.csv", "b.csv"]), "'a.csv', 'b.csv'"),
        (pd.DataFrame({"spend": [[1]]}).to_parquet(), "holds lists"),
        (bytes(range(256)), "binary format"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_format_that_is_not_read_is_named(data, name):
    with pytest.raises(ValueError, match=name):
        read(data)


def test_a_name_is_a_path_and_never_a_url(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "t.csv").write_text("x\n1\n")
    with pytest.raises(OSError, match=r"No such file|Invalid"):
        read_table((tmp_path / "t.csv").as_uri(), Request(["x"]))


def formatted(values, form, hidden=()):
    book = openpyxl.Workbook()
    book.create_sheet("Data", 0).append([None, "g", "x"])
    sheet = book["Data"]
    for number, value in enumerate(values, 2):
        sheet.append([None, "a", value])
        sheet.cell(number, 3).number_format = form
        sheet.row_dimensions[number].hidden = number in hidden
    return saved(book.save)


@pytest.mark.parametrize(
    ("values", "form", "expected", "unit"),
    [
        ([0.065, 1, 0.01613], "0.0%", [6.5, 100, 1.613], "%"),
        ([0.065, 0.07], "0%", [6.5, 7], "%"),
        ([6.5, 1.613], '0.0"%"', [6.5, 1.613], ""),
        ([83 / 86400, 0.5], "h:mm:ss", [83, 43200], "s"),
        ([83 / 86400, 1.5], "[h]:mm:ss", [83, 129600], "s"),
    ],
)
def test_a_workbook_gives_what_its_csv_would(values, form, expected, unit):
    table = read(formatted(values, form), "x")
    assert (table.values.tolist(), table.measure) == (expected, unit)


def test_hidden_rows_are_counted_with_a_note():
    table = read(formatted([1, 5, 9, 2], "0", hidden=[3, 4]), "x")
    assert table.values.tolist() == [1, 5, 9, 2]
    assert "Counted 2 rows that the workbook hides: rows 3, 4." in table.notes


def test_a_stored_number_is_no_proof_of_the_mark_in_text():
    data = workbook([["x"], [2.5], [1.613], ["1.613"]])
    with pytest.raises(ValueError, match=r"row 4 .* --decimal"):
        read(data, "x")
    assert read(data, "x", decimal=",").values.tolist() == [2.5, 1.613, 1613]


def test_several_columns_keep_their_own_gaps_and_share_their_rows():
    data = b"g,s,u,cost,rate\na,n,7,12.5,4%\nb,n,07,,5%\nb,s,007,30.25,\nTotal,,,42.75,4.2%\n"
    table = read_table(data, Request(["cost", "rate"], groups=["g", "s"], ids=["u"], paired=False))
    np.testing.assert_array_equal(table.numbers["cost"], [12.5, np.nan, 30.25])
    np.testing.assert_array_equal(table.numbers["rate"], [4, 5, np.nan])
    assert table.units == {"cost": "", "rate": "%"}
    assert [list(table.labels[name]) for name in "gs"] == [[*"abb"], [*"nns"]]
    assert list(table.labels["u"]) == ["7", "07", "007"]


def test_rows_of_any_width_keep_their_place_across_blocks(monkeypatch):
    monkeypatch.setattr(delimited, "MAX_LINE", 4096)
    rows = [[f"g{i % 3}", i, "a\nb, c"][: 2 + (i % 7 > 0)] for i in range(3000)]
    rows[1500], rows[2000] = [], ["g2", "n/a", ""]
    table = read(text([["Title"], ["g", "x", "note"], *rows]), "x", by="g")
    assert table.values.tolist() == [i for i in range(3000) if i not in (1500, 2000)]
    assert list(table.by) == [f"g{i % 3:.0f}" for i in table.values]
    assert table.notes == ["Left out 1 row where 'x' is missing: row 2003."]


@pytest.mark.parametrize(
    ("row", "outcome"),
    [
        ("id,g,x", "repeating the header: row 1502"),
        ("7,Total,5", r"Row 1502 \('Total'\)"),
        ("#7,a,5", r"Row 1502 \('#7'\)"),
        (",,\nRank,Country,2024", "second table"),
        ('7,"a,5\n8,b",5', "Row 1502 opens a quotation mark"),
    ],
)
def test_columns_that_were_not_asked_for_still_count_in_a_large_file(monkeypatch, row, outcome):
    monkeypatch.setattr(delimited, "MAX_LINE", 2048)
    rows = "".join(f"{i},a,{i % 7}\n" for i in range(1500))
    try:
        said = " ".join(read(f"id,g,x\n{rows}{row}\n{rows}", "x").notes)
    except ValueError as error:
        said = str(error)
    assert re.search(outcome, said)


@pytest.mark.parametrize("kind", ["xls", "xlsb", "ods"])
def test_other_columns_of_a_workbook_with_percentages_need_no_option(kind):
    data = Path(__file__).with_name(f"percent.{kind}").read_bytes()
    assert read(data, "n", by="g").values.tolist() == [3, 4, 1]
    assert read(data, "cost").values.tolist() == [120.5, 80.25, 33]


def test_a_late_byte_decides_the_encoding():
    data = "g,x\n" + "a,1\n" * 100_000 + "é,2\n"
    assert list(read(data.encode("cp1252"), "x", by="g").by.categories) == ["a", "é"]


def test_text_needs_no_extra_and_the_others_name_theirs(monkeypatch):
    for module in ("pyreadstat", "python_calamine"):
        monkeypatch.setitem(sys.modules, module, None)
    assert read(text(TABLE)).values.tolist() == SPEND
    for data in (workbook(TABLE), b"$FL2@(#) SPSS"):
        with pytest.raises(ModuleNotFoundError, match=r"\[files\]"):
            read(data)


def test_a_workbook_that_unpacks_too_far_is_refused():
    file = io.BytesIO(workbook(TABLE))
    with zipfile.ZipFile(file, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/padding.xml", bytes(101 * 10**6))
    with pytest.raises(ValueError, match=r"limit of .* when unpacked"):
        read(file.getvalue())


def test_a_stray_cell_far_from_the_table_changes_nothing():
    assert_clean(workbook([*TABLE, *[[]] * 3000, [None] * 300 + [" "]]))


def test_a_cell_in_the_far_corner_is_refused():
    rows = [["spend"], [1], *[[]] * 10_000, [None] * 16_000 + [1]]
    with pytest.raises(ValueError, match="limit"):
        read(workbook(rows))


def test_limits(monkeypatch, tmp_path):
    path = tmp_path / "large.csv"
    path.write_text(text(TABLE), "utf-8")
    monkeypatch.setattr(formats, "MAX_BYTES", 100)
    with pytest.raises(ValueError, match="limit of 100 bytes"):
        read_table(str(path), Request(["spend"]))
    monkeypatch.setattr(formats, "MAX_STREAMED_BYTES", 100)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(path.read_bytes())))
    with pytest.raises(ValueError, match="for a pipe"):
        read_table("-", Request(["spend"]))
    monkeypatch.setattr(formats, "MAX_TYPED_ROWS", 10)
    with pytest.raises(ValueError, match="limit of 10 rows"):
        read(pd.DataFrame(ROWS, columns=HEADER).to_parquet())
    with pytest.raises(ValueError, match="longer than 4 MB"):
        read(b"spend\n1\n" + b"x" * (2 * delimited.MAX_LINE))
    with pytest.raises(ValueError, match="100,000 cells in a row"):
        read(b"spend\n1" + b"," * delimited.MAX_COLUMNS)


CELLS = ["", "1", "2.5", "3,5", "1.613", "n/a", "Total", "Mean", "N", "a", "x", '"', "* note", "5%"]


@FUZZ
@given(st.lists(st.lists(st.sampled_from(CELLS), max_size=3), max_size=7), st.sampled_from(",;"))
def test_any_table_gives_finite_values_or_a_message(rows, separator):
    lines = [separator.join(row) for row in [["g", "x"], *rows]]
    for by in (None, "g"):
        check_outcome("\n".join(lines).encode(), "x", by)


@FUZZ
@given(st.integers(0, 2), st.floats(0, 1), st.binary(max_size=6), st.booleans())
def test_any_damage_gives_finite_values_or_a_message(kind, where, junk, cut):
    data = UNDAMAGED[kind]
    at = int(where * len(data))
    check_outcome(data[:at] + junk + data[at + len(junk) :] * (not cut), "spend", "plan")


UNDAMAGED = text(TABLE).encode(), workbook(TABLE), pd.DataFrame(ROWS, columns=HEADER).to_parquet()


def check_outcome(data, column, by):
    try:
        table = read(data, column, by=by)
    except ValueError as error:
        message = str(error) if type(error) is ValueError else ""
    else:
        assert table.values.size
        assert np.isfinite(table.values).all()
        return
    assert message[:1].isupper() or message[:1] in "'-0123456789"
    assert message.endswith(".")
