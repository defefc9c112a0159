"""Turning bytes into text. Every reader of a user's file comes through here."""

import codecs
import re
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import chain

from charset_normalizer import CharsetMatch, from_bytes

from swarmscope.errors import InputError

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
# The first bytes of a UTF-8 character whose last byte is missing.
_CUT_CHARACTER = re.compile(rb"([\xc2-\xf4]|[\xe0-\xf4][\x80-\xbf]|[\xf0-\xf4][\x80-\xbf]{2})\Z")


def decode(blocks: Iterable[bytes], source: object) -> Iterator[str]:
    """The text of a UTF-8, UTF-16 or Windows-1252 file, without its byte-order mark.

    Each block is recognised on its own, so the file streams and its first accent may come late.
    """
    blocks = iter(blocks)
    first = next(blocks, b"")
    if _is_utf_16(first[:2]):
        # UTF-16 can only be recognised at the start of a file, so that answer holds to its end.
        decoder = codecs.getincrementaldecoder("utf_16")("replace")
        yield from map(decoder.decode, chain([first], blocks))
        return
    carried = b""
    for block in chain([first], blocks):
        # Half a character would make the whole block invalid UTF-8, so it waits for the next.
        data = carried + block
        cut = _CUT_CHARACTER.search(data[-3:])
        carried = cut[0] if cut else b""
        if not (match := _recognise(data.removesuffix(carried))):
            raise not_text(source)
        yield str(match)
    if carried:
        yield str(_recognise(carried) or "\N{REPLACEMENT CHARACTER}")


def not_text(source: object) -> InputError:
    return InputError(
        f"{source}: is not a text file in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8."
    )


@cache
def _is_utf_16(opening: bytes) -> bool:
    match = _recognise(opening)
    return match is not None and match.encoding == "utf_16"


def _recognise(data: bytes) -> CharsetMatch | None:
    # A chunk_size of 0 leaves no sample to score, so the first encoding that fits the bytes wins,
    # however messy a log's ids, symbols and colour codes look.
    return from_bytes(
        data, cp_isolation=_ENCODINGS, steps=1, chunk_size=0, preemptive_behaviour=False
    ).best()
