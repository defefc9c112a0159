"""Logs of the kinds that people have: spans with message text, and folders of small chats."""

import json
import random
import string
from itertools import accumulate, count

WORKERS = ["planner", "researcher", "coder", "tester", "critic", "writer"]


class Prose:
    """Sentences of made-up words, whose frequencies follow Zipf's law as in real text."""

    def __init__(self, seed=0):
        self.rng = rng = random.Random(seed)
        lengths = (rng.randint(2, 4 if rank < 100 else 10) for rank in range(20_000))
        words = ["".join(rng.choices(string.ascii_lowercase, k=length)) for length in lengths]
        weights = list(accumulate(1 / rank for rank in range(1, len(words) + 1)))
        # Drawing every word afresh would take longer than the audit.
        self._phrases = [
            " ".join(rng.choices(words, cum_weights=weights, k=3)) for _ in range(200_000)
        ]

    def __call__(self, words):
        sentences = (" ".join(self.rng.choices(self._phrases, k=5)) for _ in range(words // 15))
        return " ".join(f"{sentence.capitalize()}." for sentence in sentences)


def write_spans(path, megabytes):
    """OTLP JSON Lines with a trace on each line, in OpenTelemetry's GenAI conventions."""
    prose = Prose()
    briefs = {name: prose(60) for name in ["supervisor", *WORKERS]}
    with path.open("w") as file:
        for number in count(1):
            scope = {"scope": {"name": "team"}, "spans": _trace(number, prose, briefs)}
            batch = {"resource": {"attributes": _attributes({"service.name": "team"})}}
            print(json.dumps({"resourceSpans": [batch | {"scopeSpans": [scope]}]}), file=file)
            if file.tell() >= megabytes * 10**6:
                break
    return path


def write_chats(folder, files):
    """A JSON file for each chat, in which three to five agents write about a dozen messages."""
    prose = Prose()
    folder.mkdir()
    for number in range(files):
        team = prose.rng.sample(WORKERS, prose.rng.randint(3, 5))
        speakers = prose.rng.choices(team, k=prose.rng.randint(8, 16))
        chat = [{"role": "assistant", "name": name, "content": prose(45)} for name in speakers]
        (folder / f"chat-{number}.json").write_text(json.dumps(chat))
    return folder


def _trace(number, prose, briefs):
    """A supervisor calls eight workers. Each is shown the task and the last three replies."""
    rng, spans, clock = prose.rng, [], count(1_750_000_000 * 10**9 + number * 10**11, 10**8)

    def span(name, parent, attributes):
        spans.append(
            {
                "traceId": f"{number:032x}",
                "spanId": f"{len(spans) + 1:016x}",
                "parentSpanId": parent["spanId"] if parent else "",
                "name": name,
                "kind": 1,
                "startTimeUnixNano": str(next(clock)),
                "endTimeUnixNano": str(next(clock)),
                "attributes": _attributes(attributes),
            }
        )
        return spans[-1]

    def turn(agent, parent):
        marks = {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": agent}
        return span(f"invoke_agent {agent}", parent, marks)

    def chat(agent, parent, shown):
        prompt = [("system", briefs[agent]), *(("user", text) for text in shown)]
        reply = prose(rng.randint(60, 180))
        marks = {
            "gen_ai.operation.name": "chat",
            "gen_ai.request.model": "gpt-4o-mini",
            "gen_ai.usage.input_tokens": sum(len(text) for _, text in prompt) // 4,
            "gen_ai.usage.output_tokens": len(reply) // 4,
            "gen_ai.input.messages": _messages(prompt),
            "gen_ai.output.messages": _messages([("assistant", reply)]),
        }
        span("chat gpt-4o-mini", parent, marks)
        return reply

    task, replies, root = prose(45), [], turn("supervisor", None)
    for worker in rng.choices(WORKERS, k=8):
        own = turn(worker, root)
        replies.append(chat(worker, own, [task, *replies[-3:]]))
        own["endTimeUnixNano"] = str(next(clock))
    chat("supervisor", root, [task, *replies])
    root["endTimeUnixNano"] = str(next(clock))
    return spans


def _messages(pairs):
    return json.dumps(
        [{"role": role, "parts": [{"type": "text", "content": text}]} for role, text in pairs]
    )


def _attributes(values):
    return [
        {"key": key, "value": {"intValue" if isinstance(value, int) else "stringValue": str(value)}}
        for key, value in values.items()
    ]
