"""The rule by which agents who are called on earn turns."""

import numpy as np

from swarmscope.stats.arrays import Bools, Ints
from swarmscope.stats.kernels import compiled


@compiled
def next_movers(queue: Ints, calls: Ints, present: Bools, taken: int, turns: int) -> Ints:
    """The agents who get a round's `turns`, in a run that has had `taken` turns.

    Every second turn goes to the agent with the most unanswered `calls`. The others, and any for
    which no call waits, go to whoever has waited longest, which also settles ties. `queue` has the
    agents in that order. The movers go to its back, and their calls count as answered.
    """
    earned = (taken + turns) // 2 - taken // 2
    waiting = np.zeros(calls.max() + 2, np.int64)
    for agent in queue:
        waiting[calls[agent]] += present[agent]
    # All with more than `least` calls earn a turn, and the first `tied` of those with that many.
    least, tied = len(waiting) - 1, earned
    while least > 1 and waiting[least] < tied:
        least, tied = least - 1, tied - waiting[least]
    unearned = turns - earned + max(0, tied - waiting[least])
    movers, moved, stayed = np.empty(turns, np.int64), 0, 0
    for agent in queue:
        if not present[agent]:
            moves = False
        elif calls[agent] > least or (calls[agent] == least and tied > 0):
            moves, tied = True, tied - (calls[agent] == least)
        else:
            moves, unearned = unearned > 0, unearned - 1
        if moves:
            movers[moved], moved, calls[agent] = agent, moved + 1, 0
        else:
            queue[stayed], stayed = agent, stayed + 1
    queue[stayed:] = movers[:moved]
    return movers[:moved]
