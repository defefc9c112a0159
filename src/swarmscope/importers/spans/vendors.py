"""What Langfuse, LangSmith, MLflow, Phoenix and Monocle keep outside OpenTelemetry's attributes.

It is added to the attributes, under names that start with "vendor.".
"""

from collections.abc import Iterable, Sequence
from typing import Any

from swarmscope.importers.spans.attributes import Fields, dotted, mapping, names_of, objects
from swarmscope.io.json import embedded, field, first_of

_LANGFUSE = "langfuse.observation."
_METADATA = (
    "traceloop.association.properties.",
    "ioa_observe.association.properties.",
    "langfuse.trace.metadata.",
    "langfuse.observation.metadata.",
    "langsmith.metadata.",
    "ai.telemetry.metadata.",
    "metadata.",
)
_ANY_METADATA = ("metadata", *_METADATA)
_OF_VENDORS = ("mlflow.", "langfuse.", "langsmith.span.", "otel.", "entity", "error")
_OF_MONOCLE = ("metadata", "data.input", "data.output")
_TYPES = ("mlflow.spanType", f"{_LANGFUSE}type", "langsmith.span.kind")
_COSTS = ("totalCost", "calculatedTotalCost", "total_cost")
_COUNTS = ["prompt_tokens", "promptTokens", "input_tokens", "inputUsage", "total_tokens"]
_COUNTS += ["completion_tokens", "completionTokens", "output_tokens", "outputUsage"]
_COUNTS += ["prompt_token_details", "completion_token_details"]


def in_usual_names(record: Fields) -> Fields:
    """A row of the Collector's ClickHouse table, or a run from LangSmith's CLI. Others pass."""
    if "SpanId" in record and "SpanName" in record:
        return _of_clickhouse(record)
    if "id" not in record and {"run_id", "run_type", "parent_run_id"} <= record.keys():
        own = {"id": record["run_id"], "metadata": record.get("custom_metadata")}
        return own | mapping(record.get("token_usage")) | mapping(record.get("costs")) | record
    return record


def _of_clickhouse(row: Fields) -> Fields:
    def column(table: str, name: str) -> list[Any]:
        flat = first_of(row, f"{table}.{name}", f"{table}{name}")
        return list(embedded(flat) or [one.get(name) for one in objects(row.get(table))])

    events = zip(column("Events", "Name"), column("Events", "Attributes"), strict=False)
    return {
        "trace_id": row.get("TraceId"),
        "span_id": row["SpanId"],
        "parent_span_id": row.get("ParentSpanId"),
        "name": row["SpanName"],
        "start_time": row.get("Timestamp"),
        "duration": int(row.get("Duration") or 0) // 1000,
        "status": row.get("StatusCode"),
        "attributes": _pairs(row.get("SpanAttributes")),
        "resource": {"attributes": _pairs(row.get("ResourceAttributes"))},
        "scope": {"name": row.get("ScopeName")},
        "events": [{"name": name, "attributes": _pairs(stated)} for name, stated in events],
        "links": [{"trace_id": trace} for trace in column("Links", "TraceId")],
    }


def attributes(record: Fields, events: Iterable[tuple[str, Fields]], inherited: Fields) -> Fields:
    found = _stated(record)
    vendor = {
        "type": first_of(record, "run_type", "type", "span_type") or first_of(found, *_TYPES),
        "model": first_of(record, "model", "provided_model_name", "providedModelName")
        or first_of(found, f"{_LANGFUSE}model.name", f"{_LANGFUSE}model"),
        "buckets": _pairs(first_of(record, "usageDetails", "usage_details"))
        or embedded(found.get(f"{_LANGFUSE}usage_details")),
        "usage": first_of(record, "usage")
        or found.get("mlflow.chat.tokenUsage")
        or {key: embedded(record[key]) for key in _COUNTS if record.get(key)},
        "cost": first_of(record, *_COSTS)
        or _total(first_of(record, "costDetails", "cost_details"))
        or _total(found.get(f"{_LANGFUSE}cost_details"))
        or field(found, "mlflow.llm.cost", "total_cost"),
        "input": first_of(record, "input", "inputs")
        or first_of(found, "mlflow.spanInputs", f"{_LANGFUSE}input", "langfuse.trace.input"),
        "output": first_of(record, "output", "outputs")
        or first_of(found, "mlflow.spanOutputs", f"{_LANGFUSE}output", "langfuse.trace.output"),
        "session": _session(record) or inherited.get("session"),
        "scope": field(record, "scope", "name")
        or field(found, "metadata", "scope", "name")
        or first_of(found, "otel.scope.name", "otel.library.name")
        or inherited.get("scope"),
        "failed": _failed(record, found),
        "scores": _scores(record),
    }
    for name, stated in events:
        # Monocle.
        if name == "metadata":
            vendor["usage"] = stated
        elif name in ("data.input", "data.output"):
            vendor[name[5:]] = first_of(stated, "input", "query", "response", "output")
    return found | {f"vendor.{key}": value for key, value in vendor.items() if value}


def add_to_otlp(
    found: Fields, status: Any, events: Sequence[tuple[str, Fields]], scope: Any
) -> bool:
    """Add what `attributes` would, for a record with OTLP's fields alone. False if it has anything
    of a vendor's, and then nothing is added."""
    names = names_of(found)
    if names.starting(_OF_VENDORS) or (events and any(name in _OF_MONOCLE for name, _ in events)):
        return False
    metadata = found["metadata"] = _metadata(found, {}) if names.starting(_ANY_METADATA) else {}
    if scope := (metadata and field(metadata, "scope", "name")) or scope:
        found["vendor.scope"] = scope
    if status and _is_an_error(status):
        found["vendor.failed"] = True
    return True


