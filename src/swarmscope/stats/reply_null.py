"""Null models that keep who sends when, and redraw the recipients."""

from typing import NamedTuple

import numpy as np

from swarmscope.stats.arrays import Floats, Ints, Keys, ratio
from swarmscope.stats.bits import ones
from swarmscope.stats.kernels import compiled_after
from swarmscope.stats.random import next_pair

UNASKED, ELSEWHERE, REPLY = 0, 1, 2
"""UNASKED: nobody had written to the sender. REPLY: it wrote to one who had. Else ELSEWHERE."""

_FITTING_MESSAGES, _FITTING_STEPS = 12_000, 10
_LARGE_CALL = 30_000


class History(NamedTuple):
    """The messages of some runs with equally many agents, sorted by run, round and sender.

    Run r has the turns `run[r]:run[r + 1]`. Turn k, the messages `turn[k]:turn[k + 1]`, is what one
    agent sent in one round. `repeats[m]` is the first message of m's turn with the same recipient.
    In a log without rounds, `round` is negative, a turn is a burst along one edge, and it answers
    all that its sender got since last sending. Turn k may go to `allowed[start[o]:start[o + 1]]`
    with o = `offer[k]`, or to anyone if `allowed` is empty. Each agent of each run has such a list,
    and so has each turn with options of its own.
    Message m stands for `weight[m]` copies in a row, which go to one recipient in every draw.
    """

    agents: int
    sender: Ints
    round: Ints
    turn: Ints
    repeats: Ints
    start: Ints
    allowed: Ints
    weight: Ints
    offer: Ints
    run: Ints

    @property
    def sizes(self) -> Ints:
        """The number of messages in each run."""
        return np.diff(self.turn[self.run]).astype(np.int64)


class Drawn(NamedTuple):
    """`[history, message]`: the recipients, and whether each was UNASKED, ELSEWHERE or a REPLY.
    `[history, run]`: the weight of the messages that were not UNASKED, and of the replies."""

    targets: Ints
    kinds: Ints
    asked: Ints
    replies: Ints

    @property
    def reply_rate(self) -> Floats:
        """Of the messages whose sender had been written to, the share that went to such a one."""
        return ratio(self.replies, self.asked)


def simulate(history: History, probability: float | Floats, draws: int, stream: Keys) -> Drawn:
    """New histories. Each run has its own `stream`, and may have its own `probability`.

    With that probability, a message answers someone who wrote to its sender in the simulated
    previous round. Otherwise it goes to anyone allowed. Zero gives the uniform null, and a negative
    value is the probability of avoiding those writers. Messages of a turn have different
    recipients, except where the real ones were the same.
    """
    targets = np.empty((draws, len(history.sender)), np.int32)
    return _played(history, probability, draws, targets, stream, True)


def classify(history: History, target: Ints) -> Drawn:
    """Classify the real messages, and return them in the same form as `simulate`."""
    unused = np.zeros(len(history.run) - 1, np.uint64)
    return _played(history, 0.0, 1, target.astype(np.int32).reshape(1, -1), unused, False)


