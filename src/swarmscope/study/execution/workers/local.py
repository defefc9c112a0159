"""Playing on this machine."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor
from pathlib import Path
from typing import Any, TypeVar

from swarmscope.engine.contracts import Batch
from swarmscope.errors import Paused
from swarmscope.io.spread import tune_process
from swarmscope.models.caller import Caller
from swarmscope.study.execution.batches import Played, play_batch
from swarmscope.study.plan import Cell

Result = TypeVar("Result")


class Workers:
    """Plays scripted batches in `slots` processes, and a run with models in the calling thread."""

    def __init__(self, slots: int = 1) -> None:
        self.slots = slots

    def map(
        self, work: Callable[..., Result], batches: Iterable[tuple[Any, ...]]
    ) -> Iterator[Result]:
        """The results in order. Only a few batches are worked on ahead of the one being read.

        A batch's first argument is what many batches share, such as their cell.
        """
        if self.slots == 1:
            yield from (work(*batch) for batch in batches)
            return
        from joblib import Parallel, delayed

        setup = {"initializer": _prepare, "initargs": (sys.path[:], str(Path.cwd()))}
        pool = Parallel(self.slots, return_as="generator", batch_size=1, max_nbytes=None, **setup)
        try:
            yield from pool(delayed(work)(*batch) for batch in batches)
        except BrokenExecutor:
            raise Paused("A process died, perhaps for lack of memory. Lower --jobs.") from None

    def play(self, cell: Cell, run: Batch, caller: Caller, on_round: Callable[[], None]) -> Played:
        return play_batch(cell, run, caller, on_round)

    def close(self) -> None:
        """Local processes are kept for the next study."""


def _prepare(import_path: list[str], folder: str) -> None:
    """Let a process find users' code, and keep what that prints off standard output."""
    sys.path[:], sys.stdout = import_path, sys.stderr
    os.chdir(folder)
    tune_process()
