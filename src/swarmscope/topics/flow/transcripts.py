"""Each run's words in order, as the findings about text read them."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import msgspec
import numpy as np
import polars as pl

from swarmscope.analysis.contracts import Analysis, Scope, shared
from swarmscope.analysis.needs import Need
from swarmscope.analysis.run_arrays import RunArrays
from swarmscope.io.progress import counted
from swarmscope.log.schema import Role
from swarmscope.stats.arrays import Ints, Ragged
from swarmscope.topics.flow.boilerplate import common_shingles, in_nearly_all
from swarmscope.topics.flow.talk import SPOKEN, SpokenText, talks


class Passage(msgspec.Struct, gc=False):
    """A prompt holds only what its agent had not been shown before. `event` is the agent's latest.

    A message is a reply with a `target`, or one that is a `broadcast`. `place` is its row among
    the run's passages, unless it is a message. Its shingles are given as `fragments`: see
    stats/words/fragments.py.
    """

    role: Role
    agent: str | None
    event: int | None
    tool: str | None
    target: str | None
    broadcast: bool
    place: int | None
    pieces: list[str]
    fragments: list[int]
    is_a_task: bool

    @property
    def text(self) -> str:
        return "".join(self.pieces)


@dataclass
class Transcript:
    """One run. `billed` has the agents that called a model. `sizes` has the number of shingles in
    each fragment, and `common` the fragments that most runs share."""

    run: int
    cell: int
    passages: list[Passage]
    billed: set[str]
    sizes: list[int]
    common: set[int]

    def of_role(self, *roles: Role) -> list[Passage]:
        return [passage for passage in self.passages if passage.role in roles]

    def size(self, fragments: Iterable[int]) -> int:
        """How many shingles these fragments have."""
        sizes, total = self.sizes, 0
        for fragment in fragments:
            total += sizes[fragment]
        return total

    def own_words(self) -> Iterator[tuple[Passage, set[int]]]:
        """Each passage, with its fragments less the boilerplate."""
        boilerplate = self._boilerplate
        return ((one, {*one.fragments} - boilerplate) for one in self.passages)

    @cached_property
    def _boilerplate(self) -> set[int]:
        """What most runs share, the task, and what nearly every reply has, such as a preamble."""
        template = in_nearly_all([reply.fragments for reply in self.of_role("reply")])
        return template.union(
            self.common, *(one.fragments for one in self.passages if one.is_a_task)
        )


def transcripts_of(scope: Scope) -> list[Transcript]:
    return [one for one in transcripts(scope.analysis) if one.cell == scope.cell]


@shared
def transcripts(analysis: Analysis) -> list[Transcript]:
    """Of the runs that have any text."""
    common, parts = common_shingles(analysis), talks(analysis)
    found = (one for talk in parts for one in _read(talk, common))
    return list(counted(found, "Matching text", sum(len(talk.cells) for talk in parts), "runs"))


def _read(talk: SpokenText, common: Ints) -> Iterator[Transcript]:
    texts, is_a_task = np.array(talk.texts.to_list(), object), talk.is_a_task
    for rows in talk.batches():
        found = talk.fragments(rows, common)
        sizes, shared_by_most = found.size.tolist(), defaultdict[int, set[int]](set)
        is_common = found.common[found.of_text.values]
        its_run = talk.run[rows][found.of_text.owner[is_common]]
        for run, fragment in zip(
            its_run.tolist(), found.of_text.values[is_common].tolist(), strict=True
        ):
            shared_by_most[run].add(fragment)
        runs, *columns = (column.to_list() for column in talk.passages[rows])
        places, start = talk.pieces.take(rows)
        columns += Ragged(texts[places], start).to_lists(), found.of_text.to_lists()
        passages = map(Passage, *columns, is_a_task[rows].tolist())
        for run, count in Counter(runs).items():
            own, billed = [*islice(passages, count)], {*talk.billed.get(run, ())}
            yield Transcript(run, talk.cells[run], own, billed, sizes, shared_by_most[run])


def _replies(part: RunArrays) -> pl.DataFrame:
    found = part.log.events.filter(SPOKEN), part.log.table("passages").filter(role="reply")
    return pl.concat(frame.select("run") for frame in found)


REPLIES = Need("The log does not hold the text of any message or reply.", _replies)
PROMPTS = Need(
    "The log does not hold the agents' prompts, so it does not show what each one read.",
    lambda part: part.log.table("passages").filter(role="prompt"),
)
TOOL_RESULTS = Need(
    "The log does not hold the result of any tool.",
    lambda part: part.log.table("passages").filter(role="result"),
)
