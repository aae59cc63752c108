"""Values that a plain conversion to floats would get wrong: masked, huge, or with a unit."""

import datetime
import uuid
from collections import deque

import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xarray as xr
from matplotlib.figure import Figure
from scipy import stats

import robustci as rci
from tests.robustci.cases import AIR, CASES, assert_same

MASKED = np.ma.masked_equal([1.0, 2, 3, 4, -9999], -9999)
CLEAN = rci.mean_ci([1, 2, 3, 4])
TIMES = 1_700_000_000_000_000_000 + np.random.default_rng(0).integers(10**15, size=400)


@pytest.mark.parametrize("m", [MASKED, MASKED.astype(int)], ids=["float", "int"])
@pytest.mark.parametrize(
    "nest",
    [
        lambda m: [m, m],
        lambda m: (m, m),
        lambda m: deque([m, m]),
        lambda m: (row for row in (m, m)),
        lambda m: [[m], [m]],
        lambda m: [list(m), list(m)],
        lambda m: da.from_array(np.ma.array([m, m]), 2),
        lambda m: [da.from_array(m, 2), m],
        lambda m: xr.DataArray(da.from_array(np.ma.array([m, m]), 2)),
    ],
)
def test_masked_is_missing_in_any_container(m, nest):
    with pytest.raises(ValueError, match="missing"):
        rci.mean_ci(nest(m), axis=-1)
    ci = rci.mean_ci(nest(m), axis=-1, nan_policy="omit")
    assert np.ravel(ci.high).tolist() == [pytest.approx(CLEAN.high)] * 2


@pytest.mark.parametrize("wrap", [lambda m: m, list, lambda m: da.from_array(m, 2)])
@pytest.mark.parametrize("labels", [[1, 1, 2, 2, 2], list("aabbb"), [0.5, 0.5, 2, 2, 2]])
def test_a_masked_label_is_no_label(wrap, labels):
    table = {"v": [1, 2, 3, 4, 50], "g": wrap(np.ma.array(labels, mask=MASKED.mask))}
    result = rci.group_ci(table, "v", by="g")
    assert result.estimate.tolist() == [1.5, 3.5, 50]
    assert pd.isna(result.index[-1])


@pytest.mark.parametrize(
    "wrap",
    [
        lambda t: t,
        lambda t: t.astype(np.uint64) + np.uint64(10**19),
        lambda t: t.tolist(),
        lambda t: [*t.tolist(), None],
        lambda t: [*t.tolist(), np.nan],
        lambda t: np.ma.array([*t, 0], mask=[0] * t.size + [1]),
        lambda t: pd.Series([*t.tolist(), None], dtype="Int64"),
        lambda t: pd.DataFrame({"t": t, "small": t % 1000 / 2}),
        lambda t: pl.Series([*t.tolist(), None]),
        lambda t: pl.DataFrame({"t": t}),
        lambda t: pa.array([*t.tolist(), None]),
        lambda t: xr.DataArray(t),
    ],
)
@pytest.mark.parametrize(("paired", "variance"), [(True, 4), (False, 2)])
def test_large_integers_are_subtracted_before_they_are_rounded(wrap, paired, variance):
    t = TIMES if paired else TIMES[0] + TIMES % 50
    options = {"paired": paired, "assume": rci.SubGaussian(50), "nan_policy": "omit"}
    ci = rci.diff_ci(wrap(t + 100), wrap(t), **options)
    radius = 50 * np.sqrt(2 * variance * np.log(40) / t.size)
    assert_same([np.ravel(end)[0] for end in ci], (100 - radius, 100 + radius))


def test_large_integers_in_groups():
    t = TIMES[0] + TIMES % 50
    table = {"t": np.append(t + 100, t), "g": np.repeat([1, 0], t.size)}
    row = rci.group_ci(table, "t", by="g", control=0).loc[1]
    assert_same((row.diff_low, row.diff_high), rci.diff_ci(TIMES % 50 + 100, TIMES % 50))
    assert 100 in rci.diff_ci(t + 100, t, assume=(rci.SubGaussian(50), rci.Bounded(low=0)))


