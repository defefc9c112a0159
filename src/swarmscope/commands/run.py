"""`run`: play a study, measure it, and write its report."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, overload

from swarmscope.commands.arguments import whole_numbers
from swarmscope.commands.outputs import publish
from swarmscope.engine.inputs import Inputs
from swarmscope.errors import InputError, Paused
from swarmscope.log import Log
from swarmscope.log.writer import LogWriter
from swarmscope.models.caller import Caller
from swarmscope.models.journal import Journal
from swarmscope.reporting.gate import Gate
from swarmscope.reporting.result import Calls, RunResult
from swarmscope.study.checks import check_plan
from swarmscope.study.estimate import Estimate, estimate
from swarmscope.study.execution import Execution, pause_reason
from swarmscope.study.folder import ResultFolder
from swarmscope.study.overrides import overridden, strings_in, with_models
from swarmscope.study.plan import Plan, digest
from swarmscope.study.progress import Meter
from swarmscope.study.reading import Source, plain, read_study

Given = str | os.PathLike[str] | Mapping[str, Any]


@overload
def run(study: Given, *, dry_run: Literal[True], **flags: Any) -> Estimate: ...
@overload
def run(study: Given, *, dry_run: Literal[False] = False, **flags: Any) -> RunResult: ...
@overload
def run(study: Given, *, dry_run: bool, **flags: Any) -> RunResult | Estimate: ...
def run(  # type: ignore[misc]
    study: Given,
    *,
    out: str | os.PathLike[str] | None = None,
    seed: int | None = None,
    runs: int | None = None,
    set: Mapping[str, Any] | None = None,
    model: str | Sequence[str] | None = None,
    base_url: str | None = None,
    budget: float | None = None,
    price: tuple[float, float] | None = None,
    concurrency: int = 8,
    jobs: int = 1,
    batch_size: int | None = None,
    nulls: int | None = None,
    xmin: int | None = None,
    fail_on: str | Sequence[str] = (),
    baseline: str | os.PathLike[str] | None = None,
    dry_run: bool = False,
    report: bool = True,
    progress: bool = True,
) -> RunResult | Estimate:
    """Run a study file, a bundled study, or a mapping with a study file's keys.

    The arguments are the flags of `swarmscope run`; several models make a mixed population. Called
    again with the same `out`, it resumes. A pause is no exception: the result's `status` is
    "paused". Bad input raises InputError, and a journal that no longer fits raises Diverged.
    """
    whole_numbers(1, 4096, concurrency=concurrency, jobs=jobs)
    whole_numbers(1, 1_000_000, batch_size=batch_size)
    whole_numbers(0, 100_000, nulls=nulls)
    whole_numbers(1, 10**15, xmin=xmin)
    if not isinstance(set or {}, Mapping):
        raise InputError("'set' takes a mapping, such as {'agents': 16}.")
    source, models = read_study(study), [model] if isinstance(model, str) else list(model or [])
    flags = {"model": models[0] if len(models) == 1 else None, "base_url": base_url, "price": price}
    changes = {**(set or {}), **{key: value for key, value in flags.items() if value is not None}}
    plan = _plan(source, changes, models, {"seed": seed, "runs": runs, "budget": budget})
    gate = Gate(fail_on, baseline)
    if not plan.world.keeps_scores:
        gate.check_names([*plan.world.metrics, *plan.cells[0].metrics])
    if dry_run:
        return estimate(plan)
    folder = ResultFolder(_default_out(source, plan) if out is None else Path(out))
    try:
        with folder.locked():
            folder.claim(plan)
            caller = Caller(Journal(folder.journal), plan.endpoints, concurrency, plan.study.budget)
            writer = LogWriter(folder.log)
            try:
                execution = Execution(plan, caller, Meter(plan.runs, caller, progress), writer.add)
                pause = execution.run(jobs, concurrency, batch_size)
                # A second attempt that got less far than the first leaves the first one's runs.
                if writer.runs >= folder.logged_runs():
                    writer.commit(execution.manifest(pause).model_copy(update={"xmin": xmin}))
                else:
                    writer.amend(cost_usd=caller.gate.spent)
            finally:
                writer.discard()
            log = Log.open(folder.log)
            return publish(
                log, folder.path.absolute(), nulls, report, Calls(**caller.counts), pause, gate
            )
    except OSError as error:
        raise Paused(pause_reason(error)) from None


def _plan(source: Source, changes: dict[str, Any], models: list[str], top: dict[str, Any]) -> Plan:
    try:
        changes = plain(changes)
        study = overridden(source.study, changes, **plain(top))
        study = with_models(study, models) if len(models) > 1 else study
        plan = Plan(study, Inputs(source.folder, strings_in(changes)))
        check_plan(plan, source.study)
    except InputError as error:
        raise InputError(f"{source.name}: {error}") from error.__cause__
    return plan


def _default_out(source: Source, plan: Plan) -> Path:
    # Two study files can be alike to the letter and still name different code.
    code = str(source.folder.resolve()) if plan.inputs.has_code else None
    return Path("results") / f"{Path(source.name).stem}-{digest([plan.identity(), code])[:8]}"
