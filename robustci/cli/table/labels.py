"""A column of labels, gathered as integer codes."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from robustci.cli.table.numbers import NULLS
from robustci.cli.table.request import listed, quote, tidy

#: "NA" may be North America and "None" a treatment, so as groups they stay in sight.
_NO_GROUP = {text.casefold() for text in NULLS} - {"na", "none"}
_NO_UNIT = {text.casefold() for text in NULLS} | {"-", "?"}
_WHOLE = re.compile(r"(0|-?[1-9][0-9]{0,17})(?:[.,]00?)?")
_NUMERIC_ID = re.compile(r"([0-9]{1,18})(?:\.0)?")

#: The code of a missing label.
ABSENT = -1


class Labels:
    """The cells of one column, in pieces."""

    def __init__(self) -> None:
        self._codes: dict[Any, int] = {}
        self._pieces: list[NDArray[Any]] = []
        self._is_id: list[bool] = []

    def add(self, cells: Iterable[Any], indices: NDArray[Any] | None = None) -> None:
        """Append `cells`, or ``cells[indices]``."""
        codes = self._codes
        piece = np.array([codes.setdefault(cell, len(codes)) for cell in cells], np.int32)
        self._pieces.append(piece if indices is None else piece.take(indices))
        self._is_id.append(False)

    def add_ids(self, ids: NDArray[np.int64]) -> None:
        """Append units that are numbered from 0, or ABSENT."""
        self._pieces.append(ids)
        self._is_id.append(True)

    def units(self) -> NDArray[np.int64]:
        """One integer for each unit: its own number if it has one, or else a negative one."""
        named: dict[str, int] = {}

        def code(text: str) -> int:
            if number := _NUMERIC_ID.fullmatch(text):
                return int(number[1])
            if text.casefold() in _NO_UNIT:
                return ABSENT
            return named.setdefault(text, ABSENT - 1 - len(named))

        table = np.array([code(tidy(cell)) for cell in self._codes], np.int64)
        pieces = zip(self._pieces, self._is_id, strict=True)
        return np.concatenate([piece if is_id else table[piece] for piece, is_id in pieces])

    def groups(self) -> tuple[NDArray[np.int32], list[str | None]]:
        """Each row's code, and the label that each code stands for."""
        texts = map(tidy, self._codes)
        labels = [None if text.casefold() in _NO_GROUP else text for text in texts]
        return np.concatenate(self._pieces), labels


def categorical(codes: NDArray[np.int32], labels: Sequence[str | None], notices: list[str]) -> Any:
    """The groups that occur, in order, with each one's spellings joined."""
    import pandas as pd

    counts = np.bincount(codes, minlength=len(labels))
    used: dict[str, int] = defaultdict(int)
    for code in np.flatnonzero(counts):
        used[str(labels[code])] += counts[code]
    whole = {text: _WHOLE.fullmatch(text) for text in used}
    name: dict[str, Any] = {text: int(match[1]) for text, match in whole.items() if match}
    if len(name) < len(used):
        name = _usual_spellings(used, notices)
    order = sorted(set(name.values()), key=_natural_order)
    position = {label: index for index, label in enumerate(order)}
    table = [position[name[label]] if label in name else ABSENT for label in labels]
    smallest = np.min_scalar_type(-len(order) - 1)
    return pd.Categorical.from_codes(np.array(table, smallest).take(codes), order, validate=False)


def find_group(text: str, groups: Sequence[Any]) -> Any:
    """The group that the user means by `text`."""
    wanted = tidy(text)
    for same in (str, str.casefold, _as_number):
        found = [group for group in groups if same(str(group)) == same(wanted)]
        if len(found) == 1:
            return found[0]
    raise ValueError(
        f"--control is {text!r}, but no row with a value is in that group. "
        f"Choose from {listed([quote(group) for group in groups], 20)}."
    )


def _usual_spellings(counts: dict[str, int], notices: list[str]) -> dict[str, str]:
    """Join "control" to "Control", but not codes such as "aa" and "AA", or "AaBb" and "aabb"."""
    spellings = defaultdict(list)
    for text in counts:
        spellings[text.casefold()].append(text)
    name = {text: text for text in counts}
    joined, apart = [], []
    for key, texts in spellings.items():
        if len(texts) == 1:
            continue
        plain = all(t in (t.lower(), t.upper(), t.title(), t.capitalize()) for t in texts)
        if plain and sum(map(str.isalpha, key)) > 2:
            name |= dict.fromkeys(texts, max(texts, key=counts.__getitem__))
            joined.append(" and ".join(map(quote, texts)))
        else:
            apart.append(" and ".join(map(quote, texts)))
    if joined:
        notices.append(f"Joined groups that differ only in letter case: {listed(joined)}.")
    if apart:
        notices.append(f"Kept apart codes that differ only in letter case: {listed(apart)}.")
    return name


def _as_number(text: str) -> float:
    try:
        return float(text.replace(",", "."))
    except ValueError:
        return math.nan


def _natural_order(label: Any) -> tuple[Any, ...]:
    """Numbers by size, then text, with "week 2" before "week 10"."""
    text = str(label)
    if math.isfinite(number := _as_number(text)):
        return 0, number, text
    return 1, re.sub(r"[0-9]+", lambda digits: digits[0].zfill(20), text.casefold()), text
