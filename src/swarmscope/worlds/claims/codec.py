"""Between the game's arrays and the words that models and users' agents read and write."""

from typing import TYPE_CHECKING, Any

from pydantic import BaseModel

from swarmscope.engine.contracts import Actions, Turns
from swarmscope.errors import IllegalAction
from swarmscope.log import NOTHING
from swarmscope.stats.arrays import Ints
from swarmscope.worlds.actions import read_action
from swarmscope.worlds.claims.composing import RELAYED
from swarmscope.worlds.claims.views import (
    ANSWER,
    CONTRADICT,
    DELEGATE,
    ENDORSE,
    EVENT_KINDS,
    MAKES_A_CLAIM,
    MERGE,
    PASS,
    PROPOSE,
    REVISE,
    TOOL,
    UNLABELLED,
    Claim,
    ClaimsView,
    ClaimViews,
)

if TYPE_CHECKING:
    from swarmscope.worlds.claims.game import ClaimsGame

Moves = dict[str, tuple[int, int, int | None]]
"""By name: the kind of event, and the least and most claims that it cites."""

_ALWAYS: Moves = {"delegate": (DELEGATE, 0, 1), "tool": (TOOL, 0, 0), "pass": (PASS, 0, 0)}
MOVES: dict[str, Moves] = {
    "declared": {
        "propose": (PROPOSE, 0, 0),
        "revise": (REVISE, 1, 1),
        "contradict": (CONTRADICT, 1, 1),
        "merge": (MERGE, 2, None),
        "endorse": (ENDORSE, 1, 1),
        **_ALWAYS,
    },
    "inferred": {"write": (UNLABELLED, 0, None), **_ALWAYS},
}


class Action(BaseModel, coerce_numbers_to_str=True):
    action: str | None = None
    cites: list[str] | str | None = None
    text: str | None = None
    to: str | None = None
    tool: str | None = None


def said(game: "ClaimsGame", text: int, slot: Ints, wording: Ints) -> str:
    """A claim's text. A scripted agent's statements are spelled out."""
    if text != NOTHING:
        return game.log.content(text)
    return " | ".join(game.work.statements.written(slot.tolist(), wording.tolist()))


def view(game: "ClaimsGame", turns: Turns, views: ClaimViews, turn: int) -> ClaimsView:
    work, board, names = game.work, game.board, game.topology.names
    row, agent = int(turns.row[turn]), int(turns.agent[turn])
    node, subtask = int(views.node[turn]), int(views.subtask[turn])
    claims = [
        Claim(
            id=f"C{board.event[claim]}",
            author=names[claim // board.depth % game.agents],
            kind=EVENT_KINDS[board.kind[claim]] if game.settings.labels == "declared" else None,
            parent=None if board.parent[claim] == NOTHING else f"C{board.parent[claim]}",
            subtask=work.origin(row, int(board.subtask[claim])) + 1,
            text=said(game, board.text[claim], board.slot[claim], board.wording[claim]),
            activity=int(board.activity[claim]),
        )
        for claim in views.shown[turn].tolist()
        if claim != NOTHING
    ]
    request = None
    if (row, subtask) in work.requests:
        sender, text, _ = work.requests[row, subtask]
        request = names[sender] + ("" if text == NOTHING else f": {game.log.content(text)}")
    return ClaimsView(
        turn=views.turn,
        agent=names[agent],
        round=turns.round + 1,
        subtask=work.origin(row, subtask) + 1,
        question=work.tasks[row].question(work.origin(row, subtask)),
        request=request,
        evidence=work.statements.written(work.held_slot[node].tolist(), work.held[node].tolist()),
        claims=claims,
        neighbours=[names[other] for other in game.network.targets(row, agent).tolist()],
        tool_result=game.tool_results.get(node),
    )


def encode(
    game: "ClaimsGame", turns: Turns, views: ClaimViews, turn: int, given: Any, into: Actions
) -> None:
    action = read_action(Action, given)
    shown = [claim for claim in views.shown[turn].tolist() if claim != NOTHING]
    text = action.text or ""
    if views.turn == "answer":
        into["kind"][turn], into["text"][turn] = ANSWER, game.log.text(text)
        return
    kind, cites = (MERGE, shown) if views.turn == "merge" else _move(game, action, shown)
    if kind in MAKES_A_CLAIM and not text.strip():
        raise IllegalAction("its claim has no text")
    if kind == DELEGATE:
        targets = game.network.targets(int(turns.row[turn]), int(turns.agent[turn])).tolist()
        neighbours = {game.topology.names[other]: other for other in targets}
        if (to := (action.to or "").strip()) not in neighbours:
            raise IllegalAction(f"it cannot delegate to {to!r:.40}, who is no neighbour")
        into["to"][turn] = neighbours[to]
    if kind == TOOL:
        if action.tool is None or action.tool not in game.tools:
            raise IllegalAction(f"there is no tool {action.tool!r:.40}")
        into["tool"][turn] = list(game.tools).index(action.tool)
    text = text[: game.settings.max_characters]
    into["kind"][turn], into["cites"][turn, : len(cites)] = kind, cites
    into["text"][turn] = game.log.text(text) if text or kind == TOOL else NOTHING
    most = 2 * game.work.needed.shape[2] + RELAYED
    statements = dict(game.work.statements.read(text))
    for at, statement in enumerate(list(statements.items())[:most]):
        into["slot"][turn, at], into["wording"][turn, at] = statement


def _move(game: "ClaimsGame", action: Action, shown: list[int]) -> tuple[int, list[int]]:
    moves, name = MOVES[game.settings.labels], (action.action or "").strip().lower()
    name = name or ("write" if action.text else "pass")
    if name not in moves:
        raise IllegalAction(f"its action {action.action!r:.40} is none of {', '.join(moves)}")
    kind, least, most = moves[name]
    by_id = {str(game.board.event[claim]): claim for claim in shown}
    named = [action.cites] if isinstance(action.cites, str) else action.cites or []
    cited = dict.fromkeys(one.strip().upper().removeprefix("C") for one in named)
    for unseen in (one for one in cited if one not in by_id):
        raise IllegalAction(f"it cites {unseen!r:.40}, which it was not shown")
    if len(cited) < least or (most is not None and len(cited) > most):
        takes = f"at least {least}" if len(cited) < least else f"at most {most}"
        raise IllegalAction(f"it cites {len(cited)} different claims, and '{name}' takes {takes}")
    return kind, [by_id[one] for one in cited]
