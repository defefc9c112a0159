"""The scripted agents of the claims world."""

from dataclasses import dataclass

import numpy as np

from swarmscope.engine.contracts import Actions, Game, Turns
from swarmscope.log import NOTHING
from swarmscope.stats.arrays import Floats, Ints, Keys
from swarmscope.stats.kernels import compiled
from swarmscope.stats.random import next_uniform, uniform, weighted_index
from swarmscope.worlds.claims import kinds
from swarmscope.worlds.claims.board import Board
from swarmscope.worlds.claims.composing import TurnInputs, compose
from swarmscope.worlds.claims.game import ClaimsGame
from swarmscope.worlds.claims.settings import ClaimWeights
from swarmscope.worlds.claims.store.store import ClaimStore
from swarmscope.worlds.claims.views import ClaimViews


@dataclass(frozen=True)
class Reasoner:
    """Draws a move by its rates, cites claims by their activity, and solves what it can."""

    weights: ClaimWeights

    def act(self, game: Game[ClaimViews], turns: Turns, views: ClaimViews, own: Ints) -> Actions:
        assert isinstance(game, ClaimsGame)
        work, row, agent, node = game.work, turns.row[own], turns.agent[own], views.node[own]
        problem = work.problem[row, views.subtask[own]]
        home, statements = work.problem[row, work.home[node]], work.statements
        needed = np.hstack([work.needed[row, problem], work.needed[row, home]])
        evidence = work.held_slot[node], work.held[node]
        inputs = TurnInputs(node, needed, *evidence, statements.slots, statements.stride)

        def keys(purpose: str) -> Keys:
            return game.keys(purpose, turns)[own]

        cites, (to, visit) = views.shown[own], np.full((2, len(own)), NOTHING)
        kind = np.full(len(own), kinds.MERGE if views.turn == "merge" else kinds.ANSWER)
        if views.turn == "act":
            rates = np.cumsum(self.weights.rates)
            kind = np.searchsorted(rates / rates[-1], uniform(keys("move")), "right")
            if game.store:
                visit = _look_up(kind, game.store, node, cites, uniform(keys("visit")))
            kind[(kind == kinds.DELEGATE) & (np.diff(game.network.start)[node] == 0)] = kinds.PASS
            asks = kind == kinds.DELEGATE
            to[asks] = game.network.pick(row[asks], agent[asks], uniform(keys("delegate"))[asks])
            cites = _choose(kind, cites, game.board, inputs, self.weights.beta, keys("pick"))
        room, error_rate = game.settings.max_characters, self.weights.error_rate
        slot, wording, miscopies = compose(
            kind, cites, game.board, inputs, statements.length, room, error_rate, keys("copy")
        )
        wrong = miscopies != NOTHING
        pairs = zip(wording[wrong].tolist(), miscopies[wrong].tolist(), strict=True)
        wording[wrong] = [statements.miscopy(number, draw) for number, draw in pairs]
        _solve(game, row, problem, wording)
        if (searches := kind == kinds.SEARCH).any():
            slot[searches, : needed.shape[1]] = _lacking(game.board, inputs)[searches]
        actions = {"kind": kind, "cites": cites, "to": to, "slot": slot, "wording": wording}
        return actions | {"visit": visit, "unread": np.full(len(own), not game.readable)}


class ProseStandIn(Reasoner):
    """Replaces a model in a dry run on a task in prose. It writes claims of the greatest length
    allowed, and turns one revision in five into a contradiction."""

    def act(self, game: Game[ClaimViews], turns: Turns, views: ClaimViews, own: Ints) -> Actions:
        assert isinstance(game, ClaimsGame)
        actions = super().act(game, turns, views, own)
        disputes = uniform(game.keys("filler", turns)[own]) < 0.2
        actions["kind"][disputes & (actions["kind"] == kinds.REVISE)] = kinds.CONTRADICT
        length = game.settings.max_characters
        filler = game.log.text(("(a claim) " * length)[:length])
        return actions | {"text": np.full(len(own), filler)}


