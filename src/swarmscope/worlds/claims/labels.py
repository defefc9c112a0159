"""Inferred labels: the kind of a claim whose author only wrote and cited."""

from typing import TYPE_CHECKING

import numpy as np

from swarmscope.engine.contracts import Actions
from swarmscope.errors import IllegalAction
from swarmscope.log import NOTHING
from swarmscope.models.messages import JUDGE_STEP, CallKey
from swarmscope.stats.arrays import Ints
from swarmscope.worlds.claims.codec import said
from swarmscope.worlds.claims.prompt import judge_prompt
from swarmscope.worlds.claims.views import (
    CONTRADICT,
    MAKES_A_CLAIM,
    MERGE,
    PROPOSE,
    REVISE,
    UNLABELLED,
)

if TYPE_CHECKING:
    from swarmscope.worlds.claims.game import ClaimsGame


def infer(game: "ClaimsGame", round: int, node: Ints, moves: Actions) -> list[str]:
    """Set each claim's kind in place, and give how each event got its kind.

    No parent makes a proposal, and several a merge. With one, the judge tells a revision from a
    contradiction. Without a judge, a claim contradicts if it words a statement of its parent's
    differently. A claim that the judge cannot label keeps the kind `claim`.
    """
    kind, board, label = moves["kind"], game.board, ["structure"] * len(node)
    claims, parents = np.isin(kind, MAKES_A_CLAIM), (moves["cites"] != NOTHING).sum(axis=1)
    kind[claims] = np.array([PROPOSE, REVISE, MERGE])[np.minimum(parents[claims], 2)]
    open_turns, questions = np.flatnonzero(claims & (parents == 1)).tolist(), {}
    for turn in open_turns:
        claim = moves["cites"][turn, 0]
        earlier = board.text[claim], board.slot[claim], board.wording[claim]
        later = moves["text"][turn], moves["slot"][turn], moves["wording"][turn]
        if game.services.has_judge:
            row, agent = divmod(int(node[turn]), game.agents)
            key = CallKey(int(game.batch.run[row]), round, JUDGE_STEP, agent)
            questions[key] = judge_prompt(said(game, *earlier), said(game, *later))
        elif _differ(*earlier[1:], *later[1:]):
            kind[turn] = CONTRADICT
    for turn, verdict in zip(open_turns, game.services.judge(game.log, questions), strict=False):
        if isinstance(verdict, IllegalAction):
            kind[turn], label[turn] = UNLABELLED, "unreadable"
        else:
            kind[turn], label[turn] = CONTRADICT if verdict else REVISE, "model"
    return label


def _differ(slot: Ints, wording: Ints, other_slot: Ints, other_wording: Ints) -> bool:
    both = (wording != NOTHING)[:, None] & (other_wording != NOTHING)
    return bool((both & (slot[:, None] == other_slot) & (wording[:, None] != other_wording)).any())
