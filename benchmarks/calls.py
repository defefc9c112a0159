"""The engine's cost for each model call, beside other engines that keep a record."""

import os
import statistics
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

from pydantic import BaseModel

import swarmscope
from benchmarks.peers import ring
from benchmarks.timing import Ratio, cpu_seconds
from swarmscope.models.messages import Reply, Usage
from swarmscope.models.openai_chat import OpenAI

PYTHON = Path(__file__).parents[1] / ".venv-peers/bin/python"
PEERS = [("LangGraph with SQLite", "with_langgraph", 3, 5), ("Inspect AI", "with_inspect", 10, 3)]
"""Each with its program, its target, and how many times the two sides alternate."""
QUIET = {"LANGSMITH_TRACING": "false", "DO_NOT_TRACK": "1", "OTEL_SDK_DISABLED": "true"}
CALLS = 5120


class Ring(swarmscope.PlainWorld):
    class Action(BaseModel):
        text: str

    def start(self, run):
        return [None] * run.agents

    def view(self, state, agent, run):
        return agent, state[agent]

    def prompt(self, view):
        return ring.prompt(*view)

    def apply(self, state, agent, action, run):
        run.record("message", agent, (agent + 1) % run.agents, action.text)
        state[(agent + 1) % run.agents] = action.text


def instant(endpoint, request):
    return Reply(text=ring.REPLY, usage=Usage(input_tokens=len(request) // 4, output_tokens=20))


def ours(agents, rounds):
    """The whole command: requests, list prices, the journal, the log and its measures."""
    settings = {"agents": agents, "rounds": rounds, "topology": "ring"}
    options = {"model": "openai/gpt-4o-mini", "base_url": "http://127.0.0.1:9", "nulls": 0}
    with tempfile.TemporaryDirectory() as out, patch.object(OpenAI, "send", instant):
        study = {"world": Ring, "runs": 1, "settings": settings}
        result = swarmscope.run(study, out=out, report=False, progress=False, **options)
        assert len(result.log.events.filter(kind="message")) == agents * rounds


def theirs(program, agents, rounds):
    script = Path(__file__).parent / "peers" / f"{program}.py"
    command = [PYTHON, script, str(agents), str(rounds)]
    done = subprocess.run(command, env=os.environ | QUIET, check=True, stdout=subprocess.PIPE)
    return float(done.stdout.split()[-1])


@contextmanager
def on_one_core():
    """Both sides use threads. Waking one on another core costs a virtual machine more than the
    rest of a call, and would be all that is measured."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


def benchmarks():
    with on_one_core():
        return list(rows())


def rows():
    for agents in (20, 512):
        size = agents, CALLS // agents
        ours(*size)  # Loads the compiled code.
        for peer, program, target, rounds in PEERS:
            pairs = [
                (cpu_seconds(lambda size=size: ours(*size)), theirs(program, *size))
                for _ in range(rounds)
            ]
            each = (statistics.median(side) / CALLS for side in zip(*pairs, strict=True))
            times = statistics.median(b / a for a, b in pairs)
            yield Ratio(
                f"A model call among {agents} agents, against {peer}", "call", *each, times, target
            )
