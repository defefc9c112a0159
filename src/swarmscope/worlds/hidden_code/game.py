"""The rules of the hidden code."""

from typing import Any

import numpy as np

from swarmscope.engine.contracts import Actions, Batch, Game, Turns, everyone
from swarmscope.engine.topologies import Network, Topology
from swarmscope.log import NOTHING, Origin, Recorder
from swarmscope.stats.arrays import Ints
from swarmscope.stats.random import uniform
from swarmscope.worlds.hidden_code.codec import HiddenCodeCodec
from swarmscope.worlds.hidden_code.ids import draw_ids
from swarmscope.worlds.hidden_code.rosters import draw_rosters, in_fixed_order
from swarmscope.worlds.hidden_code.scoreboard import Scoreboard
from swarmscope.worlds.hidden_code.settings import HiddenCodeSettings
from swarmscope.worlds.hidden_code.state import Deal, Society, link
from swarmscope.worlds.hidden_code.views import CodeView, CodeViews

_NO_EDGES = np.empty(0, np.int64)


class CodeGame(Game[CodeViews]):
    """`topology` is None if anyone may write to anyone, which avoids storing every edge."""

    def __init__(
        self, batch: Batch, log: Recorder, settings: HiddenCodeSettings, topology: Topology | None
    ) -> None:
        super().__init__(batch, log)
        self.settings, self.topology, self.agents = settings, topology, settings.agents
        self.network = topology and topology.draw(batch, log)
        self.citations = np.zeros((len(batch), self.agents))
        self.ids = draw_ids(self.agents, settings.ids == "fixed", batch.keys("ids"))
        self.society = Society(len(batch), self.agents)
        self.scoreboard = Scoreboard(settings, len(batch), self.agents)
        self.deals: list[Deal] = []
        self.coordinator = np.full(len(batch), NOTHING)
        if settings.coordinator:
            self.coordinator = self._random_agent("coordinator")
        self.attributes = {
            "memory": settings.memory,
            "popularity": settings.popularity,
            "max_messages": settings.max_messages,
            "coordinator": [None if one == NOTHING else one for one in self.coordinator.tolist()],
            "coordinator_messages": settings.coordinator_messages,
            "ids": settings.ids,
            "probe": settings.probe or "",
        }
        if settings.fake_followers:
            target, count = self._random_agent("fake followers"), settings.fake_followers
            self.scoreboard.followers[np.arange(len(batch)), target] = count
            origin = Origin.INTERVENTION
            self.record("fake_followers", origin, batch.run, round=0, target=target, value=count)

    def names(self) -> list[str]:
        return [name for names in self.ids for name in names]

    def epoch(self, round: int) -> int:
        return round // self.settings.rounds_per_epoch

    def begin_round(self, round: int) -> tuple[Ints, Ints]:
        if round % self.settings.rounds_per_epoch == 0:
            self._deal(self.epoch(round))
        if self.topology and self.network:
            self.network = self.topology.redraw(self.network, self, round)
        self.counts = self.scoreboard.next_round()
        self._codec = HiddenCodeCodec(
            self.settings, self.log, self.ids, self.society, self.deals, self.counts
        )
        return everyone(len(self.batch), self.agents)

    def show(self, turns: Turns) -> CodeViews:
        settings, society, deal = self.settings, self.society, self.deals[-1]
        network = self.network or Network(self.agents, _NO_EDGES, _NO_EDGES)
        most = int(np.diff(network.start).max()) if self.network else self.agents - 1
        key = self.batch.keys("roster", turns.round, turns.agent, turns.row)
        width = min(most, settings.roster_size or most)
        roster = draw_rosters(turns.row, turns.agent, network, width, key)
        if self.gone is not None:
            roster[self.gone[turns.row[:, None], roster]] = NOTHING
            gaps_last = (roster == NOTHING).argsort(axis=1, kind="stable")
            roster = np.take_along_axis(roster, gaps_last, axis=1)
        node, coordinator = turns.row * self.agents + turns.agent, self.coordinator[turns.row]
        board = np.bitwise_or.reduce(society.post_clues.reshape(-1, self.agents), axis=1)
        leads = turns.agent == coordinator
        return CodeViews(
            node=node,
            roster=in_fixed_order(roster) if settings.roster == "fixed" else roster,
            known=deal.own[node] | society.noted_clues[node] | board[turns.row],
            limit=np.where(leads, settings.coordinator_messages, settings.max_messages),
            counts=np.zeros(society.nodes) if self.counts is None else self.counts.ravel(),
            mail=society.mail,
            stale=turns.round % settings.rounds_per_epoch == 0,
            partners=society.partners,
            following=society.following,
            coordinator=coordinator,
            puzzle=deal.puzzle[turns.row],
            code=deal.code[turns.row],
        )

    def idle(self, turns: Turns, views: Any) -> Actions:
        """Messages have a column for each one allowed. Clues are bit masks; texts are log ids."""
        slots = len(turns), self.settings.slots
        single = ("follow", "endorse", "guess", "notes", "post", "post_clues")
        return {
            **{name: np.full(slots, NOTHING) for name in ("to", "text")},
            **{name: np.full(len(turns), NOTHING) for name in single},
            "clues": np.zeros(slots, np.int64),
            "noted_clues": np.zeros(len(turns), np.int64),
        }

    def view(self, turns: Turns, views: CodeViews, turn: int) -> CodeView:
        return self._codec.view(turns, views, turn)

    def encode(self, turns: Turns, views: CodeViews, turn: int, action: Any, into: Actions) -> None:
        self._codec.encode(turns, views, turn, action, into)

    def apply(self, turns: Turns, views: CodeViews, actions: Actions) -> None:
        self._log_rosters(turns, views)
        self._send(turns, views, actions)
        self._follow(turns, views, actions["follow"])
        made = np.flatnonzero(actions["endorse"] != NOTHING)
        self._record(turns, made, "endorse", target=actions["endorse"][made])
        self._guess(turns, views, actions["guess"])
        if self.settings.memory:
            made = np.flatnonzero(actions["notes"] != NOTHING)
            self.society.notes[views.node[made]] = actions["notes"][made]
            self.society.noted_clues[views.node] = actions["noted_clues"]
            self._record(turns, made, "note", text=actions["notes"][made])
        if self.settings.shared_board:
            made, society = np.flatnonzero(actions["post_clues"] != NOTHING), self.society
            text, clues, node = actions["post"][made], actions["post_clues"][made], views.node[made]
            society.post_text[node], society.post_clues[node] = text, clues
            society.post_round[node] = turns.round
            self._record(turns, made, "post", text=text, value=clues)

    def _deal(self, epoch: int) -> None:
        deal = Deal(self.batch, self.settings, self.agents, epoch)
        self.deals = [*self.deals[-1:], deal]
        self.society.begin_epoch()
        texts = np.array([[self.log.text(text) for text in texts] for texts in deal.texts])
        run, holder = np.repeat(self.batch.run, deal.clue.shape[1]), deal.holder.ravel()
        text = np.take_along_axis(texts, deal.clue, axis=1).ravel()
        self.log.add("facts", run, epoch=epoch, agent=holder, text=text, value=deal.clue.ravel())
        codes = [self.log.text(f"{code:06}") for code in deal.code]
        self.log.add("facts", run=self.batch.run, epoch=epoch, text=codes, value=deal.code)

    def _send(self, turns: Turns, views: CodeViews, actions: Actions) -> None:
        made, _ = sent = np.nonzero(actions["to"] != NOTHING)
        to, clues, text = (actions[name][sent] for name in ("to", "clues", "text"))
        sender, recipient = turns.agent[made], turns.row[made] * self.agents + to
        self._record(turns, made, "message", target=to, text=text, value=clues)
        self.society.deliver(recipient, sender, clues, text)
        self.citations += np.diff(self.society.mail.start).reshape(-1, self.agents)
        if self.settings.memory:
            link(self.society.partners, views.node[made], to)
            link(self.society.partners, recipient, sender)

    def _follow(self, turns: Turns, views: CodeViews, follow: Ints) -> None:
        """An agent without memory cannot know whom it follows, so a repeat is no violation."""
        made = np.flatnonzero(follow != NOTHING)
        target = follow[made]
        again = self.society.following[views.node[made], target >> 6] >> (target & 63) & 1
        new, repeated = made[again == 0], made[again == 1]
        link(self.society.following, views.node[new], follow[new])
        np.add.at(self.scoreboard.followers, (turns.row[new], follow[new]), 1)
        self._record(turns, new, "follow", target=follow[new])
        self._record(turns, repeated, "repeated_follow", target=follow[repeated])

    def _guess(self, turns: Turns, views: CodeViews, guess: Ints) -> None:
        right = guess == views.code
        solved = np.flatnonzero(right & ~self.society.solved[views.node])
        wrong = np.flatnonzero(~right & (guess != NOTHING))
        self.society.solved[views.node[solved]] = True
        self.scoreboard.solves[turns.row[solved], turns.agent[solved]] += 1
        self._record(turns, solved, "solve", value=guess[solved])
        self._record(turns, wrong, "wrong_guess", value=guess[wrong])

    def _log_rosters(self, turns: Turns, views: CodeViews) -> None:
        values = None
        if self.counts is not None:
            values = self.counts.astype(np.float32)[turns.row[:, None], views.roster]
            values[views.roster == NOTHING] = np.nan
        self.log.add("shown", **self.where(turns), kind="roster", items=views.roster, values=values)

    def _record(self, turns: Turns, made: Ints, kind: str, **columns: Any) -> None:
        self.record(kind, Origin.AGENT, **self.where(turns, made), **columns)

    def _random_agent(self, purpose: str) -> Ints:
        return (uniform(self.batch.keys(purpose)) * self.agents).astype(np.int64)
