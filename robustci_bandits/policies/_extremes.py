"""Capping wild values in rows that hold the features, then 1, then the reward.

Only a lone value is wild. A second like it shows that the law has such values, and so does a row
that is far out in both a feature and its reward. So the rows with each column's highest and lowest
value are kept whole, and are capped anew whenever the fits are made anew.
"""

import math
from typing import NamedTuple

import numpy as np

from robustci.runtime.compiling import kernel_with
from robustci_bandits.policies.tally import Counts, Reals, inlined


class Extremes(NamedTuple):
    """The slots are in pairs, high and low: one for each feature, then one for the reward."""

    rows: Reals
    models: Counts  # Whose row it is, or -1 in an empty slot.
    capped: Reals  # The rows as they count.
    others: Reals  # For each column, the `add_value` sums of the rows that are not kept here.
    counted: Reals  # The same of all rows. Those of the features are capped only by `cap`.


def new_extremes(size: int) -> Extremes:
    slots = 2 * (size - 1)
    rows, capped = np.zeros((2, slots, size))
    return Extremes(rows, np.full(slots, -1, np.int64), capped, *np.zeros((2, size, 4)))


@inlined
def add_value(sums: Reals, value: float) -> None:
    """Welford's update of a count, a mean, a sum of squared deviations, and its largest term."""
    n, gap = sums[0] + 1, value - sums[1]
    square = gap * (1 - 1 / n) * gap
    sums[0], sums[1] = n, sums[1] + gap / n
    sums[2], sums[3] = sums[2] + square, max(sums[3], square)


@inlined
def _is_far(sums: Reals, value: float) -> bool:
    return sums[0] > 0 and (value - sums[1]) ** 2 > sums[2]


@inlined
def is_explained(sums: Reals, row: Reals) -> bool:
    """Whether the reward is far from those in `sums`, and some feature is too."""
    far = False
    for j in range(row.size - 2):
        far |= _is_far(sums[j], row[j])
    return far and _is_far(sums[-1], row[-1])


@inlined
def capped_reward(sums: Reals, reward: float, pulls: float) -> float:
    """A reward is wild if its squared deviation is more than the sum of all the others'.

    A high one counts for that sum, so that its arm is played, and a true prize is seen again. A low
    one counts for only the share of its model's `pulls`, or that arm would never be put right.
    """
    share = 1.0 if reward > sums[1] else min(pulls / max(sums[0], 1), 1.0)
    return _capped(reward, sums[1], sums[2], sums[2] * share)


@inlined
def _capped_feature(sums: Reals, value: float) -> float:
    """Features are often sparse, so one is wild only past that sum with every term the largest.

    It counts for one such term. Any more, and its row would set the slope.
    """
    return _capped(value, sums[1], sums[0] * sums[3], sums[3])


@inlined
def _capped(value: float, mean: float, limit: float, square: float) -> float:
    """Values that are all equal set no `limit`. Rounding must not settle a tie with it."""
    wild = 0 < limit * (1 + 1e-6) < (value - mean) ** 2
    return mean + math.copysign(math.sqrt(square), value - mean) if wild else value


@kernel_with(forceinline=False)
def exchange(extremes: Extremes, row: Reals, model: int) -> int:
    """Offer a row. Return the model of the row that it leaves in `row`, or -1 if none."""
    rows, models, d = extremes.rows, extremes.models, row.size - 2
    for slot in range(models.size):
        column, sign = slot // 2 if slot < 2 * d else d + 1, 1 - 2 * (slot % 2)
        if models[slot] < 0 or sign * row[column] > sign * rows[slot, column]:
            model, models[slot] = models[slot], model
            for j in range(row.size):
                row[j], rows[slot, j] = rows[slot, j], row[j]
            if model < 0:
                return model
    for j in range(row.size):
        add_value(extremes.others[j], row[j])
    return model


@kernel_with(forceinline=False)
def cap(extremes: Extremes, pulls: Reals) -> None:
    """Fill `capped` and `counted`. The kept values join the others, the nearest first."""
    rows, models, capped, others, counted = extremes
    for j in range(len(others)):
        sums, is_reward = counted[j], j == len(others) - 1
        for i in range(sums.size):
            sums[i] = others[j, i]
        for slot in range(models.size):
            capped[slot, j] = rows[slot, j]
            if models[slot] < 0:
                continue
            alone = _is_far(sums, rows[slot, j]) and _is_farthest(extremes, slot, j, sums[1])
            if alone and not is_explained(others, rows[slot]):
                capped[slot, j] = math.nan  # It may be wild, and waits for its turn.
            else:
                add_value(sums, rows[slot, j])
        while True:
            nearest, distance = -1, math.inf
            for slot in range(models.size):
                if math.isnan(capped[slot, j]) and abs(rows[slot, j] - sums[1]) < distance:
                    nearest, distance = slot, abs(rows[slot, j] - sums[1])
            if nearest < 0:
                break
            if is_reward:
                capped[nearest, j] = capped_reward(sums, rows[nearest, j], pulls[models[nearest]])
            else:
                capped[nearest, j] = _capped_feature(sums, rows[nearest, j])
            add_value(sums, capped[nearest, j])


@inlined
def _is_farthest(extremes: Extremes, slot: int, column: int, mean: float) -> bool:
    """Whether no other kept value lies as far out on its side."""
    values, count = extremes.rows[:, column], 0
    sign = 1 if values[slot] > mean else -1
    for other in range(values.size):
        count += extremes.models[other] >= 0 and sign * values[other] >= sign * values[slot]
    return count == 1
