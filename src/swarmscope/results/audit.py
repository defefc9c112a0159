"""What `audit` returns."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import polars as pl

from swarmscope.topics.profiles import Audit
from swarmscope.results.audit_rows import audit_row
from swarmscope.results.audit_sheet import audit_sheet
from swarmscope.results.export import KINDS, export, export_kinds, graph_of
from swarmscope.results.ci_gate import Outcome
from swarmscope.results.rows import finite
from swarmscope.document.model import Sheet, Shown


class AuditResult(Shown):
    """A measured log. `to_dict` gives what `--json` prints, and the tables are Polars frames."""

    def __init__(self, audit: Audit, out: Path, report: Path | None, gate: Outcome | None) -> None:
        self._audit, self.out, self.report, self.gate = audit, out, report, gate
        self.log, self.agents, self.edges = audit.log, audit.flows.agents, audit.flows.edges
        self.findings, self.warnings = audit.findings, audit.log.manifest.warnings
        self.runs = len(audit.runs.table)

    @property
    def samples(self) -> pl.DataFrame:
        """The observables: for each `run` and `observable`, the `count` of each `value`."""
        empty = pl.DataFrame(
            schema={"run": pl.Int64, "observable": pl.String, "value": pl.Int64, "count": pl.Int64}
        )
        return self._audit.laws.evidence.samples if self._audit.laws else empty

    def to_networkx(self) -> Any:
        """A DiGraph whose nodes and edges carry the columns of `agents` and `edges`."""
        return graph_of(self._audit)

    def export(self, folder: str | os.PathLike[str], formats: str | Sequence[str] = KINDS) -> None:
        export(self._audit, export_kinds(formats), Path(folder))

    def to_dict(self) -> dict[str, Any]:
        places = {"out": str(self.out), "report": self.report and str(self.report)}
        return audit_row(self._audit) | {"gate": self.gate and finite(self.gate.to_dict())} | places

    def _sheet(self) -> Sheet:
        return audit_sheet(self._audit)

    def __repr__(self) -> str:
        return f"<AuditResult: {self.runs:,} runs in {self.out}>"
