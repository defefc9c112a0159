"""What ten times the size costs, with each size in a process of its own."""

import gc
import multiprocessing
import re
import statistics
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import polars as pl

import swarmscope
from benchmarks.timing import Growth


def claims(agents, folder):
    study = {"world": "claims", "runs": 1, "settings": {"agents": agents, "beta": 0.5}}
    return lambda: swarmscope.run(study, out=folder, nulls=0, report=False, progress=False)


def audit(rows, folder):
    """A hundred rows for each agent, and the same number of null draws at each size."""
    source, step = np.random.default_rng(0).integers([[0], [1]], rows // 100, (2, rows))
    table = {"source": source, "target": (source + step) % (rows // 100), "time": np.arange(rows)}
    pl.DataFrame(table).write_csv(folder / "edges.csv")
    return lambda: swarmscope.audit(
        folder / "edges.csv", out=folder / "out", nulls=19, report=False
    )


CASES = [
    ("Claims on a sparse mesh, with log and measures: 512 agents", claims, 16, 512, 3),
    ("Audit of an edge table: 100,000 rows and 1,000 agents", audit, 30_000, 100_000, 1),
]


def resident(field):
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1e3


def cost(prepare, warm_up, size):
    """CPU seconds, and the peak of memory in MB beyond a process that has done a small job."""
    with tempfile.TemporaryDirectory() as first, tempfile.TemporaryDirectory() as second:
        prepare(warm_up, Path(first))()
        work = prepare(size, Path(second))
        gc.collect()
        Path("/proc/self/clear_refs").write_text("5")
        before, start = resident("VmRSS"), time.process_time()
        work()
        return time.process_time() - start, resident("VmHWM") - before


def growths(cases=CASES):
    with ProcessPoolExecutor(
        1, multiprocessing.get_context("spawn"), max_tasks_per_child=1
    ) as pool:
        for work, prepare, warm_up, size, rounds in cases:
            sizes = [size, 10 * size] * rounds
            costs = [pool.submit(cost, prepare, warm_up, one).result() for one in sizes]
            for at, (what, unit) in enumerate((("time", "s"), ("memory", "MB"))):
                small, large = (statistics.median(c[at] for c in costs[k::2]) for k in (0, 1))
                yield Growth(f"{work}, {what}", unit, small, large, 15)
