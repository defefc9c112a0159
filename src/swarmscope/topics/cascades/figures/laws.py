"""The figures of the three laws: tails, concentration, attachment, composition and outcome."""

from collections.abc import Iterator

import numpy as np
import polars as pl
from matplotlib.collections import LineCollection

from swarmscope.analysis.run_arrays import RunArrays
from swarmscope.document import drawing
from swarmscope.document.drawing import COLOURS, GREY, Drawing
from swarmscope.log import Log
from swarmscope.log.schema import CASCADE
from swarmscope.topics.cascades import outcomes
from swarmscope.topics.cascades.figures.attachment import attachment_figures
from swarmscope.topics.cascades.figures.tails import (
    ccdf_by_group,
    ccdf_figure,
    flower_figure,
    size_figures,
)
from swarmscope.topics.cascades.graph import KINDS, OBSERVABLES, EventGraph
from swarmscope.topics.cascades.summary import EFFORT, CascadeAnalysis, Laws

_MOST_EVENTS, _MOST_LINKS = 400, 3000


def law_figures(survey: CascadeAnalysis) -> Iterator[Drawing]:
    whole = survey.whole
    for name, one in whole.observables.items():
        if one.fit:
            yield ccdf_figure(f"ccdf_{name}", OBSERVABLES[name], one.fit, one.artefact)
    for name in survey.varied("topology", "task_family"):
        yield from ccdf_by_group(survey.by([name], resampled=False), "tce")
    by_size = survey.by(survey.varied("agents"))
    by_size = [laws for laws in by_size if laws.by.get("agents", 1) > 0]
    if len(by_size) > 1:
        yield from size_figures(by_size, whole)
        yield _top_shares(by_size)
    yield from _lorenz(drawing.spread(by_size, len(COLOURS)))
    yield from _routing(drawing.spread(by_size, len(COLOURS)))
    yield from attachment_figures(survey)
    yield from _composition(whole, by_size)
    yield from _success(whole)
    yield from _largest(survey.log, whole)
    by = survey.log.manifest.by or survey.varied("model", "topology")[:1]
    yield from flower_figure(survey.by(by, resampled=bool(survey.log.manifest.by)))


def _size(laws: Laws) -> str:
    return f"N = {laws.by['agents']}" if laws.by else "all runs"


def _top_shares(by_size: list[Laws]) -> Drawing:
    names = ["top1_share", "top10_share", "top25_share", "top50_share"]
    rows = [(name, laws.by["agents"], *laws.effort[name]) for name in names for laws in by_size]
    table = pl.DataFrame(rows, ["measure", "agents", "mean", "low", "high"], orient="row")
    figure, axes = drawing.new_axes()
    for index, name in enumerate(names):
        agents, mean, low, high = table.filter(measure=name).drop("measure").to_numpy().T
        axes.errorbar(
            agents,
            mean,
            [mean - low, high - mean],
            label=EFFORT[name],
            **drawing.series_style(index),
        )
    axes.plot(
        agents,
        [laws.equal_top10 for laws in by_size],
        "--",
        color=GREY,
        label="top 10% at equal effort",
    )
    axes.set(xlabel="agents", ylabel="Share of events")
    axes.yaxis.set_major_formatter(drawing.percent)
    drawing.label_sizes(axes, list(agents))
    drawing.add_legend(figure)
    return Drawing(
        "top_shares", "Who makes the events", "Means over runs, with 95% intervals.", figure, table
    )


def _lorenz(by_size: list[Laws]) -> Iterator[Drawing]:
    figure, axes = drawing.new_axes()
    table = pl.DataFrame({"agents": np.linspace(0, 1, 21)})
    for index, laws in enumerate(by_size):
        if len(curves := laws.evidence.runs.drop_nulls("effort_gini")["lorenz"]):
            table = table.with_columns(pl.Series(_size(laws), np.mean(curves.to_list(), axis=0)))
            axes.plot(
                table["agents"],
                table[_size(laws)],
                label=_size(laws),
                markevery=4,
                **drawing.series_style(index),
            )
    axes.plot([0, 1], [0, 1], "--", color=GREY, label="equal effort")
    axes.set(xlabel="agents, from the least active", ylabel="Cumulative share of events")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(drawing.percent)
    drawing.add_legend(figure)
    if table.width > 1:
        yield Drawing("lorenz_effort", "Lorenz curves of effort", "Means over runs.", figure, table)


