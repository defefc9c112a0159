"""Print the benchmarks, or those named, as Markdown tables. Exits 1 if one misses its target."""

import sys
import time
from importlib import import_module

from benchmarks.timing import Bound, Growth, OverFloor, Ratio

MODULES = [
    "audits",
    "calls",
    "gateway",
    "hidden_code",
    "relay",
    "reply_null",
    "tails",
    "claim_traces",
    "growth",
    "latency",
    "viewer",
    "startup",
]

rows = []
for name in sys.argv[1:] or MODULES:
    print(f"{time.strftime('%X')} Measuring {name}…", file=sys.stderr)
    for row in import_module(f"benchmarks.{name}").benchmarks():
        print(f"{time.strftime('%X')}   {' | '.join(row.cells())}", file=sys.stderr)
        rows.append(row)
for kind in (OverFloor, Ratio, Growth, Bound):
    if own := [row.cells() for row in rows if isinstance(row, kind)]:
        for cells in (kind.HEADER, ["---"] * len(kind.HEADER), *own):
            print(f"| {' | '.join(cells)} |")
        print()
sys.exit(any(row.missed for row in rows))
