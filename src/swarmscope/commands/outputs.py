"""Writing a result's summary and report."""

import json
import shutil
from pathlib import Path
from typing import Any

from swarmscope.files import write_atomically
from swarmscope.log import Log
from swarmscope.measures.analysis import analyze
from swarmscope.measures.audit import Audit
from swarmscope.reporting.audit_result import AuditResult
from swarmscope.reporting.predictions import write_predictions
from swarmscope.reporting.result import Calls, RunResult


def publish(
    log: Log, out: Path, nulls: int | None, drawn: bool, calls: Calls, pause: str = ""
) -> RunResult:
    analysis = analyze(log, nulls)
    result = RunResult(analysis, out, _page(out, drawn), calls, pause)
    if result.report:
        from swarmscope.reporting.page import write_page

        write_page(analysis, result.report)
    write_predictions(log, out)
    write_summary(out, result.to_dict())
    return result


def publish_audit(audit: Audit, out: Path, drawn: bool) -> AuditResult:
    result = AuditResult(audit, out, _page(out, drawn))
    if result.report:
        from swarmscope.reporting.figures.laws import law_figures
        from swarmscope.reporting.page import write_sheet

        write_sheet(result._sheet(), lambda: law_figures(audit.laws), result.report)
    write_summary(out, result.to_dict())
    return result


def write_summary(out: Path, content: dict[str, Any]) -> None:
    write_atomically(out / "summary.json", json.dumps(content, indent=1, allow_nan=False))


def _page(out: Path, drawn: bool) -> Path | None:
    page = out / "report.html"
    if not drawn and page.exists():
        # An earlier report would no longer describe the log beside it.
        page.unlink()
        shutil.rmtree(out / "figures", ignore_errors=True)
    return page if drawn else None
