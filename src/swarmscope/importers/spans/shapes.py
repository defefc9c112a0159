"""Reading spans from the many JSON layouts in which tracing tools export them."""

import base64
import binascii
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any, Literal

import msgspec

from swarmscope.importers.spans import vendors
from swarmscope.importers.spans.attributes import Fields, decoded, mapping, objects
from swarmscope.io.json import field, first_of

_BATCHES = ("resourceSpans", "resource_spans", "resourceLogs", "resource_logs")
_METRICS = ("resourceMetrics", "resource_metrics")
_SCOPES = ("scopeSpans", "scope_spans", "instrumentationLibrarySpans", "scopeLogs", "scope_logs")
_LOGS = ("logRecords", "log_records")
_HALVES = ("post", "patch")
_WRAPPERS = [*_BATCHES, *_SCOPES, *_LOGS, *_HALVES, "batches", "spans", "observations", "runs"]
_WRAPPERS += ["traces", "data", "result", "trace"]
_IDS = ("span_id", "spanId", "spanID", "context.span_id")
_TRACE_IDS = ("trace_id", "traceId", "traceID")
_PARENT_IDS = ("parent_span_id", "parentSpanId", "parentSpanID", "parent_id", "parentId")
_VENDOR_PARENT_IDS = ("parentObservationId", "parent_observation_id", "parent_run_id")
_STARTS = ("startTimeUnixNano", "start_time_unix_nano", "startTime", "start_time", "start_time_ns")
_ENDS = ("endTimeUnixNano", "end_time_unix_nano", "endTime", "end_time", "end_time_ns")
_MOMENTS = ("timestamp", "timeUnixNano", "time_unix_nano", "observedTimeUnixNano")
_NAMES = ("name", "operationName", "span_name")
_RUN_TYPES = ("chain", "llm", "tool", "retriever", "embedding", "prompt", "parser")
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)

Form = Literal["span", "post", "patch", "note"]
"""LangSmith sends a run as a `post` when it starts and a `patch` when it ends. A `note` is no
span, but may say something of one or of a trace: a log record, a score or a trace's own record."""


class RawSpan(msgspec.Struct, gc=False):
    """Ids are in hex, and times in nanoseconds. `links` holds the traces that it links to.

    `around` has the other places where a user may have put a value: the record itself, its
    resource and its trace.
    """

    trace: str
    id: str
    parent: str
    name: str
    start: int
    end: int
    attributes: Fields
    links: tuple[str, ...] = ()
    events: tuple[tuple[str, Fields], ...] = ()
    around: tuple[Fields, ...] = ()
    form: Form = "span"


def has_spans(document: Any) -> bool:
    """Whether this is from an export of spans. The Collector's logs and metrics come with them."""
    return isinstance(first_of(document, *_BATCHES), list) or any(_records(document, {}))


def spans_in(document: Any) -> Iterator[RawSpan]:
    for form, record, inherited in _records(document, {}):
        yield _note(record, inherited) if form == "note" else raw_span(form, record, inherited)


