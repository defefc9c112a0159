"""Streaming the records of a JSON Lines file."""

import codecs
import io
from collections.abc import Iterator
from pathlib import Path
from typing import TypeVar

import msgspec

from swarmscope.errors import InputError
from swarmscope.files import UNREADABLE, open_binary, unreadable
from swarmscope.importers.faults import Faults

MAX_LINE_BYTES, MAX_UNPACKED_BYTES = 64 * 2**20, 16 * 2**30
_CHUNK = 2**20
Record = TypeVar("Record")


def records(
    path: Path, decoder: msgspec.json.Decoder[Record], faults: Faults
) -> Iterator[tuple[int, Record]]:
    """Each record with its line number. A torn last line is dropped, and any other bad one
    refused."""
    torn: tuple[int, Exception] | None = None
    for number, line in enumerate(_lines(path, faults), 1):
        if not line or line.isspace():
            continue
        if torn:
            raise InputError(f"{path}, line {torn[0]}: not valid JSON: {torn[1]}.")
        try:
            yield number, decoder.decode(line if number > 1 else line.removeprefix(codecs.BOM_UTF8))
        except (msgspec.ValidationError, RecursionError) as error:
            raise InputError(
                f"{path}, line {number}: is not a record of this format: {error}."
            ) from None
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            torn = number, error
    if torn:
        faults.add("Torn last lines were dropped", path, torn[0])


def _lines(path: Path, faults: Faults) -> Iterator[bytes]:
    rest, total, number = b"", 0, 1
    try:
        with open_binary(path) as file:
            # read1 hands over what a cut-off archive holds before it raises.
            while chunk := file.read1(_CHUNK):  # type: ignore[attr-defined]
                whole = io.BytesIO(rest + chunk).readlines()
                rest = b"" if whole[-1].endswith(b"\n") else whole.pop()
                total, number = total + len(chunk), number + len(whole)
                if len(rest) > MAX_LINE_BYTES or total > MAX_UNPACKED_BYTES:
                    raise InputError(
                        f"{path}, line {number}: is past the limits of "
                        f"{MAX_LINE_BYTES >> 20} MB a line "
                        f"and {MAX_UNPACKED_BYTES >> 30} GB a file."
                    )
                yield from whole
    except EOFError:
        faults.add("Archives that end early were read as far as they go", path, number)
    except UNREADABLE as error:
        raise unreadable(path, error) from None
    yield rest
