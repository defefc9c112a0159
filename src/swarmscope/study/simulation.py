"""Playing a scripted study only for its metrics."""

import tempfile
from pathlib import Path

from swarmscope.errors import InputError
from swarmscope.log.writer import LogWriter
from swarmscope.measures.analysis import measure
from swarmscope.measures.runs import RunMetrics
from swarmscope.models.caller import Caller
from swarmscope.models.journal import Journal
from swarmscope.study.execution import Execution
from swarmscope.study.plan import Plan
from swarmscope.study.progress import Meter
from swarmscope.study.workers.local import Workers


def simulate(plan: Plan, metrics: list[str], draws: int, jobs: int, progress: bool) -> RunMetrics:
    with tempfile.TemporaryDirectory() as folder:
        caller = Caller(Journal(Path(folder, "journal")), [], 1)
        writer = LogWriter(Path(folder, "log"))
        meter = Meter(plan.runs, caller, progress)
        execution = Execution(plan, caller, meter, writer.add, Workers(jobs))
        if pause := execution.run():
            raise KeyboardInterrupt if pause == "Interrupted." else InputError(pause)
        manifest = execution.manifest("")
        manifest.metrics = [name for name in manifest.metrics if name in metrics]
        return measure(writer.preview(manifest), draws)
