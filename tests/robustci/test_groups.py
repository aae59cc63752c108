from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats

import robustci as rci
from tests.robustci.cases import assert_same

RAND = pd.read_csv(Path(__file__).parents[2] / "examples" / "rand_hie.csv")
RNG = np.random.default_rng(0)
TABLE = pd.DataFrame({"arm": RNG.choice(["b", "a", "c"], 600), "spend": RNG.lognormal(size=600)})
A, B = (TABLE.spend[TABLE.arm == arm] for arm in "ab")


def ends(row, prefix=""):
    return row[f"{prefix}low"], row[f"{prefix}high"]


@pytest.mark.parametrize("assume", [None, rci.Bounded(0, 50), rci.SubGaussian(1)])
@pytest.mark.parametrize(("simultaneous", "level"), [(True, 0.975), (False, 0.95)])
def test_the_table_holds_mean_ci_and_diff_ci(assume, simultaneous, level):
    table = rci.group_ci(
        TABLE, "spend", by="arm", control="a", simultaneous=simultaneous, assume=assume
    )
    assert table.index.tolist() == ["a", "b", "c"]
    row, difference = table.loc["b"], rci.diff_ci(B, A, confidence_level=level, assume=assume)
    assert_same(ends(row), rci.mean_ci(B, assume=assume))
    assert_same(ends(row, "diff_"), difference)
    assert (row.n, row.diff_guarantee) == (len(B), difference.guarantee)
    assert row.adjustment == ("bonferroni" if simultaneous else "none")
    assert row.lift_low < row.lift == pytest.approx(B.mean() / A.mean() - 1)
    assert table.loc["a", "diff":"lift_high"].isna().all()


def test_lift_is_the_ratio_less_one_with_the_sign_of_the_difference():
    options = {"by": "arm", "control": "a", "simultaneous": False}
    up = rci.group_ci(TABLE, "spend", **options).loc["b"]
    assert_same(np.add(ends(up, "lift_"), 1), rci.ratio_ci(B, A))
    down = rci.group_ci(TABLE.assign(spend=-TABLE.spend), "spend", **options).loc["b"]
    assert_same(ends(down, "lift_"), (-up.lift_high, -up.lift_low))
    assert np.sign(down.lift) == np.sign(down["diff"])


@pytest.mark.parametrize(
    "convert",
    [
        lambda t: t.to_dict("list"),
        lambda t: t.to_xarray(),
        lambda t: {name: t[name].to_numpy() for name in t},
        lambda t: t.astype({"arm": "category", "spend": "Float64"}),
        lambda t: pl.DataFrame(t.to_dict("list")),
        lambda t: pl.DataFrame(t.to_dict("list")).cast({"arm": pl.Categorical}),
        lambda t: pl.DataFrame(t.to_dict("list")).cast({"arm": pl.Enum(["a", "b", "c"])}),
    ],
)
def test_every_kind_of_table(convert):
    tables = (rci.group_ci(t, "spend", by="arm", control="a") for t in (convert(TABLE), TABLE))
    pd.testing.assert_frame_equal(*tables, check_index_type=False)


@pytest.mark.parametrize("labels", [[-5, 0, 70], [3, 10**15, 10**16], [0.5, 1.5, 2.0]])
def test_numbers_for_labels(labels):
    table = TABLE.assign(arm=TABLE.arm.map(dict(zip("abc", labels, strict=True))))
    result = rci.group_ci(table, "spend", by="arm", control=labels[0])
    assert result.index.tolist() == labels
    assert result.low.tolist() == rci.group_ci(TABLE, "spend", by="arm").low.tolist()


def test_several_columns_of_labels():
    result = rci.group_ci(RAND, "meddol", by=["coins", "year"], control=(0, 1))
    pd.testing.assert_series_equal(
        result.estimate, RAND.groupby(["coins", "year"]).meddol.mean(), check_names=False
    )


def test_odd_groups_get_their_own_rows_and_harm_no_others():
    extra = pd.DataFrame({"arm": ["lone", None, None], "spend": [1.0, 2.0, 4.0]})
    table = pd.concat([TABLE, extra])
    table["arm"] = pd.Categorical(table.arm, ["a", "b", "c", "lone", "unused"])
    result = rci.group_ci(table, "spend", by="arm", control="a")
    assert result.n.tolist()[3:] == [1, 0, 2]
    assert pd.isna(result.index[-1])
    assert set(result.attrs["reasons"]) == {"lone", "unused", result.index[-1]}
    assert result.diff_high.tolist()[3:] == [np.inf] * 3
    assert_same(ends(result.loc["b"]), rci.mean_ci(B))
    assert_same(ends(result.loc["b"], "diff_"), rci.diff_ci(B, A, confidence_level=1 - 0.05 / 3))


