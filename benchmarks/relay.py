"""The scripted density sweep against a plain Python loop over the same rules."""

import tempfile
from pathlib import Path

import swarmscope
from benchmarks import plain_relay
from benchmarks.timing import compare
from swarmscope.analysis.pipeline import measure
from swarmscope.engine.inputs import Inputs
from swarmscope.log.writer import LogWriter, encode
from swarmscope.study.execution.batches import play_batch, scripted_batches
from swarmscope.study.overrides import overridden
from swarmscope.study.plan import Plan
from swarmscope.study.reading import read_study
from swarmscope.topics.profiles import STUDY
from swarmscope.worlds.relay.scenario import bundled

DENSITIES, RUNS, PLAIN_RUNS = (0.2, 0.4, 0.6, 0.8, 1.0), 2000, 200


def sweep():
    """The baseline's work, and the log too: play, write Parquet, read it back, measure each run."""
    plan = Plan(overridden(read_study("density").study, {}, runs=RUNS), Inputs(Path()))
    with tempfile.TemporaryDirectory() as out:
        writer = LogWriter(Path(out) / "log")
        for batch in scripted_batches(plan, None, jobs=1):
            writer.add(encode([play_batch(*batch).tables]))
        writer.commit(plan.manifest())
        assert len(measure(swarmscope.Log.open(out), STUDY, draws=0).table) == 5 * RUNS


def whole_command():
    with tempfile.TemporaryDirectory() as out:
        swarmscope.run("density", runs=RUNS, out=out, nulls=0, report=False, progress=False)


def plain():
    plain_relay.sweep([(s.hands, s.expected) for s in bundled()], DENSITIES, PLAIN_RUNS)


def benchmarks():
    sizes = 5 * RUNS, plain, 5 * PLAIN_RUNS
    yield compare("Density sweep, with its log and metrics", "run", sweep, *sizes, target=15)
    yield compare("The same through `run`, with every finding", "run", whole_command, *sizes)
