"""What `run` and `report` return."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from swarmscope.log import Log
from swarmscope.measures import phrases
from swarmscope.measures.analysis import Analysis
from swarmscope.measures.cells import Summary
from swarmscope.measures.effects import Effect
from swarmscope.measures.finding import Finding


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

    @property
    def run_metrics(self) -> pl.DataFrame:
        """A row for each run, with its cell's levels and every metric."""
        return self._with_levels(self._analysis.runs.table)

    @property
    def cells(self) -> pl.DataFrame:
        """A row for each cell and metric: mean, sd, 95% interval, runs with a value, and null."""
        rows = [
            {"cell": cell.index, "metric": name, "null": None} | _summary(summary)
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
            _effect(effect) | {"levels": phrases.level("", effect.levels)}
            for effect in self._analysis.effects
        ]
        words = dict.fromkeys(["metric", "factor", "kind", "levels"], pl.String)
        numbers = dict.fromkeys(
            ["estimate", "low", "high", "f", "p", "p_adjusted", "least_p"], pl.Float64
        )
        return pl.DataFrame(finite(rows), schema={**words, **numbers, "runs": pl.Int64})

    def to_dict(self) -> dict[str, Any]:
        analysis = self._analysis
        cells = [
            {
                "factors": cell.factors,
                "runs": cell.runs,
                "metrics": {name: _summary(summary) for name, summary in cell.metrics.items()},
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
            "effects": [_effect(effect) for effect in analysis.effects],
            "findings": [_finding(finding) for finding in self.findings],
            "warnings": self.warnings,
        }
        return dict(finite(content))

    def __repr__(self) -> str:
        return f"<RunResult: {self.status}, {self.runs:,} runs in {self.out}>"

    def _repr_html_(self) -> str:
        from swarmscope.reporting.page import render

        return render("notebook.html", self._analysis)

    def _with_levels(self, frame: pl.DataFrame) -> pl.DataFrame:
        cells = self.log.manifest.cells
        columns = [
            level_column(factor, [cell[factor] for cell in cells]).gather(frame["cell"])
            for factor in self.log.manifest.factors
        ]
        return pl.DataFrame(columns).hstack(frame) if columns else frame


def level_column(factor: str, levels: list[Any]) -> pl.Series:
    """Levels as they are where they share a plain type, and else as words."""
    kinds = {type(level) for level in levels}
    if kinds <= {int, float} or kinds in ({str}, {bool}):
        return pl.Series(factor, levels, strict=False)
    return pl.Series(factor, [phrases.level("", level) for level in levels])


def finite(value: Any) -> Any:
    """The value with None for every NaN or infinity in it."""
    if isinstance(value, dict):
        return {key: finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [finite(item) for item in value]
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    return value


def _summary(summary: Summary) -> dict[str, Any]:
    null = {} if math.isnan(summary.null.estimate) else {"null": summary.null.estimate}
    return {name: getattr(summary, name) for name in ("mean", "sd", "low", "high", "n")} | null


def _effect(effect: Effect) -> dict[str, Any]:
    names = {name: getattr(effect, name) for name in ("metric", "factor", "kind", "levels")}
    test = {name: getattr(effect.test, name) for name in ("estimate", "low", "high", "f", "p")}
    rest = {"p_adjusted": effect.p_adjusted, "least_p": effect.test.least_p}
    return names | test | rest | {"runs": effect.test.replicates}


def _finding(finding: Finding) -> dict[str, Any]:
    words = {name: getattr(finding, name) for name in ("id", "verdict", "question", "text")}
    return (
        words | ({} if finding.factors is None else {"factors": finding.factors}) | finding.numbers
    )
