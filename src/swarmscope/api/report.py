"""`report`: measure and draw again, from the log alone."""

import os
from collections.abc import Sequence
from pathlib import Path

from swarmscope.log import Log
from swarmscope.results.audit import AuditResult
from swarmscope.results.ci_gate import Outcome
from swarmscope.results.publish import Output, publish, publish_audit
from swarmscope.results.run import Calls, RunResult
from swarmscope.study.folder import ResultFolder
from swarmscope.topics.profiles import audit_log


def report(
    folder: str | os.PathLike[str],
    *,
    out: str | os.PathLike[str] | None = None,
    nulls: int | None = None,
    include: Sequence[int] = (),
    redact: bool = False,
) -> RunResult | AuditResult:
    """Measure a result folder's log again, and write the report there or in `out`.

    It imports no code that the study names, and calls no model.
    """
    output, log = Output(nulls, True, include, redact), Log.open(Path(folder))
    output.check_runs(max((part.last_run for part in log.manifest.parts), default=0) + 1)
    assert log.folder
    target = ResultFolder((log.folder.parent if out is None else Path(out)).absolute())
    with target.locked():
        if not (target.log.exists() and target.log.samefile(log.folder)):
            target.claim_for_report("findings")
        judged = Outcome.kept_in(log.folder.parent)
        if log.manifest.sources:
            return publish_audit(audit_log(log, nulls), target.path, output, judged)
        return publish(log, target.path, output, Calls(), judged=judged)
