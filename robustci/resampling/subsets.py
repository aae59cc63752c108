"""Sums over random subsets, which serve two-point multiplier weights and the sign-flip interval.

One random byte picks a subset of eight values, whose sum is looked up in a table of all 256.
A draw costs ``n/8`` look-ups, and memory does not grow with ``n``.
"""

import numpy as np

from robustci.runtime.compiling import Floats, FloatsOut, Key, entry, kernel, kernel_with
from robustci.runtime.random import bits
from robustci.runtime.tasks import for_each, stop_if_cancelled, thread_count

#: A value joins a subset with a probability of this many binary digits.
_DIGITS = 24
_HALF = 2 ** (_DIGITS - 1)
#: Draws made together: their sums and random words stay in the cache.
_DRAWS = 10_240
#: Values summed in one compiled call, a multiple of 64.
_VALUES = 1 << 18
#: Below this many look-ups, starting threads costs more than it saves.
_THREADED = 5_000_000


def random_subsets(
    z: Floats, n_draws: int, key: Key, share: float = 0.5, workers: int = 1
) -> tuple[Floats, Floats]:
    """The sums and the sizes of subsets that hold each value with probability `share`."""
    sums, sizes = np.zeros(n_draws), np.zeros(n_draws)
    odds = round(share * 2**_DIGITS)
    threads = thread_count(workers) if z.size // 8 * n_draws > _THREADED else 1
    step = min(_DRAWS, -(-n_draws // threads))

    def draw(first: int) -> None:
        part = slice(first, first + step)
        for start in range(0, z.size, _VALUES):
            stop_if_cancelled()
            values = z[start : start + _VALUES]
            _add_subsets(values, start // 64, first, key, odds, sums[part], sizes[part])

    for_each(draw, range(0, n_draws, step), threads)
    return sums, sizes


def all_subsets(z: Floats) -> tuple[Floats, Floats]:
    """The sums and the sizes of all the subsets but the empty one."""
    sums = np.empty(2**z.size)
    _tabulate(z, sums)
    return sums[1:], np.bitwise_count(np.arange(1, sums.size)).astype(np.float64)


@entry
def _tabulate(z: Floats, table: FloatsOut) -> None:
    """Set ``table[i]`` to the sum of the values that the bits of ``i`` pick, if they exist."""
    table[0] = 0.0
    filled, digit = 1, 0
    while filled < table.size:
        value = z[digit] if digit < z.size else 0.0
        rest = table[filled:]
        for i in range(filled):
            rest[i] = table[i] + value
        filled, digit = 2 * filled, digit + 1


@entry
def _add_subsets(
    z: Floats,
    first_block: int,
    first_draw: int,
    key: Key,
    odds: int,
    sums: FloatsOut,
    sizes: FloatsOut,
) -> None:
    tables = np.empty(8 * 256)
    words = np.zeros(sums.size, np.uint64)
    for block in range((z.size + 63) // 64):
        values = z[64 * block : 64 * block + 64]
        for byte in range(8):
            _tabulate(values[8 * byte : 8 * byte + 8], tables[256 * byte : 256 * byte + 256])
        block_key = bits(key, first_block + block)
        used = ~np.uint64(0) >> np.uint64(64 - values.size)
        if odds != _HALF:
            _draw_biased_words(block_key, first_draw, odds, words)
        for b in range(sums.size):
            # A fair word is made on the spot, while the processor waits for its look-ups.
            word = bits(block_key, first_draw + b) if odds == _HALF else words[b]
            sizes[b] += count_ones(word & used)
            sums[b] += (_pair(tables, word, 0) + _pair(tables, word, 2)) + (
                _pair(tables, word, 4) + _pair(tables, word, 6)
            )


@kernel_with(inline="always")
def _pair(tables: Floats, word: np.uint64, byte: int) -> float:
    """The sum that two neighbouring bytes of `word` pick."""
    first = (word >> np.uint64(8 * byte)) & np.uint64(255)
    second = (word >> np.uint64(8 * byte + 8)) & np.uint64(255)
    return tables[np.uint64(256 * byte) + first] + tables[np.uint64(256 * byte + 256) + second]


@kernel
def _draw_biased_words(key: Key, first_draw: int, odds: int, words: np.ndarray) -> None:
    """Words whose bits are 1 with probability ``odds / 2**_DIGITS``.

    From the last binary digit to the first: OR with a fair bit turns p into (1 + p)/2, and AND
    turns it into p/2.
    """
    for b in range(words.size):
        words[b] = 0
    for digit in range(_DIGITS):
        stream, one = bits(key, digit), (odds >> digit) & 1
        for b in range(words.size):
            fair = bits(stream, first_draw + b)
            words[b] = words[b] | fair if one else words[b] & fair


@kernel
def count_ones(word: np.uint64) -> int:
    """LLVM knows this idiom, and emits the processor's own instruction where there is one."""
    word -= (word >> np.uint64(1)) & np.uint64(0x5555555555555555)
    pairs = np.uint64(0x3333333333333333)
    word = (word & pairs) + ((word >> np.uint64(2)) & pairs)
    word = (word + (word >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return int(np.int64((word * np.uint64(0x0101010101010101)) >> np.uint64(56)))
