"""Filling a page with as many entries as fit, the most wanted first."""

import json
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import msgspec
import polars as pl

from swarmscope.document import Row
from swarmscope.render.explorer.words import EntryWords

_MOST_CHARACTERS, _AT_ONCE = 20_000, 2_000
_WORDED = ("agent", "target", "kind", "note", "text", "reasoning")
_PLAIN = ("run", "id", "at", "round", "weight", "twice", "parents")


def as_json(content: Any) -> str:
    """Safe inside a script element, whatever the text."""
    text = json.dumps(content, ensure_ascii=False, separators=(",", ":"))
    return text.replace("<", "\\u003c").encode(errors="replace").decode()


def _encoded(content: Any) -> bytes:
    """As `as_json`, but far quicker, for content that came from a frame and so is valid UTF-8."""
    return msgspec.json.encode(content).replace(b"<", b"\\u003c")


class Pack:
    """Rows in the form that script/embedded.js reads. Each text is stored once."""

    def __init__(self, words: EntryWords, rankings: dict[int, Row], room: int) -> None:
        self._words, self._rankings, self._room = words, rankings, room
        self._texts: dict[str, int] = {}
        self._rows: dict[tuple[int, int], list[Any]] = {}
        self._runs: dict[int, Row] = {}
        self._prompts: dict[tuple[int, int], Callable[[], str]] = {}

    def add(self, entries: pl.DataFrame, forced: bool = False) -> None:
        """In order, until the room is used up. Forced ones go in whole, and take none of it."""
        room = self._room
        for order, entry in self._worded(entries, None if forced else _MOST_CHARACTERS):
            if (key := (entry["run"], entry["id"])) in self._rows:
                continue
            if self._room <= 0 and not forced:
                return
            self._add_run(entry["run"])
            numbered = map(self._number, map(entry.get, _WORDED))
            sources = entry["sources"] and [*map(self._number, entry["sources"])]
            self._rows[key] = [order, *map(entry.get, _PLAIN), *numbered, sources]
            self._room -= len(_encoded(self._rows[key])) + 3
            if "prompt" in entry:
                self._rows[key].append(0)  # It has a prompt, which the page may lack.
                self._prompts[key] = entry["prompt"]
                if forced:
                    self._add_prompt(key)
        self._room = room if forced else self._room

    def add_prompts(self) -> None:
        """Last, since they are long and mostly repeat the rest."""
        for key in list(self._prompts):
            if self._room > 0:
                self._add_prompt(key)

    def _add_run(self, run: int) -> None:
        if run not in self._runs:
            self._runs[run] = self._rankings[run]
            self._room -= len(_encoded(self._runs[run])) + 10

    def to_json(self) -> str:
        rows = [row[1:] for row in sorted(self._rows.values(), key=lambda row: row[0])]
        content = {"texts": list(self._texts), "entries": rows, "runs": self._runs}
        return _encoded(content).decode()

    def _worded(self, entries: pl.DataFrame, most: int | None) -> Iterator[tuple[int, Row]]:
        for some in entries.iter_slices(_AT_ONCE):
            yield from zip(some["order"].to_list(), self._words.unprompted(some, most), strict=True)

    def _add_prompt(self, key: tuple[int, int]) -> None:
        lines: Sequence[str] = self._prompts.pop(key)().splitlines(keepends=True)
        self._rows[key][-1] = [*map(self._number, lines)]
        self._room -= len(_encoded(self._rows[key][-1]))

    def _number(self, text: str | None) -> int | None:
        if text is not None and text not in self._texts:
            self._texts[text] = len(self._texts)
            self._room -= len(_encoded(text)) + 1
        return None if text is None else self._texts[text]
