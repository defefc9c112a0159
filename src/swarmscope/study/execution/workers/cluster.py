"""Playing on a Dask cluster. Dask starts a dead worker's tasks again elsewhere."""

import asyncio
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import Any

import cloudpickle
import distributed

from swarmscope import plugins
from swarmscope.engine.contracts import Batch
from swarmscope.errors import InputError, Paused
from swarmscope.models.caller import Caller
from swarmscope.study.execution.batches import Played
from swarmscope.study.execution.workers import remote
from swarmscope.study.execution.workers.broker import CallBroker
from swarmscope.study.execution.workers.local import Result, Workers
from swarmscope.study.plan import Cell
from swarmscope.version import __version__

CONNECT_SECONDS, WORKER_SECONDS, _WAKE_SECONDS = 5, 60, 0.1
# Each run holds one of the 512 connections that Dask allows a worker.
_MOST_RUNS = 256


class Cluster(Workers):
    def __init__(self, address: str, concurrency: int) -> None:
        self._address, self._concurrency = address, concurrency
        if address.lower().startswith(("http:", "https:")):
            raise InputError(
                f"--cluster: '{address}' is a web address, perhaps the dashboard's. Give the "
                "tcp:// address that `dask scheduler` prints."
            )
        try:
            with ThreadPoolExecutor(1) as thread:
                thread.submit(asyncio.run, _greet(address)).result()
            self._client = distributed.Client(
                address, timeout=CONNECT_SECONDS, set_as_default=False
            )
        except (OSError, ValueError) as error:
            cause = str(error.__cause__ or error).rpartition(">: ")[2] or "no reply"
            raise InputError(
                f"--cluster: no Dask scheduler answers at '{address}' ({cause}). "
                "Start one with `dask scheduler`, and give its tcp:// address."
            ) from None
        super().__init__(max(2, sum(self._client.nthreads().values())))
        self._broker, self._room = CallBroker(self._client), threading.Semaphore(_MOST_RUNS)
        self._packing = threading.Lock()
        self._checked = self._had_workers = time.monotonic()

    def map(
        self, work: Callable[..., Result], batches: Iterable[tuple[Any, ...]]
    ) -> Iterator[Result]:
        pending = deque[distributed.Future]()
        with self._pausing():
            for batch in batches:
                pending.append(self._submit(work, *batch))
                if len(pending) > 2 * self.slots:
                    yield self._result(pending.popleft())
            while pending:
                yield self._result(pending.popleft())

    def play(self, cell: Cell, run: Batch, caller: Caller, on_round: Callable[[], None]) -> Played:
        serving = self._broker.serving(int(run.run[0]), cell, caller, on_round)
        with self._room, self._pausing(caller), serving as served:
            task = self._submit(remote.play, cell, run, self._broker.name, self._concurrency)
            outcome: tuple[Played, int, set[str]] = self._result(task, served.may_be_dropped)
        played, invalid, warnings = outcome
        caller.count("invalid", invalid)
        caller.warnings |= warnings
        return played

    def close(self) -> None:
        self._broker.close()
        with suppress(Exception):
            self._client.close(timeout=CONNECT_SECONDS)

    def _submit(self, work: Callable[..., Any], shared: Any, *more: Any) -> distributed.Future:
        with self._packing:
            packed = _with_own_code(shared)
        return self._client.submit(remote.perform, work, __version__, packed, *more, pure=False)

    def _result(
        self, task: distributed.Future, droppable: Callable[[], bool] = lambda: False
    ) -> Any:
        ended = threading.Event()
        task.add_done_callback(lambda _: ended.set())
        while not ended.wait(_WAKE_SECONDS):
            if droppable() and not ended.wait(1) and droppable():
                raise Paused("The study has stopped.")
            if self._broker.failure:
                raise OSError(self._broker.failure)
            if self._client.status != "running":
                raise OSError("the connection is closed")
            self._check_workers()
        return task.result()

    def _check_workers(self) -> None:
        if (now := time.monotonic()) - self._checked > 1:
            self._checked = now
            self._had_workers = now if self._client.nthreads() else self._had_workers
            if now - self._had_workers > WORKER_SECONDS:
                raise OSError(f"it has had no worker for {WORKER_SECONDS} s")

    @contextmanager
    def _pausing(self, caller: Caller | None = None) -> Iterator[None]:
        try:
            yield
        except (Paused, OSError, CancelledError, RuntimeError, distributed.KilledWorker) as error:
            why = str(error).rstrip(".")
            if isinstance(error, distributed.KilledWorker):
                why = "workers died of the same task again and again, perhaps for lack of memory"
            pause = Paused(f"The cluster at {self._address} cannot go on: {why}.")
            if caller:
                caller.limiter.stop(pause)
            raise pause from None


async def _greet(address: str) -> None:
    """Dask's client waits for ever on a port that accepts the connection and then says nothing."""
    security = distributed.Security().get_connection_args("client")
    connecting = distributed.comm.connect(address, CONNECT_SECONDS, **security)
    await (await asyncio.wait_for(connecting, CONNECT_SECONDS + 1)).close()


def _with_own_code(shared: Any) -> bytes:
    """Workers share no disk, so modules from beside the study travel with it."""
    modules = plugins.own_modules()
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        return bytes(cloudpickle.dumps(shared))
    except Exception as error:
        raise InputError(f"--cluster: your code cannot be sent: {error}.") from None
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)
