"""`report`: measure and draw again, from the log alone."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from swarmscope.api.arguments import Output
from swarmscope.api.load import load
from swarmscope.errors import InputError
from swarmscope.folder import ResultFolder
from swarmscope.log import Log
from swarmscope.results.audit import AuditResult, audit_result
from swarmscope.results.run import Calls, RunResult, study_result


def report(
    folder: str | os.PathLike[str],
    *,
    out: str | os.PathLike[str] | None = None,
    nulls: int | None = None,
    include: Sequence[int] = (),
    redact: bool = False,
) -> RunResult | AuditResult:
    """Measure a result folder's log again, and write the report there or in `out`.

    It imports no code that the study names, and calls no model. A gate's outcome stays as it was.
    To read a result without measuring it again, use `load`.
    """
    output, log = Output(nulls, True, include, redact), Log.open(Path(folder))
    output.check_runs(max((part.last_run for part in log.manifest.parts), default=0) + 1)
    assert log.folder
    target = ResultFolder((log.folder.parent if out is None else Path(out)).absolute())
    with target.locked():
        if not (target.log.exists() and target.log.samefile(log.folder)):
            target.claim_for_report("study", "audit")
        analysis, path = output.analyze(log), target.path
        audited = log.manifest.is_audit
        result = audit_result(analysis, path) if audited else study_result(analysis, path, Calls())
        with suppress(InputError):
            result.gate = load(log.folder.parent).gate
        output.publish(result, path)
        return result
