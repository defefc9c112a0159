"""An analysis as plain rows, for JSON, frames and CSV."""

import math
from dataclasses import asdict
from typing import Any

import polars as pl

from swarmscope.document import phrases
from swarmscope.analysis.pipeline import Analysis
from swarmscope.analysis.cells import Summary
from swarmscope.analysis.effects import Effect
from swarmscope.document.finding import Finding
from swarmscope.topics.cascades.integration import Gain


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


def summary_row(summary: Summary) -> dict[str, Any]:
    null = {} if math.isnan(summary.null.estimate) else {"null": summary.null.estimate}
    return {name: getattr(summary, name) for name in ("mean", "sd", "low", "high", "n")} | null


def metric_row(value: Any, null: Any = None, p: Any = None, **more: Any) -> dict[str, Any]:
    excess = None if value is None or null is None else value - null
    return {"value": value, "null": null, "excess": excess, "p": p} | more


def effect_row(effect: Effect) -> dict[str, Any]:
    names = {name: getattr(effect, name) for name in ("metric", "factor", "kind", "levels")}
    test = {name: getattr(effect.test, name) for name in ("estimate", "low", "high", "f", "p")}
    rest = {"p_adjusted": effect.p_adjusted, "least_p": effect.test.least_p}
    return names | test | rest | {"runs": effect.test.replicates}


def finding_row(finding: Finding) -> dict[str, Any]:
    words = {name: getattr(finding, name) for name in ("id", "verdict", "question", "text")}
    return (
        words | ({} if finding.factors is None else {"factors": finding.factors}) | finding.numbers
    )


def gain_row(gain: Gain) -> dict[str, Any]:
    where = {factor: phrases.level("", level) for factor, level in gain.where.items()}
    numbers = {"baseline": gain.baseline, **gain.gain._asdict(), "runs": gain.runs}
    return {"integration": gain.arm, **where, **numbers}


def choice_rows(analysis: Analysis) -> list[dict[str, Any]]:
    return [
        {"factors": analysis.cells[fit.cell].factors, "type": fit.type, "action": fit.action}
        | {"term": term, **weight.interval._asdict(), "p": weight.p}
        | {"choices": fit.choices, "runs": fit.runs, "note": weight.fault or None}
        for fit in analysis.choices
        for term, weight in fit.weights.items()
    ]


def word_rows(analysis: Analysis) -> list[dict[str, Any]]:
    rows = [asdict(use) for use in analysis.words]
    return [{"factors": analysis.cells[row.pop("cell")].factors} | row for row in rows]


def expected_rows(analysis: Analysis) -> list[dict[str, Any]]:
    return [
        one.expected.model_dump()
        | dict(zip(("measured", "low", "high"), one.measured, strict=True))
        for one in analysis.expected
    ]
