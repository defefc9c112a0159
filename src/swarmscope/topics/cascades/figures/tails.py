"""Tails: the CCDF with its fits, and how tails and extremes change with the society."""

from collections.abc import Iterator

import numpy as np
import polars as pl
from matplotlib.figure import Figure

from swarmscope.document import drawing
from swarmscope.document.drawing import COLOURS, GREY, Drawing
from swarmscope.render.terminal import printable
from swarmscope.results.fit import MODEL_NAMES
from swarmscope.stats.tails.fit import TailFit
from swarmscope.topics.cascades.graph import OBSERVABLES
from swarmscope.topics.cascades.summary import Laws
from swarmscope.topics.cascades.tails import maxima

_LINES = ("-", "--", "-.", ":")


def ccdf_figure(name: str, title: str, fit: TailFit, artefact: bool = False) -> Drawing:
    values, counts = fit.sample.histogram()
    above = counts[::-1].cumsum()[::-1] / counts.sum()
    figure, axes = drawing.new_axes()
    drawn = np.unique(np.geomspace(1, len(values), 600).round().astype(int))
    drawn = np.union1d(drawn - 1, len(values) - drawn)
    axes.loglog(values[drawn], above[drawn], "o", color="#1f2937", markersize=3, label="observed")
    table = pl.DataFrame({"x": values, "observed": above})
    if not artefact:
        x = np.unique(np.geomspace(fit.xmin, values[-1], 60).round())
        curves = {MODEL_NAMES[m]: s * fit.n_tail / counts.sum() for m, s in fit.survival(x).items()}
        for index, (label, curve) in enumerate(curves.items()):
            axes.plot(
                x,
                np.maximum(curve, 1e-30),
                _LINES[index],
                color=COLOURS[index],
                lw=1.4,
                label=label,
            )
        axes.axvline(fit.xmin, color=GREY, lw=0.8)
        table = table.join(pl.DataFrame({"x": x} | curves), on="x", how="full", coalesce=True).sort(
            "x"
        )
    axes.set(xlabel="size, x", ylabel="Share at least x", ylim=(above[-1] / 3, 1.4))
    drawing.label_logs(axes, "xy")
    drawing.add_legend(figure)
    caption = (
        "No fit is drawn: the shape comes from pooling conditions."
        if artefact
        else "Of values above zero. Fits start at the grey line."
    )
    return Drawing(name, title, caption, figure, table)


def ccdf_by_group(groups: list[Laws], name: str) -> Iterator[Drawing]:
    """An observable's sizes, with a curve for each level of one attribute."""
    (by,), tables = groups[0].by, []
    figure, axes = drawing.new_axes()
    for index, laws in enumerate(drawing.spread(groups, len(COLOURS))):
        sizes = laws.evidence.samples.filter(pl.col("value") > 0, observable=name)
        counts = sizes.group_by(x="value").agg(pl.col("count").sum()).sort("x")
        above = pl.col("count").cum_sum(reverse=True) / pl.col("count").sum()
        tables.append(counts.select(pl.lit(str(laws.by[by])).alias(by), "x", share_at_least=above))
        style = drawing.series_style(index) | {"markevery": 0.2, "markersize": 3.5, "lw": 1.2}
        if len(counts):
            axes.loglog(*tables[-1].drop(by), label=str(laws.by[by]), **style)
    if axes.lines:
        axes.set(xlabel="size, x", ylabel="Share at least x")
        drawing.label_logs(axes, "xy")
        drawing.add_legend(figure)
        title, caption = f"{OBSERVABLES[name]} by {by.replace('_', ' ')}", "Of values above zero."
        yield Drawing(f"ccdf_{name}_by_{by}", title, caption, figure, pl.concat(tables))


