"""What ten times the size costs, with each size in a process of its own."""

import gc
import multiprocessing
import random
import re
import resource
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

import swarmscope
from benchmarks.timing import Bound, Growth
from swarmscope.engine.topologies.erdos_renyi import erdos_renyi
from swarmscope.stats.random import keys
from tests.support.talk import prose
from tests.support.traces import line, write_run

QUIET = {"report": False, "progress": False}


def study(folder, world, runs, **settings):
    content = {"world": world, "runs": runs, "settings": settings}
    return lambda: swarmscope.run(content, out=folder, nulls=0, **QUIET)


def hidden_code(agents, folder):
    return study(folder, "hidden_code", 1, agents=agents, roster_size=19, popularity="shown")


def relay(runs, folder):
    return study(folder, "relay", runs)


def claims(agents, folder):
    return study(folder, "claims", 1, agents=agents, beta=0.5)


def debate(agents, folder):
    return study(folder, "debate", 10, agents=agents, topology="ring", rounds=5, rethink=0.1)


def store(agents, folder):
    return study(folder, "claims", 1, agents=agents, medium="store")


def random_graphs(agents, folder):
    """Four edges for each agent, which is too few for a graph to be connected by chance."""
    return lambda: [len(erdos_renyi(agents, 4 * agents, keys(seed))) for seed in range(30)]


def paper(runs, folder):
    """Traces with heavy-tailed lengths, 15.3 events on average, and preferential attachment."""
    rng = np.random.default_rng(0)
    lengths = np.minimum(rng.pareto(2.2, runs), 500)
    lengths = 3 + rng.multinomial(int(12.3 * runs) + 1, lengths / lengths.sum())
    for run, length in enumerate(lengths.tolist()):
        agents, cited, lines = 8 << run % 7, [0], [line("propose", "c0")]
        for claim, (kind, agent, a, b) in enumerate(rng.random((length - 1, 4)).tolist(), 1):
            kind = ("revise", "revise", "contradict", "merge")[int(4 * kind)]
            parents = {cited[int(draw * len(cited))] for draw in (a, b)[: 1 + (kind == "merge")]}
            names = [f"c{parent}" for parent in parents]
            lines.append(line(kind, f"c{claim}", names, f"a{int(agent**2 * agents)}"))
            cited += [*parents, claim]
        write_run(folder / "traces" / str(run), lines, run % 3 == 0, num_agents=agents)
    return lambda: swarmscope.audit(folder / "traces", out=folder / "out", **QUIET)


def audit(rows, folder):
    """A hundred rows for each agent, and the same number of null draws at each size."""
    source, step = np.random.default_rng(0).integers([[0], [1]], rows // 100, (2, rows))
    table = {"source": source, "target": (source + step) % (rows // 100), "time": np.arange(rows)}
    pl.DataFrame(table).write_csv(folder / "edges.csv")
    return lambda: swarmscope.audit(folder / "edges.csv", out=folder / "out", nulls=19, **QUIET)


def talk(turns, folder):
    """One run of six agents. Each writes 200 words a turn, and is shown the last ten replies."""
    rng, replies, records = random.Random(0), [], []
    for turn in range(turns):
        agent = {"source": f"agent {turn % 6}"}
        records.append(agent | {"kind": "turn"})
        records.append(agent | {"role": "prompt", "text": "\n".join(replies)})
        replies = [*replies[-9:], prose(rng, 200)]
        records.append(agent | {"role": "reply", "text": replies[-1]})
    (log := folder / "talk.txt").touch()
    return lambda: swarmscope.audit(log, format=lambda _: records, out=folder / "out", **QUIET)


class Case(NamedTuple):
    """Memory is that beyond a small job, or the process's whole peak where it is to be `flat`."""

    work: str
    prepare: Callable
    warm_up: int
    size: int
    rounds: int
    time_limit: float
    memory_limit: float | None
    flat: bool = False
    most_megabytes: float | None = None


CASES = [
    Case("Hidden code with a roster of 19: 1,000 agents", hidden_code, 100, 1_000, 3, 12, None),
    Case("Relay: 10,000 runs", relay, 100, 10_000, 3, 12, 1.5, flat=True),
    Case("Claims on a sparse mesh: 512 agents", claims, 16, 512, 3, 15, 15),
    Case("Debate on a ring, 10 runs of 5 rounds: 2,000 agents", debate, 16, 2_000, 3, 15, 15),
    Case("Claims in a store: 512 agents", store, 16, 512, 3, 15, 15),
    Case("30 sparse Erdős–Rényi graphs: 10,000 agents", random_graphs, 3_000, 10_000, 3, 15, None),
    Case("Edge table: 100,000 rows and 1,000 agents", audit, 30_000, 100_000, 1, 15, 15),
    Case(
        "Tracing reads: 1,000 turns and 13 MB of prompts and replies", talk, 300, 1_000, 1, 15, 15
    ),
    Case(
        "All laws with intervals: 9,800 runs and 150,000 events",
        paper,
        300,
        9_800,
        1,
        12,
        None,
        True,
        4000,
    ),
]


def resident(field):
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1e3


def user_seconds():
    """The kernel's time is left out. It goes on page faults and on files that have left the disk
    cache, and so follows the machine more than the work."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_utime


def cost(prepare, warm_up, size):
    """User CPU seconds; and the peak of memory in MB, beyond a small job's and in all."""
    with tempfile.TemporaryDirectory() as first, tempfile.TemporaryDirectory() as second:
        prepare(warm_up, Path(first))()
        work = prepare(size, Path(second))
        gc.collect()
        Path("/proc/self/clear_refs").write_text("5")
        before, start = resident("VmRSS"), user_seconds()
        work()
        return user_seconds() - start, resident("VmHWM") - before, resident("VmHWM")


def benchmarks(cases=CASES):
    with ProcessPoolExecutor(
        1, multiprocessing.get_context("spawn"), max_tasks_per_child=1
    ) as pool:
        for case in cases:
            sizes = [case.size, 10 * case.size] * case.rounds
            costs = [pool.submit(cost, case.prepare, case.warm_up, one).result() for one in sizes]
            small, large = (np.median(costs[at::2], axis=0) for at in (0, 1))
            yield Growth(f"{case.work}, time", "s", small[0], large[0], case.time_limit)
            what, at = ("peak memory", 2) if case.flat else ("added memory", 1)
            yield Growth(f"The same, {what}", "MB", small[at], large[at], case.memory_limit)
            if case.most_megabytes:
                yield Bound(
                    f"Peak memory at ten times: {case.work}", "MB", large[2], case.most_megabytes
                )
