"""Random strongly connected digraphs of many agents, in time that is linear in their edges."""

import numpy as np
from numpy.random import Generator
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.special import gammaln, lambertw, softmax

from swarmscope.stats.arrays import Bools, Ints

_RARELY_CUT_OFF = 0.1
"""How many agents a random graph may be expected to leave without an edge in, or one out."""


def large_sparse(agents: int, edges: int, rng: Generator) -> Ints:
    """By rejection where a random graph is nearly always strongly connected."""
    if 2 * agents * np.exp(-edges / agents) > _RARELY_CUT_OFF:
        return by_matching(agents, edges, rng)
    while not _is_strongly_connected(graph := any_graph(agents, edges, rng), agents):
        pass
    return graph


def any_graph(agents: int, edges: int, rng: Generator) -> Ints:
    """Uniform among all the digraphs of these sizes. An edge that comes twice is drawn again."""
    pairs = np.empty(0, np.int64)
    while missing := edges - len(pairs):
        more = np.sort(rng.integers(agents * (agents - 1), size=missing))
        pairs = np.insert(pairs, np.searchsorted(pairs, more), more) if len(pairs) else more
        pairs = pairs[np.append(True, pairs[1:] != pairs[:-1])]
    source, offset = np.divmod(pairs, agents - 1)
    return np.column_stack([source, offset + (offset >= source)])


def by_matching(agents: int, edges: int, rng: Generator) -> Ints:
    """Draw the degrees, and match the ends of edges at random. However sparse the graph, a few
    tries give a strongly connected one. It is uniform, except that the few edges which loop or
    repeat another are swapped away.

    Pérez-Giménez and Wormald count such graphs in this way (arXiv:1005.1285).
    """
    if edges == agents:
        cycle = rng.permutation(agents)
        return np.column_stack([cycle, np.roll(cycle, -1)])
    while True:
        outward, inward = (_degrees(agents, edges, rng) for _ in range(2))
        is_a_relay = outward + inward == 2
        # Degrees allow graphs without a loose cycle in proportion to the edges of their kernel.
        if rng.random() * min(edges, 3 * (edges - agents)) > edges - is_a_relay.sum():
            continue
        source, target = _matched(outward, inward, is_a_relay, rng)
        _make_simple(source, target, agents, rng)
        if _is_strongly_connected(graph := np.column_stack([source, target]), agents):
            return graph


def _is_strongly_connected(graph: Ints, agents: int) -> bool:
    matrix = coo_array((np.ones(len(graph)), graph.T), (agents, agents))
    return bool(connected_components(matrix, connection="strong", return_labels=False) == 1)


def _degrees(agents: int, edges: int, rng: Generator) -> Ints:
    """Poisson numbers from 1 up, given that they add up to `edges`."""
    mean = edges / agents
    rate = max(mean + lambertw(-mean * np.exp(-mean)).real, mean - 1)
    degree = np.arange(1, int(rate + 10 * rate**0.5) + 20)
    chances = softmax(degree * np.log(rate) - gammaln(degree + 1))
    while True:
        # How many agents have each degree is quick to draw, so many tries cost little.
        tries = rng.multinomial(agents, chances, 200)
        if len(fitting := tries[tries @ degree == edges]):
            return rng.permutation(np.repeat(degree, fitting[0]))


def _matched(outward: Ints, inward: Ints, is_a_relay: Bools, rng: Generator) -> tuple[Ints, Ints]:
    """The kernel is the agents with more than one edge in or out. The others only relay, and are
    strung along the kernel's edges."""
    kernel, relays = np.flatnonzero(~is_a_relay), rng.permutation(np.flatnonzero(is_a_relay))
    starts = np.repeat(kernel, outward[kernel])
    ends = rng.permutation(np.repeat(kernel, inward[kernel]))
    opens = np.append(True, rng.permutation(np.arange(outward.sum() - 1) < len(starts) - 1))
    source, target = np.empty((2, len(opens)), np.int64)
    closes = np.roll(opens, -1)
    source[opens], source[~opens], target[closes], target[~closes] = starts, relays, ends, relays
    return source, target


def _make_simple(source: Ints, target: Ints, agents: int, rng: Generator) -> None:
    """Swap the target of each loop or repeat with that of another edge, which keeps the degrees."""
    while True:
        pairs = source * agents + target
        ordered = np.sort(pairs)
        repeated = np.flatnonzero(np.isin(pairs, ordered[1:][np.diff(ordered) == 0]))
        if not len(faulty := np.append(repeated, np.flatnonzero(source == target))):
            return
        for one, other in zip(faulty, rng.integers(len(pairs), size=len(faulty)), strict=True):
            target[one], target[other] = target[other], target[one]
