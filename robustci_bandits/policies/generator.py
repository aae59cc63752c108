"""A NumPy generator for each call of a policy in plain Python.

It is ``np.random.default_rng(key)``, which spends most of a round on mixing the key into a seed.
Here that mixing, O'Neill's (2015) ``seed_seq_fe``, is compiled.
"""

from typing import Annotated

import numpy as np
from numba import types
from numpy.random.bit_generator import ISpawnableSeedSequence
from numpy.typing import NDArray

from robustci.runtime.compiling import Key, entry, kernel

_LOW = 2**32 - 1


def generator_of(key: np.uint64) -> np.random.Generator:
    return np.random.Generator(np.random.PCG64(_Seed(key)))  # type: ignore[arg-type]


class _Seed(ISpawnableSeedSequence):
    def __init__(self, key: np.uint64) -> None:
        self.key = key

    def generate_state(self, n_words: int, dtype: object = None) -> NDArray[np.uint64]:
        words = np.empty(4, np.uint64)
        _mix(self.key, words)
        return words

    def spawn(self, n_children: int) -> list[np.random.SeedSequence]:  # type: ignore[override]
        return (
            vars(self).setdefault("whole", np.random.SeedSequence(int(self.key))).spawn(n_children)
        )


@entry
def _mix(key: Key, words: Annotated[NDArray[np.uint64], types.uint64[::1]]) -> None:
    pool, factor = np.zeros(4, np.int64), 0x43B0D7E5
    pool[0], pool[1] = key & np.uint64(_LOW), key >> np.uint64(32)
    for i in range(4):
        pool[i], factor = _hash(pool[i], factor, 0x931E8875)
    for source in range(4):
        for target in range(4):
            if source != target:
                hashed, factor = _hash(pool[source], factor, 0x931E8875)
                mixed = (0xCA01F9DD * int(pool[target]) - 0x4973F715 * hashed) & _LOW
                pool[target] = mixed ^ (mixed >> 16)
    words[:], factor = 0, 0x8B51F9DD
    for i in range(8):
        hashed, factor = _hash(pool[i % 4], factor, 0x58F38DED)
        words[i // 2] |= np.uint64(hashed) << np.uint64(32 * (i % 2))


@kernel
def _hash(value: int, factor: int, step: int) -> tuple[int, int]:
    """The hashed value, and the next factor."""
    following = (factor * step) & _LOW
    value = ((int(value) ^ factor) * following) & _LOW
    return value ^ (value >> 16), following
