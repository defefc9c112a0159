"""The figures' common look, and saving one. Matplotlib is imported only when one is drawn."""

import io
import re
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
import polars as pl

from swarmscope.document.latex import in_words, latex_table
from swarmscope.document.metric import Metric
from swarmscope.document.phrases import printable
from swarmscope.document.rows import masked_table
from swarmscope.document.sketch import Sketch
from swarmscope.document.spreadsheet import file_stem, write_csv

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# Okabe and Ito's colours, which stay apart under colour blindness. Markers differ too.
COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#7F7F7F"]
MARKERS = "osD^vPX*"
GREY = "#6b7280"
_MOST_ROWS_TYPESET = 200
Item = TypeVar("Item")
_EAST_ASIAN = re.compile("CJK|Source Han Sans|WenQuanYi|PingFang|Hiragino Sans|YaHei|Malgun")
STYLE = Path(__file__).with_name("figures.mplstyle")
_unstyled: ContextVar[ExitStack | None] = ContextVar("unstyled", default=None)


@dataclass(frozen=True)
class Drawing:
    """`minor` figures are folded away on the page, and `wide` ones take its full width."""

    name: str
    title: str
    caption: str
    figure: "Figure | Sketch"
    table: pl.DataFrame
    minor: bool = False
    wide: bool = False

    @property
    def has_results(self) -> bool:
        """Whether its table would suit a paper, unlike the values of single runs or events."""
        is_raw = self.table.width < 2 or {"run", "event"} & {*self.table.columns}
        return not is_raw and 0 < len(self.table) <= _MOST_ROWS_TYPESET

    def save(self, folder: Path) -> tuple[str, bytes]:
        """Write the SVG, PDF, CSV and any LaTeX. Gives their common name, and the SVG."""
        stem = file_stem(self.name, folder)
        figure = self.figure
        svg, pdf = (figure.svg(), figure.pdf()) if isinstance(figure, Sketch) else _plotted(figure)
        (folder / f"{stem}.svg").write_bytes(svg)
        (folder / f"{stem}.pdf").write_bytes(pdf)
        write_csv(masked_table(self.table), folder / f"{stem}.csv")
        if self.has_results:
            # The caption is about the picture, and so is left out.
            latex = latex_table(self.title, "", self.table.columns, in_words(self.table))
            (folder / f"{stem}.tex").write_text(latex, encoding="utf-8")
        return stem, svg


def _plotted(figure: "Figure") -> tuple[bytes, bytes]:
    add_legend(figure)
    svg, pdf = io.BytesIO(), io.BytesIO()
    figure.savefig(svg, format="svg", metadata=dict.fromkeys(["Date", "Creator", "Type", "Format"]))
    figure.set_layout_engine("none")
    figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    return svg.getvalue(), pdf.getvalue()


@contextmanager
def styled() -> Iterator[None]:
    """Figures that are made and saved in here have our style. The first one applies it."""
    with ExitStack() as stack, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        stack.callback(_unstyled.reset, _unstyled.set(stack))
        yield


@cache
def _fonts() -> dict[str, Any]:
    """Matplotlib's own font, and after it any installed one that has the East Asian scripts."""
    from matplotlib.font_manager import fontManager

    installed = sorted({font.name for font in fontManager.ttflist if _EAST_ASIAN.search(font.name)})
    return {"font.family": ["DejaVu Sans", *installed[:3], "sans-serif"]}


def new_figure(width: float, height: float) -> "Figure":
    from matplotlib import style
    from matplotlib.figure import Figure

    if stack := _unstyled.get():
        _unstyled.set(None)
        stack.enter_context(style.context(["default", STYLE, _fonts()]))
    return Figure(figsize=(width, height), layout="constrained")


def new_axes(height: float = 3.2) -> tuple["Figure", "Axes"]:
    figure = new_figure(4.8, height)
    return figure, figure.add_subplot()


def series_style(index: int) -> dict[str, Any]:
    """Past the last colour, colours repeat with other markers."""
    turn, colour = divmod(index, len(COLOURS))
    marker = MARKERS[(index + turn) % len(MARKERS)]
    return {"color": COLOURS[colour], "marker": marker, "markersize": 4.5}


def percent(share: float, _: float) -> str:
    return f"{round(100 * share, 6):g}%".replace("-", "−")


def spread(items: list[Item], most: int) -> list[Item]:
    """At most this many items, evenly spaced and with both ends."""
    return [items[at] for at in np.unique(np.linspace(0, len(items) - 1, most).round().astype(int))]


def label_values(axes: "Axes", metric: Metric) -> None:
    axes.set_ylabel(printable(metric.label)[:60])
    if metric.share:
        axes.yaxis.set_major_formatter(percent)


def label_logs(axes: "Axes", which: str) -> None:
    """Plain numbers on logarithmic axes, since labels are never parsed as mathematics."""
    from matplotlib.ticker import LogLocator, NullFormatter

    for axis in (getattr(axes, f"{name}axis") for name in which):
        low, high = axis.get_view_interval()
        axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 150 * low else (1,)))
        axis.set_major_formatter(lambda value, _: f"{value:g}")
        axis.set_minor_formatter(NullFormatter())


def label_sizes(axes: "Axes", agents: list[float]) -> None:
    axes.set_xscale("log")
    axes.set_xticks(ticks := spread(agents, 8), [f"{size:g}" for size in ticks])
    axes.set_xticks([], minor=True)


def add_lines(axes: "Axes", segments: Any, **style: Any) -> None:
    from matplotlib.collections import LineCollection

    axes.add_collection(LineCollection(list(segments), **style))


def add_legend(figure: "Figure", title: str = "") -> None:
    """Below a figure that has several series and no legend yet. Saving a drawing calls this."""
    handles, labels = figure.axes[0].get_legend_handles_labels()
    if len(handles) > 1 and not figure.legends:
        labels = [printable(label) for label in labels]
        columns = max(1, min(len(labels), 60 // (max(map(len, labels)) + 7)))
        rows = -(-len(labels) // columns)
        figure.set_figheight(figure.get_figheight() + 0.2 * (rows + bool(title)))
        heading = printable(title) or None
        figure.legend(handles, labels, loc="outside lower center", ncols=columns, title=heading)
