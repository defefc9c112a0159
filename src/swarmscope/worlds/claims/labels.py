"""Infers a claim's kind when `labels` is inferred, so that its author did not declare one."""

from collections.abc import Callable

import numpy as np

from swarmscope.engine.contracts import Actions
from swarmscope.engine.services import Services
from swarmscope.errors import IllegalAction
from swarmscope.log import NOTHING
from swarmscope.models.messages import CallKey
from swarmscope.stats.arrays import Ints
from swarmscope.worlds.claims import kinds
from swarmscope.worlds.claims.codec import ClaimsCodec
from swarmscope.worlds.claims.prompt import judge_prompt


def infer(
    moves: Actions, codec: ClaimsCodec, services: Services, call_key: Callable[[int], CallKey]
) -> list[str]:
    """Set each claim's kind in `moves`, and return how each move's kind was decided.

    A claim that cites nothing is a proposal, and one that cites several is a merge. If it cites
    one, the judge model decides between revision and contradiction; an unreadable verdict leaves
    the kind `claim`. Without a judge, it contradicts if it words a parent's statement differently.
    """
    kind, board = moves["kind"], codec.board
    label = ["structure"] * len(kind)
    claims, parents = np.isin(kind, kinds.MAKES_A_CLAIM), (moves["cites"] != NOTHING).sum(axis=1)
    by_parents = np.array([kinds.PROPOSE, kinds.REVISE, kinds.MERGE])
    kind[claims] = by_parents[np.minimum(parents[claims], 2)]
    open_turns, questions = np.flatnonzero(claims & (parents == 1)).tolist(), {}
    for turn in open_turns:
        claim = moves["cites"][turn, 0]
        earlier = board.text[claim], board.slot[claim], board.wording[claim]
        later = moves["text"][turn], moves["slot"][turn], moves["wording"][turn]
        if services.has_judge:
            texts = codec.claim_text(*earlier), codec.claim_text(*later)
            questions[call_key(turn)] = judge_prompt(*texts)
        elif _differ(*earlier[1:], *later[1:]):
            kind[turn] = kinds.CONTRADICT
    for turn, verdict in zip(open_turns, services.judge(codec.log, questions), strict=False):
        if isinstance(verdict, IllegalAction):
            kind[turn], label[turn] = kinds.UNLABELLED, "unreadable"
        else:
            kind[turn], label[turn] = kinds.CONTRADICT if verdict else kinds.REVISE, "model"
    return label


def _differ(slot: Ints, wording: Ints, other_slot: Ints, other_wording: Ints) -> bool:
    both = (wording != NOTHING)[:, None] & (other_wording != NOTHING)
    return bool((both & (slot[:, None] == other_slot) & (wording[:, None] != other_wording)).any())
