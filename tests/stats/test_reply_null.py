"""Both of the null's loops, for few agents and for many, against the plain one."""

import random

import numpy as np
import pytest
from scipy import stats

from benchmarks import plain_reply_null as plain
from swarmscope.stats.random import keys
from swarmscope.stats.reply_null import (
    ELSEWHERE,
    REPLY,
    UNASKED,
    classify,
    initiating,
    matching_probability,
    simulate,
)
from swarmscope.topics.traffic.null_input import traffic_of

NO_EDGES = [np.empty(0, np.int64)] * 3
pytestmark = pytest.mark.parametrize("agents", [12, 63, 70])


def example(agents, reach=None):
    """Uneven senders, some repeated recipients and a silent round; perhaps on a one-way lattice."""
    rng = random.Random(agents)
    steps = [-1, *range(1, reach)] if reach else range(1, agents)
    allowed = [[(agent + step) % agents for step in steps] for agent in range(agents)]
    messages = [
        (number // 4, number, sender, rng.choice(allowed[sender][:4]))
        for number in (0, 1, 2, 3, 5, 6, 7)
        for sender in range(agents)
        for _ in range(rng.randrange(4))
    ]
    edges = [(a, b) for a in range(agents) for b in allowed[a]]
    ends = list(np.array([(0, *edge) for edge in edges]).T) if reach else NO_EDGES
    columns = [
        np.zeros(len(messages), np.int64),
        *np.array(messages).T,
        np.ones(len(messages), np.int64),
    ]
    return messages, allowed, traffic_of(agents, columns, ends, keys(1))


@pytest.mark.parametrize("reach", [None, 5])
@pytest.mark.parametrize("probability", [0, 0.6])
def test_draws_are_distributed_like_the_plain_loops(agents, reach, probability):
    messages, allowed, traffic = example(agents, reach)
    rounds, rng = plain.turns_by_round(messages), random.Random(0)
    drawn = simulate(traffic.history, probability, 400, keys(2))
    sent = list(zip(*messages, strict=True))[:3]
    ours = [list(zip(*sent, row, strict=True)) for row in drawn.targets.tolist()]
    theirs = [plain.draw(rounds, allowed, probability, rng, one_way=True) for _ in range(400)]
    for statistic in (plain.top_share, plain.reply_rate):
        values, expected = ([statistic(draw) for draw in side] for side in (ours, theirs))
        assert stats.ttest_ind(values, expected).pvalue > 0.001
        if statistic is plain.reply_rate:
            assert drawn.reply_rate[:, 0] == pytest.approx(values)
    repeats = [messages.index(m) for m in messages]
    for draw in ours[:20]:
        assert all(to in allowed[sender] for _, _, sender, to in draw)
        assert [draw.index(m) for m in draw] == repeats


@pytest.mark.parametrize("rate", [0.005, 0.5])
def test_the_null_matches_a_reply_rate_below_chance_or_above_it(agents, rate):
    messages, _, traffic = example(agents)
    assert traffic.observed.reply_rate.item() == pytest.approx(plain.reply_rate(messages))
    probability = matching_probability(traffic.history, np.array([rate]), keys(3))
    drawn = simulate(traffic.history, probability, 200, keys(4))
    assert drawn.reply_rate.mean() == pytest.approx(rate, rel=0.05, abs=0.003)


def test_the_errors_of_many_short_fits_cancel(agents):
    """As in an audit of hundreds of runs, each of which gets only 100 histories a step."""
    rng, runs = random.Random(agents), 200
    sent = [(0, round, *rng.sample(range(3), 2), 1) for round in range(8)]
    rows = [(run, *message) for run in range(runs) for message in sent]
    traffic = traffic_of(agents, list(np.array(rows).T), NO_EDGES, key := keys(np.arange(runs)))
    short, whole = (
        matching_probability(traffic.history, np.full(runs, 0.5), key, most) for most in (100, None)
    )
    assert short.std() > 2 * whole.std()

    def replies(probability):
        return simulate(traffic.history, probability, 400, key.copy()).replies.mean(axis=0)

    # Among 63 agents under 1% of these messages can be replies, which leaves little to fit to.
    close = 0.03 if agents == 12 else 0.15
    assert replies(short).mean() == pytest.approx(replies(whole).mean(), rel=close)


def test_runs_that_are_drawn_together_get_the_draws_that_each_gets_alone(agents):
    def drawn(runs):
        tables = [
            [(at, *row) for at, run in enumerate(runs) for row in table[run]] for table in both
        ]
        traffic = traffic_of(agents, *(list(np.array(t).T) for t in tables), keys(np.array(runs)))
        return np.concatenate([one.targets for one in traffic.redrawn(9)])

    rng = random.Random(1)
    edges = [
        [(a, (a + step) % agents) for a in range(agents) for step in (-1, run + 1)]
        for run in range(3)
    ]
    messages = [
        [(0, turn // 4, *rng.choice(own[:8]), 1) for turn in range(rng.randint(5, 30))]
        for own in edges
    ]
    both = messages, edges
    assert (drawn([0, 1, 2]) == np.hstack([drawn([run]) for run in range(3)])).all()


def test_without_rounds_a_message_answers_what_came_since_its_sender_last_sent(agents):
    sender, target = np.array([(0, 1), (2, 1), (1, 0), (1, 2), (0, 3), (2, 1)]).T
    none, once = np.full(6, -1), np.ones(6, np.int64)
    traffic = traffic_of(
        agents, [none + 1, none + 1, none, sender, target, once], NO_EDGES, keys(1)
    )
    kinds = classify(traffic.history, traffic.target)[1][0]
    assert kinds.tolist() == [UNASKED, UNASKED, REPLY, UNASKED, ELSEWHERE, REPLY]
    assert initiating(sender, target, once).tolist() == [1, 1, 0, 0, 1, 1]
    assert initiating(sender, target, np.array([2, 3, 5, 1, 4, 1])).tolist() == [2, 3, 3, 0, 4, 1]
