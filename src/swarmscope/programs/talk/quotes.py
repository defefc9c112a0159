"""Where in a prompt an earlier reply stands, to the character, so that it can be cut out.

Like the reads of an audit, this matches runs of four words and ignores case and punctuation. The
gateway sees every reply whole, so it also finds a short one that stands alone or after a label, or
that no earlier prompt had.
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from swarmscope.gateway.dialects import Said
from swarmscope.io.json import embedded
from swarmscope.stats.words.shingles import WIDTH
from swarmscope.topics.flow.boilerplate import ACKNOWLEDGING

Words = tuple[str, ...]
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"\\+[nrt]|&#?\w{{2,6}};|([{_UNSPACED}]|\d+(?:[.,]\d+)+|[^\W_{_UNSPACED}]+)")
_AFTER_A_LABEL = re.compile(r"""(^|\\n|[:>=\]] *["']?)[ *]*$""", re.MULTILINE)
_AT_AN_END = re.compile(r"""[ .!*]*($|["'<]|\\n)""", re.MULTILINE)
_ENOUGH_SEEN, _ENOUGH_IN_A_PART, _PLACES_TRIED = 8, 2, 50
_VERDICTS = "true false none null approve approved reject rejected correct incorrect wrong unknown"
_STOCK_WORDS = {*f"{ACKNOWLEDGING} {_VERDICTS} answer final notes summary result".split()}


@dataclass(eq=False)
class _Saying:
    """A text, and the `steps` whose replies had it. `is_new` marks the shingles that no prompt
    held before, and `margins` are its characters before the first word and after the last."""

    words: Words
    is_new: list[bool]
    margins: tuple[str, str]
    is_a_find: bool
    steps: list[int] = field(default_factory=list)

    def is_shown_by(self, start: int, length: int) -> bool:
        """A part is enough, since a framework may pass on only the start of a text."""
        seen = sum(self.is_new[start : start + length - WIDTH + 1])
        return length == len(self.words) or seen >= min(_ENOUGH_SEEN, max(1, sum(self.is_new) / 2))


class Quote(NamedTuple):
    """The characters from `start` to `end` are from the reply of one of these `steps`. With no
    step, they are the task."""

    start: int
    end: int
    steps: tuple[int, ...]


