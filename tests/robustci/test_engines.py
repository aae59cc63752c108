"""Real engines give the table that pandas gives."""

import decimal
import warnings

import dask
import dask.dataframe as dd
import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from distributed import Client, LocalCluster

import robustci as rci
from robustci import Metric
from robustci.data import engines, queries

pytestmark = pytest.mark.filterwarnings("error")

LAZY = ["duckdb", "lazy polars", "dask"]
ENGINES = ["polars", "pyarrow", *LAZY]
MOMENTS = {
    "spend": "spend",
    "sale": "sale",
    "per visit": Metric("spend", per="visits"),
    "adjusted": Metric("spend", covariates="history"),
}


@pytest.fixture(scope="module")
def client():
    loopback = {"host": "127.0.0.1", "dashboard_address": None}
    loopback["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0"}  # It serves HTTP anyway.
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, processes=True, **loopback) as cluster,
        Client(cluster) as client,
    ):
        yield client


@pytest.fixture(params=ENGINES)
def hold(request):
    """Puts an Arrow table in the engine. Arrow keeps NaN and null apart, as most engines do."""
    if request.param == "dask":
        request.getfixturevalue("client")
    return {
        "polars": pl.from_arrow,
        "pyarrow": lambda table: table,
        "duckdb": lambda table: duckdb.connect().from_arrow(table),
        "lazy polars": lambda table: pl.from_arrow(table).lazy(),
        "dask": on_dask,
    }[request.param]


