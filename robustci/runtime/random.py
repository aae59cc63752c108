"""Counter-based random numbers.

A draw is a pure function of a key and a counter, so it does not depend on which thread asks for
it, or when. A draw also serves as the key of a new stream. Run uncompiled, the arithmetic wraps
on purpose: call these under ``np.errstate(over="ignore")``.
"""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from robustci.runtime.checks import WrongKind
from robustci.runtime.compiling import kernel

Seed: TypeAlias = "int | np.random.Generator | np.random.SeedSequence | None"

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_FIRST = np.uint64(0xBF58476D1CE4E5B9)
_SECOND = np.uint64(0x94D049BB133111EB)


@kernel
def bits(key: np.uint64, counter: int) -> np.uint64:
    """Word `counter` of the stream `key`: SplitMix64 (Steele, Lea and Flood 2014)."""
    z = np.uint64(key) + (np.uint64(counter) + np.uint64(1)) * _GOLDEN
    z = (z ^ (z >> np.uint64(30))) * _FIRST
    z = (z ^ (z >> np.uint64(27))) * _SECOND
    return z ^ (z >> np.uint64(31))


@kernel
def uniform(key: np.uint64, counter: int) -> float:
    """A draw from the open interval (0, 1)."""
    return (float(np.int64(bits(key, counter) >> np.uint64(12))) + 0.5) * 2.0**-52


@kernel
def below(key: np.uint64, counter: int, n: int) -> int:
    """A draw from 0, ..., n - 1."""
    return int(uniform(key, counter) * n)


def resolve_seed(rng: Seed) -> int:
    """One integer that stands for `rng`, and gives the same draws when passed in its place."""
    if isinstance(rng, int | np.integer) and 0 <= rng < 2**63:
        return int(rng)
    try:
        return int(np.random.default_rng(rng).integers(2**63))
    except (TypeError, ValueError):
        raise WrongKind(
            f"rng is {rng!r}. Pass a non-negative integer, a numpy Generator or None."
        ) from None


def subkey(key: Any, *position: Any) -> Any:
    """The key of the stream at `position` below `key`. An array of indices gives an array."""
    with np.errstate(over="ignore"):
        for index in position:
            key = bits(key, index)
    return key


def stream(seed: int, *position: int) -> np.uint64:
    """The key of the stream at `position` (a task's indices) under `seed`."""
    return subkey(seed, 0, *position)


def streams(seed: int, count: int, *position: int) -> NDArray[np.uint64]:
    """The keys of `count` independent streams below `position`."""
    return subkey(stream(seed, *position), np.arange(count))
