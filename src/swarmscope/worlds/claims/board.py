"""Stores the claims of a batch, and samples those that fit an agent's context."""

from typing import NamedTuple

import numpy as np

from swarmscope.engine.topologies import Network
from swarmscope.log import NOTHING
from swarmscope.models.messages import CHARACTERS_A_TOKEN
from swarmscope.stats.arrays import Ints, Keys
from swarmscope.stats.kernels import compiled
from swarmscope.stats.random import next_below, shuffle

_HEADING_CHARACTERS = 40
LEAST_TOKENS = int(_HEADING_CHARACTERS / CHARACTERS_A_TOKEN)


class Board(NamedTuple):
    """All claims. A node (row × agents + agent) has `count[node]`; its k-th is node × depth + k.

    `slot` and `wording` hold each claim's statements (see statements.py). `text` is NOTHING for a
    scripted agent's claim. `parent` is the event number of the first claim that it cites.
    """

    depth: int
    count: Ints  # type: ignore[assignment]
    event: Ints
    kind: Ints
    parent: Ints
    subtask: Ints
    text: Ints
    tokens: Ints
    activity: Ints
    slot: Ints
    wording: Ints


def empty_board(nodes: int, depth: int, width: int) -> Board:
    columns = (np.zeros(nodes * depth, np.int64) for _ in range(7))
    statements = (np.zeros((nodes * depth, width), np.int32) for _ in range(2))
    return Board(depth, np.zeros(nodes, np.int64), *columns, *statements)


def post(board: Board, node: Ints, characters: Ints, **columns: Ints) -> Ints:
    """Add one claim for each of these nodes, and give their numbers."""
    claim: Ints = node * board.depth + board.count[node]
    board.count[node] += 1
    board.activity[claim] = 1
    board.tokens[claim] = (characters + _HEADING_CHARACTERS) / CHARACTERS_A_TOKEN
    for name, values in columns.items():
        getattr(board, name)[claim] = values
    return claim


@compiled
def visible(
    board: Board, node: Ints, incoming: Network, pins: tuple[Ints, Ints], budget: int, key: Keys
) -> Ints:
    """The claims that each node sees, shuffled: its own last claim, any pinned for it, and a
    uniform sample of its in-neighbours' claims that fits what is left of the token budget."""
    agents, start, source = incoming
    pin_start, pinned = pins
    pool = np.diff(start).max() * board.count.max()
    width = 1 + min(budget // LEAST_TOKENS, pool) + np.diff(pin_start).max()
    shown, streams, widest = np.full((len(node), width), NOTHING), key.copy(), 1
    ends, order, swaps = np.zeros(agents, np.int64), np.arange(pool), np.empty(pool, np.int64)
    for turn, own in enumerate(node):
        stream, seen, size, room = streams[turn : turn + 1], shown[turn], 0, budget
        if board.count[own]:
            seen[0], size = own * board.depth + board.count[own] - 1, 1
        for claim in pinned[pin_start[own] : pin_start[own + 1]]:
            if claim != seen[0]:
                seen[size], size, room = claim, size + 1, room - board.tokens[claim]
        sources = source[start[own] : start[own + 1]]
        first, given, total = own - own % agents, size, 0
        for at, other in enumerate(sources):
            ends[at] = total = total + board.count[first + other]
        drawn = 0
        while drawn < total:
            swap = swaps[drawn] = drawn + next_below(stream, total - drawn)
            index, order[swap], drawn = order[swap], order[drawn], drawn + 1
            at = int(np.searchsorted(ends[: len(sources)], index, "right"))
            claim = (first + sources[at]) * board.depth + ends[at] - 1 - index
            if claim in seen[:given]:
                continue
            if board.tokens[claim] > room:
                break
            seen[size], size, room = claim, size + 1, room - board.tokens[claim]
        for swap in swaps[:drawn]:
            order[swap] = swap
        shuffle(stream, seen[:size])
        widest = max(widest, size)
    return shown[:, :widest].copy()
