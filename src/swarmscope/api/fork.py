"""`fork`: continue logged runs from a round with a change, beside their unchanged selves."""

import os
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from swarmscope.api.arguments import Output, Resources, whole_numbers
from swarmscope.api.execute import execute
from swarmscope.document import phrases
from swarmscope.errors import InputError
from swarmscope.folder import ResultFolder
from swarmscope.log import Log, Manifest
from swarmscope.log.manifest import CONTROL_ARM
from swarmscope.planning.forks import seed_journal
from swarmscope.results.run import RunResult
from swarmscope.study.checks import check_endpoints, check_plan
from swarmscope.study.layout import content_hash
from swarmscope.study.overrides import overridden
from swarmscope.study.plan import Plan
from swarmscope.study.reading import to_jsonable
from swarmscope.study.record import recall_history, stored_plan


def fork(
    folder: str | os.PathLike[str],
    *,
    round: int,
    set: Mapping[str, Any] | None = None,
    remove: str | Sequence[str] = (),
    out: str | os.PathLike[str] | None = None,
    base_url: str | None = None,
    budget: float | None = None,
    price: tuple[float, float] | None = None,
    concurrency: int = 8,
    jobs: int = 1,
    cluster: str | None = None,
    nulls: int | None = None,
    include: Sequence[int] = (),
    redact: bool = False,
    report: bool = True,
    progress: bool = True,
) -> RunResult:
    """Replay a study's runs up to a round, and go on from there with a change.

    Each run is compared with its unchanged self, which shows what the change caused.

    Parameters
    ----------
    folder : path
        The result folder of a complete study. It is only read.
    round : int
        The first round that differs, counted from 0.
    set : mapping, optional
        Settings that change from that round on, such as {"popularity": "hidden"}.
    remove : str or list of str, optional
        Agents to take out: a name, "random", or "hub" for each run's most addressed or cited agent.
        With "hub", each run is also played without a random other agent, and the loss of the hub is
        judged against that.
    out : path, optional
        The result folder, by default beside the original.
    base_url : str, optional
        The address of a compatible server, in place of the provider's.
    budget : float, optional
        A cap in dollars, over all resumes. Only the changed rounds are paid for.
    price : (float, float), optional
        Dollars per million input and output tokens. By default, the model's list price.
    concurrency : int
        The most model calls to have in flight at once.
    jobs : int
        The number of processes that play scripted runs.
    cluster : str, optional
        The address of a Dask scheduler, whose workers then play the runs.
    nulls : int, optional
        How many draws of the null model estimate what chance would give. The default is 1,000, and
        fewer for a large log. 0 skips them.
    include : list of int, optional
        The numbers of runs to put in the report whole, beyond its limit on size.
    redact : bool
        Leave message text out of the report, the summaries and any exports. The log and the journal
        still hold it.
    report : bool
        Whether to write report.html and its figures.
    progress : bool
        Whether to show progress on standard error.

    Returns
    -------
    RunResult
        A study with the further factor `fork`, which resumes and replays like any other.

    Raises
    ------
    InputError
        If the folder holds an audit, a paused study or another fork.

    Notes
    -----
    This imports the code that the study names. Metrics are of whole runs, so a late fork dilutes
    its effect.

    Examples
    --------
    >>> swarmscope.fork("results/pilot", round=10, remove="hub").findings
    """
    whole_numbers(0, 10**9, round=round)
    resources = Resources(concurrency, jobs, None, progress, cluster)
    output = Output(nulls, report, include, redact)
    log = Log.open(Path(folder))
    assert log.folder
    original, manifest = ResultFolder(log.folder.parent.resolve()), log.manifest
    if what := _unforkable(manifest):
        raise InputError(f"{folder}: is {what}. A fork takes a complete result of `run`.")
    before = stored_plan(original, Plan)
    removed = [remove] if isinstance(remove, str) else list(remove)
    change = {"round": round, "set": to_jsonable(set or {}), "remove": removed}
    connection = {key: value for key, value in (("base_url", base_url), ("price", price)) if value}

    def planned(control: str | None) -> tuple[Plan, ResultFolder]:
        study = overridden(
            before.study,
            to_jsonable(connection),
            budget=budget,
            fork=change | {"control": control},
            hypotheses=[],
            expected=[],
            title=f"Fork of: {manifest.title or manifest.world}",
            description=_described(control, **change),
        )
        plan = Plan(study, before.inputs)
        check_plan(plan, study)
        name = f"{original.path.name}-fork-{content_hash(plan.identity())[:8]}"
        return plan, ResultFolder(original.path.with_name(name) if out is None else Path(out))

    plan, target = planned(None)
    # A fork that was begun without a control goes on without, so that no reply is paid for twice.
    if "hub" in removed and not recall_history(target, plan):
        plan, target = planned(CONTROL_ARM)
    if target.path.resolve().is_relative_to(original.path):
        raise InputError(
            f"{target.path}: is in the original, which a fork leaves untouched. Choose "
            "another --out."
        )
    plan.keep_first_form(before.first_form)
    recall_history(target, plan)
    check_endpoints(plan)
    prepare = partial(seed_journal, original.journal, target.journal, plan)
    return execute(plan, target, resources, output, prepare)


def _unforkable(manifest: Manifest) -> str | None:
    """What the log is, if that is not a complete study."""
    if manifest.is_audit:
        return "an audit"
    if manifest.is_fork:
        return "itself a fork"
    return None if manifest.status == "complete" else "paused"


def _described(control: str | None, round: Any, set: Any, remove: Any) -> str:
    changes = [phrases.cell(set)] if set else []
    if remove:
        changes.append(f"{' and '.join(remove)} removed")
    third = " A control plays it again, with a random other agent removed in the hub's place."
    return (
        f"Each run is played twice: unchanged, and from round {round} (counted from 0) with "
        f"{' and '.join(changes) or 'no change'}.{third if control else ''} Metrics are of whole "
        "runs, the shared rounds included."
    )
