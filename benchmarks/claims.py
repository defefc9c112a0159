"""Ten times the agents in the claims world, each size in a process of its own."""

import gc
import multiprocessing
import re
import statistics
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import swarmscope
from benchmarks.timing import Growth


def play(agents):
    study = {"world": "claims", "runs": 1, "settings": {"agents": agents, "beta": 0.5}}
    with tempfile.TemporaryDirectory() as out:
        swarmscope.run(study, out=out, nulls=0, report=False, progress=False)


def resident(field):
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) * 1024


def cost(agents):
    """CPU seconds, and the peak of memory beyond a process that has played a small run."""
    play(16)
    gc.collect()
    Path("/proc/self/clear_refs").write_text("5")
    before, start = resident("VmRSS"), time.process_time()
    play(agents)
    return time.process_time() - start, resident("VmHWM") - before


def growths():
    spawn = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, spawn, max_tasks_per_child=1) as pool:
        costs = list(pool.map(cost, [512, 5120] * 3))
    small, large = (
        [statistics.median(x) for x in zip(*costs[at::2], strict=True)] for at in (0, 1)
    )
    work = "Claims on a sparse mesh, with log and measures: 512 to 5,120 agents"
    yield Growth(f"{work}, time", "s", small[0], large[0], 15)
    yield Growth(f"{work}, memory", "MB", small[1] / 1e6, large[1] / 1e6, 15)
