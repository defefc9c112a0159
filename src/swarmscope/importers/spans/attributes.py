"""The ways in which exporters encode a span's attributes."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import Any

from swarmscope.io.json import embedded, first_of

Fields = dict[str, Any]


class Names:
    """The names of a span's attributes. Spans of one kind have the same names, and share one of
    these, so that they are searched only once."""

    def __init__(self, names: tuple[str, ...]) -> None:
        self.all = names
        self.starting, self.holding = cache(self._starting), cache(self._holding)
        self.items = cache(self._items)

    def _starting(self, prefixes: str | tuple[str, ...]) -> list[str]:
        return [name for name in self.all if name.startswith(prefixes)]

    def _holding(self, names: tuple[str, ...]) -> list[str]:
        """Those of these that the span has, whole or flattened."""
        return [name for name in names if name in self.all or self.starting(f"{name}.")]

    def _items(self, name: str) -> list[tuple[tuple[str, ...], list[str]]]:
        """For each object in the flattened list `name`, its names as they would be under `item`,
        and as they are. Empty if `name` is anything else."""
        items = defaultdict[str, dict[str, str]](dict)
        for key in self.starting(f"{name}."):
            index, _, rest = key[len(name) + 1 :].partition(".")
            if not (index.isdecimal() and rest):
                return []
            items[index][f"item.{rest}"] = key
        return [(tuple(items[at]), [*items[at].values()]) for at in sorted(items, key=int)]


_shared_names = lru_cache(maxsize=1024)(Names)


def names_of(attributes: Fields) -> Names:
    return _shared_names(tuple(attributes))


def mapping(attributes: Any) -> Fields:
    """From an object, or from a list of keys and values that may be wrapped by type."""
    if not attributes:
        return {}
    if not isinstance(attributes := embedded(attributes), list):
        return dict(attributes) if isinstance(attributes, dict) else {}
    return {
        one["key"]: decoded(one.get("value"))
        for one in attributes
        if isinstance(one, dict) and "key" in one
    }


def objects(value: Any) -> list[Fields]:
    """The objects in a list. A table may hold the list as JSON text."""
    items = value and embedded(value)
    return [one for one in items if isinstance(one, dict)] if isinstance(items, list) else []


def decoded(value: Any) -> Any:
    """A value without OTLP's wrapper, such as `{"stringValue": "a"}`. Others pass through."""
    if not isinstance(value, dict) or len(value) > 1:
        return value
    if "stringValue" in value:
        return value["stringValue"]
    if "intValue" in value:
        return value["intValue"]
    kind, inner = next(iter(value.items()), ("Value", None))
    if not kind.endswith(("Value", "_value")):
        return value
    if kind.startswith("kvlist"):
        return mapping(first_of(inner, "values"))
    if kind.startswith("array"):
        return [decoded(one) for one in first_of(inner, "values") or []]
    return inner


def dotted(attributes: Fields, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """The values of nested objects, each under its path."""
    for key, value in attributes.items():
        if isinstance(value, dict):
            yield from dotted(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def nested(attributes: Fields, name: str, names: Names | None = None) -> Any:
    """The attribute `name`, put together from `name.0.role` and the like if it was flattened."""
    tree: Fields = {}
    for key in (names or names_of(attributes)).starting(f"{name}."):
        *path, last = key[len(name) + 1 :].split(".")
        branch = tree
        for step in path:
            if not isinstance(branch.get(step), dict):
                branch[step] = {}
            branch = branch[step]
        branch[last] = attributes[key]
    return _with_lists(tree) if tree else attributes.get(name)


def _with_lists(tree: Any) -> Any:
    if not isinstance(tree, dict):
        return tree
    if tree and all(map(str.isdecimal, tree)):
        return [_with_lists(tree[key]) for key in sorted(tree, key=int)]
    return {key: _with_lists(value) for key, value in tree.items()}