def on_dask(table):
    frame = table.to_pandas()
    return dd.from_pandas(frame.set_axis(frame.index // 7), npartitions=3)  # Its index repeats.


def only(*names):
    return pytest.mark.parametrize("hold", names, indirect=True)


def users(n=1500, **changed):
    rng = np.random.default_rng(0)
    history, user = rng.gamma(2, size=n), rng.integers(n // 3, size=n)
    visits = 1 + rng.poisson(history)
    columns = {
        "user": user,
        "arm": np.array(["a", "b", "c"])[user % 3],
        "country": np.array(["de", "fr"])[user // 3 % 2],
        "device": user // 6 % 2,
        "day": (np.datetime64("2024-02-28") + user // 12 % 3).astype("M8[us]"),
        "history": history,
        "visits": visits,
        "spend": visits * rng.exponential(size=n) * (rng.random(n) < 0.7),
        "sale": rng.random(n) < 0.1,
    }
    return pa.table(columns | {name: change(columns) for name, change in changed.items()})


def with_gaps(name, every, nan=True):
    """That column with nulls, and with NaN too."""

    def change(columns):
        row = np.arange(len(columns[name]))
        values = np.where(row % every == 1, np.nan, columns[name]) if nan else columns[name]
        return pa.array(values, mask=row % every == 0)

    return change


def assert_same_table(ours, expected, rtol=1e-8):
    assert [str(row) for row in ours.index] == [str(row) for row in expected.index]
    assert ours.index.names == expected.index.names
    pd.testing.assert_frame_equal(
        ours.reset_index(drop=True), expected.reset_index(drop=True), rtol=rtol, atol=0
    )
    assert ours.attrs == expected.attrs


def check(hold, table, metrics=MOMENTS, rtol=1e-8, **options):
    options = {"by": "arm", "control": "a", "rng": 0} | options
    expected = rci.experiment(table.to_pandas(), metrics, **options)
    ours = rci.experiment(hold(table), metrics, **options)
    assert_same_table(ours.table, expected.table, rtol)
    assert (ours.notes, ours.split) == (expected.notes, expected.split)
    assert np.isfinite(ours.table.diff_low).any()
    return ours


@pytest.fixture
def queries_run(monkeypatch):
    """The number of rows that each query returned."""
    sizes, collect = [], queries.LazyTable.collect

    def counted(self, frame):
        sizes.append(len(result := collect(self, frame)))
        return result

    monkeypatch.setattr(queries.LazyTable, "collect", counted)
    return sizes


@only(*LAZY)
def test_one_query_returns_a_row_for_each_arm(hold, queries_run):
    check(hold, users())
    assert queries_run == [3]


def test_strata_segments_and_days(hold):
    check(hold, users(), strata="device", within="country", time="day")


def test_caps_quantiles_and_durations(hold):
    metrics = {
        "capped": Metric("spend", cap=5, covariates="history"),
        "at p99": Metric("spend", cap="p99"),
        "median": Metric("history", statistic="median"),
        "wait": "wait",
    }
    table = users(wait=lambda c: pa.array((c["history"] * 1e11).astype("m8[us]"), mask=c["sale"]))
    check(hold, table, metrics, within="country", nan_policy="omit")


@only("duckdb", "lazy polars")
@pytest.mark.parametrize("unit", [None, "user"])
def test_each_day_has_its_own_cap(hold, unit):
    check(hold, users(), [Metric("spend", cap="p90", covariates="history")], time="day", unit=unit)


def test_an_enum_keeps_its_order():
    frame = users().to_pandas()
    frame["arm"] = pd.Categorical(frame.arm, ["c", "unused", "a", "b"], ordered=True)
    enum = pl.from_pandas(frame).cast({"arm": pl.Enum(["c", "unused", "a", "b"])})
    metrics = {"mean": "spend", "median": Metric("history", statistic="median")}
    expected = rci.experiment(frame, metrics, by="arm", control="a").table
    for data in (enum, enum.lazy(), duckdb.connect().from_df(frame)):
        assert_same_table(rci.experiment(data, metrics, by="arm", control="a").table, expected)


@only("polars")
def test_labels_that_come_late(hold):
    check(hold, users().sort_by("arm"))
    check(
        lambda table: pl.concat([hold(table)[:501], hold(table)[501:]]),
        users(),
        by="device",
        control=0,
    )


def test_units(hold):
    table = users(spend=with_gaps("spend", 5), history=with_gaps("history", 4))
    metrics = MOMENTS | {"capped": Metric("spend", cap=5)}
    check(hold, table, metrics, unit="user", strata="device", nan_policy="omit")


@pytest.mark.parametrize("unit", [None, "user"])
def test_an_offset_of_a_billion(hold, unit):
    table = users(spend=lambda c: c["spend"] + 1e9, history=lambda c: c["history"] - 1e9)
    metrics = {"spend": "spend", "adjusted": Metric("spend", covariates="history")}
    ours = rci.experiment(hold(table), metrics, by="arm", control="a", unit=unit).comparisons()
    expected = rci.experiment(users(), metrics, by="arm", control="a", unit=unit).comparisons()
    ends = ["diff", "diff_low", "diff_high"]
    np.testing.assert_allclose(ours[ends], expected[ends], atol=2e-6)  # A float's step is 1e-7.


def test_segments_a_billion_apart_with_missing_labels(hold):
    table = users(
        spend=lambda c: c["spend"] + np.where(c["device"], 3e9, 1e9 * (c["country"] == "fr")),
        country=lambda c: pa.array(np.char.strip(c["country"], "de"), mask=c["device"] == 1),
    )
    options = {"by": "arm", "control": "a", "within": "country"}
    ours, expected = (
        rci.experiment(t, "spend", **options) for t in (hold(table), table.to_pandas())
    )
    ends = ["low", "high", "diff_low", "diff_high"]
    assert len(ours.table) == 9
    np.testing.assert_allclose(ours.table[ends], expected.table[ends], rtol=0, atol=2e-6)


@only("duckdb", "lazy polars")
@pytest.mark.parametrize("scale", [1e-120, 1e120])
def test_any_scale(hold, scale):
    check(hold, users(spend=lambda c: c["spend"] * scale))


def test_nulls_and_nan(hold):
    table = users(
        spend=with_gaps("spend", 11),
        history=with_gaps("history", 7),
        visits=with_gaps("visits", 13, nan=False),
        arm=with_gaps("arm", 17, nan=False),
        device=with_gaps("device", 19),
    )
    found = check(hold, table, within="device", nan_policy="omit")
    assert found.table.attrs["omitted"] == {"spend": 274, "visits": 116, "history": 430}
    with pytest.raises(ValueError, match="274 values of 'spend' are missing"):
        rci.experiment(hold(table), "spend", by="arm", control="a")


def test_empty_and_constant_arms(hold):
    table = users(
        country=lambda c: np.where((c["arm"] == "b") & (c["country"] == "fr"), "it", c["country"]),
        spend=lambda c: pa.array(c["spend"], mask=c["arm"] == "c"),
        fee=lambda c: np.where(c["arm"] == "b", 0.1, c["history"]),
        nothing=lambda c: c["spend"] * np.nan,
    )
    metrics = {"fee": "fee", "spend": Metric("spend", covariates="nothing")}
    metrics["nothing"] = Metric("nothing", cap="p99")
    found = check(hold, table, metrics, within="country", nan_policy="omit")
    assert found.table.loc[("spend", "b", "fr"), "n"] == 0


@only(*LAZY)
def test_many_covariates(hold):
    rng = np.random.default_rng(1)
    table = users(**dict.fromkeys("pqrs", lambda c: rng.normal(c["history"])))
    warnings.filterwarnings("ignore", "Running on a single-machine")  # Old Dask says so of this.
    with dask.config.set(scheduler="threads"):  # Where its warnings would reach the caller.
        check(hold, table, [Metric("spend", covariates=["history", *"pqrs"])])


@only("duckdb", "lazy polars", "polars", "pyarrow")
def test_types_of_columns(hold):
    table = users(
        spend=lambda c: [decimal.Decimal(f"{x:.2f}") for x in c["spend"]],
        history=lambda c: c["history"].astype(np.float32),
        visits=lambda c: c["visits"].astype(np.uint8),
        sale=with_gaps("sale", 9, nan=False),
        day=lambda c: c["day"].astype("M8[D]"),
    )
    check(hold, table, time="day", nan_policy="omit")


NAMES = ['a "b" c', "it's", "t.x", 'x"); DROP TABLE t; --', "*", "^s.*$", "x0", "k0", "len", "é ?"]


@pytest.mark.parametrize("turn", [0, 5])
def test_names_are_only_names(hold, turn):
    table = users()
    name = dict(zip(table.column_names, np.roll(NAMES, turn).tolist(), strict=False))
    metrics = {
        "all": Metric(name["spend"], per=name["visits"], covariates=name["history"], cap="p99"),
        "sale": name["sale"],
        "median": Metric(name["history"], statistic="median"),
    }
    options = {"by": name["arm"], "within": name["country"], "unit": name["user"] if turn else None}
    check(hold, table.rename_columns(list(name.values())), metrics, **options)


@only(*LAZY)
@pytest.mark.parametrize(
    ("value", "options"),
    [
        ("spend", {}),
        ("sale", {"by": ["arm", "device"], "control": ("a", 0)}),
        ("spend", {"by": "arm", "control": "a", "unit": "user"}),
    ],
)
def test_group_ci(hold, value, options):
    table = users(spend=with_gaps("spend", 11))
    ours, expected = (
        rci.group_ci(data, value, nan_policy="omit", **options)
        for data in (hold(table), table.to_pandas())
    )
    assert_same_table(ours, expected)


@only(*LAZY)
def test_bad_tables_are_refused(hold):
    table = users(spend=lambda c: np.where(c["user"] == 5, np.inf, c["spend"]))
    for metric, options, message in [
        (Metric("spend", cap=5), {}, "'spend' holds an infinite value"),
        (Metric("visits", covariates="spend"), {"unit": "user"}, "'spend' holds an infinite value"),
        ("spent", {}, "'spent', which is not a column"),
        ("country", {}, "text"),
    ]:
        with pytest.raises(ValueError, match=message):
            rci.experiment(hold(table), metric, by="arm", control="a", **options)
    with pytest.raises(ValueError, match="not a group"):
        rci.experiment(hold(table[:0]), "visits", by="arm", control="a")


@only("duckdb")
def test_the_limit_on_what_is_fetched(hold, monkeypatch, queries_run):
    data, options = hold(users()), {"by": "arm", "control": "a"}
    rci.experiment(data, "spend", unit="user", **options)
    assert queries_run == [1, len(users()["user"].unique())]
    monkeypatch.setattr(engines, "MOST_FETCHED", 100)
    queries_run.clear()
    rci.experiment(data, Metric("spend", cap="p99"), **options)
    for metric, unit, message in [
        (Metric("spend", statistic="median"), None, "1,500 rows in memory"),
        (Metric("spend", cap="p50"), None, "751 values in memory"),
        ("spend", "user", "units in memory"),
    ]:
        with pytest.raises(ValueError, match=message):
            rci.experiment(data, metric, unit=unit, **options)
    assert max(queries_run) <= 100


@pytest.mark.parametrize("metric", ["x", Metric("x", per="n"), Metric("n", covariates="x")])
def test_a_table_that_gains_missing_values_between_queries_is_refused(metric, monkeypatch):
    connection, collect = duckdb.connect(), queries.LazyTable.collect
    connection.sql("CREATE TABLE t AS SELECT i % 2 arm, 1e9 + i x, 1 + i % 7 n FROM range(50) r(i)")

    def collect_then_add(table, frame):
        result = collect(table, frame)
        connection.sql("INSERT INTO t VALUES (1, NULL, 90)")
        return result

    monkeypatch.setattr(queries.LazyTable, "collect", collect_then_add)
    with pytest.raises(ValueError, match="changed between two queries"):
        rci.experiment(connection.table("t"), [metric], by="arm", control=0)