@pytest.mark.parametrize(
    "wrap",
    [list, pl.Series, pa.array, lambda v: pd.Series(v, dtype="Int64"), lambda v: np.array(v)],
)
def test_large_integer_labels_stay_apart(wrap):
    result = rci.group_ci({"v": [1, 2, 3], "g": wrap([2**60 + 1, 2**60 + 2, None])}, "v", by="g")
    assert result.index[:2].tolist() == [2**60 + 1, 2**60 + 2]
    assert result.n.tolist() == [1, 1, 1]


@pytest.mark.parametrize("case", [c for c in CASES if c.follows_shifts], ids=lambda c: c.name)
def test_ends_are_rounded_outward(case):
    x = (np.random.default_rng(0).random((2000, 6)) < 0.4) * 2.0
    exact, far = case(x), case(x, shift=1e14)
    slack = 0.02 * (exact.high - exact.low) * (not case.deterministic)
    assert (far.low - 1e14 <= exact.low + slack).all()
    assert (far.high - 1e14 >= exact.high - slack).all()
    assert (far.high - far.low < exact.high - exact.low + 10 * np.spacing(1e14)).all()


@pytest.mark.parametrize("assume", [None, rci.Bounded(1e14, 1e14 + 1)])
def test_comparisons_and_running_intervals_cover_at_a_large_offset(assume):
    x, y = 1e14 + (np.random.default_rng(0).random((2, 20_000, 200)) < 0.4)
    running = rci.running_ci(x, assume=assume)
    assert running.reason is None or assume is None
    for low, high, truth in (
        (*(end - 1e14 for end in rci.mean_ci(x, assume=assume)), 0.4),
        (running.low[-1] - 1e14, running.high[-1] - 1e14, 0.4),
        (*rci.diff_ci(x, y, assume=assume), 0),
    ):
        misses = np.count_nonzero((low > truth) | (high < truth))
        assert stats.binomtest(misses, 200, 0.05, alternative="greater").pvalue > 0.001


@pytest.mark.parametrize("text", ["False", "no", None, np.array([True, False])])
def test_a_flag_must_be_true_or_false(text):
    for function in (rci.diff_ci, rci.ratio_ci):
        with pytest.raises(ValueError, match="Pass True or False"):
            function(AIR, AIR, paired=text)
    with pytest.raises(ValueError, match="Pass True or False"):
        rci.group_ci({"v": AIR}, "v", simultaneous=text)


@pytest.mark.parametrize("x", [(AIR,), [AIR], (AIR, AIR), (AIR.tolist(),), (pd.Series(AIR),)])
def test_a_tuple_of_samples_is_refused(x):
    for call in (rci.mean_ci, rci.running_ci, lambda x: rci.diff_ci(x, AIR)):
        with pytest.raises(ValueError, match="Pass the sample itself"):
            call(x)
    assert rci.mean_ci(x, axis=1).low[0] == rci.mean_ci(AIR).low


def test_welch_is_a_name_for_t():
    assert rci.diff_ci(AIR, AIR / 2, method="Welch") == rci.diff_ci(AIR, AIR / 2, method="t")


HOURS = AIR.astype("m8[h]")
SECOND = np.timedelta64(1, "s")


