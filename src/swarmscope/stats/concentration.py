"""Measures of inequality. Each works along the last axis, and gives NaN if all amounts are zero."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from swarmscope.stats.arrays import Floats, Ints, Keys, compiled
from swarmscope.stats.random import next_below

Amounts = NDArray[Any]


def shares(amounts: Amounts) -> Floats:
    with np.errstate(invalid="ignore"):
        return np.asarray(amounts / amounts.sum(axis=-1, keepdims=True))


def top_share(amounts: Amounts) -> Floats:
    return np.asarray(shares(amounts).max(axis=-1))


def gini(amounts: Amounts) -> Floats:
    """Σ|xᵢ − xⱼ| / (2N·Σx), zeros included. Its greatest value is 1 − 1/N."""
    count = amounts.shape[-1]
    weight = (2 * np.arange(1, count + 1) - count - 1) / count
    return np.asarray((shares(np.sort(amounts)) * weight).sum(axis=-1))


def effective_number(amounts: Amounts) -> Floats:
    """1 / Σ share²: how many equal holders would be as concentrated."""
    return np.asarray(1 / (shares(amounts) ** 2).sum(axis=-1))


def top_percent_share(amounts: Amounts, percent: int, active_only: bool = False) -> Floats:
    """The share of the top ⌈kN/100⌉, where N counts all holders or only those above zero."""
    count = (amounts > 0).sum(axis=-1, keepdims=True) if active_only else amounts.shape[-1]
    top = np.arange(amounts.shape[-1]) < -(-percent * count // 100)
    return np.asarray((shares(np.sort(amounts)[..., ::-1]) * top).sum(axis=-1))


def lorenz(amounts: Amounts, points: int = 21) -> Floats:
    """The Lorenz curve of a 1-D array: the share held by the poorest 0%, 5%, … 100%."""
    held = np.concatenate([[0], np.cumsum(shares(np.sort(amounts)))])
    return np.asarray(np.interp(np.linspace(0, 1, points), np.linspace(0, 1, len(held)), held))


@compiled
def top_tenth_by_chance(start: Ints, amount: Ints, holders: int, draws: int, key: Keys) -> Floats:
    """Null draws of the share that the top 10% hold. In each draw, the amounts of round r,
    `amount[start[r]:start[r + 1]]`, go to distinct holders picked at random."""
    shares, stream, order = np.empty(draws), key.copy(), np.arange(holders)
    for draw in range(draws):
        total = np.zeros(holders, np.int64)
        for round in range(len(start) - 1):
            for at in range(start[round + 1] - start[round]):
                other = at + next_below(stream, holders - at)
                order[at], order[other] = order[other], order[at]
                total[order[at]] += amount[start[round] + at]
        shares[draw] = np.sort(total)[holders - (holders + 9) // 10 :].sum() / total.sum()
    return shares
