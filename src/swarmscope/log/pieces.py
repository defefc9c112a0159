"""Cutting passages into pieces, so that a history which is sent again is stored once."""

import re
from collections.abc import Sequence

import polars as pl

BETWEEN_MESSAGES = "\n\n"
_LONGEST_PIECE = 500
_SOME = rf"[^\n]{{1,{_LONGEST_PIECE}}}"
_PIECE = rf"{_SOME}(?:\n+|$)|{_SOME} |{_SOME}|\n+"
"""A line. A long one is cut after a space where it has any, so that its words stay whole."""


def pieces_of(messages: Sequence[str]) -> list[str]:
    """One prompt that a world wrote, cut into lines."""
    return re.findall(_PIECE, BETWEEN_MESSAGES.join(messages))


def in_pieces(passages: pl.DataFrame, known: pl.Series) -> pl.DataFrame:
    """A row for each piece of each passage, whose `words` list its messages.

    A message stays whole if it is short, is among the `known` texts, or is also in a passage that
    is no prompt. Any other may be a history that was joined into one text, and is cut into lines.
    """
    messages = passages.select(
        "run", "event", "agent", "role", tool="label", content="words"
    ).with_row_index("passage")
    messages = messages.explode("content")
    said = pl.concat([known, messages.filter(pl.col("role") != "prompt")["content"]])
    content = pl.col("content")
    whole = content.is_in(said.drop_nulls().implode()) | (content.str.len_bytes() <= _LONGEST_PIECE)
    cuts = messages.select(content.unique()).select(
        content,
        pieces=pl.when(whole)
        .then(pl.concat_list(content))
        .otherwise(content.str.extract_all(_PIECE)),
    )
    is_last = pl.col("passage").is_last_distinct()
    apart = pl.concat_list("pieces", pl.lit(BETWEEN_MESSAGES))
    messages = messages.join(cuts, on="content", maintain_order="left")
    messages = messages.with_columns(content=pl.when(is_last).then("pieces").otherwise(apart))
    return messages.drop("pieces").explode("content")
