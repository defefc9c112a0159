"""`audit`: read another system's logs, measure them, and write the report."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from swarmscope.api.arguments import Output, Resources
from swarmscope.api.sources import Place, ReadingFlags, Sources
from swarmscope.errors import InputError
from swarmscope.folder import ResultFolder
from swarmscope.importers.contents import Importer
from swarmscope.io.progress import showing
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
    jobs: int = 1,
    cluster: str | None = None,
    progress: bool = True,
) -> AuditResult:
    """Measure another system's logs, and write a report of what is wrong in them.

    Parameters
    ----------
    *paths : path or Monitor
        Log files, folders of them, or a Monitor that has seen the events.
    format : str or function, optional
        A format's name, or your own importer. By default it is told from each file's content.
    columns : str, optional
        Which columns of an edge table have which role, such as "source=Caller,target=3". By default
        they are found by their usual names.
    dates : {"day-first", "month-first"}, optional
        How to read an edge table's dates, where they could be either.
    skip_bad : bool
        Warn of a file that cannot be read, and go on without it.
    topology : path, NetworkX graph or pairs of names, optional
        The edges that the system was configured with, so that unused ones can be found.
    expect_hub : str or list of str, optional
        Agents that are hubs by design, such as a supervisor. They are not reported as hubs.
    expect_cycle : str or list of str, optional
        Agents that go round in a cycle by design, such as "writer,critic". That cycle is a loop
        only if its text shows no progress.
    outcome : str or path, optional
        The attribute, score or column that says how each run turned out, where higher is better. Or
        a table with a `run` column and one other.
    by : str or list of str, optional
        Attributes of the runs, such as "file", by which to group the metrics.
    xmin : int, optional
        The smallest value that belongs to a tail, in fits of cascade sizes. By default it is
        estimated.
    nulls : int, optional
        How many draws of the null model estimate what chance would give. The default is 199, and
        fewer for a large log. 0 skips them.
    fail_on : str or list of str, optional
        Rules for the result's `gate`: a finding's id, or a limit such as "top_share>0.4".
    baseline : path, optional
        An earlier result folder. The gate fails if the new result is worse.
    pair_by : str, optional
        An attribute of the runs, such as their task. A run is then compared only with the
        baseline's runs that have the same value.
    margin : float, str, list of str or mapping, optional
        The change from the baseline that is too small to count, as in `compare`.
    export : str or list of str, optional
        Any of "csv", "parquet" and "graphml", in which to write the agents, edges and events.
    include : list of int, optional
        The numbers of runs to put in the report whole, beyond its limit on size.
    redact : bool
        Leave message text out of the report, the summaries and the exports. The log in `out` still
        holds it.
    out : path, optional
        The result folder, by default under results/. An earlier audit there is replaced.
    report : bool
        Whether to write report.html and its figures.
    jobs : int
        The number of processes that read and measure the logs. It changes no result.
    cluster : str, optional
        The address of a Dask scheduler, whose workers then read and measure the logs.
    progress : bool
        Whether to show progress on standard error.

    Returns
    -------
    AuditResult
        It is also written to `out`.

    Raises
    ------
    InputError
        If a file cannot be read, or a rule names something that the log cannot measure.

    Notes
    -----
    An audit sees only what was logged, and shows association. To learn a cause, use `probe`. A gate
    that fails raises nothing: read the result's `gate.passed`.

    Examples
    --------
    >>> swarmscope.audit("traces/", expect_hub="supervisor").findings
    """
    if not paths:
        raise InputError("audit needs a file or a folder.")
    gate, exports = Gate(fail_on, baseline, pair_by, margin), export_kinds(export)
    output = Output(nulls, report, include, redact, xmin, gate)
    resources = Resources(jobs=jobs, cluster=cluster)
    gate.check_names()
    layout, designed = (format, columns, dates, skip_bad), (topology, expect_hub, expect_cycle)
    sources = Sources(paths, ReadingFlags(*layout, *designed, outcome, pair_by, by, xmin))
    files = [str(file.resolve()) for file in sources.files]
    default = Path("results") / f"audit-{content_hash(files)[:8]}"
    folder = ResultFolder(Path(default if out is None else out).absolute())
    if str(folder.path.resolve()) in files:
        raise InputError(f"{folder.path}: is being audited, so it cannot be --out too.")
    gate.open_baseline("audit", nulls)
    with resources.spreading() as spread, folder.locked(), showing(progress):
        folder.claim_for_audit()
        writer = LogWriter(folder.log)
        try:
            # The result is judged before it replaces an earlier audit, which bad input must spare.
            sources.check_designed(log := sources.read(writer, spread))
            output.check_runs(writer.runs)
            result = audit_result(analysis := output.analyze(log, spread), folder.path)
            sources.check_topology(result.agents)
            output.judge(result, analysis)
            writer.commit(sources.manifest)
        finally:
            writer.discard()
        log.folder = folder.log
        output.publish(result, folder.path, exports)
        return result
