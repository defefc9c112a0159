"""The JSON values in a log: one value, a list, one on each line, or several in a row."""

import ast
import io
import json
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import msgspec

from swarmscope.errors import InputError
from swarmscope.io.faults import Faults
from swarmscope.io.files import suffix_of
from swarmscope.io.streams import text_head, text_lines, whole
from swarmscope.io.text import decode

_LONGEST_LITERAL = 4 * 2**20
_OPENING = re.compile(r"""(?m)^[ \t]*(\{\s*["'}]|\[\s*(\{|\[|\]\s*$))""")
_NEXT = re.compile(r"\S")
_STUB = re.compile(r"[\w.+\\-]{0,9}\s*")
_SKIPPED = "Text outside the JSON was skipped"
_TORN = "Torn last lines were dropped"
_TOO_DEEP = "is past the limit of nesting, which is about 900 levels"
Record = TypeVar("Record")


def looks_like_json(head: str) -> bool:
    """Whether JSON starts in this text, perhaps after a program's output or a code fence."""
    return head.lstrip()[:1] == "{" or bool(_OPENING.search(head))


def json_lines(
    lines: Iterable[str], parse: Callable[[str], Record], source: object, faults: Faults | None
) -> Iterator[tuple[int, Record]]:
    """Each line's number and record.

    A crash can leave the last line half written, or torn. That line is dropped and noted in
    `faults`. Any other bad line is an error, and with no `faults` a torn one is too.
    """
    return _records(_filled(lines), parse, source, faults)


def documents(path: Path, faults: Faults, text: str | None = None) -> Iterator[Any]:
    """The file's JSON values. Except in JSON Lines, a list at the top level gives its items.

    `text` is the whole file, if it has been read already.
    """

    def lines() -> Iterable[str]:
        return text_lines(path, faults) if text is None else io.StringIO(text, newline="")

    if has_a_value_a_line(path, text):
        count = 0
        for _, value in json_lines(lines(), parse_value, path, faults):
            count += 1
            yield value
        if not count:
            # The only line is torn. Reading it strictly raises an error that names the cause.
            next(json_lines(lines(), parse_value, path, faults=None), None)
        return
    try:
        text = "".join(decode([whole(path, faults)], path)) if text is None else text
        for value in _in_sequence(text, path, faults):
            yield from value if isinstance(value, list) else [value]
    except RecursionError:
        raise InputError(f"{path}: {_TOO_DEEP}.") from None


class Excerpt(NamedTuple):
    """Some lines of a JSON Lines file, each with its number. They can be parsed elsewhere."""

    path: Path
    lines: list[tuple[int, str]]
    is_last: bool

    def documents(self, read: Callable[[str], Any], faults: Faults) -> Iterator[Any]:
        found = _records(iter(self.lines), read, self.path, faults, self.is_last)
        return (value for _, value in found)


def excerpts(path: Path, size: int, faults: Faults) -> Iterator[Excerpt]:
    """The whole file, about `size` characters at a time."""
    lines, length = list[tuple[int, str]](), 0
    for numbered in _filled(text_lines(path, faults)):
        if length >= size:
            yield Excerpt(path, lines, False)
            lines, length = [], 0
        lines.append(numbered)
        length += len(numbered[1])
    yield Excerpt(path, lines, True)


def _filled(lines: Iterable[str]) -> Iterator[tuple[int, str]]:
    return ((number, line) for number, line in enumerate(lines, 1) if line and not line.isspace())


def _records(
    lines: Iterator[tuple[int, str]],
    parse: Callable[[str], Record],
    source: object,
    faults: Faults | None,
    is_the_end: bool = True,
) -> Iterator[tuple[int, Record]]:
    for number, line in lines:
        try:
            yield number, parse(line)
        except RecursionError:
            raise InputError(f"{source}, line {number}: {_TOO_DEEP}.") from None
        except (msgspec.ValidationError, InputError) as error:
            raise InputError(
                f"{source}, line {number}: is not a record of this format: {error}."
            ) from None
        except (msgspec.DecodeError, ValueError) as error:
            if (more := next(lines, None) or not is_the_end) or faults is None:
                raise InputError(_invalid(source, number, error, not more) + ".") from None
            faults.add(_TORN, source, number)


def embedded(value: Any) -> Any:
    """Parse a string that holds JSON, even if it was encoded again. Other values pass through."""
    if not (isinstance(value, str) and value.lstrip()[:1] in ("{", "[", '"')):
        return value
    try:
        parsed = parse_value(value)
    except (ValueError, RecursionError):
        return value
    return embedded(parsed) if isinstance(parsed, str) else parsed


def field(value: Any, *path: str) -> Any:
    """`value[a][b]…`, or None if a key is missing. Any level may be a string that holds JSON."""
    for key in path:
        if not isinstance(value, dict) and not isinstance(value := embedded(value), dict):
            return None
        value = value.get(key)
    return value


def first_of(record: Any, *keys: str) -> Any:
    """The value of the first of these keys that is neither missing, null nor empty."""
    if isinstance(record, dict):
        for key in keys:
            if key in record and (value := record[key]) is not None and value != "":
                return value
    return None


def _invalid(source: object, line: int, error: Exception, at_the_end: bool = True) -> str:
    # The only plain ValueError that `json` raises is for an integer of thousands of digits.
    cause = "a number is too long" if type(error) is ValueError else getattr(error, "msg", error)
    cause = str(cause).removesuffix(" starting at")
    early = ". The file ends early" if at_the_end and _is_cut_short(error) else ""
    return f"{source}, line {line}: not valid JSON: {cause}{early}"


def _is_cut_short(error: Exception) -> bool:
    """Whether the parser stopped in a string, a number or a word that runs to the text's end."""
    if not isinstance(error, json.JSONDecodeError):
        return False
    return error.msg.startswith("Unterminated") or bool(_STUB.fullmatch(error.doc, error.pos))


def has_a_value_a_line(path: Path, text: str | None = None) -> bool:
    start = text_head(path, 2**22) if text is None else text
    first, _, rest = start.strip().replace("\r", "\n").partition("\n")
    if not rest:
        # The first line is the only one, or is very long, so only the file's name can tell.
        return suffix_of(path) in (".jsonl", ".ndjson") and first.startswith("{")
    try:
        return isinstance(json.loads(first), dict | list)
    except (ValueError, RecursionError):
        return False


def parse_value(line: str) -> Any:
    try:
        return msgspec.json.decode(line)
    except msgspec.DecodeError:
        # Python's `json` writes NaN and halves of surrogate pairs, which msgspec refuses.
        return json.loads(line)


def _in_sequence(text: str, path: Path, faults: Faults) -> Iterator[Any]:
    text = text.replace("\r\n", "\n").replace("\r", "\n")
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
            line = getattr(error, "lineno", 1)
            if count and not _OPENING.search(re.sub(r"(?m)^[ \t].*", "", text[start + 1 :])):
                faults.add(_TORN, path, line)
                return
            value = _literal(text[start:], _invalid(path, line, error))
            end = len(text)
        count += 1
        yield value


def _literal(text: str, fault: str) -> Any:
    """Read a dict that was saved with Python's `print`. Nothing in it is run."""
    if not re.match(r"[\s\[]*\{\s*'", text) or len(text) > _LONGEST_LITERAL:
        raise InputError(f"{fault}.")
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError, MemoryError) as error:
        why = error.msg if isinstance(error, SyntaxError) else "it holds objects, not plain values"
        raise InputError(
            f"{fault}. Nor is it a Python literal: {why}. Save it with json.dump."
        ) from None
