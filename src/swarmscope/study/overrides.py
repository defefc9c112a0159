"""Changing a study from the command line."""

from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any

from swarmscope.study.spec import LISTS, Study, validated


def overridden(study: Study, changes: Mapping[str, Any], **top_level: Any) -> Study:
    """A list makes its key a factor. A single value fixes it, even if the study varied it."""
    settings, factors = dict(study.settings), dict(study.factors)
    for key, value in changes.items():
        varies = isinstance(value, list) and key not in LISTS
        (settings if varies else factors).pop(key, None)
        (factors if varies else settings)[key] = value
    given = {key: value for key, value in top_level.items() if value is not None}
    content = study.model_dump(exclude_none=True) | given
    return validated(Study, content | {"settings": settings, "factors": factors})


def with_models(study: Study, models: Sequence[str]) -> Study:
    """A mixed population. The models take the entries' counts, if there are as many of each."""
    counts = [member.count for member in study.population]
    counts = counts if len(counts) == len(models) else [None] * len(models)
    population = [
        {"policy" if model == "scripted" else "model": model, "count": count}
        for model, count in zip(models, counts, strict=True)
    ]
    content: dict[str, Any] = study.model_dump(exclude_none=True) | {"population": population}
    for key, table in product(("model", "policy"), ("settings", "factors")):
        content[table].pop(key, None)
    return validated(Study, content)


def strings_in(changes: Mapping[str, Any]) -> set[str]:
    """The words among the new values. Any that is a path starts at the working directory."""
    levels = (value if isinstance(value, list) else [value] for value in changes.values())
    return {level for some in levels for level in some if isinstance(level, str)}