@pytest.mark.parametrize(
    ("x", "kind"),
    [
        (HOURS, np.timedelta64),
        ([*HOURS, None], np.timedelta64),
        (np.ma.array([*HOURS, HOURS[0]], mask=[0] * 12 + [1]), np.timedelta64),
        ([*HOURS.tolist(), None], datetime.timedelta),
        (pd.Series([*HOURS, pd.NaT]), pd.Timedelta),
        (pd.Series(HOURS).tolist(), pd.Timedelta),
        (pl.Series(HOURS.astype("m8[ms]")), pd.Timedelta),
        (pa.array(HOURS.astype("m8[s]")), pd.Timedelta),
    ],
)
def test_durations_give_an_interval_of_their_own_type(x, kind):
    ci, seconds = rci.mean_ci(x, nan_policy="omit"), rci.mean_ci(AIR * 3600)
    assert {type(value) for value in (*ci, ci.estimate)} == {kind}
    assert_same([pd.Timedelta(end).total_seconds() for end in ci], seconds)
    assert "389100 s" in str(ci)
    assert datetime.timedelta(days=4) in ci
    assert 0 not in ci
    assert ci == rci.mean_ci(x, nan_policy="omit")


def test_durations_through_every_call():
    hour, other = np.timedelta64(1, "h"), (AIR[::-1] + 5).astype("m8[h]")
    for paired in (False, True):
        ci = rci.diff_ci(HOURS, other, paired=paired)
        assert_same(np.array(tuple(ci)) / hour, rci.diff_ci(AIR, AIR[::-1] + 5, paired=paired))
        ci = rci.ratio_ci(HOURS, other, paired=paired)
        assert_same(ci, rci.ratio_ci(AIR, AIR[::-1] + 5, paired=paired))
    assert rci.ratio_ci(HOURS, np.full(12, 2), paired=True).estimate / hour == pytest.approx(
        54.0417
    )
    assert rci.running_ci(np.tile(HOURS, 5)).high[-1] > np.timedelta64(108, "h")
    assert rci.mean_ci(pd.DataFrame({"a": HOURS})).low["a"] == rci.mean_ci(HOURS).low
    table = rci.group_ci({"t": HOURS, "g": [0, 1] * 6}, "t", by="g", control=0)
    assert table.loc[1, "diff"] / hour == pytest.approx(AIR[1::2].mean() - AIR[::2].mean())
    assert table.lift.dtype == float


def test_durations_that_are_unbounded_or_centuries_long():
    ci = rci.mean_ci(HOURS, alternative="greater")
    assert "inf s]" in str(ci)
    assert np.timedelta64(200 * 365, "D") in ci
    days = np.array([100, 400, 900]) * 365
    assert_same(
        np.array(tuple(rci.mean_ci(days.astype("m8[D]")))) / (86400 * SECOND), rci.mean_ci(days)
    )


def test_a_unit_of_time_is_never_guessed():
    for call in (
        lambda: rci.mean_ci(HOURS, assume=rci.Bounded(0, 500)),
        lambda: rci.mean_ci(HOURS, assume=rci.SubGaussian(100)),
        lambda: rci.diff_ci(HOURS, AIR),
        lambda: rci.ratio_ci(AIR, HOURS),
        lambda: rci.coverage_study(list(HOURS)),
        lambda: 5 in rci.mean_ci(HOURS),
    ):
        with pytest.raises(ValueError, match=r"durations|same kind"):
            call()
    assert rci.mean_ci(HOURS, assume=rci.Bounded(low=0), alternative="greater").method == "gaffke"


@pytest.mark.parametrize(
    "labels",
    [
        [3, 4, 5],
        np.float32([0.5, 1.5, 2.5]),
        pd.date_range("2020", periods=3),
        [datetime.date(2020, 1, day) for day in (1, 2, 3)],
        [str(uuid.UUID(int=i)) for i in range(3)],
    ],
)
@pytest.mark.parametrize("by", ["g", ["g", "h"]])
def test_a_table_survives_parquet_with_its_attrs(labels, by, tmp_path):
    frame = pd.DataFrame({"v": AIR, "g": pd.Series(labels).iloc[[0] * 6 + [1] * 5 + [2]].values})
    control = frame.g.min() if by == "g" else (frame.g.min(), np.int64(1))
    table = rci.group_ci(frame.assign(h=1), "v", by=by, control=control)
    table.to_parquet(tmp_path / "table.parquet")
    read = pd.read_parquet(tmp_path / "table.parquet")
    pd.testing.assert_frame_equal(read, table, check_index_type=False)
    assert list(read.attrs["reasons"].values()) == list(table.attrs["reasons"].values()) != []
    for result in (table, read):
        assert (
            "(control)"
            in rci.plots.forest(result, ax=Figure().subplots()).get_yticklabels()[0].get_text()
        )


