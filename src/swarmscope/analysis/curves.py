"""Drawing a curve that each run gives, as its mean in each cell of a study."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from swarmscope.analysis.contracts import Analysis
from swarmscope.document import COLOURS, GREY, Drawing, Metric, drawing, phrases
from swarmscope.stats.arrays import Floats


@dataclass(frozen=True)
class Curve:
    """`metric` names the series to draw, and `step` labels the x axis. `reference` names a second
    series, drawn in grey and labelled `metric.null`. A Lorenz curve has the diagonal instead."""

    title: str
    step: str
    metric: Metric
    reference: str = ""
    lorenz: bool = False


def curve_figures(analysis: Analysis, *curves: Curve) -> Iterator[Drawing]:
    for curve in curves:
        if analysis.is_study and (series := analysis.runs.series.get(curve.metric.name)):
            yield _draw(curve, dict(sorted(series.items())), analysis)


def _draw(curve: Curve, series: dict[int, Floats], analysis: Analysis) -> Drawing:
    def steps(values: Floats) -> Floats:
        return np.linspace(0, 1, len(values)) if curve.lorenz else np.arange(1.0, len(values) + 1)

    figure, axes = drawing.new_axes()
    labels = {cell: phrases.cell(analysis.cells[cell].factors) for cell in series}
    longest = max(map(len, series.values()))
    full = [cell for cell in series if len(series[cell]) == longest]
    drawn = drawing.spread(list(series) if len(series) <= len(COLOURS) else full, len(COLOURS))
    references = analysis.runs.series.get(curve.reference, {})
    for index, cell in enumerate(drawn):
        every, style = (index % longest, max(8, longest // 5)), drawing.series_style(index)
        axes.plot(
            steps(series[cell]), series[cell], label=labels[cell], markevery=every, lw=1.3, **style
        )
        reference = steps(series[cell]) if curve.lorenz else references.get(cell)
        if reference is not None:
            label = curve.metric.null if cell == drawn[-1] else "_"
            axes.plot(steps(reference), reference, "--", color=GREY, lw=1, label=label, zorder=1)
    axes.set_xlabel(curve.step)
    if curve.lorenz:
        axes.xaxis.set_major_formatter(drawing.percent)
    else:
        axes.locator_params(axis="x", integer=True)
    drawing.label_values(axes, curve.metric)
    tables = [
        pl.DataFrame(
            {"cell": labels[cell], curve.step: steps(values), curve.metric.label: values}
            | ({curve.metric.null: references[cell]} if cell in references else {})
        )
        for cell, values in series.items()
    ]
    caption = "Means over runs."
    if len({series[cell].tobytes() for cell in drawn}) < len(drawn):
        caption += " Some cells coincide."
    if len(drawn) < len(labels):
        caption += f" {len(drawn)} of {len(labels)} cells are drawn, and the table has all."
    return Drawing(curve.metric.name, curve.title, caption, figure, pl.concat(tables))
