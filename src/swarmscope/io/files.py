"""Small files that are read or written whole, such as studies and summaries."""

import json
import re
from pathlib import Path
from typing import Any

from swarmscope.errors import InputError
from swarmscope.io.streams import head
from swarmscope.io.text import decode, not_text

MAX_TEXT_BYTES = 64 * 2**20


def suffix_of(path: Path) -> str:
    """The suffix in lower case, ignoring .gz: 'Edges.CSV.gz' gives '.csv'."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def read_text(path: Path) -> str:
    """The text of a UTF-8, UTF-16 or Windows-1252 file, perhaps gzipped, with plain newlines."""
    if len(data := head(path, MAX_TEXT_BYTES + 1, faults=None)) > MAX_TEXT_BYTES:
        raise InputError(f"{path}: is larger than the limit of {MAX_TEXT_BYTES >> 20} MB.")
    if "\0" in (text := "".join(decode([data], path))):
        raise not_text(path)
    return text.replace("\r\n", "\n").replace("\r", "\n")


def parse_json(text: str, source: object) -> Any:
    """Parse JSON, naming `source` in any error."""
    try:
        return json.loads(text, object_pairs_hook=unique_keys)
    except InputError as error:
        raise InputError(f"{source}: {error}.") from None
    except json.JSONDecodeError as error:
        raise InputError(f"{source}, line {error.lineno}: not valid JSON: {error.msg}.") from None
    except RecursionError:
        raise InputError(f"{source}: is nested too deeply.") from None


def unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """A JSON object. A repeated key is refused, because it would silently drop a value."""
    table: dict[str, Any] = {}
    for key, value in pairs:
        if key in table:
            raise InputError(f"the key '{key}' appears twice. Remove one")
        table[key] = value
    return table


def write_atomically(path: Path, text: str) -> None:
    """Write so that a crash leaves the old file whole."""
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
