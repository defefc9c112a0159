"""How long a round of 512 model agents takes, on a loopback server that answers after 2 s."""

import asyncio
import json
import multiprocessing
import re
import statistics
import tempfile
import time
from itertools import pairwise

import openai

import swarmscope
from benchmarks.timing import Bound, cpu_seconds

AGENTS, ROUNDS, LATENCY = 512, 5, 2.0
MESSAGE = {"role": "assistant", "content": '{"messages": [], "notes": "Nothing yet."}'}
BODY = json.dumps(
    {
        "choices": [{"index": 0, "message": MESSAGE, "finish_reason": "stop"}],
        "usage": {"prompt_tokens": 500, "completion_tokens": 10},
    }
).encode()


def serve(pipe):
    """Sends its port, and then the time at which each round's first request came."""
    arrivals = 0

    async def answer(reader, writer):
        nonlocal arrivals
        while True:
            try:
                head = await reader.readuntil(b"\r\n\r\n")
            except (asyncio.IncompleteReadError, OSError):
                return
            await reader.readexactly(int(re.search(rb"(?i)content-length: (\d+)", head)[1]))
            if b"/slow/" in head:
                if arrivals % AGENTS == 0:
                    pipe.send(time.monotonic())
                arrivals += 1
                await asyncio.sleep(LATENCY)
            writer.write(
                b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\n"
                b"Content-Length: %d\r\n\r\n%s" % (len(BODY), BODY)
            )

    async def main():
        server = await asyncio.start_server(answer, "127.0.0.1", 0, backlog=2 * AGENTS)
        pipe.send(server.sockets[0].getsockname()[1])
        await server.serve_forever()

    asyncio.run(main())


def sdk_seconds(url):
    """The SDK's CPU time for a round's calls at its best: one after another, on one connection."""
    client = openai.OpenAI(base_url=url, api_key="none")

    def calls(count):
        for _ in range(count):
            client.chat.completions.create(model="x", messages=[{"role": "user", "content": "x"}])

    calls(5)
    return cpu_seconds(lambda: calls(AGENTS))


def benchmarks():
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    (server := context.Process(target=serve, args=(theirs,), daemon=True)).start()
    try:
        url = f"http://127.0.0.1:{ours.recv()}"
        settings = {"agents": AGENTS, "roster_size": 19, "epochs": 1, "rounds_per_epoch": ROUNDS}
        with tempfile.TemporaryDirectory() as out:
            swarmscope.run(
                {"world": "hidden_code", "runs": 1, "settings": settings},
                model="openai/x",
                base_url=f"{url}/slow",
                concurrency=AGENTS,
                out=out,
                nulls=0,
                report=False,
                progress=False,
            )
        starts, sdk = [ours.recv() for _ in range(ROUNDS)], sdk_seconds(url)
    finally:
        server.kill()
    round = statistics.median(b - a for a, b in pairwise(starts))
    work = (
        f"A round of {AGENTS} agents at a latency of {LATENCY:g} s takes {round:.2f} s, of which "
        f"the SDK's CPU time is {sdk:.2f} s. The rest"
    )
    yield Bound(work, "times the latency", (round - sdk) / LATENCY, 1.5)
