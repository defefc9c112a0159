"""Print every benchmark as a Markdown table. Exits 1 if one misses its target."""

import sys

from benchmarks import claim_traces, relay, reply_null, tails

missed = False
print("| Work | swarmscope | Baseline | Times faster | Target |\n|---|---|---|---|---|")
for module in (relay, reply_null, tails, claim_traces):
    for row in module.benchmarks():
        times = (f"{seconds * 1e6:,.0f} µs a {row.unit}" for seconds in (row.ours, row.baseline))
        print(f"| {row.work} | {' | '.join(times)} | {row.times:.1f} | {row.target or ''} |")
        missed |= row.times < (row.target or 0)
sys.exit(missed)
