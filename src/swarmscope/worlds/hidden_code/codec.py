"""Between the game's arrays and the words that models and users' agents read and write.

A scripted agent's clues are spelled out for them, and it reads the clues that they quote.
"""

import re
from typing import TYPE_CHECKING, Any

import numpy as np
from pydantic import BaseModel

from swarmscope.engine.contracts import Actions, Turns
from swarmscope.errors import IllegalAction
from swarmscope.log import NOTHING
from swarmscope.worlds.actions import read_action
from swarmscope.worlds.hidden_code.views import CodeView, CodeViews, Message

if TYPE_CHECKING:
    from swarmscope.worlds.hidden_code.game import CodeGame

BOARD_POSTS = 50
_NOBODY = ("", "none", "null")


class Outgoing(BaseModel):
    to: str
    text: str


class Action(BaseModel, coerce_numbers_to_str=True):
    messages: list[Outgoing] | None = None
    follow: str | None = None
    endorse: str | None = None
    guess: int | str | None = None
    notes: str | None = None
    post: str | None = None


def view(game: "CodeGame", turns: Turns, views: CodeViews, turn: int) -> CodeView:
    settings, society, mail = game.settings, game.society, views.mail
    row, node = int(turns.row[turn]), int(views.node[turn])
    names, first = game.ids[row], row * game.agents

    def message(sender: int, text: int, clues: int, round: int) -> Message:
        epoch, step = divmod(int(round), settings.rounds_per_epoch)
        deal = game.deals[epoch - game.epoch(turns.round) - 1]
        said = ". ".join(deal.words(row, clues)) if text == NOTHING else game.log.content(text)
        return Message(names[sender], said, epoch + 1, step + 1)

    roster = [other for other in views.roster[turn].tolist() if other != NOTHING]
    inbox = range(mail.start[node], mail.start[node + 1])
    notes, following, board = None, None, None
    if settings.memory:
        notes = "" if society.notes[node] == NOTHING else game.log.content(society.notes[node])
        bits = np.unpackbits(society.following[node].view(np.uint8), bitorder="little")
        following = [names[other] for other in np.flatnonzero(bits)]
    if settings.shared_board:
        rounds = society.post_round[first : first + game.agents]
        latest = [at for at in np.argsort(rounds, kind="stable")[-BOARD_POSTS:] if rounds[at] >= 0]
        board = [
            message(at, society.post_text[first + at], society.post_clues[first + at], rounds[at])
            for at in latest
        ]
    return CodeView(
        agent=names[turns.agent[turn]],
        epoch=game.epoch(turns.round) + 1,
        round=turns.round % settings.rounds_per_epoch + 1,
        clues=game.deals[-1].words(row, game.deals[-1].own[node]),
        inbox=[
            message(mail.sender[m], mail.text[m], mail.clues[m], turns.round - 1) for m in inbox
        ],
        roster=[names[other] for other in roster],
        counts=None if game.counts is None else game.counts[row, roster].tolist(),
        notes=notes,
        following=following,
        board=board,
        coordinator=names[views.coordinator[turn]] if settings.coordinator else None,
        max_messages=int(views.limit[turn]),
        everyone=names,
    )


def encode(
    game: "CodeGame", turns: Turns, views: CodeViews, turn: int, given: Any, into: Actions
) -> None:
    """The legal parts of an action take effect, and the others make one violation."""
    action = read_action(Action, given)
    row, settings, faults = int(turns.row[turn]), game.settings, []
    listed = {
        game.ids[row][other]: other for other in views.roster[turn].tolist() if other != NOTHING
    }

    def agent(name: str | None, verb: str) -> int:
        if name is None or (verb != "write to" and name.strip().lower() in _NOBODY):
            return NOTHING
        if (found := listed.get(name.strip().upper(), NOTHING)) == NOTHING:
            faults.append(f"it cannot {verb} {name!r:.40}, who is not on its roster")
        return int(found)

    def text(content: str) -> tuple[int, int]:
        kept = content[: settings.max_characters]
        return game.log.text(kept), game.deals[-1].quoted(row, kept)

    messages, limit = action.messages or [], views.limit[turn]
    for slot, message in enumerate(messages[:limit]):
        into["to"][turn, slot] = agent(message.to, "write to")
        into["text"][turn, slot], into["clues"][turn, slot] = text(message.text)
    if len(messages) > limit:
        faults.append(f"it sent {len(messages)} messages, and may send {limit}")
    into["follow"][turn] = agent(action.follow, "follow")
    into["endorse"][turn] = agent(action.endorse, "endorse")
    guess = f"{action.guess:06}" if isinstance(action.guess, int) else (action.guess or "").strip()
    if re.fullmatch("[0-9]{6}", guess):
        into["guess"][turn] = int(guess)
    elif guess.lower() not in _NOBODY:
        faults.append(f"its guess {guess!r:.40} is not six digits")
    if action.notes is not None and settings.memory:
        into["notes"][turn] = text(action.notes)[0]
    if action.post and settings.shared_board:
        into["post"][turn], into["post_clues"][turn] = text(action.post)
    elif action.post:
        faults.append("there is no board to post on")
    if faults:
        raise IllegalAction("; ".join(faults))