def _routing(by_size: list[Laws]) -> Iterator[Drawing]:
    tables = {
        _size(laws): laws.attachment.routing.filter(pl.col("expected") > 0)
        for laws in by_size
        if laws.attachment
    }
    if tables:
        figure, axes = drawing.new_axes()
        for index, (label, table) in enumerate(tables.items()):
            picked = table.filter(pl.col("picks") > 0)
            axes.loglog(
                picked["activity"], picked["ratio"], label=label, **drawing.series_style(index)
            )
        axes.axhline(1, color=GREY, ls="--", label="chance")
        axes.set(xlabel="a claim's activity, x", ylabel="Picks over those expected, R(x, N)")
        drawing.label_logs(axes, "xy")
        drawing.add_legend(figure)
        whole = pl.concat(
            table.with_columns(group=pl.lit(label)) for label, table in tables.items()
        )
        yield Drawing(
            "routing",
            "Attachment to active claims",
            "Activity is grouped by powers of two.",
            figure,
            whole,
        )


def _composition(whole: Laws, by_size: list[Laws]) -> Iterator[Drawing]:
    totals = pl.concat(laws.evidence.runs.select(pl.col(CASCADE).sum()) for laws in by_size)
    of_sizes = totals.select(
        pl.Series("band", [_size(laws) for laws in by_size]),
        pl.col(CASCADE) / pl.sum_horizontal(CASCADE),
        outcomes.MERGE_RATIO,
    )
    for name, title, table in (
        (
            "composition",
            "Cascades by size: what they are made of",
            outcomes.composition(whole.evidence),
        ),
        (
            "composition_by_agents",
            "Events by number of agents",
            of_sizes.clear() if len(by_size) < 2 else of_sizes,
        ),
    ):
        if len(table):
            figure, axes = drawing.new_axes()
            bottom = np.zeros(len(table))
            for index, kind in enumerate(CASCADE):
                axes.bar(table["band"], table[kind], 0.7, bottom, color=COLOURS[index], label=kind)
                bottom += table[kind].to_numpy()
            axes.set(
                ylabel="Share of events",
                xlabel="quantile of total cognitive effort" if name == "composition" else "",
            )
            axes.yaxis.set_major_formatter(drawing.percent)
            drawing.add_legend(figure)
            yield Drawing(name, title, "The table also has the merge ratio.", figure, table)


def _success(whole: Laws) -> Iterator[Drawing]:
    if len(table := outcomes.success_by_intensity(whole.evidence)):
        figure, axes = drawing.new_axes()
        axes.plot(table["intensity"], table["success"], **drawing.series_style(0))
        axes.vlines(table["intensity"], table["low"], table["high"], color=COLOURS[0])
        axes.set(xlabel="events for each agent", ylabel="Success", ylim=(-0.03, 1.03))
        axes.yaxis.set_major_formatter(drawing.percent)
        caption = (
            f"Scored runs only ({table['runs'].sum():,}), with 95% intervals that take them as "
            "independent."
        )
        yield Drawing("success_by_intensity", "Success by intensity", caption, figure, table)


def _largest(log: Log, whole: Laws) -> Iterator[Drawing]:
    """Its first events, each one layer below its deepest parent."""
    cascades = whole.evidence.cascades.filter(pl.col("tce") > 0)
    if cascades.is_empty():
        return
    run, root, size = cascades.select("run", "root", "tce").row(int(cascades["tce"].arg_max() or 0))
    graph, depth, links = EventGraph(RunArrays(log.select([run]), 0)), {root: 0}, []
    for event in graph.order.tolist():
        if parents := [
            p
            for p in graph.parent[graph.start[event] : graph.start[event + 1]].tolist()
            if p in depth
        ]:
            depth[event] = 1 + max(depth[parent] for parent in parents)
            links += [(parent, event) for parent in parents]
        if len(depth) == _MOST_EVENTS:
            break
    table = pl.DataFrame(
        {
            "event": list(depth),
            "depth": list(depth.values()),
            "kind": [KINDS[graph.kind[e]] for e in depth],
        }
    )
    table = table.with_columns(x=((pl.int_range(pl.len()) + 0.5) / pl.len()).over("depth"))
    place = {event: (x, level) for event, level, _, x in table.rows()}
    figure, axes = drawing.new_axes()
    axes.add_collection(
        LineCollection(
            [(place[a], place[b]) for a, b in links[:_MOST_LINKS]], colors="#c9ced6", linewidths=0.4
        )
    )
    for index, kind in enumerate(KINDS):
        if len(own := table.filter(kind=kind)):
            axes.plot(own["x"], own["depth"], ls="none", label=kind, **drawing.series_style(index))
    axes.set(xticks=[], ylabel="Steps from the root", xlim=(0, 1))
    axes.locator_params(axis="y", integer=True)
    axes.invert_yaxis()
    drawing.add_legend(figure)
    caption = f"{size:,} events below one root" + (
        f", of which the first {len(depth) - 1} are drawn." if size >= len(depth) else "."
    )
    yield Drawing("largest_cascade", "The largest cascade", caption, figure, table)
