"""What a span says about its run: attributes that a user set, and evaluation scores."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from typing import Any, NamedTuple

from swarmscope.importers.spans.attributes import Fields, Names, nested, objects
from swarmscope.importers.spans.shapes import RawSpan
from swarmscope.io.json import field, first_of

MAX_ATTRIBUTES, _LONGEST_VALUE = 20, 80
_SDK = re.compile(
    r"(gen_ai|llm|input|output|openinference|traceloop|vendor|mlflow|langfuse|langsmith|logfire"
    r"|otel|telemetry|host|http|net|network|url|server|client|rpc|db|code|thread|process|exception|span"
    r"|entity|scope|workflow|graph|agent|tool|gcp|aws|ai|messaging|metadata|smolagents|pydantic_ai"
    r"|user_agent|internal|evals?|evaluations?|annotations?|monocle|session|agno)\..*"
    r"|(ls|lc|langgraph|checkpoint|monocle|crew|flow|langsmith|langchain|_)_?.*"
    r"|.*(span|trace|run|parent)[._]?id|.*tokens|.*(secret|password|api_?key|public_key).*"
    r"|revision_id|thread_id|session_id|final_result|agent_name|model_name|user_prompt|error|message|.*_agent_(type|class)|kickoff_inputs|task_key",
    re.IGNORECASE,
)
_EVALUATION = re.compile(r"(?:eval|annotation)s?\.(\D[^.]*)\.(score|label)")
_LISTS = ("evaluations", "annotations", "trace.evaluations", "trace.annotations")
_SCORING = ("vendor.scores", "gen_ai.evaluation.", "eval", "annotation", "trace.")

Pairs = tuple[tuple[str, Any], ...]


class Description(NamedTuple):
    """`own` describes the run only if the span is its root. `wanted` was asked for by name."""

    own: Pairs = ()
    wanted: Pairs = ()
    scores: Pairs = ()
    failed: bool = False


_NOTHING = Description()


def described(
    raw: RawSpan, names: Names, wanted: tuple[str, ...], may_be_root: bool
) -> Description:
    given, may_be_scored = raw.attributes, raw.events or names.starting(_SCORING)
    may_have_own = may_be_root and (given["metadata"] or _not_the_sdks(names))
    if not (may_have_own or wanted or may_be_scored or "vendor.failed" in given):
        return _NOTHING
    own = islice(_set_by_user(given, names), MAX_ATTRIBUTES) if may_have_own else ()
    places = (given, given["metadata"], *raw.around, *(stated for _, stated in raw.events))
    found = ((name, _looked_up(name, places)) for name in wanted)
    scores = _scores(raw, names) if may_be_scored else ()
    return Description(
        tuple(own),
        tuple((name, value) for name, value in found if value is not None),
        tuple((str(name), value) for name, value in scores if value is not None),
        "vendor.failed" in given,
    )


def _set_by_user(given: Fields, names: Names) -> Iterator[tuple[str, Any]]:
    metadata = (pair for pair in given["metadata"].items() if not _is_the_sdks(pair[0]))
    for name, value in (*metadata, *((name, given[name]) for name in _not_the_sdks(names))):
        is_short = isinstance(value, str) and 0 < len(value) <= _LONGEST_VALUE
        is_plain = is_short and "\n" not in value and value[0] not in "[{"
        if is_plain or isinstance(value, int | float):
            yield name, value


@lru_cache(maxsize=1024)
def _not_the_sdks(names: Names) -> list[str]:
    return [name for name in names.all if name != "metadata" and not _is_the_sdks(name)]


@lru_cache(maxsize=4096)
def _is_the_sdks(name: str) -> bool:
    return bool(_SDK.fullmatch(name))


def _looked_up(name: str, places: tuple[Fields, ...]) -> Any:
    """The value under this name, or at this path through objects, such as `metadata.tier`."""
    for place in places:
        for value in (place.get(name), field(place, *name.split("."))):
            if value not in (None, "") and not isinstance(value, dict):
                return value
    return None


def _scores(raw: RawSpan, names: Names) -> Iterator[tuple[Any, Any]]:
    given = raw.attributes
    yield from given.get("vendor.scores") or ()
    for stated in (given, *(stated for _, stated in raw.events)):
        value = first_of(stated, "gen_ai.evaluation.score.value", "gen_ai.evaluation.score.label")
        yield stated.get("gen_ai.evaluation.name") or "evaluation", value
    if keys := names.starting(("eval", "annotation", "trace.")):
        for name in dict.fromkeys(found[1] for found in map(_EVALUATION.fullmatch, keys) if found):
            own = {key.rpartition(".")[2]: given[key] for key in keys if f".{name}." in key}
            yield name, first_of(own, "score", "label")
        for name in _LISTS:
            for one in objects(nested(given, name)):
                one = first_of(one, "evaluation", "annotation") or one
                yield first_of(one, "name") or "evaluation", first_of(one, "score", "label")
