"""Delegation that goes round in circles."""

from typing import Any

import numpy as np
import polars as pl
from scipy.special import pdtrc

from swarmscope.analysis.run_arrays import RunArrays, integers
from swarmscope.document import phrases
from swarmscope.document.finding import ALPHA, Finding, Verdict
from swarmscope.log import Log
from swarmscope.stats.arrays import offsets
from swarmscope.stats.loops import longest_loops
from swarmscope.topics.traffic.graph import NO_TRAFFIC, TrafficGraph, named

LEAST_LAPS = 3
_ADVICE = "Try a limit on hops, or a rule for who keeps the task."


def delegation_loop(log: Log, flows: TrafficGraph) -> Finding:
    """A call to an agent that is itself waiting for it, or three laps or more of one cycle.

    p bounds the chance of so long a repeat anywhere in the log, were each recipient drawn evenly
    from the agents whom the run's traffic reached, or of so many runs with one. A group chat's
    turn-taking is left out.
    """

    def finding(verdict: Verdict, text: str, **numbers: Any) -> Finding:
        return Finding("delegation_loop", verdict, "Does work go round in a loop?", text, numbers)

    if not flows.messages:
        return finding("not_measurable", NO_TRAFFIC)
    if flows.messages == flows.broadcasts:
        return finding(
            "inconclusive" if flows.too_small else "not_measurable",
            "The log shows only a group chat's order of speakers.",
        )
    loops, sizes = [], []
    for piece in log.parts():
        sent = piece.events.join(
            RunArrays(piece, 0).chosen, on=["run", "event"], how="semi", maintain_order="left"
        )
        sent = sent.filter(pl.col("label").ne_missing("broadcast"))
        for again in named(sent.filter(label="reentrant")[:1], piece).to_dicts():
            text = (
                f"{phrases.name(again['source'])} called {phrases.name(again['target'])}, which "
                f"was still waiting for that very work. {_ADVICE}"
            )
            return finding(
                "present",
                text,
                agents=[again["target"], again["source"]],
                run=again["run"],
                event=again["event"],
            )
        loops += _loops(sent, piece)
        sizes += sent["run"].value_counts()["count"].to_list()
    if not loops:
        text = flows.too_small or (
            f"No cycle of agents is repeated {LEAST_LAPS} times running. Two agents who only "
            "answer each other are a dialogue."
        )
        return finding("inconclusive" if flows.too_small else "absent", text)
    for loop in loops:
        starts = np.maximum(np.array(sizes) - loop.pop("messages") + 1, 0).sum()
        loop["p"] = float(starts * loop.pop("chance"))
    # That is how many such loops chance would give, to set against the runs that have one.
    runs: set[int] = set()
    for loop in sorted(loops, key=lambda loop: loop["p"]):
        runs.add(loop["run"])
        many = pdtrc(len(runs) - 1, loop["p"]) * len(runs) ** 2
        loop["p"] = min(1.0, loop["p"], float(many) if runs - {loop["run"]} else 1.0)
    worst = min(loops, key=lambda loop: (loop["p"], -loop["laps"]))
    circle = " → ".join(map(phrases.name, [*worst["agents"], worst["agents"][0]]))
    text = (
        f"Work went round {circle} {worst['laps']:,} times running (p ≤ "
        f"{phrases.p_value(worst['p'])} under random routing)."
    )
    if worst["p"] <= ALPHA:
        return finding("present", f"{text} {_ADVICE}", **worst)
    return finding("inconclusive", f"{text} Chance could give that.", **worst)


def _loops(sent: pl.DataFrame, log: Log) -> list[dict[str, Any]]:
    part, found = RunArrays(log, 0), []
    start = offsets(part.rows(sent), len(part))
    sender, target = integers(sent, "agent"), integers(sent, "target")
    logged = (sent["evidence"] != "order").fill_null(True).to_numpy()
    hands_off = (sent["kind"] != "message").to_numpy(writable=True) & logged
    for row in np.flatnonzero(np.diff(start) >= 2 * LEAST_LAPS).tolist():
        own = slice(start[row], start[row + 1])
        longest, last, before = longest_loops(
            sender[own],
            target[own],
            hands_off[own],
            int(max(sender[own].max(), target[own].max())) + 1,
        )
        for size in (size for size in range(2, len(longest)) if longest[size] >= LEAST_LAPS * size):
            lap = [int(last[size])]
            while len(lap) < size:
                lap.insert(0, int(before[lap[0]]))
            messages = named(sent[start[row] + np.array(lap)], log)
            # Between two agents, every second handoff may be a designed return.
            choices = (longest[size] - size) // (2 if size == 2 else 1)
            options = max(2, len(np.unique(target[own])) - 1)
            found.append(
                {
                    "agents": messages["source"].to_list(),
                    "run": int(part.run[row]),
                    "event": messages["event"][-1],
                    "laps": int(longest[size] // size),
                    "messages": longest[size],
                    "chance": float(options) ** -float(choices),
                }
            )
    return found
