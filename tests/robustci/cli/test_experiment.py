import io
import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import robustci as rci
from robustci.cli import files, main

N = 600
_rng = np.random.default_rng(0)
USERS = pd.DataFrame(
    {
        "Arm": _rng.choice(["old", "v2", "v10"], N),
        "User": np.arange(N),
        "Region": _rng.choice([7, 10], N),
        "Day": pd.Timestamp(2024, 1, 30) + pd.to_timedelta(_rng.integers(3, size=N), "D"),
        "History": _rng.lognormal(size=N).round(2),
        "Spend": np.where(_rng.random(N) < 0.05, np.nan, _rng.lognormal(size=N).round(2)),
        "Sale": pd.array(np.where(_rng.random(N) < 0.05, None, _rng.random(N) < 0.3), "boolean"),
    }
)
NUMBERS = ["n", "estimate", "low", "high", "diff_low", "diff_high", "lift_low", "pvalue"]
BASE = "--by arm --control OLD --column spend"


@pytest.fixture
def run(capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)

    def call(options, data=USERS, name="t.csv"):
        if name.endswith(".csv"):
            data.to_csv(name, index=False)
        else:
            Path(name).write_bytes(data.to_parquet(index=False))
        status = main(["experiment", name, *options.split()])
        out, err = capsys.readouterr()
        return (pd.DataFrame(json.loads(out)) if "json" in options and not status else out), err

    return call


@pytest.mark.parametrize(
    ("given", "options", "metric"),
    [
        ("--covariates history --adjust fdr", {"adjust": "fdr"}, {"covariates": "history"}),
        ("--within region --cap P99", {"within": "region"}, {"cap": "p99"}),
        ("--strata region --unit user", {"strata": "region", "unit": "user"}, {}),
        ("--time day --planned-n 1,000", {"time": "day", "planned_n": 1000}, {}),
        ("--per history --level 90%", {"confidence_level": 0.9}, {"per": "history"}),
    ],
)
def test_text_and_parquet_give_the_librarys_table(run, monkeypatch, given, options, metric):
    data = USERS.rename(columns=str.lower)
    data["arm"] = pd.Categorical(data.arm, ["old", "v2", "v10"])
    metrics = [rci.Metric(name, **metric) for name in ("spend", "sale")]
    theirs = rci.experiment(data, metrics, by="arm", control="old", nan_policy="omit", **options)
    ours, notes = run(f"{BASE} sale {given} --format json")
    np.testing.assert_allclose(ours[NUMBERS], theirs.table[NUMBERS], rtol=1e-9)
    assert set(ours.split_pvalue) == {theirs.split_pvalue}
    assert f"Left out {data.spend.isna().sum()} missing values of 'spend'" in notes

    monkeypatch.setattr(files, "read_table", None)  # The rows stay in the engine.
    lazy, lazy_notes = run(f"{BASE} sale {given} --format json", name="t.parquet")
    pd.testing.assert_frame_equal(lazy, ours, rtol=1e-8)
    assert lazy_notes == notes


def test_untidy_labels_and_odd_names_are_the_same_in_parquet(run, monkeypatch):
    data = USERS.rename(columns={"Arm": 'a.b"c', "Spend": "x';--"}).astype({"User": str})
    data.loc[:4, 'a.b"c'], data.loc[5, "User"] = [" OLD ", "Old", None, "", "n/a"], None
    options = "--by A.B\"C --control old --column X';-- --unit user --format json"
    ours, _ = run(options, data)
    USERS.to_parquet("t1.parquet")  # As a pattern, the name below would match this file.
    lazy, notes = run(options, data, "t[1]*.parquet".replace("*", "*" * (sys.platform != "win32")))
    pd.testing.assert_frame_equal(lazy, ours, rtol=1e-8)
    assert all(note in notes for note in ("Left out 3 rows where", "1 row where 'user'", "Joined"))
    monkeypatch.setitem(sys.modules, "duckdb", None)
    pd.testing.assert_frame_equal(run(options, data, "t.parquet")[0], ours, rtol=1e-8)


def test_the_report_and_its_plot(run):
    data = USERS.assign(Spend=USERS.History.map("{} ms".format))
    out, err = run(f"{BASE} --statistic median --plot p.svg", data)
    assert ("spend (ms)" in out, "median of spend" in out, err) == (True, True, "")
    assert "spend (ms)" in Path("p.svg").read_text("utf-8")


@pytest.mark.parametrize("form", ["table", "csv", "json"])
def test_every_format_tells_of_a_bad_split(run, form):
    data = USERS.assign(Arm=["old"] * 60 + ["v2"] * 540)
    out, err = run(f"{BASE} --format {form}", data)
    assert all(words in (out if form == "table" else err) for words in ("is bad", "--allocation"))
    assert "is bad" not in "".join(map(str, run(f"{BASE} --allocation Old=10% v2=90%", data)))


@pytest.mark.parametrize("form", ["%m/%d/%Y", "%d.%m.%y", "%d %b %Y", "day %j"])
def test_days_are_in_the_order_of_the_calendar(run, form):
    options = f"{BASE} --time day --format csv"
    ours, theirs = (
        pd.read_csv(io.StringIO(run(options, data)[0]))
        for data in (USERS.assign(Day=USERS.Day.dt.strftime(form)), USERS)
    )
    pd.testing.assert_frame_equal(ours[NUMBERS], theirs[NUMBERS])


def test_a_heading_is_no_arm(run):
    data = pd.DataFrame({"arm": ["First week", *["old", "new"] * 3], "spend": [None, *range(6)]})
    assert list(run(f"{BASE} --format json", data)[0].arm) == ["new", "old"]


@pytest.mark.parametrize("name", ["t.csv", "t.parquet"])
@pytest.mark.parametrize(
    ("options", "message"),
    [
        (f"{BASE} spent", "Did you mean 'Spend'"),
        ("--by arm --control c --column spend", "Choose from 'old', 'v2', 'v10'"),
        (f"{BASE} --allocation old=1 v2=1", "--allocation has no share for 'v10'"),
        (f"{BASE} --allocation 50", "LABEL=SHARE"),
        (f"{BASE} --statistic median --covariates history", "Leave them out, or --statistic"),
        (f"{BASE} --time day", "may start with the day or the month"),
        (f"{BASE} --time arm", "Name another"),
    ],
)
def test_errors(run, name, options, message):
    out, err = run(options, USERS.assign(Day=["1/2/2024", "2/1/2024"] * (N // 2)), name)
    assert (out, message in err) == ("", True)


def test_a_page_that_fails_its_checksum_is_not_summed(tmp_path, capsys):
    options = {"compression": None, "write_statistics": False, "write_page_checksum": True}
    data = USERS.to_parquet(**options).replace(USERS.Spend.max().tobytes(), bytes(8))
    (path := tmp_path / "t.parquet").write_bytes(data)
    assert main(["experiment", str(path), *BASE.split()]) == 1
    assert "damaged" in capsys.readouterr().err
