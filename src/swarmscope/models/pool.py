"""Threads that work through lists.

The standard executor's Future for each item would cost as much as all the rest of a model call.
"""

import threading
from collections.abc import Callable, Sequence
from queue import SimpleQueue
from typing import Any, Generic, TypeVar

Result = TypeVar("Result")


class Pending(Generic[Result]):
    """The results of one list, which one thread may wait for."""

    def __init__(self, work: Callable[..., Result], size: int) -> None:
        self._work, self._left = work, size
        self._results: list[Any] = [None] * size
        self._errors: dict[int, BaseException] = {}
        self._done = threading.Lock()
        if size:
            self._done.acquire()

    def results(self) -> list[Result]:
        """In the list's order. Raises the first error, once every item has had its turn."""
        with self._done:
            if self._errors:
                raise self._errors[min(self._errors)]
            return self._results


class Pool:
    def __init__(self, size: int) -> None:
        self._size, self._threads, self._unfinished = size, 0, 0
        self._items = SimpleQueue[tuple[Pending[Any], int, Sequence[Any]] | None]()
        self._lock, self._closed = threading.Lock(), False

    @property
    def busy(self) -> bool:
        return self._unfinished > 0

    def map(self, work: Callable[..., Result], items: Sequence[Sequence[Any]]) -> Pending[Result]:
        """Each item holds the arguments of one call of `work`."""
        pending = Pending(work, len(items))
        with self._lock:
            if self._closed:
                raise RuntimeError("the pool is closed")
            self._unfinished += len(items)
            for at, arguments in enumerate(items):
                self._items.put((pending, at, arguments))
            while self._threads < min(self._size, self._unfinished):
                threading.Thread(target=self._serve, name="swarmscope-call", daemon=True).start()
                self._threads += 1
        return pending

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for _ in range(self._threads):
                self._items.put(None)

    def _serve(self) -> None:
        for pending, at, arguments in iter(self._items.get, None):
            try:
                pending._results[at] = pending._work(*arguments)
            except BaseException as error:
                pending._errors[at] = error
            with self._lock:
                self._unfinished -= 1
                pending._left -= 1
                if not pending._left:
                    pending._done.release()
