"""The ring in Inspect AI, with its log, its mock model and no display."""

import asyncio
import json

import inspect_ai
import ring
from inspect_ai.dataset import Sample
from inspect_ai.model import ModelOutput, ModelUsage, get_model
from inspect_ai.solver import solver


def answer(*_):
    # With a usage, the mock counts no tokens.
    output = ModelOutput.from_content("mockllm", ring.REPLY)
    output.usage = ModelUsage(input_tokens=30, output_tokens=20, total_tokens=50)
    return output


def play(agents, rounds, folder):
    @solver
    def society():
        async def solve(state, generate):
            inboxes = [None] * agents
            for _ in range(rounds):
                asked = (get_model().generate(ring.prompt(*turn)) for turn in enumerate(inboxes))
                said = [json.loads(one.completion)["text"] for one in await asyncio.gather(*asked)]
                inboxes = said[-1:] + said[:-1]
            return state

        return solve

    task = inspect_ai.Task([Sample("ring")], solver=society())
    model = get_model("mockllm/model", custom_outputs=answer)
    (log,) = inspect_ai.eval(task, model, log_dir=folder, display="none", max_connections=8)
    assert sum(u.total_tokens for u in log.stats.model_usage.values()) == 50 * agents * rounds


ring.main(play)
