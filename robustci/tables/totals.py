"""Telling totals from data. A row is a total only if its label and its arithmetic agree."""

import math
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from robustci.tables.grid import Grid, Mask, matches, utf8_bytes, where

Floats = np.typing.NDArray[np.float64]
_WORDS = {
    "sum": "(grand|sub|sous|del)?-?(total(s|e|es|i|t)?|totaux|totaal|totais|sum|s[uo]mm?a|somme)"
    "|(zwischen|gesamt|end|teil)?summe|(ins)?gesamt(ergebnis|betrag)?|ergebnis|zusammen|eindtotaal"
    "|ensemble|razem|ogółem|łącznie|celkem|spolu|skupaj|ukupno|összesen|yhteensä|kokku|kopā"
    "|iš viso|i alt|samtals|toplam|jumlah|tổng( cộng)?|σύνολο|итого?|всего|всього|усього|разом"
    "|общо|укупно|المجموع|الإجمالي|مجموع|סה.כ|कुल|รวม|.*[合总總総小][計计]|計|σ|[总總]和|[합총소]계",
    "mean": "average|avg|mean|median|mittelwert|durchschnitt|moyenne|promedio|gemiddelde|平均"
    "|count|minimum|maximum|std\\.? ?dev|standard deviation|variance",
    "either": "all|overall|alle|tous|todos|全体",
    "remark": "rows|records|zeilen|datensätze|lignes|exported|generated|printed|downloaded|trailer"
    "|eof|checksum|elapsed|(report|file) (version|id|date|year)|page \\d+ of|übertrag"
    "|[a-zäöü]*saldo|(opening|closing|beginning|starting|ending) balance|(brought|carried) forward"
    "|entries|listed|of which|(?-i:davon)|darunter",
}
_GAP = "[\\s\\d!-/:-@\\[\\]–—：\xa0]"
_PHRASE = f"(?i)^{_GAP}*(%s)({_GAP}|$)|{_GAP}(%s){_GAP}*$"
KINDS = {kind: _PHRASE % (words, words) for kind, words in _WORDS.items()}
KINDS["statistic"] = r"(?i)^ *(n|min|max|sd|std|\d\d%)[.: ]*$"
_SUBTOTAL = "(?i:(sub|sous|zwischen)-? ?(tot|sum))"
_PLAIN = (
    rf"(?i)^{_GAP}*((grand|genel) )?({_WORDS['sum']}){_GAP}*(g[eé]n?[eé]?rale?|\(.*\)|:.*)?$"
    f"|{_SUBTOTAL}|^ *(of which|(?-i:davon)|darunter)"
)
#: Beside these, "Average" is a rating.
_RATINGS = r"(?i)^ *(very )?(good|poor|fair|bad|excellent|(above|below) average) *$"


@np.errstate(all="ignore")
def find_totals(grid: Grid, values: Floats, by: list[int]) -> list[Any]:
    """The rows that are totals, those that the user must settle, and those that get a note."""
    rows = grid.kept & ~np.isnan(values)
    x = values if rows.all() else values[rows]
    total, doubtful, noted = np.zeros((3, x.size), bool)
    if x.size > 1 and (labels := _find_labels(grid, rows, by)) is not None:
        total, doubtful = _judge(x, labels)
        noted[labels.index[(labels.kind == "sum") & ~labels.own]] = True
    if x.size - doubtful.sum() > 2 and not total.any():
        sums, beyond_chance = _unlabelled_sums(x[~doubtful] if doubtful.any() else x)
        (doubtful if beyond_chance else noted)[np.flatnonzero(~doubtful)[sums] if sums else []] = 1
    indices = np.flatnonzero(rows) if (total | doubtful | noted).any() else np.empty(0, int)
    return [indices[mask[: indices.size]] for mask in (total, doubtful, noted)]