class Quotes:
    """One run's replies. Prompts and replies must be given in the order in which they came."""

    def __init__(self, task: str = "") -> None:
        self._sayings: dict[Words, _Saying] = {}
        self._places = defaultdict[Words, list[tuple[_Saying, int]]](list)
        self._prompted, self._opening = set[Words](), set[Words]()
        self._vocabulary = set[str]()
        self._found: dict[tuple[str, bool], list[tuple[int, int, _Saying]]] = {}
        self._add(task, None)

    def hear(self, step: int, said: Said) -> None:
        """A reply's text and its final answer, and the parts that a program may take from it:
        its lines, and the values in its JSON or tool calls."""
        self._opening = self._opening or set(self._prompted)
        for text in (said.text, said.text.partition("Final Answer:")[2]):
            self._add(text, step)
        values = [embedded(said.text), *(embedded(call.arguments) for call in said.calls)]
        parts = [*said.text.splitlines(), *(text for value in values for text in values_in(value))]
        for part in dict.fromkeys(parts):
            words = _words(part)[0]
            news = sum(one not in self._prompted for one in _shingles(words))
            if news >= _ENOUGH_IN_A_PART or self._is_a_find(words):
                self._add(part, step)

    def _is_a_find(self, words: Words) -> bool:
        """A short value such as a total or a name, which no prompt had and none has by chance."""
        text = "".join(words)
        is_rare = len(text) >= (3 if text[:1].isdigit() else 5) and not {*words} <= _STOCK_WORDS
        return len(words) <= WIDTH and is_rare and not self._vocabulary.issuperset(words)

    def within(self, text: str, role: str = "user") -> list[Quote]:
        """A word that a reply found is not looked for in a system prompt, which has many words of
        its own. A router that answers "billing" did not write "You are the billing agent"."""
        key = text, role == "system"
        if key not in self._found:
            words, spans = _words(text)
            self._found[key] = list(self._search(text, words, spans, is_system=key[1]))
            self._prompted.update(_shingles(words))
            self._vocabulary.update(words)
        return [Quote(start, end, tuple(one.steps)) for start, end, one in self._found[key]]

    def offered(self, schemas: str) -> None:
        """The words of a request's tools and schema, which a reply may only be repeating."""
        self._vocabulary.update(_words(schemas)[0])

    def _add(self, text: str, step: int | None) -> None:
        # A framework that saves a reply as JSON escapes its accents.
        for spelling in dict.fromkeys([text.strip(), json.dumps(text.strip())[1:-1]]):
            words, spans = _words(spelling)
            shingles = _shingles(words)
            if not words or (shingles and self._opening.issuperset(shingles)):
                continue
            if words not in self._sayings:
                is_new = [one not in self._prompted for one in shingles]
                margins = spelling[: spans[0][0]], spelling[spans[-1][1] :]
                self._sayings[words] = saying = _Saying(
                    words, is_new, margins, self._is_a_find(words)
                )
                for at, shingle in enumerate(shingles):
                    self._places[shingle].append((saying, at))
            if step is not None and step not in (steps := self._sayings[words].steps):
                steps.append(step)

    def _search(
        self, text: str, words: Words, spans: list[tuple[int, int]], is_system: bool
    ) -> Iterator[tuple[int, int, _Saying]]:
        """From left to right, the longest match at each word."""
        at = 0
        while at < len(words) and self._sayings:
            matches = [
                *self._long_matches(words, at),
                *self._short_matches(text, words, spans, at, is_system),
            ]
            if not matches:
                at += 1
                continue
            length, _, saying = max(matches, key=lambda match: match[:2])
            yield *_with_margins(text, spans[at][0], spans[at + length - 1][1], saying), saying
            at += length

    def _long_matches(self, words: Words, at: int) -> Iterator[tuple[int, bool, _Saying]]:
        for saying, start in self._places.get(words[at : at + WIDTH], [])[-_PLACES_TRIED:]:
            length, most = WIDTH, min(len(words) - at, len(saying.words) - start)
            while length < most and words[at + length] == saying.words[start + length]:
                length += 1
            if saying.is_shown_by(start, length):
                yield length, length == len(saying.words), saying

    def _short_matches(
        self, text: str, words: Words, spans: list[tuple[int, int]], at: int, is_system: bool
    ) -> Iterator[tuple[int, bool, _Saying]]:
        for length in range(1, min(WIDTH, len(words) - at + 1)):
            if saying := self._sayings.get(words[at : at + length]):
                start, end = _with_margins(text, spans[at][0], spans[at + length - 1][1], saying)
                is_labelled = _AFTER_A_LABEL.search(text, max(0, start - 9), start)
                is_found = saying.is_a_find and (words[at][0].isdigit() or not is_system)
                if is_found or (is_labelled and _AT_AN_END.match(text, end)):
                    yield length, True, saying


def values_in(value: Any) -> Iterator[str]:
    """Every text and number in a JSON value, without the keys."""
    if isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from values_in(inner)
    elif value is not None and not isinstance(value, bool):
        yield str(value)


def _with_margins(text: str, start: int, end: int, saying: _Saying) -> tuple[int, int]:
    before, after = saying.margins
    start -= len(before) if text.endswith(before, 0, start) else 0
    return start, end + (len(after) if text.startswith(after, end) else 0)


def _words(text: str) -> tuple[Words, list[tuple[int, int]]]:
    found = [match for match in _WORD.finditer(text) if match[1]]
    return tuple(match[1].lower() for match in found), [match.span() for match in found]


def _shingles(words: Words) -> list[Words]:
    return list(zip(*(words[offset:] for offset in range(WIDTH)), strict=False))
