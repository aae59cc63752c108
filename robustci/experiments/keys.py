"""The columns of labels that cut an experiment's rows into cells, and what they must satisfy."""

from __future__ import annotations

import re
from collections.abc import Hashable
from typing import Any

import numpy as np

from robustci.data.cells import Grid
from robustci.data.groups import Groups, encode, straddling_row
from robustci.data.tables import listed
from robustci.experiments.sources import Source

#: The keys of an experiment's grid, in their order.
DAY, SEGMENT, ARM, STRATUM = range(4)
_MOST_LOOKS = 2000


def check_days(source: Source, days: Groups, time: Hashable) -> None:
    """Raise unless the labels of the column `time` can be looks, one after another."""
    if not days.labelled().all() or len(days.labels) > _MOST_LOOKS:
        raise ValueError(
            f"time is {time!r}, which has missing values or more than {_MOST_LOOKS:,} different "
            "ones. Pass the day, or the hour, on which each unit arrived."
        )
    words = days.labels.tolist()
    if not all(isinstance(word, str) for word in words) or words != sorted(words):
        return
    column = None if source.engine else source.data[time]
    kind = source.engine.schema[time] if source.engine else getattr(column, "dtype", None)
    if getattr(kind, "ordered", False) or type(kind).__name__ == "Enum":
        return
    # Text sorts in time if it has one layout, with one number or with the year first.
    layout, *others = {re.sub(r"\d", "0", word) for word in words}
    if len(words) > 1 and (others or not re.fullmatch(r"\D*(0+\D*|0000.*)", layout)):
        raise ValueError(
            f"time is {time!r}, which holds text whose order is not clear: {listed(words)}. Pass "
            "dates, numbers or ordered categories."
        )


def count_units(grid: Grid, units: Groups) -> Any:
    """Each cell's units. One that is in several segments is divided among them, and counts once."""
    if grid.shape[SEGMENT] == 1:
        return grid.totals()
    in_group = encode(units.codes * grid.shape[ARM] + grid.keys[ARM].codes).codes
    return grid.totals(1 / np.bincount(in_group)[in_group])


def check_units(grid: Grid, units: Groups, source: Source) -> None:
    if not units.labelled()[units.codes].all():
        raise ValueError(
            f"Some rows have no {source.unit!r}, so it is not known which belong together. Fill it "
            "in, or drop those rows."
        )
    days, _, _, strata = grid.keys
    require_apart(units, days, "on two days", "Pass as time the day on which each unit first came")
    require_apart(units, strata, "in two strata", "Give each unit the stratum that it began in")


def require_apart(units: Groups, key: Groups, where: str, remedy: str) -> None:
    if len(key.labels) > 1 and (row := straddling_row(units.codes, key.codes)) is not None:
        raise ValueError(f"Unit {listed(units.labels[[units.codes[row]]])} is {where}. {remedy}.")
