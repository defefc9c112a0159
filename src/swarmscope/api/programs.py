"""Playing a program's study into a result folder: what `run` and `probe` share."""

import os
from contextlib import closing
from pathlib import Path

from msgspec.structs import replace

from swarmscope.api.arguments import Output, Resources
from swarmscope.errors import InputError, Paused
from swarmscope.folder import ResultFolder
from swarmscope.log import Log
from swarmscope.log.writer import LogWriter, encode
from swarmscope.models.journal import Journal
from swarmscope.models.limits import CallLimiter
from swarmscope.programs.dry_run import ProgramEstimate
from swarmscope.programs.experiment import Experiment
from swarmscope.programs.plan import ProgramPlan
from swarmscope.programs.probing import Probe
from swarmscope.programs.running.bench import Bench
from swarmscope.programs.running.records import CALL
from swarmscope.programs.source import code_hash
from swarmscope.programs.study_log import write_log
from swarmscope.results.probe import ProbeResult, played_result
from swarmscope.results.run import Calls, RunResult
from swarmscope.study.execution.schedule import Abandoned, pause_reason
from swarmscope.study.layout import content_hash
from swarmscope.study.record import as_begun, store_study

Place = str | os.PathLike[str]


def run_program(
    plan: ProgramPlan,
    name: str,
    out: Place | None,
    reuse: Place | None,
    resources: Resources,
    output: Output,
    repair: bool,
    dry_run: bool,
) -> RunResult | ProbeResult | ProgramEstimate:
    """The default folder is `name` and a hash, which changes with the program's source."""
    if resources.cluster or resources.jobs > 1:
        raise InputError("a program runs on this machine, --concurrency runs at a time.")
    code = [code_hash(arm.settings, plan.inputs.folder) for _, arm in plan.cells]
    digest = content_hash([plan.identity(), code, str(plan.inputs.folder.resolve())])
    folder = ResultFolder(Path(f"results/{name}-{digest[:8]}" if out is None else out).absolute())
    plan = as_begun(folder, plan)
    earlier = None if reuse is None else _earlier_journal(Path(reuse), folder)
    output.gate.check_names()
    output.gate.pair_runs_by("task_id")
    output.gate.open_baseline("probe" if plan.study.probe else "study", output.nulls, folder.path)
    if dry_run:
        return ProgramEstimate.of(plan)
    try:
        with folder.locked():
            store_study(folder, plan)
            with closing(Journal(folder.journal, repair=repair)) as journal:
                if earlier:
                    _take_replies(earlier, journal)
                calls = _play(plan, journal, folder, resources)
            analysis = output.analyze(Log.open(folder.log))
            result = played_result(analysis, folder.path, calls)
            # The runs are paid for, so the result is written even if a rule cannot be judged.
            try:
                if result.status == "complete":
                    output.judge(result, analysis)
            finally:
                output.publish(result, folder.path)
            return result
    except OSError as error:
        raise Paused(pause_reason(error)) from None


def _play(plan: ProgramPlan, journal: Journal, folder: ResultFolder, resources: Resources) -> Calls:
    limiter = CallLimiter(resources.concurrency, plan.study.budget)
    bench = Bench(
        plan.settings, plan.inputs, journal, limiter, resources.concurrency, resources.progress
    )
    experiment, pause = Experiment(plan, bench), ""
    probe = plan.study.probe and Probe(experiment, plan.study.probe)
    with bench.opened():
        try:
            probe.play() if probe else experiment.play_grid()
        except Abandoned:
            raise
        except (Paused, KeyboardInterrupt, OSError) as error:
            pause = pause_reason(error)
    writer = LogWriter(folder.log)
    try:
        manifest = write_log(experiment, lambda tables: writer.add(encode([tables])), pause)
        manifest.pruning = probe.pruning if probe else None
        writer.commit(manifest)
    finally:
        writer.discard()
    return Calls(**bench.supply.counts)


def _earlier_journal(earlier: Path, target: ResultFolder) -> Journal:
    if target.path.resolve().is_relative_to(earlier.resolve()):
        raise InputError(
            f"{target.path}: is in the folder that --reuse leaves untouched. Choose another --out."
        )
    if not (path := ResultFolder(earlier).journal).is_file():
        raise InputError(f"--reuse: {earlier} has no journal.")
    return Journal(path, read_only=True)


def _take_replies(earlier: Journal, journal: Journal) -> None:
    """A reply is keyed by its task and its request, so any that fits will be found."""
    wanted = earlier.entries(lambda key: key.round == CALL and key not in journal.unserved)
    for key, request, reply in wanted:
        journal.record(key, request, replace(reply, reused=True))
