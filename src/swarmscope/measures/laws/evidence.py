"""What the laws are measured from, gathered part by part, and cut into groups of runs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from swarmscope.files import natural_order
from swarmscope.log import Log, Origin
from swarmscope.measures.laws.attachment import Citations, citations
from swarmscope.measures.laws.cascades import KINDS, Graph, observables, run_summaries
from swarmscope.measures.part import Part, ratio

DESIGN = ("topology", "agents", "task_family", "model")
"""The attributes that make a run's condition, where a log has them."""


@dataclass(frozen=True)
class Evidence:
    """`runs` has each run's attributes, effort and score. `samples` has the observables as
    histograms by run. `cascades` has each root's event, its `tce`, and its events by kind."""

    runs: pl.DataFrame
    samples: pl.DataFrame
    cascades: pl.DataFrame
    citations: dict[int, Citations]

    @property
    def design(self) -> list[str]:
        """The attributes of the design that vary."""
        return [name for name in DESIGN if name in self.runs and self.runs[name].n_unique() > 1]

    def split(self, by: Sequence[str]) -> Iterator[tuple[dict[str, Any], "Evidence"]]:
        groups = self.runs.partition_by(by, as_dict=True) if by else {(): self.runs}
        for levels in sorted(groups, key=lambda levels: natural_order(str(levels))):
            runs = groups[levels]
            own = pl.col("run").is_in(runs["run"].to_list())
            cited = {run: self.citations[run] for run in runs["run"] if run in self.citations}
            group = Evidence(runs, self.samples.filter(own), self.cascades.filter(own), cited)
            yield dict(zip(by, levels, strict=True)), group


def gather(log: Log) -> Evidence:
    runs, samples, roots, cited = [], [], [], dict[int, Citations]()
    for piece in log.parts():
        graph = Graph(part := Part(piece, 0))
        links = piece.table("parents")
        by_harness = links.filter(pl.col("origin").is_in([Origin.WORLD, Origin.INTERVENTION]))
        assigned = ratio(part.total(part.rows(by_harness)), part.total(part.rows(links)))
        success = piece.table("scores").filter(metric="success").select("run", success="value")
        summary = run_summaries(graph).with_columns(assigned=pl.Series(assigned, nan_to_null=True))
        runs.append(piece.runs.join(summary, on="run").join(success, on="run", how="left"))
        samples.append(observables(graph))
        row, sizes = graph.row[graph.roots], graph.composition
        where = {
            "run": part.run[row],
            "root": graph.roots - graph.first[row],
            "tce": sizes.sum(axis=1),
        }
        roots.append(pl.DataFrame(where | dict(zip(KINDS, np.transpose(sizes), strict=True))))
        cited |= citations(graph)
    table = pl.concat(runs, how="diagonal_relaxed").sort("run")
    return Evidence(
        table, pl.concat(samples).sort("observable", "value", "run"), pl.concat(roots), cited
    )
