"""Array types, and small array helpers."""

from itertools import pairwise
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

Ints: TypeAlias = NDArray[np.integer[Any]]
Floats: TypeAlias = NDArray[np.floating[Any]]
Bools: TypeAlias = NDArray[np.bool_]
Keys: TypeAlias = NDArray[np.uint64]


class Ragged(NamedTuple):
    """Lists of any lengths: list k is `values[start[k]:start[k + 1]]`."""

    values: Ints
    start: Ints

    @classmethod
    def of(cls, values: Ints, sizes: Ints) -> "Ragged":
        return cls(values, np.append(0, np.cumsum(sizes, dtype=np.int64)))

    @property
    def sizes(self) -> Ints:
        return np.diff(self.start)

    @property
    def owner(self) -> Ints:
        """The list that each value is in."""
        return np.repeat(np.arange(len(self.start) - 1), self.sizes)

    def take(self, lists: Ints) -> "Ragged":
        sizes = self.start[lists + 1] - self.start[lists]
        return Ragged.of(self.values[ranges(self.start[lists], sizes)], sizes)

    def marked(self, marks: Bools) -> Ints:
        """How many values of each list have a mark."""
        return np.diff(np.searchsorted(np.flatnonzero(marks), self.start))

    def totals(self) -> Ints:
        return np.diff(np.append(0, np.cumsum(self.values))[self.start])

    def to_lists(self) -> list[list[Any]]:
        values = self.values.tolist()
        return [values[first:stop] for first, stop in pairwise(self.start.tolist())]


def offsets(group: Ints, groups: int) -> Ints:
    """Where each group starts in an array sorted by group, with the length at the end."""
    return np.concatenate([[0], np.cumsum(np.bincount(group, minlength=groups))])


def ranges(first: Ints, size: Ints) -> Ints:
    """`size[k]` consecutive numbers from each `first[k]`, one range after another."""
    return np.asarray(np.repeat(first - (np.cumsum(size) - size), size) + np.arange(size.sum()))


def distinct(values: Ints) -> Ints:
    """As `np.unique`, whose hash table is fifty times slower where most values differ."""
    ordered = np.sort(values)
    return np.append(ordered[:1], ordered[1:][ordered[1:] != ordered[:-1]])


def read_only(values: Ints) -> Ints:
    view = values.view()
    view.flags.writeable = False
    return view


def ratio(top: Any, bottom: Any) -> Floats:
    """NaN where there is nothing to divide by."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(bottom > 0, np.divide(top, bottom), np.nan)


def known_mean(values: Floats) -> Floats:
    """The mean along the last axis of the values that are not NaN."""
    known = ~np.isnan(values)
    return ratio(np.where(known, values, 0).sum(axis=-1), known.sum(axis=-1))


def tally(group: Ints, member: Ints, members: int, weight: Ints | None = None) -> Ints:
    """`[group, member]` counts, or sums of weights, with a row for each group that occurs."""
    present, row = np.unique(group, return_inverse=True)
    counts = np.bincount(row * members + member, weight, len(present) * members)
    return counts.astype(np.int64).reshape(-1, members)