def ancestors(record: Fields) -> list[str]:
    """The ids from a LangSmith run's root down to the run itself."""
    order = record.get("dotted_order")
    return [step.partition("Z")[2] for step in order.split(".")] if isinstance(order, str) else []


def about_a_trace(record: Fields) -> tuple[str, Fields] | None:
    """The trace that a record describes or scores, and what it says, if it is such a record."""
    keys, trace = record.keys(), first_of(record, "traceId", "trace_id")
    if isinstance(info := record.get("info"), dict) and field(record, "data", "spans"):
        said = mapping(info.get("tags")) | mapping(info.get("trace_metadata"))
        trace = first_of(record["data"]["spans"][0], "trace_id") or info.get("trace_id")
        session, scores = said.get("mlflow.trace.session"), _scores(info)
    elif {"id", "timestamp"} <= keys and {"bookmarked", "htmlPath"} & keys:
        said = mapping(record.get("metadata"))
        said |= {key: record.get(key) for key in ("release", "version", "userId", "user_id")}
        trace, session, scores = record["id"], _session(record), _scores(record)
    elif {"name", "value"} <= keys and {"dataType", "data_type"} & keys:
        said, session, scores = {}, None, _scores({"scores": [record]})
    elif {"key", "score", "run_id"} <= keys and {"feedback_source", "trace_id"} & keys:
        said, session, scores = {}, None, _scores({"scores": [record]})
        trace = trace or record["run_id"]
    else:
        return None
    given = {"metadata": said, "vendor.session": session, "vendor.scores": scores}
    given |= {f"vendor.{key}": record.get(key) for key in ("input", "output")}
    return str(trace or ""), given


def _stated(record: Fields) -> Fields:
    """OpenTelemetry's attributes, with all that a user attached to the span under "metadata"."""
    # Jaeger and Zipkin keep attributes as tags. Langfuse's tags are only words.
    tagged = "spanID" in record or isinstance(record.get("tags"), dict)
    found = mapping(record.get("attributes") or (record.get("tags") if tagged else None))
    if "span_kind" in record:
        # Phoenix nests attributes at the dots in their names.
        found = {"openinference.span.kind": record["span_kind"]} | found | dict(dotted(found))
    if "mlflow.spanType" in found:
        found = {key: embedded(value) for key, value in found.items()}
    # Phoenix flattens attributes into columns, and Langfuse keeps them in its metadata.
    columns = names_of(record).starting("attributes.")
    found |= {key[11:]: record[key] for key in columns if record[key] is not None}
    metadata = _pairs(record.get("metadata") or field(record, "extra", "metadata"))
    found |= mapping(metadata.get("attributes"))
    metadata = _metadata(found, metadata)
    entities = found["entity"] if isinstance(found.get("entity"), list) else []
    for number, entity in enumerate(entities, 1):
        found |= {f"entity.{number}.{key}": value for key, value in entity.items()}
    return found | {"metadata": metadata}


def _metadata(found: Fields, beside: Fields) -> Fields:
    """What the attributes hold as metadata, with that which is `beside` them."""
    metadata = mapping(first_of(found, "metadata", f"{_LANGFUSE}metadata")) | beside
    for key in names_of(found).starting(_METADATA):
        prefix = next(prefix for prefix in _METADATA if key.startswith(prefix))
        metadata[key.removeprefix(prefix)] = embedded(found[key])
    return metadata


def _pairs(value: Any) -> Fields:
    """An object. Parquet's maps may come as lists of pairs."""
    if isinstance(value, list) and all(isinstance(one, list) and len(one) == 2 for one in value):
        return dict(value)
    return mapping(value)


def _total(costs: Any) -> Any:
    parts = _pairs(costs)
    return parts.get("total") or sum(one for one in parts.values() if isinstance(one, int | float))


def _session(record: Fields) -> Any:
    """LangSmith's `session_id` is the project, and not a conversation."""
    is_langsmith = "run_type" in record or "dotted_order" in record
    return None if is_langsmith else first_of(record, "sessionId", "session_id")


def _failed(record: Fields, found: Fields) -> bool:
    codes = (
        record.get("status"),
        first_of(record, "status_code", "statusCode", "level"),
        first_of(found, "otel.status_code", f"{_LANGFUSE}level"),
    )
    stated = any(map(_is_an_error, codes))
    return stated or bool(record.get("error")) or found.get("error") in (True, "true")


def _is_an_error(status: Any) -> bool:
    code = first_of(status, "code", "status_code") if isinstance(status, dict) else status
    return bool(code) and (code == 2 or str(code).upper().endswith("ERROR"))


def _scores(record: Fields) -> list[tuple[str, Any]]:
    """Langfuse's scores, MLflow's assessments, Phoenix's annotations and LangSmith's feedback."""
    listed = objects(first_of(record, "scores", "assessments", "annotations", "feedbacks"))
    found = [
        (first_of(one, "name", "assessment_name", "key"), _score(one))
        for one in listed
        if one.get("valid") is not False
    ]
    for name, summary in mapping(record.get("feedback_stats")).items():
        found.append((name, field(summary, "avg")))
    return [(str(name), value) for name, value in found if name and value is not None]


def _score(one: Fields) -> Any:
    if first_of(one, "dataType", "data_type") == "CATEGORICAL":
        return first_of(one, "stringValue", "string_value", "value")
    return first_of(first_of(one, "feedback", "result") or one, "score", "value", "label")
