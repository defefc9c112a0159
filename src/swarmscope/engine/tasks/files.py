"""Reads a task file. Its format is detected from its content, and errors name the line."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from swarmscope.engine.inputs import Files, Inputs
from swarmscope.engine.tasks.choices import (
    STATED_KINDS,
    ChoiceList,
    MultipleChoice,
    check_unlisted,
    choices_in,
    keys_in,
    kinds_fitting,
    listed_in,
    right_choices,
)
from swarmscope.engine.tasks.problem import Problem
from swarmscope.engine.tasks.questions import Diagnosis, Question
from swarmscope.engine.tasks.tables import as_json_or_text
from swarmscope.errors import InputError
from swarmscope.io.files import parse_json

Job = Sequence[tuple[int, int]]
"""The machine and the duration of each step."""
MAX_STEPS = 2_000
_CONTEXTS, _LISTS = ("context", "passage"), ("choices", "options")
_KEYED = re.compile(r'(?i)"(choices|options)"\s*:|#### ')
_TOO_BIG = "it is nested too deeply, or holds a number that is too long"
BRIEFLY = "\n\nThe result is a number, as few words as possible, or a comma-separated list."


class Entry(NamedTuple):
    """One task of a file: a problem, or a job shop's jobs. `attached` is a file that it needs."""

    id: str
    benchmark: str
    family: str
    content: Problem | list[Job]
    attached: str = ""
    line: int = 0


def task_file(name: str, inputs: Inputs) -> list[Entry]:
    parse = _read_as_written if inputs.first_rules else read_tasks
    entries: list[Entry] = inputs.read(name, parse, as_text=as_json_or_text)
    return entries


def warnings_of_keys(inputs: Inputs) -> list[str]:
    texts = (text for files in inputs.kept.values() for text in files.values())
    if not (inputs.first_rules and any(map(_KEYED.search, texts))):
        return []
    return [
        "This folder was begun when a task's key was compared with the reply as it is written, so "
        "a right choice may be scored as wrong. To score its replies anew, run the study with "
        "another --out, and --reuse this folder."
    ]


def _read_as_written(files: Files) -> list[Entry]:
    return read_tasks(files, as_written=True)


def read_tasks(files: Files, as_written: bool = False) -> list[Entry]:
    ((name, text),) = files.items()
    is_json = re.search(r"(?m)^\s*(\{|\[\s*[{\]])", text)
    entries: dict[str, Entry] = {}
    for line, entry in _from_json(name, text, as_written) if is_json else _job_shops(name, text):
        entry = entry._replace(line=line)
        if entries.setdefault(entry.id, entry) is not entry:
            raise InputError(f"{name}, line {line}: repeats the id '{entry.id}'.")
    if not entries:
        raise InputError(
            f"{name}, line 1: holds no task. Give JSON Lines of questions and answers, or a job "
            "shop that starts with its numbers of jobs and machines."
        )
    return list(entries.values())


def _from_json(name: str, text: str, as_written: bool) -> Iterator[tuple[int, Entry]]:
    records = list(records_in(name, text))
    reader = TaskReader((record for _, record in records), as_written)
    for number, (line, record) in enumerate(records, 1):
        try:
            if not isinstance(record, dict):
                raise ValueError("a task must be a JSON object")
            yield line, reader.entry(record, number)
        except ValueError as error:
            raise InputError(f"{name}, line {line}: {error}.") from None


def records_in(name: str, text: str) -> Iterator[tuple[int, Any]]:
    """Yield (line number, record) from a JSON list, or from consecutive JSON objects."""
    listed = text.lstrip().startswith("[")
    if listed:
        parse_json(text, name)
        text = text.replace("[", " ", 1).rstrip().removesuffix("]")
    decoder, opening, end, line = json.JSONDecoder(), re.compile(r"[^\s,]"), 0, 1
    while found := opening.search(text, end):
        start = found.start()
        line += text.count("\n", end, start)
        try:
            end = decoder.raw_decode(text, start)[1]
        except (ValueError, RecursionError) as error:
            why = getattr(error, "msg", _TOO_BIG)
            raise InputError(f"{name}, line {line}: not valid JSON: {why}.") from None
        yield line, parse_json(text[start:end], f"{name}, line {line}")
        line += text.count("\n", start, end)


