"""From the `topology` setting to each run's network."""

import math
import random
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from pydantic import Field

from swarmscope.engine.contracts import Batch, Game, Settings
from swarmscope.engine.inputs import Inputs
from swarmscope.engine.topologies import custom, shapes
from swarmscope.engine.topologies.erdos_renyi import erdos_renyi
from swarmscope.engine.topologies.network import Network
from swarmscope.errors import InputError, suggest
from swarmscope.log import NOTHING, Origin, Recorder
from swarmscope.plugins import blaming, is_plugin
from swarmscope.stats.arrays import Floats, Ints, Keys
from swarmscope.stats.turns.reputation import PEERS, draw_peers

MAX_AGENTS = 100_000
MAX_EDGES = 20_000_000

_TEAMS = ["hierarchical", "modular"]
TOPOLOGIES = {
    "chain": "Each agent is linked to the next.",
    "ring": "A chain whose ends are linked.",
    "star": "Agent 0 is linked to every other.",
    "tree": "A binary tree under agent 0.",
    "hierarchical": "Teams under leads, and leads under agent 0.",
    "modular": "Cliques joined by bridges.",
    "complete": "Every pair is linked.",
    "sparse_mesh": "A connected random graph in which all have the same degree.",
    "dynamic_reputation": "Two peers each, drawn every round in proportion to reputation.",
    "erdos_renyi": "Uniform among the strongly connected digraphs of a given density.",
}
_USED_BY = {"density": ["erdos_renyi"], "degree": ["sparse_mesh"], "team_size": _TEAMS}

Generator = Callable[[Keys], list[Ints]]


class TopologySettings(Settings):
    agents: int = Field(8, ge=2, le=MAX_AGENTS, description="Agents in a run")
    topology: str | dict[str, Any] = Field(
        "complete", description="A topology's name, an edge-list file, or module:function"
    )
    density: float = Field(0.5, gt=0, le=1, description="Share of possible edges, in erdos_renyi")
    team_size: int | None = Field(None, ge=2, description="Members of a team or clique [⌈√N⌉]")
    degree: int | None = Field(None, ge=1, description="Neighbours in sparse_mesh [4]")


