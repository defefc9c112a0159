"""Reading spans from the many JSON layouts in which tracing tools export them."""

import base64
import binascii
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from swarmscope.io.json import embedded, field, first_of

_BATCHES = ("resourceSpans", "resource_spans", "batches")
_SCOPES = ("scopeSpans", "scope_spans", "instrumentationLibrarySpans")
_WRAPPERS = ("spans", "observations", "runs", "traces", "data", "result", "trace")
_IDS = ("span_id", "spanId", "spanID", "context.span_id")
_TRACE_IDS = ("trace_id", "traceId", "traceID")
_PARENT_IDS = ("parent_span_id", "parentSpanId", "parentSpanID", "parent_id", "parentId")
_VENDOR_PARENT_IDS = ("parentObservationId", "parent_observation_id", "parent_run_id")
_STARTS = ("startTimeUnixNano", "start_time_unix_nano", "startTime", "start_time", "timestamp")
_ENDS = ("endTimeUnixNano", "end_time_unix_nano", "endTime", "end_time")
_READ = ("input_tokens", "prompt_tokens", "promptTokens")
_WRITTEN = ("output_tokens", "completion_tokens", "completionTokens")
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)

Fields = dict[str, Any]


class RawSpan(NamedTuple):
    """Ids are in hex, and times in nanoseconds. `links` holds the traces that it links to."""

    trace: str
    id: str
    parent: str
    name: str
    start: int
    end: int
    attributes: Fields
    links: tuple[str, ...] = ()


def has_spans(document: Any) -> bool:
    return first_of(document, *_BATCHES) is not None or any(_records(document, {}))


def spans_in(document: Any) -> Iterator[RawSpan]:
    for record, inherited in _records(document, {}):
        context, parent = first_of(record, "context", "_spanContext"), record.get("parent")
        references = record.get("references") or []
        above = (
            first_of(record, *_PARENT_IDS, *_VENDOR_PARENT_IDS)
            or first_of(parent, "span_id")
            or first_of(record.get("parentSpanContext"), "spanId")
            or next((r.get("spanID") for r in references), None)
        )
        own = first_of(record, *_IDS) or first_of(context, "span_id", "spanId") or record.get("id")
        trace = first_of(record, *_TRACE_IDS, "context.trace_id") or first_of(context, *_TRACE_IDS)
        start, end = nanoseconds(first_of(record, *_STARTS)), nanoseconds(first_of(record, *_ENDS))
        links = [*(record.get("links") or []), *references]
        linked = (first_of(link.get("context") or link, *_TRACE_IDS) for link in links)
        yield RawSpan(
            trace=identifier(trace or inherited.get("trace"), 32),
            id=identifier(own, 16),
            parent=identifier(above or inherited.get("parent"), 16),
            name=str(first_of(record, "name", "operationName", "span_name") or ""),
            start=start,
            end=end or start + 1000 * int(record.get("duration") or 0),
            attributes={"session.id": inherited.get("session")} | _attributes(record),
            links=tuple(identifier(one, 32) for one in linked if one),
        )


