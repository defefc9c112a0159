"""AG2's `runtime.log`, in which an event is logged by its recipient."""

import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from swarmscope.importers.rows import Row
from swarmscope.importers.transcripts.content import text_of
from swarmscope.importers.transcripts.usage import spent
from swarmscope.io.faults import Faults
from swarmscope.io.json import field

_SESSION = "Started new session with Session ID: "
_TOKENS = re.compile(r"\b((?:prompt|completion|cached|reasoning)_tokens)=(\d+|[^\s,)]+)")


def is_a_log(head: str) -> bool:
    event = '"json_state"' in head and re.search(
        r'(?m)^\{"(source|client)_id": \d+, .*"json_state"', head
    )
    return head.lstrip().startswith(_SESSION) or bool(event)


def read_log(lines: Iterable[str], path: Path, faults: Faults) -> Iterator[Row]:
    run = None
    for number, line in enumerate(lines, 1):
        try:
            record = json.loads(line)
        except (ValueError, RecursionError):
            run = line.removeprefix(_SESSION).strip() if line.startswith(_SESSION) else run
            if line.strip():
                faults.add("Lines that are not JSON were skipped", path, number)
            continue
        if field(record, "event_name") == "received_message":
            message = field(record, "json_state", "message")
            text = text_of(message.get("content") if isinstance(message, dict) else message)
            if sender := field(record, "json_state", "sender"):
                yield Row(sender, record.get("source_name"), text, run=run)
            else:
                faults.add("Messages that name no sender were dropped", path, number)
        elif field(record, "invocation_id") and not record.get("is_cached"):
            tokens = dict(_TOKENS.findall(str(record.get("response"))))
            row = spent(tokens, field(record, "request", "model"), record.get("cost"))
            row.source, row.run = record.get("source_name"), run
            yield row
