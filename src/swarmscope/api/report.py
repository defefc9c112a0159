"""`report`: measure and draw again, perhaps with further metrics or a judge."""

import os
from collections.abc import Mapping, Sequence
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Any, Literal, overload

from swarmscope.afterwards.own_metrics import GivenMetrics
from swarmscope.afterwards.rubric import GivenRubric
from swarmscope.api.afterwards import Afterwards, JudgeFlags, shelf_of
from swarmscope.api.arguments import Output, Resources
from swarmscope.api.load import load
from swarmscope.errors import InputError
from swarmscope.folder import ResultFolder
from swarmscope.io.secrets import masked
from swarmscope.log import Log
from swarmscope.planning.dry_run import Estimate
from swarmscope.results.audit import AuditResult, audit_result
from swarmscope.results.pooling import Pool
from swarmscope.results.probe import ProbeResult, played_result
from swarmscope.results.run import Calls, RunResult, study_result

_NOT_POOLED = (
    "What was measured afterwards in those folders is not pooled. Add the same --metric or --judge "
    "to this command. Labels that they hold are not paid for again."
)
Place = str | os.PathLike[str]
Reported = RunResult | ProbeResult | AuditResult


@overload
def report(folder: Place, *others: Place, dry_run: Literal[True], **flags: Any) -> Estimate: ...
@overload
def report(
    folder: Place, *others: Place, dry_run: Literal[False] = False, **flags: Any
) -> Reported: ...
@overload
def report(folder: Place, *others: Place, dry_run: bool, **flags: Any) -> Reported | Estimate: ...
def report(  # type: ignore[misc]
    folder: Place,
    *others: Place,
    out: Place | None = None,
    nulls: int | None = None,
    include: Sequence[int] = (),
    redact: bool = False,
    metric: GivenMetrics = (),
    judge: GivenRubric | None = None,
    labels: Place | None = None,
    model: str | None = None,
    base_url: str | None = None,
    budget: float | None = None,
    price: tuple[float, float] | None = None,
    set: Mapping[str, Any] | None = None,
    concurrency: int = 8,
    repair: bool = False,
    dry_run: bool = False,
    progress: bool = True,
) -> Reported | Estimate:
    """Measure a result folder's log again, and write the report there or in `out`.

    Parameters
    ----------
    folder : path
        The result folder of a study, an audit or a probe.
    *others : path
        More studies, whose runs are pooled with the first one's into a new log in `out`. They may
        differ in their seeds, their runs and their factors' levels. A replicate that two of them
        share counts once.
    out : path, optional
        The folder to write to, by default `folder` itself. Pooling needs a new one.
    nulls : int, optional
        How many draws of the null model estimate what chance would give. The default is that of
        `run` for a study, and else that of `audit`. 0 skips them.
    include : list of int, optional
        The numbers of runs to put in the report whole, beyond its limit on size.
    redact : bool
        Leave message text out of the report, the summaries and any exports. The log and the journal
        still hold it.
    metric : function, "module:function" or a list of those, optional
        From one run's Log to a number or None, as in a study's `metrics`.
    judge : path, name or mapping, optional
        A rubric, such as "team-failures", whose questions `model` answers of each run or message.
    labels : path, optional
        A table of your own labels, against which the judge's are checked.
    model : str, optional
        The model that judges, such as "openai/gpt-4o-mini".
    base_url : str, optional
        The address of a compatible server, in place of the provider's.
    budget : float, optional
        A cap in dollars on what all the judges of this folder cost together.
    price : (float, float), optional
        Dollars per million input and output tokens. By default, the model's list price.
    set : mapping, optional
        The model's options, such as `temperature`.
    concurrency : int
        The most model calls to have in flight at once.
    repair : bool
        Go on past damaged or lost lines of the journal of replies, by making those calls again.
    dry_run : bool
        Only estimate the judge's calls and cost. Nothing is spent or written.
    progress : bool
        Whether to show progress on standard error.

    Returns
    -------
    RunResult, ProbeResult or AuditResult
        The kind of result that the folder holds, or with `dry_run` an estimate as in `run`. A judge
        that pauses raises nothing: `to_dict()["judging"]["status"]` is "paused".

    Notes
    -----
    It imports no code and calls no model, other than `metric` and `judge`. What those measure is
    kept beside the log, and is in every later report. A gate's outcome stays as it was. To read a
    result without measuring it again, use `load`.

    Examples
    --------
    >>> swarmscope.report("results/pilot", judge="team-failures", model="openai/gpt-4o", budget=2)
    """
    output, log = Output(nulls, True, include, redact), Log.open(Path(folder))
    flags = JudgeFlags(model, base_url, budget, price, set, repair, dry_run)
    afterwards = Afterwards(metric, judge, labels, flags, Resources(concurrency, progress=progress))
    if others and dry_run:
        raise InputError("--dry-run takes one folder. Pool the studies first, without --judge.")
    if others:
        return _pooled([log, *map(Log.open, map(Path, others))], out, output, afterwards)
    output.check_runs(max((part.last_run for part in log.manifest.parts), default=0) + 1)
    if dry_run:
        return afterwards.estimate(log)
    assert log.folder
    source = ResultFolder(log.folder.parent)
    target = source if out is None else ResultFolder(Path(out).absolute())
    with target.locked():
        if not (target.log.exists() and target.log.samefile(log.folder)):
            target.claim_for_report("study", "audit", "probe")
        is_elsewhere = afterwards.writes and not target.path.samefile(source.path)
        with source.locked() if is_elsewhere else nullcontext():
            judging = afterwards.measure(log)
        analysis, path = output.analyze(log), target.path
        audited = log.manifest.is_audit
        result = audit_result(analysis, path) if audited else played_result(analysis, path, Calls())
        result._summary |= masked(judging)
        with suppress(InputError):
            result.gate = load(source.path).gate
        output.publish(result, path)
        return result


def _pooled(
    logs: list[Log], out: Place | None, output: Output, afterwards: Afterwards
) -> RunResult:
    if out is None:
        raise InputError("To pool several folders, give --out a new one for the result.")
    if any(log.manifest.is_program for log in logs):
        raise InputError(
            "Studies of a program cannot be pooled. Run one study of all the tasks, with --reuse."
        )
    target, pool = ResultFolder(Path(out).absolute()), Pool(logs)
    if any(log.folder and log.folder.resolve() == target.log.resolve() for log in logs):
        raise InputError(f"{out}: is one of the folders to pool. Choose another --out.")
    output.check_runs(pool.runs)
    with target.locked():
        target.claim_for_pool()
        pool.write(target)
        judging = afterwards.measure(log := Log.open(target.log), logs)
        analysis = output.analyze(log)
        if not analysis.profile.added and any(shelf_of(one).path.is_dir() for one in logs):
            analysis.warnings.append(_NOT_POOLED)
        result = study_result(analysis, target.path, Calls())
        result._summary |= masked(judging)
        output.publish(result, target.path)
        return result
