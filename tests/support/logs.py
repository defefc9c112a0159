"""Small logs of other systems, and ways to look at their audits."""

import csv
import json
from pathlib import Path


def table(rows, header="source,target", name="edges.csv"):
    with Path(name).open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header.split(","), *rows])
    return name


def saved(content, name="log.json"):
    Path(name).write_text(json.dumps(content), encoding="utf-8")
    return name


def edges(result):
    return {
        (a, b): (n, why)
        for a, b, n, why in result.edges.select("source", "target", "count", "evidence").rows()
    }


def acted(result):
    return {name: count for name, count in result.agents.select("name", "acted").rows() if count}


def order(result):
    names = result.log.agents["name"]
    return [(names[a], names[b]) for a, b in result.log.events.select("agent", "target").rows()]


def finding(result, name):
    return next(one for one in result.findings if one.id == name)


def span(number, name, parent=None, start=None, end=None, trace=1, **attributes):
    """A flat span. A double underscore in an attribute's name stands for a dot."""
    start = 10 * number if start is None else start
    return {
        "name": name,
        "trace_id": f"{trace:032x}",
        "span_id": f"{number:016x}",
        "parent_id": parent and f"{parent:016x}",
        "start_time": 1_700_000_000 + start,
        "end_time": 1_700_000_000 + (start + 5 if end is None else end),
        "attributes": {key.replace("__", "."): value for key, value in attributes.items()},
    }


def turn(number, agent, *place, **more):
    marks = {"gen_ai__operation__name": "invoke_agent", "gen_ai__agent__name": agent}
    return span(number, f"invoke_agent {agent}", *place, **marks, **more)


def supervised(rng, calls=60, workers="abcde"):
    """A supervisor who calls workers at random, and is answered."""
    return [pair for w in rng.choices(workers, k=calls) for pair in (("boss", w), (w, "boss"))]


def uniform(rng, messages=200, agents="abcdefgh"):
    return [tuple(rng.sample(agents, 2)) for _ in range(messages)]
