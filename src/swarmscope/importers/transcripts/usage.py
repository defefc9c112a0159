"""One model call's tokens, from the many forms in which transcripts log them."""

from collections.abc import Iterable
from typing import Any

from swarmscope.importers.rows import DETAILS, SPENDING, Row, count
from swarmscope.io.json import first_of

# Anthropic and Inspect, whose names these are, leave the cache out of `input_tokens`.
_READ_APART = ("cache_read_input_tokens", "cacheReadInputTokens", "input_tokens_cache_read")
_WRITTEN_APART = (
    "cache_creation_input_tokens",
    "cacheCreationInputTokens",
    "input_tokens_cache_write",
)
_READ = (*_READ_APART, "cached_tokens", "cached_input_tokens", "cache_read_tokens", "cache_read")
_WRITTEN = (*_WRITTEN_APART, "cache_write_tokens", "cache_write_input_tokens", "cache_creation")
_REASONING = ("reasoning_tokens", "reasoning_output_tokens", "reasoning")
_NESTED = (
    *("prompt_tokens_details", "input_tokens_details", "input_token_details", "extra"),
    *("completion_tokens_details", "output_tokens_details", "output_token_details"),
)


def spent(usage: Any, model: Any = None, cost: Any = None) -> Row:
    """A usage row whose input includes the cache, and whose output includes reasoning."""
    row = Row(kind="usage", model=model if isinstance(model, str) else None)
    if usage is None and cost is None:
        return row
    row.charge(
        first_of(usage, "prompt_tokens", "input_tokens", "inputTokens"),
        first_of(usage, "completion_tokens", "output_tokens", "outputTokens"),
        first_of(usage, "cost_usd", "total_cost") if cost is None else cost,
    )
    levels = [usage, *(first_of(usage, key) for key in _NESTED)] if usage else []
    row.cached_tokens, row.cache_write_tokens, row.reasoning_tokens = (
        next((n for level in levels if (n := count(first_of(level, *keys))) is not None), None)
        for keys in (_READ, _WRITTEN, _REASONING)
    )
    total = count(first_of(usage, "total_tokens"))
    if row.input_tokens is not None:
        row.input_tokens += _cache_left_out(row, usage, total)
    if row.reasoning_tokens and total == tokens(row) + row.reasoning_tokens:
        row.output_tokens = (row.output_tokens or 0) + row.reasoning_tokens
    return row


def tokens(row: Row) -> int:
    return (row.input_tokens or 0) + (row.output_tokens or 0)


def summed(rows: Iterable[Row]) -> Row:
    total = Row(kind="usage")
    for row in rows:
        for name in (*SPENDING, *DETAILS):
            if (value := getattr(row, name)) is not None:
                setattr(total, name, (getattr(total, name) or 0) + value)
    return total


def beyond(total: Row, counted: Iterable[Row]) -> Row:
    """What a log's own total holds that the calls which were `counted` do not."""
    known, rest = summed(counted), Row(kind="usage", model=total.model)
    for name in (*SPENDING[:2], *DETAILS):
        setattr(rest, name, max(0, (getattr(total, name) or 0) - (getattr(known, name) or 0)))
    rest.cached_tokens = min(rest.cached_tokens or 0, rest.input_tokens or 0)
    uncached = (rest.input_tokens or 0) - rest.cached_tokens
    rest.cache_write_tokens = min(rest.cache_write_tokens or 0, uncached)
    if total.cost_usd and (known.cost_usd or not tokens(known)):
        rest.cost_usd = max(0.0, total.cost_usd - (known.cost_usd or 0))
    return rest


def _cache_left_out(row: Row, usage: Any, total: int | None) -> int:
    logged, read = row.input_tokens or 0, row.cached_tokens or 0
    written = row.cache_write_tokens or 0
    named_apart = "prompt_tokens" not in usage and usage.keys() & {*_READ_APART, *_WRITTEN_APART}
    if logged >= read + written:
        inside = total in (tokens(row), tokens(row) + (row.reasoning_tokens or 0))
        return read + written if named_apart and not inside else 0
    # Some versions of LiteLLM count reads in `prompt_tokens`, and leave writes out.
    return written if logged >= read and not named_apart else read + written