def size_figures(by_size: list[Laws], whole: Laws) -> Iterator[Drawing]:
    figure, axes = drawing.new_axes()
    tables = {name: maxima(whole.evidence, name) for name in OBSERVABLES}
    for index, (name, table) in enumerate(tables.items()):
        if len(table) > 1:
            label = f"{OBSERVABLES[name]}, γ = {whole.growth[name].estimate:.2f}"
            axes.loglog(table["agents"], table["mean"], label=label, **drawing.series_style(index))
    if axes.lines:
        axes.set(xlabel="agents", ylabel="Mean of each run's maximum")
        drawing.label_logs(axes, "y")
        drawing.label_sizes(axes, [laws.by["agents"] for laws in by_size])
        drawing.add_legend(figure)
        table = pl.concat(t.with_columns(observable=pl.lit(name)) for name, t in tables.items())
        yield Drawing(
            "maximum_by_agents",
            "The largest event against N",
            "γ is the slope on these axes.",
            figure,
            table,
        )
    rows = [
        (name, laws.by["agents"], fit.alpha, fit.low, fit.high, fit.xmin, fit.n_tail)
        for laws in by_size
        for name, one in laws.observables.items()
        if (fit := one.fit) and not one.artefact
    ]
    if rows:
        table = pl.DataFrame(
            rows, ["observable", "agents", "alpha", "low", "high", "xmin", "n_tail"], orient="row"
        )
        figure, axes = drawing.new_axes()
        for index, name in enumerate(OBSERVABLES):
            if len(own := table.filter(observable=name)):
                axes.loglog(
                    own["agents"],
                    own["alpha"],
                    label=OBSERVABLES[name],
                    **drawing.series_style(index),
                )
                axes.vlines(own["agents"], own["low"], own["high"], color=COLOURS[index], lw=0.8)
        axes.set(xlabel="agents", ylabel="Power-law α")
        drawing.label_logs(axes, "y")
        drawing.label_sizes(axes, [laws.by["agents"] for laws in by_size])
        drawing.add_legend(figure)
        caption = "With 95% intervals by run. An α is no evidence that a power law fits."
        yield Drawing(
            "alpha_by_agents", "Tail exponent against N", caption, figure, table.fill_nan(None)
        )


def flower_figure(groups: list[Laws]) -> Iterator[Drawing]:
    """A flower for each group and a petal for each observable, as long as its largest sample."""
    groups = drawing.spread(groups, 8)
    rows = [
        (
            ", ".join(map(str, laws.by.values())) or "all runs",
            name,
            one.max,
            bool(one.fit and one.fit.heavy_tail),
        )
        for laws in groups
        for name, one in laws.observables.items()
    ]
    table = pl.DataFrame(rows, ["group", "observable", "largest", "heavy_tail"], orient="row")
    columns, reach = min(4, len(groups)), np.log1p(max(1, *table["largest"]))
    figure = Figure(figsize=(10, 2.6 * -(-len(groups) // columns) + 0.3), layout="constrained")
    sweep = np.linspace(-1, 1, 40)
    for position, own in enumerate(table.partition_by("group", maintain_order=True)):
        axes = figure.add_subplot(
            -(-len(groups) // columns), columns, position + 1, projection="polar"
        )
        for index, (_, name, largest, heavy) in enumerate(own.rows()):
            angle = (index + sweep / 2) * np.pi / 3
            radius = np.log1p(largest) * np.cos(sweep * np.pi / 2)
            axes.fill(
                angle,
                radius,
                facecolor=(COLOURS[index], 0.9 if heavy else 0.25),
                edgecolor=COLOURS[index],
                label=OBSERVABLES[name],
            )
            if largest:
                axes.text(
                    index * np.pi / 3,
                    np.log1p(largest) + 0.16 * reach,
                    f"{largest:,}",
                    ha="center",
                    va="center",
                    fontsize=8,
                )
        axes.set(ylim=(0, 1.25 * reach))
        axes.set_title(printable(own["group"][0])[:40], fontsize=10)
        axes.axis("off")
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    caption = "A petal's length is the log of the largest sample. Dark petals have a heavy tail."
    yield Drawing("flowers", "Signatures", caption, figure, table, wide=True)
