"""Spans of model calls, tools and graph nodes, and the rows that they are read as."""

import json
from collections import Counter

from swarmscope.importers.spans.conventions import interpret
from swarmscope.importers.spans.shapes import spans_in
from swarmscope.importers.spans.traces import Traces
from swarmscope.io.faults import Faults
from tests.support.logs import span


def chat(number, parent, read=100, written=10, name="chat m", **more):
    marks = {
        "gen_ai__operation__name": "chat",
        "gen_ai__usage__input_tokens": read,
        "gen_ai__usage__output_tokens": written,
    }
    return span(number, name, parent, **marks | more)


def tool(number, name, parent, arguments=None, result=None, **more):
    marks = {"gen_ai__tool__call__arguments": arguments, "gen_ai__tool__call__result": result}
    return span(number, f"execute_tool {name}", parent, **marks, **more)


def node(number, name, step, given=None, returned=None, **more):
    metadata = json.dumps({"langgraph_node": name, "langgraph_step": step})
    texts = {"input__value": json.dumps(given), "output__value": json.dumps(returned)}
    return span(number, name, 1, metadata=metadata, **texts, **more)


class Read:
    def __init__(self, *documents, wanted=()):
        traces, faults = Traces(), Faults()
        traces.add(interpret(raw, wanted) for one in documents for raw in spans_in(one))
        self.rows = [row for run in traces.runs(faults) for row in run]
        self.warnings = " ".join(faults.warnings())
        self.turns = [row.source for row in self.rows if row.kind == "turn"]
        self.handoffs = [row for row in self.rows if row.kind == "handoff"]
        self.pairs = [f"{row.source}>{row.target}" for row in self.handoffs]
        self.calls = [row for row in self.rows if row.kind == "usage"]
        self.script = [(row.role, row.source, *row.words) for row in self.rows if row.words]
        self.tokens = Counter()
        for row in self.calls:
            self.tokens[row.source] += (row.input_tokens or 0) + (row.output_tokens or 0)

    def stated(self, role):
        return {row.label: row.text for row in self.rows if row.role == role}
