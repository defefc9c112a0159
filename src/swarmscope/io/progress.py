"""Progress of long work on standard error: what is being done, a count, and the time left.

Work that may be long passes its items through `counted`. Nothing is shown unless a caller further
up is `showing` progress, and nothing in the first seconds.
"""

import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from datetime import timedelta
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from rich.console import Console

Item = TypeVar("Item")
QUIET_SECONDS, LINE_SECONDS = 3.0, 5.0
_REDRAW_SECONDS, _MOST_LINE_SECONDS = 0.2, 60.0


@dataclass(eq=False)
class _Stage:
    doing: str
    total: float
    unit: str
    done: float = 0
    began: float = field(default_factory=time.monotonic)
    advanced: float = 0

    def __str__(self) -> str:
        return f"{self.doing}: {min(self.done, self.total):,.0f}/{self.total:,.0f} {self.unit}"

    @property
    def time_left(self) -> str:
        """At the pace so far. It is unknown once that pace would have finished the stage."""
        taken, since = self.advanced - self.began, time.monotonic() - self.advanced
        if not 0 < self.done < self.total or (left := taken * (self.total / self.done - 1)) < since:
            return "time left unknown"
        return f"{timedelta(seconds=round(left - since + 0.5))} left"


_stages: ContextVar[list[_Stage] | None] = ContextVar("stages", default=None)


def counted(
    items: Iterable[Item],
    doing: str,
    total: float,
    unit: str,
    size: Callable[[Item], float] = lambda item: 1,
) -> Iterator[Item]:
    """The items. Each one's `size` counts towards the `total` once the next is asked for."""
    stages, stage = _stages.get(), _Stage(doing, total, unit)
    if stages is None:
        yield from items
        return
    stages.append(stage)
    try:
        for item in items:
            yield item
            stage.done, stage.advanced = stage.done + size(item), time.monotonic()
    finally:
        stages.remove(stage)


def resamples(count: int) -> Iterator[int]:
    """Like `range`, for the statistics that cannot import this module."""
    return counted(range(count), "Resampling", count, "samples")


@contextmanager
def showing(shown: bool = True) -> Iterator[None]:
    """One line that is redrawn in a terminal or a notebook, and elsewhere a line now and then."""
    stages, ended = list[_Stage](), threading.Event()
    outside = _stages.set(stages if shown else None)
    thread = threading.Thread(target=_show, args=(stages, ended), daemon=True)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join()
        _stages.reset(outside)


def _show(stages: list[_Stage], ended: threading.Event) -> None:
    if ended.wait(QUIET_SECONDS):
        return
    from rich.console import Console

    console = Console(stderr=True, markup=False, highlight=False)
    if console.is_terminal or console.is_jupyter:
        _redraw(console, stages, ended)
        return
    began, pause = time.monotonic(), 0.0
    while not ended.wait(pause):
        if status := _status(stages):
            console.print(status, soft_wrap=True)
        # An hour's work should not fill a CI log.
        longer = min((time.monotonic() - began) / 5, _MOST_LINE_SECONDS)
        pause = max(LINE_SECONDS, longer) if status else _REDRAW_SECONDS


def _redraw(console: "Console", stages: list[_Stage], ended: threading.Event) -> None:
    """The line is given up between stages, when a study's own bar may need it."""
    from rich.live import Live
    from rich.text import Text

    while not ended.wait(_REDRAW_SECONDS):
        if stages:
            with Live(
                console=console, auto_refresh=False, transient=True, redirect_stdout=False
            ) as live:
                while (status := _status(stages)) and not ended.is_set():
                    live.update(Text(status, no_wrap=True, overflow="ellipsis"), refresh=True)
                    ended.wait(_REDRAW_SECONDS)


def _status(stages: list[_Stage]) -> str:
    """The time left is that of the innermost stage."""
    shown = stages[-2:]
    return " · ".join([*map(str, shown), shown[-1].time_left]) if shown else ""
