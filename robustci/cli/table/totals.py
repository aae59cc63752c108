"""Telling totals from data: by a row's label, its place, its empty cells and its arithmetic."""

import decimal
from collections import Counter, defaultdict

import numpy as np
from numpy.typing import NDArray

from robustci.cli.table.collector import Collector
from robustci.cli.table.request import quote, tidy
from robustci.cli.table.words import STATISTICS, TOTALS, Mark

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]

_OF_ALL = {"all", "overall"}
#: Published parts are rounded, and so add up to their total only roughly.
_ROUGHLY = 0.005
#: Sums that match in this many digits beyond their first are no coincidence.
_CONVINCING = 3


def ends(mask: Mask) -> tuple[int, int]:
    """The first and last positions that are set."""
    tail = mask[-1000:] if mask[-1000:].any() else mask  # Reversing it all would copy it.
    return int(mask.argmax()), mask.size - 1 - int(tail[::-1].argmax())


def labelled_totals(
    table: Collector, values: Floats, sparse: Mask
) -> tuple[dict[int, str], dict[int, str]]:
    """The rows whose labels make them summaries, and those that only may be, with the labels.

    `values` is NaN in every row that is not data, and `sparse` rows fill fewer cells than most.
    """
    marks = {i: item for i, item in table.marks.items() if item[1].word in table.words}
    marks = _statistics(table, values, marks) | marks
    marks = {i: marks[i] for i in sorted(marks) if not np.isnan(values[i])}
    if marks and len(marks) == np.count_nonzero(~np.isnan(values)):
        # Not every row can be a summary of the others.
        usual, count = Counter(marks.values()).most_common(1)[0]
        marks = {i: m for i, m in marks.items() if m[1].exact and (m != usual or count == 1)}
    if not marks:
        return {}, {}
    agrees = _agreeing(values, {i: mark for i, (_, mark) in marks.items()})
    is_data = ~np.isnan(values)
    is_data[list(marks)] = False
    first, last = ends(is_data)
    # An ordinary word needs more: a value of its own, and a place at an end or fellows that agree.
    weak = [i for i in agrees if marks[i][1].word not in TOTALS and not sparse[i]]
    if weak:
        lone = [i for i in weak if first < i < last and len(weak) == 1]
        common = np.array(weak)[np.isin(values[weak], values[is_data])].tolist()
        agrees -= {*lone, *common} if 2 * len(common) >= len(weak) else {*lone}
    # At the foot, a summary bears out those below it, and so do two kinds of statistic.
    repeats = Counter(marks.values())
    foot = {i: item[1] for i, item in marks.items() if i > last and repeats[item] == 1}
    sure = [i for i, mark in foot.items() if i in agrees or (mark.exact and mark.word in TOTALS)]
    kinds = {mark.word for mark in foot.values() if mark.exact and "%" not in mark.word}
    footer = last if len(kinds - TOTALS - _OF_ALL) > 1 else min(sure, default=values.size)

    alike = defaultdict(list)
    for index, item in marks.items():
        alike[item].append(index)
    totals: dict[int, str] = {}
    doubtful: dict[int, str] = {}
    for (column, mark), rows in alike.items():
        at_foot, thin = rows[0] > last, bool(sparse[rows].all())
        own_group = column == table.header.positions.get("by")
        share = sum(i in agrees for i in rows) / len(rows)
        if share > (0.5 if mark.word in TOTALS else 0.9) or (rows[0] > footer and len(rows) == 1):
            is_total = True
        elif mark.word not in TOTALS:
            is_total = mark.exact and thin and (at_foot or len(rows) > 1)
        elif mark.exact or mark.word.startswith(("sub", "zwischen")):
            is_total = thin or at_foot or rows[-1] < first
        else:
            is_total = thin and at_foot
        if is_total:
            totals |= dict.fromkeys(rows, quote(mark.text))
            continue
        # A label that is data in the middle may still be a total at the foot.
        proven = [i for i in rows if i > last and i in agrees and mark.word in TOTALS]
        totals |= dict.fromkeys(proven, quote(mark.text))
        rows = [i for i in rows if i not in totals]
        likely = mark.word in TOTALS and (mark.exact or thin or at_foot)
        if rows and likely and not own_group and table.request.rows is None:
            raise ValueError(
                f"Row {table.number(rows[0])} is labelled {quote(mark.text)}, but is not the sum "
                f"of its neighbours. If it is a total, {table.how_to_leave_out(rows[0])}. If it "
                f"is data, pass --rows {table.number(0)}-."
            )
        if mark.word in TOTALS or at_foot or (mark.exact and not own_group):
            doubtful |= dict.fromkeys(rows, quote(mark.text))
    return totals, doubtful


