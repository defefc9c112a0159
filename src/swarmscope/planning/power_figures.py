"""Power against the runs in a cell."""

from collections.abc import Iterator

import polars as pl

from swarmscope.document import drawing, phrases
from swarmscope.document.drawing import GREY, Drawing
from swarmscope.planning.power import Power


def power_figures(powers: list[Power]) -> Iterator[Drawing]:
    for number, one in enumerate(powers, 1):
        table = pl.DataFrame(
            {"runs": one.sizes, "power": one.power, "power_as_simulated": one.as_simulated}
        )
        drawn = table.filter(pl.col("runs") <= 4 * max(one.runs or one.sizes[-1], 5))
        figure, axes = drawing.new_axes()
        curves = {
            "power_as_simulated": (
                f"simulated, {phrases.change(one.metric, one.simulated.estimate, '+')}"
            )
        }
        if effect := one.hypothesis.effect:
            curves["power"] = f"of interest, {phrases.change(one.metric, effect)}"
        for index, (column, label) in enumerate(curves.items()):
            axes.semilogx(
                drawn["runs"],
                drawn[column],
                label=label,
                markevery=3,
                **drawing.series_style(index),
            )
        axes.axhline(one.target, color=GREY, ls="--", lw=1)
        axes.set(xlabel="runs in each cell", ylabel="Power", ylim=(0, 1.03))
        axes.yaxis.set_major_formatter(drawing.percent)
        drawing.label_logs(axes, "x")
        drawing.add_legend(figure)
        yield Drawing(
            f"power_{number}",
            f"{number}. {one.statement}",
            "The dashed line is the target.",
            figure,
            table,
        )
