"""`compare`: did a system get worse between two logs?"""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from swarmscope.api.arguments import Output, publish_report
from swarmscope.api.sources import Place, ReadingFlags, Sources
from swarmscope.errors import InputError
from swarmscope.folder import read_summary
from swarmscope.importers.contents import Importer
from swarmscope.importers.discovery import is_a_result
from swarmscope.live.monitor import Monitor
from swarmscope.log import Log
from swarmscope.log.writer import LogWriter
from swarmscope.results.audit import audit_result
from swarmscope.results.compare import CompareResult, compare_result
from swarmscope.results.gate.comparison import OldAndNew
from swarmscope.results.gate.margins import GivenMargins, read_margins
from swarmscope.results.gate.sides import Side, read_side
from swarmscope.results.result import LogResult
from swarmscope.study.layout import content_hash

Sample = Place | Monitor | LogResult


def compare(
    old: Sample,
    new: Sample,
    *,
    pair_by: str | None = None,
    margin: GivenMargins = None,
    format: str | Importer | None = None,
    columns: str | None = None,
    dates: str | None = None,
    skip_bad: bool = False,
    topology: Any = None,
    expect_hub: str | Sequence[str] = (),
    expect_cycle: str | Sequence[str] = (),
    outcome: Place | Sequence[Place] | None = None,
    nulls: int | None = None,
    out: Place | None = None,
    report: bool = True,
) -> CompareResult:
    """Test whether a system's faults, outcome, tokens, dollars, messages or time changed.

    Parameters
    ----------
    old, new : path, result or Monitor
        A log, a folder of logs, or the result folder of an audit, a study or a probe.
    pair_by : str, optional
        An attribute of the runs, such as their task. Runs are then compared within each value.
    margin : float, str, list of str or mapping, optional
        The change that is too small to count, such as 0.05 or {"tokens_per_run": "25%"}. By default
        it is 2 points for a rate, and 10% for tokens, dollars, messages and time.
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
    outcome : str, path or a pair of them, optional
        The attribute, score, column or table that says how each run turned out, as in `audit`. Give
        one for both logs, or one for each.
    nulls : int, optional
        How many draws of the null model estimate what chance would give. The default is that of
        `run` for a study, and else that of `audit`. 0 skips them.
    out : path, optional
        The result folder, by default under results/.
    report : bool
        Whether to write report.html and its figures.

    Returns
    -------
    CompareResult
        It is also written to `out`. A change for the worse raises nothing: read its `gate.passed`
        and `differences`.

    Raises
    ------
    InputError
        If the two logs share no agent, or are results of different commands.

    Notes
    -----
    Runs are taken to be independent, and a test needs about four on each side. It shows that the
    two samples differ, and not why.

    Examples
    --------
    >>> swarmscope.compare("traces/main", "traces/branch", pair_by="task").differences
    """
    output, margins = Output(nulls), read_margins(margin)
    flags = ReadingFlags(format, columns, dates, skip_bad, topology, expect_hub, expect_cycle)
    outcomes = [outcome] if outcome is None or isinstance(outcome, str | PathLike) else [*outcome]
    if len(outcomes) > 2:
        raise InputError("--outcome is given once for both logs, or twice: for old, then for new.")
    places = [one.out if isinstance(one, LogResult) else one for one in (old, new)]
    names = ["a monitor" if isinstance(one, Monitor) else str(one) for one in places]
    names = [name.encode(errors="replace").decode() for name in names]
    paths = [str(Path(name).resolve()) for name in names]
    out = Path("results") / f"compare-{content_hash(paths)[:8]}" if out is None else out
    if str(Path(out).resolve()) in paths:
        raise InputError(f"{out}: is being compared, so it cannot be --out too.")
    with TemporaryDirectory() as scratch:
        sides, read = [], []
        for at, place in enumerate(places):
            own = replace(flags, outcome=(outcomes or [None])[-at], pair_by=pair_by)
            side, sources = _side(place, own, output, Path(scratch, str(at)))
            sides.append(side)
            read += [sources] if sources else []
        for sources in read:
            sources.check_designed(*(side.analysis.log for side in sides if side.analysis))
        result = compare_result(OldAndNew(sides[0], sides[1], margins, pair_by, names[0]), names)
    publish_report(result, out, report)
    return result


def _side(
    place: Place | Monitor, flags: ReadingFlags, output: Output, scratch: Path
) -> tuple[Side, Sources | None]:
    """With its sources, if the flags were applied to it."""
    if not isinstance(place, Monitor) and (kind := _stored_kind(path := Path(place))):
        if kind not in ("audit", "study", "probe"):
            raise InputError(f"{path}: is the result of `{kind}`, and has no runs to compare.")
        if not (flags.outcome or flags.expect_hub or flags.expect_cycle):
            return read_side(path, output.nulls), None
        if kind != "audit" or not is_a_result(path):
            raise InputError(
                f"{path}: --outcome, --expect-hub and --expect-cycle need a log, or the whole "
                "folder of an audit."
            )
        kept = Log.open(path).manifest
        flags = replace(
            flags,
            outcome=flags.outcome or kept.outcome,
            expect_hub=flags.expect_hub or kept.expected_hubs,
            expect_cycle=flags.expect_cycle or [",".join(one) for one in kept.expected_cycles],
        )
    sources = Sources([place], flags)
    analysis = output.analyze(sources.read(LogWriter(scratch / "log")))
    result = audit_result(analysis, scratch)
    sources.check_topology(result.agents)
    return Side(result.to_dict(), analysis), sources


def _stored_kind(path: Path) -> str | None:
    """The kind of result that is stored there, if any is. A log may have a summary.json too."""
    try:
        summary = read_summary(path) if path.is_dir() or path.name == "summary.json" else {}
    except InputError:
        return None
    return summary["kind"] if "warnings" in summary else None
