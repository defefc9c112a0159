"""Where pieces of work are done: in this process, or by workers."""

from collections.abc import Callable, Iterable, Iterator
from itertools import starmap
from typing import Any

Spread = Callable[[Callable[..., Any], Iterable[tuple[Any, ...]]], Iterator[Any]]
"""Calls a function with each tuple of arguments, and gives the results in order."""
HERE: Spread = starmap
