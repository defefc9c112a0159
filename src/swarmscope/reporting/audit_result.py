"""What `audit` returns."""

from pathlib import Path
from typing import Any

import polars as pl

from swarmscope.measures.audit import Audit
from swarmscope.measures.laws import outcomes
from swarmscope.measures.laws.laws import Laws
from swarmscope.reporting.audit_sheet import audit_sheet
from swarmscope.reporting.fit_result import fit_row
from swarmscope.reporting.rows import finding_row, finite
from swarmscope.reporting.sheet import Sheet


class AuditResult:
    """A measured log. `to_dict` gives what `--json` prints, and the tables are Polars frames."""

    def __init__(self, audit: Audit, out: Path, report: Path | None) -> None:
        self._audit, self.out, self.report, self.log = audit, out, report, audit.log
        self.agents, self.edges = audit.agents, audit.edges
        self.findings, self.warnings = audit.findings, audit.log.manifest.warnings
        self.runs = len(audit.whole.evidence.runs)

    @property
    def samples(self) -> pl.DataFrame:
        """The observables: for each `run` and `observable`, the `count` of each `value`."""
        return self._audit.whole.evidence.samples

    def to_dict(self) -> dict[str, Any]:
        content = _laws_row(self._audit.whole) | {
            "agents": {row.pop("name"): row for row in self.agents.to_dicts()},
            "edges": self.edges.to_dicts(),
            "groups": [{"by": laws.by} | _laws_row(laws) for laws in self._audit.groups],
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


def _laws_row(laws: Laws) -> dict[str, Any]:
    def metric(value: float | None, null: float | None = None, **more: Any) -> dict[str, Any]:
        excess = None if value is None or null is None else value - null
        return {"value": value, "null": null, "excess": excess, "p": None} | more

    evidence, found = laws.evidence, laws.attachment
    metrics = {
        name: metric(
            mean,
            laws.equal_top10 if name == "top10_share" else None,
            low=low,
            high=high,
            sd=laws.effort_sd[name],
        )
        for name, (mean, low, high) in laws.effort.items()
    }
    metrics["merge_ratio"] = metric(laws.merge_ratio)
    metrics["attachment_beta"] = metric(None)
    if found:
        beta, low, high = found.beta.interval
        by_kind = {kind: weight.interval._asdict() for kind, weight in found.by_kind.items()}
        metrics["attachment_beta"] = metric(
            beta, 0, p=found.beta.p, low=low, high=high, by_kind=by_kind
        )
    observables = {
        name: {"n": one.n, "sum": one.sum, "max": one.max, "fit": one.fit and fit_row(one.fit)}
        | {
            "artefact": one.artefact,
            "note": one.obstacle or None,
            "gamma": laws.growth[name]._asdict(),
        }
        for name, one in laws.observables.items()
    }
    return {
        "runs": len(evidence.runs),
        "events": int(evidence.runs["events"].sum()),
        "metrics": metrics,
        "observables": observables,
        "continuation": laws.continuation,
        "composition": outcomes.composition(evidence).to_dicts(),
        "success_by_intensity": outcomes.success_by_intensity(evidence).to_dicts(),
        "elite_mix": outcomes.elite_mix(evidence).to_dicts(),
    }