def _look_up(kind: Ints, store: ClaimStore, node: Ints, shown: Ints, draw: Floats) -> Ints:
    """Change `kind` for the store, and return the claim that each visit is to.

    An agent searches unless its last turn was a search or a visit. Having nobody to delegate to,
    it visits instead: a claim that it does not see, and that one in view refers to.
    """
    links = np.where(shown[:, :, None] == NOTHING, NOTHING, store.references[shown])
    links = links.reshape(len(node), -1)
    unseen = (links != NOTHING) & (links[:, :, None] != shown[:, None]).all(axis=2)
    kind[(kind == kinds.DELEGATE) & unseen.any(axis=1)] = kinds.VISIT
    kind[~store.looked_up[node]] = kinds.SEARCH
    pick = (unseen.cumsum(axis=1) > (draw * unseen.sum(axis=1))[:, None]).argmax(axis=1)
    return np.where(kind == kinds.VISIT, links[np.arange(len(node)), pick], NOTHING)


def _lacking(board: Board, inputs: TurnInputs) -> Ints:
    """The slots that each agent's subtask needs, and that neither its evidence nor its last claim
    gives. One that lacks none asks for them all again, as a check."""
    count = board.count[inputs.node]
    last = inputs.node * board.depth + count - 1
    stated = (board.wording[last] != NOTHING) & (count > 0)[:, None]
    known = np.hstack([np.where(stated, board.slot[last], NOTHING), inputs.held_slot])
    # Nothing is delegated in a store, so the second half repeats the first.
    needed = inputs.needed.copy()
    needed[:, needed.shape[1] // 2 :] = NOTHING
    lacks = (needed != NOTHING) & (needed[:, :, None] != known[:, None]).all(axis=2)
    return np.where(lacks | ~lacks.any(axis=1, keepdims=True), needed, NOTHING)


def _solve(game: ClaimsGame, row: Ints, problem: Ints, wording: Ints) -> None:
    """If an agent has all that its problem needs, compute the result. It replaces a copied one."""
    needed = game.work.needed[row, problem, 1:] != NOTHING
    given = np.where(needed, wording[:, 1 : 1 + needed.shape[1]], NOTHING)
    for turn in np.flatnonzero(((given != NOTHING) == needed).all(axis=1) & needed[:, 0]).tolist():
        result = game.work.result(int(row[turn]), int(problem[turn]), given[turn].tolist())
        wording[turn, 0] = wording[turn, 0] if result == NOTHING else result


@compiled
def _choose(
    kind: Ints, shown: Ints, board: Board, inputs: TurnInputs, beta: float, key: Keys
) -> Ints:
    """Return the claims that each turn cites, and change `kind` where the move must change.

    Whether to cite (again) is decided before each pick, so that every pick is an unbiased draw in
    proportion to activity^beta.
    """
    cites, streams = np.full_like(shown, NOTHING), key.copy()
    known, odds = np.full(inputs.slots, NOTHING), np.empty(shown.shape[1])
    for turn, node in enumerate(inputs.node):
        options = np.count_nonzero(shown[turn] != NOTHING)
        if kind[turn] == kinds.MERGE and options < 2:
            kind[turn] = kinds.REVISE
        if kind[turn] in (kinds.REVISE, kinds.ENDORSE) and not options:
            kind[turn] = kinds.PROPOSE
        if kind[turn] in (kinds.PROPOSE, kinds.PASS, kinds.SEARCH, kinds.VISIT):
            continue
        for at in range(options):
            odds[at] = float(board.activity[shown[turn, at]]) ** beta
        needed, last = inputs.needed[turn], node * board.depth + board.count[node] - 1
        for at, slot in enumerate(board.slot[last] if board.count[node] else board.slot[0, :0]):
            if board.wording[last, at] != NOTHING and slot in needed:
                known[slot] = board.wording[last, at]
        for at, slot in enumerate(inputs.held_slot[turn]):
            if slot != NOTHING:
                known[slot] = inputs.held[turn, at]
        for picks in range(options):
            pick = weighted_index(odds[:options], next_uniform(streams[turn : turn + 1]))
            cites[turn, picks] = claim = shown[turn, pick]
            odds[pick] = 0
            conflicts, helps = False, False
            for slot, wording in zip(board.slot[claim], board.wording[claim]):  # noqa: B905
                if wording != NOTHING and known[slot] != NOTHING:
                    conflicts |= known[slot] != wording
                elif wording != NOTHING and slot in needed:
                    known[slot], helps = wording, True
            if conflicts and kind[turn] in (kinds.REVISE, kinds.ENDORSE):
                kind[turn] = kinds.CONTRADICT
            if kind[turn] != kinds.MERGE or (picks and not helps):
                break
        for slots in (needed, inputs.held_slot[turn]):
            known[slots[slots != NOTHING]] = NOTHING
    return cites
