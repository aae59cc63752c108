"""The largest problems and numbers that policies take."""

from typing import Any

import numpy as np

from robustci.runtime.arrays import as_floats, position
from robustci.runtime.compiling import Floats, entry
from robustci_bandits.policies.tally import Reals

#: The largest size of a reward or a feature. Sums of their squares must not overflow.
LARGEST = 1e150
MAX_ARMS = 1_000_000
MAX_FEATURES = 4_096


def checked_array(x: Any, name: str, largest: float = LARGEST) -> Reals:
    """`x` in float64, if no value is missing or larger in size than `largest`."""
    values = as_floats(x, name)[0]
    if count_beyond(values.ravel("K"), largest):
        index = int(np.argmin(abs(values) <= largest))
        raise ValueError(
            f"{position(name, index, values.shape)} is {values.flat[index]}. Pass finite numbers, "
            f"rescaled if need be to a size of at most {largest:g}."
        )
    return values


@entry
def count_beyond(values: Floats, largest: float) -> int:
    count = 0
    for i in range(values.size):
        count += not abs(values[i]) <= largest
    return count
