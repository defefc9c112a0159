"""The report's figures. Each comes with the table behind it."""

from collections.abc import Iterator
from dataclasses import replace

from swarmscope.analysis.curves import curve_figures
from swarmscope.analysis.pipeline import Analysis
from swarmscope.document.drawing import Drawing
from swarmscope.topics.cascades.figures.integration import integration_figures
from swarmscope.topics.cascades.figures.laws import law_figures
from swarmscope.topics.comparisons.figures import metric_figures
from swarmscope.topics.rosters.weights_figure import weight_figures
from swarmscope.topics.traffic.networks import network_figures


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
