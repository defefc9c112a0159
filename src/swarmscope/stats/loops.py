"""Finds chains of messages that go round the same cycle of agents repeatedly."""

import numpy as np

from swarmscope.stats.arrays import Bools, Ints, compiled

LONGEST_CYCLE = 8


@compiled
def longest_loops(
    sender: Ints, target: Ints, hands_off: Bools, agents: int
) -> tuple[Ints, Ints, Ints]:
    """Return, by cycle length, the size and last message of the longest chain that repeats a cycle.

    The third array gives the message that each continues: the last one that its sender received and
    has not yet passed on. No agent is in a cycle twice. A cycle of two agents counts only if it
    consists of handoffs, since otherwise it is an ordinary dialogue.
    """
    before, holding = np.empty(len(sender), np.int64), np.full(agents, -1)
    period, length = np.zeros(len(sender), np.int64), np.zeros(len(sender), np.int64)
    longest, last = np.zeros(LONGEST_CYCLE + 1, np.int64), np.zeros(LONGEST_CYCLE + 1, np.int64)
    for message in range(len(sender)):
        before[message], holding[sender[message]] = holding[sender[message]], -1
        holding[target[message]], earlier = message, message
        passed = [target[message]]
        while earlier >= 0 and sender[earlier] not in passed and len(passed) < LONGEST_CYCLE:
            passed.append(sender[earlier])
            earlier = before[earlier]
        size, previous = len(passed), before[message]
        dialogue = size == 2 and not hands_off[message]
        if earlier < 0 or sender[earlier] != target[message] or dialogue:
            continue
        period[message] = size
        length[message] = length[previous] + 1 if period[previous] == size else size
        if length[message] > longest[size]:
            longest[size], last[size] = length[message], message
    return longest, last, before
