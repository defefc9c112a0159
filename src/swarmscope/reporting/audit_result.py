"""What `audit` returns."""

from pathlib import Path
from typing import Any

import polars as pl

from swarmscope.measures.audit import Audit
from swarmscope.reporting.audit_sheet import audit_sheet
from swarmscope.reporting.law_rows import laws_row
from swarmscope.reporting.rows import finding_row, finite
from swarmscope.reporting.sheet import Sheet


class AuditResult:
    """A measured log. `to_dict` gives what `--json` prints, and the tables are Polars frames."""

    def __init__(self, audit: Audit, out: Path, report: Path | None) -> None:
        self._audit, self.out, self.report, self.log = audit, out, report, audit.log
        self.agents, self.edges = audit.agents, audit.edges
        self.findings, self.warnings = audit.findings, audit.log.manifest.warnings
        self.runs = len(audit.laws.evidence.runs)

    @property
    def samples(self) -> pl.DataFrame:
        """The observables: for each `run` and `observable`, the `count` of each `value`."""
        return self._audit.laws.evidence.samples

    def to_dict(self) -> dict[str, Any]:
        survey, by = self._audit.laws, self.log.manifest.by
        content = laws_row(survey.whole) | {
            "agents": {row.pop("name"): row for row in self.agents.to_dicts()},
            "edges": self.edges.to_dicts(),
            "groups": [{"by": laws.by} | laws_row(laws) for laws in (survey.by(by) if by else [])],
            "findings": [finding_row(finding) for finding in self.findings],
            "warnings": self.warnings,
            "out": str(self.out),
            "report": self.report and str(self.report),
        }
        return dict(finite(content))

    def _sheet(self) -> Sheet:
        return audit_sheet(self._audit)

    def __repr__(self) -> str:
        return f"<AuditResult: {self.runs:,} runs in {self.out}>"

    def _repr_html_(self) -> str:
        from swarmscope.reporting.page import render_sheet

        return render_sheet(self._sheet())
