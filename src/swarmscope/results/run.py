"""What `run`, `fork` and `report` return for a study."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from swarmscope.analysis.contracts import Analysis
from swarmscope.analysis.pipeline import scope_metrics
from swarmscope.document import Block, Document, Note, Row, phrases
from swarmscope.document.rows import level_column
from swarmscope.errors import InputError
from swarmscope.folder import ResultFolder
from swarmscope.log import Log
from swarmscope.log.manifest import CELL
from swarmscope.results.result import LogResult
from swarmscope.results.run_table import run_table
from swarmscope.results.write_up import written_up
from swarmscope.topics.cascades.integration import gains
from swarmscope.topics.cascades.rows import pooled_row
from swarmscope.topics.cascades.summary import cascades_of
from swarmscope.topics.comparisons.design import brief_tables, provenance
from swarmscope.topics.comparisons.factors import effects_of
from swarmscope.topics.comparisons.forks import fork_rows
from swarmscope.topics.comparisons.model_calls import calls_by_cell
from swarmscope.topics.comparisons.published import published_rows
from swarmscope.topics.comparisons.reuse import reused_runs
from swarmscope.topics.information.word_use import word_rows
from swarmscope.topics.rosters.social_proof import choice_rows
from swarmscope.worlds import WORLDS


@dataclass(frozen=True)
class Calls:
    """The model calls of one command: made `live`, or `replayed` from the journal. `invalid`
    counts the turns whose reply could not be read at either attempt."""

    live: int = 0
    replayed: int = 0
    invalid: int = 0


class RunResult(LogResult):
    """A measured study, as `run`, `fork`, `report` and `load` return it.

    Its tables are Polars frames. It also has the `findings`, `warnings`, `report` and `gate` of
    every result.

    Attributes
    ----------
    status : str
        "complete" or "paused".
    pause_reason : str
        Why the study paused, if it did.
    runs, turns : int
        The number of complete runs, and of their turns.
    cost_usd : float or None
        What the whole study has cost. None if a price is unknown.
    possibly_billed_usd : float or None
        The most that calls which left no reply can have cost besides.
    calls : Calls
        This command's model calls: those made `live`, those `replayed` from the journal, and the
        `invalid` turns whose reply could not be read.
    out : Path
        The result folder.
    log : Log
        Every event of every complete run.

    Examples
    --------
    >>> result = swarmscope.run("density", runs=5)
    >>> result.cells.filter(metric="recovery")
    """

    kind = "study"

    def __init__(self, summary: Row, document: Document, out: Path, log: Log | None = None) -> None:
        super().__init__(summary, document, out, log)
        self.status: str = summary["status"]
        self.pause_reason: str = summary["pause_reason"] or ""
        self.turns: int = summary["turns"]
        self.cost_usd: float | None = summary["cost_usd"]
        self.possibly_billed_usd: float | None = summary.get("possibly_billed_usd", 0.0)
        self.calls = Calls(**summary["calls"])
        self._run_metrics: pl.DataFrame | None = None

    @property
    def run_metrics(self) -> pl.DataFrame:
        """A row for each run, with its cell's levels and every metric."""
        file = ResultFolder(self.out).run_metrics
        if self._run_metrics is None and not file.exists():
            raise InputError(f"{file}: is missing. Run `swarmscope report {self.out}` to write it.")
        table = (
            pl.read_parquet(file.read_bytes()) if self._run_metrics is None else self._run_metrics
        )
        return self._with_levels(table)

    @property
    def cells(self) -> pl.DataFrame:
        """A row for each cell and metric: mean, sd, 95% interval, runs with a value, and null."""
        rows = [
            {"cell": index, "metric": name, "null": None} | numbers
            for index, cell in enumerate(self._summary["cells"])
            for name, numbers in cell["metrics"].items()
        ]
        numbers = dict.fromkeys(["mean", "sd", "low", "high", "null"], pl.Float64)
        schema = {"cell": pl.Int32, "metric": pl.String, **numbers, "n": pl.Int64}
        return self._with_levels(pl.DataFrame(rows, schema=schema))

    @property
    def effects(self) -> pl.DataFrame:
        """A row for each overall test, contrast and interaction."""
        rows = [
            row | {"levels": phrases.level("", row["levels"])} for row in self._summary["effects"]
        ]
        words = dict.fromkeys(["metric", "factor", "kind", "levels"], pl.String)
        numbers = dict.fromkeys(
            ["estimate", "low", "high", "f", "p", "p_adjusted", "least_p"], pl.Float64
        )
        return pl.DataFrame(rows, schema={**words, **numbers, "runs": pl.Int64})

    @property
    def choice_model(self) -> pl.DataFrame:
        """A row for each cell, type of agent, action and term. Empty where no roster was shown."""
        cells = [cell["factors"] for cell in self._summary["cells"]]
        rows = [
            row | {"cell": cells.index(row["factors"])} for row in self._summary["choice_model"]
        ]
        words = dict.fromkeys(["type", "action", "term"], pl.String)
        numbers = dict.fromkeys(["estimate", "low", "high", "p"], pl.Float64)
        rest = {"choices": pl.Int64, "runs": pl.Int64, "note": pl.String}
        return self._with_levels(pl.DataFrame(rows, {"cell": pl.Int32, **words, **numbers, **rest}))

    def __repr__(self) -> str:
        return f"<RunResult: {self.status}, {self.runs:,} runs in {self.out}>"

    def _write_more(self, folder: Path) -> None:
        super()._write_more(folder)
        if self._run_metrics is not None:
            self._run_metrics.write_parquet(ResultFolder(folder).run_metrics)

    def _write_verbatim(self, folder: Path) -> None:
        if world := WORLDS.get(self.log.manifest.world):
            world.export(self.log, folder)

    def _with_levels(self, frame: pl.DataFrame) -> pl.DataFrame:
        cells = [cell["factors"] for cell in self._summary["cells"]]
        columns = [
            level_column(f, [cell[f] for cell in cells]).gather(frame["cell"]) for f in cells[0]
        ]
        # Where cells have names, those take the place of their numbers.
        return pl.DataFrame(columns).hstack(frame.drop({CELL} & {*cells[0]})) if columns else frame


