"""Print every benchmark as Markdown tables. Exits 1 if one misses its target."""

import sys

from benchmarks import claim_traces, growth, relay, reply_null, tails

missed = False
print("| Work | swarmscope | Baseline | Times faster | Target |\n|---|---|---|---|---|")
for module in (relay, reply_null, tails, claim_traces):
    for row in module.benchmarks():
        times = (f"{seconds * 1e6:,.0f} µs a {row.unit}" for seconds in (row.ours, row.baseline))
        print(f"| {row.work} | {' | '.join(times)} | {row.times:.1f} | {row.target or ''} |")
        missed |= row.times < (row.target or 0)
print("\n| Work | Small | Ten times the size | Growth | Limit |\n|---|---|---|---|---|")
for row in growth.growths():
    costs = " | ".join(f"{cost:.3g} {row.unit}" for cost in (row.small, row.large))
    print(f"| {row.work} | {costs} | {row.large / row.small:.1f} | {row.limit} |")
    missed |= row.large / row.small > row.limit
sys.exit(missed)
