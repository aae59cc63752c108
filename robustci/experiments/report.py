"""An experiment in words and one table, for a terminal and for a notebook."""

from __future__ import annotations

import html
import math
import textwrap
from typing import Any

import numpy as np

from robustci.data.frames import as_json
from robustci.experiments.split import BAD_SPLIT
from robustci.runtime.text import aligned, number_format, percent, printable

_PAGE, _LABEL = 100, 28
#: The comparisons, and the reasons, that a report shows.
_MOST_ROWS, _MOST_REASONS = 100, 8
_SIDES = {"two-sided": ("low", "high"), "greater": ("low",), "less": ("high",)}


class Report:
    """The parts of the report on an `Experiment`, as plain text."""

    def __init__(self, result: Any) -> None:
        self.attrs, self.latest = result.table.attrs, result.latest()
        self.compared, self.level = result.comparisons(), percent(self.attrs["confidence_level"])
        self.day = () if self.attrs["time"] is None else (result.table.index.levels[-1][-1],)
        others = self.latest[is_control(self.latest)]
        self.controls = {str((key[0], *key[2:])): row for key, row in _keyed(others)}
        self.sides = _SIDES[self.attrs["alternative"]]
        self.warning = bad_split(result)
        self.title = self._title(result.split)
        self.rows = self._rows()
        self.notes = [self._promise(), *self._treatment(result.notes), *self._reasons()]

    def as_text(self) -> str:
        blocks = [textwrap.wrap(f"WARNING: {self.warning}", _PAGE)] if self.warning else []
        blocks.append(textwrap.wrap(self.title, _PAGE))
        blocks.append(aligned(self.rows, left=self.latest.index.nlevels))
        blocks.append([textwrap.fill(note, _PAGE, subsequent_indent="  ") for note in self.notes])
        return "\n\n".join("\n".join(lines) for lines in blocks)

    def as_html(self) -> str:
        def row(tag: str, cells: list[str]) -> str:
            sides = ["left"] * self.latest.index.nlevels + ["right"] * len(cells)
            tagged = (
                f'<{tag} style="text-align:{side}">{_as_html(cell)}</{tag}>'
                for side, cell in zip(sides, cells, strict=False)
            )
            return f"<tr>{''.join(tagged)}</tr>"

        warning = f'<p style="color:#B00020"><b>Warning: {_as_html(self.warning)}</b></p>'
        lines = [warning] if self.warning else []
        lines += [f"<p><b>{_as_html(self.title)}</b></p>", "<table>", row("th", self.rows[0])]
        lines += [*(row("td", cells) for cells in self.rows[1:]), "</table>"]
        lines += ["<ul>", *(f"<li>{_as_html(note)}</li>" for note in self.notes), "</ul>"]
        return "\n".join(lines)

    def _title(self, split: Any) -> str:
        total = sum(size for size, _ in split.values())
        when = "".join(f", up to {label_of(day)}" for day in self.day)
        control = f"{label_of(self.latest.index.names[1])} = {label_of(self.attrs['control'])}"
        return f"{total:,.0f} units in {len(split):,} groups{when}, against the control, {control}"

    def _rows(self) -> list[list[str]]:
        names = map(label_of, self.latest.index.names)
        lines = [[*names, "control", "value", "lift", f"{self.level} interval", "p", ""]]
        for key, row in _keyed(self.compared[:_MOST_ROWS]):
            base = self.controls[str((key[0], *key[2:]))]
            write = number_format([base["estimate"], row["estimate"]], [base["high"] - base["low"]])
            lift, low, high = _change(row, self.sides)
            verdict = "higher" * (row["diff_low"] > 0) + "lower" * (row["diff_high"] < 0)
            numbers = write(base["estimate"]), write(row["estimate"]), lift, f"{low} to {high}"
            p = _pvalue(row["pvalue"])
            lines.append([*map(label_of, key), *numbers, p, verdict or "not clear"])
        return lines

    def _promise(self) -> str:
        count, false = self.compared.pvalue.notna().sum(), 1 - self.attrs["confidence_level"]
        promise = f"Each interval holds about {self.level} of the time, on its own."
        if count > 1 and self.attrs["adjustment"] == "bonferroni":
            promise = (
                f"The intervals all hold together about {self.level} of the time (Bonferroni)."
            )
        elif count > 1 and self.attrs["adjustment"] == "benjamini-hochberg":
            promise = (
                f"Of the rows called higher or lower, at most about {percent(round(false, 12))} "
                "are false, on average (Benjamini-Hochberg)."
            )
        if self.attrs["sequential"]:
            return f"{promise} That allows for looking again as the data grow."
        return f"{promise} That is for one look, planned in advance."

    def _treatment(self, done: dict[Any, list[str]]) -> list[str]:
        notes = [
            f"{label_of(k)} is {printable('; '.join(said))}." for k, said in done.items() if said
        ]
        strata, unit = self.attrs["strata"], self.attrs["unit"]
        if strata is not None:
            notes.append(f"The groups are compared within each {label_of(strata)}.")
        if (periods := self.attrs["periods"]) > 1 and strata != self.attrs["time"]:
            notes.append(
                f"The groups' shares change over time. So that a trend cancels, {periods} periods "
                "of steady shares count as strata. For a group that ran in only some, pass just "
                "those days."
            )
        has_covariates = any(note.startswith("adjusted") for said in done.values() for note in said)
        if strata is not None or periods > 1 or has_covariates:
            notes.append("Adjusting changes the lift and its interval, not the control and value.")
        shown = self.compared[:_MOST_ROWS].to_dict("records")
        if any(_needs_difference(row, self.sides) for row in shown):
            notes.append("Where a percentage would say little, the lift is the plain difference.")
        if any(row["estimate"] < 0 for row in self.controls.values()):
            notes.append("A lift is a share of the control's size: above 0 always means higher.")
        if unit is not None:
            notes.append(f"Rows with the same {label_of(unit)} are one unit.")
        return notes

    def _reasons(self) -> list[str]:
        reasons = [
            f"{', '.join(map(label_of, key))}: {printable(text)}"
            for key in self.latest.index
            if (text := self.attrs["reasons"].get((*key, *self.day)))
        ]
        cut = len(reasons) > _MOST_REASONS or len(self.compared) > _MOST_ROWS
        rest = "This report is cut short. The table has every row, and its attrs every reason."
        return reasons[:_MOST_REASONS] + [rest] * cut