def unlabelled_totals(x: Floats) -> tuple[list[int], bool]:
    """The positions of values that are sums of the others, and whether the digits prove it."""
    if x.size < 3:
        return [], False
    with np.errstate(over="ignore", invalid="ignore"):
        whole = x.sum()
        found = _subtotals(x)
        if len(found) < 2:  # Each section may start with its sum, and not end with it.
            found = [x.size - 1 - i for i in _subtotals(x[::-1])]
        if len(found) < 2:
            found = [i for i in (x.size - 1, 0) if x[i] and _rounds_to(whole - x[i], x[i])][:1]
        # A nation, then its regions, then their towns: levels are mixed, and only one is clear.
        if not found and _digits(x[0]) > _CONVINCING + 2:
            sums = np.cumsum(x[1:1000])[1:]
            if (np.abs(sums - x[0]) <= 1e-12 * abs(x[0])).any() and x[0] != x[1]:
                return [0], False
    if not found:
        return [], False
    # Where the same few values recur, as with counts or prices, one is often the sum of others.
    parts = np.delete(x, found)
    new, terms = np.unique(x[found][~np.isin(x[found], parts)]), np.count_nonzero(parts)
    if 2 * new.size <= len(found) or terms < 2:
        return [], False
    evidence = sum(_digits(value) - 1 for value in new)
    largest = np.abs(new).max() > np.abs(parts).max()
    if evidence < _CONVINCING and not largest:
        return [], False  # Among small numbers of both signs, this happens by chance too.
    many = largest and terms > 10 * len(found) and parts.min() >= 0
    return found, bool(many or (evidence >= _CONVINCING and terms > 2))


def _subtotals(x: Floats) -> list[int]:
    """The ends of runs that each close with their own sum, if such runs make up all of `x`."""
    found: list[int] = []
    start, window = 0, 64
    while start < x.size:
        run = x[start : start + window]
        sums = np.cumsum(run)[:-1]
        closes = (np.abs(run[1:] - sums) <= 1e-9 * np.abs(sums)) & (sums != 0)
        closes[: not found] = False  # The first two values may just be equal.
        if closes.any():
            found.append(start + 1 + int(closes.argmax()))
            start, window = found[-1] + 1, 64
            if len(found) == 64 and np.unique(x[found]).size < 8:
                return []  # Ones and zeros go on like this to the end.
        elif start + window < x.size and window < 1 << 18:
            window *= 8
        elif start == x.size - 1 and len(found) > 1 and _rounds_to(x[found].sum(), x[-1]):
            return [*found, start]
        else:
            return []
    return found


def _statistics(
    table: Collector, values: Floats, marks: dict[int, tuple[int, Mark]]
) -> dict[int, tuple[int, Mark]]:
    """The rows such as "Count" and "Max" in the run of summaries that ends the table."""
    found = {}
    for index, row in reversed(table.foot):
        column, text = next(((i, tidy(c)) for i, c in enumerate(row) if tidy(c)), (0, ""))
        word = text.lower().replace(".", "").rstrip(":")
        if word in STATISTICS and column != table.at:
            found[index] = column, Mark(text, word, True)
        elif index not in marks and not np.isnan(values[index]):
            break
    # If another row has the same label, as "N" for no might, it is a label like any other.
    rows = (table.head | dict(table.foot)).values()
    return {
        index: (column, mark)
        for index, (column, mark) in found.items()
        if sum(tidy(cell) == mark.text for row in rows for cell in row[column : column + 1]) == 1
    }


def _agreeing(values: Floats, marks: dict[int, Mark]) -> set[int]:
    """The marked rows that are the sum or mean of the run above, the run below, or of all."""
    agrees: set[int] = set()
    # A row such as "Total Recall" may be data, and then belongs in the sums.
    for trust_phrases in (True, False):
        out = np.array([i for i, m in marks.items() if trust_phrases or m.exact or i in agrees])
        if not out.size:
            break
        is_data = ~np.isnan(values)
        is_data[out] = False
        with np.errstate(over="ignore", invalid="ignore"):
            sums = np.append(0, np.cumsum(values[is_data]))
        # Counted in data rows, summaries that stand together are at one position.
        cuts = np.cumsum(is_data)[out]
        edges = np.unique([0, *cuts, sums.size - 1])
        at = np.searchsorted(edges, cuts)
        starts, stops = edges[np.maximum(at - 1, 0)], edges[np.minimum(at + 1, edges.size - 1)]
        for index, start, cut, stop in zip(out.tolist(), starts, cuts, stops, strict=True):
            spans = (start, cut), (cut, stop), (0, cut), (0, sums.size - 1)
            runs = [(float(sums[b]) - float(sums[a]), int(b - a)) for a, b in spans if b > a]
            if any(_summarises(marks[index], float(values[index]), *run) for run in runs):
                agrees.add(index)
    return agrees


def _summarises(mark: Mark, value: float, total: float, count: int) -> bool:
    if mark.word in STATISTICS:
        return mark.word in ("count", "n") and value == count
    if mark.word in TOTALS:
        slack = _ROUGHLY if count > 1 else 0
        if abs(value - total) <= slack * abs(total) or (count > 1 and _rounds_to(total, value)):
            return True
        if not mark.exact:
            return False
    elif mark.word in _OF_ALL and count > 1 and value and _rounds_to(total, value):
        return True
    if count < 2 or not _rounds_to(total / count, value):
        return False
    return _digits(value) > 2 or (value == total / count and count > 2 and value % 1 != 0)


def _decimal(value: float) -> decimal.Decimal:
    return decimal.Decimal(repr(float(value))).normalize()


def _digits(value: float) -> int:
    return len(_decimal(value).as_tuple().digits)


def _rounds_to(exact: float, written: float) -> bool:
    """Whether `written` is `exact`, to as many decimals as it has."""
    last_place = 10.0 ** min(int(_decimal(written).as_tuple().exponent), 0)
    return bool(
        abs(exact - written) <= min(last_place / 2, abs(written) / 20) + 1e-9 * abs(written)
    )
