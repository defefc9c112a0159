"""Values in the form that JSON and data frames take."""

import math
from typing import Any

import polars as pl

from swarmscope.document import phrases

Row = dict[str, Any]


def finite(value: Any) -> Any:
    """The value with None for every NaN or infinity in it."""
    if isinstance(value, dict):
        return {key: finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [finite(item) for item in value]
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    return value


def metric_row(value: Any, null: Any = None, p: Any = None, **more: Any) -> Row:
    excess = None if value is None or null is None else value - null
    return {"value": value, "null": null, "excess": excess, "p": p} | more


def level_column(factor: str, levels: list[Any]) -> pl.Series:
    """A factor's levels as they are where they share a plain type, and otherwise as words."""
    kinds = {type(level) for level in levels}
    if kinds <= {int, float} or kinds in ({str}, {bool}):
        return pl.Series(factor, levels, strict=False)
    return pl.Series(factor, [phrases.level("", level) for level in levels])