def identifier(value: Any, digits: int) -> str:
    """An id as hex digits, from hex, base64 or an integer. Zero gives "", and others are kept."""
    text = f"{value:x}" if isinstance(value, int) else str(value or "")
    if text.endswith("=") and len(text) == 4 * -(-digits // 6):
        with suppress(binascii.Error):
            text = base64.b64decode(text.replace("-", "+").replace("_", "/")).hex()
    if bare := re.fullmatch(r"(?:0[xX])?([0-9a-fA-F]*)", text):
        return bare[1].lower().zfill(digits) if bare[1].strip("0") else ""
    return text


def nanoseconds(value: Any) -> int:
    """A time since 1970, from ISO text (UTC by default) or a number whose size tells its unit."""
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


def _records(value: Any, inherited: Fields) -> Iterator[tuple[Fields, Fields]]:
    """Each span's record, with the trace, parent and session given by the objects around it."""
    if isinstance(value, list):
        for item in value:
            yield from _records(item, inherited)
    elif not isinstance(value, dict):
        return
    elif _is_a_span(value):
        yield value, inherited
        trace = value.get("trace_id") or inherited.get("trace") or value.get("id")
        above = {"parent": value.get("id"), "trace": trace}
        yield from _records(value.get("child_runs"), inherited | above)
    else:
        session = first_of(value, "sessionId") or field(value, "trace", "sessionId")
        session = session or field(value, "info", "trace_metadata", "mlflow.trace.session")
        given = {"session": session, "trace": first_of(value, "trace_id", "traceID")}
        inherited = inherited | {key: known for key, known in given.items() if known}
        for key in (*_BATCHES, *_SCOPES, *_WRAPPERS):
            # Langfuse's download has each observation twice, and the inner copy says less.
            if key != "trace" or not value.get("observations"):
                yield from _records(value.get(key), inherited)


def _is_a_span(record: Fields) -> bool:
    if not record.keys() & {"name", "operationName", "span_name"}:
        return False
    timed = record.keys() & {"startTime", "start_time", "timestamp"}
    traced = timed and record.keys() & {"traceId", "trace_id"}
    return bool(
        first_of(record, *_IDS)
        or field(record, "context", "span_id")
        or field(record, "_spanContext", "spanId")
        or ("id" in record and (traced or "run_type" in record))
    )


def _attributes(record: Fields) -> Fields:
    """OpenTelemetry's attributes. What a vendor keeps in fields of its own goes under "vendor."."""
    # Jaeger and Zipkin keep attributes as tags. Langfuse's tags are only words.
    tagged = "spanID" in record or isinstance(record.get("tags"), dict)
    found = _mapping(record.get("attributes") or (record.get("tags") if tagged else None))
    if "span_kind" in record:
        found = {"openinference.span.kind": record["span_kind"]} | found | dict(_dotted(found))
    if "mlflow.spanType" in found:
        found = {key: embedded(value) for key, value in found.items()}
    # Phoenix flattens attributes into columns, and Langfuse keeps them in its metadata.
    found |= {key[11:]: value for key, value in record.items() if key.startswith("attributes.")}
    metadata = embedded(record.get("metadata")) or field(record, "extra", "metadata")
    found |= _mapping(field(metadata, "attributes")) | ({"metadata": metadata} if metadata else {})
    entities = found["entity"] if isinstance(found.get("entity"), list) else []
    for number, entity in enumerate(entities, 1):
        found |= {f"entity.{number}.{key}": value for key, value in entity.items()}
    for event in record.get("events") or []:
        if event.get("name") in ("metadata", "data.output"):
            stated = _mapping(event.get("attributes"))
            found |= {f"vendor.{key}": value for key, value in stated.items()}
    usage = first_of(record, "usageDetails", "usage") or found.get("mlflow.chat.tokenUsage")
    # On the record itself, "input" and "output" are texts rather than token counts.
    read, written = ((*_READ, "input"), (*_WRITTEN, "output")) if usage else (_READ, _WRITTEN)
    vendor = {
        "type": first_of(record, "run_type", "type") or found.get("mlflow.spanType"),
        "model": first_of(record, "model"),
        "prompt_tokens": first_of(usage or record, *read),
        "completion_tokens": first_of(usage or record, *written),
        "cost": first_of(record, "totalCost", "calculatedTotalCost", "total_cost")
        or field(found, "mlflow.llm.cost", "total_cost"),
        "input": first_of(record, "input", "inputs") or found.get("mlflow.spanInputs"),
        "session": first_of(record, "sessionId"),
    }
    return found | {f"vendor.{key}": value for key, value in vendor.items() if value}


def _dotted(attributes: Fields, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Phoenix nests attributes at the dots in their names."""
    for key, value in attributes.items():
        if isinstance(value, dict):
            yield from _dotted(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def _mapping(attributes: Any) -> Fields:
    """From an object, or from a list of keys and values that may be wrapped by type."""
    if not isinstance(attributes := embedded(attributes), list):
        return dict(attributes) if isinstance(attributes, dict) else {}
    values = ((one["key"], one.get("value")) for one in attributes)
    return {key: next(iter(v.values()), None) if isinstance(v, dict) else v for key, v in values}
