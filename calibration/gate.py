"""How often `--baseline` and `compare` fail a system that is unchanged, and one that got worse."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from calibration.conditions import Condition, Truth
from calibration.systems import EVERY_EDGE, Record, Rng, help_desk, peers, review_cycle, supervisor
from swarmscope.analysis.pipeline import analyze
from swarmscope.importers.reading import Reading, read_topology
from swarmscope.importers.rows import checked, frame_of
from swarmscope.log.log import joined
from swarmscope.results.gate.comparison import OldAndNew
from swarmscope.results.gate.margins import read_margins
from swarmscope.results.gate.sides import Side
from swarmscope.stats.two_samples import TwoSamples
from swarmscope.topics.profiles import AUDIT

System = Callable[[Rng], Iterable[Record]]
# The gate reads none of an audit's other metrics, and they would take much of the time.
_PROFILE = replace(AUDIT, metrics=("top_share",))


def sample(rng: Rng, system: System, runs: int, draws: int | None, topology: Any = None) -> Side:
    """An audit of so many runs, of which 70% succeed, without writing its folder."""
    records = []
    for run in range(runs):
        solved = {"role": "score", "label": "solved", "text": str(rng.random() < 0.7)}
        records += [record | {"run": run} for record in (*system(rng), solved)]
    reading = Reading(topology=topology and read_topology(topology))
    reading.rows.add(frame_of(map(checked, records)), "simulation", "simulation")
    log = joined(list(reading.parts([])))
    summary = {"kind": "audit", "runs": runs, "agents": log.agents["name"].unique()}
    return Side(summary, analyze(log, _PROFILE, draws))


def gate(
    name: str,
    old: System,
    changes: Mapping[str, tuple[System, Truth]] | None = None,
    runs: tuple[int, int] = (5, 5),
    draws: int | None = 39,
    topology: Any = None,
    quick: int = 0,
) -> Condition:
    """One baseline, against the same system or against each of the `changes`."""
    news = changes or {"gate": (old, Truth.UNCHANGED)}

    def simulate(rng: Rng) -> dict[str, bool]:
        before, failed = sample(rng, old, runs[0], draws, topology), {}
        for change, (new, _) in news.items():
            after = sample(rng, new, runs[1], draws, topology)
            failed[change] = OldAndNew(before, after, read_margins(None), None, "").check().failed
        return failed

    truths = {change: truth for change, (_, truth) in news.items()}
    return Condition(f"{name}; {runs[0]} old runs, {runs[1]} new", simulate, truths, quick=quick)


def interval(
    name: str, means: tuple[float, float], runs: tuple[int, int] = (5, 5), paired: bool = False
) -> Condition:
    """Means under 1 are rates. Others are of lognormal amounts, with σ = 1."""
    is_new = np.repeat([False, True], runs)
    mean = np.where(is_new, means[1], means[0])
    samples = TwoSamples(is_new, np.concatenate([np.arange(n) * paired for n in runs]))

    def simulate(rng: Rng) -> dict[str, bool]:
        rates, amounts = rng.random(len(mean)) < mean, mean * rng.lognormal(-0.5, 1, len(mean))
        change = samples.change(amounts if means[0] >= 1 else rates.astype(np.float64))
        return {"difference": change.low <= means[1] - means[0] <= change.high}

    sizes = f"{runs[0]} pairs" if paired else f"{runs[0]} old runs, {runs[1]} new"
    return Condition(f"{name}; {sizes}", simulate, {"difference": Truth.COVERED}, 1000)


CONDITIONS = [
    gate("A supervisor whose runs' tokens are skewed", partial(supervisor, skew=1), runs=(12, 5)),
    gate("A review cycle that rejects 35%", review_cycle, runs=(8, 8)),
    gate("Peers in conversations of 3 messages", partial(peers, talk=3), quick=3),
    gate(
        "Peers with a steady faint hub, 8% repeats and rare edges",
        partial(peers, hub=1.7, cliques=1.5, repeats=0.08, closed=1),
        topology=EVERY_EDGE,
    ),
    gate("A help desk with 30% stalls", partial(help_desk, stalls=0.3), runs=(12, 24), draws=0),
    gate(
        "Stalls rise from 2 in 90 to 26 in 90, drawn at random",
        partial(help_desk, stalls=2 / 90),
        {"gate": (partial(help_desk, stalls=26 / 90), Truth.WORSE)},
        runs=(90, 90),
        draws=0,
    ),
    gate(
        "Peers who choose evenly, and then change",
        peers,
        {
            "gate: a hub, odds 3": (partial(peers, hub=3), Truth.PLANTED),
            "gate: cliques, odds 6": (partial(peers, cliques=6), Truth.PLANTED),
        },
    ),
    interval("A rate rises from 2% to 29%", (0.02, 0.29)),
    interval("A rate falls from 90% to 50%", (0.9, 0.5)),
    interval("A rate falls from 90% to 50%", (0.9, 0.5), paired=True),
    interval("Skewed tokens double", (1, 2)),
    interval("Skewed tokens double", (1, 2), paired=True),
    interval("Skewed tokens double", (1, 2), (60, 5)),
    interval("Skewed tokens halve", (2, 1), (5, 60)),
]
