"""Cutting passages into pieces, so that a history which is sent again is stored once."""

import re
from collections.abc import Sequence

import polars as pl

from swarmscope.log.recorder import identify, text_id
from swarmscope.log.schema import TABLES

BETWEEN_MESSAGES = "\n\n"
_LONGEST_PIECE = 500
_SOME = rf"[^\n]{{1,{_LONGEST_PIECE}}}"
_PIECE = rf"{_SOME}(?:\n+|$)|{_SOME} |{_SOME}|\n+"
"""A line. A long one is cut after a space where it has any, so that its words stay whole."""


def pieces_of(messages: Sequence[str]) -> list[str]:
    """One prompt that a world wrote, cut into lines."""
    return re.findall(_PIECE, BETWEEN_MESSAGES.join(messages))


def in_pieces(passages: pl.DataFrame, known: pl.Series) -> tuple[pl.Series, pl.DataFrame]:
    """The ids of each passage's pieces, and the table of their texts and the `known` ones.

    A passage's `words` list its messages. One stays whole if it is short, is known, or is also in
    a passage that is no prompt. Any other may be a history that was joined into one text, and is
    cut into lines.
    """
    content = pl.col("content")
    messages = passages.select(said=pl.col("role") != "prompt", content="words")
    messages = messages.with_row_index("passage").explode("content")
    # Long texts recur often, and so are compared by a hash.
    messages = messages.with_columns(key=content.hash())
    distinct = messages.group_by("key").agg(content.first(), pl.max("said"))
    is_known = pl.col("key").is_in(known.drop_nulls().hash().implode())
    whole = pl.col("said") | is_known | (content.str.len_bytes() <= _LONGEST_PIECE)
    cut = distinct.filter(~whole).select("key", content.str.extract_all(_PIECE)).explode("content")
    pieces = pl.concat([distinct.filter(whole).select("key", "content"), cut])
    apart = [BETWEEN_MESSAGES] * (len(messages) > len(passages))
    contents = pl.concat([known.drop_nulls(), pieces["content"], pl.Series(apart, dtype=pl.String)])
    contents = contents.unique(maintain_order=True)
    ids = [*map(text_id, contents.cast(pl.Binary).to_list())]
    texts = pl.DataFrame({"text": ids, "content": contents}, TABLES["texts"])
    pieces = pieces.join(texts, on="content", maintain_order="left").select("key", "text")
    messages = messages.select("passage", "key").with_row_index("message")
    between = messages.filter(~pl.col("passage").is_last_distinct())
    between = between.with_columns(text=pl.lit(identify(BETWEEN_MESSAGES)[0], pl.Int64))
    found = pl.concat([messages.join(pieces, on="key", maintain_order="left_right"), between])
    found = found.sort("message", maintain_order=True)
    return found.group_by("passage", maintain_order=True).agg("text")["text"], texts
