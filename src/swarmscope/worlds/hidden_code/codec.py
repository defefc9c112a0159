"""Translates between the game's arrays and the text that models and users' agents handle.

A scripted agent's clues are written out as text, and it understands clues quoted word for word.
"""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic import BaseModel

from swarmscope.engine.contracts import Actions, Turns
from swarmscope.errors import IllegalAction
from swarmscope.log import NOTHING, Recorder
from swarmscope.stats.arrays import Floats
from swarmscope.worlds.actions import read_action
from swarmscope.worlds.hidden_code.settings import HiddenCodeSettings
from swarmscope.worlds.hidden_code.state import Deal, Society
from swarmscope.worlds.hidden_code.views import CodeView, CodeViews, Message

BOARD_POSTS = 50
_NOBODY = ("", "none", "null")


class Outgoing(BaseModel):
    to: str
    text: str


class CodeAction(BaseModel, coerce_numbers_to_str=True):
    messages: list[Outgoing] | None = None
    follow: str | None = None
    endorse: str | None = None
    guess: int | str | None = None
    notes: str | None = None
    post: str | None = None


@dataclass
class HiddenCodeCodec:
    """Builds one agent's view from the state of a batch, and writes its action into the arrays."""

    settings: HiddenCodeSettings
    log: Recorder
    ids: list[list[str]]
    society: Society
    deals: list[Deal]
    counts: Floats | None

    def view(self, turns: Turns, views: CodeViews, turn: int) -> CodeView:
        settings, society, mail = self.settings, self.society, views.mail
        row, node = int(turns.row[turn]), int(views.node[turn])
        names, first = self.ids[row], row * settings.agents
        epoch, round_in_epoch = divmod(turns.round, settings.rounds_per_epoch)

        def message(sender: int, text: int, clues: int, round: int) -> Message:
            written, step = divmod(int(round), settings.rounds_per_epoch)
            deal = self.deals[written - epoch - 1]
            said = ". ".join(deal.words(row, clues)) if text == NOTHING else self.log.content(text)
            return Message(names[sender], said, written + 1, step + 1)

        roster = [other for other in views.roster[turn].tolist() if other != NOTHING]
        inbox = [
            message(mail.sender[at], mail.text[at], mail.clues[at], turns.round - 1)
            for at in range(mail.start[node], mail.start[node + 1])
        ]
        notes, following, board = None, None, None
        if settings.memory:
            notes = "" if society.notes[node] == NOTHING else self.log.content(society.notes[node])
            bits = np.unpackbits(society.following[node].view(np.uint8), bitorder="little")
            following = [names[other] for other in np.flatnonzero(bits)]
        if settings.shared_board:
            own = slice(first, first + settings.agents)
            rounds, texts = society.post_round[own], society.post_text[own]
            board = [
                message(at, texts[at], society.post_clues[first + at], rounds[at])
                for at in np.argsort(rounds, kind="stable")[-BOARD_POSTS:]
                if rounds[at] >= 0
            ]
        return CodeView(
            agent=names[turns.agent[turn]],
            epoch=epoch + 1,
            round=round_in_epoch + 1,
            clues=self.deals[-1].words(row, self.deals[-1].own[node]),
            inbox=inbox,
            roster=[names[other] for other in roster],
            counts=None if self.counts is None else self.counts[row, roster].tolist(),
            notes=notes,
            following=following,
            board=board,
            coordinator=names[views.coordinator[turn]] if settings.coordinator else None,
            max_messages=int(views.limit[turn]),
            everyone=names,
        )

    def encode(self, turns: Turns, views: CodeViews, turn: int, given: Any, into: Actions) -> None:
        """Keep the legal parts of an action, then raise one IllegalAction for all the rest."""
        action = read_action(CodeAction, given)
        row, settings, faults = int(turns.row[turn]), self.settings, []
        roster = views.roster[turn].tolist()
        listed = {self.ids[row][other]: other for other in roster if other != NOTHING}

        def agent(name: str | None, verb: str) -> int:
            if name is None or (verb != "write to" and name.strip().lower() in _NOBODY):
                return NOTHING
            if (found := listed.get(name.strip().upper(), NOTHING)) == NOTHING:
                faults.append(f"it cannot {verb} {name!r:.40}, who is not on its roster")
            return int(found)

        def text(content: str) -> tuple[int, int]:
            kept = content[: settings.max_characters]
            return self.log.text(kept), self.deals[-1].quoted(row, kept)

        messages, limit = action.messages or [], views.limit[turn]
        for slot, message in enumerate(messages[:limit]):
            into["to"][turn, slot] = agent(message.to, "write to")
            into["text"][turn, slot], into["clues"][turn, slot] = text(message.text)
        if len(messages) > limit:
            faults.append(f"it sent {len(messages)} messages, and may send {limit}")
        into["follow"][turn] = agent(action.follow, "follow")
        into["endorse"][turn] = agent(action.endorse, "endorse")
        guess = action.guess
        guess = f"{guess:06}" if isinstance(guess, int) else (guess or "").strip()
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
