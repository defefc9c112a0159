"""From played runs to the tables of a log."""

from collections.abc import Iterator, Sequence
from typing import Any

import polars as pl
from msgspec.structs import replace

from swarmscope.importers.asides import passage
from swarmscope.importers.assembly import assemble
from swarmscope.importers.rows import Row, frame_of, storable
from swarmscope.importers.transfers import transfer
from swarmscope.log.log import concatenate
from swarmscope.log.recorder import identify
from swarmscope.log.schema import NAMED_ROSTER, TABLES
from swarmscope.programs.reading import PlayedRun
from swarmscope.programs.talk.conversation import agent_of_tool


def tables_of(runs: Sequence[PlayedRun], first: int) -> dict[str, pl.DataFrame]:
    """The runs are numbered from `first`. An edge is a read, or a tool call that hands over."""
    rows = frame_of(replace(row, run=at) for at, run in enumerate(runs) for row in _rows(run))
    tables = assemble(rows.with_columns(file=pl.lit(""), format=pl.lit("gateway")), first)
    tables["runs"] = tables["runs"].drop("file")
    if "agents" in tables:
        how = {p.name: p.named_by for run in runs if run.cast for p in run.cast.parts}
        named_by = pl.col("name").replace_strict(how, default=None, return_dtype=pl.String)
        tables["agents"] = tables["agents"].with_columns(named_by=named_by)
        tables |= _rosters(runs, first, tables)
    return tables


def _rows(run: PlayedRun) -> Iterator[Row]:
    # It makes a run of one that has no call.
    yield Row(kind="usage")
    yield from passage("task", None, run.trial.task.question)
    results = set[tuple[str | None, str]]()
    for at in range(len(run.calls)):
        for asked in run.begun.get(at, ()):
            yield from _prompt(run, asked, results)
        yield from _reply(run, at)
    yield from passage("output", None, run.record.output or run.record.answer)


def _prompt(run: PlayedRun, at: int, results: set[tuple[str | None, str]]) -> Iterator[Row]:
    call = run.calls[at]
    for step in run.reads.get(at, ()):
        # One reply to several readers is no repeated message, so only the first read has its text.
        is_first = not any(step in run.reads.get(before, ()) for before in range(step, at))
        text = run.calls[step].said.text if is_first else None
        yield Row(run.calls[step].agent, call.agent, text or None, "handoff", "read")
    for slot, quotes in zip(call.slots, call.quotes, strict=True):
        is_an_agents = any(quote.steps for quote in quotes) or transfer(slot.name or "")
        if slot.role == "tool" and not is_an_agents and (slot.name, slot.text) not in results:
            results.add((slot.name, slot.text))
            yield from passage("result", call.agent, slot.text, tool=slot.name)
    yield from passage("prompt", call.agent, *(slot.text for slot in call.slots))


def _reply(run: PlayedRun, at: int) -> Iterator[Row]:
    call, reply = run.calls[at], run.replies[at]
    kind = "turn" if call.is_talk and call.agent else "usage"
    row = Row(call.agent, text=call.said.text or None, kind=kind, model=call.request.model)
    row.cost_usd = reply.cost_usd
    if used := reply.usage:
        row.input_tokens, row.output_tokens = used.input_tokens, used.output_tokens
        row.cached_tokens, row.reasoning_tokens = used.cache_read_tokens, used.reasoning_tokens
    yield row
    yield from passage("reply", call.agent, call.said.text)
    for tool, arguments in call.said.calls:
        yield from passage("request", call.agent, arguments, tool=tool)
        to = transfer(tool, arguments)
        part = run.cast and run.cast.part(to.target if to else agent_of_tool(tool))
        if part and part.name != call.agent and part.name in (c.agent for c in run.calls[at + 1 :]):
            returns = not to or to.returns
            yield Row(call.agent, part.name, to and to.text, "delegation" if returns else "handoff")


def _rosters(
    runs: Sequence[PlayedRun], first: int, tables: dict[str, pl.DataFrame]
) -> dict[str, pl.DataFrame]:
    """A roster's `round` is its call's number, its `items` are the ids of the names as texts, and
    its `values` are 1 for the picked ones."""
    number = {(run, name): at for run, name, at in tables["agents"]["run", "name", "agent"].rows()}
    rows, texts = list[tuple[Any, ...]](), dict[int, str]()
    for run, played in enumerate(runs, first):
        for at, names, picked in played.rosters():
            texts |= (own := dict(map(identify, names)))
            agent, picks = (
                storable(played.calls[at].agent),
                [float(n in picked) for n in own.values()],
            )
            rows.append((run, at, number[run, agent], NAMED_ROSTER, list(own), picks))
    if not rows:
        return {}
    more = pl.DataFrame({"text": list(texts), "content": list(texts.values())}, TABLES["texts"])
    return {
        "shown": pl.DataFrame(rows, TABLES["shown"], orient="row"),
        "texts": concatenate("texts", [tables.get("texts", more), more]),
    }
