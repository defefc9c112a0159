"""Logs that look like a list of messages, and would be misread as one."""

from itertools import islice
from typing import Any

from swarmscope.importers.transcripts.messages import is_attributed, messages_of
from swarmscope.io.json import first_of

_MESSAGES_TRIED = 200
_TOOL_RECORDS = ("tool_call", "tool_use", "tool_result", "function_result")
# In SWE-agent's and mini-swe-agent's files, the shell's output is a message from "user".
_OTHER_DOCUMENTS = ({"trajectory", "history", "info"}, {"trajectory_format"}, {"projectHash"})
_OTHER_MESSAGES = (
    {"message_type", "agent"},
    # Streamed output has a record for each fragment of a reply, and others for its tools.
    *({"delta"}, {"tool_id"}, {"type", "toolCallId"}, {"type", "toolUseId"}),
    # These name the program that wrote the record as its `source`.
    {"step_index", "source"},
    {"step_id", "source"},
)


def only_resembles_a_chat(documents: list[Any]) -> bool:
    messages = [m for m in islice(messages_of(documents), _MESSAGES_TRIED) if isinstance(m, dict)]
    if _any_has(documents, _OTHER_DOCUMENTS) or _any_has(messages, _OTHER_MESSAGES):
        return True
    # A tool's name would be taken for an agent's.
    if any(
        str(m.get("type")) in _TOOL_RECORDS and "name" in m and "role" not in m for m in messages
    ):
        return True
    enveloped = (
        first_of(first_of(m, "message"), "content", "parts") for m in messages if "content" not in m
    )
    return any(enveloped) or 2 * sum(map(is_attributed, messages)) < len(messages)


def _any_has(records: list[Any], marks: tuple[set[str], ...]) -> bool:
    layouts = {frozenset(one) for one in records if isinstance(one, dict)}
    return any(layout >= keys for layout in layouts for keys in marks)
