"""Where pieces of work are done: in this process, or by workers."""

import atexit
import gc
import os
from collections.abc import Callable, Iterable, Iterator
from itertools import starmap
from typing import Any

Spread = Callable[[Callable[..., Any], Iterable[tuple[Any, ...]]], Iterator[Any]]
"""Calls a function with each tuple of arguments, and gives the results in order."""
HERE: Spread = starmap


def tune_process() -> None:
    """For a process of our own, and never for that of a program which imports us."""
    # Reading a log makes millions of objects, and hardly any cycles.
    gc.set_threshold(1_000_000)
    atexit.register(gc.freeze)
    # Otherwise NumPy and SciPy each keep every core spinning for a tenth of a second at the start.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")
    # Otherwise Polars hands memory back every half second, and then has to ask for it again.
    os.environ.setdefault("_RJEM_MALLOC_CONF", "dirty_decay_ms:5000")
