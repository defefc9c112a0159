"""Real frameworks, under their usual instrumentation. Run by `make test-frameworks`."""

import subprocess
from pathlib import Path

import pytest

from tests.support.logs import edges

pytestmark = pytest.mark.frameworks
PYTHON = Path(__file__).parents[2] / ".venv-frameworks/bin/python"
ROUTED = "supervisor>researcher researcher>supervisor supervisor>writer writer>supervisor"
DELEGATED = "Manager>Researcher Manager>Writer"


@pytest.mark.parametrize(
    ("command", "handoffs", "calls"),
    [
        ("langgraph_team", ROUTED, 6),
        ("langgraph_team openllmetry", ROUTED, 6),
        ("autogen_team", "planner>researcher researcher>planner planner>writer", 5),
        # CrewAI's default instrumentation has no span for a model call.
        ("crewai_team", DELEGATED, 0),
        ("crewai_team events", DELEGATED, 5),
        ("openai_agents_team", "triage>billing billing>refunds refunds>auditor", 5),
    ],
)
def test_the_audit_recovers_the_scripted_handoffs_and_no_others(audit, command, handoffs, calls):
    name, *variant = command.split()
    program = Path(__file__).parent / f"programs/{name}.py"
    done = subprocess.run(
        [PYTHON, program, Path("spans").absolute(), *variant],
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stderr
    scripted = {tuple(pair.split(">")): 1 for pair in handoffs.split()}
    # The folder holds the same spans in all three forms.
    for source in ("spans/spans.otlp.jsonl", "spans/spans.pb", "spans/spans.console.json", "spans"):
        result = audit(source)
        assert {pair: count for pair, (count, _) in edges(result).items()} == scripted
        assert {*result.agents["name"]} == {agent for pair in scripted for agent in pair}
        assert (result.runs, result.agents["input_tokens"].sum()) == (1, 100 * calls)
