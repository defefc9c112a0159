"""What `run` and `report` return."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from swarmscope.log import Log
from swarmscope.document import phrases
from swarmscope.analysis.pipeline import Analysis
from swarmscope.document.finding import Finding
from swarmscope.topics.comparisons.forks import differences
from swarmscope.results.ci_gate import Outcome
from swarmscope.topics.cascades.rows import laws_row
from swarmscope.results.rows import (
    choice_rows,
    effect_row,
    expected_rows,
    finding_row,
    finite,
    gain_row,
    level_column,
    summary_row,
    word_rows,
)


@dataclass(frozen=True)
class Calls:
    """Model calls in this invocation. `invalid` counts turns whose reply was twice unreadable."""

    live: int = 0
    replayed: int = 0
    invalid: int = 0


class RunResult:
    """A measured study. `to_dict` gives what `--json` prints, and the tables are Polars frames."""

    def __init__(
        self, analysis: Analysis, out: Path, report: Path | None, calls: Calls, pause: str
    ) -> None:
        manifest = analysis.log.manifest
        self._analysis = analysis
        self.out, self.report, self.calls = out, report, calls
        self.status = manifest.status
        self.pause_reason = pause or manifest.pause_reason if self.status == "paused" else ""
        self.runs, self.turns = len(analysis.runs.table), manifest.turns
        self.cost_usd = manifest.cost_usd
        self.findings: list[Finding] = analysis.findings
        self.warnings: list[str] = analysis.warnings
        self.log: Log = analysis.log
        self.gate: Outcome | None = None

    @property
    def run_metrics(self) -> pl.DataFrame:
        """A row for each run, with its cell's levels and every metric."""
        runs = self._analysis.runs
        return self._with_levels(runs.table.select("run", "cell", "replicate", *runs.names))

    @property
    def cells(self) -> pl.DataFrame:
        """A row for each cell and metric: mean, sd, 95% interval, runs with a value, and null."""
        rows = [
            {"cell": cell.index, "metric": name, "null": None} | summary_row(summary)
            for cell in self._analysis.cells
            for name, summary in cell.metrics.items()
        ]
        numbers = dict.fromkeys(["mean", "sd", "low", "high", "null"], pl.Float64)
        schema = {"cell": pl.Int32, "metric": pl.String, **numbers, "n": pl.Int64}
        return self._with_levels(pl.DataFrame(finite(rows), schema=schema))

    @property
    def effects(self) -> pl.DataFrame:
        """A row for each overall test, contrast and interaction."""
        rows = [
            effect_row(effect) | {"levels": phrases.level("", effect.levels)}
            for effect in self._analysis.effects
        ]
        words = dict.fromkeys(["metric", "factor", "kind", "levels"], pl.String)
        numbers = dict.fromkeys(
            ["estimate", "low", "high", "f", "p", "p_adjusted", "least_p"], pl.Float64
        )
        return pl.DataFrame(finite(rows), schema={**words, **numbers, "runs": pl.Int64})

    @property
    def choice_model(self) -> pl.DataFrame:
        """A row for each cell, type of agent, action and term. Empty where no roster was shown."""
        cells = [fit.cell for fit in self._analysis.choices for _ in fit.weights]
        rows = [
            row | {"cell": c} for row, c in zip(choice_rows(self._analysis), cells, strict=True)
        ]
        words = dict.fromkeys(["type", "action", "term"], pl.String)
        numbers = dict.fromkeys(["estimate", "low", "high", "p"], pl.Float64)
        rest = {"choices": pl.Int64, "runs": pl.Int64, "note": pl.String}
        return self._with_levels(
            pl.DataFrame(finite(rows), {"cell": pl.Int32, **words, **numbers, **rest})
        )

    def to_dict(self) -> dict[str, Any]:
        analysis = self._analysis
        cells = [
            {
                "factors": cell.factors,
                "runs": cell.runs,
                "metrics": {name: summary_row(summary) for name, summary in cell.metrics.items()},
            }
            for cell in analysis.cells
        ]
        content = {
            "status": self.status,
            "pause_reason": self.pause_reason or None,
            "out": str(self.out),
            "report": self.report and str(self.report),
            "runs": self.runs,
            "turns": self.turns,
            "cost_usd": self.cost_usd,
            "calls": vars(self.calls),
            "agent_types": self.log.manifest.agent_types,
            "cells": cells,
            "effects": [effect_row(effect) for effect in analysis.effects],
            "findings": [finding_row(finding) for finding in self.findings],
            "choice_model": choice_rows(analysis),
            "words": word_rows(analysis),
            "expected": expected_rows(analysis),
            "gate": self.gate and self.gate.to_dict(),
            "warnings": self.warnings,
        }
        if "fork" in self.log.manifest.factors:
            rows = (
                one._asdict() | one.difference._asdict() for one in differences(analysis.design)
            )
            content["fork"] = [{k: v for k, v in row.items() if k != "difference"} for row in rows]
        if analysis.laws:
            content |= {
                "laws": laws_row(analysis.laws.whole),
                "gains": [*map(gain_row, analysis.gains)],
            }
        return dict(finite(content))

    def __repr__(self) -> str:
        return f"<RunResult: {self.status}, {self.runs:,} runs in {self.out}>"

    def _repr_html_(self) -> str:
        from swarmscope.render.html import render_study

        return render_study(self._analysis)

    def _with_levels(self, frame: pl.DataFrame) -> pl.DataFrame:
        cells = self.log.manifest.cells
        columns = [
            level_column(factor, [cell[factor] for cell in cells]).gather(frame["cell"])
            for factor in self.log.manifest.factors
        ]
        return pl.DataFrame(columns).hstack(frame) if columns else frame
