"""An audited system: its graph, and who carries the messages and the tokens."""

import cmath
import math
import re
import textwrap
from collections.abc import Iterator, Sequence
from itertools import takewhile

import polars as pl
from rich.cells import cell_len

from swarmscope.document import COLOURS, GREY, Drawing, phrases
from swarmscope.document.sketch import Dot, Patch, Sketch, Stroke
from swarmscope.topics.traffic.graph import TrafficGraph

_MOST_AGENTS, _MOST_EDGES, _MOST_BARS = 24, 120, 12
_DASHES = {"stated": (), "nested": (3.7, 1.6), "read": (6.4, 1.6, 1, 1.6), "order": (1, 1.6)}
_WIDTH, _RADIUS, _BAR, _INK = 346, 88, 21, "#1f2937"
_LETTER = 0.62
"""About how wide a letter is, as a share of the font's size."""


def graph_figures(graph: TrafficGraph) -> Iterator[Drawing]:
    yield _network(graph)
    yield from _bars(graph.agents, "Messages", "received", "sent")
    yield from _bars(graph.agents, "Tokens", "input_tokens", "output_tokens")


def _network(graph: TrafficGraph) -> Drawing:
    busy = pl.sum_horizontal("sent", "received")
    agents = graph.agents.sort(busy, descending=True, maintain_order=True).head(_MOST_AGENTS)
    names, pair = agents["name"].to_list(), ["source", "target"]
    idle = graph.configured.join(graph.edges, on=pair, how="anti", maintain_order="left")
    edges = pl.concat(
        [graph.edges.sort("count", descending=True, maintain_order=True), idle], how="diagonal"
    )
    edges = edges.filter(pl.all_horizontal(pl.col(pair).is_in(names))).head(_MOST_EDGES)
    edges = edges.select(*pair, "count", "evidence")
    way = {name: -1j * cmath.exp(2j * math.pi * at / len(names)) for at, name in enumerate(names)}
    areas = 25 + 500 * agents["received"] / max(1, graph.messages)
    dots = {
        name: Dot(_WIDTH / 2 + 128j + _RADIUS * way[name], area**0.5 / 2 + 0.5, _INK)
        for name, area in zip(names, areas, strict=True)
    }
    figure, most = Sketch(_WIDTH, 280), max(3, *edges["count"].fill_null(0), 0)
    for source, target, count, evidence in reversed(edges.rows()):
        weight = (count or 0) / most
        opacity = max(weight, 0.85 if len(edges) < 20 else 0.35) if count else 0.35
        width = 0.6 + 1.8 * weight
        dashes = tuple(width * length for length in _DASHES.get(evidence, ()))
        style = Stroke([], COLOURS[0] if count else GREY, width, dashes, opacity)
        figure.shapes += _arrow(dots[source], dots[target], style)
    for (name, dot), label in zip(dots.items(), _labels(names, len(names) < 12), strict=True):
        x, y = way[name].real, way[name].imag
        side = complex(math.copysign(abs(x) >= 0.1, x), math.copysign(abs(y) >= 0.9, y))
        figure.shapes.append(dot)
        # In a crowd, the names at the top and bottom must clear their neighbours'.
        gap = dot.radius + (12 if len(names) > 12 and not side.real else 3)
        figure.write(label, dot.at + gap * way[name], 8, side)
    kinds = [kind for kind in _DASHES if kind in edges["evidence"]]
    for kind, at in _legend(figure, kinds if kinds[1:] else []):
        dashes = tuple(1.5 * length for length in _DASHES[kind])
        figure.shapes.append(Stroke([at, at + 18], COLOURS[0], 1.5, dashes))
    caption = (
        "Thicker arrows carry more, and a dot's area shows the messages received. Solid arrows "
        "are stated by the log, dashed ones are nested calls, and dotted ones follow from order. "
        "Dashes with dots show one agent's words in another's prompt."
    )
    if len(idle):
        caption += " Grey ones are configured and unused."
    if len(names) < len(graph.agents) or len(edges) < len(graph.edges) + len(idle):
        caption += f" The {len(edges)} busiest edges of the {len(names)} busiest agents are drawn."
    return Drawing("graph", "Who works with whom", caption, figure, edges)


