"""Workbooks, Parquet, the fast path, the size limits, and input of any kind."""

import datetime
import decimal
import io
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from robustci.cli import table as reader
from robustci.cli.table import Request, delimited, parquet, plain, words
from tests.robustci.cli.table.samples import HEADER, ROWS, assert_clean, read, text, workbook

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


def test_large_parquet_keeps_gaps_types_and_subtotals_apart():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"shop": "a", "g": rng.integers(3, size=30_000), "x": rng.random(30_000)})
    frame = frame.assign(u=frame.index // 2, hit=frame.x > 0.5, day=pd.Timestamp(2024, 1, 1))
    frame.loc[12_000, "x"] = None
    frame.loc[20_000, ["shop", "x"]] = "Subtotal", frame.x[:20_000].sum()
    data = frame.to_parquet()
    table, kept = read(data, "x", by="g", unit="u"), frame.drop([12_000, 20_000])
    for ours, theirs in zip(
        (table.values, table.by, table.unit), (kept.x, kept.g, kept.u), strict=True
    ):
        np.testing.assert_array_equal(ours, theirs)
    assert len(table.notices) == 2
    table = read(frame.drop(20_000).to_parquet(), "hit", by="day")
    assert table.values.dtype == bool
    assert len(table.by.categories) == 1


def large(seed=0, n=3000):
    rng = np.random.default_rng(seed)
    columns = rng.choice(["a", "b", "é"], n), np.arange(n) // 3, rng.lognormal(3, 2, n).round(2)
    return [["shop", "g", "u", "x"], *(["s", *map(str, row)] for row in zip(*columns, strict=True))]


def outcome(data):
    try:
        table = read(data, "x", by="g", unit="u")
    except ValueError as error:
        return str(error)
    return (
        table.values.tolist(),
        list(table.by),
        list(map(table.unit_name, table.unit.tolist())),
        table.notices,
    )


@pytest.fixture
def both_ways(monkeypatch):
    """Read with small blocks, by the fast path and without it."""
    monkeypatch.setattr(delimited, "BLOCK", 512)
    monkeypatch.setattr(plain, "BLOCK", 8192)

    def compare(data):
        with monkeypatch.context() as patch:
            added, add_to = [], plain.Block.add_to
            patch.setattr(plain.Block, "add_to", lambda *args: added.append(add_to(*args)))
            fast = outcome(data)
            assert added
            patch.setattr(plain, "available", lambda *_: False)
            assert fast == outcome(data)
        return fast

    return compare


@pytest.mark.parametrize(
    "line",
    [
        *(
            "s,a,1,2",
            "",
            ",,,",
            "shop,g,u,x",
            "s,a,1,n/a",
            "s,,1,2",
            "s,a,,2",
            "s,a,-1,2",
            "s,a,x7,2",
        ),
        *(
            "Total,a,1,2",
            "s SUBTOTAL,,,5",
            "Итого,,,5",
            "合計,,,5",
            "Total\xa0,,,5",
            "Average,a,1,2",
        ),
        *("s,a,1", "s,a,1,1,234.5", "s,a,1,inf", "s,a,1,NAN", "s,a,1,$2", "s,a,1,2%", "s,a,1,two"),
        *(
            's," a ",1,"2"',
            's, "a",1,2',
            '"s\n' + "t\n" * 5000 + '",a,1,2',
            '"s,a,1,2',
            "s,a,007,2",
        ),
        "s,a,1,2\rs,b,1,3\n",
    ],
    ids=lambda line: ascii(line[:16]),
)
def test_the_fast_path_agrees_on_an_odd_line_in_the_middle(both_ways, line):
    rows = large()
    both_ways(text(rows[:1500]) + line + "\n" + text(rows[1500:]))


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_the_fast_path_reads_decimal_commas_and_leaves_out_totals(both_ways, end):
    rows = large()
    values = [float(row[3]) for row in rows[1:]]
    rows.insert(1001, ["North total", "a", "1", f"{sum(values[:1000]):.2f}"])
    rows.append(["", "", "", f"{sum(values):.2f}"])
    result = both_ways(text(rows, ";", lineterminator=end).replace(".", ","))
    assert result[0] == values
    assert "2 rows of totals" in result[3][0]


def test_the_fast_path_reads_booleans(both_ways):
    header, *rows = large()
    rows = [[*row[:3], float(row[3]) > 20] for row in rows]
    values = both_ways(text([header, *rows]))[0]
    assert repr(values) == repr([row[3] for row in rows])


@pytest.mark.parametrize("odd", ["user7", " user7 ", "7", "null", "n/a", "Zoë", "user9999"])
def test_the_fast_path_joins_the_rows_of_a_named_unit(both_ways, odd):
    header, *rows = large()
    rows = [[shop, g, f"user{int(u) % 400}", x] for shop, g, u, x in rows]
    rows[1500][2] = odd
    units = both_ways(text([header, *rows]))[2]
    assert units[:1500] == [row[2] for row in rows[:1500]]


def test_a_late_byte_decides_the_encoding():
    data = "g,x\n" + "a,1\n" * 100_000 + "é,2\n"
    assert list(read(data.encode("cp1252"), "x", by="g").by.categories) == ["a", "é"]


def test_the_scan_finds_every_word_in_any_case():
    for word in words.WORDS:
        for form in (word, word.title(), word.upper()):
            for line in (f"{form}\n", f",{form}\n", f'1,"{form}",2\n', f"a {form}\xa0\n"):
                assert words.may_hold(np.frombuffer(line.encode(), np.uint8), words.WORDS), line
    assert not words.may_hold(np.frombuffer(b"summer,meaning,small\n", np.uint8), words.WORDS)


def test_text_needs_no_extra_and_the_others_name_theirs(monkeypatch):
    files = workbook(TABLE), pd.DataFrame(ROWS, columns=HEADER).to_parquet()
    for module in ("pyarrow", "python_calamine"):
        monkeypatch.setitem(sys.modules, module, None)
    assert read(text(large(n=30_000)), "x").values.size == 30_000
    for data in files:
        with pytest.raises(ModuleNotFoundError, match=r"\[files\]"):
            read(data)


def test_a_workbook_that_unpacks_too_far_is_refused():
    file = io.BytesIO(workbook(TABLE))
    with zipfile.ZipFile(file, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/padding.xml", bytes(101 * 10**6))
    with pytest.raises(ValueError, match="when unpacked, above the limit"):
        read(file.getvalue())


def test_a_cell_in_the_far_corner_is_refused():
    rows = [["spend"], [1], *[[]] * 10_000, [None] * 16_000 + [1]]
    with pytest.raises(ValueError, match="limit"):
        read(workbook(rows))


def test_limits(monkeypatch, tmp_path):
    path = tmp_path / "large.csv"
    path.write_text(text(TABLE), "utf-8")
    monkeypatch.setattr(reader, "MAX_BYTES", 100)
    with pytest.raises(ValueError, match="bytes, above the limit of 100"):
        reader.read_table(str(path), Request("spend"))
    monkeypatch.setattr(reader, "MAX_PIPED_BYTES", 100)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(path.read_bytes())))
    with pytest.raises(ValueError, match="for a pipe"):
        reader.read_table("-", Request("spend"))
    monkeypatch.setattr(parquet, "MAX_ROWS", 10)
    with pytest.raises(ValueError, match="12 rows, above the limit of 10"):
        read(pd.DataFrame(ROWS, columns=HEADER).to_parquet())
    with pytest.raises(ValueError, match="A line is longer"):
        read(b"x" * (delimited.MAX_CELL + 1))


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
