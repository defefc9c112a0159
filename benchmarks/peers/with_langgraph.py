"""The ring in LangGraph, with SQLite checkpoints. Its model is a constant."""

import json
import operator
from typing import Annotated, TypedDict

import ring
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import END, START, StateGraph
from langgraph.types import Send


class State(TypedDict):
    round: int
    inboxes: Annotated[dict, operator.or_]


def play(agents, rounds, folder):
    def fan_out(state):
        if state["round"] > rounds:
            return END
        inboxes = state["inboxes"]
        return [Send("agent", (one, inboxes.get(str(one)))) for one in range(agents)]

    def agent(turn):
        ring.prompt(*turn)
        return {"inboxes": {str((turn[0] + 1) % agents): json.loads(ring.REPLY)["text"]}}

    graph = StateGraph(State).add_node("agent", agent)
    graph.add_node("clock", lambda state: {"round": state["round"] + 1})
    graph.add_edge(START, "clock").add_conditional_edges("clock", fan_out)
    graph.add_edge("agent", "clock")
    with SqliteSaver.from_conn_string(f"{folder}/checkpoints.db") as saver:
        options = {"configurable": {"thread_id": "1"}, "recursion_limit": 2 * rounds + 5}
        end = graph.compile(checkpointer=saver).invoke({"round": 0, "inboxes": {}}, options)
    assert (end["round"], len(end["inboxes"])) == (rounds + 1, agents)


ring.main(play)
