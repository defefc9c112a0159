"""How much of this machine, or of a cluster, a command may use."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from typing import TYPE_CHECKING

from swarmscope.api.arguments import whole_numbers
from swarmscope.errors import InputError
from swarmscope.io.spread import HERE, Spread

if TYPE_CHECKING:
    from swarmscope.study.execution.workers.local import Workers


@dataclass(frozen=True)
class Resources:
    concurrency: int = 8
    jobs: int = 1
    batch_size: int | None = None
    progress: bool = True
    cluster: str | None = None

    def __post_init__(self) -> None:
        whole_numbers(1, 4096, concurrency=self.concurrency, jobs=self.jobs)
        whole_numbers(1, 1_000_000, batch_size=self.batch_size)
        if self.cluster is not None and (not isinstance(self.cluster, str) or not self.cluster):
            raise InputError("--cluster takes a scheduler's address, such as tcp://head:8786.")
        if self.cluster and self.jobs > 1:
            raise InputError("--cluster and --jobs both say where the work is done. Give one.")

    def workers(self) -> "Workers":
        from swarmscope.study.execution.workers.local import Workers

        if not self.cluster:
            return Workers(self.jobs)
        if not find_spec("distributed"):
            raise InputError("--cluster needs Dask: pip install 'swarmscope[cluster]'.")
        from swarmscope.study.execution.workers.cluster import Cluster

        return Cluster(self.cluster, self.concurrency)

    @contextmanager
    def spreading(self) -> Iterator[Spread]:
        """For work that needs no model. In one process, it loads nothing that plays a study."""
        if self.jobs == 1 and not self.cluster:
            yield HERE
            return
        with closing(self.workers()) as workers:
            yield workers.map
