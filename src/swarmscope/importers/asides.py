"""Rows that are not events: the words around a model call, and what a log says about a run.

An importer yields these among its events, in the order in which things happened. They change no
count of actions, messages or tokens.
"""

import json
from collections.abc import Iterator
from itertools import filterfalse
from typing import Any

from swarmscope.importers.rows import Name, Row
from swarmscope.log.schema import Role


def passage(role: Role, agent: Name, *texts: str | None, tool: str | None = None) -> list[Row]:
    """Words in one `role`, unless they are blank. A prompt has a text for each of its messages.

    Where a transcript keeps the history and does not repeat it, a prompt holds only what has
    reached the agent since its last one.
    """
    worded = tuple(filterfalse(str.isspace, filter(None, texts)))
    return [Row(agent, role=role, words=worded, label=tool)] if worded else []


def member(name: Name) -> Row:
    """An agent that the log lists. If it never acts, it is idle."""
    return Row(name, role="member")


def attribute(name: str, value: Any) -> Row:
    """Something about the run that `--by` or `--outcome` can name. The last value counts."""
    text = value if isinstance(value, str) else json.dumps(value, default=str)
    return Row(role="attribute", label=name, text=text)


def score(name: str, value: Any) -> Row:
    """A standard evaluation of the run. The first is its outcome, unless `--outcome` is given."""
    row = attribute(name, value)
    row.role = "score"
    return row


def status(failed: bool) -> Row:
    """Whether the run ended in an error. This is its outcome if the log has no score."""
    return attribute("status", "error" if failed else "ok")


def duration(seconds: float) -> Iterator[Row]:
    """From the run's first moment to its last, if the log's times differ. It comes before the
    log's own attributes, so that one of the same name counts instead."""
    if seconds > 0:
        yield attribute("duration", repr(round(seconds, 6)))


def first_file(path: object) -> Row:
    """The file in which a run starts, for a format whose runs may span several."""
    return Row(role="file", text=str(path))