def matching_probability(
    history: History, observed: Floats, key: Keys, most_histories: int | None = None
) -> Floats:
    """Find by bisection the reply probability that reproduces each run's observed reply rate.

    It is lower than that rate, since a uniform draw can also be a reply. It is negative for agents
    who reply less than by chance; clipping it at zero would bias the null. Each step simulates
    12,000 messages of each run, in `most_histories` at most.
    """
    enough = np.minimum(-(-_FITTING_MESSAGES // history.sizes), most_histories or _FITTING_MESSAGES)
    histories = np.where(np.isnan(observed), 0, enough)
    low, high = np.full(len(observed), -1.0), np.ones(len(observed))
    scratch = np.empty((1, len(history.sender)), np.int32)
    for _ in range(_FITTING_STEPS):
        middle = (low + high) / 2
        drawn = _played(history, middle, histories, scratch, key.copy(), True)
        too_low = drawn.reply_rate[0] < observed
        low, high = np.where(too_low, middle, low), np.where(too_low, high, middle)
    return np.where(np.isnan(observed), 0, (low + high) / 2)


def _played(
    history: History,
    probability: float | Floats,
    draws: int | Ints,
    targets: Ints,
    stream: Keys,
    redraw: bool,
) -> Drawn:
    """Draws past the last row of `targets` overwrite that row, and add to its totals."""
    runs = len(stream)
    asked, replies = np.zeros((2, len(targets), runs), np.int64)
    drawn = Drawn(targets, np.empty(targets.shape, np.int8), asked, replies)
    task = _Simulation(np.full(runs, probability, np.float64), np.full(runs, draws), stream, redraw)
    if history.agents < 64:
        _loop_on_bits(history, task, drawn, _may_write(history), np.zeros((2, 64), np.int64))
    else:
        _loop_on_lists(history, task, drawn)
    return drawn


class _Simulation(NamedTuple):
    """What to simulate for each run. Without `redraw`, the real messages are only classified."""

    probability: Floats
    draws: Ints
    stream: Keys
    redraw: bool


def _steps(history: History, task: _Simulation, *_: object) -> int:
    """A large call is always followed by more, so interpreting it would be time lost."""
    steps = int(history.sizes @ task.draws)
    return steps if steps <= _LARGE_CALL else 10 * steps


def _may_write(history: History) -> Ints:
    """Each list of allowed recipients as the bits of an integer."""
    lists, everyone = np.arange(len(history.start) - 1), (1 << history.agents) - 1
    if not len(history.allowed):
        return everyone - (1 << lists % history.agents)
    bits = np.zeros(len(lists), np.int64)
    np.add.at(bits, np.repeat(lists, np.diff(history.start)), 1 << history.allowed.astype(np.int64))
    return bits


@compiled_after(250_000, _steps)
def _loop_on_bits(
    history: History, task: _Simulation, drawn: Drawn, may_write: Ints, scratch: Ints
) -> None:
    """The simulation for fewer than 64 agents, in which a set of agents fits in one integer."""
    agents, sender, round, turn, repeats, _, _, weight, offer, turns_of = history
    inbox, arriving = scratch[0], scratch[1]
    for run in range(len(task.draws)):
        probability, state = float(task.probability[run]), task.stream[run]
        for draw in range(task.draws[run]):
            row = min(draw, len(drawn.targets) - 1)
            target, kind, now, asked, replies = drawn.targets[row], drawn.kinds[row], -9, 0, 0
            for index in range(turns_of[run], turns_of[run + 1]):
                first = int(turn[index])
                me = int(sender[first])
                if round[first] != now:
                    follows, now = round[first] == now + 1, int(round[first])
                    for agent in range(agents):
                        inbox[agent], arriving[agent] = arriving[agent] if follows else 0, 0
                writers, free = int(inbox[me]), int(may_write[offer[index]])
                if now < 0:
                    writers, arriving[me] = int(arriving[me]), 0
                for message in range(first, turn[index + 1]):
                    to = int(target[repeats[message]])
                    if task.redraw and repeats[message] == message:
                        state, chance, pick = next_pair(state)
                        if chance < probability and writers & free:
                            options = writers & free
                            for _ in range(int(pick * ones(options))):
                                options &= options - 1
                            to = ones((options & -options) - 1)
                        else:
                            shuns = chance < -probability and free & ~writers
                            options = free & ~writers if shuns else free
                            to = int(pick * agents)
                            while not options >> to & 1:
                                state, chance, pick = next_pair(state)
                                to = int(pick * agents)
                    answers, copies = writers >> to & 1, int(weight[message])
                    target[message], kind[message] = to, (writers != 0) + answers
                    asked, replies = asked + copies * (writers != 0), replies + copies * answers
                    free &= ~(1 << to)
                    arriving[to] |= 1 << me
            drawn.asked[row, run] += asked
            drawn.replies[row, run] += replies
        task.stream[run] = state


@compiled_after(50_000, _steps)
def _loop_on_lists(history: History, task: _Simulation, drawn: Drawn) -> None:
    """The simulation for any number of agents. Its cost does not grow with the number of pairs."""
    agents, sender, round, turn, repeats, start, allowed, weight, offer, turns_of = history
    # Inboxes are linked lists of messages, one for odd rounds and one for even, dated by a clock.
    newest, dated = np.zeros((2, agents), np.int64), np.full((2, agents), -9)
    earlier, writers = np.empty(len(sender), np.int64), np.zeros(agents, np.int64)
    wrote, taken, permitted = np.full(agents, -1), np.full(agents, -1), np.full(agents, -1)
    stamp, clock, anyone = 0, 0, len(allowed) == 0
    for run in range(len(task.draws)):
        probability, state = task.probability[run], task.stream[run]
        for draw in range(task.draws[run]):
            row = min(draw, len(drawn.targets) - 1)
            target, kind = drawn.targets[row], drawn.kinds[row]
            for index in range(turns_of[run], turns_of[run + 1]):
                first, stamp = turn[index], stamp + 1
                me, now = sender[first], clock + max(round[first], 0)
                then = now - (round[first] >= 0)
                low, high = np.int64(start[offer[index]]), np.int64(start[offer[index] + 1])
                choices = agents - 1 if anyone else high - low
                for at in range(low, high):
                    permitted[allowed[at]] = stamp
                letter = newest[then & 1, me] if dated[then & 1, me] == then else -1
                asked, waiting, left, dated[then & 1, me] = int(letter >= 0), 0, choices, -9
                while letter >= 0:
                    writer = sender[letter]
                    if wrote[writer] != stamp and (anyone or permitted[writer] == stamp):
                        writers[waiting], waiting = writer, waiting + 1
                    wrote[writer], letter = stamp, earlier[letter]
                listed = waiting
                for message in range(first, turn[index + 1]):
                    to = int(target[repeats[message]])
                    if repeats[message] == message:
                        state, chance, pick = next_pair(state)
                        answers = chance < probability and waiting
                        shuns = chance < -probability and waiting < left
                        while task.redraw:
                            if answers:
                                to = writers[int(pick * listed)]
                            else:
                                to = int(pick * choices)
                                to = to + (to >= me) if anyone else int(allowed[low + to])
                            if taken[to] != stamp and not (shuns and wrote[to] == stamp):
                                break
                            state, chance, pick = next_pair(state)
                        waiting, left, taken[to] = waiting - (wrote[to] == stamp), left - 1, stamp
                        earlier[message] = newest[now & 1, to] if dated[now & 1, to] == now else -1
                        newest[now & 1, to], dated[now & 1, to] = message, now
                    replies = int(wrote[to] == stamp)
                    target[message], kind[message] = to, asked + replies
                    drawn.asked[row, run] += asked * weight[message]
                    drawn.replies[row, run] += replies * weight[message]
            clock += max(round[turn[turns_of[run + 1]] - 1], 0) + 4
        task.stream[run] = state


def initiating(sender: Ints, target: Ints, weight: Ints) -> Ints:
    """How many of each message's `weight` copies are not replies.

    B → A is a reply if an A → B is still unanswered.
    """
    open_calls: dict[tuple[int, int], int] = {}
    starts = weight.copy()
    messages = zip(sender.tolist(), target.tolist(), weight.tolist(), strict=True)
    for message, (a, b, copies) in enumerate(messages):
        if replies := min(copies, open_calls.get((b, a), 0)):
            open_calls[b, a] -= replies
            starts[message] -= replies
        open_calls[a, b] = open_calls.get((a, b), 0) + copies - replies
    return starts
