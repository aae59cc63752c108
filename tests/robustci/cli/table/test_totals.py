"""A total is never counted silently, and a data row is never dropped silently."""

import numpy as np
import pandas as pd
import pytest

from tests.robustci.cli.table.samples import (
    HEADER,
    ROWS,
    SPEND,
    TOTAL,
    assert_clean,
    read,
    text,
    workbook,
)


def with_subtotals(label, first=False):
    rows = []
    for start in (0, 4, 8):
        part = ROWS[start : start + 4]
        total = [*label(part[0][1]), round(sum(row[2] for row in part), 2), 4]
        rows += [total, *part] if first else [*part, total]
    return rows


TABLES = {
    "total": [*ROWS, ["Total", "", TOTAL, 12]],
    "in the column of groups": [*ROWS, [], ["", "GRAND TOTAL:", TOTAL, ""]],
    "in the last column": [*ROWS, ["", "", TOTAL, "Summe"]],
    "not the sum": [*ROWS, ["Total (weighted)", "", 17.5, 12]],
    "first": [["Insgesamt", "alle", TOTAL, 12], *ROWS],
    "no label": [*ROWS, ["", "", TOTAL, ""]],
    "unknown word": [*ROWS, ["Yhteensä", "kaikki", TOTAL, 12]],
    "whole country first": [[1, "Ireland", TOTAL, 12], *ROWS],
    "before notes": [*ROWS, ["合計", "", TOTAL, 12], ["Note: rounded"]],
    "average": [*ROWS, ["Average", "all", round(TOTAL / 12, 1), 1]],
    "statistics": [*ROWS, ["Mean", "", TOTAL / 12], ["Max", "", 23450.1], ["Count", "", 12]],
    "subtotals": [*with_subtotals(lambda g: ["", f"{g} Total"]), ["", "Grand Total", TOTAL, 12]],
    "subtotals above": with_subtotals(lambda g: ["All", g], first=True),
    "bare subtotals": [*with_subtotals(lambda g: ["", g]), ["", "", TOTAL, 12]],
}


@pytest.mark.parametrize("write", [text, workbook])
@pytest.mark.parametrize("rows", TABLES.values(), ids=TABLES)
def test_totals_are_left_out_with_a_notice(write, rows):
    assert_clean(write([HEADER, *rows]), "of totals")


def test_a_margin_in_parquet():
    frame = pd.DataFrame([*ROWS, [0, "All", TOTAL, 12]], columns=HEADER)
    assert_clean(frame.to_parquet(), "row 13 ('All')")


def test_data_with_the_words_of_totals_is_kept():
    films = ["Up", "Total Recall", "Mean Girls", "Summer", "Max", "All"]
    rows = [[film, 10.5 + i**2] for i, film in enumerate(films)]
    table = read(text([["film", "x"], *rows, ["Heat", 3], ["Total", 121]]), "x")
    assert table.values.tolist() == [*(x for _, x in rows), 3]
    assert "row 9 ('Total')" in table.notices[0]
    assert "3 ('Total Recall')" in table.notices[1]


@pytest.mark.parametrize("labels", ["Ann Bob Max", "Y N N", "min max min", "10% 25% 50%"])
def test_labels_like_statistics_are_kept_at_the_foot(labels):
    rows = [["g", "x"], *zip(labels.split(), [4, 9, 2], strict=True)]
    assert read(text(rows), "x").values.tolist() == [4, 9, 2]
    assert read(text([*rows, ["Total", 15]]), "x").values.tolist() == [4, 9, 2]


@pytest.mark.parametrize("seed", range(20))
def test_ordinary_tables_lose_no_row(seed):
    rng = np.random.default_rng(seed)
    n = rng.integers(4, 60)
    ratings = rng.choice(["Poor", "Average", "Good"], n)
    for x in (rng.integers(1, 6, n), rng.integers(-3, 4, n), rng.normal(50, 2, n).round(1)):
        data = text([["rating", "x"], *zip(ratings, x, strict=True)])
        np.testing.assert_array_equal(read(data, "x").values, x)
        np.testing.assert_array_equal(read(data, "x", by="rating").values, x)


def test_a_doubtful_total_is_settled_by_rows():
    data = "firm,x\nShell,31\nTotal,17\nEni,9\n"
    with pytest.raises(
        ValueError, match=r"Row 3 is labelled 'Total'.* --rows 2-2,4-.* --rows 2-\."
    ):
        read(data, "x")
    assert read(data, "x", rows="2-2,4-").values.tolist() == [31, 9]
    assert read(data, "x", rows="2-").values.tolist() == [31, 17, 9]
    assert list(read(data, "x", by="firm").by) == ["Shell", "Total", "Eni"]


def test_a_total_that_rows_names_is_counted_with_a_notice():
    table = read(text([HEADER, *TABLES["total"]]), rows="2-14")
    assert table.values.tolist() == [*SPEND, TOTAL]
    assert "may be a total: row 14" in table.notices[0]


def test_a_sum_that_may_be_chance_is_counted_with_a_notice():
    table = read("x\n1\n2\n3\n6\n", "x")
    assert table.values.tolist() == [1, 2, 3, 6]
    assert "may be a total: row 5" in table.notices[0]