def _find_labels(grid: Grid, rows: Mask, by: list[int]) -> Any:
    """A frame of those of `rows` that have such a label, or a blank one, by place in `rows`.

    A `plain` label says "total" and no more, or stands in a row with empty cells. One that is
    `shared` may name a group, a `leading` one names its row, and an `own` one is in a column of
    `by`. The `foot` is the run of such rows that ends the table.
    """
    import pandas as pd

    frames = []
    for position, column in enumerate(grid.columns):
        lettered = [chunk for chunk in column.chunks if has_letters(chunk)]
        words = with_words(pa.chunked_array(lettered, pa.string()).unique())
        mask = where(pc.is_in(column, words)) if len(words) else np.zeros(rows.size, bool)
        mask |= position == 0 and where(pc.equal(column, ""))
        if not (mask := mask & rows).any():
            continue
        coded = column.filter(mask).dictionary_encode().combine_chunks()
        texts, codes, head = coded.dictionary, coded.indices.to_numpy(), column[:1000]
        kind = np.select([matches(texts, form) for form in KINDS.values()], [*KINDS], "blank")
        count, blank = np.bincount(codes), kind == "blank"
        short = grid.filled < grid.usual  # That says nothing if many other rows have empty cells.
        thin = np.bincount(codes, short[mask]) == count
        thin &= 4 * np.count_nonzero(short & rows & ~mask) <= rows.sum()
        plain = (matches(texts, _PLAIN) | thin) & ~blank
        many = 2 if position in by else 3 if 2 * len(head.unique()) <= len(head) + 1 else 20
        no_group = ((thin & plain) | matches(texts, _SUBTOTAL)) & (count < 20)
        shared = (count >= np.where(kind == "sum", many, 2)) & ~no_group
        bare = (np.bincount(codes, grid.filled[mask]) == count) & (grid.usual > 2)
        leading = np.where(
            blank, (bool(lettered) | bare) & (position not in by), plain | (position < 2)
        )
        leading |= kind == "sum"
        frame = pd.DataFrame({"kind": kind, "plain": plain, "shared": shared, "leading": leading})
        frame = frame.assign(count=count, own=position in by, label=frame.index + (position << 32))
        ordinary = matches(texts, r"(\S+ ){8}") | ((kind == "mean") & matches(head, _RATINGS).any())
        ordinary |= (count > 1) & ((kind == "statistic") | (count == rows.sum()))
        frames.append(frame.iloc[codes].set_axis(np.flatnonzero(mask[rows]))[~ordinary[codes]])
    if not frames:
        return None
    # Of two labels in a row, a word counts for more than a blank, and a rare one than a common one.
    labels = pd.concat(frames)
    labels = labels.iloc[np.lexsort((~labels.plain, labels["count"], labels.kind == "blank"))]
    labels = labels[~labels.index.duplicated()].sort_index()
    labels["foot"] = labels.index == rows.sum() - np.arange(len(labels), 0, -1)
    return labels[(labels.kind != "statistic") | labels.foot]  # Elsewhere, Max is a name.


def has_letters(chunk: Any) -> bool:
    return bool(utf8_bytes(chunk).max(initial=0) > ord(":"))


def with_words(texts: Any) -> Any:
    """Those of the `texts` that have one of the words of a total, or of a remark on the table."""
    return texts.filter(matches(texts, "|".join(KINDS.values()))) if len(texts) else texts


