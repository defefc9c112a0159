"""Writing a result's summary and report."""

import json
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from swarmscope.files import write_atomically
from swarmscope.log import Log
from swarmscope.measures.analysis import analyze
from swarmscope.measures.audit.audit import Audit
from swarmscope.reporting import digest
from swarmscope.reporting.audit_result import AuditResult
from swarmscope.reporting.gate import Gate, Outcome
from swarmscope.reporting.markdown import markdown
from swarmscope.reporting.predictions import write_predictions
from swarmscope.reporting.result import Calls, RunResult


def publish(
    log: Log,
    out: Path,
    nulls: int | None,
    drawn: bool,
    calls: Calls,
    pause: str = "",
    gate: Gate | None = None,
) -> RunResult:
    """The runs are paid for, so all is written even where the gate turns out to be in error."""
    analysis = analyze(log, nulls)
    result = RunResult(analysis, out, _page(out, drawn), calls, pause)
    if result.report:
        from swarmscope.reporting.page import write_page

        write_page(analysis, result.report)
    write_predictions(log, out)
    try:
        result.gate = gate.judge(result.to_dict()) if gate and result.status == "complete" else None
    finally:
        write_summary(out, result.to_dict())
        lead = f"{digest.overview(analysis)}. {digest.provenance(log.manifest)}"
        text = markdown(
            log.manifest.title or log.manifest.world, lead, result.findings, result.gate
        )
        write_atomically(out / "summary.md", text)
    return result


def publish_audit(
    audit: Audit, out: Path, drawn: bool, gate: Outcome | None = None, exports: Sequence[str] = ()
) -> AuditResult:
    result = AuditResult(audit, out, _page(out, drawn), gate)
    sheet = result._sheet()
    if result.report:
        from swarmscope.reporting.figures.flows import audit_figures
        from swarmscope.reporting.page import write_sheet

        write_sheet(sheet, lambda: audit_figures(audit), result.report)
    if exports:
        result.export(out / "export", exports)
    write_summary(out, result.to_dict())
    write_atomically(out / "summary.md", markdown(sheet.title, sheet.lead, sheet.findings, gate))
    return result


def write_summary(out: Path, content: dict[str, Any]) -> None:
    text = json.dumps(
        content, indent=1 if len(content.get("edges", ())) < 10_000 else None, allow_nan=False
    )
    write_atomically(out / "summary.json", text)


def _page(out: Path, drawn: bool) -> Path | None:
    page = out / "report.html"
    if not drawn and page.exists():
        # An earlier report would no longer describe the log beside it.
        page.unlink()
        shutil.rmtree(out / "figures", ignore_errors=True)
    return page if drawn else None