def _arrow(source: Dot, target: Dot, style: Stroke) -> list[Stroke | Patch]:
    """It bends a little, so that the arrow back does not hide it."""
    bend = (source.at + target.at) / 2 + 0.1j * (target.at - source.at)
    out, back = ((bend - dot.at) / abs(bend - dot.at) for dot in (source, target))
    start, tip = source.at + (source.radius + 2) * out, target.at + (target.radius + 2) * back
    neck, wing = tip + (4 + style.width) * back, 1j * (1.6 + style.width / 2) * back
    curve = [start, (start + 2 * bend) / 3, (neck + 2 * bend) / 3, neck]
    head = Patch([tip, neck + wing, neck - wing], style.colour, style.opacity)
    return [style._replace(points=curve), head]


def _legend(figure: Sketch, labels: Sequence[str]) -> Iterator[tuple[str, complex]]:
    """Write the labels along the bottom. Gives each with the place of its sample."""
    widths = [36 + 9 * _LETTER * len(label) for label in labels]
    at = complex((figure.width - sum(widths) + 12) / 2, figure.height - 12)
    for label, width in zip(labels, widths, strict=True):
        figure.write(label, at + 24, 9, 1)
        yield label, at
        at += width


def _bars(agents: pl.DataFrame, what: str, *columns: str) -> Iterator[Drawing]:
    total = pl.sum_horizontal(columns)
    busiest = agents.filter(total > 0).sort(total, descending=True, maintain_order=True)
    table = busiest.select("name", *columns)
    if len(top := table.head(_MOST_BARS).fill_null(0)):
        figure = _bar_chart(top, what.lower())
        caption = "Over all runs."
        if len(top) < len(table):
            caption += f" The top {len(top)} of {len(table):,} agents."
        yield Drawing(f"{what.lower()}_by_agent", f"{what} by agent", caption, figure, table)


def _bar_chart(table: pl.DataFrame, unit: str) -> Sketch:
    """A row for each name, with a bar for each of the other two columns."""
    labels, values = _labels(table["name"].to_list(), True), table.drop("name")
    longest = max(cell_len(line) for label in labels for line in label.split("\n"))
    left, bottom = 12 + 8 * _LETTER * longest, 8 + _BAR * len(table)
    figure, most = Sketch(_WIDTH, bottom + 56), max(map(max, values.rows()))
    scale = (_WIDTH - left - 30) / most
    for row, (label, pair) in enumerate(zip(labels, values.rows(), strict=True)):
        middle = complex(left, 6 + _BAR * (row + 0.5))
        figure.write(label, middle - 5, 8, -1)
        for value, colour, offset in zip(pair, COLOURS, (-8j, 0.25j), strict=False):
            figure.box(middle + offset, complex(value * scale, 7.75), colour)
    origin = complex(left, bottom)
    figure.shapes += [Stroke([origin, end], _INK) for end in (left + 4j, origin + most * scale + 8)]
    rounded = (times * 10**power for power in range(20) for times in (1, 2, 5))
    ticks = 5 if most < 10**6 else 3
    for value in range(0, most + 1, next(step for step in rounded if most // step < ticks)):
        figure.shapes.append(Stroke([at := origin + value * scale, at + 3.5j], _INK))
        figure.write(f"{value:,}", at + 5j, 9, 1j)
    figure.write(unit, origin + most * scale / 2 + 18j, 10, 1j)
    legend = _legend(figure, [column.replace("_", " ") for column in values.columns])
    for (_, at), colour in zip(legend, COLOURS, strict=False):
        figure.box(at - 3j, 18 + 6j, colour)
    return figure


def _labels(names: list[str], two_lines: bool) -> list[str]:
    """Names without any long prefix that they all share, and cut in the middle if still long."""
    names = [*map(phrases.printable, names)]  # An API key is known by its prefix.
    same = takewhile(lambda letters: len(set(letters)) == 1, zip(*names, strict=False))
    shared = re.sub(r"[^\W_]*$", "", names[0][: len([*same])]) if len(names) > 1 else ""
    room, labels = 32 if two_lines else 17, []
    for name in names:
        name = phrases.printable(
            " ".join(("…" + name[len(shared) :] if len(shared) > 8 else name).split())
        )
        name = phrases.fitted(name, room)
        width = 19 * len(name) // max(1, cell_len(name))
        labels.append(textwrap.fill(name.replace("_", "_ "), width or 1).replace("_ ", "_"))
    return labels