def identifier(value: Any, digits: int) -> str:
    """An id as hex digits, from hex, base64 or an integer. Zero gives "", and others are kept."""
    if (
        isinstance(value, str)
        and len(value) == digits
        and value == value.lower()
        and value[1] != "x"
    ):
        return value if value.strip("0") else ""
    text = f"{value:x}" if isinstance(value, int) else str(value or "")
    if text.endswith("=") and len(text) == 4 * -(-digits // 6):
        with suppress(binascii.Error):
            text = base64.b64decode(text.replace("-", "+").replace("_", "/")).hex()
    if bare := re.fullmatch(r"(?:0[xX])?([0-9a-fA-F]*)", text):
        return bare[1].lower().zfill(digits) if bare[1].strip("0") else ""
    return text


def nanoseconds(value: Any) -> int:
    """A time since 1970, from ISO text (UTC by default) or a number whose size tells its unit."""
    if isinstance(value, str) and value.isdecimal() and (whole := int(value)) >= 10**17:
        return whole
    if isinstance(value, datetime):
        value = value.isoformat()
    if isinstance(value, list):
        return int(value[0]) * 10**9 + int(value[1])
    if isinstance(value, str) and not re.fullmatch(r"[0-9.]*", value):
        moment = datetime.fromisoformat(value)
        elapsed = moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH
        return elapsed // timedelta(microseconds=1) * 1000
    number = float(value) if isinstance(value, str) and "." in value else value or 0
    number = number if isinstance(number, float) else int(number)
    scale = next((10**9 // unit for unit in (1, 10**3, 10**6) if number < 10**11 * unit), 1)
    return int(number * scale)


def raw_span(form: Form, record: Fields, inherited: Fields) -> RawSpan:
    context, parent = first_of(record, "context", "_spanContext"), record.get("parent")
    references = record.get("references") or []
    ancestors = vendors.ancestors(record)
    above = (
        first_of(record, *_PARENT_IDS, *_VENDOR_PARENT_IDS)
        or first_of(parent, "span_id")
        or first_of(record.get("parentSpanContext"), "spanId")
        or next((r.get("spanID") for r in references), None)
    )
    own = first_of(record, *_IDS) or first_of(context, "span_id", "spanId") or record.get("id")
    trace = first_of(record, *_TRACE_IDS, "context.trace_id") or first_of(context, *_TRACE_IDS)
    start = nanoseconds(first_of(record, *_STARTS, "timestamp"))
    end = nanoseconds(first_of(record, *_ENDS))
    links = [*objects(record.get("links")), *references]
    linked = (first_of(link.get("context") or link, *_TRACE_IDS) for link in links)
    events = tuple(map(event_of, objects(first_of(record, "events", "logs", "span_events"))))
    resource = mapping(field(record, "resource", "attributes")) or inherited.get("resource", {})
    attributes = vendors.attributes(record, events, inherited)
    return RawSpan(
        trace=identifier(trace or inherited.get("trace") or next(iter(ancestors), None), 32),
        id=identifier(own, 16),
        parent=identifier(above or inherited.get("parent") or (ancestors[-2:-1] or [""])[0], 16),
        name=str(first_of(record, *_NAMES) or ""),
        start=start,
        end=end or start + 1000 * int(record.get("duration") or 0),
        attributes=attributes,
        links=tuple(identifier(one, 32) for one in linked if one),
        events=events,
        around=(resource, mapping(field(attributes, "metadata", "resourceAttributes")), record),
        form=form,
    )


def _note(record: Fields, inherited: Fields) -> RawSpan:
    trace, attributes = vendors.about_a_trace(record) or (None, {})
    return RawSpan(
        trace=identifier(trace or first_of(record, *_TRACE_IDS), 32),
        id=identifier(first_of(record, *_IDS), 16),
        parent="",
        name="",
        start=(moment := nanoseconds(first_of(record, *_MOMENTS))),
        end=moment,
        attributes={"metadata": {}} | attributes,
        events=() if attributes else (event_of(record),),
        around=(inherited.get("resource", {}), record),
        form="note",
    )


def event_of(event: Fields) -> tuple[str, Fields]:
    """A span's event or a log record. Jaeger keeps an event's name among its fields."""
    stated = mapping(event.get("attributes") or event.get("fields"))
    name = first_of(event, "name", "eventName", "event_name") or first_of(
        stated, "event.name", "event"
    )
    return str(name), stated | mapping(decoded(event.get("body")))


def _records(value: Any, inherited: Fields) -> Iterator[tuple[Form, Fields, Fields]]:
    """Each record, with the trace, parent, resource and scope given by the objects around it."""
    if isinstance(value, list):
        for item in value:
            yield from _records(item, inherited)
    elif not isinstance(value, dict):
        return
    elif inherited.get("under") in _LOGS or _is_a_log_record(value):
        yield "note", value, inherited
    elif _is_a_span(value := vendors.in_usual_names(value)):
        half = value.get("operation") or inherited.get("under")
        yield half if half in _HALVES else "span", value, inherited
        trace = value.get("trace_id") or inherited.get("trace") or value.get("id")
        above = {"parent": value.get("id"), "trace": trace}
        yield from _records(value.get("child_runs"), inherited | above)
    else:
        if isinstance(first_of(value, *_METRICS), list) or vendors.about_a_trace(value):
            yield "note", value, inherited
        given = {
            "session": first_of(value, "sessionId"),
            "trace": first_of(value, "trace_id", "traceID"),
            "resource": mapping(field(value, "resource", "attributes")),
            "scope": field(value, "scope", "name"),
        }
        inherited = inherited | {key: known for key, known in given.items() if known}
        for key, inner in value.items():
            # Langfuse's download has each observation twice, and the inner copy says less.
            if key == "trace" and value.get("observations") and isinstance(inner, dict):
                inner = inner | {"observations": None}
            # A query's result may wrap each span in a column of any name.
            if key in _WRAPPERS or (isinstance(inner, dict) and _is_wrapped(key, inner)):
                yield from _records(inner, inherited | {"under": key})


def _is_wrapped(key: str, record: Fields) -> bool:
    return "spanId" in record and "traceId" in record and key != "attributes"


def _is_a_log_record(record: Fields) -> bool:
    """A log record of OpenTelemetry's, as an SDK or a cloud service prints it."""
    marks = {"severityNumber", "severity_number", "observedTimeUnixNano", "observed_timestamp"}
    return "body" in record and not marks.isdisjoint(record)


def _is_an_observation(record: Fields) -> bool:
    """Langfuse's exports may leave out the name."""
    return "type" in record and any(key in record for key in _VENDOR_PARENT_IDS[:2])


def _is_a_span(record: Fields) -> bool:
    """Other logs have ids of spans too. A span also has a start, or attributes, or a kind."""
    keys = record.keys()
    if "id" in keys and ("dotted_order" in keys or _is_an_observation(record)):
        return True
    if keys.isdisjoint(_NAMES):
        return False
    started = not keys.isdisjoint(_STARTS)
    if (
        first_of(record, *_IDS)
        or field(record, "context", "span_id")
        or field(record, "_spanContext", "spanId")
    ):
        return started or not keys.isdisjoint(("attributes", "span_kind", "duration"))
    if "id" not in keys or record.get("run_type") in _RUN_TYPES:
        return "id" in keys
    is_zipkin = {"traceId", "timestamp"} <= keys and not keys.isdisjoint(("duration", "tags"))
    return is_zipkin or (started and not keys.isdisjoint(_TRACE_IDS))
