"""A thousand reply-null draws of one hidden-code run, against a plain Python loop."""

import random
import tempfile

import numpy as np

import swarmscope
from benchmarks import plain_reply_null as plain
from benchmarks.timing import compare
from swarmscope.stats.concentration import top_share
from swarmscope.stats.graphs import received
from swarmscope.stats.random import keys
from swarmscope.stats.reply_null import matching_probability, simulate
from swarmscope.topics.traffic.null_input import traffic_of

DRAWS, AGENTS = 1000, 20


def benchmarks():
    study = {"world": "hidden_code", "runs": 1, "settings": {"reply": 2}}
    with tempfile.TemporaryDirectory() as out:
        events = swarmscope.run(study, out=out, nulls=0, report=False).log.events
    messages = events.filter(kind="message").select("epoch", "round", "agent", "target")
    no_edges = [np.empty(0, np.int64)] * 3
    once = np.ones(len(messages), np.int64)
    columns = [0 * once, *messages.to_numpy().astype(np.int64).T, once]
    traffic = traffic_of(AGENTS, columns, no_edges, keys(1))
    rate = np.array([plain.reply_rate(messages.rows())])
    (probability,) = matching_probability(traffic.history, rate, keys(2)).tolist()
    rounds, rng = plain.turns_by_round(messages.rows()), random.Random(1)
    allowed = [[b for b in range(AGENTS) if b != a] for a in range(AGENTS)]

    def ours():
        targets = simulate(traffic.history, probability, DRAWS, keys(3)).targets
        return top_share(received(targets, once, traffic.period, AGENTS)).mean(axis=1)

    def baseline():
        return [
            plain.top_share(plain.draw(rounds, allowed, probability, rng)) for _ in range(DRAWS)
        ]

    assert abs(np.mean(ours()) - np.mean(baseline())) < 0.001
    work = "1,000 reply-null draws of 1,200 messages, with top share"
    yield compare(work, "draw", ours, DRAWS, baseline, DRAWS, target=50)
