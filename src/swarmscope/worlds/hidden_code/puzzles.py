"""Puzzles of twenty clues, verified so that all of them determine the code and no few do."""

from collections.abc import Sequence
from functools import lru_cache, reduce
from itertools import permutations
from typing import NamedTuple

import numpy as np

from swarmscope.errors import InputError
from swarmscope.stats.arrays import Bools, Ints
from swarmscope.stats.bits import ones
from swarmscope.stats.kernels import compiled
from swarmscope.stats.random import keys
from swarmscope.worlds.hidden_code.clues import DIGITS, Clue, true_clues

CLUES, POOL = 20, 25
PLACES = list(permutations(range(DIGITS)))
_TRIES = 5_000
_EVERY_CODE: Sequence[Ints] = np.ix_(*[np.arange(10)] * DIGITS)


class Puzzle(NamedTuple):
    """A set of clues is a 20-bit mask. Bit m of `fixes` says whether set m determines the code."""

    digits: tuple[int, ...]
    clues: tuple[Clue, ...]
    fixes: Ints

    def moved(self, place: tuple[int, ...]) -> tuple[int, list[str]]:
        """The code and the clues' texts with the digits permuted, which keeps the puzzle valid."""
        powers = (10 ** (DIGITS - 1 - at) for at in place)
        code = sum(digit * power for digit, power in zip(self.digits, powers, strict=True))
        return code, [_text(clue, place[clue.first], place[clue.second]) for clue in self.clues]


@lru_cache(maxsize=2**14)
def _text(clue: Clue, first: int, second: int) -> str:
    return clue._replace(first=first, second=second).text


@lru_cache(maxsize=256)
def verified_puzzle(seed: int, number: int, min_clues: int) -> Puzzle:
    """Draw puzzles until all the clues fix the code and no `min_clues` − 1 of them do."""
    rng = np.random.default_rng(keys(seed, "puzzle", number))
    for _ in range(_TRIES):
        digits = rng.integers(10, size=DIGITS).tolist()
        clues = _sufficient_clues(digits, rng)
        if clues and _smallest(fixes := _fixing_sets(digits, clues)) in range(min_clues, CLUES + 1):
            packed = np.packbits(fixes, bitorder="little").view("<i8")
            return Puzzle(tuple(digits), tuple(clues), packed)
    raise InputError(f"no puzzle with min_clues = {min_clues} was found. Lower it.")


def _sufficient_clues(digits: list[int], rng: np.random.Generator) -> list[Clue]:
    """Twenty clues that determine the code: a few exact, the rest loose. Empty on failure."""
    exact, loose = true_clues(digits, rng)
    exact, loose = ([some[at] for at in rng.permutation(len(some))] for some in (exact, loose))
    clues = exact[: max(CLUES - len(loose), int(rng.integers(2, 5)))]
    spare: list[Clue] = []
    possible = reduce(np.logical_and, (clue.holds(_EVERY_CODE) for clue in clues))
    left = np.array(np.nonzero(np.broadcast_to(possible, (10,) * DIGITS)))
    for clue in loose:
        holds = clue.holds(list(left))
        (spare if holds.all() else clues).append(clue)
        left = left[:, holds]
    return (clues + spare)[:CLUES] if left.shape[1] == 1 and len(clues) <= CLUES else []


def _fixing_sets(digits: list[int], clues: list[Clue]) -> Bools:
    """For every set of clues, whether it determines the code. It does unless some wrong code
    satisfies all of it, that is, unless it is a subset of the clues that a wrong code satisfies."""
    satisfied = np.zeros((1,) * DIGITS, np.int32)
    # Clues on the last digits come first, so that the array grows to full size as late as it can.
    for bit, clue in sorted(enumerate(clues), key=lambda item: -min(item[1][1:3])):
        satisfied = satisfied | (clue.holds(_EVERY_CODE).astype(np.int32) << bit)
    masks = np.broadcast_to(satisfied, (10,) * DIGITS).flatten()
    masks[np.ravel_multi_index(digits, (10,) * DIGITS)] = 0
    within = np.zeros(2**CLUES, np.bool_)
    within[masks] = True
    # Mark all subsets. High bits vectorise well, so do those, swap the halves, and repeat.
    for _ in range(2):
        for bit in range(CLUES // 2, CLUES):
            halves = within.reshape(-1, 2, 2**bit)
            halves[:, 0] |= halves[:, 1]
        within = within.reshape(2 ** (CLUES // 2), -1).T.flatten()
    return ~within


@compiled
def _smallest(fixes: Bools) -> int:
    least = CLUES + 1
    for mask in range(len(fixes)):
        least = min(least, ones(mask) if fixes[mask] else least)
    return least