class Topology:
    """Validates the topology settings, and draws each run's network.

    `everyone_writes` requires an out-edge for every agent. Under dynamic_reputation, edges lead
    from an agent to the peers that it draws; `read_peers` reverses them.
    """

    def __init__(
        self,
        settings: TopologySettings,
        inputs: Inputs,
        everyone_writes: bool = False,
        read_peers: bool = False,
    ) -> None:
        self.agents = settings.agents
        self.names = [f"A{agent}" for agent in range(self.agents)]
        self._everyone_writes, self._read_peers = everyone_writes, read_peers
        self._edges, self._always_chain = PEERS * self.agents, inputs.first_rules
        self._generate: Generator | None = None
        self.warnings = unused_settings(settings)
        kind = settings.topology
        if isinstance(kind, dict):
            self._use_graph(custom.from_table(kind), settings)
        elif kind in TOPOLOGIES:
            self._generate = self._built_in(kind, settings)
        elif is_plugin(kind) and not inputs.exists(kind):
            thing = inputs.load(kind)
            if callable(thing):
                self._generate = partial(self._call, kind, thing)
            else:
                with blaming(kind):
                    self._use_graph(custom.from_table(custom.as_table(thing)), settings)
        elif inputs.exists(kind) or "." in kind or "/" in kind:
            self._use_graph(inputs.read(kind, custom.from_file), settings)
        else:
            raise InputError(f"unknown topology '{kind}'. {suggest(kind, TOPOLOGIES)}")

    @property
    def mean_degree(self) -> int:
        return -(-self._edges // self.agents)

    def footprint(self, rounds: int) -> int:
        return 5 * self._edges * (1 if self._generate else rounds)

    def draw(self, batch: Batch, log: Recorder) -> Network:
        """The network at the start of each run."""
        if self._generate is None:
            return self._by_reputation(batch, 0, np.zeros((len(batch), self.agents)))
        network = Network.of(self.agents, self._generate(batch.keys("topology")))
        _log_edges(network, batch, log, NOTHING)
        return network

    def redraw(self, network: Network, game: Game[Any], round: int) -> Network:
        """This round's network. Only dynamic_reputation changes it, weighting by 1 + citations."""
        if self._generate is None:
            network = self._by_reputation(game.batch, round, game.citations)
            _log_edges(network, game.batch, game.log, round)
        return network

    def _by_reputation(self, batch: Batch, round: int, citations: Floats) -> Network:
        peers = Network.of(self.agents, list(draw_peers(1 + citations, batch.keys("peers", round))))
        return peers.reversed() if self._read_peers else peers

    def _built_in(self, kind: str, settings: TopologySettings) -> Generator | None:
        agents = self.agents
        if kind == "dynamic_reputation":
            return None
        if kind == "erdos_renyi":
            self._set_edge_count(_edges_at(settings.density, agents))
            return partial(erdos_renyi, agents, self._edges, always_chain=self._always_chain)
        if kind == "sparse_mesh":
            degree = _mesh_degree(settings.degree, agents)
            self._set_edge_count(agents * degree)
            mesh = partial(shapes.sparse_mesh, agents, degree)
            return lambda key: [shapes.both_ways(mesh(seed)) for seed in key.tolist()]
        team = min(settings.team_size or math.isqrt(agents - 1) + 1, agents)
        self._set_edge_count(agents * {"complete": agents - 1, "modular": team}.get(kind, 2))
        shape = getattr(shapes, kind)
        pairs = shape(agents, team) if kind in _TEAMS else shape(agents)
        return _always(shapes.both_ways(pairs))

    def _set_edge_count(self, edges: int) -> None:
        if edges > MAX_EDGES:
            raise InputError(
                f"this topology would have {edges:,} edges, past the limit of {MAX_EDGES:,}. "
                "Use fewer agents or a sparser topology."
            )
        self._edges = edges

    def _use_graph(self, graph: custom.EdgeList, settings: TopologySettings) -> None:
        if "agents" not in settings.model_fields_set:
            self.agents = len(graph.names)
        self._check(graph)
        if apart := custom.disconnected_agents(graph):
            self.warnings.append(
                f"The topology is not strongly connected: {', '.join(apart[:8])} cannot both reach "
                "and be reached by the rest. Check the names and the directions of the edges."
            )
        self.names, self._edges = graph.names, len(graph.edges)
        self._generate = _always(graph.edges)

    def _call(self, name: str, function: Callable[..., Any], key: Keys) -> list[Ints]:
        graphs = []
        for seed in key.tolist():
            with blaming(name):
                table = custom.as_table(function(self.agents, random.Random(seed)))
            graphs.append(custom.from_table({**table, "nodes": list(range(self.agents))}))
            self._check(graphs[-1])
        return [graph.edges for graph in graphs]

    def _check(self, graph: custom.EdgeList) -> None:
        if len(graph.names) != self.agents:
            raise InputError(
                f"the topology has {len(graph.names)} agents ({', '.join(graph.names[:12])}), "
                f"but 'agents' is {self.agents}. Set agents={len(graph.names)}, or fix the graph."
            )
        silent = np.setdiff1d(np.arange(self.agents), graph.edges[:, 0])
        if self._everyone_writes and len(silent):
            raise InputError(
                f"agent '{graph.names[silent[0]]}' has no out-edge in the topology, and this world "
                "needs one for every agent. Edges are directed: list both ways where you mean both."
            )


def unused_settings(settings: TopologySettings) -> list[str]:
    return [
        f"'{name}' has no effect on a topology other than {' or '.join(users)}."
        for name, users in _USED_BY.items()
        if name in settings.model_fields_set and settings.topology not in users
    ]


def _always(edges: Ints) -> Generator:
    return lambda key: [edges] * len(key)


def _edges_at(density: float, agents: int) -> int:
    edges = round(density * (agents * (agents - 1)))
    if edges < agents:
        raise InputError(
            f"density {density:g} gives {edges} edges, and {agents} agents need {agents} to be "
            f"connected. The least density possible is 1/{agents - 1} = {1 / (agents - 1):.6g}."
        )
    return edges


def _mesh_degree(degree: int | None, agents: int) -> int:
    degree = degree or min(4, agents - 1)
    if degree >= agents or degree * agents % 2 or (degree == 1 and agents > 2):
        raise InputError(
            f"no connected mesh gives {agents} agents {degree} neighbours each. "
            f"Choose a degree from 2 to {agents - 1} whose product with {agents} is even."
        )
    return degree


def _log_edges(network: Network, batch: Batch, log: Recorder, round: int) -> None:
    row, source, target = network.edges()
    log.add("edges", batch.run[row], round=round, source=source, target=target, origin=Origin.WORLD)
