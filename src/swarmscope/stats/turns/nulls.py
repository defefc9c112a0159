"""The top tenth's share of effort among equal agents, where a rule deals out the turns."""

from typing import NamedTuple

import numpy as np

from swarmscope.stats.arrays import Bools, Floats, Ints, Keys, offsets
from swarmscope.stats.kernels import compiled
from swarmscope.stats.random import next_below, shuffle
from swarmscope.stats.turns.calling import next_movers
from swarmscope.stats.turns.reputation import draw_peers

_NOBODY = -1
_LIKE_TURNS, _NEAR_ROUNDS = 32, 2


class TakenTurns(NamedTuple):
    """A run's turns, passes included, in order of round. The last five describe each one's move."""

    round: Ints
    agent: Ints
    shown: Ints
    """How many claims the agent saw."""
    has_readers: Bools
    """Whether it had anyone to delegate to."""
    effort: Ints
    claims: Ints
    cites: Ints
    delegates: Ints


class Readership(NamedTuple):
    """`source[i]` is read by `reader[i]`, unless peers are drawn `by_reputation` in each round.

    An agent is gone from the round in `leaves`. If claims are `posted` on a board, they outlive
    their authors and nobody can delegate.
    """

    source: Ints
    reader: Ints
    leaves: Ints
    by_reputation: bool
    posted: bool


def top_tenth_on_schedule(turns: TakenTurns, besides: Ints, draws: int, key: Keys) -> Floats:
    """Null draws that keep every agent's turns, and shuffle which turns of a round were passed.

    `besides` is each agent's effort outside these turns, which it keeps.
    """
    start = offsets(turns.round, 0)
    return _shuffled(start, turns.agent, turns.effort.copy(), besides, draws, key.copy())


def top_tenth_when_called(turns: TakenTurns, links: Readership, draws: int, key: Keys) -> Floats:
    """Null draws that play the run again under `next_movers`, with citations drawn evenly.

    Each mover copies the form of a move that was made at about that time with like options: a
    pass, or so many citations, with or without a claim or a delegation. It picks evenly among what
    it would be shown: its last claim, the last claim that cited it, and others' claims up to the
    most that any agent saw around then. So the draws have the rule's own feedback, in which an
    agent with more turns has more claims to be cited, and have the advantage of a central seat.
    """
    rounds = int(turns.round[-1]) + 1
    widest = np.zeros(rounds + 2 * _NEAR_ROUNDS, np.int64)
    np.maximum.at(widest, turns.round + _NEAR_ROUNDS, turns.shown)
    room = np.lib.stride_tricks.sliding_window_view(widest, 2 * _NEAR_ROUNDS + 1).max(axis=1)
    start = offsets(turns.round, rounds)
    return _replayed(turns, start, _like_turns(turns, start), room, links, draws, key.copy())


def _like_turns(turns: TakenTurns, start: Ints) -> tuple[Ints, Ints, Ints]:
    """`like[first[s, r]:end[s, r]]` are the turns nearest round r that were in situation s."""
    situation = 2 * np.minimum(turns.shown, 2) + turns.has_readers
    like, first, end = np.empty(0, np.int64), [], []
    for one in range(6):
        own = np.flatnonzero((situation == one) | (one not in situation))
        low, high = np.searchsorted(own, start[:-1]), np.searchsorted(own, start[1:])
        more = np.maximum(0, _LIKE_TURNS - (high - low) + 1) // 2
        first.append(len(like) + np.maximum(low - more, 0))
        end.append(len(like) + np.minimum(high + more, len(own)))
        like = np.append(like, own)
    return like, np.array(first), np.array(end)


