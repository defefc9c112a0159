"""Measures of inequality. Each works along the last axis, and gives NaN if all amounts are zero."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from swarmscope.stats.arrays import Floats, Ints, Keys, offsets
from swarmscope.stats.kernels import compiled
from swarmscope.stats.random import next_below

Amounts = NDArray[Any]
_FIRST = -1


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
    """The Lorenz curve: the share held by the poorest 0%, 5%, … 100%."""
    count, held = amounts.shape[-1], shares(np.sort(amounts))
    whole, part = np.divmod(np.linspace(0, count, points), 1)
    at = np.minimum(whole.astype(np.int64), count - 1)
    return np.asarray(np.cumsum(held, axis=-1)[..., at] - (1 - part - whole + at) * held[..., at])


def top_tenth_by_chance(holder: Ints, time: Ints, holders: int, draws: int, key: Keys) -> Floats:
    """Null draws of the share of events that the top 10% make, were all holders alike.

    A turn is all that one holder did at one time. Each draw keeps the turns, and redraws who took
    them. A first turn stays with its holder, who may have joined late. A turn that came soon after
    its holder's last goes to a holder whose last turn was just as long ago, so a streak is one
    draw. Any other turn starts a streak, and goes to any holder who has joined, has not left, and
    is not in a streak.
    """
    if not len(holder):
        return np.full(draws, np.nan)
    step = np.unique(time, return_inverse=True)[1]
    steps = int(step.max()) + 1
    first, last = _spans(holder, step)
    if (steps - 1 - last).sum() > first.sum():
        # Joining is kept exactly and leaving only roughly, so run time the way with less leaving.
        step, first, last = steps - 1 - step, steps - 1 - last, steps - 1 - first
    turn, amount = np.unique(holder * steps + step, return_counts=True)
    holder, step = np.unique(turn // steps, return_inverse=True)[1], turn % steps
    wait = np.where(np.diff(holder, prepend=-1), _FIRST, np.diff(step, prepend=0))
    soon = _soon(holder, wait, steps)
    wait[wait > soon] = 0
    streaks = np.bincount(holder[wait <= 0])
    # A holder has left once it has been silent for its usual time between streaks.
    leaves = np.full(holders, np.inf)
    leaves[: len(first)] = np.where(
        streaks > 2, last + (last - first) / np.maximum(streaks - 1, 1), np.inf
    )
    # Holders that never act have not joined, unless under half as many act as chance would have.
    by_chance = holders * (1 - (1 - 1 / holders) ** streaks.sum())
    passed_over = np.arange(len(first), holders if len(first) < by_chance / 2 else 0)
    order = np.argsort(step, kind="stable")
    turns = offsets(step, steps), holder[order], amount[order], wait[order]
    return _redrawn(*turns, soon, passed_over, leaves, draws, key)


def _soon(holder: Ints, wait: Ints, steps: int) -> int:
    """The longest wait within a streak: half the usual one, or more in a log with bursts.

    That is one in which clearly more waits are short than each holder's own pace explains. The
    longer window lets several streaks interleave, and would only cost power elsewhere.
    """
    turns, again = np.bincount(holder), wait != _FIRST
    usual = (float(effective_number(turns)) - 1) * steps / len(holder)
    half = max(1, int(np.ceil(usual / 2)))
    short = 1 - (1 - (turns[holder[again]] - 1) / steps) ** half
    excess = np.count_nonzero(wait[again] <= half) - short.sum()
    # With few holders, a window much past the usual wait would leave the null nobody to draw.
    wide = max(half, int(usual), int(1.5 * usual) - 2)
    soon = wide if excess > 3 * np.sqrt(short @ (1 - short)) else half
    goes_on = again & (wait <= soon)
    # To return all through a run, as a supervisor does, is no streak.
    return 1 if np.bincount(np.cumsum(~goes_on), wait * goes_on).max() > 0.9 * steps else soon


def _spans(holder: Ints, step: Ints) -> tuple[Ints, Ints]:
    """The first and last step of each holder that has any."""
    order = np.lexsort((step, holder))
    starts = np.unique(holder[order], return_index=True)[1]
    return step[order[starts]], step[order[np.append(starts[1:], len(order)) - 1]]


@compiled
def _redrawn(
    start: Ints,
    actual: Ints,
    amount: Ints,
    wait: Ints,
    soon: int,
    passed_over: Ints,
    leaves: Floats,
    draws: int,
    key: Keys,
) -> Floats:
    """The turns of step s are `start[s]:start[s + 1]`. `wait` is 0 for one that starts a streak."""
    shares, stream, holders = np.empty(draws), key.copy(), len(leaves)
    # The first `idle[s]` of step s's entries in `took` have had no turn since.
    took = np.empty(len(amount), np.int64)
    free, gone = np.empty(holders, np.int64), np.empty(holders, np.int64)
    for draw in range(draws):
        total, idle = np.zeros(holders, np.int64), np.diff(start)
        frees, gones = len(passed_over), 0
        free[:frees] = passed_over
        for step in range(len(start) - 1):
            for at in range(idle[step - soon - 1] if step > soon else 0):
                free[frees], frees = took[start[step - soon - 1] + at], frees + 1
            for turn in range(start[step], start[step + 1]):
                holder = actual[turn] if wait[turn] == _FIRST else -1
                if wait[turn] > 0:
                    then = step - wait[turn]
                    at = start[then] + next_below(stream, idle[then])
                    holder, idle[then] = took[at], idle[then] - 1
                    took[at] = took[start[then] + idle[then]]
                while holder < 0 and frees:
                    at = next_below(stream, frees)
                    holder, frees = free[at], frees - 1
                    free[at] = free[frees]
                    if leaves[holder] < step:
                        gone[gones], gones, holder = holder, gones + 1, -1
                if holder < 0:
                    # All who are present are in a streak, so the last to leave comes back.
                    holder, gones = gone[gones - 1], gones - 1
                took[turn] = holder
                total[holder] += amount[turn]
        shares[draw] = np.sort(total)[holders - (holders + 9) // 10 :].sum() / total.sum()
    return shares
