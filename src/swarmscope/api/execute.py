"""Playing a plan into a result folder: what `run` and `fork` share."""

from collections.abc import Callable
from contextlib import closing

from swarmscope.api.arguments import Output, Resources
from swarmscope.errors import Paused
from swarmscope.folder import ResultFolder
from swarmscope.io.progress import showing
from swarmscope.log import Log
from swarmscope.log.writer import LogWriter
from swarmscope.models.caller import Caller
from swarmscope.models.journal import Journal
from swarmscope.results.run import Calls, RunResult, study_result
from swarmscope.study.execution.progress import Meter
from swarmscope.study.execution.schedule import Execution, pause_reason
from swarmscope.study.plan import Plan
from swarmscope.study.record import store_study


def execute(
    plan: Plan,
    folder: ResultFolder,
    resources: Resources,
    output: Output,
    prepare: Callable[[], None] = lambda: None,
    repair: bool = False,
) -> RunResult:
    """`prepare` is called once the folder is this study's."""
    output.check_runs(plan.runs)
    try:
        with closing(resources.workers()) as workers, folder.locked(), showing(resources.progress):
            store_study(folder, plan)
            prepare()
            journal = Journal(folder.journal, repair=repair)
            caller = Caller(journal, plan.endpoints, resources.concurrency, plan.study.budget)
            writer = LogWriter(folder.log)
            try:
                meter = Meter(plan.runs, caller, resources.progress)
                execution = Execution(plan, caller, meter, writer.add, workers)
                pause = execution.run(resources.concurrency, resources.batch_size)
                # A second attempt that got less far than the first leaves the first one's runs.
                if writer.runs >= folder.logged_runs():
                    manifest = execution.manifest(pause)
                    writer.commit(manifest.model_copy(update={"xmin": output.xmin}))
                else:
                    spent, at_risk = caller.limiter.spent, caller.limiter.possibly_billed
                    writer.amend(cost_usd=spent, possibly_billed_usd=at_risk)
            finally:
                writer.discard()
            analysis = output.analyze(Log.open(folder.log))
            calls, changes = Calls(**caller.counts), execution.needed_changes
            result = study_result(analysis, folder.path.absolute(), calls, pause, changes)
            # The runs are paid for, so the result is written even if a rule cannot be judged.
            try:
                if result.status == "complete":
                    output.judge(result, analysis)
            finally:
                output.publish(result, result.out)
            return result
    except OSError as error:
        raise Paused(pause_reason(error)) from None
