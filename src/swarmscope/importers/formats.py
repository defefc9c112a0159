"""The formats of other systems' logs, and how each is recognised."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from swarmscope.importers import claim_traces
from swarmscope.importers.harnesses import (
    atif,
    claude_code,
    claude_teams,
    codex,
    inspect_logs,
    openhands,
)
from swarmscope.importers.harnesses.weaving import Runs
from swarmscope.importers.spans.shapes import has_spans
from swarmscope.importers.tables.columns import names_both_ends
from swarmscope.importers.transcripts import adk, ag2_log, chatdev, lookalikes, messages, moltbook
from swarmscope.io.faults import Faults

RECORDS_TRIED, _RECORDS_TRIED_LOOSELY = 20, 5
STARTS_AS_JSON = re.compile(r"\s*(\{|\[\s*[\[\]{])")


@dataclass(frozen=True)
class Format:
    """A kind of log. It is recognised by one of its JSON values, or by the start of its text.

    `read` is given the file's JSON values or its lines, whichever the format is recognised by.
    It yields rows, unless the format's runs may span files. It then yields pieces, and `join`
    makes runs of all the files' pieces. Only `read` may refuse a file.
    """

    name: str
    description: str
    read: Callable[[Iterable[Any], Path, Faults], Iterator[Any]] | None = None
    fits_json: Callable[[Any], bool] | None = None
    fits_text: Callable[[str], bool] | None = None
    join: Callable[[list[Any], Faults], Runs] | None = None


def edges_in(document: Any) -> list[Any]:
    """A graph in node-link form has its edges in a list."""
    listed = document.get("edges") or document.get("links") if isinstance(document, dict) else None
    return listed if isinstance(listed, list) and listed else [document]


def _is_an_edge(document: Any) -> bool:
    first = edges_in(document)[0]
    if isinstance(first, list):
        return 2 <= len(first) <= 6 and all(isinstance(cell, str | int | float) for cell in first)
    if not isinstance(first, dict) or not names_both_ends([str(key) for key in first]):
        return False
    unaddressed = any(first.get(key, "") is None for key in ("to", "target", "recipient"))
    return not (
        messages.is_a_chat(first) and (unaddressed or "role" in first or "models_usage" in first)
    )


# These have marks of their own, and their records would also fit the looser formats below.
_HARNESSES = [
    CLAUDE_CODE := Format(
        "claude-code",
        "Claude Code's transcripts, with their sub-agents, and its stream-json output.",
        claude_code.read_lines,
        fits_json=claude_code.is_a_record,
        join=claude_code.join,
    ),
    CLAUDE_TEAMS := Format(
        "claude-teams",
        "The inboxes and config of a Claude Code team.",
        claude_teams.read_letters,
        fits_json=claude_teams.is_of_a_team,
        join=claude_teams.join,
    ),
    Format(
        "codex",
        "Codex's rollouts.",
        codex.read_rollouts,
        fits_json=codex.is_a_line,
        join=codex.join,
    ),
    Format(
        "atif",
        "Trajectories in the Agent Trajectory Interchange Format.",
        atif.read_trajectories,
        fits_json=atif.is_a_trajectory,
        join=atif.join,
    ),
    INSPECT := Format(
        "inspect",
        "Inspect's logs, as .eval or JSON.",
        inspect_logs.read_logs,
        fits_json=inspect_logs.is_a_log,
    ),
    Format(
        "openhands",
        "OpenHands' trajectories, event folders and evaluation output.",
        openhands.read_conversations,
        fits_json=openhands.is_a_log,
        join=openhands.join,
    ),
]
# A file gets the first format that fits it.
FORMATS = [
    *_HARNESSES,
    CLAIM_TRACES := Format(
        "claim-traces",
        "A folder for each run, with events.jsonl (or .gz) and its two JSON files.",
        fits_json=claim_traces.is_an_event,
    ),
    SPANS := Format(
        "spans",
        "OTLP JSON and protobuf, SDK console output, Jaeger, Tempo, Langfuse, MLflow, LangSmith.",
        fits_json=has_spans,
    ),
    Format(
        "autogen-state",
        "AutoGen's saved team state.",
        messages.read_team_states,
        fits_json=messages.is_team_state,
    ),
    Format("adk", "Google ADK sessions.", adk.read_sessions, fits_json=adk.is_a_session),
    Format("moltbook", "Moltbook threads.", moltbook.read_threads, fits_json=moltbook.is_a_thread),
    EDGES := Format(
        "edges",
        "A table of sources and targets: CSV, TSV, spaces, JSON Lines, Parquet or xlsx.",
        fits_json=_is_an_edge,
    ),
    MESSAGES := Format(
        "messages",
        "Message lists: OpenAI-style, LangChain, AutoGen and AG2 chats, Who&When.",
        messages.read_chats,
        fits_json=messages.is_a_chat,
    ),
    Format("ag2-log", "AG2's runtime.log.", ag2_log.read_log, fits_text=ag2_log.is_a_log),
    Format(
        "chatdev",
        "ChatDev's logs.",
        chatdev.read_log,
        fits_text=lambda text: not STARTS_AS_JSON.match(text) and chatdev.is_a_log(text),
    ),
    Format("swarmscope", "A result folder of swarmscope's own."),
]


def format_of(top: list[Any], path: Path) -> Format | None:
    """The format of a file whose first JSON values are `top`."""
    if claude_teams.is_an_inbox(path, top):
        return CLAUDE_TEAMS
    if top and all(map(messages.is_plain, top)):
        return MESSAGES
    found = _first_fitting(_HARNESSES, top) or _first_fitting(FORMATS, top[:_RECORDS_TRIED_LOOSELY])
    return None if found is MESSAGES and lookalikes.only_resembles_a_chat(top) else found


def _first_fitting(formats: list[Format], values: list[Any]) -> Format | None:
    fitting = (one for value in values for one in formats if one.fits_json and one.fits_json(value))
    return next(fitting, None)