class TaskReader:
    """Reads the records of one file, which together settle what kind of key it uses.

    With `as_written`, a key is only ever a text to compare: see `Inputs.first_rules`.
    """

    def __init__(self, records: Iterable[Any], as_written: bool) -> None:
        self._as_written = as_written
        keyed = (self._keyed(record) for record in records if isinstance(record, dict))
        self._kinds = kinds_fitting(
            (choices, key)
            for choices, keys in keyed
            if choices and not keys.keys() & STATED_KINDS
            for alternatives in keys.values()
            for key in alternatives
        )

    def key_fields(self, record: dict[str, Any]) -> list[str]:
        """The fields of a multiple-choice task that hold its key, in lower case."""
        return [*self._keyed(record)[1]]

    def entry(self, record: dict[str, Any], number: int, scored: bool = True) -> Entry:
        """Unless it is `scored`, a record needs no answer."""
        if self._as_written:
            return _entry_of(_lowered(record), number, scored)
        fields, (choices, keys) = _lowered(_flattened(record)), self._keyed(record)
        if isinstance(worked := fields.get("answer"), str) and not choices:
            # GSM8K gives the working, and then the result.
            fields["answer"] = re.split(r"(?<!\S)#### ", worked)[-1]
        entry = _entry_of(fields, number, scored and not keys)
        if scored and not (choices or self._as_written):
            check_unlisted(fields)
        if not choices or entry.benchmark != "questions" or (scored and not keys):
            return entry
        assert isinstance(entry.content, Question)
        question, stem = entry.content.question, _posed(fields, _CONTEXTS)
        if not any(map(fields.get, _LISTS)):
            question = "\n".join([f"{stem}\n\nChoices:", *choices.lines()]) + BRIEFLY
        if not scored:
            return entry._replace(content=Question(question))
        right, written = right_choices(choices, keys, self._kinds), [*keys.values()][-1]
        return entry._replace(content=MultipleChoice(question, stem, choices, right, written))

    def _keyed(self, record: dict[str, Any]) -> tuple[ChoiceList | None, dict[str, list[str]]]:
        choices = None if self._as_written else choices_in(_flattened(record))
        keys = keys_in(_lowered(record)) if choices else {}
        # A list under `answer` is one answer with several parts, and no single choice.
        return choices, {} if len(keys.get("answer", ())) > 1 else keys


def _lowered(record: dict[str, Any]) -> dict[str, Any]:
    return {key.lower(): value for key, value in record.items()}


def _flattened(record: dict[str, Any]) -> dict[str, Any]:
    """ARC's own files keep the question and its choices one level down."""
    if isinstance(inner := record.get("question"), dict):
        return record | {"question": inner.get("stem"), "choices": inner.get("choices")}
    return {"question": record["question_stem"]} | record if "question_stem" in record else record


def _posed(record: dict[str, Any], extras: Sequence[str]) -> str:
    question = _text(record, "question")
    for key in extras:
        if given := record.get(key):
            written = given if isinstance(given, str) else json.dumps(given, ensure_ascii=False)
            question += f"\n\n{key.capitalize()}: {written}"
    return question