@compiled
def _top_tenth(effort: Ints) -> float:
    return float(np.sort(effort)[len(effort) * 9 // 10 :].sum() / max(1, effort.sum()))


@compiled
def _shuffled(
    start: Ints, agent: Ints, effort: Ints, besides: Ints, draws: int, stream: Keys
) -> Floats:
    shares = np.empty(draws)
    for draw in range(draws):
        total = besides.copy()
        for round in range(len(start) - 1):
            shuffle(stream, effort[start[round] : start[round + 1]])
        for turn, own in enumerate(agent):
            total[own] += effort[turn]
        shares[draw] = _top_tenth(total)
    return shares


@compiled
def _grouped(by: Ints, other: Ints, present: Bools, posted: bool) -> tuple[Ints, Ints]:
    """The `other` ends of each agent's links, in CSR form, without those that were cut."""
    start = np.zeros(len(present) + 2, np.int64)
    for link, own in enumerate(by):
        start[own + 2] += posted or (present[own] and present[other[link]])
    start, ends = np.cumsum(start), np.empty(len(by), np.int64)
    for link, own in enumerate(by):
        if posted or (present[own] and present[other[link]]):
            ends[start[own + 1]] = other[link]
            start[own + 1] += 1
    return start, ends


@compiled
def _replayed(
    turns: TakenTurns,
    start: Ints,
    like_turns: tuple[Ints, Ints, Ints],
    room: Ints,
    links: Readership,
    draws: int,
    stream: Keys,
) -> Floats:
    like, first, end = like_turns
    agents, shares = len(links.leaves), np.empty(draws)
    source, reader, unpicked = links.source, links.reader, np.empty(agents, np.int64)
    for draw in range(draws):
        queue, present = np.arange(agents), np.ones(agents, np.bool_)
        shuffle(stream, queue)
        effort, calls = np.zeros(agents, np.int64), np.zeros(agents, np.int64)
        claims, reputation = np.zeros(agents, np.int64), np.ones((1, agents))
        caller = np.full(agents, _NOBODY)
        for round in range(len(start) - 1):
            if links.by_reputation:
                seed = np.full(1, np.uint64(next_below(stream, 2**53)))
                peers = draw_peers(reputation, seed)[0]
                reader, source = peers[:, 0].copy(), peers[:, 1].copy()
            if links.by_reputation or not round or round in links.leaves:
                present = links.leaves > round
                source_start, sources = _grouped(reader, source, present, links.posted)
                reader_start, readers = _grouped(source, reader, present, links.posted)
            count = start[round + 1] - start[round]
            movers = next_movers(queue, calls, present, start[round], count)
            shuffle(stream, movers)
            pins, made = caller[movers], np.zeros(len(movers), np.int64)
            caller[movers] = _NOBODY
            for at, agent in enumerate(movers):
                own, pin, pool = int(claims[agent] > 0), int(pins[at] != _NOBODY), 0
                read = sources[source_start[agent] : source_start[agent + 1]]
                for place, other in enumerate(read):
                    unpicked[place] = claims[other] - (other == pins[at])
                    pool += unpicked[place]
                sample = min(pool, max(0, room[round] - own - pin))
                helpers = 0 if links.posted else reader_start[agent + 1] - reader_start[agent]
                situation = 2 * min(own + pin + sample, 2) + (helpers > 0)
                low, high = first[situation, round], end[situation, round]
                turn = like[low + next_below(stream, high - low)]
                effort[agent] += turns.effort[turn]
                made[at] = turns.claims[turn]
                if turns.delegates[turn] and helpers:
                    calls[readers[reader_start[agent] + next_below(stream, helpers)]] += 1
                for _ in range(min(turns.cites[turn], own + pin + sample)):
                    pick = next_below(stream, own + pin + sample)
                    if pick < own:
                        own = 0
                        continue
                    if pick < own + pin:
                        author, pin = pins[at], 0
                    else:
                        left, place = next_below(stream, pool), 0
                        while left >= unpicked[place]:
                            left, place = left - unpicked[place], place + 1
                        author, pool, sample = read[place], pool - 1, sample - 1
                        unpicked[place] -= 1
                    calls[author] += 1
                    reputation[0, author] += 1
                    caller[author] = agent if made[at] else caller[author]
            claims[movers] += made
        shares[draw] = _top_tenth(effort)
    return shares
