"""A LangGraph supervisor routes to a researcher, then to a writer.

Usage: langgraph_team.py OUT_DIR [openinference|openllmetry]
"""

import sys

import _harness
from langchain.agents import create_agent
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from langgraph.graph import END, START, MessagesState, StateGraph


class ScriptedModel(GenericFakeChatModel):
    def bind_tools(self, tools, **kwargs):
        return self


def scripted(*replies):
    usage = {"input_tokens": 100, "output_tokens": 10, "total_tokens": 110}
    messages = [AIMessage(**reply, usage_metadata=usage) for reply in replies]
    return ScriptedModel(messages=iter(messages))


def search(query: str) -> str:
    """Look a fact up."""
    return "The bridge opened in 1932."


def build():
    router = scripted({"content": "researcher"}, {"content": "writer"}, {"content": "FINISH"})
    lookup = {"name": "search", "args": {"query": "bridge opening"}, "id": "call_1"}
    research = scripted({"content": "", "tool_calls": [lookup]}, {"content": "It opened in 1932."})
    prose = scripted({"content": "The bridge has stood since 1932."})

    def speaker(name, model):
        def speak(state):
            return {"messages": [model.invoke(state["messages"]).model_copy(update={"name": name})]}

        return speak

    def route(state):
        return state["messages"][-1].content

    graph = StateGraph(MessagesState)
    graph.add_node("supervisor", speaker("supervisor", router))
    # One worker is a subgraph and one a plain node, since their spans differ.
    graph.add_node("researcher", create_agent(research, [search], name="researcher"))
    graph.add_node("writer", speaker("writer", prose))
    graph.add_edge(START, "supervisor")
    targets = {"researcher": "researcher", "writer": "writer", "FINISH": END}
    graph.add_conditional_edges("supervisor", route, targets)
    graph.add_edge("researcher", "supervisor")
    graph.add_edge("writer", "supervisor")
    return graph.compile()


def main(out_dir, instrumentation="openinference"):
    if instrumentation == "openinference":
        from openinference.instrumentation.langchain import LangChainInstrumentor as Instrumentor
    elif instrumentation == "openllmetry":
        from opentelemetry.instrumentation.langchain import LangchainInstrumentor as Instrumentor
    else:
        sys.exit(__doc__)
    with _harness.recording("langgraph-team", out_dir) as provider:
        Instrumentor().instrument(tracer_provider=provider)
        result = build().invoke({"messages": [("user", "Write a line about the bridge.")]})
        speakers = [message.name for message in result["messages"][1:]]
        research = ["researcher", "search", "researcher"]
        assert speakers == ["supervisor", *research, "supervisor", "writer", "supervisor"], speakers


if __name__ == "__main__":
    main(*sys.argv[1:])
