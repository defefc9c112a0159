"""OpenAI Agents hand off triage -> billing -> refunds, and refunds calls auditor as a tool.

Usage: openai_agents_team.py OUT_DIR
"""

import asyncio
import sys

import _harness
from agents import Agent, HandoffOutputItem, OpenAIChatCompletionsModel, Runner
from agents.tracing import set_trace_processors
from openai import AsyncOpenAI
from openinference.instrumentation.openai_agents import OpenAIAgentsInstrumentor

SCRIPT = [
    ("triage-model", _harness.call("transfer_to_billing")),
    ("billing-model", _harness.call("transfer_to_refunds")),
    ("refunds-model", _harness.call("ask_auditor", input="May order 17 be refunded?")),
    ("auditor-model", _harness.say("Yes, it was charged twice.")),
    ("refunds-model", _harness.say("Order 17 is refunded.")),
]


async def run(url):
    async with AsyncOpenAI(base_url=url, api_key="unused", max_retries=0) as client:

        def agent(name, instructions, **options):
            model = OpenAIChatCompletionsModel(f"{name}-model", client)
            return Agent(name=name, instructions=instructions, model=model, **options)

        auditor = agent("auditor", "Check refunds.")
        audit = auditor.as_tool("ask_auditor", "Have a refund checked.")
        refunds = agent("refunds", "Refund once the auditor agrees.", tools=[audit])
        billing = agent("billing", "Answer billing questions.", handoffs=[refunds])
        triage = agent("triage", "Route the customer.", handoffs=[billing])
        return await Runner.run(triage, "I was charged twice for order 17.")


def main(out_dir):
    # The default processor uploads traces, and the SDK's off switch would silence ours too.
    set_trace_processors([])
    with (
        _harness.recording("openai-agents-team", out_dir) as provider,
        _harness.model_server(SCRIPT) as url,
    ):
        OpenAIAgentsInstrumentor().instrument(tracer_provider=provider, exclusive_processor=True)
        result = asyncio.run(run(url))
        handoffs = [
            (item.source_agent.name, item.target_agent.name)
            for item in result.new_items
            if isinstance(item, HandoffOutputItem)
        ]
        assert handoffs == [("triage", "billing"), ("billing", "refunds")], handoffs
        assert result.final_output == "Order 17 is refunded.", result.final_output


if __name__ == "__main__":
    main(*sys.argv[1:])
