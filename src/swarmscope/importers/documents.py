"""The JSON values of a file: one, a list, one on each line, or several one after another."""

import ast
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any

import msgspec

from swarmscope.errors import InputError
from swarmscope.importers.faults import Faults
from swarmscope.importers.lines import TORN, decoded, head, text_lines, whole
from swarmscope.io.files import suffix_of

_LONGEST_LITERAL = 4 * 2**20
_OPENING = re.compile(r"""(?m)^[ \t]*(\{\s*["'}]|\[\s*(\{|\[|\]\s*$))""")
_NEXT = re.compile(r"\S")
_SKIPPED = "Text outside the JSON was skipped"


def looks_like_json(head: str) -> bool:
    """A program's own prints, a comment or a code fence may come first."""
    return head.lstrip()[:1] == "{" or bool(_OPENING.search(head))


def documents(path: Path, faults: Faults) -> Iterator[Any]:
    """A list at the top gives its items, unless it is one line of several."""
    read = _by_line if _has_a_value_a_line(path) else _in_sequence
    try:
        for value in read(path, faults):
            yield from value if isinstance(value, list) and read is _in_sequence else [value]
    except RecursionError:
        raise InputError(
            f"{path}: is past the limit of nesting, which is about 900 levels."
        ) from None


def embedded(value: Any) -> Any:
    """The value that a string of JSON holds, or else the value itself."""
    for _ in range(2):
        if isinstance(value, str) and value.lstrip()[:1] in ("{", "[", '"'):
            with suppress(ValueError, RecursionError):
                value = json.loads(value)
    return value


def field(value: Any, *path: str) -> Any:
    """The value at a path through objects, any of which may be a string of JSON. Else None."""
    for key in path:
        value = value.get(key) if isinstance(value := embedded(value), dict) else None
    return value


def first_of(record: Any, *keys: str) -> Any:
    values = (record.get(key) for key in keys) if isinstance(record, dict) else ()
    return next((value for value in values if value is not None and value != ""), None)


def _has_a_value_a_line(path: Path) -> bool:
    first, *rest = re.split(rb"[\r\n]", head(path, 2**22).strip(), maxsplit=1)
    if not rest:
        # A lone line is a whole document, unless the name says otherwise.
        return suffix_of(path) in (".jsonl", ".ndjson") and first.startswith(b"{")
    try:
        return isinstance(json.loads(decoded(first)), dict | list)
    except (ValueError, RecursionError):
        return False


def _by_line(path: Path, faults: Faults) -> Iterator[Any]:
    """Only the last line may be torn, and only if another was whole."""
    torn, count = None, 0
    for number, line in enumerate(chain(text_lines(path, faults), [None]), 1):
        if line is not None and line.isspace():
            continue
        if torn and (line is not None or not count):
            raise InputError(f"{path}, line {torn[0]}: not valid JSON: {torn[1]}.")
        if line is None:
            break
        try:
            value = _parse(line)
        except ValueError as error:
            torn = number, getattr(error, "msg", "a number is too long")
            continue
        count += 1
        yield value
    if torn:
        faults.add(TORN, path, torn[0])


def _parse(line: str) -> Any:
    try:
        return msgspec.json.decode(line)
    except msgspec.DecodeError:
        # Python's own writer emits NaN and halves of surrogate pairs.
        return json.loads(line)


def _in_sequence(path: Path, faults: Faults) -> Iterator[Any]:
    text = decoded(whole(path, faults)).replace("\r\n", "\n").replace("\r", "\n")
    decoder, end, count = json.JSONDecoder(strict=False), 0, 0
    while found := _NEXT.search(text, end):
        start = found.start()
        if text[start] != "{" and not _OPENING.match(text[start : start + 4096]):
            opening = _OPENING.search(text, start + 1)
            if count or opening:
                faults.add(_SKIPPED, path)
                end = opening.start() if opening else len(text)
                continue
        try:
            value, end = decoder.raw_decode(text, start)
        except ValueError as error:
            line, why = getattr(error, "lineno", 1), getattr(error, "msg", "a number is too long")
            if count and not _OPENING.search(re.sub(r"(?m)^[ \t].*", "", text[start + 1 :])):
                faults.add(TORN, path, line)
                return
            value = _literal(text[start:], f"{path}, line {line}: not valid JSON: {why}")
            end = len(text)
        count += 1
        yield value


def _literal(text: str, fault: str) -> Any:
    """What Python's `print` makes of a dict. It is parsed, and nothing in it is run."""
    if not re.match(r"[\s\[]*\{\s*'", text) or len(text) > _LONGEST_LITERAL:
        raise InputError(f"{fault}.")
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError, MemoryError) as error:
        why = error.msg if isinstance(error, SyntaxError) else "it holds objects, not plain values"
        raise InputError(
            f"{fault}. Nor is it a Python literal: {why}. Save it with json.dump."
        ) from None
