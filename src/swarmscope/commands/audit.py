"""`audit`: read another system's logs, measure them, and write the report."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from swarmscope.commands.arguments import whole_numbers
from swarmscope.commands.outputs import publish_audit
from swarmscope.errors import InputError
from swarmscope.importers.claim_traces import read_claim_traces
from swarmscope.importers.discovery import find_claim_traces
from swarmscope.importers.faults import Faults
from swarmscope.log import Log, Manifest
from swarmscope.log.writer import LogWriter, encode
from swarmscope.measures.audit import audit_log
from swarmscope.reporting.audit_result import AuditResult
from swarmscope.study.folder import ResultFolder
from swarmscope.study.plan import digest


def audit(
    *paths: str | os.PathLike[str],
    format: str | None = None,
    by: str | Sequence[str] = (),
    xmin: int | None = None,
    nulls: int | None = None,
    out: str | os.PathLike[str] | None = None,
    report: bool = True,
) -> AuditResult:
    """Measure the logs in these files and folders. `by` names run attributes that split every
    table."""
    whole_numbers(0, 100_000, nulls=nulls)
    whole_numbers(1, 10**15, xmin=xmin)
    if not paths:
        raise InputError("audit needs a file or a folder.")
    sources, faults = [Path(path) for path in paths], Faults()
    files = find_claim_traces(sources, format, faults)
    by = list(
        dict.fromkeys(
            filter(None, (n.strip() for n in (by.split(",") if isinstance(by, str) else by)))
        )
    )
    title = ", ".join(source.resolve().name for source in sources[:3]) + " and more" * (
        len(sources) > 3
    )
    default = Path("results") / f"audit-{digest([str(source.resolve()) for source in sources])[:8]}"
    folder = ResultFolder(Path(default if out is None else out).absolute())
    with folder.locked():
        folder.claim_for_audit()
        writer, events = LogWriter(folder.log), 0
        try:
            for tables in read_claim_traces(files, faults):
                writer.add(encode([tables]))
                events += len(tables.get("events", ()))
            if not events:
                raise InputError(
                    f"{sources[0]}: holds no event that can be read. {' '.join(faults.warnings())}"
                )
            manifest = Manifest(
                sources=list(map(str, sources)),
                title=title,
                by=by,
                xmin=xmin,
                warnings=faults.warnings(),
            )
            # Measured before it replaces an earlier audit, which bad input must leave as it was.
            measured = audit_log(writer.preview(manifest), nulls)
            writer.commit(manifest)
        finally:
            writer.discard()
        log = Log.open(folder.log)
        measured = replace(measured, log=log, laws=replace(measured.laws, log=log))
        return publish_audit(measured, folder.path, report)
