"""What `swarmscope --help` imports."""

import subprocess
import sys

from benchmarks.timing import Bound

HEAVY = {"numba", "scipy", "matplotlib", "openai", "anthropic", "numpy", "polars"}


def benchmarks():
    command = [sys.executable, "-X", "importtime", "-m", "swarmscope", "--help"]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    imported = {line.rpartition("|")[2].strip() for line in lines}
    assert "typer" in imported
    yield Bound(
        f"`--help` imports of {', '.join(sorted(HEAVY))}", "of them", len(HEAVY & imported), 0
    )
