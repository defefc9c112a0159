"""Sets of small integers stored as bits, with one set in each row of an array."""

import numpy as np

from swarmscope.stats.arrays import Ints
from swarmscope.stats.kernels import compiled, compiled_or_remembered


def bit_rows(rows: int, columns: int) -> Ints:
    return np.zeros((rows, (columns + 63) // 64), np.int64)


@compiled
def has(bits: Ints, row: int, column: int) -> bool:
    return bool(bits[row, column >> 6] >> (column & 63) & 1)


@compiled
def put(bits: Ints, row: int, column: int) -> None:
    bits[row, column >> 6] |= 1 << (column & 63)


@compiled_or_remembered
def ones(word: int) -> int:
    """The number of bits that are set."""
    word -= (word >> 1) & 0x5555555555555555
    word = (word & 0x3333333333333333) + ((word >> 2) & 0x3333333333333333)
    word = (word + (word >> 4)) & 0x0F0F0F0F0F0F0F0F
    return (word * 0x0101010101010101) >> 56 & 0xFF
