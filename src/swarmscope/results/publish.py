"""Writing a result's summary and report."""

import json
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from swarmscope.api.arguments import whole_numbers
from swarmscope.io.files import write_atomically
from swarmscope.log import Log
from swarmscope.analysis.pipeline import analyze
from swarmscope.topics.profiles import Audit
from swarmscope.topics.comparisons import tables as digest
from swarmscope.results.audit import AuditResult
from swarmscope.render.explorer import Explorer
from swarmscope.results.ci_gate import Gate, Outcome
from swarmscope.render.markdown import markdown
from swarmscope.worlds.claims.swe_bench import write_predictions
from swarmscope.results.run import Calls, RunResult


@dataclass(frozen=True)
class Output:
    """How a log is to be measured and shown."""

    nulls: int | None = None
    drawn: bool = True
    include: Sequence[int] = ()
    redact: bool = False
    xmin: int | None = None
    gate: Gate | None = None

    def __post_init__(self) -> None:
        whole_numbers(0, 100_000, nulls=self.nulls)
        whole_numbers(1, 10**15, xmin=self.xmin)
        if not isinstance(self.include, Sequence):
            object.__setattr__(self, "include", [self.include])

    def check_runs(self, runs: int) -> None:
        for run in self.include:
            whole_numbers(0, runs - 1, include=run)


def publish(
    log: Log,
    out: Path,
    output: Output,
    calls: Calls,
    pause: str = "",
    judged: Outcome | None = None,
) -> RunResult:
    """The runs are paid for, so all is written even where the gate turns out to be in error."""
    analysis, gate = analyze(log, output.nulls), output.gate
    result = RunResult(analysis, out, _page(out, output.drawn), calls, pause)
    if result.report:
        from swarmscope.render.html import write_page

        explorer = Explorer(log, analysis.findings, analysis.laws, output.include, output.redact)
        write_page(analysis, result.report, explorer)
    write_predictions(log, out)
    try:
        result.gate = (
            gate.judge(result.to_dict()) if gate and result.status == "complete" else judged
        )
    finally:
        write_summary(out, result.to_dict())
        lead = f"{digest.overview(analysis)}. {digest.provenance(log.manifest)}"
        title = log.manifest.title or log.manifest.world
        write_atomically(out / "summary.md", markdown(title, lead, result.findings, result.gate))
    return result


def publish_audit(
    audit: Audit,
    out: Path,
    output: Output,
    gate: Outcome | None = None,
    exports: Sequence[str] = (),
) -> AuditResult:
    result = AuditResult(audit, out, _page(out, output.drawn), gate)
    sheet = result._sheet()
    if result.report:
        from swarmscope.topics.traffic.overview import audit_figures
        from swarmscope.render.html import write_sheet

        explorer = Explorer(audit.log, audit.findings, audit.laws, output.include, output.redact)
        write_sheet(sheet, lambda: audit_figures(audit), result.report, explorer)
    if exports:
        result.export(out / "export", exports)
    write_summary(out, result.to_dict())
    write_atomically(out / "summary.md", markdown(sheet.title, sheet.lead, sheet.findings, gate))
    return result


def write_summary(out: Path, content: dict[str, Any]) -> None:
    indent = 1 if len(content.get("edges", ())) < 10_000 else None
    write_atomically(out / "summary.json", json.dumps(content, indent=indent, allow_nan=False))


def _page(out: Path, drawn: bool) -> Path | None:
    page = out / "report.html"
    if not drawn and page.exists():
        # An earlier report would no longer describe the log beside it.
        page.unlink()
        shutil.rmtree(out / "figures", ignore_errors=True)
    return page if drawn else None
