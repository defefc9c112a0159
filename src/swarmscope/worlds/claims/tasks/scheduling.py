"""The shortest schedule of a job shop, by branch and bound.

It branches over active schedules, by the Giffler–Thompson rule. The bound is the longest remaining
job, or a machine's earliest start, remaining work and shortest tail.
"""

import numpy as np

from swarmscope.stats.arrays import Ints
from swarmscope.stats.kernels import compiled

_NEVER = 2**62


@compiled
def shortest_schedule(machine: Ints, duration: Ints, release: Ints, nodes: int) -> Ints:
    """`[job, step]` start times: the optimum, unless the search ends after `nodes` choices."""
    jobs, steps = machine.shape
    start, best, shortest = np.zeros_like(duration), np.zeros_like(duration), _NEVER
    left = np.zeros((jobs, steps + 1), np.int64)
    for step in range(steps - 1, -1, -1):
        left[:, step] = left[:, step + 1] + duration[:, step]
    # A row for each depth, so that backtracking has nothing to undo.
    levels = jobs * steps + 1
    done, ready = np.zeros((levels, jobs), np.int64), np.zeros((levels, jobs), np.int64)
    free = np.zeros((levels, machine.max() + 1), np.int64)
    tried = np.zeros((levels, jobs), np.bool_)
    ready[0], depth = release, 0
    while depth >= 0 and (nodes > 0 or shortest == _NEVER):
        job = _next_job(
            machine, duration, left, done[depth], ready[depth], free[depth], tried[depth]
        )
        if job < 0:
            depth -= 1
            continue
        step, below, nodes = done[depth, job], depth + 1, nodes - 1
        tried[depth, job], tried[below] = True, False
        done[below], ready[below], free[below] = done[depth], ready[depth], free[depth]
        start[job, step] = max(ready[depth, job], free[depth, machine[job, step]])
        ready[below, job] = free[below, machine[job, step]] = start[job, step] + duration[job, step]
        done[below, job] += 1
        bound = _bound(machine, duration, left, done[below], ready[below], free[below])
        if bound < shortest and below == levels - 1:
            best[:], shortest = start, bound
        elif bound < shortest:
            depth = below
    return best


@compiled
def _next_job(
    machine: Ints, duration: Ints, left: Ints, done: Ints, ready: Ints, free: Ints, tried: Ints
) -> int:
    """Of the untried jobs that conflict with the earliest-ending step, the one with most left."""
    end, first, pick = _NEVER, 0, -1
    for job, step in enumerate(done):
        if step < machine.shape[1]:
            own = max(ready[job], free[machine[job, step]]) + duration[job, step]
            if own < end:
                end, first = own, job
    for job, step in enumerate(done):
        if step == machine.shape[1] or tried[job]:
            continue
        contends = machine[job, step] == machine[first, done[first]] and ready[job] < end
        if (contends or job == first) and (pick < 0 or left[job, step] > left[pick, done[pick]]):
            pick = job
    return pick


@compiled
def _bound(machine: Ints, duration: Ints, left: Ints, done: Ints, ready: Ints, free: Ints) -> int:
    head, tail = np.full(len(free), _NEVER), np.full(len(free), _NEVER)
    work, bound = np.zeros(len(free), np.int64), 0
    for job in range(len(done)):
        time = ready[job]
        for step in range(done[job], machine.shape[1]):
            own = machine[job, step]
            time = max(time, free[own])
            head[own], tail[own] = min(head[own], time), min(tail[own], left[job, step + 1])
            work[own] += duration[job, step]
            time += duration[job, step]
        bound = max(bound, time)
    for own in range(len(free)):
        if work[own]:
            bound = max(bound, head[own] + work[own] + tail[own])
    return bound
