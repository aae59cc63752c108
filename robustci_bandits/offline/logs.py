"""Reading a log, and the tables that have a column for each of its arms."""

import functools
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from robustci.assumptions import Bounded, Facts
from robustci.data.groups import encode
from robustci.data.tables import Table, is_lazy, listed, require_column
from robustci.runtime import checks
from robustci.runtime.arrays import as_array, as_floats, snap_to_limits
from robustci.runtime.compiling import Floats, Ints, Matrix
from robustci.runtime.labels import require_same_index
from robustci_bandits.importance.weights import LARGEST


@dataclass
class Log:
    """The checked columns of the user's `table`. An awaited reward is NaN."""

    table: Table
    #: The name of the arms' column, which is read only if a target or a model names arms.
    arm: Hashable
    probabilities: Floats
    rewards: Floats

    @functools.cached_property
    def played(self) -> tuple[list[Any], Ints]:
        """The arms, and each row's position among them."""
        import pandas as pd

        column = self.table.column(self.arm, "arm")
        if not isinstance(column, pd.Series) and hasattr(column, "to_list") and len(column) < 5000:
            column = column.to_list()  # Several times as fast as polars' own calls.
        if isinstance(column, list | tuple):
            column = np.fromiter((None if x is np.ma.masked else x for x in column), object)
        if isinstance(column, pd.Series) or getattr(column, "dtype", None) is np.dtype(object):
            # Unlike encode, this does not sort them, which enums would not allow.
            codes, arms = pd.factorize(
                column if isinstance(column, pd.Series) else as_array(column)
            )
        else:
            codes, arms, _ = encode(column)
        if codes.min() < 0 or arms[-1] != arms[-1]:  # encode gives them a last label of NaN.
            missing = (codes < 0) | np.append(pd.isna(arms), True)[codes]
            message = f"{self.arm}[{{row}}] is missing. Every row needs the arm that was played."
            require_all(~missing, message)
        return arms.tolist(), codes

    @property
    def arms(self) -> list[Any]:
        return self.played[0]

    @property
    def codes(self) -> Ints:
        return self.played[1]

    def per_row(self, values: Any, name: str) -> Floats:
        """`values`, which must have a number for each row."""
        numbers = as_floats(values, name)[0]
        if numbers.shape != self.rewards.shape:
            raise ValueError(
                f"{name} has shape {numbers.shape}, and the log has {self.rewards.size:,} rows. "
                "Pass one value for each row."
            )
        require_same_index([self.table.first, values], f"the log and {name}")
        return numbers

    def keeping(self, rows: Any) -> "Log":
        """The `rows` that a mask picks, and only their arms."""
        codes, present, _ = encode(self.codes[rows])
        kept = Log(self.table, self.arm, self.probabilities[rows], self.rewards[rows])
        kept.played = [self.arms[j] for j in present], codes
        return kept


class ByArm(NamedTuple):
    """A number for each arm: in one row that stands for all of the log's, or in a row for each."""

    arms: list[Any]
    values: Matrix

    def keeping(self, rows: Any) -> "ByArm":
        return self if len(self.values) == 1 else ByArm(self.arms, self.values[rows])

    def columns(self, arms: list[Any]) -> Matrix:
        """The columns of `arms`, with 0 for an arm that has none."""
        found = positions(arms, self.arms)
        if np.array_equal(found, np.arange(len(self.arms))):
            return self.values
        return self.values[:, found] * (found >= 0)

    def of_logged_arms(self, log: Log) -> Floats:
        """Each row's number for the arm that it played, or 0 if that has no column."""
        found = positions(log.arms, self.arms)
        if len(self.values) == 1:
            return (self.values[0, found] * (found >= 0)).take(log.codes)
        # By flat position, which is several times as fast as by row and column.
        (n, k), columns = self.values.shape, found.clip(0)
        row_step, column_step = (1, n) if self.values.flags.f_contiguous else (k, 1)
        places = (columns * column_step).take(log.codes) + np.arange(0, n * row_step, row_step)
        picked = self.values.ravel("A").take(places)
        return picked if found.min() >= 0 else picked * (found >= 0).take(log.codes)


