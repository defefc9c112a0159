"""How a quantity develops within a run, cell by cell."""

from collections.abc import Iterator
from typing import TypeVar

import numpy as np
import polars as pl

from swarmscope.measures import phrases
from swarmscope.measures.analysis import Analysis
from swarmscope.measures.catalog import describe
from swarmscope.reporting.figures import drawing
from swarmscope.reporting.figures.drawing import COLOURS, Drawing

Item = TypeVar("Item")

# The name of a series: its metric, and what it advances by.
_CURVES = {"recovery_curve": ("recovery", "message")}


def curve_figures(analysis: Analysis) -> Iterator[Drawing]:
    for name, (metric_name, step) in _CURVES.items():
        if not (curves := analysis.runs.series.get(name)):
            continue
        metric, (figure, axes) = describe(metric_name), drawing.new_axes()
        labels = {cell: phrases.cell(analysis.cells[cell].factors) for cell in sorted(curves)}
        longest = max(map(len, curves.values()))
        full = [cell for cell in labels if len(curves[cell]) == longest]
        drawn = spread(list(labels) if len(labels) <= len(COLOURS) else full, len(COLOURS))
        for index, cell in enumerate(drawn):
            steps, every = np.arange(1, len(curves[cell]) + 1), (index, max(8, longest // 5))
            style = drawing.series_style(index)
            axes.plot(steps, curves[cell], label=labels[cell], markevery=every, lw=1.3, **style)
        axes.set_xlabel(step)
        axes.locator_params(axis="x", integer=True)
        drawing.label_values(axes, metric)
        drawing.add_legend(figure)
        rows = [(labels[c], at + 1, value) for c in labels for at, value in enumerate(curves[c])]
        table = pl.DataFrame(rows, schema=["cell", step, metric_name], orient="row")
        caption = "Means over runs."
        if len(drawn) < len(labels):
            caption += f" {len(drawn)} of {len(labels)} cells are drawn, and the table has all."
        yield Drawing(name, f"{metric.label}, {step} by {step}", caption, figure, table)


def spread(items: list[Item], most: int) -> list[Item]:
    """At most this many items, evenly spaced and with both ends."""
    return [items[at] for at in np.unique(np.linspace(0, len(items) - 1, most).round().astype(int))]
