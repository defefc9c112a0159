"""Which texts of a run have which shingles in common.

A fragment is shingles of a run that occur in the same places, equally often in each. A
quoted paragraph is one fragment. Comparing texts by their few fragments, each with its size, gives
the same counts as comparing their many shingles.
"""

from typing import NamedTuple

import numpy as np
import polars as pl

from swarmscope.stats.arrays import Bools, Ints, Ragged, offsets
from swarmscope.stats.random import keys
from swarmscope.stats.words.shingles import WIDTH, shingles_of


class Fragments(NamedTuple):
    """`of_text` lists each text's fragments, as often as it has them. Fragment f has `size[f]`
    shingles, which are all `common` or all not."""

    of_text: Ragged
    size: Ints
    common: Bools


def fragments_of(words: Ragged, texts: Ragged, run: Ints, common: Ints) -> Fragments:
    """Of `texts` that are joined from pieces, as in `shingles_of`. `run` has each text's run.

    A run shows one piece in many prompts. So each of its pieces is taken apart once, and each text
    adds only the shingles at its seams.
    """
    is_long, pieces = words.sizes[texts.values] >= WIDTH, len(words.sizes)
    owner = texts.owner[is_long]
    used, which = np.unique(run[owner] * pieces + texts.values[is_long], return_inverse=True)
    inner = shingles_of(words, Ragged(used % pieces, np.arange(len(used) + 1)))
    seams = shingles_of(words, texts, seams=True)
    units = Ragged.of(np.append(inner.values, seams.values), np.append(inner.sizes, seams.sizes))
    its_run = np.append(used // pieces, run)
    order = np.argsort(its_run, kind="stable")
    of_unit, size, is_common = _fragments(units.take(order), its_run[order], common)
    # A text is made of its long pieces and its seams.
    each = np.arange(len(run))
    holder, unit = np.append(owner, each), np.append(which, len(used) + each)
    held = of_unit.take(np.argsort(order)[unit[np.argsort(holder, kind="stable")]])
    return Fragments(Ragged(held.values, held.start[offsets(holder, len(run))]), size, is_common)


def _fragments(shingles: Ragged, run: Ints, common: Ints) -> Fragments:
    """A run's texts must lie together."""
    bits, packed = _spare_bits(run), _in_order(shingles, run)
    # Most shingles occur once. Those of a text are one fragment, and need only be counted.
    shingle, recurs = packed >> bits, np.zeros(len(packed) + 1, np.bool_)
    recurs[1:-1] = shingle[1:] == shingle[:-1]
    recurs[np.searchsorted(shingle, common >> bits)] = True  # A common one is never just counted.
    packed = packed[recurs[1:] | recurs[:-1]]
    holding, size, is_common = _alike(*_occurrences(packed, run), common >> bits)
    alone = shingles.sizes - np.bincount(packed & (1 << bits) - 1, minlength=len(run))
    own = np.flatnonzero(alone)
    text = np.append(holding.values, own)
    fragment = np.append(holding.owner, len(size) + np.arange(len(own)))
    of_text = Ragged(fragment[np.argsort(text, kind="stable")], offsets(text, len(run)))
    is_common = np.append(is_common, np.zeros(len(own), np.bool_))
    return Fragments(of_text, np.append(size, alone[own]), is_common)


def _alike(shingle: Ints, holders: Ragged, common: Ints) -> tuple[Ragged, Ints, Bools]:
    """For each group of shingles with the same holders: those, its size, and if it is common."""
    is_common = is_among(shingle, common)
    # Sums of random numbers are equal only where the same numbers were added.
    marks = np.add.reduceat(keys(holders.values), holders.start[:-1])
    signature = marks ^ keys("common") * is_common
    # Sorted like the shingles, with each one's place in the lowest bits.
    bits = _spare_bits(shingle)
    packed = np.sort(signature.view(np.int64) & -1 << bits | np.arange(len(shingle)))
    first = np.flatnonzero(np.diff(packed >> bits, prepend=~packed[:1] >> bits))
    example = packed[first] & (1 << bits) - 1
    return holders.take(example), np.diff(first, append=len(packed)), is_common[example]


def in_enough_texts(shingles: Ragged, run: Ints, least: Ints) -> Bools:
    """For each of the shingles, whether `least[r]` or more of the texts of its run r have it."""
    shingle, holders = _occurrences(_in_order(shingles, run), run)
    is_another = np.diff(holders.values, prepend=-1) != 0
    is_another[holders.start[:-1]] = True
    its_run = run[holders.values[holders.start[:-1]]]
    enough = holders.marked(is_another) >= least[its_run]
    if not enough.any():
        return np.zeros(len(shingles.values), np.bool_)
    every = within(run[shingles.owner], shingles.values >> _spare_bits(run))
    return is_among(every, within(its_run[enough], shingle[enough]))


def within(run: Ints, shingle: Ints) -> Ints:
    """One hash for a shingle and its run."""
    return np.asarray(shingle + run * 0x2545F4914F6CDD1D)


def is_among(hashes: Ints, known: Ints) -> Bools:
    """As `np.isin`, which sorts both and is several times slower."""
    if not len(known):
        return np.zeros(len(hashes), np.bool_)
    return pl.Series(hashes).is_in(pl.Series(known).implode()).to_numpy()


def _spare_bits(texts: Ints) -> int:
    """A shingle's lowest bits give way to the number of its text, so that one sort orders both."""
    return len(texts).bit_length()


def _in_order(shingles: Ragged, run: Ints) -> Ints:
    return np.sort(shingles.values & -1 << _spare_bits(run) | shingles.owner)


def _occurrences(packed: Ints, run: Ints) -> tuple[Ints, Ragged]:
    """Each run's distinct shingles without their spare bits, and the texts in which each occurs."""
    bits = _spare_bits(run)
    shingle, text = packed >> bits, packed & (1 << bits) - 1
    its_run, opens = run[text], np.ones(len(text) + 1, np.bool_)
    opens[1:-1] = (shingle[1:] != shingle[:-1]) | (its_run[1:] != its_run[:-1])
    start = np.flatnonzero(opens)
    return shingle[start[:-1]], Ragged(text, start)