def _judge(x: Floats, labels: Any) -> tuple[Mask, Mask]:
    """Which rows are totals, and which are in doubt."""
    # "Total Recall" may be data, and then belongs in the sums. Keep the reading that explains most.
    choices = [labels.plain & ~labels.shared, ~labels.shared, labels.plain, labels.kind.notna()]
    choices.append(labels.plain | (labels.kind == "blank"))
    readings = [_check_sums(x, labels[choice]) for choice in choices]
    _, proved, possible, covered = max(readings, key=lambda found: (found[0], len(found[2])))

    is_group = labels.shared & ~labels.label.isin(labels.label[proved])
    rest = labels[~is_group & ~covered[labels.index] & ~labels.index.isin(proved)]
    at_edge = rest.leading & ((rest.index == 0) | rest.foot)
    at_edge &= (rest.kind != "statistic") | (rest.foot.sum() > 1)
    stops = at_edge | (rest.plain & ~rest.own)
    if at_edge.any() or len(proved):  # Then "North total" in mid-table is in doubt too.
        stops |= rest.leading & rest.kind.isin(["sum", *rest.kind[at_edge]])
    total, doubtful = np.zeros((2, x.size), bool)
    total[proved] = doubtful[rest.index[stops]] = True
    doubtful[possible] = ~labels.own[possible]
    for at in labels[is_group & labels.plain & ~labels.own].groupby("label").groups.values():
        # The rows "Total" of a statistical table add up to the same as its other rows do.
        doubtful[at] = np.ptp(x[at]) > 0 and math.isclose(2 * x[at].sum(), x.sum() or math.nan)
    outermost = is_group & (labels.kind != "blank") & labels.index.isin([0, x.size - 1])
    for at, kind in labels.kind[outermost].items():
        others = np.delete(x, at)  # A group's name may also label the summary of the whole table.
        is_sum = _adds_up(x[at], others.sum(), others.size, _step(x)) and x[at] != 0
        is_mean = abs(others.mean() - x[at]) <= _last_place(x[[at]])[0] / 2 + 1e-9 * abs(x[at])
        doubtful[at] |= is_sum or (kind != "sum" and is_mean and x[at] not in others)
    if len(proved) and not doubtful.any():  # A row that no total covers may be a remark on one.
        doubtful = ~covered & ~total
    return total, doubtful


def _check_sums(x: Floats, labels: Any) -> tuple[int, Any, Any, Mask]:
    """How many `labels` add up, the totals, those that may be chance, and the rows they sum."""
    at, step = labels.index.to_numpy(), _step(x)
    value, sums = x[at], np.append(0, np.cumsum(data := np.delete(x, at)))
    size, places = sums.size - 1, at - np.arange(at.size)  # Both are counted in rows of data.
    may_sum = labels.kind.isin(["sum", "either", "blank"]).to_numpy()
    may_average = labels.kind.isin(["mean", "either", "blank"]).to_numpy()
    rounding = np.minimum(_last_place(value) / 2, 0.02 * abs(value)) + 1e-9 * abs(value)
    terms, first, summed = np.zeros((3, at.size), int)
    for start, stop in _runs(places, size):
        n, exact = stop - start, sums[stop] - sums[start]
        agrees = may_sum & _adds_up(value, exact, n, step)
        summed |= agrees & (n > 1)
        agrees |= may_average & (abs(exact / n - value) <= rounding)
        wider = agrees & (n > terms)
        terms[wider], first[wider] = n[wider], start[wider]

    # A label that is shared or absent needs more: most of its rows must agree, in enough digits.
    vague = (labels.kind.isin(["either", "blank"]) & ~labels.plain).to_numpy()
    telling = (terms >= np.where((size == at.size == 1) & ~vague, 1, 2)) & (value != 0)
    # Among equal values, such as years, each is the average of its neighbours.
    telling &= (summed > 0) | (labels.foot & ~labels.shared).to_numpy() | ~np.isin(value, data)
    agrees, shared = (terms > 0) & telling.any(), labels.shared.to_numpy()
    most = labels.assign(t=telling).groupby("label").t.transform("mean").to_numpy() > 0.5
    weak = (shared | (labels.kind == "blank").to_numpy()) & most & agrees
    possible = weak & (_digits(np.unique(value[weak & telling]), step).sum() + (terms > 3) < 3)
    foot = places == size
    grand = foot & may_sum & (terms == size) & (_digits(value, step) > 3)
    agrees &= (~(shared | vague) | most | grand) & ~possible
    count = int(agrees.sum())
    # The summaries below a total at the foot are its breakdown.
    below, below_shared = np.cumsum(foot & agrees) > 0, np.cumsum(foot & agrees & shared) > 0
    agrees |= np.where(shared, below_shared, below)
    starts, stops = (np.bincount(end[agrees], minlength=size + 1) for end in (first, first + terms))
    covered = np.insert(np.cumsum(starts - stops)[:-1] > 0, places, False)
    return count, at[agrees], at[possible], covered


