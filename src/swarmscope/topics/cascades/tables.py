"""The laws' tables and method, in words."""

import math
from collections.abc import Callable, Iterable

import polars as pl

from swarmscope.document import phrases
from swarmscope.log.schema import CASCADE
from swarmscope.results.fit import MODEL_NAMES, TAIL_METHOD
from swarmscope.stats.intervals import Interval
from swarmscope.topics.cascades import outcomes
from swarmscope.topics.cascades.graph import BURST_WINDOW, OBSERVABLES
from swarmscope.topics.cascades.summary import EFFORT, CascadeAnalysis, Laws
from swarmscope.topics.comparisons.tables import Table

Rows = Callable[[Laws], Iterable[list[str]]]
_TAILS = ["Observable", "Samples", "Largest", "x_min", "α", "Heavy", "Best model"]


def law_tables(survey: CascadeAnalysis, arms: CascadeAnalysis | None = None) -> dict[str, Table]:
    """`--by` splits every table. `arms` adds the tails under each kind of integration."""
    asked = survey.log.manifest.by

    def split(header: list[str], rows: Rows, groups: list[Laws] | None = None) -> Table:
        groups = groups or survey.by(asked)
        table = [[*map(str, laws.by.values()), *row] for laws in groups for row in rows(laws)]
        return [*groups[0].by, *header], table

    kinds = [kind.capitalize() for kind in CASCADE]
    tables = {"Tails": split(_TAILS, _tails, [survey.whole])}
    if by := asked or survey.varied("topology", "task_family"):
        tables[f"Tails by {' and '.join(by)}"] = split(_TAILS, _tails, survey.by(by, bool(asked)))
    if arms:
        tables["Tails by integration"] = split(_TAILS, _tails, arms.by(["integration"]))
    tables |= {
        "Growth of the maximum with N": split(["Observable", "γ", "1/(α−1)"], _growth),
        "Concentration of effort": split(["Measure", "Mean over runs", "SD over runs"], _effort),
        "Attachment and continuation": split(
            ["Kind of event", "β", "Share that gets a child"], _attachment
        ),
        "Cascades by size": split(
            ["TCE quantile", "Cascades", *kinds, "Merge ratio"], _frame(outcomes.composition)
        ),
        "Success by intensity": split(
            ["Events an agent", "Success", "Runs", "Low", "High"],
            _frame(outcomes.success_by_intensity),
        ),
        "What the elite does": split(["Outcome", *kinds, "Runs"], _frame(outcomes.elite_mix)),
    }
    return {title: table for title, table in tables.items() if table[1]}


def law_method(survey: CascadeAnalysis) -> dict[str, str]:
    return {
        "Cascades": (
            f"Rebuilt from each event's parents. A burst's window is {BURST_WINDOW} "
            "rounds or steps."
        ),
        "Tails": TAIL_METHOD,
        "Resampling": (
            f"{survey.draws:,} replicates. Intervals resample whole runs, matched ones "
            "together; the tests between models take samples as independent."
        ),
    }


def _bounded(interval: Interval) -> str:
    estimate, low, high = (f"{x:.2f}".replace("-", "−") for x in interval)
    if math.isnan(interval.estimate):
        return "n/a"
    return estimate if math.isnan(interval.low) else f"{estimate} ({low} to {high})"


def _tails(laws: Laws) -> Iterable[list[str]]:
    for name, one in laws.observables.items():
        fit, tail = one.fit, ["", "", "artefact" if one.artefact else "no fit", ""]
        if fit and not one.artefact:
            heavy = {True: "yes", False: "no", None: "undecided"}[fit.heavy_tail]
            alpha = _bounded(Interval(fit.alpha, fit.low, fit.high))
            tail = [f"{fit.xmin:,}", alpha, heavy, MODEL_NAMES.get(fit.best or "", "")]
        if one.n:
            yield [OBSERVABLES[name], f"{one.n:,}", f"{one.max:,}", *tail]


def _growth(laws: Laws) -> Iterable[list[str]]:
    for name, gamma in laws.growth.items():
        fit = laws.observables[name].fit
        if not math.isnan(gamma.estimate):
            yield [
                OBSERVABLES[name],
                _bounded(gamma),
                f"{1 / (fit.alpha - 1):.2f}" if fit and fit.heavy_tail else "",
            ]


def _effort(laws: Laws) -> Iterable[list[str]]:
    for name, label in EFFORT.items():
        yield [label, _bounded(laws.effort[name]), phrases.number(laws.effort_sd[name], digits=2)]


def _attachment(laws: Laws) -> Iterable[list[str]]:
    betas = laws.attachment.by_kind if laws.attachment else {}
    for kind, share in laws.continuation.items():
        yield [
            kind,
            _bounded(betas[kind].interval) if kind in betas else "not measurable",
            f"{share:.1%}",
        ]


def _frame(measure: Callable[..., pl.DataFrame]) -> Rows:
    def cell(value: object) -> str:
        if isinstance(value, float):
            return "n/a" if math.isnan(value) else f"{value:.2f}"
        return "n/a" if value is None else str(value)

    return lambda laws: ([cell(value) for value in row] for row in measure(laws.evidence).rows())
