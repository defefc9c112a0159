"""OTLP's own JSON, which most large exports are. It is read straight into its types, and gives
what `shapes.py` would, without looking for every other layout's names."""

from functools import lru_cache
from typing import Annotated, Any

import msgspec

from swarmscope.importers.spans import vendors
from swarmscope.importers.spans.attributes import Fields, decoded, mapping, objects
from swarmscope.importers.spans.shapes import RawSpan, event_of, identifier, raw_span
from swarmscope.io.json import field, parse_value

_Id = Annotated[str, msgspec.Meta(min_length=1)]
_Nanoseconds = Annotated[int, msgspec.Meta(ge=10**17)]


class _OtlpRecord(
    msgspec.Struct, rename="camel", forbid_unknown_fields=True, omit_defaults=True, gc=False
):
    pass


class _OtlpValue(_OtlpRecord):
    string_value: str | None = None
    int_value: Any = None
    double_value: Any = None
    bool_value: Any = None
    array_value: Any = None
    kvlist_value: Any = None


class _OtlpAttribute(_OtlpRecord):
    key: str
    value: _OtlpValue


class _OtlpSpan(_OtlpRecord):
    trace_id: _Id
    span_id: _Id
    name: str
    start_time_unix_nano: _Nanoseconds
    end_time_unix_nano: _Nanoseconds
    parent_span_id: str = ""
    attributes: list[_OtlpAttribute] = msgspec.field(default_factory=list)
    events: Any = None
    links: Any = None
    status: Any = None
    kind: Any = None
    flags: Any = None
    trace_state: Any = None
    dropped_attributes_count: Any = None
    dropped_events_count: Any = None
    dropped_links_count: Any = None


class _OtlpScope(_OtlpRecord):
    spans: list[_OtlpSpan]
    scope: Any = None
    schema_url: Any = None


class _OtlpResource(_OtlpRecord):
    scope_spans: list[_OtlpScope]
    resource: Any = None
    schema_url: Any = None


class OtlpExport(_OtlpRecord):
    resource_spans: list[_OtlpResource]

    def spans(self, whole: bool) -> list[RawSpan]:
        """With `whole`, a span's own fields can be looked up by name too, as `--by` may do."""
        found = []
        for batch in self.resource_spans:
            resource = mapping(field(batch.resource, "attributes"))
            for group in batch.scope_spans:
                scope = field(group.scope, "name")
                found += [_raw(span, resource, scope, whole) for span in group.spans]
        return found


_EXPORT = msgspec.json.Decoder(OtlpExport, strict=False)


def parse_line(line: str) -> Any:
    """An `OtlpExport`, or else the line's JSON value."""
    try:
        return _EXPORT.decode(line)
    except (msgspec.DecodeError, UnicodeError):
        return parse_value(line)


def typed(document: Any) -> Any:
    """An `OtlpExport`, or else the same JSON value."""
    if not (isinstance(document, dict) and "resourceSpans" in document):
        return document
    try:
        return msgspec.convert(document, OtlpExport, strict=False)
    except (msgspec.ValidationError, UnicodeError):
        return document


def _raw(span: _OtlpSpan, resource: Fields, scope: Any, whole: bool) -> RawSpan:
    events = tuple(map(event_of, objects(span.events))) if span.events else ()
    found: Fields = {
        one.key: one.value.string_value or _plain(one.value) for one in span.attributes
    }
    if span.links or not vendors.add_to_otlp(found, span.status, events, scope):
        return raw_span("span", msgspec.to_builtins(span), {"resource": resource, "scope": scope})
    more = found["metadata"] and mapping(found["metadata"].get("resourceAttributes"))
    return RawSpan(
        trace=_trace_id(span.trace_id),
        id=identifier(span.span_id, 16),
        parent=span.parent_span_id and identifier(span.parent_span_id, 16),
        name=span.name,
        start=span.start_time_unix_nano,
        end=span.end_time_unix_nano,
        attributes=found,
        events=events,
        around=(resource, more, msgspec.to_builtins(span) if whole else {}),
    )


@lru_cache(maxsize=256)
def _trace_id(logged: str) -> str:
    return identifier(logged, 32)


def _plain(value: _OtlpValue) -> Any:
    return decoded(msgspec.to_builtins(value)) if value.int_value is None else value.int_value
