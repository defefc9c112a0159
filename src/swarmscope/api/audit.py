"""`audit`: read another system's logs, measure them, and write the report."""

import os
import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from swarmscope.errors import InputError
from swarmscope.importers.reading import Importer, Reading, read_topology
from swarmscope.importers.tables.edges import Hints
from swarmscope.live.monitor import Monitor
from swarmscope.log import Log, Manifest
from swarmscope.log.writer import LogWriter, encode
from swarmscope.results.audit import AuditResult
from swarmscope.results.audit_rows import AUDIT_METRICS, audit_row
from swarmscope.results.ci_gate import Gate
from swarmscope.results.export import export_kinds
from swarmscope.results.publish import Output, publish_audit
from swarmscope.study.folder import ResultFolder
from swarmscope.study.plan import content_hash
from swarmscope.topics.profiles import audit_log

Place = str | os.PathLike[str]


def audit(
    *paths: Place | Monitor,
    format: str | Importer | None = None,
    columns: str | None = None,
    dates: str | None = None,
    skip_bad: bool = False,
    topology: Any = None,
    expect_hub: str | Sequence[str] = (),
    by: str | Sequence[str] = (),
    xmin: int | None = None,
    nulls: int | None = None,
    fail_on: str | Sequence[str] = (),
    baseline: Place | None = None,
    export: str | Sequence[str] = (),
    include: Sequence[int] = (),
    redact: bool = False,
    out: Place | None = None,
    report: bool = True,
) -> AuditResult:
    """Measure the logs in these files and folders, or what a Monitor has seen.

    The arguments are the flags of `swarmscope audit`. `format` may be your own function, and
    `topology` a NetworkX graph. A gate that fails raises nothing: see the result's `gate`.
    """
    output = Output(nulls, report, include, redact, xmin)
    if not paths:
        raise InputError("audit needs a file or a folder.")
    gate, exports = Gate(fail_on, baseline), export_kinds(export)
    gate.check_names(AUDIT_METRICS)
    files = [Path(path) for path in paths if not isinstance(path, Monitor)]
    monitors = [path for path in paths if isinstance(path, Monitor)]
    configured = None if topology is None else read_topology(topology)
    reading = Reading(format, Hints(columns, dates), configured, skip_bad)
    for monitor in monitors:
        monitor._feed(reading)
    unnamed = ["a monitor"] * len(monitors)
    names = [file.resolve().name for file in files] + unnamed
    attributes = [name.strip() for name in (by.split(",") if isinstance(by, str) else by)]
    manifest = Manifest(
        sources=[*map(_printable, files), *unnamed],
        title=_printable(", ".join(names[:3])) + (" and more" if len(names) > 3 else ""),
        by=list(dict.fromkeys(filter(None, attributes))),
        xmin=xmin,
        expected_hubs=[expect_hub] if isinstance(expect_hub, str) else list(expect_hub),
    )
    default = Path("results") / f"audit-{content_hash([str(file.resolve()) for file in files])[:8]}"
    folder = ResultFolder(Path(default if out is None else out).absolute())
    if any(file.resolve() == folder.path.resolve() for file in files):
        raise InputError(f"{folder.path}: is being audited, so it cannot be --out too.")
    with folder.locked():
        folder.claim_for_audit()
        writer = LogWriter(folder.log)
        try:
            for tables in reading.parts(files):
                writer.add(encode([tables]))
            output.check_runs(writer.runs)
            # A monitor's expected hub may not have spoken yet.
            if awaited := [name for monitor in monitors for name in monitor._hubs]:
                seen = writer.preview(manifest).agents["name"]
                manifest.expected_hubs += [name for name in awaited if name in seen]
            manifest.warnings = reading.warnings()
            # Measured and judged before it replaces an earlier audit, which bad input must spare.
            measured = audit_log(writer.preview(manifest), nulls)
            outcome = gate.judge(audit_row(measured, with_graph=False))
            writer.commit(manifest)
        finally:
            writer.discard()
        log = Log.open(folder.log)
        measured = replace(
            measured, log=log, laws=measured.laws and replace(measured.laws, log=log)
        )
        shutil.rmtree(folder.path / "export", ignore_errors=True)
        return publish_audit(measured, folder.path, output, outcome, exports)


def _printable(name: object) -> str:
    """A file's name need not be valid Unicode."""
    return str(name).encode(errors="replace").decode()
