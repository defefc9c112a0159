"""Everything that a study's log shows."""

from dataclasses import dataclass

import polars as pl

from swarmscope.analysis.cells import CellSummary, summarize_cells
from swarmscope.analysis.design import Design
from swarmscope.analysis.effects import Effect, compare_cells
from swarmscope.analysis.run_arrays import RunArrays, Values
from swarmscope.analysis.run_metrics import RunMetrics, measure_runs
from swarmscope.document import phrases
from swarmscope.document.finding import Finding
from swarmscope.log import Log
from swarmscope.stats.random import keys
from swarmscope.topics.cascades.findings import law_findings
from swarmscope.topics.cascades.integration import Gain, gains, unequal_merges
from swarmscope.topics.cascades.metrics import claim_graph
from swarmscope.topics.cascades.samples import gather
from swarmscope.topics.cascades.summary import DRAWS, CascadeAnalysis
from swarmscope.topics.catalog import MEASURE_OF
from swarmscope.topics.comparisons.factors import factor_effect, routed_edges
from swarmscope.topics.comparisons.hypotheses import judge_hypotheses
from swarmscope.topics.comparisons.published import PublishedValue, compare_expected
from swarmscope.topics.information.recovery import information
from swarmscope.topics.information.word_use import WordUse, word_use, words
from swarmscope.topics.rosters.followers import standing
from swarmscope.topics.rosters.hub_identity import early_follows, same_hub
from swarmscope.topics.rosters.name_effects import label_findings, labels
from swarmscope.topics.rosters.order_effects import presentation
from swarmscope.topics.rosters.social_proof import ChoiceFit, fit_choices
from swarmscope.topics.traffic import cliques as detectors
from swarmscope.topics.traffic.agent_types import mixture_findings, mixtures
from swarmscope.topics.traffic.concentration import concentration
from swarmscope.topics.traffic.edge_use import edge_use
from swarmscope.topics.traffic.structure import structure

_DRAWS, _TURNS_DRAWN = (1000, 499, 199, 99), 30_000_000
_TURNS_POOLED = 10_000_000


@dataclass(frozen=True)
class Analysis:
    """Where there are claims, `laws` is of the runs without integration, if there are any. `arms`
    is of all runs, where integration varies."""

    log: Log
    runs: RunMetrics
    headline: list[str]
    cells: list[CellSummary]
    effects: list[Effect]
    choices: list[ChoiceFit]
    words: list[WordUse]
    expected: list[PublishedValue]
    findings: list[Finding]
    warnings: list[str]
    laws: CascadeAnalysis | None
    arms: CascadeAnalysis | None
    gains: list[Gain]
    design: Design


def violations(part: RunArrays) -> Values:
    return {"violations": part.total(part.rows(part.of_kind("violation")))}


_MEASURES = (
    information,
    edge_use,
    structure,
    concentration,
    presentation,
    standing,
    words,
    claim_graph,
    violations,
)


def measure(log: Log, draws: int | None) -> RunMetrics:
    """The metrics that the manifest lists. Unless `draws` is given, a larger log gets fewer."""
    manifest = log.manifest
    if draws is None:
        draws = next((n for n in _DRAWS if n * manifest.turns <= _TURNS_DRAWN), _DRAWS[-1])
    names = [name for name in manifest.metrics if name in MEASURE_OF]
    measures = [m for m in _MEASURES if m.__name__ in {MEASURE_OF[name] for name in names}]
    if structure in measures:
        measures += [mixtures, labels]
    return measure_runs(log, measures, names, draws)


def analyze(log: Log, draws: int | None) -> Analysis:
    manifest, runs = log.manifest, measure(log, draws)
    cells, design = summarize_cells(manifest, runs), Design(manifest, runs)
    declared = [name for name in runs.names if name in manifest.headline_metrics]
    own = [name for name in runs.names if name in runs.own and name not in declared]
    headline = (declared + own) or runs.names
    # A forked run has two regimes, and no one fit or null describes both.
    forked = "fork" in manifest.factors
    effects = compare_cells(design, headline)
    choices = [] if forked else fit_choices(runs)
    overall = [effect for effect in effects if effect.kind == "overall"]
    laws, arms = (None, None) if forked else _surveys(log, runs)
    findings = [
        *judge_hypotheses(manifest.hypotheses, design),
        *([] if forked else _of_each_cell(log, runs, cells, choices)),
        *(law_findings(laws.whole, laws.draws) if laws else []),
        *(factor_effect(e, design) for name in headline for e in overall if e.metric == name),
        *([] if forked else routed_edges(cells)),
    ]
    expected = compare_expected(manifest.expected, design, findings)
    warnings = [*manifest.warnings, *_warnings(log, runs, headline)]
    warnings += unequal_merges(design)
    if twin_of := manifest.study.get("twin_of"):
        warnings.append(f"These results are an extrapolation: scripted twins of {twin_of} played.")
    if (pooled := arms or laws) and len(pooled.evidence.runs) < len(runs.table):
        warnings.append(
            f"To bound memory, pooled tails and laws use the first replicates only "
            f"({len(pooled.evidence.runs):,} runs). Cells' metrics and comparisons use all."
        )
    return Analysis(
        log=log,
        runs=runs,
        headline=headline,
        cells=cells,
        effects=effects,
        choices=choices,
        words=word_use(runs),
        expected=expected,
        findings=findings,
        warnings=warnings,
        laws=laws,
        arms=arms,
        gains=gains(design),
        design=design,
    )