def study_result(
    analysis: Analysis, out: Path, calls: Calls, pause: str = "", changes: Row | None = None
) -> RunResult:
    """`changes` are settings that would probably get past the reason for the pause."""
    manifest, runs = analysis.log.manifest, analysis.runs
    pause = pause or manifest.pause_reason if manifest.status == "paused" else ""
    summary = {
        "status": manifest.status,
        "pause_reason": pause or None,
        "runs": len(runs.table),
        "turns": manifest.turns,
        "cost_usd": manifest.cost_usd,
        "possibly_billed_usd": manifest.possibly_billed_usd,
        "calls": vars(calls),
        "agent_types": manifest.agent_types,
        "cells": _cell_rows(analysis),
        "effects": [effect.to_dict() for effect in effects_of(analysis)],
        "findings": [finding.to_dict() for finding in analysis.findings],
        "not_measurable": analysis.unanswered,
        "choice_model": choice_rows(analysis),
        "words": list(word_rows(analysis)),
        "expected": list(published_rows(analysis)),
        "warnings": analysis.warnings,
    }
    if pause and changes:
        summary["try_with"] = changes
    if manifest.reuse:
        summary["reused"] = {"folder": manifest.reuse.folder, "runs": reused_runs(analysis.log)}
    if manifest.is_fork:
        summary["fork"] = list(fork_rows(analysis))
    if cascades := cascades_of(analysis):
        summary["laws"] = pooled_row(cascades)
        summary["gains"] = [gain.to_dict() for gain in gains(analysis.design)]
    result = RunResult(summary, _document(analysis, pause), out, analysis.log)
    result._run_metrics = runs.table.select("run", "cell", "replicate", *runs.names)
    result._run_table = run_table(analysis)
    return written_up(result, analysis)


def _cell_rows(analysis: Analysis) -> list[Row]:
    """`metrics` are those that cells are compared on. `totals` has the rest, as plain numbers."""
    rest = {one.cell: scope_metrics(one, skipped=analysis.runs.names) for one in analysis.scopes}
    calls = {cell: {"calls": counts} for cell, counts in calls_by_cell(analysis).items()}
    return [
        {"factors": cell.factors, "runs": cell.runs}
        | calls.get(cell.index, {})
        | {"metrics": {name: numbers.to_dict() for name, numbers in cell.metrics.items()}}
        | {"totals": {name: row["value"] for name, row in rest.get(cell.index, {}).items()}}
        for cell in analysis.cells
    ]


def _document(analysis: Analysis, pause: str) -> Document:
    manifest = analysis.log.manifest

    def blocks() -> Iterator[Block]:
        yield from analysis.blocks()
        ours = {"swarmscope": manifest.swarmscope_version, "log format": manifest.format_version}
        yield Note(
            "Versions", ", ".join(f"{a} {b}" for a, b in {**ours, **manifest.versions}.items())
        )

    size = (
        f"{phrases.counted(len(analysis.runs.table), 'run')} in "
        f"{phrases.counted(len(manifest.cells), 'cell')} · "
        f"{phrases.counted(manifest.turns, 'turn')} · cost {phrases.dollars(manifest.cost_usd)}"
    )
    if manifest.possibly_billed_usd:
        size += f", and possibly {phrases.dollars(manifest.possibly_billed_usd)} more"
    return Document(
        title=manifest.title or f"A study of {manifest.world}",
        lead=[size, provenance(manifest)],
        findings=analysis.findings,
        warnings=([f"Paused: {pause}"] if pause else []) + analysis.warnings,
        brief=lambda: brief_tables(analysis),
        blocks=blocks,
        description=manifest.description,
    )
