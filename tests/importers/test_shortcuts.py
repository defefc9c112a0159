"""The quick ways of reading the usual records give what the general ways give."""

import json
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from swarmscope.importers.spans import messages, otlp, parts, shapes, usage
from swarmscope.importers.spans.attributes import names_of, nested
from swarmscope.importers.spans.conventions import interpret
from swarmscope.importers.spans.tree import Tree
from swarmscope.importers.transcripts import messages as chats
from swarmscope.io.faults import Faults
from swarmscope.prices import list_price, list_prices


def some_of(**fields):
    return st.fixed_dictionaries({}, optional={k: st.sampled_from(v) for k, v in fields.items()})


ATTRIBUTES = some_of(
    **{
        "gen_ai.operation.name": ["chat", "invoke_agent", "execute_tool", "create_agent"],
        "gen_ai.agent.name": ["coder"],
        "gen_ai.transfer.mode": ["return_to_caller"],
        "gen_ai.handoff.from_agent": ["lead"],
        "openinference.span.kind": ["AGENT", "LLM"],
        "graph.node.id": ["critic"],
        "agno.team": ["a"],
        "agent_name": ["pilot"],
        "llm.model_name": ["m"],
        "metadata": ['{"scope": {"name": "s"}, "resourceAttributes": {"a": 1}}'],
        "langsmith.metadata.tier": ["gold"],
        "langfuse.observation.type": ["generation"],
        "otel.status_code": ["ERROR"],
        "error": ["true"],
    }
)
OTLP = some_of(
    parentSpanId=["", "00000000000000aB", "AAAAAAAAAKs="],
    status=[{}, {"code": 2}, {"code": "STATUS_CODE_OK"}],
    events=[[], [{"name": "data.input", "attributes": [{"key": "input", "value": "hi"}]}]],
    links=[[], [{"traceId": "ab"}]],
    endTimeUnixNano=[1750000002000000000],
    name=["", "pilot run", "handoff to critic", "invoke_agent critic"],
)
VALUES = [{}, {"stringValue": ""}, {"intValue": "7"}, {"intValue": 0}, {"boolValue": False}]
VALUES += [{"doubleValue": 0.0}, {"arrayValue": {"values": [{"stringValue": "a"}]}}]
RESOURCE = {"attributes": [{"key": "a", "value": {"intValue": "1"}}]}


def export(record, **around):
    scope = {"spans": [record], "scope": around.get("scope")}
    return {"resourceSpans": [{"scopeSpans": [scope], "resource": around.get("resource")}]}


SPAN = {"traceId": "0a" * 16, "spanId": "0b" * 8, "name": "x"}
SPAN |= {"startTimeUnixNano": "1750000000000000000", "endTimeUnixNano": "1750000001000000000"}


@pytest.mark.parametrize(
    "odd", [{"endTimeUnixNano": "0"}, {"startTimeUnixNano": 1750000000}, {"spanId": ""}, {"a": 1}]
)
def test_an_unusual_otlp_span_is_left_to_the_general_reader(odd):
    document = export(SPAN | odd)
    assert otlp.typed(document) == otlp.parse_line(json.dumps(document)) == document


@settings(max_examples=300)
@given(
    OTLP, ATTRIBUTES, st.sampled_from(VALUES), some_of(scope=[{"name": "lib"}], resource=[RESOURCE])
)
def test_an_otlp_span_is_read_as_any_other(fields, attributes, value, around):
    pairs = [{"key": key, "value": {"stringValue": text}} for key, text in attributes.items()]
    pairs.append({"key": "other", "value": value})
    document = export(SPAN | {"attributes": pairs} | fields, **around)
    typed = otlp.typed(document)
    assert typed == otlp.parse_line(json.dumps(document))
    (raw,), (expected,) = typed.spans(whole=True), shapes.spans_in(document)
    assert repr(raw.attributes.get("other")) == repr(expected.attributes.get("other"))
    assert replace(raw, around=raw.around[:2]) == replace(expected, around=expected.around[:2])
    assert raw.around[2].get("status") == expected.around[2].get("status")
    for span in (raw, replace(raw, attributes=attributes | {"metadata": {}})):
        names = names_of(span.attributes)
        assert parts.part_of(span, names) == parts._part(span, names)


def raw_span(attributes):
    (raw,) = shapes.spans_in(export(SPAN))
    return replace(raw, attributes=attributes | {"metadata": {}})


COUNTS = [5, 5, 7, 7, "5", 0, -1, 2.5, "many", None]
TOKENS = st.fixed_dictionaries(
    dict.fromkeys(["input_tokens", "output_tokens"], st.sampled_from(COUNTS)),
    optional={"total_tokens": st.sampled_from([10, 12, 14, *COUNTS])},
)
EXTRAS = [{}, {}, {"prompt_tokens": 9}, {"cache_read.input_tokens": 3}, {"cost": 0.5}]


