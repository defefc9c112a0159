"""The report's figures. Each comes with the table behind it."""

from collections.abc import Iterator
from dataclasses import replace

from swarmscope.measures.analysis import Analysis
from swarmscope.reporting.figures.cells import metric_figures
from swarmscope.reporting.figures.curves import curve_figures
from swarmscope.reporting.figures.drawing import Drawing
from swarmscope.reporting.figures.integration import integration_figures
from swarmscope.reporting.figures.laws import law_figures
from swarmscope.reporting.figures.networks import network_figures
from swarmscope.reporting.figures.weights import weight_figures


def figures(analysis: Analysis) -> Iterator[Drawing]:
    if len(analysis.runs.table):
        yield from integration_figures(analysis)
        yield from metric_figures(analysis)
    if analysis.laws:
        yield from (replace(one, minor=bool(analysis.arms)) for one in law_figures(analysis.laws))
    elif len(analysis.runs.table):
        yield from curve_figures(analysis)
        yield from weight_figures(analysis)
        yield from network_figures(analysis)
