"""The audit's findings and DTI's trigger, inside a running system."""

import logging
import threading
from collections import OrderedDict, deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from swarmscope.analysis.pipeline import analyze
from swarmscope.document.finding import Finding
from swarmscope.errors import InputError
from swarmscope.importers.reading import Reading, read_topology
from swarmscope.importers.rows import Row, checked, frame_of
from swarmscope.importers.spans.conventions import Span
from swarmscope.importers.transcripts.content import text_of
from swarmscope.live.cascades import Cascade
from swarmscope.live.dti import DTI
from swarmscope.log import Manifest
from swarmscope.log.log import joined
from swarmscope.log.manifest import cycles_in
from swarmscope.topics.profiles import AUDIT

_LOG = logging.getLogger("swarmscope")
_FIRST_CHECK, _FAULTS_LOGGED, _RUNS_STEERED = 32, 10, 1_000


class Monitor:
    """An audit of a system while it runs. It takes events as they happen, from any thread.

    Parameters
    ----------
    on_finding : function, optional
        Called with each finding that becomes present, once. It is called from a thread that checks
        each time the events have doubled.
    dti : DTI, optional
        The constants with which each run is followed, so that `due` can ask for a merge.
    expect_hub : str or list of str, optional
        Agents that are hubs by design, such as a supervisor. They are not reported as hubs.
    expect_cycle : str or list of str, optional
        Agents that go round in a cycle by design, such as "writer,critic". That cycle is a loop
        only if its text shows no progress.
    topology : path, NetworkX graph or pairs of names, optional
        The edges that the system was configured with, so that unused ones can be found.
    window : int
        How many of the latest events to keep.

    Attributes
    ----------
    faults : int
        The number of errors that the monitor has caught. The first ten are also logged.

    Notes
    -----
    Once made, a monitor raises nothing, so it cannot stop the system that it watches. Repeated
    checks raise more false alarms than one audit does.

    Examples
    --------
    >>> monitor = swarmscope.Monitor(on_finding=print, expect_hub="lead")
    >>> monitor.record("lead", "coder", text="Fix the parser.", run="ticket-1")
    >>> swarmscope.audit(monitor).report
    """

    def __init__(
        self,
        *,
        on_finding: Callable[[Finding], object] | None = None,
        dti: DTI | None = None,
        expect_hub: str | Sequence[str] = (),
        expect_cycle: str | Sequence[str] = (),
        topology: Any = None,
        window: int = 100_000,
    ) -> None:
        if not isinstance(window, int) or window < 1:
            raise InputError(f"'window' must be a whole number from 1, not {window!r}.")
        self.faults = 0
        self._on_finding, self._dti, self._window = on_finding, dti, window
        self._hubs = [expect_hub] if isinstance(expect_hub, str) else list(expect_hub)
        self._cycles = cycles_in(expect_cycle)
        self._topology = None if topology is None else read_topology(topology)
        self._seen: deque[Row | Span] = deque(maxlen=window)
        self._triggers: OrderedDict[Hashable, DTI] = OrderedDict()
        self._raised: set[str] = set()
        self._count, self._next_check = 0, _FIRST_CHECK
        self._lock, self._checking = threading.RLock(), threading.Lock()

    def record(self, source: object = None, target: object = None, **fields: Any) -> Cascade | None:
        """Take in an event.

        Parameters
        ----------
        source : str, optional
            The agent that acted.
        target : str, optional
            The recipient, if the event is a message.
        **fields
            Any other keys of an importer's events, such as `text`, `kind`, `run`, `id` and
            `parents`.

        Returns
        -------
        Cascade or None
            With `dti`, the cascade of an event with an `id`, if that is now due for a merge.
        """
        with self._contained(), self._lock:
            row = self._row(source, target, fields)
            self._add(row)
            if self._dti and row.id is not None:
                return self._trigger(row.run).observe(row.id, row.kind, row.parents, row.source)
        return None

    def integrated(self, source: object = None, **fields: Any) -> None:
        """Take in the merge of a cascade that was due.

        Parameters
        ----------
        source : str, optional
            The agent that merged it.
        **fields
            As in `record`. Give the merge an `id`, and the cascade's `heads` as its `parents`.
        """
        with self._contained(), self._lock:
            self._add(row := self._row(source, None, fields | {"kind": "merge"}))
            if self._dti:
                self._trigger(row.run).integrated(row.id, row.parents, row.source)

    def due(self, run: Hashable = None) -> list[Cascade]:
        """Return the cascades that are due for a merge now.

        Parameters
        ----------
        run : hashable, optional
            The `run` that was given to `record`, if any was.

        Returns
        -------
        list of Cascade
            It is always empty without `dti`.
        """
        with self._contained(), self._lock:
            return self._triggers[run].due() if run in self._triggers else []
        return []

    def findings(self) -> list[Finding]:
        """Return what `audit` would find in the events so far.

        It takes as long as an audit's analysis, so do not call it for each event.
        """
        with self._contained():
            self._feed(reading := Reading())
            if not self._seen:
                return []
            tables = joined(list(reading.parts([])))
            hubs = [name for name in self._hubs if name in tables.agents["name"]]
            tables.manifest = Manifest(expected_hubs=hubs, expected_cycles=self._cycles)
            found = analyze(tables, AUDIT, None).findings
            self._raise(found)
            return found
        return []

    def span_processor(self) -> Any:
        """Return an OpenTelemetry span processor that feeds this monitor.

        It needs the opentelemetry-sdk package.

        Examples
        --------
        >>> tracer_provider.add_span_processor(monitor.span_processor())
        """
        from swarmscope.live.processor import MonitorProcessor

        return MonitorProcessor(self._take_span)

    def _row(self, source: object, target: object, fields: dict[str, Any]) -> Row:
        parents = fields.get("parents") or ()
        parents = (parents,) if isinstance(parents, str | int) else tuple(parents)
        if isinstance(fields.get("text"), list):
            fields = fields | {"text": text_of(fields["text"])}
        return checked(fields | {"source": source, "target": target, "parents": parents})

    def _take_span(self, read: Callable[[], Iterable[Span]]) -> None:
        with self._contained():
            for span in read():
                self._add(span)

    def _add(self, event: Row | Span) -> None:
        with self._lock:
            self._seen.append(event)
            self._count += 1
            due = self._count >= self._next_check
            if due and self._on_finding and self._checking.acquire(blocking=False):
                self._next_check = self._count + min(self._count, self._window)
                threading.Thread(target=self._check, name="swarmscope-monitor").start()

    def _check(self) -> None:
        try:
            self.findings()
        finally:
            self._checking.release()

    def _feed(self, reading: Reading) -> None:
        with self._lock:
            seen = list(self._seen)
        reading.topology = self._topology if reading.topology is None else reading.topology
        rows = frame_of(one for one in seen if isinstance(one, Row))
        reading.rows.add(rows, "monitor", "monitor")
        reading.traces.add(one for one in seen if isinstance(one, Span))

    def _raise(self, findings: list[Finding]) -> None:
        with self._lock:
            new = [f for f in findings if f.verdict == "present" and f.question not in self._raised]
            self._raised.update(finding.question for finding in new)
        for finding in new if self._on_finding else []:
            with self._contained():
                self._on_finding(finding)  # type: ignore[misc]

    def _trigger(self, run: Hashable) -> DTI:
        assert self._dti
        constants = self._dti.a, self._dti.beta_c, self._dti.delta
        self._triggers[run] = trigger = self._triggers.pop(run, None) or DTI(*constants)
        if len(self._triggers) > _RUNS_STEERED:
            self._triggers.popitem(last=False)
        return trigger

    @contextmanager
    def _contained(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.faults += 1
            if self.faults <= _FAULTS_LOGGED:
                _LOG.warning("The monitor skipped a step: %s: %s", type(error).__name__, error)
