"""The words and tables that the page, the notebook and the terminal all show."""

import math
from collections.abc import Sequence

from swarmscope.log import Log, Manifest
from swarmscope.measures import phrases
from swarmscope.measures.analysis import Analysis
from swarmscope.measures.catalog import Metric, describe
from swarmscope.measures.cells import Summary
from swarmscope.measures.finding import Finding

Table = tuple[list[str], list[list[str]]]


def verdict_word(finding: Finding) -> str:
    declared = finding.id == "hypothesis"
    words = (
        {"present": "Supported", "absent": "Ruled out"}
        if declared
        else {"present": "Yes", "absent": "No"}
    )
    return words.get(finding.verdict, finding.verdict.replace("_", " ").capitalize())


def provenance(manifest: Manifest) -> str:
    """Which kind of agent made these results, and so what they are evidence of."""
    types = manifest.agent_types
    models = ", ".join(name for name, kind in types.items() if kind == "model")
    own = ", ".join(name for name, kind in types.items() if kind == "custom")
    kinds = [f"language models ({models})"] if models else []
    kinds += [f"the study's own code ({own})"] if own else []
    if "scripted" not in types.values():
        return f"Played by {' and '.join(kinds)}."
    return (
        f"Played by {' and '.join([*kinds, 'scripted agents'])}. Scripted agents follow a fixed "
        "rule, and are not evidence about language models."
    )


def overview(analysis: Analysis) -> str:
    manifest = analysis.log.manifest
    runs, cells = len(analysis.runs.table), len(manifest.cells)
    return (
        f"{phrases.counted(runs, 'run')} in {phrases.counted(cells, 'cell')} · "
        f"{phrases.counted(manifest.turns, 'turn')} · cost {phrases.dollars(manifest.cost_usd)}"
    )


def cell_table(analysis: Analysis, metrics: Sequence[str]) -> Table:
    factors = list(analysis.log.manifest.factors)
    rows = [
        [phrases.level(factor, cell.factors[factor]) for factor in factors]
        + [f"{cell.runs:,}"]
        + [_mean(describe(name), cell.metrics[name], cell.runs) for name in metrics]
        for cell in analysis.cells
    ]
    return [*factors, "Runs", *(describe(name).label for name in metrics)], rows


def effect_table(analysis: Analysis) -> Table:
    rows = []
    for effect in (effect for effect in analysis.effects if not effect.test.identical):
        metric, test = describe(effect.metric), effect.test
        if effect.kind == "interaction":
            compared = " × ".join(
                f"({phrases.level('', b)} − {phrases.level('', a)})" for a, b in effect.levels
            )
        elif len(effect.levels) == 2:
            compared = " − ".join(phrases.level(effect.factor, x) for x in reversed(effect.levels))
        else:
            compared = "largest − smallest"
        rows.append(
            [
                metric.label,
                effect.factor,
                compared,
                phrases.change(metric, test.estimate, "+"),
                phrases.span(metric, test.low, test.high),
                *(phrases.p_value(p) for p in (test.p, effect.p_adjusted, test.least_p)),
            ]
        )
    header = [
        "Metric",
        "Factor",
        "Comparison",
        "Estimate",
        "95% interval",
        "p",
        "Holm p",
        "Least p",
    ]
    return header, rows


def _mean(metric: Metric, summary: Summary, runs: int) -> str:
    half = summary.high - summary.mean
    margin = (
        "" if math.isnan(half) or half == 0 else f" ± {phrases.change(metric, half, unit=False)}"
    )
    partial = f" (in {phrases.counted(summary.n, 'run')})" if 0 < summary.n < runs else ""
    return phrases.amount(metric, summary.mean) + margin + partial


def settings_in_force(manifest: Manifest) -> dict[str, object]:
    """The world's settings, then whatever else the study fixed, such as weights."""
    values = manifest.study.get("settings", {}) | manifest.settings
    return {key: value for key, value in values.items() if value is not None}


def token_use(log: Log) -> str:
    calls = log.table("calls")
    if calls.is_empty():
        return ""
    read, written = calls["input_tokens"].sum(), calls["output_tokens"].sum()
    servers = ", ".join(calls["served_by"].drop_nulls().unique().sort())
    return (
        f". Complete runs made {phrases.counted(len(calls), 'call')}, with {read:,} tokens in and "
        f"{written:,} out{f', served by {servers}' if servers else ''}."
    )
