"""The words of entries, from the log's texts and the journal. API keys are masked."""

import json
from contextlib import suppress
from functools import cached_property, lru_cache, partial
from typing import Any

import polars as pl

from swarmscope.document import Row
from swarmscope.document.rows import masked_table
from swarmscope.errors import Diverged
from swarmscope.io.secrets import mask_secrets, masked
from swarmscope.log import Log
from swarmscope.models.journal import Journal
from swarmscope.models.messages import CallKey

FIELDS = (
    "run",
    "id",
    "at",
    "round",
    "agent",
    "target",
    "kind",
    "note",
    "weight",
    "twice",
    "parents",
    "sources",
)
_QUOTING = ("message", "post")
_KEY = ("run", "round", "step", "caller", "attempt")
_SAYING = (*_KEY, "kind", "text", "pieces", "clues", "value")


def journal_of(log: Log) -> Journal | None:
    """A report needs only the log, so a damaged journal just leaves the raw replies out."""
    file = log.folder and log.folder.with_name("journal.jsonl")
    if file and file.is_file() and not (log.manifest.is_audit or log.manifest.is_program):
        with suppress(Diverged, OSError):
            return Journal(file, read_only=True)
    return None


class EntryWords:
    """`texts` is None where all text is redacted. `facts` are the log's table of that name: a
    message with no text may quote numbered facts, with a bit of its `value` for each."""

    def __init__(
        self, texts: pl.LazyFrame | None, facts: pl.DataFrame, journal: Journal | None
    ) -> None:
        self._texts, self._journal = texts, journal
        self._facts = facts.drop_nulls(["agent", "value"]).unique(["run", "epoch", "value"])

    def of(self, entries: pl.DataFrame, most: int | None) -> list[Row]:
        """Each entry's fields. Its `text`, `prompt` and `reasoning` have `most` characters."""
        rows = self.unprompted(entries, most)
        return [row | {"prompt": row["prompt"]()} if "prompt" in row else row for row in rows]

    def unprompted(self, entries: pl.DataFrame, most: int | None) -> list[Row]:
        """The same, but a `prompt` is a function that gives it, since few are ever shown."""
        shown = masked_table(entries.select(FIELDS)).to_dicts()
        for row in shown:
            row["sources"] = row["sources"] and masked(row["sources"])
        if self._texts is None:
            return shown
        entries = entries.join(self._quoted(entries), ["run", "id"], "left", maintain_order="left")
        ids = pl.concat([entries["text"], entries["pieces"].explode(), entries["clues"].explode()])
        wanted = self._texts.filter(pl.col("text").is_in(ids.drop_nulls().unique().implode()))
        texts = dict(wanted.collect(engine="streaming").iter_rows())
        sayings = entries.select(name for name in _SAYING if name in entries).iter_rows(named=True)
        said = []
        for row, entry in zip(shown, sayings, strict=True):
            for key, pieces in self._said(entry, texts).items():
                if key == "prompt":
                    row[key] = partial(_shown, pieces, most)
                elif text := "".join(pieces):
                    said.append((row, key, text))
        # Masked first, since half a key would not be recognised.
        safe = masked_table(pl.DataFrame({"text": [text for *_, text in said]}))["text"]
        for (row, key, _), text in zip(said, safe.to_list(), strict=True):
            row[key] = _cut(text, most)
        return shown

    def search(self, entries: pl.DataFrame, query: str) -> pl.DataFrame:
        """The entries whose text holds the query, in any case. Prompts only repeat what others
        said, and are not searched."""
        if self._texts is None:
            return entries.clear()
        holds = pl.col("content").str.to_lowercase().str.contains(query.lower(), literal=True)
        ids = self._texts.filter(holds).select("text").collect(engine="streaming")["text"].implode()
        in_pieces = pl.col("pieces").list.eval(pl.element().is_in(ids)).list.any()
        found = pl.col("text").is_in(ids) | (in_pieces & (pl.col("kind") != "prompt"))
        hits = [self._quoted(entries, self._facts.filter(pl.col("text").is_in(ids)))]
        if self._journal:
            hits.append(entries.join(self._replies.filter(holds), on=_KEY, how="semi"))
        named = pl.concat(one.select("run", "id", hit=True) for one in hits)
        entries = entries.join(named, on=["run", "id"], how="left", maintain_order="left")
        return entries.filter(found | pl.col("hit")).drop("hit")

    @cached_property
    def _replies(self) -> pl.DataFrame:
        assert self._journal
        rows = [(*key, reply.text) for key, _, reply in self._journal.entries(lambda key: True)]
        schema = {"run": pl.Int64} | dict.fromkeys(_KEY[1:], pl.Int32) | {"content": pl.String}
        return pl.DataFrame(rows, schema, orient="row")

    def _quoted(self, entries: pl.DataFrame, facts: pl.DataFrame | None = None) -> pl.DataFrame:
        """The `clues` that each message without a text quotes."""
        facts = self._facts if facts is None else facts
        bits = facts.select("run", "epoch", clues="text", bit=pl.lit(2, pl.Int64).pow("value"))
        quoting = entries.filter(pl.col("kind").is_in(_QUOTING), pl.col("text").is_null())
        pairs = quoting.select("run", "id", "epoch", "value").join(bits, on=["run", "epoch"])
        quoted = pairs.filter(pl.col("value") & pl.col("bit") != 0).sort("bit")
        return quoted.group_by("run", "id").agg("clues")

    def _said(self, row: Row, texts: dict[int, str]) -> dict[str, list[str]]:
        """The pieces of its `text`, `prompt` and `reasoning`."""
        if row.get("step") is not None and self._journal:
            call = self._journal.look_up(CallKey(*(row[key] for key in _KEY)))
            if not call:
                return {}
            said = {
                "text": call[1].text,
                "prompt": _prompt(call[0]),
                "reasoning": call[1].reasoning,
            }
            # A model can emit half of a surrogate pair, which a frame cannot hold.
            return {
                key: [one.encode(errors="replace").decode()] for key, one in said.items() if one
            }
        if row["pieces"]:
            key = "prompt" if row["kind"] == "prompt" else "text"
            return {key: [texts[piece] for piece in row["pieces"] if piece in texts]}
        if row["clues"]:
            return {"text": [". ".join(texts[clue] for clue in row["clues"])]}
        is_a_number = (
            row["text"] is None and row["kind"] not in _QUOTING and row["value"] is not None
        )
        return {"text": [str(row["value"]) if is_a_number else texts.get(row["text"], "")]}


def _shown(pieces: list[str], most: int | None) -> str:
    return _cut("".join(map(_masked_line, "".join(pieces).splitlines(keepends=True))), most)


# Prompts repeat their lines, and no key spans two.
_masked_line = lru_cache(maxsize=1024)(mask_secrets)


def _cut(text: str, most: int | None) -> str:
    if most is None or len(text) <= most:
        return text
    return f"{text[:most]}\n[{len(text) - most:,} more characters are left out here.]"


def _prompt(request: bytes) -> str:
    """The system and user texts, exactly as sent."""
    body: dict[str, Any] = json.loads(request)
    messages = (one["content"] for one in body.get("messages", []))
    parts = [body.get("system"), body.get("input"), *messages]
    return "\n\n".join(part for part in parts if isinstance(part, str))
