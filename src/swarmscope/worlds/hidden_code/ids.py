"""Opaque names for agents, such as K7."""

from functools import cache
from itertools import product

import numpy as np

from swarmscope.stats.arrays import Ints, Keys
from swarmscope.stats.random import keys

_LETTERS, _NUMERALS = "ABCDEFGHJKLMNPQRSTUVWXYZ", "23456789"


@cache
def possible_ids(agents: int) -> list[str]:
    """A letter and a numeral, with more letters where that is too few."""
    letters = 1
    while len(_LETTERS) ** letters * len(_NUMERALS) < agents:
        letters += 1
    return ["".join(parts) for parts in product(*[_LETTERS] * letters, _NUMERALS)]


@cache
def fixed_ids(agents: int) -> list[str]:
    """One set for every seed, so that a probe can be named in advance."""
    every = possible_ids(agents)
    return sorted(every[at] for at in _sample(keys("fixed ids"), len(every), agents))


def draw_ids(agents: int, fixed: bool, key: Keys) -> list[list[str]]:
    """Each run's names, in a random order."""
    pool = fixed_ids(agents) if fixed else possible_ids(agents)
    picks = (_sample(key[row : row + 1], len(pool), agents) for row in range(len(key)))
    return [[pool[at] for at in own.tolist()] for own in picks]


def _sample(key: Keys, among: int, count: int) -> Ints:
    return np.argsort(keys(np.arange(among), under=key))[:count]
