"""Work that goes round the same agents again and again."""

import numpy as np

from swarmscope.stats.arrays import Bools, Ints, compiled

LONGEST_CYCLE = 8


@compiled
def longest_loops(
    sender: Ints, target: Ints, hands_off: Bools, agents: int
) -> tuple[Ints, Ints, Ints]:
    """For each length of cycle: the most messages in an unbroken chain that repeats one, and the
    chain's last message. Also, for each message, the one that it continues.

    A message continues the last that its sender received and has not yet passed on. A cycle has no
    agent twice, and one of two agents counts only in handoffs, since otherwise it is a dialogue.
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