@settings(max_examples=400)
@given(TOKENS, st.sampled_from(EXTRAS), st.booleans())
def test_two_plain_counts_of_tokens_are_read_as_any_others(tokens, extra, is_a_call):
    raw = raw_span({f"gen_ai.usage.{key}": value for key, value in (tokens | extra).items()})
    found = usage.usage_of(raw, names_of(raw.attributes), is_a_call)
    with patch.object(usage, "_only_sides", return_value=None):
        assert found == usage.usage_of(raw, names_of(raw.attributes), is_a_call)


@settings(max_examples=300)
@given(st.integers(0, 2**32), st.integers(1, 8), st.sampled_from([0, 0, 0.1, 0.5]))
def test_spans_whose_clocks_agree_are_ordered_as_any_others(seed, size, skew):
    rng, plain = np.random.default_rng(seed), interpret(raw_span({}))
    spans = [replace(plain, id="0", start=1000, end=2000)]
    for at in range(1, size):
        outer = spans[rng.integers(at)]
        slack = int(skew * (outer.end - outer.start))
        start, end = sorted(rng.integers(outer.start - slack, outer.end + slack + 1, 2).tolist())
        spans.append(replace(plain, id=str(at), parent=outer.id, start=start, end=end))
    tree = Tree(sorted(spans, key=lambda span: (span.start, -span.end)), {})
    assert tree.in_time() == tree._in_corrected_time()


TEXTS = ["Hello.", "", None, 3, '[{"type": "text", "text": "Inner."}]', "[{not JSON"]
PARTS = [[], *([{"type": "text", "content": text}] for text in TEXTS)]
PARTS += [[{"type": "reasoning", "content": "Hm."}], [{"type": "text", "content": "a"}] * 2, ["a"]]
MESSAGES = some_of(
    role=["user", "assistant", "system", "tool", "human", None, ["user"]],
    content=TEXTS + PARTS,
    parts=PARTS,
    name=["coder", " coder ", "", 7],
    tool_calls=[[{"function": {"name": "look", "arguments": "{}"}}]],
)


@settings(max_examples=400)
@given(MESSAGES, st.booleans())
def test_a_message_of_one_text_is_read_as_any_other(message, is_wrapped):
    value = {"message": message} if is_wrapped else message
    assert messages.utterances([value]) == (alone := messages.utterances(value))
    assert messages.utterances(json.dumps([value] * 2)) == alone * 2 or not alone


@settings(max_examples=300)
@given(
    st.lists(
        st.fixed_dictionaries(
            {
                "role": st.sampled_from(["user", "assistant", "system", "tool"]),
                "parts": st.sampled_from([PARTS[1]] * 9 + PARTS),
            },
            optional={"name": st.sampled_from(["coder", 7]), "finish_reason": st.just("stop")},
        ),
        min_size=1,
    )
)
def test_a_history_of_plain_texts_is_read_as_any_other(history):
    each = [one for message in history for one in messages.utterances(message)]
    assert messages.utterances(json.dumps(history)) == each


FLATTENED = some_of(
    **{
        "message.role": ["user", "assistant", "tool"],
        "message.content": TEXTS,
        "message.contents.0.message_content.text": TEXTS[:2],
        "message.tool_calls.0.tool_call.function.name": ["look"],
        "message.tool_calls.0.tool_call.function.arguments": ['{"at": 1}', True, 1],
    }
)


@settings(max_examples=200)
@given(st.dictionaries(st.sampled_from([0, 1, 2, 10]), FLATTENED))
def test_a_flattened_history_is_read_as_a_nested_one(history):
    given = {f"chat.{at}.{key}": one[key] for at, one in history.items() for key in one}
    found = messages.flattened_utterances(given, names_of(given), "chat", "")
    assert repr(found) == repr(messages.utterances(nested(given, "chat")))


@settings(max_examples=100)
@given(st.lists(some_of(name=["a", " b ", "", 7], role=["user", "system"], content=TEXTS[:4])))
def test_a_plain_chat_is_read_as_any_other(chat):
    def read(messages):
        faults = Faults()
        return [*chats._chat(json.loads(json.dumps(messages)), "log", faults)], faults.warnings()

    assert read(chat) == read([message | {"sent": 1} for message in chat])


@pytest.mark.parametrize(
    "model", ["gpt-4o-mini", "claude-sonnet-4-5", "gemini-2.5-pro", "sonar", "?"]
)
def test_many_calls_cost_what_each_costs_alone(model):
    rng = np.random.default_rng(0)
    read = [0, 1, 199_999, 200_000, 200_001, *rng.integers(400_000, size=20)]
    calls = np.array([(one, *rng.integers([9000, 1 + one * 0.7, 1 + one * 0.7])) for one in read])
    kinds = ("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens")
    alone = [list_price(model, **dict(zip(kinds, one, strict=True))) for one in calls.tolist()]
    np.testing.assert_allclose(list_prices(model, calls), np.array(alone, float), atol=1e-12)
