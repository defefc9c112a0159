"""`report`: measure and draw again, from the log alone."""

import os
from pathlib import Path

from swarmscope.commands.arguments import whole_numbers
from swarmscope.commands.outputs import publish, publish_audit
from swarmscope.log import Log
from swarmscope.measures.audit.audit import audit_log
from swarmscope.reporting.audit_result import AuditResult
from swarmscope.reporting.result import Calls, RunResult
from swarmscope.study.folder import ResultFolder


def report(
    folder: str | os.PathLike[str],
    *,
    out: str | os.PathLike[str] | None = None,
    nulls: int | None = None,
) -> RunResult | AuditResult:
    """Measure a result folder's log again, and write the report there or in `out`.

    It imports no code that the study names, and calls no model.
    """
    whole_numbers(0, 100_000, nulls=nulls)
    log = Log.open(Path(folder))
    assert log.folder
    target = ResultFolder((log.folder.parent if out is None else Path(out)).absolute())
    with target.locked():
        if not (target.log.exists() and target.log.samefile(log.folder)):
            target.claim_for_report("findings")
        if log.manifest.sources:
            return publish_audit(audit_log(log, nulls), target.path, True)
        return publish(log, target.path, nulls, True, Calls())
