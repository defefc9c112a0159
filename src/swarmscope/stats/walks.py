"""Random walks on directed graphs."""

import numpy as np

from swarmscope.stats.arrays import Ints, Keys
from swarmscope.stats.kernels import compiled
from swarmscope.stats.random import next_below


@compiled
def edges_walked(
    start: Ints, target: Ints, origin: Ints, steps: Ints, key: Keys, draws: int
) -> Ints:
    """How many distinct edges each of `draws` uniform walks crosses, from each origin.

    The out-edges of node v lead to `target[start[v]:start[v + 1]]`. A walk stops at a dead end.
    """
    used = np.zeros((len(origin), draws), np.int64)
    last_walk = np.full(len(target), -1)
    streams = key.copy()
    for walk in range(len(origin)):
        stream = streams[walk : walk + 1]
        for draw in range(draws):
            node, stamp, crossed = origin[walk], walk * draws + draw, 0
            for _ in range(steps[walk]):
                degree = start[node + 1] - start[node]
                if degree == 0:
                    break
                edge = start[node] + next_below(stream, degree)
                crossed += last_walk[edge] != stamp
                last_walk[edge] = stamp
                node = target[edge]
            used[walk, draw] = crossed
    return used
