"""The choice model's weights."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from swarmscope.analysis.pipeline import Analysis
from swarmscope.document import drawing, phrases
from swarmscope.document.drawing import COLOURS, GREY, Drawing, spread
from swarmscope.results.rows import choice_rows

_WIDEST = 8


def weight_figures(analysis: Analysis) -> Iterator[Drawing]:
    cells = {fit.cell for fit in analysis.choices}
    mixed = len({(fit.cell, fit.type) for fit in analysis.choices}) > len(cells)
    for action in ("message", "follow"):
        fits = [fit for fit in analysis.choices if fit.action == action]
        terms = list(
            dict.fromkeys(term for fit in fits for term, w in fit.weights.items() if not w.fault)
        )
        if not terms:
            continue
        drawn = spread(fits, len(COLOURS))
        figure, axes = drawing.new_axes()
        for index, fit in enumerate(drawn):
            known = [at for at, term in enumerate(terms) if term in fit.weights]
            mean, low, high = np.array([fit.weights[terms[at]].interval for at in known]).T
            x = np.array(known) + (index - (len(drawn) - 1) / 2) * min(0.16, 0.7 / len(drawn))
            label = phrases.cell(
                ({"type": fit.type} if mixed else {}) | analysis.cells[fit.cell].factors
            )
            style = drawing.series_style(index)
            axes.errorbar(
                x, mean, [mean - low, high - mean], ls="none", capsize=2, label=label, **style
            )
        axes.axhline(0, color=GREY, lw=1)
        axes.set_xticks(range(len(terms)), [term.replace("_", " ") for term in terms])
        bottom, top = axes.get_ylim()
        axes.set(xlim=(-0.5, len(terms) - 0.5), ylim=(max(bottom, -_WIDEST), min(top, 2 * _WIDEST)))
        axes.set_ylabel("Weight (log odds)")
        drawing.add_legend(figure)
        caption = (
            "Conditional logit, with 95% intervals by run. A missing point could not be estimated."
        )
        if len(drawn) < len(fits):
            caption += f" {len(drawn)} of {len(fits)} fits are drawn, and the table has all."
        rows = [row | {"factors": phrases.cell(row["factors"])} for row in choice_rows(analysis)]
        table = pl.DataFrame(rows, infer_schema_length=None).filter(action=action).fill_nan(None)
        yield Drawing(
            f"{action}_weights", f"Why agents {action} whom they do", caption, figure, table
        )
