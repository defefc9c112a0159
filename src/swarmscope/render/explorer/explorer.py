"""What a report's explorer holds: the evidence first, then the runs around it, then other runs."""

from collections.abc import Sequence
from urllib.parse import urlencode

import polars as pl

from swarmscope.document import Cited, Finding
from swarmscope.document.drawing import spread
from swarmscope.io.secrets import masked
from swarmscope.log import Log
from swarmscope.log.log import joined
from swarmscope.log.schema import TABLES
from swarmscope.render.explorer.citing import cited_findings
from swarmscope.render.explorer.entries import entries_of
from swarmscope.render.explorer.packing import Pack, as_json
from swarmscope.render.explorer.run_list import run_list
from swarmscope.render.explorer.tallies import Tallies
from swarmscope.render.explorer.words import EntryWords, journal_of

_RUNS_LISTED, _CELLS_SAMPLED, _MOST_RUNS = 5_000, 16, 200
_MOST_EVENTS, _SMALL_STUDY = 200_000, 20_000


class Explorer:
    """`measured` is the table of runs.csv. `overview` and `entries` are JSON for the script."""

    def __init__(
        self,
        log: Log,
        findings: Sequence[Finding],
        measured: pl.DataFrame | None = None,
        include: Sequence[int] = (),
        redact: bool = False,
    ) -> None:
        self._log, self._measured, self._include, self.redact = log, measured, include, redact
        self._findings = {id(finding): row for finding, row in cited_findings(findings)}
        self.overview = self.entries = "null"

    def address(self, finding: Finding) -> str | None:
        """Where its evidence is, if it has any."""
        if not (row := self._findings.get(id(finding))):
            return None
        run = row["exhibits"][0]["columns"][-1]["run"]
        return f"#{urlencode({'run': run, 'finding': row['key']})}"

    @staticmethod
    def address_of(cited: Cited) -> str:
        return f"#run={cited.run}" + (f"&event={cited.events[0]}" if cited.events else "")

    def fill(self, room: int | None, examples: Sequence[Cited] = ()) -> None:
        """Use `room` bytes, and more for the runs that the user asked for. With None, the page
        holds no entries, and asks a server for them."""
        whole = Tallies.joined([Tallies.of(part).summed() for part in self._log.parts()])
        cited = self._cited(examples)
        wanted = self._wanted(cited["run"].to_list(), whole.runs)
        listed = pl.col("run").is_in(wanted) | (pl.int_range(pl.len()) < _RUNS_LISTED)
        overview = {
            "isStudy": not self._log.manifest.is_audit,
            "redacted": self.redact,
            "findings": list(self._findings.values()),
            "runCount": len(whole.runs),
            "lastRun": whole.runs["run"].max(),
            "firstRun": wanted[0],
            "runs": run_list(self._log, whole.runs.filter(listed), self._measured),
            "whole": whole.ranking(),
        }
        self.overview = as_json(masked(overview))
        if room is not None:
            self.entries = self._packed(wanted, cited, room - len(self.overview.encode()))

    def _cited(self, examples: Sequence[Cited]) -> pl.DataFrame:
        """Each finding's first exhibit comes before any finding's second."""
        rows = [
            (min(rank, 1), place, rank, column["run"], id)
            for finding in self._findings.values()
            for rank, exhibit in enumerate(finding["exhibits"])
            for column in exhibit["columns"]
            for place, id in enumerate(column["ids"])
        ]
        rows += [(1, 0, 0, one.run, id) for one in examples for id in one.events or [0]]
        rows.sort(key=lambda row: row[:3])
        return pl.DataFrame(
            [row[3:] for row in rows], dict.fromkeys(["run", "id"], pl.Int64), orient="row"
        )

    def _wanted(self, cited: list[int], counts: pl.DataFrame) -> list[int]:
        """A large study's other runs are much alike, so only some cells' first ones are added."""
        runs, manifest = self._log.runs, self._log.manifest
        firsts = runs.unique("cell", keep="first").sort("cell")["run"].to_list()
        wanted = [*cited, *spread(firsts, _CELLS_SAMPLED)]
        if manifest.is_audit or manifest.is_program or counts["events"].sum() <= _SMALL_STUDY:
            fitting = counts.filter(pl.col("events").cum_sum() <= _MOST_EVENTS)
            wanted += fitting["run"][:_MOST_RUNS].to_list()
        return list(dict.fromkeys([*wanted, *(run for run in self._include if run in runs["run"])]))

    def _packed(self, wanted: list[int], cited: pl.DataFrame, room: int) -> str:
        log, journal = _only(self._log, wanted), None if self.redact else journal_of(self._log)
        texts = None if self.redact else log.table("texts").lazy()
        entries = entries_of(log, bool(journal)).with_row_index("order")
        words = EntryWords(texts, log.table("facts"), journal)
        pack = Pack(words, Tallies.of(log).rankings(), room)
        pack.add(entries.filter(pl.col("run").is_in(self._include)), forced=True)
        pack.add(cited.join(entries, on=["run", "id"], maintain_order="left"))
        # Of a run that does not fit, the busiest agents' entries are the likeliest to be sought.
        busy = pl.max_horizontal(
            pl.when(pl.col(end).is_not_null()).then(pl.len().over("run", end))
            for end in ("agent", "target")
        )
        ranks = pl.DataFrame({"run": wanted}).with_row_index("rank")
        pack.add(
            entries.join(ranks, on="run").sort(
                "rank", busy, "order", descending=[False, True, False]
            )
        )
        pack.add_prompts()
        return pack.to_json()


def _only(log: Log, runs: list[int]) -> Log:
    """These runs in memory. Parts are read one at a time, and only if they hold any of them."""
    pieces = []
    for part in log.parts():
        if own := sorted({*runs}.intersection(part.runs["run"])):
            chosen = part.select(own)
            pieces.append({name: chosen.table(name) for name in TABLES})
    return joined(pieces)
