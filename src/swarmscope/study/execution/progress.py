"""Runs, calls, cost and time left, on standard error."""

import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Protocol

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

from swarmscope.document.phrases import dollars
from swarmscope.io import progress
from swarmscope.models.limits import CallLimiter

LINE_SECONDS = 10.0


class Payer(Protocol):
    counts: Counter[str]
    limiter: CallLimiter


class Meter:
    """A bar in a terminal, and elsewhere a line every ten seconds."""

    def __init__(self, runs: int, caller: Payer, shown: bool) -> None:
        self.finished, self.stage = 0, ""
        self._runs, self._caller = runs, caller
        self._console = Console(stderr=True, quiet=not shown, markup=False, highlight=False)
        self._live = self._console.is_terminal or self._console.is_jupyter
        self._bar = Progress(
            BarColumn(),
            TextColumn("{task.description}", markup=False),
            console=self._console,
            transient=True,
            disable=not (shown and self._live),
            redirect_stdout=False,
            speed_estimate_period=300,
        )
        self._task = self._bar.add_task("", total=runs)

    def expect(self, runs: int) -> None:
        """Start counting again, towards so many runs."""
        self.finished, self._runs = 0, runs
        self._bar.reset(self._task, total=runs)

    def advance(self, runs: float) -> None:
        """Count work done, which may be a fraction of a run."""
        self._bar.advance(self._task, runs)

    def say(self, text: str) -> None:
        self._console.print(text, soft_wrap=True)

    @contextmanager
    def showing(self) -> Iterator["Meter"]:
        done = threading.Event()

        def refresh() -> None:
            while not done.wait(0.1 if self._live else LINE_SECONDS):
                self._bar.update(self._task, description=self._status())
                if not self._live:
                    self.say(self._status())

        self.advance(0)
        self._bar.start()
        threading.Thread(target=refresh, daemon=True).start()
        try:
            with progress.showing(False):
                yield self
        finally:
            done.set()
            self._bar.live.stop()

    def _status(self) -> str:
        calls = self._caller.counts["live"] + self._caller.counts["replayed"]
        seconds = self._bar.tasks[0].time_remaining
        left = "time left unknown" if seconds is None else f"{timedelta(seconds=seconds)} left"
        cost = dollars(self._caller.limiter.spent)
        done = self.stage or f"{self.finished:,}/{self._runs:,} runs"
        return f"{done} · {calls:,} calls · cost {cost} · {left}"
