"""A CrewAI manager delegates to Researcher, then to Writer.

Usage: crewai_team.py OUT_DIR [wrappers|events]

OpenInference wraps CrewAI's methods by default, and can listen to its event bus instead.
"""

import sys

import _harness
from crewai import LLM, Agent, Crew, Process, Task
from crewai.events import crewai_event_bus
from openinference.instrumentation.crewai import CrewAIInstrumentor

LINE = "The bridge has stood since 1932."


def delegate(coworker, task, context):
    return _harness.call("delegate_work_to_coworker", coworker=coworker, task=task, context=context)


SCRIPT = [
    ("manager-model", delegate("Researcher", "Find when the bridge opened.", "For one line.")),
    ("researcher-model", _harness.say("It opened in 1932.")),
    ("manager-model", delegate("Writer", "Write the line.", "It opened in 1932.")),
    ("writer-model", _harness.say(LINE)),
    ("manager-model", _harness.say(LINE)),
]


def build(url):
    def agent(role, goal, **options):
        llm = LLM(model=f"{role.lower()}-model", provider="openai", base_url=url, api_key="unused")
        return Agent(role=role, goal=goal, backstory="Works at a newspaper.", llm=llm, **options)

    return Crew(
        name="newsroom",
        agents=[agent("Researcher", "Find facts."), agent("Writer", "Write prose.")],
        manager_agent=agent("Manager", "Get the line written.", allow_delegation=True),
        tasks=[Task(description="Write a line about the bridge.", expected_output="One line.")],
        process=Process.hierarchical,
        tracing=False,
    )


def main(out_dir, mode="wrappers"):
    if mode not in ("wrappers", "events"):
        sys.exit(__doc__)
    with (
        _harness.recording("crewai-team", out_dir) as provider,
        _harness.model_server(SCRIPT) as url,
    ):
        CrewAIInstrumentor().instrument(
            tracer_provider=provider, use_event_listener=mode == "events"
        )
        result = build(url).kickoff()
        # Listeners run on other threads and may still hold open spans.
        crewai_event_bus.flush()
        assert result.raw == LINE, result.raw


if __name__ == "__main__":
    main(*sys.argv[1:])
