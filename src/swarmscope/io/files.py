"""Reading text however it was saved, and writing so that a crash leaves the old file whole."""

import codecs
import gzip
import json
import re
import zlib
from pathlib import Path
from typing import IO, Any, cast

from swarmscope.errors import InputError

MAX_TEXT_BYTES = 64 * 2**20
UNREADABLE = (OSError, EOFError, zlib.error)


def open_binary(path: Path) -> IO[bytes]:
    """A file's bytes, unpacked if it is gzipped."""
    file = path.open("rb")
    if not file.peek(2).startswith(b"\x1f\x8b"):
        return file
    file.close()
    return cast(IO[bytes], gzip.open(path))


def suffix_of(path: Path) -> str:
    """In lower case, and less any .gz."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def unreadable(path: Path, error: Exception) -> InputError:
    return InputError(f"{path}: cannot be read: {getattr(error, 'strerror', None) or error}.")


def read_text(path: Path) -> str:
    """The text of a UTF-8, UTF-16 or Windows-1252 file, without BOM and with plain newlines."""
    try:
        with open_binary(path) as file:
            # Asking for the limit at once would allocate it, however small the file.
            data = file.read(2**16)
            data += file.read(MAX_TEXT_BYTES) if len(data) == 2**16 else b""
    except UNREADABLE as error:
        raise unreadable(path, error) from None
    if len(data) > MAX_TEXT_BYTES:
        raise InputError(f"{path}: is larger than the limit of {MAX_TEXT_BYTES >> 20} MB.")
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    for encoding in ["utf-16"] if wide else ["utf-8-sig", "cp1252"]:
        try:
            text = data.decode(encoding)
        except UnicodeDecodeError:
            continue
        if "\0" not in text:
            return text.replace("\r\n", "\n").replace("\r", "\n")
    raise InputError(f"{path}: is not a text file. Save it as UTF-8.")


def parse_json(text: str, source: object) -> Any:
    """Parse JSON, and refuse a repeated key, which would silently drop a value."""

    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        table: dict[str, Any] = {}
        for key, value in pairs:
            if key in table:
                raise InputError(f"{source}: the key '{key}' appears twice. Remove one.")
            table[key] = value
        return table

    try:
        return json.loads(text, object_pairs_hook=without_repeats)
    except json.JSONDecodeError as error:
        raise InputError(f"{source}, line {error.lineno}: not valid JSON: {error.msg}.") from None
    except RecursionError:
        raise InputError(f"{source}: is nested too deeply.") from None


def write_atomically(path: Path, text: str) -> None:
    draft = path.with_name(f".{path.name}.draft")
    try:
        draft.write_text(text, encoding="utf-8", errors="backslashreplace")
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def natural_order(name: str) -> list[tuple[int, str]]:
    """A sort key that puts 'agent 2' before 'agent 10'."""
    parts = re.split(r"([0-9]{1,18})", name)
    return [(int(part), "") if odd % 2 else (-1, part) for odd, part in enumerate(parts)]
