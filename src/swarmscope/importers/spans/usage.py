"""The tokens and cost that one span reports, whichever way its source counts the cache."""

import sys
from functools import lru_cache
from typing import Any, NamedTuple

from swarmscope.importers.rows import Row, amount, count, unreadable
from swarmscope.importers.spans.attributes import Fields, Names, dotted, mapping
from swarmscope.importers.spans.shapes import RawSpan
from swarmscope.io.json import embedded, field, first_of

DELIVERY = "autogen process"
"""How AutoGen names the span in which its runtime delivers a message."""
_OWN = "gen_ai.aggregated_usage."
_PREFIXES = ("gen_ai.usage.", _OWN, "llm.token_count.", "llm.usage.", "ai.usage.")
_READ = ["input_tokens", "prompt_tokens", "prompt", "input", "inputTokens", "promptTokens"]
_READ += ["inputUsage", "prompt_token_count", "promptTokenCount"]
_WRITTEN = ["output_tokens", "completion_tokens", "completion", "output", "outputTokens"]
_WRITTEN += ["completionTokens", "outputUsage", "candidates_token_count", "candidatesTokenCount"]
_TOTAL = ("total_tokens", "total", "totalTokens", "total_token_count", "totalTokenCount")
_COUNTS = {*_READ, *_WRITTEN, *_TOTAL}
_NO_COUNT = (None, 0, "0", "")
_MODELS = ["gen_ai.response.model", "gen_ai.request.model", "llm.model_name", "mlflow.llm.model"]
_MODELS += ["vendor.model", "entity.2.name", "ai.model.id", "model", "model_name"]
_COSTS = ("llm.cost.total", "gen_ai.usage.cost", "vendor.cost", "operation.cost")
_SIDE_COSTS = ("gen_ai.usage.input_cost", "gen_ai.usage.output_cost")
_ANY_COST = (*_COSTS, *_SIDE_COSTS)
_ANY_USAGE = (*_PREFIXES, *_COSTS, "vendor.buckets", "vendor.usage")


class SpanUsage(NamedTuple):
    """The fields are those of a `Row`."""

    model: str | None
    input_tokens: int | None
    output_tokens: int | None
    cost_usd: float | None
    cached_tokens: int | None = None
    cache_write_tokens: int | None = None
    reasoning_tokens: int | None = None

    @property
    def sides(self) -> tuple[int, int]:
        return self.input_tokens or 0, self.output_tokens or 0

    def as_row(self, agent: str | None) -> Row:
        row = Row(agent, kind="usage")
        row.model, row.input_tokens, row.output_tokens, row.cost_usd = self[:4]
        row.cached_tokens, row.cache_write_tokens, row.reasoning_tokens = self[4:]
        return row

    def filled(self, other: "SpanUsage") -> "SpanUsage":
        """With what only another report of the same call has."""
        if other.sides != self.sides and any(self.sides):
            return self._replace(model=self.model or other.model)
        pairs = zip(self, other, strict=True)
        return SpanUsage._make(theirs if own is None else own for own, theirs in pairs)


def may_have_usage(names: Names) -> bool:
    """Whether a span that is no model call, and has no metadata, could report any."""
    return bool(names.starting(_ANY_USAGE))


def usage_of(raw: RawSpan, names: Names, is_a_call: bool) -> tuple[SpanUsage | None, int]:
    """A span's tokens and cost, and how many of them were logged as no number."""
    if raw.name.startswith(DELIVERY):
        return _passing(raw)
    given = raw.attributes
    if not (is_a_call or may_have_usage(names) or "usage_metadata" in given["metadata"]):
        return None, 0
    if keys := _only_sides(names):
        read, written = count(given[keys[0]]), count(given[keys[1]])
        if read and written and (not keys[2] or count(given[keys[2]]) == read + written):
            return SpanUsage(_model(given), read, written, None), 0
    counts, apart = _counts(raw, names, is_a_call)
    read, written = first_of(counts, *_READ), first_of(counts, *_WRITTEN)
    sides = count(read), count(written)
    cost, missing = _cost(given) if names.holding(_ANY_COST) else (None, 0)
    missing += unreadable(read, written) if None in sides else 0
    if not counts and not cost:
        return None, missing
    kinds = () if counts.keys() <= _COUNTS else _kinds(counts)
    usage = SpanUsage(_model(given), *sides, cost, *kinds)
    total = count(first_of(counts, *_TOTAL))
    if not missing and (kinds or total):
        usage = _inclusive(usage, total, apart)
    return usage if usage.input_tokens or usage.output_tokens or cost else None, missing


@lru_cache(maxsize=1024)
def _only_sides(names: Names) -> tuple[str, str, str | None] | None:
    """The names of the input, the output and any total, if a span has no other count or cost."""
    keys = _shortened(names)
    read, written, total = (
        next((key for key, short in keys if short in kind), None)
        for kind in (_READ, _WRITTEN, _TOTAL)
    )
    is_all = len(keys) == 2 + bool(total) and not names.holding(_ANY_COST)
    return (read, written, total) if read and written and is_all else None


def _model(given: Fields) -> str | None:
    model = first_of(given, *_MODELS) or given["metadata"].get("ls_model_name")
    return model and sys.intern(str(model))


