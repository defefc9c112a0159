"""How a scripted agent writes a claim, from its evidence, its last claim and those it cites."""

from typing import NamedTuple

import numpy as np

from swarmscope.log import NOTHING
from swarmscope.stats.arrays import Ints, Keys
from swarmscope.stats.kernels import compiled
from swarmscope.stats.random import next_below, next_uniform, shuffle
from swarmscope.worlds.claims import kinds
from swarmscope.worlds.claims.board import Board

RELAYED = 24
"""The most statements that a claim passes on for other subtasks."""


class TurnInputs(NamedTuple):
    """For each turn: the slots that its current and home subtasks need, and its evidence."""

    node: Ints
    needed: Ints
    held_slot: Ints
    held: Ints
    slots: int
    stride: int


@compiled
def compose(
    kind: Ints,
    cites: Ints,
    board: Board,
    inputs: TurnInputs,
    length: Ints,
    room: int,
    error_rate: float,
    key: Keys,
) -> tuple[Ints, Ints, Ints]:
    """Return each new claim's slots and wordings, and a random number for each one miscopied.

    A claim states what the agent's subtasks need, then its evidence, then (while there is room)
    other problems' results, and facts of unsolved problems. If sources disagree, its own evidence
    wins; otherwise a running vote decides, starting from its own last claim. Any statement that is
    not repeated from that last claim may be miscopied.
    """
    shape, streams = (len(kind), board.slot.shape[1]), key.copy()
    slots, wordings = np.full(shape, NOTHING), np.full(shape, NOTHING)
    miscopies = np.full(shape, NOTHING)
    best, noted = np.full(inputs.slots, NOTHING), np.full(inputs.slots, NOTHING)
    lead, met = np.zeros(inputs.slots, np.int64), np.empty(inputs.slots, np.int64)
    placed = np.full(inputs.slots, NOTHING)
    for turn, node in enumerate(inputs.node):
        if kind[turn] in (kinds.ENDORSE, kinds.DELEGATE, kinds.PASS, kinds.SEARCH, kinds.VISIT):
            continue
        stream, needed, size = streams[turn : turn + 1], inputs.needed[turn], 0
        last = node * board.depth + board.count[node] - 1 if board.count[node] else NOTHING
        for source in range(-1, 0 if kind[turn] == kinds.CONTRADICT else cites.shape[1]):
            claim = last if source < 0 else cites[turn, source]
            for at in range(0 if claim == NOTHING or (source >= 0 and claim == last) else shape[1]):
                slot, wording = board.slot[claim, at], board.wording[claim, at]
                if wording == NOTHING:
                    continue
                if best[slot] == NOTHING:
                    met[size], size = slot, size + 1
                lead[slot] += 1 if best[slot] == wording else -1
                if lead[slot] < 0:
                    best[slot], lead[slot] = wording, 1
                if source < 0:
                    noted[slot] = wording
        for at, slot in enumerate(inputs.held_slot[turn]):
            if slot != NOTHING:
                if best[slot] == NOTHING:
                    met[size], size = slot, size + 1
                best[slot] = inputs.held[turn, at]

        column, left, passed = 0, room, 0
        for own in (needed, inputs.held_slot[turn]):
            for slot in own:
                if slot != NOTHING and placed[slot] != turn:
                    slots[turn, column], wordings[turn, column] = slot, best[slot]
                    placed[slot] = turn
                    left -= 0 if best[slot] == NOTHING else length[best[slot]]
                column += 1
        shuffle(stream, met[:size])
        for results in (True, False):
            for slot in met[:size]:
                fact = slot % inputs.stride
                wanted = not fact if results else fact > 0 and best[slot - fact] == NOTHING
                fits = passed < RELAYED and length[best[slot]] <= left
                if wanted and fits and placed[slot] != turn:
                    slots[turn, column], wordings[turn, column] = slot, best[slot]
                    column, left, passed = column + 1, left - length[best[slot]], passed + 1

        for at in range(column):
            copied = wordings[turn, at] != NOTHING and wordings[turn, at] != noted[slots[turn, at]]
            if copied and next_uniform(stream) < error_rate:
                miscopies[turn, at] = next_below(stream, 2**20)
        best[met[:size]], noted[met[:size]], lead[met[:size]] = NOTHING, NOTHING, 0
    return slots, wordings, miscopies
