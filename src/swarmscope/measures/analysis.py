"""Everything that a study's log shows."""

from dataclasses import dataclass

from swarmscope.log import Log
from swarmscope.measures import phrases
from swarmscope.measures.cells import Cell, summarize_cells
from swarmscope.measures.design import Design
from swarmscope.measures.effects import Effect, compare_cells
from swarmscope.measures.exploration import factor_effect, routed_edges
from swarmscope.measures.finding import Finding
from swarmscope.measures.hypotheses import judge_hypotheses
from swarmscope.measures.runs import RunMetrics, measure_runs


@dataclass(frozen=True)
class Analysis:
    log: Log
    draws: int
    runs: RunMetrics
    headline: list[str]
    cells: list[Cell]
    effects: list[Effect]
    findings: list[Finding]
    warnings: list[str]


def analyze(log: Log, draws: int) -> Analysis:
    manifest = log.manifest
    runs = measure_runs(log, draws)
    cells, design = summarize_cells(manifest, runs), Design(manifest, runs)
    effects = compare_cells(design)
    own = [name for name in runs.names if name not in manifest.metrics]
    headline = [
        name for name in runs.names if name in manifest.headline_metrics
    ] + own or runs.names
    overall = [effect for effect in effects if effect.kind == "overall"]
    findings = [
        *judge_hypotheses(manifest.hypotheses, design),
        *(factor_effect(e, design) for name in headline for e in overall if e.metric == name),
        *routed_edges(cells),
    ]
    warnings = [*manifest.warnings, *_warnings(log, runs, headline)]
    return Analysis(log, draws, runs, headline, cells, effects, findings, warnings)


def _warnings(log: Log, runs: RunMetrics, headline: list[str]) -> list[str]:
    manifest, table, warnings = log.manifest, runs.table, []
    if manifest.status == "paused":
        planned = manifest.runs_per_cell * len(manifest.cells)
        warnings.append(
            f"The study is paused with {len(table):,} of {planned:,} runs complete. Only those are "
            "scored, and tests of an unfinished study are interim."
        )
    if "violations" in table and (broken := int(table["violations"].sum())):
        warnings.append(
            f"{phrases.counted(broken, 'violation')} in {phrases.counted(manifest.turns, 'turn')}: "
            "illegal or unreadable actions, which had no effect."
        )
    judged = [*headline, *(hypothesis.metric for hypothesis in manifest.hypotheses)]
    gaps = {name: table[name].null_count() for name in judged if name in runs.names}
    if partial := [f"{name} ({gap:,})" for name, gap in gaps.items() if 0 < gap < len(table)]:
        warnings.append(
            f"Some of the {len(table):,} runs have no value for {', '.join(partial)}. Means and "
            "comparisons leave those runs out, and may be biased by that."
        )
    return warnings
