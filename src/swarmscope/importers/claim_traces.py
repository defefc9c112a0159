"""Claim traces: a folder for each run, with events.jsonl, run_config.json and run_metadata.json."""

from collections import defaultdict
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Annotated, Any

import msgspec
import numpy as np

from swarmscope.errors import InputError
from swarmscope.io.faults import Faults
from swarmscope.io.files import parse_json, read_text
from swarmscope.io.json import json_lines
from swarmscope.io.streams import text_head, text_lines
from swarmscope.log import NOTHING, Origin, Recorder
from swarmscope.stats.arrays import Bools, Ints

FILES = ("events.jsonl", "events.jsonl.gz")
_KINDS = {f"{kind}_claim": kind for kind in ("propose", "revise", "contradict", "endorse")}
_KINDS |= {"merge_claims": "merge", "delegate_subtask": "delegation"}
_ATTRIBUTES = ("topology", "benchmark", "task_family", "task_id", "difficulty", "seed")

Id = str | int | None
_Size = Annotated[int, msgspec.Meta(ge=1, le=10**7)]


class _Line(msgspec.Struct, gc=False):
    event_type: str
    agent_id: Id = None
    step_id: Annotated[int, msgspec.Meta(ge=-(10**15), le=10**15)] | None = None
    claim_id: Id = None
    parent_claim_ids: list[Id] | None = None
    root_claim_id: Id = None
    subtask_id: Id = None
    parent_subtask_id: Id = None
    target_agent_id: Id = None


_DECODER = msgspec.json.Decoder(_Line, strict=False)


def is_an_event(document: Any) -> bool:
    if not isinstance(document, dict) or "event_type" not in document:
        return False
    names_claims = "claim_id" in document or "parent_claim_ids" in document
    return names_claims or str(document["event_type"]) in _KINDS


def is_a_run(file: Path) -> bool:
    """Whether this is a run's events file. It is opened only if run_config.json is missing."""
    if file.name not in FILES:
        return False
    if file.with_name("run_config.json").exists():
        return True
    with suppress(InputError):
        start = text_head(file, 2**12)
        return '"event_type"' in start and "claim" in start
    return False


def _numbering() -> dict[Id, int]:
    """Gives each new id the next number, and NOTHING to a missing one."""
    return defaultdict(count().__next__, {None: NOTHING, "": NOTHING})


def read_run(file: Path, run: int, log: Recorder, faults: Faults) -> int:
    """Add a run to the log, and return its number of events. A refused run adds nothing."""
    claims, agents, subtasks = _numbering(), _numbering(), _numbering()
    numbers, named, kinds, step = list[int](), list[int](), [], 0
    for at, event in json_lines(text_lines(file, faults), _DECODER.decode, file, faults):
        kind, parents = _KINDS.get(event.event_type, event.event_type), event.parent_claim_ids or ()
        step = step + 1 if event.step_id is None else event.step_id
        kinds.append(kind)
        for one in parents:
            named.append(claims[one])
        target = event.target_agent_id if kind == "delegation" else None
        numbers += at, step, agents[event.agent_id], agents[target], len(parents)
        numbers += claims[event.claim_id], claims[event.root_claim_id]
        numbers += subtasks[event.subtask_id], subtasks[event.parent_subtask_id]
    columns = np.fromiter(numbers, np.int64).reshape(-1, 9).T
    line, steps, agent, to, fan, claim, root, subtask, above = columns

    def report(what: str, events: Ints) -> None:
        if len(events):
            faults.add(what, file, int(line[events[0]]), len(events))

    if foreign := set(kinds) - set(_KINDS.values()):
        unknown = np.flatnonzero(np.isin(kinds, list(foreign)))
        report("Events of an unknown type count in a cascade, but cannot start one", unknown)
    maker = _first_of(claim, len(claims))
    reused = np.flatnonzero((claim != NOTHING) & (maker[claim] != np.arange(len(claim))))
    remade = np.array([event for event in reused if kinds[event] != "endorse"])
    report("Claim ids that were made twice refer to the first event that made them", remade)
    child, parent = _links(fan, np.array(named, np.int64), maker, root, report)
    tree = np.full(len(subtasks) - 2, NOTHING)
    placed = np.flatnonzero((subtask != NOTHING) & (above != NOTHING) & (above != subtask))[::-1]
    tree[subtask[placed]] = above[placed]
    moved = placed[tree[subtask[placed]] != above[placed]][::-1]
    report("Subtasks with a second parent keep their first", moved)
    below = np.flatnonzero(tree != NOTHING)
    looping = below[_closing_cycles(below, tree[below])]
    first_event = _first_of(subtask, len(subtasks))
    report("Subtask links that close a cycle were dropped", first_event[looping])
    tree[looping] = NOTHING

    def rows(size: int) -> Ints:
        return np.full(size, run)

    # Step numbers can start again within a file. Such a restart counts as one step forward.
    moves = np.diff(steps, prepend=steps[:1])
    clock = np.cumsum(np.where(moves < 0, 1, moves))
    names = [str(name) for name in agents][2:]
    _describe(file, run, len(names), log, faults)
    details = {"agent": agent, "target": to, "step": clock, "subtask": subtask}
    log.add("events", rows(len(kinds)), kind=kinds, origin=Origin.WORLD, **details)
    log.add("parents", rows(len(child)), event=child, parent=parent, origin=Origin.WORLD)
    log.add("subtasks", rows(len(tree)), subtask=np.arange(len(tree)), parent=tree)
    log.add("agents", rows(len(names)), agent=np.arange(len(names)), name=names)
    return len(kinds)


