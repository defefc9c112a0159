"""What the explorer asks about a whole log. script/embedded.js answers the same of a page."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import polars as pl

from swarmscope.document import Row
from swarmscope.io.secrets import masked
from swarmscope.log import TRAFFIC, Log
from swarmscope.render.explorer.entries import entries_of
from swarmscope.render.explorer.run_list import run_list
from swarmscope.render.explorer.tallies import Tallies, busiest_edges
from swarmscope.render.explorer.words import EntryWords, journal_of

MOST_AT_ONCE, _MOST_CHARACTERS = 500, 200_000
Asked = Mapping[str, Any]
_AGENT, _TARGET, _ID = pl.col("agent"), pl.col("target"), pl.col("id")


class LogQueries:
    """It keeps the entries and the counts in memory, and reads words from disk as they are asked
    for. In a question, `round` counts from 0, and a key that is absent sets no condition."""

    QUESTIONS = ("entries", "pick", "ranking", "edges", "lanes", "claims", "runs")

    def __init__(self, log: Log, measured: pl.DataFrame | None, redact: bool) -> None:
        self._log, self._measured = log, measured
        journal = None if redact else journal_of(log)
        entries, tallies = [], []
        for part in log.parts():
            entries.append(entries_of(part, bool(journal)))
            tallies.append(Tallies.of(part))
        self._entries, self._tallies = pl.concat(entries), Tallies.joined(tallies)
        self._words = EntryWords(
            None if redact else log._scan("texts"), log.table("facts"), journal
        )

    def entries(self, asked: Asked) -> Row:
        """`limit` of the matches, from `offset` or from just before the id `around`."""
        found = self._entries.filter(~pl.col("twice"), *_in_scope(asked), *_involving(asked))
        found = self._words.search(found, str(asked["q"])) if asked.get("q") else found
        offset = max(0, int(asked.get("offset", 0)))
        if "around" in asked:
            offset = max(0, (found["id"].index_of(int(asked["around"])) or 0) - 2)
        shown = found.slice(offset, min(max(0, int(asked["limit"])), MOST_AT_ONCE))
        events = int((found["id"] >= 0).sum())
        return {"total": len(found), "events": events, "offset": offset, "rows": self._read(shown)}

    def pick(self, asked: Asked) -> list[Row]:
        ids = [*map(int, asked["ids"][:MOST_AT_ONCE])]
        return self._read(self._entries.filter(_ID.is_in(ids), run=int(asked["run"])))

    def ranking(self, asked: Asked) -> Row:
        return self._tallies.of_runs(int(asked["run"])).ranking()

    def edges(self, asked: Asked) -> Any:
        links = self._tallies.links.filter(True, *_in_scope(asked))
        if "agent" in asked:
            links = links.filter(
                pl.any_horizontal(pl.col("source", "target") == str(asked["agent"]))
            )
        return masked(busiest_edges(links))

    def lanes(self, asked: Asked) -> Any:
        """For each of `agents` and each stretch of `width` rounds or events: a count, and the
        first event."""
        names = [*map(str, asked["agents"])]
        events = self._entries.filter(_ID >= 0, _AGENT.is_in(names), run=int(asked["run"]))
        place = pl.col("round" if asked["inRounds"] else "at") // max(1, int(asked["width"]))
        return masked(events.group_by("agent", place).agg(pl.len(), first=_ID.min()).rows())

    def claims(self, asked: Asked) -> Any:
        """The events of a run that have parents or are one."""
        events = self._entries.filter(_ID >= 0, run=int(asked["run"]))
        is_linked = pl.col("parents").is_not_null() | _ID.is_in(
            events["parents"].explode().implode()
        )
        return masked(events.filter(is_linked).select("id", "kind", "agent", "parents").to_dicts())

    def runs(self, asked: Asked) -> Row:
        return self._runs

    @cached_property
    def _runs(self) -> Row:
        return dict(masked(run_list(self._log, self._tallies.runs, self._measured)))

    def _read(self, entries: pl.DataFrame) -> list[Row]:
        return list(self._words.of(entries, _MOST_CHARACTERS))


def _in_scope(asked: Asked) -> list[pl.Expr]:
    conditions = [pl.col("run") == int(asked["run"])] if "run" in asked else []
    if "round" in asked:
        round, last = pl.col("round"), int(asked["round"])
        conditions.append(round <= last if asked.get("upto") else round == last)
    return conditions


def _involving(asked: Asked) -> list[pl.Expr]:
    """An edge holds the messages along it, and its target's claims that build on its source's."""
    agent, source, target = (str(asked[k]) if k in asked else None for k in ("agent", "from", "to"))
    conditions = [] if agent is None else [_AGENT.eq(agent) | _TARGET.eq(agent)]
    if source is None and target is None:
        return conditions
    sent = pl.col("kind").is_in(TRAFFIC) & (_AGENT != _TARGET)
    sent &= pl.lit(True) if source is None else _AGENT.eq(source)
    sent &= pl.lit(True) if target is None else _TARGET.eq(target)
    if source is not None and target is not None:
        sent |= _AGENT.eq(target) & pl.col("sources").list.contains(source)
    return [*conditions, sent]
