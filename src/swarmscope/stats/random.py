"""Random numbers as hashes of an address, such as (seed, purpose, round), so order cannot matter.

The hash is SplitMix64 (Steele, Lea and Flood 2014), and its result is called a key. A key can also
seed a stream, from which a compiled loop draws many numbers in sequence.
"""

from hashlib import blake2b

import numpy as np

from swarmscope.stats.arrays import Floats, Ints, Keys
from swarmscope.stats.kernels import compiled, compiled_or_remembered

_STEP = np.uint64(0x9E3779B97F4A7C15)
_FIRST, _SECOND = np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)
_UNIT = 2.0**-53


def _scramble(state: Keys) -> Keys:
    state = (state ^ (state >> np.uint64(30))) * _FIRST
    state = (state ^ (state >> np.uint64(27))) * _SECOND
    return state ^ (state >> np.uint64(31))


_scramble_one = compiled(_scramble)


def keys(*address: str | int | Ints | Keys, under: Keys | None = None) -> Keys:
    """Hash an address to a key; array parts give an array of keys. `under` is a hashed prefix."""
    key = np.zeros(1, np.uint64) if under is None else under
    for part in address:
        if isinstance(part, str):
            part = int.from_bytes(blake2b(part.encode(), digest_size=7).digest())
        number = np.atleast_1d(part).astype(np.uint64)
        key = _scramble(key + (number + np.uint64(1)) * _STEP)
    return key


def uniform(key: Keys) -> Floats:
    """Convert each key to a number that is uniform on [0, 1)."""
    return (key >> np.uint64(11)).astype(np.float64) * _UNIT


@compiled
def next_uniform(stream: Keys) -> float:
    """The next number in [0, 1) of a stream, which is an array of one key, advanced in place."""
    stream[0] += _STEP
    return float(np.int64(_scramble_one(stream[0]) >> np.uint64(11))) * _UNIT


@compiled_or_remembered
def next_pair(state: np.uint64) -> tuple[np.uint64, float, float]:
    """For the hottest loops: a stream's next state, and two numbers in [0, 1) of 32 bits each."""
    state += _STEP
    bits = _scramble_one(state)  # type: ignore[arg-type]
    high, low = np.uint32(bits >> np.uint64(32)), np.uint32(bits)
    return state, float(high) * 2.0**-32, float(low) * 2.0**-32


@compiled
def next_below(stream: Keys, bound: int) -> int:
    return int(next_uniform(stream) * bound)


@compiled
def weighted_index(weights: Floats, draw: float) -> int:
    """An index picked in proportion to its weight by a `draw` in [0, 1), or −1 if all are zero."""
    left, last = draw * weights.sum(), -1
    for index in range(len(weights)):
        if weights[index] > 0:
            left, last = left - weights[index], index
            if left < 0:
                break
    return last


@compiled
def shuffle(stream: Keys, items: Ints) -> None:
    for last in range(len(items) - 1, 0, -1):
        other = next_below(stream, last + 1)
        items[last], items[other] = items[other], items[last]
