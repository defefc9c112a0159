"""Permutation tests for matched designs, and Holm's correction."""

import math
from itertools import permutations
from typing import NamedTuple

import numpy as np
from scipy.special import fdtrc, stdtr

from swarmscope.stats.arrays import Floats, Ints, Keys
from swarmscope.stats.kernels import compiled
from swarmscope.stats.random import next_below, shuffle

PERMUTATIONS = 10_000
_TIE = 1e-9
_TABLE_ROWS = 512


class Permuted(NamedTuple):
    """For each outcome: F, its p-value, and for two levels the one-sided p-values."""

    f: Floats
    p: Floats
    p_increase: Floats
    p_decrease: Floats
    least_p: float
    least_one_sided_p: float


def permute_levels(values: Floats, key: Keys, draws: int = PERMUTATIONS) -> Permuted:
    """Test a factor in `values[replicate, stratum, level, outcome]`, for all outcomes at once.

    Level labels are permuted within each replicate and stratum (a combination of the other
    factors): in every way when there are at most `draws`, and else `draws` times, with
    p = (k + 1) / (draws + 1).

    The statistic is the repeated-measures F of the replicate-by-level means, which for two levels
    is the paired t squared. Strata of one replicate share their random draws and so move together,
    which permuting them apart ignores. So with several strata, p is never below that of the F
    distribution, whose error comes from the differences between replicates alone.
    """
    replicates, strata, levels, _ = values.shape
    shifted = values - values[:, :, :1]
    centred = np.ascontiguousarray(shifted - shifted.mean(axis=2, keepdims=True))
    log_ways = strata * math.lgamma(levels + 1)
    exhaustive = replicates * log_ways <= math.log(draws) + _TIE
    listed = exhaustive or log_ways <= math.log(_TABLE_ROWS)
    orders = np.array(list(permutations(range(levels))) if listed else []).reshape(-1, levels)
    if exhaustive:
        draws = len(orders) ** (strata * replicates)
    means = centred.sum(axis=1)
    share, signed = _explained(means.sum(axis=0), (means**2).sum(axis=(0, 1)), replicates)
    null = _permute(centred, orders.astype(np.int64), draws, exhaustive, key.copy())
    null = null.reshape(draws, levels + 1, -1)
    null_share, null_signed = _explained(null[:, :-1], null[:, -1], replicates)

    added = 0 if exhaustive else 1

    def tail(extreme: Floats) -> Floats:
        return np.asarray(((extreme >= -_TIE).sum(axis=0) + added) / (draws + added))

    freedom = replicates - 1
    with np.errstate(divide="ignore", invalid="ignore"):
        f = freedom * share / np.where(share < 1 - 1e-12, 1 - share, 0)
    p = tail(np.sqrt(null_share) - np.sqrt(share))
    increase, decrease = tail(null_signed - signed), tail(signed - null_signed)
    if strata > 1:
        t = np.copysign(np.sqrt(f), signed)
        p = np.maximum(p, fdtrc(levels - 1, (levels - 1) * freedom, f))
        increase = np.maximum(increase, stdtr(freedom, -t))
        decrease = np.maximum(decrease, stdtr(freedom, t))
    least = 1 / (draws + added)
    return Permuted(f, p, increase, decrease, least * (len(orders) if exhaustive else 1), least)


def _explained(totals: Floats, squares: Floats, replicates: int) -> tuple[Floats, Floats]:
    """Return the share of the variation that lies between levels (it rises with F), and its square
    root with the sign of the last level minus the first."""
    between = (totals**2).sum(axis=-2) / replicates
    share = np.divide(between, squares, out=np.zeros_like(between), where=squares > 0)
    return share, np.sqrt(share) * np.sign(totals[..., -1, :] - totals[..., 0, :])


@compiled
def _permute(values: Floats, orders: Ints, draws: int, exhaustive: bool, stream: Keys) -> Floats:
    """For each arrangement: the totals of each level, and then the sums of squares.

    Where a replicate has few arrangements (`orders` lists a stratum's), those of several replicates
    are tabulated together, and a draw costs one row of the table.
    """
    replicates, strata, levels, outcomes = values.shape
    width, ways = (levels + 1) * outcomes, len(orders) ** strata
    null, table = np.zeros((draws, width)), np.zeros((draws if exhaustive else _TABLE_ROWS, width))
    order, row, size = np.empty((strata, levels), np.int64), np.empty(width), 1
    order[:] = np.arange(levels)
    for replicate in range(replicates):
        for way in range((ways or draws) - 1, -1, -1):
            for stratum in range(strata):
                if ways:
                    order[stratum] = orders[way // len(orders) ** stratum % len(orders)]
                else:
                    shuffle(stream, order[stratum])
            _arrange(values[replicate], order, row)
            for earlier in range(size if ways else 0):
                for at in range(width):
                    table[way * size + earlier, at] = table[earlier, at] + row[at]
            for at in range(0 if ways else width):
                null[way, at] += row[at]
        size *= ways or 1
        if ways and (replicate == replicates - 1 or size * ways > len(table)):
            for draw in range(draws):
                target, source = null[draw], table[draw if exhaustive else next_below(stream, size)]
                for at in range(width):
                    target[at] += source[at]
            table[0], size = 0.0, 1
    return null


@compiled
def _arrange(values: Floats, order: Ints, row: Floats) -> None:
    strata, levels, outcomes = values.shape
    row[:] = 0.0
    for level in range(levels):
        for outcome in range(outcomes):
            total = 0.0
            for stratum in range(strata):
                total += values[stratum, order[stratum, level], outcome]
            row[level * outcomes + outcome] = total
            row[levels * outcomes + outcome] += total * total


def holm(p: Floats) -> Floats:
    """Holm's step-down adjusted p-values. A NaN does not count as a test, and stays NaN."""
    order = np.argsort(p)[: np.count_nonzero(~np.isnan(p))]
    adjusted = np.full(len(p), np.nan)
    scaled = p[order] * np.arange(len(order), 0, -1)
    adjusted[order] = np.minimum(np.maximum.accumulate(scaled), 1)
    return adjusted
