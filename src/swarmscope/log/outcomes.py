"""The words in which logs and tables say how a run turned out."""

import math
from numbers import Real

import numpy as np
import polars as pl

_GOOD = "true yes y pass passed success successful succeeded ok correct c resolved solved good win"
_BAD = "false no n fail failed failure unsuccessful error incorrect i wrong unresolved unsolved bad"
_NUMBERS = dict.fromkeys(_GOOD.split(), "1") | dict.fromkeys(_BAD.split(), "0")
_NUMBERS |= {"timeout": "0", "loss": "0", "partial": "0.5", "p": "0.5"}


def as_numbers(values: pl.Series) -> pl.Series:
    """Each as a number, where success is 1 and failure 0. Null for any that says neither.

    The letters are Inspect's: correct, incorrect, partial and no answer.
    """
    words = values.cast(pl.String).str.normalize("NFKC").str.strip_chars().str.to_lowercase()
    plain = words.replace(_NUMBERS).str.replace(r"^(-?\d+),(\d+%?)$", "$1.$2")
    numbers = plain.str.strip_suffix("%").cast(pl.Float64, strict=False)
    numbers /= 1 + 99 * plain.str.ends_with("%").cast(pl.Float64)
    return numbers.set(~numbers.is_finite().fill_null(False), None)


def as_score(name: str, value: object) -> float | None:
    """Convert a user's metric to a finite number, or to None if it has no finite value."""
    if value is not None and not isinstance(value, Real | np.bool_):
        raise TypeError(f"the metric '{name}' must be a number or None, and is {value!r}")
    return float(value) if value is not None and math.isfinite(value) else None
