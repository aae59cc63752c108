"""What ``robustci ci`` and ``robustci coverage`` do."""

import importlib
import os
import threading
from argparse import Namespace
from typing import Any

import robustci as rci
from robustci.cli import files, output, reports
from robustci.cli.terms import in_our_terms, translate
from robustci.runtime import checks
from robustci.runtime.files import write_atomically
from robustci.tables import Table


def ci(options: Namespace) -> None:
    """Print the table of `group_ci`."""
    if options.control is not None and options.by is None:
        raise ValueError("--control names a group. Pass --by with the column of groups.")
    if os.path.isfile(options.file) and os.path.getsize(options.file) > 10**8:
        # The compiled code takes half a second to load, which another core can spend while the
        # file is parsed. An import beside it would only take turns with it.
        importlib.import_module("pandas")
        threading.Thread(target=rci.mean_ci, args=([1.0, 2.0, 4.0],)).start()
    table, assume = _read(options)
    control = None if options.control is None else table.find_group(options.by, options.control)
    passed = ("by", "statistic", "weights", "counts", "strata", "unit", "serial", "method")
    with in_our_terms():
        result = rci.group_ci(
            table.numbers | table.labels,
            options.column,
            control=control,
            assume=assume,
            confidence_level=options.level,
            alternative=options.alternative,
            rng=options.seed,
            **{name: getattr(options, name) for name in passed},
        )
    result.attrs["value"] = reports.subject(options, table.units)
    whole = reports.subject(options, {})
    if options.by is None:
        result.index = [whole]
    result.index.name = options.by
    for group, reason in list(result.attrs["reasons"].items())[:5]:
        output.tell("note", f"{whole if options.by is None else group}: {translate(reason)}")
    if options.plot:
        files.save_plot(options.plot, lambda figure: _draw_groups(figure, result))
    if options.format == "table":
        output.show(reports.groups(result, options, table.units, assume))
    else:
        result = result.assign(**_about(options, table))
        key = "group" if options.by is None or options.by in result.columns else options.by
        output.write_records(result.rename_axis(key).reset_index(), options.format)


def coverage(options: Namespace) -> None:
    """Print the result of `coverage_study` on the column."""
    if options.out:
        for module in ("h5netcdf", "h5py"):
            checks.require(module, "netcdf", "--out")
    table, assume = _read(options)
    columns = tuple(table.numbers[name] for name in options.column)
    size, what = columns[0].size, options.statistic
    if options.serial and max(options.sizes) > size:
        raise ValueError(
            f"The series has {size:,} values, so no window of {max(options.sizes):,}. "
            "Pass smaller --sizes."
        )
    shared = {"serial": options.serial, "assume": assume}
    with in_our_terms():
        best = rci.statistic_ci(tuple(column[:2] for column in columns), what, **shared).method
        usual = [best] if isinstance(what, rci.statistics.Quantile) else [best, "t"]
        study = rci.coverage_study(
            {reports.subject(options, table.units): columns if len(columns) > 1 else columns[0]},
            list(dict.fromkeys(options.methods or usual)),
            statistic="mean" if what.name == "mean" else what,  # As a checkpoint has it by default.
            sizes=sorted(set(options.sizes)),
            replications=options.replications,
            confidence_level=options.level,
            rng=options.seed,
            checkpoint=options.checkpoint,
            **shared,
        )
    if options.out:
        with write_atomically(options.out) as file:
            file.write(study.to_netcdf(engine="h5netcdf"))
    if options.plot:
        files.save_plot(options.plot, lambda figure: _draw_study(figure, study))
    frame = study.isel(population=0, drop=True).to_dataframe(["n", "interval"]).reset_index()
    if options.format == "table":
        output.show(reports.coverage(frame, options, table.units, size))
    else:
        output.write_records(frame.assign(**_about(options, table)), options.format)


def _read(options: Namespace) -> tuple[Table, Any]:
    """The rows that have every column, and what is assumed of them."""
    if len(options.column) != (needed := options.statistic.n_columns):
        remedy = "one name, and run the command for each" if needed == 1 else "two names"
        raise ValueError(
            f"The {options.statistic.name} takes {needed} column{'s' * (needed > 1)}. "
            f"Pass --column with {remedy}."
        )
    assume = rci.Bounded(*options.bounds) if options.bounds else None
    numbers = [*options.column, options.weights, options.counts]
    table = files.read(options, files.request_for(options, numbers, paired=True))
    for name in options.column if assume else ():
        low, high = options.bounds
        outside = (table.numbers[name] < low) | (table.numbers[name] > high)
        remedy = "State limits that were known before the data were seen."
        files.refuse(table, name, outside, f"is outside --bounds {low:g} {high:g}. {remedy}")
    for name in filter(None, (options.weights, options.counts)):
        files.refuse(table, name, table.numbers[name] < 0, "is negative. Correct it.")
    if name := options.counts:
        message = "is no whole number. For shares or exposures, pass --weights."
        files.refuse(table, name, table.numbers[name] % 1 != 0, message)
    return table, assume


def _about(options: Namespace, table: Table) -> dict[str, str]:
    """The columns that name a statistic other than the mean, and the unit that it has."""
    what, units = options.statistic, [table.units[name] for name in options.column]
    about = {"statistic": what.name * (what.name != "mean"), "unit": units[0] * what.has_unit}
    if what.name == "ratio" and units[0] != units[1]:
        about["unit"] = f"{units[0] or 1}/{units[1]}".removesuffix("/")
    return {key: text for key, text in about.items() if text}


def _draw_groups(figure: Any, result: Any) -> None:
    shown = ["mean", "diff"] if "diff" in result else ["mean"]
    figure.set_size_inches(2 + 4 * len(shown), min(1.4 + 0.35 * len(result), 30))
    for ax, show in zip(figure.subplots(1, len(shown), squeeze=False)[0], shown, strict=True):
        rci.plots.forest(result, show=show, ax=ax)


def _draw_study(figure: Any, study: Any) -> None:
    figure.set_size_inches(10, 4)
    left, right = figure.subplots(1, 2)
    rci.plots.coverage(study, ax=left)
    rci.plots.width(study, ax=right)
