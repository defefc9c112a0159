"""`run`: play a study, measure it, and write its report."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from swarmscope.commands.arguments import NULL_DRAWS, whole_numbers
from swarmscope.commands.report import publish
from swarmscope.engine.inputs import Inputs
from swarmscope.errors import InputError, Paused
from swarmscope.log import Manifest
from swarmscope.log.writer import LogWriter
from swarmscope.models.caller import Caller
from swarmscope.models.journal import Journal
from swarmscope.reporting.result import Calls, RunResult
from swarmscope.study.execution import Execution, pause_reason
from swarmscope.study.folder import ResultFolder
from swarmscope.study.overrides import overridden, strings_in
from swarmscope.study.plan import Plan, digest
from swarmscope.study.progress import Meter
from swarmscope.study.reading import plain, read_study


def run(
    study: str | os.PathLike[str] | Mapping[str, Any],
    *,
    out: str | os.PathLike[str] | None = None,
    seed: int | None = None,
    runs: int | None = None,
    set: Mapping[str, Any] | None = None,
    model: str | None = None,
    base_url: str | None = None,
    price: tuple[float, float] | None = None,
    concurrency: int = 8,
    jobs: int = 1,
    batch_size: int | None = None,
    nulls: int = NULL_DRAWS,
    report: bool = True,
    progress: bool = True,
) -> RunResult:
    """Run a study file, a bundled study, or a mapping with a study file's keys.

    The arguments are the flags of `swarmscope run`. Called again with the same `out`, it resumes.
    A pause is no exception: the result's `status` is "paused". Bad input raises InputError, and a
    journal that no longer fits the study raises Diverged.
    """
    whole_numbers(1, 4096, concurrency=concurrency, jobs=jobs)
    whole_numbers(1, 1_000_000, batch_size=batch_size)
    whole_numbers(0, 100_000, nulls=nulls)
    source = read_study(study)
    flags = {"model": model, "base_url": base_url, "price": price}
    changes = plain({**(set or {}), **{k: v for k, v in flags.items() if v is not None}})
    try:
        resolved = overridden(source.study, changes, **plain({"seed": seed, "runs": runs}))
        plan = Plan(resolved, Inputs(source.folder, strings_in(changes)))
        plan.check_hypotheses(source.study)
    except InputError as error:
        raise InputError(f"{source.name}: {error}") from error.__cause__
    default = Path("results") / f"{Path(source.name).stem}-{digest(plan.identity())[:8]}"
    folder = ResultFolder(default if out is None else Path(out))
    try:
        with folder.locked():
            folder.claim(plan)
            caller = Caller(Journal(folder.journal), plan.endpoints, concurrency, resolved.budget)
            meter = Meter(plan.runs, caller, progress)
            writer = LogWriter(folder.log)
            try:
                execution = Execution(plan, caller, meter, writer.add)
                pause = execution.run(jobs, concurrency, batch_size)
                # A second attempt that got less far than the first leaves the first one's log.
                if writer.runs >= folder.logged_runs():
                    writer.commit(_closed(execution, pause))
            finally:
                writer.discard()
            return publish(folder.path.absolute(), nulls, report, Calls(**caller.counts), pause)
    except OSError as error:
        raise Paused(pause_reason(error)) from None


def _closed(execution: Execution, pause: str) -> Manifest:
    manifest, caller = execution.plan.manifest(), execution.caller
    warnings = [*manifest.warnings, *sorted(caller.warnings)]
    if caller.gate.spent is None:
        warnings.append("The cost is unknown. Give --price IN,OUT in dollars per million tokens.")
    elif caller.gate.assumed_calls:
        warnings.append(
            f"The cost is an upper bound: calls that were cut off or reported no usage "
            f"({caller.gate.assumed_calls:,}) count at their worst case."
        )
    outcome = {
        "status": "paused" if pause else "complete",
        "pause_reason": pause,
        "turns": execution.turns,
        "cost_usd": caller.gate.spent,
        "warnings": warnings,
    }
    return manifest.model_copy(update=outcome)
