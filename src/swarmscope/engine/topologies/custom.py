"""A user's own graph: an edge list in a file or a study, or a NetworkX graph."""

import io
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from swarmscope.engine.inputs import Files
from swarmscope.errors import InputError
from swarmscope.importers.tables.cells import delimited
from swarmscope.importers.tables.edges import read_pairs
from swarmscope.io.files import natural_order, parse_json
from swarmscope.stats.arrays import Ints


class EdgeList(NamedTuple):
    names: list[str]
    edges: Ints


def as_table(graph: Any) -> dict[str, Any]:
    """Convert a NetworkX graph or a list of pairs to the table that a study file would hold."""
    import networkx as nx

    if not isinstance(graph, nx.Graph):
        return {"edges": [[str(end) for end in edge] for edge in graph]}
    edges = [[str(source), str(target)] for source, target in graph.to_directed().edges()]
    return {"nodes": [str(node) for node in graph], "edges": edges}


def from_table(table: dict[str, Any]) -> EdgeList:
    edges, nodes = table.get("edges"), table.get("nodes", [])
    pairs = isinstance(edges, list) and all(isinstance(e, list) and len(e) == 2 for e in edges)
    if not pairs or not isinstance(nodes, list) or table.keys() - {"edges", "nodes"}:
        raise InputError("a graph must look like {edges = [[0, 1], [1, 0]]}.")
    return _number(nodes, edges or [])


def from_file(files: Files) -> EdgeList:
    """Read a JSON list of pairs, or a table of two columns with or without a header."""
    ((name, text),) = files.items()
    if name.lower().endswith(".json"):
        content = parse_json(text, name)
        return from_table(content if isinstance(content, dict) else {"edges": content})
    return _number([], read_pairs(delimited(io.StringIO(text), name), name))


def disconnected_agents(graph: EdgeList) -> list[str]:
    """The names of the agents outside the largest strongly connected component."""
    import networkx as nx

    digraph = nx.DiGraph(graph.edges.tolist())
    largest = max(nx.strongly_connected_components(digraph), key=len)
    return [name for agent, name in enumerate(graph.names) if agent not in largest]


def _number(nodes: Iterable[Any], edges: Sequence[Sequence[Any]]) -> EdgeList:
    """Number the agents in numeric order if all names are numbers, or else by first mention."""
    names = list(dict.fromkeys(map(str, [*nodes, *(end for edge in edges for end in edge)])))
    if all(name.isdecimal() for name in names):
        names.sort(key=natural_order)
    index = {name: number for number, name in enumerate(names)}
    pairs = np.array([[index[str(end)] for end in edge] for edge in edges], np.int64)
    if not len(pairs):
        raise InputError("the graph has no edges.")
    if len(loops := pairs[pairs[:, 0] == pairs[:, 1], 0]):
        raise InputError(f"the graph has an edge from '{names[loops[0]]}' to itself. Remove it.")
    return EdgeList(names, np.unique(pairs, axis=0))
