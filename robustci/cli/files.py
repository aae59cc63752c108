"""The files that a command reads and saves."""

import os
import sys
from argparse import Namespace
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from robustci.cli import output
from robustci.runtime import checks
from robustci.runtime.files import write_atomically
from robustci.tables import Request, Table, read_table

_SETTINGS = ("sheet", "encoding", "decimal", "dash", "clock", "missing", "percent", "plain", "rows")
_PICTURES = (".png", ".svg", ".pdf", ".jpg", ".jpeg")


def request_for(options: Namespace, numbers: Sequence[str | None], paired: bool) -> Request:
    """The columns that the options name. Whatever can fail without the file fails here."""
    _check_outputs(options)
    roles = numbers, (options.by, options.within, options.time), [options.unit], [options.strata]
    columns, groups, ids, strata = ([*dict.fromkeys(filter(None, names))] for names in roles)
    if both := [name for name in (*groups, *ids, *strata) if name in columns]:
        raise ValueError(f"{both[0]!r} holds the values. Name another column of labels.")
    settings = {name: getattr(options, name) for name in _SETTINGS}
    return Request(columns, groups, ids, strata, paired, **settings)


def read(options: Namespace, request: Request) -> Table:
    table = read_table(options.file, request)
    for note in table.notes:
        output.tell("note", note)
    return table


def refuse(table: Table, name: str, wrong: Any, message: str) -> None:
    """Stop at the first of a column's numbers that is `wrong`, and name its row in the file."""
    if wrong.any():
        value, row = table.numbers[name][wrong.argmax()], np.flatnonzero(table.kept)[wrong.argmax()]
        raise ValueError(f"{value:.15g} in row {table.top + row} of column {name!r} {message}")


def _check_outputs(options: Namespace) -> None:
    source = None
    with suppress(OSError, AttributeError):  # Reading will report it.
        source = os.stat(sys.stdin.fileno() if options.file == "-" else options.file)
    paths = {name: Path(path) for name in ("plot", "out") if (path := getattr(options, name))}
    for name, path in paths.items():
        if source is not None and path.exists() and os.path.samestat(path.stat(), source):
            raise ValueError(f"--{name} {str(path)!r} is the input. Name another file.")
        if (path.exists() and not path.is_file()) or not path.resolve().parent.is_dir():
            raise ValueError(f"--{name} is {str(path)!r}. Name a file in a folder that exists.")
    if len({path.resolve() for path in paths.values()}) < len(paths):
        raise ValueError("--plot and --out name one file. Name two.")
    if "plot" in paths:
        checks.require("matplotlib", "plot", "--plot")
        checks.choice("The ending of --plot", paths["plot"].suffix.lower(), _PICTURES)


def save_plot(path: str, draw: Callable[[Any], object]) -> None:
    from matplotlib.figure import Figure

    figure = Figure(layout="constrained")
    draw(figure)
    with write_atomically(path) as file:
        figure.savefig(file, format=Path(path).suffix[1:].lower(), dpi=150)