def _cost(given: Fields) -> tuple[float | None, int]:
    """The dollars, and how many amounts were logged as no number."""
    sides = [*map(given.get, _SIDE_COSTS)]
    cost = amount(total := first_of(given, *_COSTS))
    if cost is None and not unreadable(*sides):
        cost = sum(filter(None, map(amount, sides))) or None
    return cost, unreadable(*sides, total)


def is_own(given: Fields) -> bool:
    """Whether an agent's span says that its counts leave out the agents that it called."""
    return f"{_OWN}input_tokens" in given or f"{_OWN}output_tokens" in given


def _counts(raw: RawSpan, names: Names, is_a_call: bool) -> tuple[Fields, bool]:
    """The counts by their short names, and whether the input is known to leave out the cache."""
    given = raw.attributes
    stated = {short: given[key] for key, short in _shortened(names)}
    if _has_counts(stated):
        return stated, False
    if raw.name == "claude_code.llm_request":
        return {key: value for key, value in given.items() if key.endswith("_tokens")}, True
    if _has_counts(buckets := _summed(dict(dotted(mapping(given.get("vendor.buckets")))))):
        return buckets, "cache_read_input_tokens" in buckets
    logged = [given.get("vendor.usage"), given["metadata"].get("usage_metadata")]
    for report in [*logged, *(_in_response(given) if is_a_call else [])]:
        counts = dict(dotted(mapping(report)))
        if _has_counts(counts) and counts.get("unit") in (None, "TOKENS"):
            # Anthropic's own usage object.
            return counts, "cache_read_input_tokens" in counts and not first_of(counts, *_TOTAL)
    return {}, False


@lru_cache(maxsize=1024)
def _shortened(names: Names) -> list[tuple[str, str]]:
    """The names of the counts, with and without their prefix."""
    keys = (key for key in names.starting(_PREFIXES) if "cost" not in key)
    return [(key, key.removeprefix(next(filter(key.startswith, _PREFIXES)))) for key in keys]


def _has_counts(counts: Fields) -> bool:
    return bool([key for key in counts if key in _COUNTS and counts[key] not in _NO_COUNT])


def _in_response(given: Fields) -> list[Any]:
    """Where a logged response has the provider's or LangChain's own counts."""
    output = embedded(first_of(given, "vendor.output", "output.value"))
    if not isinstance(output, dict):
        return []
    generation = output.get("generations")
    while isinstance(generation, list) and generation:
        generation = generation[0]
    message = field(generation, "message")
    return [
        field(first_of(message, "kwargs") or message, "usage_metadata"),
        first_of(output, "usage_metadata", "usageMetadata", "usage"),
        first_of(output.get("llm_output") or output.get("llmOutput"), "token_usage", "tokenUsage"),
    ]


def _summed(buckets: Fields) -> Fields:
    """Langfuse's buckets exclude one another, so each side is the sum of those that name it."""
    if "input" not in buckets and "output" not in buckets:
        return buckets
    sides = {"input": 0, "output": 0}
    for key, value in buckets.items():
        if key not in _TOTAL:
            is_output = any(word in key for word in ("output", "completion", "reason", "thought"))
            sides["output" if is_output else "input"] += count(value) or 0
    total = count(buckets.get("total"))
    if total and sum(sides.values()) > total:
        # These overlap, against the rule.
        return buckets
    return buckets | sides | {"total": total or sum(sides.values())}


def _kinds(counts: Fields) -> tuple[int | None, int | None, int | None]:
    """Tokens read from the cache, written to it, and spent on reasoning. Their names vary."""
    found: list[int | None] = [None, None, None]
    for key, value in counts.items():
        name = key.lower()
        if "cach" in name and "miss" not in name:
            kind = int("creat" in name or "write" in name)
        elif "reasoning" in name or "thought" in name:
            kind = 2
        else:
            continue
        if (number := count(value)) is not None:
            found[kind] = max(number, found[kind] or 0)
    return found[0], found[1], found[2]


def _inclusive(usage: SpanUsage, total: int | None, apart: bool) -> SpanUsage:
    """With the cache inside the input, and reasoning inside the output.

    A part is outside if it is larger than its side, or if the stated total has room for it.
    """
    read, written = usage.sides
    cache = (usage.cached_tokens or 0) + (usage.cache_write_tokens or 0)
    reasoning = usage.reasoning_tokens or 0
    if cache > read or (total - read - written >= cache if total else apart):
        read += cache
    if reasoning > written or (total and total - read - written >= reasoning):
        written += reasoning
    if total and (rest := total - read - written) > 0:
        # Gemini counts thoughts in its total alone. Others do so with the cache.
        to_output = usage.input_tokens and (not written or "gemini" in (usage.model or ""))
        read, written = (read, written + rest) if to_output else (read + rest, written)
    return usage._replace(
        input_tokens=count(read) or usage.input_tokens,
        output_tokens=count(written) or usage.output_tokens,
    )


def _passing(raw: RawSpan) -> tuple[SpanUsage | None, int]:
    """AutoGen has no span for a model call, but its runtime logs each message that it delivers."""
    message = field(raw.attributes, "message", "message")
    if not (used := field(message, "models_usage")):
        return None, 0
    read, written = field(used, "prompt_tokens"), field(used, "completion_tokens")
    usage = SpanUsage(None, count(read), count(written), None)
    return usage, unreadable(read, written)
