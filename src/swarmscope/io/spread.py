"""Where pieces of work are done: in this process, or by workers."""

import atexit
import gc
from collections.abc import Callable, Iterable, Iterator
from itertools import starmap
from typing import Any

Spread = Callable[[Callable[..., Any], Iterable[tuple[Any, ...]]], Iterator[Any]]
"""Calls a function with each tuple of arguments, and gives the results in order."""
HERE: Spread = starmap


def collect_garbage_rarely() -> None:
    """For a process of our own. Reading a log makes millions of objects, and hardly any cycles."""
    gc.set_threshold(200_000, 20, 20)
    atexit.register(gc.freeze)
