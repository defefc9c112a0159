"""The words and tables that the page, the notebook and the terminal all show."""

import math
from collections import Counter
from collections.abc import Sequence

from swarmscope.analysis.cells import Summary, averaged_cells
from swarmscope.analysis.pipeline import Analysis
from swarmscope.document import phrases
from swarmscope.document.finding import Finding
from swarmscope.document.metric import Metric
from swarmscope.log import Log, Manifest
from swarmscope.topics.comparisons.forks import differences

Table = tuple[list[str], list[list[str]]]
MOST_ROWS, _MOST_EFFECTS = 24, 8


def verdict_word(finding: Finding) -> str:
    declared = finding.id == "hypothesis"
    words = (
        {"present": "Supported", "absent": "Ruled out"}
        if declared
        else {"present": "Yes", "absent": "No"}
    )
    return words.get(finding.verdict, finding.verdict.replace("_", " ").capitalize())


def grouped(findings: Sequence[Finding]) -> list[tuple[str, list[Finding]]]:
    """Findings under their question: those about several cells together and, where there are many,
    a factor's effects."""
    groups: dict[object, tuple[str, list[Finding]]] = {}
    many = sum(finding.id == "factor_effect" for finding in findings) > _MOST_EFFECTS
    for index, finding in enumerate(findings):
        question, key = finding.question, finding.question if finding.factors is not None else index
        if many and finding.id == "factor_effect":
            question = key = f"Which of the main metrics does {finding.numbers['factor']} change?"
        groups.setdefault(key, (question, []))[1].append(finding)
    return list(groups.values())


def tally(findings: list[Finding]) -> str:
    """Such as 'Yes in 2, no in 1'."""
    counts = Counter(verdict_word(finding).lower() for finding in findings)
    return ", ".join(f"{word} in {count}" for word, count in counts.most_common()).capitalize()


def provenance(manifest: Manifest) -> str:
    """Which kind of agent made these results, and so what they are evidence of."""
    types = manifest.agent_types
    models = ", ".join(name for name, kind in types.items() if kind == "model")
    own = ", ".join(name for name, kind in types.items() if kind == "custom")
    kinds = [f"language models ({models})"] if models else []
    kinds += [f"the study's own code ({own})"] if own else []
    if twin_of := manifest.study.get("twin_of"):
        return (
            f"Extrapolation: played by {' and '.join([*kinds, 'scripted twins'])}, fitted to "
            f"{twin_of}."
        )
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


def cell_table(analysis: Analysis, metrics: Sequence[str], by: str = "") -> Table:
    """With `by`, a row for each level of that factor, averaged over the others."""
    factors = [by] if by else list(analysis.log.manifest.factors)
    rows = [
        [phrases.level(factor, cell.factors[factor]) for factor in factors]
        + [f"{cell.runs:,}"]
        + [_mean(analysis.runs.describe(name), cell.metrics[name], cell.runs) for name in metrics]
        for cell in (averaged_cells(analysis.design, factors) if by else analysis.cells)
    ]
    labels = (analysis.runs.describe(name).label for name in metrics)
    return [*factors, "Replicates" if by else "Runs", *labels], rows


def summary_factors(analysis: Analysis) -> list[str]:
    """The factors to tabulate one by one, where the cells are too many to read."""
    crowded = len(analysis.cells) > MOST_ROWS and len(analysis.design.varied) > 1
    return analysis.design.varied if crowded and len(analysis.runs.table) else []


def difference_table(analysis: Analysis) -> Table:
    rows = []
    for one in (one for one in differences(analysis.design) if one.metric in analysis.headline):
        metric, (gap, low, high) = analysis.runs.describe(one.metric), one.difference
        means = (phrases.amount(metric, value) for value in (one.unchanged, one.changed))
        span = "" if math.isnan(low) else phrases.span(metric, low, high)
        rows.append(
            [
                phrases.cell(one.factors),
                metric.label,
                *means,
                phrases.change(metric, gap, "+"),
                span,
            ]
        )
    return ["Cell", "Metric", "Unchanged", "Changed", "Paired difference", "95% interval"], rows


def effect_table(analysis: Analysis) -> Table:
    rows = []
    for effect in (effect for effect in analysis.effects if not effect.test.identical):
        metric, test = analysis.runs.describe(effect.metric), effect.test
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


def expected_table(analysis: Analysis) -> Table:
    rows = []
    for one in analysis.expected:
        expected, (mean, low, high) = one.expected, one.measured
        metric = analysis.runs.describe(expected.metric)
        bounds = (
            "" if math.isnan(low) else " to ".join(phrases.amount(metric, x) for x in (low, high))
        )
        values = (phrases.amount(metric, value) for value in (expected.value, mean))
        rows.append([metric.label, phrases.cell(expected.where), *values, bounds, expected.source])
    return ["Metric", "Where", "Published", "Measured", "95% interval", "Published for"], rows


def word_table(analysis: Analysis) -> Table:
    rows = [
        [
            phrases.cell(analysis.cells[use.cell].factors),
            use.type,
            use.word,
            f"{use.count:,} of {phrases.counted(use.texts, use.kind)}",
        ]
        for use in analysis.words
    ]
    return ["Cell", "Type", "Word", "Found in"], rows


def _mean(metric: Metric, summary: Summary, runs: int) -> str:
    half = summary.high - summary.mean
    margin = (
        "" if math.isnan(half) or half == 0 else f" ± {phrases.change(metric, half, unit=False)}"
    )
    partial = f" (in {phrases.counted(summary.n, 'run')})" if 0 < summary.n < runs else ""
    return phrases.amount(metric, summary.mean) + margin + partial


def fixed_settings(manifest: Manifest) -> str:
    """Those that the study states. The page lists the defaults further down."""
    stated = manifest.study.get("settings", {})
    return phrases.cell(stated) if stated else "the defaults"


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
