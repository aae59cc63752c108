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

#: A unit's name that needs no tidying, and is neither a number nor a word for a missing one.
TIDY_NAME = r"^(?:[\w@.-]*[A-Za-z][\w@.-]*[0-9]|[\w@.-]*[0-9][\w@.-]*[A-Za-z]|[A-Za-z]{5})[\w@.-]*$"
#: The code of a missing label.
ABSENT = -1


class Labels:
    """The cells of one column, in pieces: the codes of some cells, and which each row holds."""

    def __init__(self) -> None:
        self._codes: dict[Any, int] = {}
        self._names: Any = []
        #: pyarrow arrays of units' names, by the piece whose rows point into them.
        self._deferred: dict[int, Any] = {}
        self._pieces: list[tuple[NDArray[np.int32] | None, NDArray[Any]]] = []

    def add(self, cells: Iterable[Any], indices: NDArray[Any] | None = None) -> None:
        """Append `cells`, or ``cells[indices]``."""
        known = self._codes
        codes = np.array([known.setdefault(cell, len(known)) for cell in cells], np.int32)
        indices = np.arange(codes.size) if indices is None else indices
        self._pieces.append((codes, indices.astype(np.min_scalar_type(codes.size))))

    def add_ids(self, ids: NDArray[np.int64]) -> None:
        """Append units that are numbered from 0, or ABSENT."""
        self._pieces.append((None, ids))

    def add_names(self, names: Any, indices: NDArray[Any]) -> None:
        """Append the units ``names[indices]``, from a pyarrow array that matches TIDY_NAME."""
        self._deferred[len(self._pieces)] = names
        self._pieces.append((None, indices))

    def units(self) -> NDArray[np.int64]:
        """One integer for each unit: its own number if it has one, or else a negative one."""
        named: dict[str, int] = {}

        def code(text: str) -> int:
            if text.casefold() in _NO_UNIT:
                return ABSENT
            if text[0].isdigit() and (number := _NUMERIC_ID.fullmatch(text)):
                return int(number[1])
            return named.setdefault(text, ABSENT - 1 - len(named))

        table = np.array([code(tidy(cell)) for cell in self._codes], np.int64)
        self._names = list(named)
        if self._deferred:
            import pyarrow as pa

            # Codes are given in order of appearance, so the names above keep theirs.
            arrays = [pa.array(self._names, pa.large_string()), *self._deferred.values()]
            coded = pa.concat_arrays(arrays).dictionary_encode()
            codes = ABSENT - 1 - coded.indices.to_numpy().astype(np.int64)
            _, *parts = np.split(codes, np.cumsum([len(array) for array in arrays[:-1]]))
            for piece, part in zip(self._deferred, parts, strict=True):
                self._pieces[piece] = None, part.take(self._pieces[piece][1])
            self._names, self._deferred = coded.dictionary, {}
        return self._per_row(table)

    def unit_name(self, unit: int) -> int | str:
        """The unit that one of the integers from `units` stands for."""
        return unit if unit >= 0 else str(self._names[ABSENT - 1 - unit])

    def lacks_group(self) -> NDArray[np.bool_] | None:
        """Which rows have no label, unless all have one."""
        missing = np.array([tidy(cell).casefold() in _NO_GROUP for cell in self._codes])
        return self._per_row(missing) if missing.any() else None

    def groups(self, keep: NDArray[np.bool_], lost: NDArray[np.bool_], notices: list[str]) -> Any:
        """A Categorical of the rows to `keep`, in order, with each group's spellings joined.

        A notice names any group that has only `lost` rows.
        """
        import pandas as pd

        labels = list(map(tidy, self._codes))
        used = self._count(labels, keep)
        whole = {text: _WHOLE.fullmatch(text) for text in used}
        name: dict[str, Any] = {text: int(match[1]) for text, match in whole.items() if match}
        if len(name) < len(used):
            name = _usual_spellings(used, notices)
        held = _NO_GROUP | {text.casefold() for text in used}
        if empty := [text for text in self._count(labels, lost) if text.casefold() not in held]:
            notices.append(f"No values are left for {listed(sorted(map(quote, empty)))}.")

        order = sorted(set(name.values()), key=_natural_order)
        position = {label: index for index, label in enumerate(order)}
        table = [position[name[label]] if label in name else ABSENT for label in labels]
        codes = self._per_row(np.array(table, np.min_scalar_type(-len(order) - 1)))
        return pd.Categorical.from_codes(
            codes if keep.all() else codes[keep], order, validate=False
        )

    def _per_row(self, table: NDArray[Any]) -> NDArray[Any]:
        """Each row's entry in `table`, which has one for each code."""
        pieces = (
            rows if codes is None else table[codes].take(rows) for codes, rows in self._pieces
        )
        return np.concatenate(list(pieces))

    def _count(self, labels: list[str], chosen: NDArray[np.bool_]) -> dict[str, int]:
        """How many of the `chosen` rows have each label, for those that some have."""
        counts, start = np.zeros(len(labels), np.int64), 0
        for codes, rows in self._pieces:
            assert codes is not None
            mask, start = chosen[start : start + rows.size], start + rows.size
            if mask.any():
                held = np.bincount(rows if mask.all() else rows[mask], minlength=codes.size)
                np.add.at(counts, codes, held)
        used: dict[str, int] = defaultdict(int)
        for code in np.flatnonzero(counts).tolist():
            used[labels[code]] += counts[code]
        return used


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
