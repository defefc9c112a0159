"""Walks over the graph of events and their parents, with no recursion.

Events are numbered from 0. The parents of e are `parent[start[e]:start[e + 1]]`, and likewise for
children. The graph has no cycle, but a parent may be logged after its child.
"""

import numpy as np

from swarmscope.stats.arrays import Bools, Ints
from swarmscope.stats.kernels import compiled


@compiled
def parents_first(waiting: Ints, start: Ints, child: Ints) -> Ints:
    """Sort events topologically, leaving out any that are on a cycle or descend from one. `waiting`
    holds each event's number of parents, and is overwritten."""
    order, head, tail = np.empty(len(waiting), np.int64), 0, 0
    for event in range(len(waiting)):
        order[tail] = event
        tail += waiting[event] == 0
    while head < tail:
        for at in range(start[order[head]], start[order[head] + 1]):
            waiting[child[at]] -= 1
            if waiting[child[at]] == 0:
                order[tail] = child[at]
                tail += 1
        head += 1
    return order[:tail]


@compiled
def reachable(roots: Ints, start: Ints, child: Ints, kind: Ints, kinds: int) -> Ints:
    """`[root, kind]`: how many events of each kind descend from each root.

    Sixty-four roots go at once, as the bits of a word, over only the events that they reach.
    """
    events = len(kind)
    counts, stack = np.zeros((len(roots), kinds), np.int64), np.empty(events, np.int64)
    under, waiting = np.zeros(events, np.int64), np.zeros(events, np.int64)
    # For each kind, 64 binary counters stored sideways: word b holds bit b of every counter.
    digits = np.zeros((kinds, 40), np.int64)
    for first in range(0, len(roots), 64):
        size = depth = min(64, len(roots) - first)
        stack[:size] = roots[first : first + size]
        while depth:
            depth -= 1
            for at in range(start[stack[depth]], start[stack[depth] + 1]):
                waiting[child[at]] += 1
                if waiting[child[at]] == 1:
                    stack[depth], depth = child[at], depth + 1
        digits[:], depth = 0, size
        for bit in range(size):
            stack[bit], under[roots[first + bit]] = roots[first + bit], 1 << bit
        while depth:
            depth -= 1
            event = stack[depth]
            for at in range(start[event], start[event + 1]):
                under[child[at]] |= under[event]
                waiting[child[at]] -= 1
                if waiting[child[at]] == 0:
                    stack[depth], depth = child[at], depth + 1
            carry, digit, under[event] = under[event], 0, 0
            while carry:
                before = digits[kind[event], digit]
                digits[kind[event], digit], carry, digit = before ^ carry, before & carry, digit + 1
        for own in range(kinds):
            for digit in range(40):
                for bit in range(size if digits[own, digit] else 0):
                    counts[first + bit, own] += (digits[own, digit] >> bit & 1) << digit
        for bit in range(size):
            counts[first + bit, kind[roots[first + bit]]] -= 1
    return counts


@compiled
def owners(order: Ints, start: Ints, parent: Ints) -> Ints:
    """The root of each event's cascade, following its earliest parent."""
    owner = np.arange(len(start) - 1)
    for event in order:
        if start[event + 1] > start[event]:
            owner[event] = owner[parent[start[event] : start[event + 1]].min()]
    return owner


@compiled
def leading_to(order: Ints, start: Ints, parent: Ints, goal: Bools, stop: Bools) -> Bools:
    """Whether a `goal` event builds on each event, directly or by a path with no `stop` on it."""
    leads = np.zeros(len(goal), np.bool_)
    for event in order[::-1]:
        if goal[event] or (leads[event] and not stop[event]):
            for at in range(start[event], start[event + 1]):
                leads[parent[at]] = True
    return leads


@compiled
def longest_paths(order: Ints, start: Ints, parent: Ints, member: Bools) -> Ints:
    """For each `member` event that has no member as a parent: the length of the longest path of
    members that starts there. Zero for all other events."""
    length = member.astype(np.int64)
    for event in order[::-1]:
        starts = True
        for at in range(start[event], start[event + 1] if member[event] else 0):
            if member[parent[at]]:
                length[parent[at]], starts = max(length[parent[at]], length[event] + 1), False
        length[event] *= starts
    return length


@compiled
def subtree_sizes(order: Ints, parent: Ints) -> Ints:
    """The size of each node's subtree, in a forest whose roots have a negative parent."""
    size = np.ones(len(parent), np.int64)
    for node in order[::-1]:
        if parent[node] >= 0:
            size[parent[node]] += size[node]
    return size


@compiled
def windows(target: Ints, time: Ints, width: int) -> Ints:
    """Group hits, sorted by target and time, into windows, and return the first hit of each one's
    window. A window holds the hits on a target within `width` of its first hit."""
    opener = np.arange(len(target))
    for at in range(1, len(target)):
        first = opener[at - 1]
        if target[at] == target[first] and time[at] - time[first] <= width:
            opener[at] = first
    return opener
