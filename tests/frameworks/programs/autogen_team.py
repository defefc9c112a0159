"""An AutoGen Swarm hands off planner -> researcher -> planner -> writer.

Usage: autogen_team.py OUT_DIR
"""

import asyncio
import sys

import _harness
from autogen_agentchat.agents import AssistantAgent
from autogen_agentchat.conditions import MaxMessageTermination, TextMentionTermination
from autogen_agentchat.messages import HandoffMessage
from autogen_agentchat.teams import Swarm
from autogen_core import FunctionCall
from autogen_core.models import CreateResult, ModelInfo, RequestUsage
from autogen_ext.models.replay import ReplayChatCompletionClient

MODEL = ModelInfo(
    function_calling=True,
    vision=False,
    json_output=False,
    structured_output=False,
    family="unknown",
)


def reply(content, reason="stop"):
    usage = RequestUsage(prompt_tokens=100, completion_tokens=10)
    return CreateResult(finish_reason=reason, content=content, usage=usage, cached=False)


def call(tool, arguments="{}"):
    calls = [FunctionCall(id=f"call_{tool}", name=tool, arguments=arguments)]
    return reply(calls, "function_calls")


def search(query: str) -> str:
    """Look a fact up."""
    return "The bridge opened in 1932."


def agent(name, replies, **options):
    return AssistantAgent(name, ReplayChatCompletionClient(replies, model_info=MODEL), **options)


async def run():
    plan = [call("transfer_to_researcher"), call("transfer_to_writer")]
    research = [call("search", '{"query": "bridge opening"}'), call("transfer_to_planner")]
    team = Swarm(
        [
            agent("planner", plan, handoffs=["researcher", "writer"]),
            agent("researcher", research, handoffs=["planner"], tools=[search]),
            agent("writer", [reply("The bridge has stood since 1932. TERMINATE")]),
        ],
        termination_condition=TextMentionTermination("TERMINATE") | MaxMessageTermination(12),
    )
    return (await team.run(task="Write a line about the bridge.")).messages


def main(out_dir):
    # AutoGen traces to the global provider by itself.
    with _harness.recording("autogen-team", out_dir):
        messages = asyncio.run(run())
        handoffs = [(m.source, m.target) for m in messages if isinstance(m, HandoffMessage)]
        expected = [("planner", "researcher"), ("researcher", "planner"), ("planner", "writer")]
        assert handoffs == expected, handoffs
        assert messages[-1].source == "writer", messages[-1]


if __name__ == "__main__":
    main(*sys.argv[1:])
