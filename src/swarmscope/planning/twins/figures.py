"""A twin's weights, and its runs beside the real ones."""

import math
import textwrap
from collections.abc import Iterator, Sequence

import polars as pl

from swarmscope.analysis.weights import FittedWeight
from swarmscope.document import drawing, phrases
from swarmscope.document.drawing import COLOURS, Drawing
from swarmscope.planning.twins.checks import TwinCheck
from swarmscope.stats.intervals import Interval


def twin_figures(weights: list[FittedWeight], checks: list[TwinCheck]) -> Iterator[Drawing]:
    for metric in dict.fromkeys(one.metric for one in checks):
        own = drawing.spread([one for one in checks if one.metric == metric], 12)
        rows = [
            (phrases.cell(c.factors), name, values)
            for c in own
            for name, values in (("real", c.observed), ("twin", c.predicted))
        ]
        yield _dots(f"check_{metric.name}", f"{metric.label}: real and twin", rows, metric.share)
    if rows := [
        (t.name, t.type, t.interval) for t in weights if not math.isnan(t.interval.estimate)
    ]:
        yield _dots("weights", "Fitted weights and rates", rows, False)


def _dots(name: str, title: str, rows: Sequence[tuple[str, str, Interval]], share: bool) -> Drawing:
    labels = list(dict.fromkeys(label for label, _, _ in rows))
    series = list(dict.fromkeys(one for _, one, _ in rows))[: len(COLOURS)]
    figure, axes = drawing.new_axes(1.0 + 0.45 * len(labels))
    for index, one in enumerate(series):
        shift = (index - (len(series) - 1) / 2) * 0.5 / len(series)
        y, mean, low, high = zip(
            *((labels.index(a) + shift, *values) for a, b, values in rows if b == one), strict=True
        )
        axes.plot(mean, y, ls="none", label=one, **drawing.series_style(index))
        axes.hlines(y, low, high, color=COLOURS[index])
    axes.set_yticks(range(len(labels)), [textwrap.fill(label, 26) for label in labels], size=8)
    axes.set_ylim(len(labels) - 0.5, -0.5)
    axes.locator_params("x", nbins=5)
    axes.grid(False)
    axes.grid(True, axis="x")
    if share:
        axes.xaxis.set_major_formatter(drawing.percent)
    drawing.add_legend(figure)
    table = pl.DataFrame(
        [(a, b, *values) for a, b, values in rows],
        ["row", "series", "estimate", "low", "high"],
        orient="row",
    )
    return Drawing(name, title, "With 95% intervals.", figure, table.fill_nan(None))
