"""The tables of a log and their columns. A table or column that a file lacks reads as empty."""

from enum import StrEnum
from typing import Literal

import polars as pl

FORMAT_VERSION = 1

NOTHING = -1
"""Stands for a null in integer arrays, which cannot hold one."""

TRAFFIC = ("message", "delegation", "handoff")
"""The kinds of event that count as traffic, when they go to another agent."""


CLAIMS = ("propose", "revise", "contradict", "merge")
CASCADE = (*CLAIMS, "endorse", "delegation")
"""The kinds of event that make a claim, and all those in the claim graph."""

NO_EFFORT = ("violation", "answer", "removed")
"""The kinds of event that do not count as an agent's work: the harness refused or caused them."""


EVIDENCE = ("stated", "nested", "read", "order")
"""How an imported edge is known, from the strongest to the weakest."""


NAMED_ROSTER = "named_roster"
"""The kind of row in `shown` for a list of tools or agents in a program's request."""

OFFERED = "offered"
"""The kind of row in `shown` for the recipients that an agent could choose from in a round, where
those are not all of its neighbours."""

SCORED_BY = "scored_by"
"""The attribute of an imported run that names which other attribute is its evaluation score."""

Role = Literal["task", "prompt", "reply", "request", "result", "output"]
"""What a passage of text is: the run's `task`; a `prompt` that an agent was shown; its `reply`;
its `request` to a tool, which holds the arguments; the tool's `result`; or the run's `output`."""


class Origin(StrEnum):
    """Who made a link. Only an agent's own links are evidence of its choices."""

    AGENT = "agent"
    WORLD = "world"
    INTERVENTION = "intervention"
    INFERRED = "inferred"


_Run, _Index, _TextId = pl.Int64(), pl.Int32(), pl.Int64()
_Str, _Ints = pl.String(), pl.List(pl.Int64())

REFUSALS = ("blocked", "too_long", "refusal", "content_filter")
"""The values of a call's `finish` with which a provider or a model refuses."""
TABLES: dict[str, dict[str, pl.DataType]] = {
    # A world may add columns that describe a run, such as its scenario.
    "runs": {"run": _Run, "cell": _Index, "replicate": _Index, "agents": _Index, "rounds": _Index},
    "agents": {"run": _Run, "agent": _Index, "name": _Str, "type": _Str},
    # The configured topology. `round` is null for an edge that lasts the whole run.
    "edges": {"run": _Run, "round": _Index, "source": _Index, "target": _Index, "origin": _Str},
    # What each agent held at the start. `agent` is null for a fact that the scoring expects. Where
    # held facts are numbered in `value`, a message's `value` has a bit for each that it quotes.
    "facts": {"run": _Run, "epoch": _Index, "agent": _Index, "text": _TextId, "value": pl.Int64()},
    # What happened, in order. `origin` says who chose the target, and `label` how a claim got its
    # kind.
    "events": {
        "run": _Run,
        "event": _Index,
        "epoch": _Index,
        "round": _Index,
        "agent": _Index,
        "kind": _Str,
        "target": _Index,
        "origin": _Str,
        "text": _TextId,
        "value": pl.Int64(),
        "step": pl.Int64(),
        "subtask": _Index,
        "label": _Str,
        "evidence": _Str,
        "weight": pl.Int64(),
    },
    # The events that an event builds on, in the order named. `origin` says who chose the parent.
    "parents": {"run": _Run, "event": _Index, "parent": _Index, "origin": _Str},
    "subtasks": {"run": _Run, "subtask": _Index, "parent": _Index, "needs": _Ints, "text": _TextId},
    # What an agent had before it when it chose, in the order shown.
    "shown": {
        "run": _Run,
        "round": _Index,
        "agent": _Index,
        "kind": _Str,
        "items": _Ints,
        "values": pl.List(pl.Float32()),
    },
    # Numbers that only the world's or a user's code can compute.
    "scores": {"run": _Run, "metric": _Str, "value": pl.Float64()},
    # Such numbers, round by round. A run has at most one value of a metric in a round.
    "curves": {"run": _Run, "round": _Index, "metric": _Str, "value": pl.Float64()},
    "calls": {
        "run": _Run,
        "round": _Index,
        "step": _Index,
        "agent": _Index,
        "attempt": _Index,
        "model": _Str,
        "served_by": _Str,
        "input_tokens": pl.Int64(),
        "output_tokens": pl.Int64(),
        "cost_usd": pl.Float64(),
        "readable": pl.Boolean(),
        "event": _Index,
        "finish": _Str,
        "cached_tokens": pl.Int64(),
        "reasoning_tokens": pl.Int64(),
        "text": _TextId,
    },
    # The words around model calls, in order. `event` is the last one before the passage, `tool`
    # names the tool of a request or result, and the texts in `pieces` add up to the passage.
    "passages": {
        "run": _Run,
        "event": _Index,
        "agent": _Index,
        "role": _Str,
        "tool": _Str,
        "pieces": _Ints,
    },
    # Each text once. Its id is a hash of it, so ids do not depend on how runs were batched.
    "texts": {"text": _TextId, "content": _Str},
}


def conform(name: str, frame: pl.DataFrame) -> pl.DataFrame:
    """The frame with the table's columns first, and nulls in those that it lacks."""
    schema = TABLES[name]
    if frame.is_empty():
        return pl.DataFrame(schema={**schema, **frame.schema, **schema})
    if (given := frame.columns)[: len(schema)] == [*schema]:
        return frame
    missing = [pl.lit(None, kind).alias(c) for c, kind in schema.items() if c not in given]
    return frame.with_columns(missing).select(*schema, pl.exclude(*schema))