def _surveys(log: Log, runs: RunMetrics) -> tuple[CascadeAnalysis | None, CascadeAnalysis | None]:
    if "tce_max" not in log.manifest.metrics or runs.table.is_empty():
        return None, None
    draws = min(runs.draws, DRAWS)
    replicates = runs.table["replicate"].unique().sort()
    kept = min(len(replicates), max(2, len(replicates) * _TURNS_POOLED // log.manifest.turns))
    evidence = gather(log, draws, replicates[kept - 1] + 1)
    every = CascadeAnalysis(log, evidence, draws)
    if evidence.runs["integration"].n_unique() == 1:
        return every, None
    plain = evidence.runs.filter(integration="none")
    return CascadeAnalysis(log, evidence.of(plain), draws) if len(plain) else every, every


def _of_each_cell(
    log: Log, runs: RunMetrics, cells: list[CellSummary], choices: list[ChoiceFit]
) -> list[Finding]:
    if "top_share" not in log.manifest.metrics:
        return []
    described = {row["cell"]: row for row in log.runs.unique("cell").to_dicts()}
    cells = [cell for cell in cells if cell.runs]
    found = []
    for cell in cells:
        key = keys(log.manifest.seed, "shuffles", cell.index)
        found += label_findings(cell, runs, key)
        found += mixture_findings(cell, runs, list(log.manifest.agent_types))
        designated = described[cell.index].get("coordinator") is not None
        found += [detectors.emergent_hub(cell, runs, designated), detectors.cliques(cell, runs)]
        if "primacy_share" in runs.names:
            found += [detectors.roster_primacy(cell, runs), *detectors.social_proof(cell, choices)]
            found += early_follows(cell, runs, key)
    found += same_hub(cells, runs, log.manifest.settings)
    order = list(dict.fromkeys(finding.id for finding in found))
    return sorted(found, key=lambda finding: order.index(finding.id))


def _warnings(log: Log, runs: RunMetrics, headline: list[str]) -> list[str]:
    manifest, table, warnings = log.manifest, runs.table, []
    if manifest.status == "paused":
        planned = manifest.runs_per_cell * len(manifest.cells)
        warnings.append(
            f"The study is paused with {len(table):,} of {planned:,} runs complete. Only those are "
            "scored, and tests of an unfinished study are interim."
        )
    if "violations" in set(table.columns) - runs.own and (broken := int(table["violations"].sum())):
        warnings.append(
            f"{phrases.counted(broken, 'violation')} in {phrases.counted(manifest.turns, 'turn')}: "
            "illegal or unreadable actions, which had no effect."
        )
    if "file_tasks" in log.runs:
        used = log.runs.group_by("cell").agg(
            pl.col("task_id").n_unique(), pl.col("file_tasks").max()
        )
        if len(short := used.filter(pl.col("task_id") < pl.col("file_tasks"))):
            _, some, every = short.sort("cell").row(0)
            warnings.append(
                f"Only the first {some:,} of the file's {every:,} tasks were used. --runs "
                f"{every} uses all."
            )
    if "judged" in table and (labelled := int(table["judged"].sum())):
        warnings.append(
            f"The kinds of {phrases.counted(labelled, 'claim')} are model-labelled: a judge told "
            "revisions from contradictions."
        )
    if "unjudged" in table and (unlabelled := int(table["unjudged"].sum())):
        warnings.append(
            f"The judge's reply could not be read for {phrases.counted(unlabelled, 'claim')}, "
            "which count as neither revisions nor contradictions."
        )
    judged = [*headline, *(hypothesis.metric for hypothesis in manifest.hypotheses)]
    for name in sorted(runs.own.intersection(manifest.metrics)):
        warnings.append(f"The study's own '{name}' takes the place of the built-in metric.")
    # A metric that a whole cell lacks does not apply there, and biases nothing.
    lacking = [
        pl.col(name).is_null() & pl.col(name).is_not_null().any().over("cell")
        for name in dict.fromkeys(judged)
        if name in runs.names
    ]
    gaps = table.select(column.sum() for column in lacking).row(0, named=True) if lacking else {}
    if partial := [f"{name} ({gap:,})" for name, gap in gaps.items() if gap]:
        warnings.append(
            f"Some of the {len(table):,} runs have no value for {', '.join(partial)}. Means and "
            "comparisons leave those runs out, and may be biased by that."
        )
    return warnings
