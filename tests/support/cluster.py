"""A real Dask scheduler and workers, each a process on loopback with a folder of its own."""

import os
import subprocess
import sys
import tempfile
from urllib.parse import urlsplit

import distributed

from tests.support.provider import closed_url

LOOPBACK = ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard"]


class DaskCluster:
    def __init__(self, workers=2):
        self.address, self._count = f"tcp://127.0.0.1:{urlsplit(closed_url()).port}", workers
        self._folder, self.workers = tempfile.TemporaryDirectory(), []

    def __enter__(self):
        self.scheduler = self._start("scheduler", "--port", self.address.rpartition(":")[2])
        try:
            for _ in range(self._count):
                self.workers.append(
                    self._start("worker", self.address, "--nthreads", "1", "--no-nanny")
                )
            with distributed.Client(self.address, timeout=120, set_as_default=False) as client:
                if self._count:
                    client.wait_for_workers(self._count, timeout=120)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        for process in [*self.workers, self.scheduler]:
            process.kill()
            process.wait()
        self._folder.cleanup()

    def _start(self, *arguments):
        return subprocess.Popen(
            [sys.executable, "-m", "dask", *arguments, *LOOPBACK],
            cwd=tempfile.mkdtemp(dir=self._folder.name),
            env={name: value for name, value in os.environ.items() if name != "PYTHONPATH"},
            stderr=subprocess.DEVNULL,
        )
