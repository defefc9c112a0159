"""The report's figures. Each comes with the table behind it."""

from collections.abc import Iterator

from swarmscope.measures.analysis import Analysis
from swarmscope.reporting.figures.cells import metric_figures
from swarmscope.reporting.figures.curves import curve_figures
from swarmscope.reporting.figures.drawing import Drawing
from swarmscope.reporting.figures.networks import network_figures
from swarmscope.reporting.figures.weights import weight_figures


def figures(analysis: Analysis) -> Iterator[Drawing]:
    if len(analysis.runs.table):
        yield from metric_figures(analysis)
        yield from curve_figures(analysis)
        yield from weight_figures(analysis)
        yield from network_figures(analysis)
