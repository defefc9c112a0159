"""A program's tasks, from a task file or a table."""

import json
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from swarmscope.engine.inputs import Files, Inputs
from swarmscope.engine.tasks.files import BRIEFLY, TaskReader, records_in
from swarmscope.engine.tasks.problem import Problem
from swarmscope.engine.tasks.tables import as_json
from swarmscope.errors import InputError

MAX_TASK_BYTES = 100_000
"""A task must fit in a variable of the environment."""
_ANSWERS = ("answer", "answers", "final answer")
_GIVEAWAYS = (*_ANSWERS, "root_causes", "patch", "test_patch", "annotator metadata")


@dataclass(frozen=True, eq=False)
class ProgramTask:
    """`row` is as in the file, and `public` is its JSON less the answer. `check` gives None where
    the file has no answer."""

    index: int = 0
    id: str = ""
    question: str = ""
    row: dict[str, Any] = field(default_factory=dict)
    public: str = ""
    check: Callable[[str], bool | None] = lambda answer: None


def read_program_tasks(name: str, inputs: Inputs, has_scorer: bool) -> list[ProgramTask]:
    return inputs.read(name, partial(_parse, has_scorer, inputs.first_rules), as_text=as_json)


def _parse(has_scorer: bool, as_written: bool, files: Files) -> list[ProgramTask]:
    ((name, text),) = files.items()
    tasks: dict[str, ProgramTask] = {}
    rows = list(records_in(name, text))
    reader = TaskReader((row for _, row in rows), as_written)
    for line, row in rows:
        try:
            task = _task(len(tasks), row, has_scorer, reader)
            if tasks.setdefault(task.id, task) is not task:
                raise ValueError(f"repeats the id '{task.id}'")
        except ValueError as error:
            raise InputError(f"{name}, line {line}: {error}.") from None
    if not tasks:
        raise InputError(
            f"{name}: holds no task. Each needs a 'question', and may have an 'answer'."
        )
    return list(tasks.values())


def _task(index: int, row: Any, has_scorer: bool, reader: TaskReader) -> ProgramTask:
    if not isinstance(row, dict):
        raise ValueError("a task must be a JSON object")
    lowered = {key.lower(): value for key, value in row.items()}
    answers = (*_ANSWERS, *reader.key_fields(row))
    scored = not has_scorer and any(lowered.get(key) not in (None, "") for key in answers)
    given = {key: value for key, value in row.items() if scored or key.lower() != "final answer"}
    entry, public = reader.entry(given, index + 1, scored), json.dumps(_public(row, answers))
    assert isinstance(entry.content, Problem)
    question = entry.content.question.replace(BRIEFLY, "").encode(errors="replace").decode()
    if max(len(public), len(question.encode())) > MAX_TASK_BYTES or "\0" in question:
        raise ValueError(
            f"a task may have at most {MAX_TASK_BYTES:,} bytes, and no NUL character. Keep a long "
            "document in a file, and give its path"
        )
    return ProgramTask(index, entry.id, question, row, public, entry.content.check)


def _public(row: dict[str, Any], answers: Collection[str] = ()) -> dict[str, Any]:
    return {
        key: _public(value) if key == "task" and isinstance(value, dict) else value
        for key, value in row.items()
        if key.lower() not in (*_GIVEAWAYS, *answers)
    }
