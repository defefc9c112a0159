"""Reading ten copies of the released traces and extracting the observables, against only parsing
them."""

import gzip
import json
import shutil
import sys
import tempfile
from pathlib import Path

from benchmarks.timing import compare
from swarmscope.analysis.run_arrays import RunArrays
from swarmscope.importers.reading import Reading
from swarmscope.log import Log, Manifest
from swarmscope.topics.cascades.graph import EventGraph, observables

TRACES, RUNS = Path(__file__).parents[2] / "shared/data/claim-traces", 3500


def benchmarks():
    if not TRACES.exists():
        print("The trace benchmark needs the reference data in ../shared.", file=sys.stderr)
        return
    with tempfile.TemporaryDirectory() as folder:
        for copy in range(10):
            shutil.copytree(TRACES, Path(folder, str(copy)), copy_function=shutil.copyfile)
        for inner in Path(folder).rglob("*/"):
            inner.chmod(0o755)

        def ours():
            parts = (
                RunArrays(Log(Manifest(), tables), 0) for tables in Reading().parts([Path(folder)])
            )
            assert sum(observables(EventGraph(part))["run"].n_unique() for part in parts) == RUNS

        def baseline():
            for file in Path(folder).rglob("events.jsonl*"):
                data = (
                    gzip.decompress(file.read_bytes())
                    if file.suffix == ".gz"
                    else file.read_bytes()
                )
                for line in data.splitlines():
                    json.loads(line)

        work = "Traces to observables, against unzipping and `json.loads`"
        yield compare(work, "run", ours, RUNS, baseline, RUNS, target=1, rounds=5)
