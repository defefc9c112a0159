"""Other ways in which tools write the same two messages."""

import json
from pathlib import Path

import pytest

from swarmscope import InputError
from tests.support.logs import acted, edges, saved, table

AGENT = {"gen_ai.operation.name": "invoke_agent"}


def lines(*records):
    return "\n".join(map(json.dumps, records))


def chain(record):
    """Three nested turns, of a, b and c."""
    ids = [None, *(digit * 16 for digit in "123")]
    return json.dumps([record(name, ids[at + 1], ids[at]) for at, name in enumerate("abc")])


def zipkin(name, own, parent):
    tags = AGENT | {"gen_ai.agent.name": name}
    return {
        "traceId": "a" * 32,
        "id": own,
        "parentId": parent,
        "name": name,
        "timestamp": 17 * 10**14,
        "tags": tags,
    }


def javascript(name, own, parent):
    context, attributes = {"traceId": "a" * 32, "spanId": own}, AGENT | {"gen_ai.agent.name": name}
    return {
        "name": name,
        "_spanContext": context,
        "parentSpanId": parent,
        "startTime": [17 * 10**8, 0],
        "attributes": attributes,
    }


def phoenix(name, own, parent):
    context = {"trace_id": "a" * 32, "span_id": own}
    return {
        "name": "turn",
        "context": context,
        "parent_id": parent,
        "span_kind": "AGENT",
        "attributes": {"agent": {"name": name}},
    }


def langchain(kind, **fields):
    return {
        "lc": 1,
        "type": "constructor",
        "id": ["langchain", kind],
        "kwargs": {"content": "x"} | fields,
    }


SAME = {
    "arrows": "a -> b\nb -> c\n",
    "markdown": "| from | to |\n|---|---|\n| a | b |\n| b | c |\n",
    "preamble": lines({"event": "start"}, {"from": "a", "to": "b"}, {"from": "b", "to": "c"}),
    "objects": lines(*({"from": {"name": a}, "to": [{"name": b}]} for a, b in ("ab", "bc"))),
    "zipkin": chain(zipkin),
    "javascript": chain(javascript),
    "phoenix": chain(phoenix),
    "langchain": json.dumps(
        [
            langchain("AIMessage", name="a"),
            langchain("ToolMessage", name="search"),
            *(langchain("AIMessage", name=n) for n in "bc"),
        ]
    ),
    "tool results": json.dumps(
        [
            {"name": "a", "content": "x"},
            {"role": "user", "content": [{"type": "tool_result"}]},
            {"type": "function_call_output"},
            *({"name": n, "content": "x"} for n in "bc"),
        ]
    ),
    "thoughts": json.dumps(
        [
            {"source": "a", "content": "x"},
            {"source": "c", "type": "ThoughtEvent", "content": "x"},
            *({"source": n, "content": "x"} for n in "bc"),
        ]
    ),
}


@pytest.mark.parametrize("dialect", SAME)
def test_it_reads_as_a_to_b_to_c(audit, dialect):
    Path("log.txt").write_text(SAME[dialect], "utf-8")
    assert {pair: n for pair, (n, _) in edges(audit("log.txt")).items()} == {
        ("a", "b"): 1,
        ("b", "c"): 1,
    }


def test_a_list_of_recipients_is_paid_for_once_and_a_stray_field_changes_nothing(audit):
    result = audit(
        saved([{"from": "a", "to": ["b", "c"], "text": "x", "tokens": 9, "error": None}])
    )
    assert (len(result.edges), result.agents["input_tokens"].sum()) == (2, 9)


def test_a_total_of_tokens_includes_the_output(audit):
    spent = audit(table([("a", "b", 100, 40)], "from,to,total_tokens,completion_tokens")).edges
    assert spent.select("input_tokens", "output_tokens").row(0) == (60, 40)


def test_a_cost_that_could_be_thousands_is_refused(audit):
    with pytest.raises(InputError, match="thousands or a fraction"):
        audit(table([("a", "b", "1,200"), ("b", "c", "950")], "from,to,cost"))


def test_a_no_break_space_makes_no_second_agent(audit):
    assert acted(audit(table([("a b", "c"), ("a\xa0b", "c")]))) == {"a b": 2}


def test_an_adk_transfer_counts_once_wherever_it_is_written(audit):
    def event(part, **more):
        return {"author": "root", "content": {"parts": [part]}, **more}

    used = {"candidatesTokenCount": 3, "thoughtsTokenCount": 4}
    answer = event({"functionResponse": {}}, actions={"transferToAgent": "b"}, usageMetadata=used)
    for tool in ("transfer_to_agent", "escalate"):
        call = event({"functionCall": {"name": tool, "args": {"agentName": "b"}}})
        result = audit(saved({"events": [call, answer]}))
        assert edges(result) == {("root", "b"): (1, "stated")}
        assert result.agents["output_tokens"].sum() == 7
