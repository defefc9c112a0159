"""The state of a batch of hidden-code runs. A node is an agent in a run: row × agents + agent."""

import numpy as np

from swarmscope.engine.contracts import Batch
from swarmscope.log import NOTHING
from swarmscope.stats.arrays import Ints, offsets
from swarmscope.stats.bits import bit_rows, put
from swarmscope.stats.kernels import compiled
from swarmscope.stats.random import uniform
from swarmscope.worlds.hidden_code.puzzles import CLUES, PLACES, POOL, verified_puzzle
from swarmscope.worlds.hidden_code.settings import HiddenCodeSettings
from swarmscope.worlds.hidden_code.views import Mail


class Deal:
    """One epoch's puzzles. In each run, agent `holder[row, k]` is given clue `clue[row, k]`."""

    def __init__(self, batch: Batch, settings: HiddenCodeSettings, agents: int, epoch: int) -> None:
        self.puzzle = (batch.replicate * settings.epochs + epoch) % POOL
        place = (uniform(batch.keys("digits", epoch)) * len(PLACES)).astype(np.int64)
        moved = [
            verified_puzzle(batch.seed, number, settings.min_clues).moved(PLACES[at])
            for number, at in zip(self.puzzle.tolist(), place.tolist(), strict=True)
        ]
        self.code = np.array([code for code, _ in moved])
        self.texts = [texts for _, texts in moved]
        cards, rows = np.arange(max(agents, CLUES)), np.arange(len(batch))[:, None]
        seats = batch.keys("seat of clue", epoch, cards[:agents], rows).argsort(axis=1)
        clues = batch.keys("order of clues", epoch, cards[:CLUES], rows).argsort(axis=1)
        self.holder, self.clue = seats[:, cards % agents], clues[:, cards % CLUES]
        self.own = np.zeros(len(batch) * agents, np.int64)
        np.bitwise_or.at(self.own, rows * agents + self.holder, 1 << self.clue)

    def words(self, row: int, clues: int) -> list[str]:
        return [text for bit, text in enumerate(self.texts[row]) if clues >> bit & 1]

    def quoted(self, row: int, text: str) -> int:
        """A bit mask of the clues that a text quotes word for word."""
        folded = text.lower()
        return sum(1 << bit for bit, clue in enumerate(self.texts[row]) if clue.lower() in folded)


class Society:
    """Mail, partners, follows and notes last across epochs. Posts and solves last for one."""

    def __init__(self, runs: int, agents: int) -> None:
        self.nodes = runs * agents
        self.partners, self.following = bit_rows(self.nodes, agents), bit_rows(self.nodes, agents)
        self.notes = np.full(self.nodes, NOTHING)
        self.deliver(*[np.empty(0, np.int64)] * 4)
        self.begin_epoch()

    def forget(self) -> None:
        self.partners[:], self.noted_clues[:], self.notes[:] = 0, 0, NOTHING

    def begin_epoch(self) -> None:
        self.noted_clues = np.zeros(self.nodes, np.int64)
        self.solved = np.zeros(self.nodes, np.bool_)
        self.post_round, self.post_text = np.full(self.nodes, NOTHING), np.full(self.nodes, NOTHING)
        self.post_clues = np.zeros(self.nodes, np.int64)

    def deliver(self, to: Ints, sender: Ints, clues: Ints, text: Ints) -> None:
        order = np.argsort(to, kind="stable")
        self.mail = Mail(offsets(to, self.nodes), sender[order], clues[order], text[order])


@compiled
def link(ties: Ints, node: Ints, other: Ints) -> None:
    for at in range(len(node)):
        put(ties, node[at], other[at])
