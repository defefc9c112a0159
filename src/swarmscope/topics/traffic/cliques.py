"""Whether agents keep to groups, beyond what the reply null gives."""

from swarmscope.analysis.contracts import Detector, Judgement, Scope, Topic
from swarmscope.analysis.needs import CHOSEN_TRAFFIC, TRAFFIC
from swarmscope.analysis.null_test import NullTest, against_null
from swarmscope.document import Metric, phrases
from swarmscope.topics.traffic import structure
from swarmscope.topics.traffic.candidates import all_agents, obstacle
from swarmscope.topics.traffic.graph import TrafficGraph, whole_graph

EXCESS_OF_INTEREST, _DISTINCT, _EDGES_SEARCHED = 0.03, 0.1, 20_000


def _judge(scope: Scope) -> Judgement:
    """Modularity against the reply null, whose draws get the same search for groups."""
    runs = all_agents(scope.analysis).runs
    test = against_null(runs, scope.cell, "modularity")
    statement = (
        f"Modularity (how far messages stay within groups) is {phrases.number(test.value)}, where "
        f"chance and replying alone would give {phrases.number(test.null)}"
    )
    plain = Metric("modularity", "")
    verdict, text = obstacle(scope, runs, test) or test.judge(statement, EXCESS_OF_INTEREST, plain)
    if verdict == "present" and not scope.analysis.is_study:
        return _in_a_real_system(whole_graph(scope.analysis), test, text)
    return Judgement(verdict, text, test.numbers())


def _in_a_real_system(graph: TrafficGraph, test: NullTest, text: str) -> Judgement:
    """Real systems have designed routes, which the null does not know. Those are ruled out here."""
    import networkx as nx

    numbers, links = test.numbers(), nx.Graph()
    busiest = graph.edges.top_k(_EDGES_SEARCHED, by=["count", "source", "target"])
    busiest = busiest.select("source", "target", "count").sort("source", "target")
    for one, other, count in busiest.rows():
        back = links.get_edge_data(one, other, {}).get("weight", 0)
        links.add_edge(one, other, weight=count + back)
    if graph.is_a_group_chat:
        text = "This is a group chat, in which all agents hear every message."
        return Judgement("not_measurable", text, numbers)
    if links.number_of_edges() <= len(links) and nx.is_connected(links):
        text = "Traffic follows one chain, tree or ring, which has no room for a clique."
        return Judgement("absent", text, numbers)
    if test.excess.estimate < _DISTINCT:
        text += f" Merely passing work along can give an excess under {_DISTINCT}."
        return Judgement("inconclusive", text, numbers)
    communities = map(sorted, nx.community.louvain_communities(links, seed=0))
    groups = sorted(communities, key=lambda group: (-len(group), group))
    listed = "; ".join(phrases.names(group, 4) for group in groups[:4])
    text += (
        f" Over all runs the groups are: {listed}{'; and more' if groups[4:] else ''}. Unless they "
        "are meant to work apart, try an agent or a summary that bridges them."
    )
    return Judgement("present", text, {**numbers, "groups": [one[:100] for one in groups[:100]]})


_QUESTION, _BLANK = "Do cliques form?", NullTest().numbers()
_CLIQUES = Detector(
    "cliques", _QUESTION, _judge, (TRAFFIC,), (CHOSEN_TRAFFIC,), is_problem=True, blank=_BLANK
)
TOPIC = Topic((structure.MEASURE,), (_CLIQUES,))
