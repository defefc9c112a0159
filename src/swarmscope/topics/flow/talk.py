"""What was said and shown in a log, as a table of passages with their words hashed."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from swarmscope.analysis.contracts import Analysis, shared
from swarmscope.analysis.run_arrays import integers
from swarmscope.io.progress import counted
from swarmscope.log import Log
from swarmscope.log.pieces import BETWEEN_MESSAGES
from swarmscope.log.schema import TRAFFIC
from swarmscope.stats.arrays import Bools, Ints, Ragged
from swarmscope.stats.words.fragments import Fragments, fragments_of
from swarmscope.stats.words.shingles import hashed_words, shingles_of

TURNS_READ = 50_000
"""How much of a study is read. An audit is read whole."""
SPOKEN = pl.col("kind").is_in([*TRAFFIC, "turn"]) & pl.col("text").is_not_null()
_WORDS_AT_ONCE = 1_000_000


class SpokenText:
    """The passages of some whole runs that have any word, in order. Each is joined from `pieces`,
    which are places among the `texts`. A text is hashed once, however often it is shown."""

    def __init__(self, log: Log) -> None:
        said = _said(log)
        known = log.table("texts")
        used = known.filter(pl.col("text").is_in(said["pieces"].explode().implode()))
        self.texts, self._words = used["content"], hashed_words(used["content"])
        places = np.searchsorted(integers(used, "text"), said["pieces"].explode().to_numpy())
        pieces = Ragged.of(places, said["pieces"].list.len().to_numpy())
        lengths = Ragged(self._words.sizes[places], pieces.start).totals()
        self.passages = said.drop("pieces").filter(lengths > 0)
        self.pieces, self._lengths = pieces.take(np.flatnonzero(lengths)), lengths[lengths > 0]
        self.run = integers(self.passages, "run")
        self.cells = dict(log.runs.select("run", "cell").rows())
        billed = log.table("calls").join(log.agents, on=["run", "agent"]).group_by("run")
        self.billed = dict(billed.agg(pl.col("name").unique()).rows())

    @property
    def is_a_task(self) -> Bools:
        """Whether the log marks each passage as the task, or a person opens the run with it."""
        opening = pl.col("run").is_first_distinct() & pl.col("agent").is_in(["user", "human"])
        marked = opening.fill_null(False) | (pl.col("role") == "task")
        return self.passages.select(marked).to_series().to_numpy()

    def shingles(self, rows: Ints) -> Ragged:
        return shingles_of(self._words, self.pieces.take(rows))

    def fragments(self, rows: Ints, common: Ints) -> Fragments:
        return fragments_of(self._words, self.pieces.take(rows), self.run[rows], common)

    def batches(self) -> Iterator[Ints]:
        """The rows of a few whole runs at a time."""
        before = (np.cumsum(self._lengths) - self._lengths)[np.searchsorted(self.run, self.run)]
        cuts = np.flatnonzero(np.diff(before // _WORDS_AT_ONCE)) + 1
        return filter(len, np.split(np.arange(len(self.run)), cuts))


@shared
def talks(analysis: Analysis) -> list[SpokenText]:
    parts = counted(
        analysis.sample(TURNS_READ), "Reading text", len(analysis.log.runs), "runs", len
    )
    return [SpokenText(part.log) for part in parts]


def _said(log: Log) -> pl.DataFrame:
    """Where a run has no model's reply, the texts of its messages are its replies."""
    passages = _passages(log)
    messages = log.events.filter(SPOKEN).join(passages.filter(role="reply"), on="run", how="anti")
    messages = messages.join(log.table("texts"), on="text", how="semi").select(
        *("run", "event", "agent", "target"),
        pieces=pl.concat_list("text"),
        after="event",
        role=pl.lit("reply"),
        broadcast=pl.col("label") == "broadcast",
    )
    said = pl.concat([messages, passages], how="diagonal").sort("run", "after", maintain_order=True)
    for end in ("agent", "target"):
        names = log.agents.select("run", pl.col("agent").alias(end), "name")
        said = said.join(names, on=["run", end], how="left", maintain_order="left")
        said = said.drop(end).rename({"name": end})
    broadcast = pl.col("broadcast").fill_null(False)
    return said.select(
        "run", "role", "agent", "event", "tool", "target", broadcast, "place", "pieces"
    )


def _passages(log: Log) -> pl.DataFrame:
    """A piece of a prompt is dropped if that agent has been shown it before, as many times over in
    one prompt. This makes the work follow the text, and not its repeats."""
    passages = log.table("passages").with_row_index("passage")
    passages = passages.with_columns(place=pl.int_range(pl.len()).over("run"))
    is_a_prompt = (pl.col("role") == "prompt").alias("prompt")
    pieces = passages.select("passage", "run", "agent", is_a_prompt, text="pieces").explode("text")
    worded = log.table("texts").filter(pl.col("content") != BETWEEN_MESSAGES)["text"]
    pieces = pieces.filter(pl.col("text").is_in(worded.implode()))
    pieces = pieces.with_columns(copies=pl.len().over("passage", "text"))
    first = pl.first("passage").over("run", "agent", "prompt", "text", "copies")
    kept = pieces.filter(~pl.col("prompt") | (pl.col("passage") == first))
    left = kept.group_by("passage").agg(pieces="text")
    passages = passages.drop("pieces").join(left, on="passage", maintain_order="left")
    passages = passages.with_columns(after=pl.col("event").fill_null(-1))
    acts = log.events.select("run", "agent", after="event", own="event")
    passages = passages.join_asof(acts, on="after", by=["run", "agent"], check_sortedness=False)
    named = ("run", "after", "agent", "role", "tool", "pieces", "place")
    return passages.select(*named, event=pl.coalesce("own", "event"))
