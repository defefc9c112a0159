"""What attachment goes with: the kind of event, and the concentration of effort."""

from collections.abc import Iterator

import polars as pl

from swarmscope.document import drawing
from swarmscope.document.drawing import COLOURS, Drawing
from swarmscope.topics.cascades.summary import CascadeAnalysis


def attachment_figures(survey: CascadeAnalysis) -> Iterator[Drawing]:
    whole = survey.whole
    fitted = whole.attachment.by_kind if whole.attachment else {}
    rows = [
        (k, whole.continuation[k], *beta.interval) for k, beta in fitted.items() if not beta.fault
    ]
    if rows:
        figure, axes = drawing.new_axes()
        for index, (kind, share, beta, low, high) in enumerate(rows):
            error = [[beta - low], [high - beta]]
            axes.errorbar(share, beta, error, ls="none", label=kind, **drawing.series_style(index))
        axes.set(xlabel="share of such events that get a child", ylabel="Attachment β")
        axes.xaxis.set_major_formatter(drawing.percent)
        drawing.add_legend(figure)
        table = pl.DataFrame(rows, ["kind", "continuation", "beta", "low", "high"], orient="row")
        caption = (
            "With 95% intervals by run. A kind that depends on the claim picked has a biased β."
        )
        yield Drawing("beta_by_kind", "Attachment and continuation by kind", caption, figure, table)
    if len(table := whole.evidence.conditions) > 1:
        figure, axes = drawing.new_axes()
        axes.plot(
            table["beta"], table["top10_excess"], "o", color=COLOURS[0], markersize=4, alpha=0.6
        )
        axes.set(xlabel="attachment β", ylabel="Top 10% of effort, beyond equal shares")
        axes.yaxis.set_major_formatter(drawing.percent)
        caption = "A point for each condition."
        yield Drawing("beta_and_elites", "Attachment against concentration", caption, figure, table)
