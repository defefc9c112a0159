"""The graphs of a batch of runs, as one sparse matrix."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from swarmscope.stats.arrays import Bools, Floats, Ints, offsets
from swarmscope.stats.kernels import compiled


class Network(NamedTuple):
    """Sorted out-neighbours in CSR form. Agent a of run r is the node `r * agents + a`."""

    agents: int
    start: Ints
    target: Ints

    @classmethod
    def of(cls, agents: int, graphs: Sequence[Ints]) -> "Network":
        """Build a network from each run's (source, target) pairs, which must be distinct."""
        row = np.repeat(np.arange(len(graphs)), [len(graph) for graph in graphs])
        source, target = np.concatenate(graphs).T
        node, target = np.divmod(np.sort((row * agents + source) * agents + target), agents)
        return cls(agents, offsets(node, len(graphs) * agents), target)

    def edges(self) -> tuple[Ints, Ints, Ints]:
        """The row, source and target of every edge."""
        node = np.repeat(np.arange(len(self.start) - 1), np.diff(self.start))
        return node // self.agents, node % self.agents, self.target

    def degrees(self) -> Ints:
        """`[row, agent]`: its edges in and out."""
        row, _, target = self.edges()
        incoming = np.bincount(row * self.agents + target, minlength=len(self.start) - 1)
        return (incoming + np.diff(self.start)).reshape(-1, self.agents)

    def without(self, gone: Bools | None) -> "Network":
        """A copy without the edges of the agents for which `gone[row, agent]` is true."""
        if gone is None:
            return self
        row, source, target = self.edges()
        kept = ~(gone[row, source] | gone[row, target])
        node = row * self.agents + source
        return Network(self.agents, offsets(node[kept], gone.size), target[kept])

    def reversed(self) -> "Network":
        row, source, target = self.edges()
        node = row * self.agents + target
        order = np.argsort(node, kind="stable")
        return Network(self.agents, offsets(node, len(self.start) - 1), source[order])

    def walks(self) -> Ints:
        """`[row, place]`: the agents in depth-first order, which keeps neighbours near."""
        return _depth_first(self.start, self.target, self.agents).reshape(-1, self.agents)

    def targets(self, row: int, agent: int) -> Ints:
        node = row * self.agents + agent
        return self.target[self.start[node] : self.start[node + 1]]

    def pick(self, row: Ints, agent: Ints, draw: Floats) -> Ints:
        """One out-neighbour of each agent, uniform where `draw` is uniform on [0, 1)."""
        node = row * self.agents + agent
        degree = self.start[node + 1] - self.start[node]
        edge: Ints = self.start[node] + (draw * degree).astype(np.int64)
        return self.target[edge]


@compiled
def _depth_first(start: Ints, target: Ints, agents: int) -> Ints:
    nodes, edge = len(start) - 1, start.copy()
    order, seen, met = np.empty(nodes, np.int64), np.zeros(nodes, np.bool_), 0
    for root in range(nodes):
        path = [root]
        while path:
            node = path[-1]
            if not seen[node]:
                order[met], seen[node], met = node % agents, True, met + 1
            if edge[node] == start[node + 1]:
                path.pop()
                continue
            other, edge[node] = node - node % agents + target[edge[node]], edge[node] + 1
            if not seen[other]:
                path.append(other)
    return order