def _first_of(ids: Ints, size: int) -> Ints:
    """For each id, the first event that has it. Index NOTHING (-1) gives NOTHING."""
    first, has_one = np.full(size, NOTHING), np.flatnonzero(ids != NOTHING)[::-1]
    first[ids[has_one]] = has_one
    return first


def _links(fan: Ints, named: Ints, maker: Ints, root: Ints, report: Any) -> tuple[Ints, Ints]:
    """An event's parents are the makers of the claims that it names, or else of its root claim."""
    events = np.arange(len(fan))
    child, parent = np.repeat(events, fan), maker[named]
    report("Parents that no line makes were left out", child[parent == NOTHING])
    kept = (parent != NOTHING) & (parent != child)
    parentless = np.bincount(child[kept], minlength=len(fan)) == 0
    orphan = events[parentless & (maker[root] != NOTHING) & (maker[root] != events)]
    child, parent = np.append(child[kept], orphan), np.append(parent[kept], maker[root[orphan]])
    first = np.sort(np.unique(child * len(fan) + parent, return_index=True)[1])
    order = first[np.argsort(child[first], kind="stable")]
    child, parent = child[order], parent[order]
    closing = _closing_cycles(child, parent)
    report("Parent links that close a cycle were dropped", child[closing])
    return child[~closing], parent[~closing]


def _closing_cycles(child: Ints, parent: Ints) -> Bools:
    """The links on a cycle whose parent comes after the child. Dropping them breaks every cycle."""
    forward = parent > child
    if not forward.any():
        return forward
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    size = max(child.max(), parent.max()) + 1
    graph = coo_array((np.ones(len(child), np.int8), (child, parent)), shape=(size, size))
    component = connected_components(graph, connection="strong")[1]
    return np.asarray(forward & (component[child] == component[parent]))


def _describe(file: Path, run: int, seen: int, log: Recorder, faults: Faults) -> None:
    config = _sidecar(file.with_name("run_config.json"), faults)
    outcome = _sidecar(file.with_name("run_metadata.json"), faults)
    agents = _field(config, "num_agents", _Size, file.parent) or seen
    keys = (*_ATTRIBUTES, "model_name")
    attributes = {key: None if config.get(key) is None else str(config[key]) for key in keys}
    success = _field(outcome, "task_success", bool, file.parent)
    attributes["model"] = attributes.pop("model_name")
    name = str(config.get("run_id", file.parent))
    log.add("runs", [run], cell=0, replicate=run, agents=agents, name=name, **attributes)
    # A run that nobody scored has not failed.
    if success is not None:
        log.add("scores", [run], metric="success", value=float(success))


def _field(content: dict[str, Any], key: str, kind: Any, folder: Path) -> Any:
    if content.get(key) is None:
        return None
    try:
        return msgspec.convert(content[key], kind, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(f"{folder}: '{key}' is {content[key]!r:.40}. {error}.") from None


def _sidecar(path: Path, faults: Faults) -> dict[str, Any]:
    path = path if path.exists() else path.with_suffix(".json.gz")
    if not path.exists():
        what = f"Runs without a {path.stem} file were read from their events alone"
        faults.add(what, path.parent)
        return {}
    content = parse_json(read_text(path), path)
    if not isinstance(content, dict):
        raise InputError(f"{path}: must hold one JSON object.")
    return content
