"""`audit`: read another system's logs, measure them, and write the report."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from swarmscope.api.arguments import Output
from swarmscope.api.sources import Place, ReadingFlags, Sources
from swarmscope.errors import InputError
from swarmscope.folder import ResultFolder
from swarmscope.importers.contents import Importer
from swarmscope.live.monitor import Monitor
from swarmscope.log.writer import LogWriter
from swarmscope.results.audit import AuditResult, audit_result
from swarmscope.results.ci_gate import Gate
from swarmscope.results.export import export_kinds
from swarmscope.results.gate.margins import GivenMargins
from swarmscope.study.layout import content_hash


def audit(
    *paths: Place | Monitor,
    format: str | Importer | None = None,
    columns: str | None = None,
    dates: str | None = None,
    skip_bad: bool = False,
    topology: Any = None,
    expect_hub: str | Sequence[str] = (),
    expect_cycle: str | Sequence[str] = (),
    outcome: Place | None = None,
    by: str | Sequence[str] = (),
    xmin: int | None = None,
    nulls: int | None = None,
    fail_on: str | Sequence[str] = (),
    baseline: Place | None = None,
    pair_by: str | None = None,
    margin: GivenMargins = None,
    export: str | Sequence[str] = (),
    include: Sequence[int] = (),
    redact: bool = False,
    out: Place | None = None,
    report: bool = True,
) -> AuditResult:
    """Measure the logs in these files and folders, or what a Monitor has seen.

    Parameters
    ----------
    *paths : path or Monitor
    format : str or function, optional
        A format's name, or your own importer. By default it is told from each file's content.
    topology : path, NetworkX graph or pairs of names, optional
        The configured edges, among which unused ones are sought.
    expect_cycle : str or list of str, optional
        A designed cycle, such as "writer,critic". It is a loop only if its text shows no progress.
    outcome : str or path, optional
        The attribute, score or column that says how each run turned out, where higher is better.
        Or a table with a `run` column and one other.
    redact : bool
        Leave message text out of the page and the exports. The log in `out` still holds it.
    fail_on, baseline : optional
        Rules such as "top_share>0.4", and an earlier result folder. A gate that fails raises
        nothing: read the result's `gate`.
    pair_by, margin : optional
        How the baseline is compared, as in `compare`. The other arguments are `swarmscope audit`'s
        flags.

    Returns
    -------
    AuditResult, which is also written to `out`. An audit sees only what was logged.

    Examples
    --------
    >>> swarmscope.audit("traces/", expect_hub="supervisor").findings
    """
    if not paths:
        raise InputError("audit needs a file or a folder.")
    gate, exports = Gate(fail_on, baseline, pair_by, margin), export_kinds(export)
    output = Output(nulls, report, include, redact, xmin, gate)
    gate.check_names()
    layout, designed = (format, columns, dates, skip_bad), (topology, expect_hub, expect_cycle)
    sources = Sources(paths, ReadingFlags(*layout, *designed, outcome, pair_by, by, xmin))
    files = [str(file.resolve()) for file in sources.files]
    default = Path("results") / f"audit-{content_hash(files)[:8]}"
    folder = ResultFolder(Path(default if out is None else out).absolute())
    if str(folder.path.resolve()) in files:
        raise InputError(f"{folder.path}: is being audited, so it cannot be --out too.")
    gate.open_baseline("audit", nulls)
    with folder.locked():
        folder.claim_for_audit()
        writer = LogWriter(folder.log)
        try:
            # The result is judged before it replaces an earlier audit, which bad input must spare.
            sources.check_designed(log := sources.read(writer))
            output.check_runs(writer.runs)
            result = audit_result(analysis := output.analyze(log), folder.path)
            sources.check_topology(result.agents)
            output.judge(result, analysis)
            writer.commit(sources.manifest)
        finally:
            writer.discard()
        log.folder = folder.log
        output.publish(result, folder.path, exports)
        return result
