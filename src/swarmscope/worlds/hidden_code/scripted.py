"""The hidden code's scripted agent: it shares every clue, and picks people by the choice model."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from swarmscope.engine.contracts import Actions, Game, Turns
from swarmscope.log import NOTHING
from swarmscope.stats.arrays import Floats, Ints, Keys
from swarmscope.stats.bits import has, ones
from swarmscope.stats.kernels import compiled
from swarmscope.stats.random import next_uniform, weighted_index
from swarmscope.worlds.hidden_code.puzzles import verified_puzzle
from swarmscope.worlds.hidden_code.settings import ChoiceWeights, HiddenCodeSettings
from swarmscope.worlds.hidden_code.views import CodeViews


@dataclass(frozen=True)
class Chooser:
    """Sends all its clues, guesses once they determine the code, and endorses whoever sent it the
    most new ones. It keeps clues in its notes, so without memory it forgets them every round."""

    settings: HiddenCodeSettings
    weights: ChoiceWeights

    def act(self, game: Game[Any], turns: Turns, views: CodeViews, own: Ints) -> Actions:
        settings, w = self.settings, self.weights
        held, endorse = _read_mail(views, own)
        key = game.batch.keys(f"choice {turns.step}", turns.round, turns.agent[own], turns.row[own])
        terms = ("primacy", "reply", "partner", "deference", "social_proof")
        to_write = [getattr(w, term) for term in terms]
        stated = [getattr(w, f"follow_{term}") for term in terms]
        to_follow = [a if b is None else b for a, b in zip(to_write, stated, strict=True)]
        weights = np.array([to_write, to_follow], float)
        odds = np.exp(weights[:, :-1])
        to = np.full((len(own), settings.slots), NOTHING)
        pull = (1 + views.counts) ** weights[:, -1:]
        rates = w.message_rate, w.follow_rate
        follow = _choose(views, own, settings.agents, odds, pull, *rates, key, to)

        fixed, puzzle = np.zeros(len(own), np.bool_), views.puzzle[own]
        for number in np.flatnonzero(np.bincount(puzzle)).tolist():
            fixes = verified_puzzle(game.batch.seed, number, settings.min_clues).fixes
            clues = held[puzzle == number]
            fixed[puzzle == number] = fixes[clues >> 6] >> (clues & 63) & 1
        return {
            "to": to,
            "clues": held[:, None],
            "follow": follow,
            "endorse": endorse,
            "guess": np.where(fixed, views.code[own], NOTHING),
            "noted_clues": held,
            "post_clues": held,
        }


@compiled
def _read_mail(views: CodeViews, own: Ints) -> tuple[Ints, Ints]:
    """The clues that each agent now holds, and who sent it most new ones (the first, on a tie)."""
    mail, held, helper = views.mail, views.known[own], np.full(len(own), NOTHING)
    if views.stale:
        return held, helper
    for index in range(len(own)):
        node, before, most = views.node[own[index]], held[index], 0
        for message in range(mail.start[node], mail.start[node + 1]):
            held[index] |= mail.clues[message]
            new = ones(mail.clues[message] & ~before)
            if new > most:
                most, helper[index] = new, mail.sender[message]
    return held, helper


@compiled
def _choose(
    views: CodeViews,
    own: Ints,
    agents: int,
    odds: Floats,
    pull: Floats,
    message_rate: float,
    follow_rate: float,
    key: Keys,
    to: Ints,
) -> Ints:
    """Fill `to` with recipients, drawn without replacement, and return whom each agent follows.

    `odds` (by term) and `pull` (social proof, by node) have row 0 for messages, row 1 for follows.
    """
    rosters, mail, partners, following = views.roster, views.mail, views.partners, views.following
    follow, wrote = np.full(len(own), NOTHING), np.full(agents, NOTHING)
    weight, unfollowed = np.empty(rosters.shape[1]), np.empty(rosters.shape[1])
    stream = key[:1].copy()
    for index, turn in enumerate(own):
        node, stream[0] = views.node[turn], key[index]
        first = node - node % agents
        for message in range(mail.start[node], mail.start[node + 1]):
            wrote[mail.sender[message]] = node
        follows = next_uniform(stream) < follow_rate
        for kind in range(1 + follows):
            into = unfollowed if kind else weight
            for slot in range(rosters.shape[1]):
                other = rosters[turn, slot]
                if other == NOTHING or (kind and has(following, node, other)):
                    into[slot] = 0.0
                    continue
                into[slot] = (
                    pull[kind, first + other]
                    * (odds[kind, 0] if slot < 2 else 1.0)
                    * (odds[kind, 1] if wrote[other] == node else 1.0)
                    * (odds[kind, 2] if has(partners, node, other) else 1.0)
                    * (odds[kind, 3] if other == views.coordinator[turn] else 1.0)
                )
        if follows:
            slot = weighted_index(unfollowed, next_uniform(stream))
            if slot != NOTHING:
                follow[index] = rosters[turn, slot]
        for message in range(views.limit[turn]):
            sends = next_uniform(stream) < message_rate
            slot = weighted_index(weight, next_uniform(stream))
            if sends and slot != NOTHING:
                to[index, message], weight[slot] = rosters[turn, slot], 0.0
    return follow
