"""`replay`: rebuild every request and event with no network, and check them."""

import os
from dataclasses import asdict, dataclass
from itertools import islice
from pathlib import Path
from typing import Any, Literal

import polars as pl

from swarmscope.errors import Diverged, InputError
from swarmscope.folder import ResultFolder
from swarmscope.log import Log, Manifest
from swarmscope.log.compare import differences
from swarmscope.log.manifest import PROGRAM
from swarmscope.log.writer import Encoded, encode
from swarmscope.models.caller import Caller
from swarmscope.models.journal import Journal
from swarmscope.programs.plan import ProgramPlan
from swarmscope.programs.replaying import replay_program
from swarmscope.results.run import Calls
from swarmscope.study.execution.progress import Meter
from swarmscope.study.execution.schedule import Execution
from swarmscope.study.plan import Plan
from swarmscope.study.record import stored_plan

_DESIGN = {"study_hash", "hypotheses", "hypotheses_hash", "factors", "cells", "seed"}


@dataclass(frozen=True)
class ReplayResult:
    status: Literal["identical", "differs"]
    runs: int
    calls: Calls
    differences: list[str]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def __str__(self) -> str:
        checked = f"{self.runs:,} runs and {self.calls.replayed:,} calls"
        return (
            f"Verified: {checked} are identical." if not self.differences else "The replay differs."
        )


def replay(folder: str | os.PathLike[str], *, progress: bool = True) -> ReplayResult:
    """Play a study again on the model replies that it stored, and compare that with its log.

    No model is called, and nothing is written.

    Parameters
    ----------
    folder : path
        The result folder of a study or a probe.
    progress : bool
        Whether to show progress on standard error.

    Returns
    -------
    ReplayResult
        Its `status` is "identical" or "differs". It also has the `runs` and `calls` that were
        checked, and up to ten `differences` in words.

    Notes
    -----
    This imports the worlds, agents and metrics that the study names. A study of a program runs that
    program again for real, tools included. So replay only folders that you trust.

    Examples
    --------
    >>> assert swarmscope.replay("results/pilot").status == "identical"
    """
    log = Log.open(Path(folder))
    assert log.folder
    result = ResultFolder(log.folder.parent)
    unchecked, found = set(log.runs["run"]), list[str]()

    def check(encoded: Encoded) -> None:
        if runs := sorted(unchecked.intersection(encoded.runs)):
            tables = {name: pl.read_parquet(data) for name, data in encoded.files.items()}
            found.extend(differences(log.select(runs), Log(Manifest(), tables).select(runs)))
            unchecked.difference_update(runs)
        elif log.manifest.status == "complete":
            found.append(f"Run {encoded.runs[0]} is missing from the log.")

    calls = Calls()
    if log.manifest.world == PROGRAM and log.manifest.is_audit:
        raise InputError(
            f"{folder}: is a recording. To give its program the same replies, record it again with "
            "this --out."
        )
    try:
        journal = Journal(result.journal, read_only=True)
        if log.manifest.is_program:
            program = stored_plan(result, ProgramPlan)
            runs = replay_program(program, log, journal, lambda t: check(encode([t])), progress)
            found += runs[0] + [f"Run {n} is not in the journal." for n in sorted(unchecked)[:1]]
            status: Any = "differs" if found else "identical"
            return ReplayResult(status, len(log.runs), Calls(replayed=runs[1]), found[:10])
        plan = stored_plan(result, Plan)
        if plan.manifest().model_dump(include=_DESIGN) != log.manifest.model_dump(include=_DESIGN):
            found.append("The manifest's design or hypotheses differ from the stored study's.")
        caller = Caller(journal, plan.endpoints, concurrency=1, live=False)
        if Execution(plan, caller, Meter(plan.runs, caller, progress), check).run():
            raise KeyboardInterrupt
        calls = Calls(**caller.counts)
        if unchecked:
            found.append(
                f"Run {min(unchecked)} is in the log, but the journal lacks a reply of it."
            )
        unasked = ((key, at.line) for key, at in journal.unserved.items() if not at.reused)
        for key, line in islice(unasked, 1):
            found.append(f"{journal.path}, line {line}: the rebuilt study makes no call for {key}.")
    except Diverged as error:
        found.append(str(error))
    checked = len(log.runs) - len(unchecked)
    if not (found or checked or calls.replayed):
        raise InputError(f"{folder}: was paused before any run or call, so has nothing to replay.")
    return ReplayResult("differs" if found else "identical", checked, calls, found[:10])