def read_log(log: Any, arm: Hashable, probability: Hashable, reward: Hashable, facts: Facts) -> Log:
    """The columns of those names. The rewards must lie within the limits of `facts`."""
    if not is_table(log):
        raise checks.WrongKind(
            f"log is a {type(log).__name__}. Pass agent.log(), a pandas, polars or pyarrow table "
            "that is in memory, or a dict of columns."
        )
    table = Table(log)
    rewards = as_floats(table.column(reward, "reward"), str(reward))[0]
    chances = as_floats(table.column(probability, "probability"), str(probability))[0]
    if rewards.ndim != 1 or rewards.shape != chances.shape or rewards.size == 0:
        raise ValueError(
            f"The log's rewards have shape {rewards.shape}, and its probabilities {chances.shape}. "
            "Pass one row or more, with one number in each column."
        )
    require_column(table.names, arm, "arm")
    require_within(
        chances,
        1 / LARGEST,
        1,
        f"{probability}[{{row}}] is {{value}}. Pass the chance with which that row's arm was "
        f"drawn: above 0 (at least {1 / LARGEST:g}), and at most 1.",
    )
    least, most = np.fmin.reduce(rewards), np.fmax.reduce(rewards)
    if least < -LARGEST or most > LARGEST:
        require_all(
            ~(abs(rewards) > LARGEST),
            f"{reward}[{{row}}] is {{value}}. Pass finite rewards, of size {LARGEST:g} at most.",
            rewards,
        )
    if least < facts.low or most > facts.high:
        rewards = snap_to_limits(rewards, facts.low, facts.high)
        require_all(
            ~((rewards < facts.low) | (rewards > facts.high)),
            f"{reward}[{{row}}] is {{value}}, outside {Bounded(facts.low, facts.high)}. State "
            "limits that were known before the data were seen.",
            rewards,
        )
    return Log(table, arm, chances, rewards)


def read_by_arm(given: Any, name: str, log: Log) -> ByArm:
    """From a mapping, a table, or a matrix whose columns are the arms 0, 1 and so on."""
    if isinstance(given, Mapping):
        if not given:
            raise ValueError(f"{name} is empty. Give it a number or a column for each arm.")
        if not any(np.ndim(value) for value in given.values()):
            return ByArm(list(given), as_floats(list(given.values()), name)[0][None])
        columns = [log.per_row(column, f"{name}[{arm!r}]") for arm, column in given.items()]
        return ByArm(list(given), np.array(columns).T)
    matrix = as_floats(given, name)[0]
    if matrix.ndim != 2 or len(matrix) != log.rewards.size or matrix.size == 0:
        raise ValueError(
            f"{name} has shape {matrix.shape}. Pass a column for each arm, with a row for each of "
            f"the log's {log.rewards.size:,}."
        )
    require_same_index([log.table.first, given], f"the log and {name}")
    arms = list(Table(given).names if is_table(given) else range(matrix.shape[1]))
    if len(set(arms)) < len(arms):
        raise ValueError(f"{name} has the columns {listed(arms)}. Give it one for each arm.")
    return ByArm(arms, matrix)


def positions(labels: list[Any], among: list[Any]) -> Ints:
    """Where each of `labels` stands `among` others, or -1. A file may turn a number into text."""
    exact = {label: j for j, label in enumerate(among)}
    text = {str(label): exact[label] for label in exact.keys() - set(labels)}
    return np.array([exact.get(label, text.get(str(label), -1)) for label in labels], np.int64)


def is_table(data: Any) -> bool:
    has_columns = hasattr(type(data), "columns") or hasattr(type(data), "column_names")
    return isinstance(data, Mapping) or (has_columns and not is_lazy(data))


def require_within(values: Floats, low: float, high: float, message: str) -> None:
    if not low <= values.min() <= values.max() <= high:
        require_all((values >= low) & (values <= high), message, values)


def require_all(valid: Any, message: str, values: Any = None) -> None:
    """Refuse the first row that is not `valid`. The `message` may name its {row} and {value}."""
    if not valid.all():
        row = int(valid.argmin())
        value = "" if values is None else f"{values[row]:.10g}"
        raise ValueError(message.replace("{row}", str(row)).replace("{value}", value))
