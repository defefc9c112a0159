"""The rules of the relay."""

from typing import Any

import numpy as np

from swarmscope.engine.contracts import Actions, Batch, Game, Turns
from swarmscope.engine.topologies import Topology
from swarmscope.errors import IllegalAction
from swarmscope.log import NOTHING, Origin, Recorder
from swarmscope.stats.arrays import Ints
from swarmscope.stats.kernels import compiled
from swarmscope.stats.random import uniform
from swarmscope.worlds.relay.scenario_arrays import ScenarioArrays
from swarmscope.worlds.relay.settings import RelaySettings
from swarmscope.worlds.relay.views import RelayView, RelayViews


class RelayGame(Game[RelayViews]):
    """All agents share one conversation or, if `local`, each pair of agents has its own."""

    def __init__(
        self,
        batch: Batch,
        log: Recorder,
        scenarios: ScenarioArrays,
        topology: Topology,
        settings: RelaySettings,
    ) -> None:
        super().__init__(batch, log)
        self.scenarios, self.topology = scenarios, topology
        self.messages, self.local = settings.messages, settings.visibility == "local"
        runs, scenario = len(batch), batch.replicate % len(scenarios.names)
        self.scenario = scenario
        self.attributes = {
            "scenario": [scenarios.names[number] for number in scenario],
            "visibility": settings.visibility,
        }
        self.network = topology.draw(batch, log)
        self.citations = np.zeros((runs, topology.agents))
        self.speaker = np.zeros(runs, np.int64)

        spare = scenarios.most_facts - scenarios.hands.shape[2] if self.local else 0
        padding = (0, 0), (0, 0), (0, spare)
        self.known = np.pad(scenarios.hands[scenario], padding, constant_values=NOTHING)
        # Each fact's first mention in each conversation, in order.
        mentions = self.messages if self.local else scenarios.most_facts
        self.conversation = np.full((runs, mentions), NOTHING)
        self.mentioned = np.full((runs, mentions), NOTHING)
        self.mentions = np.zeros(runs, np.int64)

        expected = scenarios.expected[scenario]
        # NOTHING is -1, so the extra last entry maps it to NOTHING.
        self.text = np.full(len(scenarios.texts) + 1, NOTHING)
        used = np.append(scenarios.hands[np.unique(scenario)], expected)
        for fact in np.setdiff1d(used, NOTHING):
            self.text[fact] = log.text(scenarios.texts[fact])
        row, agent, _ = held = np.nonzero(self.known != NOTHING)
        log.add("facts", run=batch.run[row], epoch=0, agent=agent, text=self.text[self.known[held]])
        row, _ = wanted = np.nonzero(expected != NOTHING)
        log.add("facts", run=batch.run[row], epoch=0, text=self.text[expected[wanted]])

    def names(self) -> list[str]:
        return self.topology.names * len(self.batch)

    def begin_round(self, round: int) -> tuple[Ints, Ints]:
        self.network = self.topology.redraw(self.network, self, round)
        rows = np.arange(len(self.batch))
        if self.gone is None:
            return rows, self.speaker
        # A removed speaker's turn passes along one of its edges, and a dead end ends the talk.
        lost = rows[self.gone[rows, self.speaker]]
        for row, draw in zip(lost, uniform(self.batch.keys("heir", round))[lost], strict=True):
            targets = self.network.targets(row, self.speaker[row])
            if heirs := [agent for agent in targets if not self.gone[row, agent]]:
                self.speaker[row] = heirs[int(draw * len(heirs))]
        self.network = self.network.without(self.gone)
        rows = rows[np.diff(self.network.start)[rows * self.topology.agents + self.speaker] > 0]
        return rows, self.speaker[rows]

    def show(self, turns: Turns) -> RelayViews:
        draw = uniform(self.batch.keys("recipient", turns.round, turns.agent, turns.row))
        recipient = self.network.pick(turns.row, turns.agent, draw)
        known = self.known[turns.row, turns.agent]
        return RelayViews(recipient, known, self.heard(turns, recipient))

    def heard(self, turns: Turns, recipient: Ints) -> Ints:
        heard = np.full((len(turns), self.scenarios.most_facts), NOTHING)
        wanted = self.conversation_of(turns.agent, recipient)
        _recall(self.conversation, self.mentioned, turns.row, wanted, heard)
        return heard

    def idle(self, turns: Turns, views: Any) -> Actions:
        return {"fact": np.full(len(turns), NOTHING)}

    def view(self, turns: Turns, views: RelayViews, turn: int) -> RelayView:
        return RelayView(
            agent=self.topology.names[turns.agent[turn]],
            recipient=self.topology.names[views.recipient[turn]],
            facts=self.sentences(views.facts[turn]),
            heard=self.sentences(views.heard[turn]),
            messages_left=self.messages - turns.round,
        )

    def encode(
        self, turns: Turns, views: RelayViews, turn: int, action: Any, into: Actions
    ) -> None:
        if action is None:
            return
        facts = self.sentences(views.facts[turn])
        if not isinstance(action, str) or action not in facts:
            raise IllegalAction(f"it does not know the fact {action!r:.200}")
        into["fact"][turn] = views.facts[turn, facts.index(action)]

    def apply(self, turns: Turns, views: RelayViews, actions: Actions) -> None:
        recipient, fact = views.recipient, actions["fact"]
        where = self.where(turns)
        self.log.add("shown", **where, kind="facts", items=self.text[views.facts])
        self.log.add("shown", **where, kind="heard", items=self.text[views.heard])
        # The world drew the recipient, so the message goes even when it carries no fact.
        self.record("message", Origin.WORLD, **where, target=recipient, text=self.text[fact])
        self.deliver(turns, recipient, views.heard, fact)

    def deliver(self, turns: Turns, recipient: Ints, heard: Ints, fact: Ints) -> None:
        row, first = turns.row, _lacking(heard, fact)
        place = row[first], self.mentions[row[first]]
        self.conversation[place] = self.conversation_of(turns.agent, recipient)[first]
        self.mentioned[place] = fact[first]
        self.mentions[row[first]] += 1
        if self.local:
            known = self.known[row, recipient]
            new = _lacking(known, fact)
            self.known[row[new], recipient[new], (known[new] != NOTHING).sum(axis=1)] = fact[new]
        self.citations[row, recipient] += 1
        self.speaker[row] = recipient

    def conversation_of(self, speaker: Ints, recipient: Ints) -> Ints:
        low, high = np.minimum(speaker, recipient), np.maximum(speaker, recipient)
        return np.where(self.local, low * self.topology.agents + high, 0)

    def sentences(self, facts: Ints) -> list[str]:
        return [self.scenarios.texts[fact] for fact in facts.tolist() if fact != NOTHING]


def _lacking(lists: Ints, fact: Ints) -> Ints:
    """The indices of the turns whose fact is not yet in their row of `lists`."""
    return np.flatnonzero((fact != NOTHING) & (lists != fact[:, None]).all(axis=1))


@compiled
def _recall(conversation: Ints, mentioned: Ints, rows: Ints, wanted: Ints, heard: Ints) -> None:
    for turn, row in enumerate(rows):
        count = 0
        for mention in range(conversation.shape[1]):
            if conversation[row, mention] == NOTHING:
                break
            if conversation[row, mention] == wanted[turn]:
                heard[turn, count] = mentioned[row, mention]
                count += 1