def test_a_pyarrow_table():
    frame = pd.DataFrame({"v": [*AIR, None], "g": ["a", "b"] * 6 + [None], "u": np.arange(13)})
    options = {"by": "g", "control": "a", "unit": "u", "nan_policy": "omit"}
    for source in (frame, frame.astype({"g": "category"})):
        table = pa.Table.from_pandas(source)
        for data in (table, table.to_batches()[0]):
            pd.testing.assert_frame_equal(
                rci.group_ci(data, "v", **options), rci.group_ci(frame, "v", **options)
            )
    with pytest.raises(ValueError, match="Choose from 'v', 'g', 'u'"):
        rci.group_ci(table, "w")
    assert rci.mean_ci(table.select(["v", "u"]), nan_policy="omit").n.to_dict() == {
        "v": 12,
        "u": 13,
    }


@pytest.mark.parametrize("method", ["percentile", "bca", "multiplier", "t"])
@pytest.mark.parametrize("paired", [False, True])
def test_a_ratio_at_any_scale(method, paired):
    options = {"paired": paired, "method": method, "rng": 0}
    expected = rci.ratio_ci(AIR, AIR[::-1] + 200, **options)
    for top, bottom in ((1e-300, 1e-300), (1e300, 1e300), (1e-300, 1)):
        ci = rci.ratio_ci(AIR * top, (AIR[::-1] + 200) * bottom, **options)
        assert_same(np.array(tuple(ci)) * (bottom / top), expected, 1e-3)


@pytest.mark.parametrize("shape", [(200_000,), (2000, 100)])
def test_a_search_past_the_limit_on_draws_is_refused(shape):
    x = np.random.default_rng(0).random(shape)
    with pytest.raises(ValueError, match="past the limit"):
        rci.ratio_ci(x, x + 1, paired=True, method=rci.methods.Percentile(10**7))


def test_a_polars_frame_of_numbers_is_its_columns():
    frame = pl.DataFrame({"a": [1, 2, None, 7], "b": [0.5, 3, 4, 9]}).cast({"b": pl.Float32})
    ci = rci.mean_ci(frame, nan_policy="omit")
    assert ci.estimate.to_dict() == {"a": pytest.approx(10 / 3), "b": 4.125}
    with pytest.raises(ValueError, match="holds dates"):
        rci.mean_ci(frame.cast({"a": pl.Date}))


@pytest.mark.parametrize("method", ["bca", "bootstrap-t", "multiplier"])
def test_the_least_floats_are_resampled_as_any_others(method):
    steps = np.arange(1000) % 3
    low, high = rci.mean_ci(steps * 5e-324, method=method, rng=0)
    assert 0 <= low <= 5e-324 <= high <= 1e-323


def test_polars_integers_of_128_bits_are_values_and_labels():
    x, unit = [1, 2, 3, 5, 4, 9], [1, 2, 3, 1, 2, 3]
    frame = pl.DataFrame({"x": x, "unit": unit}).cast(pl.Int128)
    assert rci.mean_ci(frame["x"], unit=frame["unit"]) == rci.mean_ci(x, unit=unit)
    assert rci.mean_ci(frame).estimate.tolist() == [4, 2]


@pytest.mark.parametrize("lazy", [pl.LazyFrame({"a": [1.0, 2, 4]}), pl.col("a")])
def test_what_polars_has_not_computed_is_refused(lazy):
    with pytest.raises(ValueError, match="Pass an array"):
        rci.mean_ci(lazy)