def _entry_of(record: dict[str, Any], number: int, scored: bool) -> Entry:
    """`record` has its keys in lower case."""
    stated = (record[key] for key in ("task_id", "id") if record.get(key) is not None)
    identity = str(next(stated, number))
    if "problem_statement" in record or ("instance_id" in record and "question" not in record):
        where = " at ".join(str(record[key]) for key in ("repo", "base_commit") if key in record)
        question = (
            f"An issue of {where or 'a repository'}:\n\n{_text(record, 'problem_statement')}\n\n"
            "The result is a patch that resolves it, as a unified diff."
        )
        return Entry(_text(record, "instance_id"), "swe-bench", "coding", Question(question))
    if isinstance(task := record.get("task"), dict):
        identity = f"{record.get('scenario', 'task')}-{identity}"
        return Entry(identity, "multiagentbench", "reasoning", _coordination(task))
    stem = _posed(record, (*_CONTEXTS, *_LISTS))
    question = stem + BRIEFLY
    if "final answer" in record:
        # GAIA's test split hides its answers behind a question mark.
        accepted = [one for one in _answers(record, "final answer") if one != "?"]
        if attached := str(record.get("file_name") or ""):
            question += f" The attached file is {attached}."
        return Entry(identity, "gaia", "qa", Question(question, accepted, True, stem), attached)
    if not scored:
        accepted = []
    elif "answers" in record:
        accepted = _answers(record, "answers")
    else:
        accepted = [", ".join(_answers(record, "answer"))]
    wrong = listed_in(record.get("wrong_answers"))
    return Entry(
        identity, "questions", "reasoning", Question(question, accepted, False, stem, wrong)
    )


def _coordination(task: dict[str, Any]) -> Problem:
    question = f"{_text(task, 'content')}\n\n{task.get('output_format') or ''}".strip()
    if not task.get("root_causes"):
        return Question(question)
    causes, allowed = _answers(task, "root_causes"), task.get("number_of_labels_pred", 1)
    if not isinstance(allowed, int):
        raise ValueError("'number_of_labels_pred' must be a whole number")
    return Diagnosis(question, _answers(task, "labels"), causes, allowed)


def _text(record: dict[str, Any], key: str) -> str:
    if not isinstance(value := record.get(key), str) or not value.strip():
        raise ValueError(f"'{key}' is missing or holds no text")
    return value.strip()


def _answers(record: dict[str, Any], key: str) -> list[str]:
    values = value if isinstance(value := record.get(key), list) else [value]
    usable = (isinstance(v, str | int | float) and v == v and str(v).strip() for v in values)
    if not values or not all(usable):
        raise ValueError(f"'{key}' is missing, or is not a text, a number or a list of them")
    return [str(value).strip() for value in values]


def _job_shops(name: str, text: str) -> Iterator[tuple[int, Entry]]:
    """OR-Library's form: `jobs machines`, then a line of `machine duration` pairs for each job."""
    numbered = enumerate(text.split("\n"), 1)
    lines = ((number, line.partition("#")[0].split(), line) for number, line in numbered)
    title, count = "", 0
    for first, words, line in lines:
        if named := re.match(r"[\s#]*instance\s+(\S+)\s*$", line):
            title = named[1]
        if not words or not all(re.fullmatch(r"-?[0-9.]+", word) for word in words):
            continue
        where, is_header = f"{name}, line {first}", len(words) == 2 and "".join(words).isdecimal()
        if not is_header or not 0 < int(words[0][:9]) * int(words[1][:9]) <= MAX_STEPS:
            raise InputError(
                f"{where}: expected the numbers of jobs and machines, such as '6 6'. Their product "
                f"may be at most {MAX_STEPS:,}."
            )
        size, machines = map(int, words)
        rows = zip(range(size), (row for row in lines if row[1]), strict=False)
        jobs = [_job(words, machines, f"{name}, line {at}") for _, (at, words, _) in rows]
        if len(jobs) < size:
            raise InputError(f"{where}: announces {size} jobs, and {len(jobs)} follow.")
        count += 1
        yield first, Entry(title or str(count), "job-shop", "planning", jobs)
        title = ""


def _job(words: list[str], machines: int, where: str) -> Job:
    if len(words) != 2 * machines or not all(re.fullmatch("[0-9]{1,5}", word) for word in words):
        form = f"{machines} pairs of machine and duration, in whole numbers below 100,000"
        raise InputError(f"{where}: a job is {form}.")
    job = list(zip(map(int, words[::2]), map(int, words[1::2]), strict=True))
    if (last := max(job)[0]) >= machines:
        raise InputError(f"{where}: there is no machine {last}. They are 0 to {machines - 1}.")
    return job
