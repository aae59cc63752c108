"""The commands, from a file to an answer, each side in a new process, imports included."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv, parquet

from benchmarks.harness import Row, close

#: A number of rows, and a format.
File = tuple[int, str]
FOLDER = tempfile.TemporaryDirectory()
READ = """
import json, sys, pandas as pd
path, columns = sys.argv[1], sys.argv[2:]
if path.endswith(".parquet"):
    data = pd.read_parquet(path, columns=columns)
elif path.endswith(".xlsx"):
    data = pd.read_excel(path, usecols=columns, engine="calamine")
else:
    data = pd.read_csv(sys.stdin.buffer if path == "-" else path, usecols=columns)
"""
COUNT = "print(len(data))"
T_INTERVAL = """
from scipy import stats
table = data.groupby("arm").spend.agg(["count", "mean", "sem"])
low, high = stats.t.interval(0.95, table["count"] - 1, table["mean"], table["sem"])
print(json.dumps(list(zip(table["count"], table["mean"], low, high))))
"""
QUANTILE = """
import numpy as np
from scipy import stats
ends = stats.quantile_test(data.spend, p=0.95).confidence_interval()
print(json.dumps([[len(data), np.quantile(data.spend, 0.95, method="inverted_cdf"), *ends]]))
"""
REGRESSION = """
import numpy as np
from statsmodels.regression.linear_model import WLS
fit = WLS(data.spend.to_numpy(), np.ones(len(data)), %s).fit(cov_type=%r, cov_kwds=%s)
print(json.dumps([[len(data), fit.params[0], *fit.conf_int()[0]]]))
"""
#: Options of ``robustci ci``, and the peer's name, columns and code. The peer ignores the strata.
OPTIONS = {
    "--statistic p95": ("pandas and SciPy", [], QUANTILE),
    "--weights weight --strata arm --unit customer": (
        "pandas and statsmodels",
        ["weight", "customer"],
        REGRESSION % ("data.weight.to_numpy()", "cluster", "{'groups': data.customer}"),
    ),
    "--serial": ("pandas and statsmodels", [], REGRESSION % (1, "HAC", "{'maxlags': 20}")),
}
EXPERIMENT = """
import json, sys, tea_tasting as tt
if sys.argv[1].endswith(".parquet"):
    import duckdb
    data = duckdb.read_parquet(sys.argv[1])
else:
    import pandas
    data = pandas.read_csv(sys.argv[1])
metrics = {name: tt.Mean(name, "customer") for name in ("spend", "items")}
found = tt.Experiment(metrics, variant="arm").analyze(data, control="control", all_variants=True)
results = [result[name] for name in metrics for result in found.values()]
print(json.dumps([(r.effect_size_ci_lower, r.effect_size_ci_upper) for r in results]))
"""


def rows() -> Iterator[Row]:
    def ours(command: str, file: File, options: str, piped: bool = False) -> Any:
        words = f"--format json --column spend {options}".split()
        job = f"robustci {command}, {'piped ' * piped}{file[1]}, {file[0]:,} rows, {options}"
        return job.strip(", "), partial(output, ["-m", "robustci", command], file, words, piped)

    def script(code: str, file: File, columns: list[str], piped: bool = False) -> Any:
        return partial(output, ["-c", READ + code], file, ["spend", *columns], piped)

    small, medium, large = ((n, "csv") for n in (1_000, 10**6, 10**7))
    for file in (small, (50_000, "xlsx"), medium, (10**7, "parquet"), large):
        peer = "pandas and a t interval", script(T_INTERVAL, file, ["arm"], file == medium)
        yield Row(*ours("ci", file, "--by arm", file == medium), *peer, same_intervals, target=1)
    peer = "pandas.read_csv alone", script(COUNT, large, [])
    yield Row(*ours("ci", large, ""), *peer, same_count, target=0.4)
    for file in (small, medium):
        for options, (name, columns, code) in OPTIONS.items():
            peer = name, script(code, file, columns)
            yield Row(*ours("ci", file, options), *peer, same_intervals, target=1)
    for file in (small, (10**7, "parquet")):
        options = "items --by arm --control control --covariates customer --adjust none"
        job, call = ours("experiment", file, options)
        peer = "tea-tasting", partial(output, ["-c", EXPERIMENT], file, [])
        yield Row(job.partition(", items")[0], call, *peer, same_differences, target=1)


def orders(n: int) -> pa.Table:
    rng = np.random.default_rng(n)
    customer = np.arange(n) // 3
    arm = pa.array(["control", "coupon", "free shipping"]).take(customer % 3)
    spend = (rng.gamma(0.8, 60, n) * (rng.random(n) < 0.7)).round(2)
    table = {"customer": customer, "arm": arm, "spend": spend, "items": rng.poisson(2, n)}
    return pa.table(table | ({"weight": rng.integers(1, 5, n)} if n <= 10**6 else {}))


@cache
def saved(n: int, kind: str) -> str:
    """The path of a file of `n` orders. It is written when first needed."""
    path, table = str(Path(FOLDER.name, f"{n}.{kind}")), orders(n)
    if kind == "parquet":
        parquet.write_table(table, path)
    elif kind == "xlsx":
        pd.DataFrame(table.to_pydict()).to_excel(path, index=False)
    else:
        csv.write_csv(table, path, csv.WriteOptions(quoting_style="none"))
    return path


def output(program: list[str], file: File, options: list[str], piped: bool = False) -> Any:
    path = saved(*file)
    command = [sys.executable, *program, "-" if piped else path, *options]
    data = Path(path).read_bytes() if piped else b""
    return json.loads(subprocess.check_output(command, input=data))


def same_intervals(ours: Any, theirs: Any) -> bool:
    """The same counts and estimates, and ends that differ by no more than the skew explains."""
    return len(ours) == len(theirs) and all(
        row["n"] == n
        and np.isclose(row["estimate"], estimate, rtol=1e-9)
        and max(abs(row["low"] - low), abs(row["high"] - high)) < 0.2 * (high - low)
        for row, (n, estimate, low, high) in zip(ours, theirs, strict=True)
    )


def same_count(ours: Any, theirs: Any) -> bool:
    return bool(sum(row["n"] for row in ours) == theirs)


def same_differences(ours: Any, theirs: Any) -> bool:
    ends = [(row["diff_low"], row["diff_high"]) for row in ours if row["diff"] is not None]
    return all(close(0.1)(*pair) for pair in zip(ends, theirs, strict=True))
