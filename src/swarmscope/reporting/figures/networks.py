"""Who wrote to whom, drawn on the configured network."""

import textwrap
from collections.abc import Iterator

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from swarmscope.log import Log
from swarmscope.measures import phrases
from swarmscope.measures.analysis import Analysis
from swarmscope.measures.part import Part
from swarmscope.reporting.figures.curves import spread
from swarmscope.reporting.figures.drawing import COLOURS, Drawing
from swarmscope.reporting.terminal import printable

_MOST_AGENTS, _MOST_CELLS = 64, 6


def network_figures(analysis: Analysis) -> Iterator[Drawing]:
    firsts = analysis.log.runs.filter(pl.col("agents") <= _MOST_AGENTS).unique("cell", keep="first")
    if firsts.is_empty():
        return
    chosen = spread(firsts.sort("cell").select("run", "cell", "agents").rows(), _MOST_CELLS)
    links = _links(analysis.log.select([run for run, _, _ in chosen]))
    columns = min(len(chosen), 3)
    rows = -(-len(chosen) // columns)
    figure = Figure(figsize=(4.8, 1.95 * rows if columns > 1 else 3.2), layout="constrained")
    for position, (run, cell, agents) in enumerate(chosen):
        axes = figure.add_subplot(rows, columns, position + 1)
        draw_network(axes, agents, links.filter(pl.col("run") == run))
        levels = (phrases.cell({f: level}) for f, level in analysis.cells[cell].factors.items())
        axes.set_title(printable("\n".join(textwrap.fill(x, 24) for x in levels)), fontsize=8)
    caption = (
        "The first run of a cell. Blue edges carried traffic, thicker for more, and grey ones "
        "carried none. A dot's area shows the messages that its agent received."
    )
    yield Drawing("networks", "Edges that carried traffic", caption, figure, links)


def _links(log: Log) -> pl.DataFrame:
    pair = ["run", "source", "target"]
    used = Part(log, 0).traffic.rename({"agent": "source"}).group_by(pair).len("messages")
    configured = log.table("edges").select(pair).unique()
    return configured.join(used, on=pair, how="full", coalesce=True).fill_null(0).sort(pair)


def draw_network(axes: Axes, agents: int, links: pl.DataFrame) -> None:
    """Agents on a circle. Each direction of an edge keeps to its own side."""
    angle = np.pi / 2 - 2 * np.pi * np.arange(agents) / agents
    place = np.column_stack([np.cos(angle), np.sin(angle)])
    source, target, count = (
        links.sort("messages").select("source", "target", "messages").to_numpy().T
    )
    along = place[target] - place[source]
    aside = 0.03 * along[:, ::-1] * [1, -1] / np.linalg.norm(along, axis=1, keepdims=True)
    segments = np.stack([place[source] + aside, place[target] + aside], axis=1)
    weight = count / max(count.max(initial=0), 4)
    colours = [(COLOURS[0], 0.35 + 0.6 * w) if w else ("#c9ced6", 1) for w in weight]
    axes.add_collection(
        LineCollection(list(segments), colors=colours, linewidths=0.5 + 1.7 * weight)
    )
    received = np.bincount(target, count, agents)
    area = 3 + 330 * received / max(received.sum(), 1)
    axes.scatter(
        place[:, 0],
        place[:, 1],
        area,
        color="#1f2937",
        zorder=3,
        edgecolors="white",
        linewidths=0.4,
    )
    axes.set(xlim=(-1.2, 1.2), ylim=(-1.2, 1.2), aspect="equal")
    axes.axis("off")