def _runs(places: Any, size: int) -> list[tuple[Any, Any]]:
    """The runs of data that each summary may be of: all rows, or a section above or below it."""
    runs = [(0 * places, places), (0 * places, 0 * places + size)]
    distinct, stacked = np.unique(places, return_counts=True)
    for depth in range(min(stacked.max(initial=0), 3)):  # Subtotals of subtotals stand together.
        edges = np.concatenate([[0], distinct[stacked > depth], [size]])
        above = edges.take(np.searchsorted(edges, places) - 1, mode="clip")
        below = edges.take(np.searchsorted(edges, places, "right"), mode="clip")
        runs += [(above, places), (places, below)]
    return runs


def _unlabelled_sums(x: Floats) -> tuple[Any, Any]:
    """The values that each sum a section, or a first or last one that sums the others."""
    step = _step(x)
    for order in (np.arange(x.size), np.arange(x.size)[::-1]) if x.size <= 10**5 else ():
        found, run = [], 0.0
        for index, value in zip(order.tolist(), x[order].tolist(), strict=True):
            closes = run != 0 and math.isclose(value, run)
            found += [index] * closes
            run = 0 if closes else run + value
        found += [order[-1]] * math.isclose(run, x[found].sum() or math.nan)
        new = np.setdiff1d(x[found], np.delete(x, found))
        telling = 2 * new.size > len(found) > 1 and (_digits(new, step) - 1).sum() > 2
        if telling and order[-1] in found:
            return found, True
    for index, parts in ((x.size - 1, x[:-1]), (0, x[1:])):
        value, exact = x[index], parts.sum()
        terms = np.count_nonzero(parts) if abs(exact - value) < abs(value) else 0
        if terms > 1 and _adds_up(value, exact, terms, step):
            digits = _digits(value, max(step, 2 * abs(exact - value))) + (step > 1 and terms > 2)
            if parts.min() < 0 < parts.max() or value in parts:
                return [index], digits > 3 and value not in parts
            # One price, and a few times that price, are common among data.
            return [index], terms + digits > 4 and (terms > 10 or np.ptp(parts[parts != 0]) > 0)
    nested = np.isclose(np.cumsum(x[1:1000])[1:], x[0], 1e-12, 0)  # A nation, regions and towns.
    return [0] * bool(nested.any() and x[0] != x[1] and _digits(x[0], step) > 5), True


def _adds_up(value: Any, exact: Any, terms: Any, step: float) -> Any:
    """Whether `value` is the sum `exact`, allowing for parts that were rounded to `step`."""
    slack = np.minimum(step * (terms + 1) / 2, 0.01 * abs(value)) * (terms > 1)
    return abs(exact - value) <= slack + 1e-9 * abs(value)


def _last_place(x: Floats) -> Floats:
    """The worth of each value's last decimal, such as 0.01 for 2.25, and 1 for a whole number."""
    return np.select([np.round(x, d) == x for d in range(13)], [10.0**-d for d in range(13)])


def _step(x: Floats) -> float:
    """The power of ten to which the values are rounded."""
    tens = (10.0**power for power in range(15, 0, -1) if not (x[:1000] % 10**power).any())
    return next(tens, float(_last_place(x[:1000]).min()))


def _digits(value: Any, step: float) -> Any:
    return np.floor(np.log10(abs(value) / np.maximum(step, 1e-12 * abs(value))) + 1e-9) + 1
