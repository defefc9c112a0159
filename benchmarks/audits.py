"""The whole `audit` command, with its start and its report, beside the least it could cost."""

import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.logs import write_chats, write_spans
from benchmarks.timing import Bound, Growth, OverFloor

PARSE_LINES = "import json, sys\nfor line in open(sys.argv[1]): json.loads(line)"
PARSE_FILES = "import json, os, sys\nfor file in os.scandir(sys.argv[1]): json.load(open(file))"
IMPORT = "import numpy, polars"
FLOORS = {
    PARSE_LINES: "for `json.loads`",
    PARSE_FILES: "to read them, with `json.loads`",
    IMPORT: "to import Polars and NumPy",
}


def cost(*arguments, **variables):
    """The CPU seconds and the peak megabytes of a new Python process."""
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    command = [sys.executable, *map(str, arguments)]
    with subprocess.Popen(command, env=os.environ | variables, **quiet) as process:
        _, status, used = os.wait4(process.pid, 0)
    assert status == 0, command
    return used.ru_utime + used.ru_stime, used.ru_maxrss / 1e3


def audit(log, is_first=False):
    """A first run has neither Numba's compiled code nor Matplotlib's list of fonts."""
    with tempfile.TemporaryDirectory() as folder:
        caches = dict.fromkeys(["NUMBA_CACHE_DIR", "MPLCONFIGDIR"] * is_first, folder)
        return cost("-m", "swarmscope", "audit", log, "--out", Path(folder, "out"), **caches)


def over_floor(work, log, floor, limit, is_first=False):
    pairs = [(audit(log, is_first)[0], cost("-c", floor, log)[0]) for _ in range(3)]
    ours, least = (statistics.median(side) for side in zip(*pairs, strict=True))
    return OverFloor(
        work, ours, FLOORS[floor], least, statistics.median(a / b for a, b in pairs), limit
    )


def benchmarks():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        # These compile what the large logs need.
        audit(write_spans(folder / "some.jsonl", 30))
        audit(write_chats(folder / "some", 2000))
        spans, chats = (
            write_spans(folder / "spans.jsonl", 150),
            write_chats(folder / "chats", 10_000),
        )
        small = write_spans(folder / "small.jsonl", 0.1)
        yield (of_spans := over_floor("150 MB of spans with message text", spans, PARSE_LINES, 25))
        yield over_floor("10,000 small chat files", chats, PARSE_FILES, 50)
        yield over_floor("A small log", small, IMPORT, 8)
        yield over_floor("The same, the first time after installing", small, IMPORT, 10, True)
        seconds, megabytes = audit(write_spans(spans, 1500))
        yield Growth("The whole audit of 150 MB of spans, time", "s", of_spans.ours, seconds, 12)
        yield Bound("Peak memory of the audit of 1.5 GB of spans", "MB", megabytes, 3000)