def is_control(table: Any) -> Any:
    """Which rows of an experiment's table are the control's."""
    groups = table.index.get_level_values(1)
    return np.array([as_json(group) == table.attrs["control"] for group in groups], bool)


def bad_split(result: Any) -> str:
    """The warning that an `Experiment` with a bad split leads with, or nothing."""
    if result.split_pvalue >= BAD_SPLIT:
        return ""
    total = sum(size for size, _ in result.split.values())
    worst = sorted(result.split.items(), key=lambda item: -abs(item[1][0] / total - item[1][1]))
    gaps = "; ".join(
        f"{label_of(group)} has {n / total:.1%} of the units and should have {share:.1%}"
        for group, (n, share) in worst[:2]
    )
    return (
        f"The split is bad (p {_pvalue(result.split_pvalue)}): {gaps}. If that split was meant, "
        "state the allocation. If not, units were lost or misplaced, and nothing below can be "
        "trusted."
    )


def label_of(label: Any) -> str:
    """A group, a segment or a day, as a report shows it."""
    import pandas as pd

    if pd.isna(label) is True:
        return "(no label)"
    return printable(str(label).removesuffix(" 00:00:00"), _LABEL)


def _keyed(table: Any) -> Any:
    return zip(table.index.tolist(), table.to_dict("records"), strict=True)


def _needs_difference(row: dict[str, Any], sides: tuple[str, ...]) -> bool:
    """Whether the control is too near 0 for a lift, or so far from it that the lift rounds to 0."""
    ends = [abs(row[f"lift_{end}"]) for end in sides if math.isfinite(row[f"diff_{end}"])]
    return bool(ends) and not (
        math.isfinite(row["lift"]) and 1e-4 < max(abs(row["lift"]), *ends) < math.inf
    )


def _change(row: dict[str, Any], sides: tuple[str, ...]) -> list[str]:
    """The lift and its ends, or else those of the difference."""
    if not _needs_difference(row, sides):
        return [_percent(row[name]) for name in ("lift", "lift_low", "lift_high")]
    values = [row[name] for name in ("diff", "diff_low", "diff_high")]
    write = number_format(values, [abs(end - values[0]) for end in values[1:]], "+")
    return list(map(write, values))


def _as_html(words: str) -> str:
    """In a span of its own, a dollar sign or a backslash starts no formula in a notebook."""
    return html.escape(words).replace("$", "<span>$</span>").replace("\\", "<span>\\</span>")


def _percent(share: float) -> str:
    if math.isnan(share):
        return "n/a"
    return f"{share:+.{1 if abs(share) > 0.003 else 3}%}" if math.isfinite(share) else f"{share:+}"


def _pvalue(p: float) -> str:
    return "" if math.isnan(p) else "< 0.001" if p < 0.001 else f"{p:.3f}"
