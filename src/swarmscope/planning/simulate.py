"""Playing a scripted study only for its metrics."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from swarmscope.analysis.pipeline import measure
from swarmscope.analysis.run_metrics import RunMetrics
from swarmscope.errors import InputError
from swarmscope.log.writer import LogWriter
from swarmscope.models.caller import Caller
from swarmscope.models.journal import Journal
from swarmscope.study.execution.progress import Meter
from swarmscope.study.execution.schedule import INTERRUPTED, Execution
from swarmscope.study.execution.workers.local import Workers
from swarmscope.study.plan import Plan
from swarmscope.study.profile import profile_of


def simulate(
    plan: Plan, metrics: Sequence[str], draws: int, jobs: int, progress: bool
) -> RunMetrics:
    with tempfile.TemporaryDirectory() as folder:
        caller = Caller(Journal(Path(folder, "journal")), [], 1)
        writer = LogWriter(Path(folder, "log"))
        meter = Meter(plan.runs, caller, progress)
        execution = Execution(plan, caller, meter, writer.add, Workers(jobs))
        if pause := execution.run():
            raise KeyboardInterrupt if pause == INTERRUPTED else InputError(pause)
        manifest = execution.manifest("")
        manifest.metrics = [name for name in manifest.metrics if name in metrics]
        return measure(writer.preview(manifest), profile_of(manifest), draws)
