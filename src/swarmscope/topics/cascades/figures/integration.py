"""What integration does: to success, condition by condition, and to tails and extremes."""

import math
from collections.abc import Iterator

import numpy as np
import polars as pl
from matplotlib.figure import Figure

from swarmscope.analysis.pipeline import Analysis
from swarmscope.document import drawing, phrases
from swarmscope.document.drawing import Drawing
from swarmscope.render.terminal import printable
from swarmscope.results.rows import gain_row
from swarmscope.topics.cascades.figures.tails import ccdf_by_group
from swarmscope.topics.cascades.integration import Gain
from swarmscope.topics.cascades.summary import Laws
from swarmscope.topics.cascades.tails import maxima


def integration_figures(analysis: Analysis) -> Iterator[Drawing]:
    reach = max([0.01, *(abs(one.gain.estimate) for one in analysis.gains)])
    for arm in dict.fromkeys(one.arm for one in analysis.gains):
        yield _heat_map([one for one in analysis.gains if one.arm == arm], reach)
    if analysis.arms:
        order = analysis.log.manifest.factors["integration"]
        arms = sorted(
            analysis.arms.by(["integration"]), key=lambda a: order.index(a.by["integration"])
        )
        for name in ("tce", "tce_owned"):
            yield from ccdf_by_group(arms, name)
        yield from _extremes(arms)


def _heat_map(gains: list[Gain], reach: float) -> Drawing:
    def points(share: float) -> str:
        return f"{100 * share + 0:+.1f}".replace("-", "−")

    labels = [
        [printable(phrases.level(*level)) for level in one.where.items()] + ["", ""]
        for one in gains
    ]
    rows, columns = (list(dict.fromkeys(label[axis] for label in labels)) for axis in (0, 1))
    figure = Figure(
        figsize=(max(4.8, 1.4 + 0.85 * len(columns)), 0.9 + 0.55 * len(rows)), layout="constrained"
    )
    axes, values = figure.add_subplot(), np.full((len(rows), len(columns)), np.nan)
    for one, (row, column, *_) in zip(gains, labels, strict=True):
        y, x, (gain, low, high) = rows.index(row), columns.index(column), one.gain
        values[y, x], weight = gain, "bold" if low > 0 or high < 0 else "normal"
        axes.text(x, y - 0.12, points(gain), ha="center", va="center", weight=weight)
        if not math.isnan(low):
            axes.text(
                x, y + 0.22, f"{points(low)} to {points(high)}", ha="center", va="center", size=7
            )
    axes.imshow(
        values, cmap="RdBu", vmin=-2 * reach, vmax=2 * reach, aspect="auto", interpolation="none"
    )
    axes.set_xticks(range(len(columns)), columns)
    axes.set_yticks(range(len(rows)), rows)
    axes.set(**dict(zip(("ylabel", "xlabel"), map(printable, gains[0].where), strict=False)))
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    axes.grid(False)
    arm, table = gains[0].arm, pl.DataFrame([gain_row(one) for one in gains]).fill_nan(None)
    caption = (
        "Points of success over no integration, on matched runs, with 95% intervals. Bold ones "
        "exclude zero, with no correction for their number."
    )
    return Drawing(f"gains_{arm}", f"Gain from integration = {arm}", caption, figure, table)


def _extremes(arms: list[Laws]) -> Iterator[Drawing]:
    tables = [
        maxima(laws.evidence, "tce").with_columns(integration=pl.lit(laws.by["integration"]))
        for laws in arms
    ]
    if max(map(len, tables)) > 1:
        figure, axes = drawing.new_axes()
        for index, (laws, table) in enumerate(zip(arms, tables, strict=True)):
            label = f"{laws.by['integration']}, γ = {laws.growth['tce'].estimate:.2f}"
            axes.loglog(table["agents"], table["mean"], label=label, **drawing.series_style(index))
        axes.set(xlabel="agents", ylabel="Mean of each run's largest cascade")
        drawing.label_logs(axes, "y")
        drawing.label_sizes(axes, max(tables, key=len)["agents"].to_list())
        drawing.add_legend(figure)
        title, caption = "The largest cascade by integration", "γ is the slope on these axes."
        yield Drawing("maximum_by_integration", title, caption, figure, pl.concat(tables))
