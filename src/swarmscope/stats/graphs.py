"""Counts on the graph of who wrote to whom.

Each row of `targets` is one history of the same senders: the observed one, or a null draw. Period k
is the messages `period[k]:period[k + 1]`.
"""

import numpy as np

from swarmscope.stats.arrays import Bools, Floats, Ints, distinct, offsets, ratio
from swarmscope.stats.bits import bit_rows, has, ones, put
from swarmscope.stats.kernels import compiled, compiled_after


def received(targets: Ints, weight: Ints, period: Ints, agents: int) -> Ints:
    """`[row, period, agent]`: the total `weight` of the messages that each agent got. The weights
    may differ between the rows."""
    counts = np.zeros((len(targets), len(period) - 1, agents), np.int64)
    _count(targets, np.broadcast_to(weight, targets.shape), period, counts)
    return counts


@compiled_after(200_000, lambda targets, *_: targets.size)
def _count(targets: Ints, weight: Ints, period: Ints, counts: Ints) -> None:
    for row in range(len(targets)):
        for index in range(len(period) - 1):
            for message in range(np.uint64(period[index]), np.uint64(period[index + 1])):
                counts[row, index, np.uint32(targets[row, message])] += weight[row, message]


def persistence(sender: Ints, targets: Ints, period: Ints, agents: int, runs: int = 1) -> Floats:
    """`[row, period]`: the Jaccard similarity between a period and the one before it, of the sets
    of pairs who wrote to each other both ways. The periods are split evenly among the `runs`. The
    result is NaN for a run's first period, and if both sets are empty."""
    result = np.full((len(targets), len(period) - 1), np.nan)
    if (epochs := (len(period) - 1) // runs) > 1:
        _overlaps(sender, targets, period, epochs, bit_rows(2 * agents, agents), result)
    return result


@compiled
def _overlaps(
    sender: Ints, targets: Ints, period: Ints, epochs: int, wrote: Ints, result: Floats
) -> None:
    agents = len(wrote) // 2
    for row in range(len(targets)):
        before = 0
        for index in range(len(period) - 1):
            now, then = index % 2 * agents, (index + 1) % 2 * agents
            wrote[now : now + agents] = 0
            pairs = lasting = 0
            for message in range(period[index], period[index + 1]):
                a, b = sender[message], targets[row, message]
                new = has(wrote, now + b, a) & (not has(wrote, now + a, b))
                pairs += new
                lasting += new & has(wrote, then + a, b) & has(wrote, then + b, a)
                put(wrote, now + a, b)
            if index % epochs and pairs + before:
                result[row, index] = lasting / (pairs + before - lasting)
            before = pairs


def cut_share(source: Ints, target: Ints, agents: int, lost: int) -> float:
    """The share of connected ordered pairs of other agents that removing `lost` disconnects.

    Paths are directed and ignore timing. The result is NaN if no pair is connected. Above 1,024
    agents, it is estimated from the paths that start at 256 evenly spaced agents.
    """
    return float(cut_shares(np.zeros_like(source), source, target, agents, np.array([lost]))[0])


def cut_shares(run: Ints, source: Ints, target: Ints, agents: int, lost: Ints) -> Floats:
    """`cut_share` for several runs, of which run r loses the agent `lost[r]`."""
    origins = np.arange(agents) if agents <= 1024 else np.arange(256) * agents // 256
    before, after = _joined_pairs(run * agents + source, target, agents, origins, lost)
    return 1 - ratio(after, before)


def is_connected(one: Ints, other: Ints, agents: int) -> bool:
    """Whether these undirected edges join all the agents."""
    ends, first, nobody = (
        (np.append(one, other), np.append(other, one)),
        np.array([0]),
        np.array([-1]),
    )
    return bool(_joined_pairs(*ends, agents, first, nobody)[0, 0] == agents - 1)


def _joined_pairs(node: Ints, target: Ints, agents: int, origins: Ints, lost: Ints) -> Ints:
    node, onwards = np.divmod(distinct(node * agents + target), agents)
    joined, scratch = np.zeros((2, len(lost)), np.int64), np.zeros((3, agents), np.int64)
    _connect(offsets(node, len(lost) * agents), onwards, origins, lost, scratch, joined)
    return joined


@compiled_after(20_000, lambda _, onwards, origins, *__: len(onwards) * (1 + len(origins) // 8))
def _connect(
    start: Ints, onwards: Ints, origins: Ints, losses: Ints, scratch: Ints, joined: Ints
) -> None:
    """Count each run's connected pairs, with paths through its lost agent and then without."""
    reached, queue, queued, agents = scratch[0], scratch[1], scratch[2], scratch.shape[1]
    for run in range(len(losses)):
        lost, base = losses[run], run * agents
        for without in range(2):
            # Sixty-two origins at a time, as the bits of a word.
            for first in range(0, len(origins), 62):
                head = tail = 0
                for bit in range(min(62, len(origins) - first)):
                    origin = origins[first + bit]
                    if origin != lost:
                        reached[origin], queue[tail], queued[origin] = 1 << bit, origin, True
                        tail += 1
                joined[without, run] -= tail
                while head < tail:
                    node = queue[head % agents]
                    queued[node], head = False, head + 1
                    for at in range(start[base + node], start[base + node + 1]):
                        onward = onwards[at]
                        if reached[node] & ~reached[onward] and not (without and onward == lost):
                            reached[onward] |= reached[node]
                            if not queued[onward]:
                                queue[tail % agents], queued[onward] = onward, True
                                tail += 1
                for agent in range(agents):
                    if agent != lost:
                        joined[without, run] += ones(reached[agent])
                    reached[agent] = 0


@compiled_after(40_000, lambda traffic, *_: len(traffic) ** 3)
def nearly_cut_share(traffic: Floats, lost: int, trickle: float) -> float:
    """`cut_share` for a matrix of counts, where a mere trickle around `lost` is no path.

    From each origin, a set of reached agents grows along its heaviest outgoing traffic. It stops
    when all that traffic is under `trickle` times what leaves the set through `lost`.
    """
    cut, connected, beyond = 0, 0, _reached(traffic, lost, -1, 0.0)
    for origin in range(len(traffic)):
        if origin != lost:
            before = _reached(traffic, origin, -1, 0.0)
            before[origin] = before[lost] = False
            connected += before.sum()
            cut += (before & beyond & ~_reached(traffic, origin, lost, trickle)).sum()
    return cut / connected if connected else 0.0


@compiled
def _reached(traffic: Floats, origin: int, lost: int, trickle: float) -> Bools:
    reached, outgoing = np.zeros(len(traffic), np.bool_), np.zeros(len(traffic))
    into_lost, from_lost, newest = 0.0, traffic[lost].sum(), origin
    while True:
        reached[newest], outgoing[newest] = True, 0.0
        into_lost, from_lost = into_lost + traffic[newest, lost], from_lost - traffic[lost, newest]
        for agent in range(len(traffic)):
            outgoing[agent] += 0.0 if reached[agent] or agent == lost else traffic[newest, agent]
        if outgoing.sum() <= trickle * min(into_lost, from_lost):
            return reached
        newest = int(outgoing.argmax())