def test_missing_outcomes_are_never_zeros():
    table = TABLE.assign(spend=TABLE.spend.where(TABLE.index % 2 == 0))
    with pytest.raises(ValueError, match=r"spend\[1\] is NaN: 300 of 600"):
        rci.group_ci(table, "spend", by="arm")
    result = rci.group_ci(table, "spend", by="arm", nan_policy="omit")
    pd.testing.assert_frame_equal(result, rci.group_ci(table.dropna(), "spend", by="arm"))
    assert result.attrs["omitted"] == 300


def test_ten_thousand_groups():
    table = pd.DataFrame({"g": RNG.permutation(10**5) % 10**4, "x": RNG.normal(size=10**5)})
    result = rci.group_ci(table, "x", by="g", method="t")
    expected = table.groupby("g").x.agg(["mean", "sem"]) @ [1, 2.262157162798205]  # t, at 9 d.f.
    np.testing.assert_allclose(result.high, expected, atol=1e-12)


@pytest.mark.parametrize("unit", [None, "person"])
@pytest.mark.parametrize("kind", [bool, int])
def test_a_group_with_no_conversions_is_still_compared(unit, kind):
    sale = (np.arange(400) < 30) & (np.arange(400) % 2 == 0)
    table = {"sale": sale.astype(kind), "arm": np.arange(400) // 200, "person": np.arange(400)}
    row = rci.group_ci(table, "sale", by="arm", control=1, unit=unit).loc[0]
    assert 0 < row.diff_low < row.diff_high < 0.15


def test_units_widen_the_interval_on_rand():
    plain, by_person = (rci.group_ci(RAND, "meddol", unit=u).iloc[0] for u in (None, "zper"))
    assert (by_person.estimate, by_person.n) == (plain.estimate, len(RAND))
    assert 1.12 < (by_person.high - by_person.low) / (plain.high - plain.low) < 1.24
    people = RAND.groupby("zper").meddol
    without = (RAND.meddol.sum() - people.sum()) / (len(RAND) - people.size())
    pseudo_values = plain.estimate + (len(without) - 1) * (without.mean() - without)
    assert_same(ends(by_person), rci.mean_ci(pseudo_values))


def test_units_are_always_asymptotic_and_stay_in_range():
    result = rci.group_ci(RAND[:9].assign(any=RAND.meddol > 0), "any", unit="zper").iloc[0]
    assert result.guarantee == "asymptotic"
    assert 0 <= result.low < result.high <= 1


def test_comparisons_hold_together_only_if_asked_to():
    rng, arms = np.random.default_rng(1), np.arange(400) % 10

    def errs_too_often(simultaneous):
        options = {"by": "g", "control": 0, "simultaneous": simultaneous}
        tables = [
            rci.group_ci({"g": arms, "x": x}, "x", **options) for x in rng.normal(size=(300, 400))
        ]
        errors = sum(((t.diff_low > 0) | (t.diff_high < 0)).any() for t in tables)
        return stats.binomtest(int(errors), 300, 0.05, alternative="greater").pvalue < 0.001

    assert not errs_too_often(True)
    assert errs_too_often(False)


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (TABLE, {"by": "Arm"}, "Choose from 'arm', 'spend'"),
        (TABLE, {"by": "arm", "control": "z"}, "Choose from 'a', 'b', 'c'"),
        (TABLE, {"control": "a"}, "Pass by"),
        (TABLE.assign(person=None), {"unit": "person"}, "600 rows have no 'person'"),
        ({"spend": TABLE.spend[::-1], "arm": TABLE.arm}, {"by": "arm"}, "indexes of the columns"),
        (
            {"spend": np.arange(10**5), "arm": np.arange(10**5) % 10**4},
            {"by": "arm", "control": 0, "method": "bca"},
            "simultaneous=False",
        ),
        ({"spend": [1, 2], "arm": ["a"]}, {"by": "arm"}, "one length"),
    ],
)
def test_bad_tables(data, options, message):
    with pytest.raises(ValueError, match=message):
        rci.group_ci(data, "spend", **options)


@pytest.mark.parametrize("kind", [pl.String, pl.Categorical])
def test_many_polars_labels_are_sorted_as_pandas_sorts_them(kind):
    labels = [*"zéaB", "", "a long label of many bytes", "10", "9", None] * 3
    table = {"by": labels, "x": np.arange(27.0) ** 2}
    ours = rci.group_ci(pl.DataFrame(table).cast({"by": kind}), "x", by="by")
    pd.testing.assert_frame_equal(ours, rci.group_ci(pd.DataFrame(table), "x", by="by"))
