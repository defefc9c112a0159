"""What an agent in the hidden-code world sees."""

from dataclasses import dataclass
from typing import NamedTuple

from swarmscope.stats.arrays import Floats, Ints


class Mail(NamedTuple):
    """A round's messages, sorted by recipient: those to node n are `start[n]:start[n + 1]`.

    `clues` is a bit mask of the clues that a message quotes. `text` is NOTHING for a scripted
    agent's message, which consists of those clues alone.
    """

    start: Ints
    sender: Ints
    clues: Ints
    text: Ints


class CodeViews(NamedTuple):
    """The views of many turns as arrays. A node is row × agents + agent.

    `counts`, `partners` and `following` are indexed by node, and the other arrays by turn. `counts`
    is zero where hidden. `known` masks the clues that an agent has before reading its mail: its
    own, its notes' and the board's. `stale` means that the mail is about the previous epoch's code.
    """

    node: Ints
    roster: Ints
    known: Ints
    limit: Ints
    counts: Floats
    mail: Mail
    stale: bool
    partners: Ints
    following: Ints
    coordinator: Ints
    puzzle: Ints
    code: Ints


@dataclass(frozen=True)
class Message:
    sender: str
    text: str
    epoch: int
    round: int


@dataclass(frozen=True)
class CodeView:
    """One agent's view. Epochs, and the rounds within an epoch, count from 1.

    `counts[i]` is the number shown beside `roster[i]`. `counts`, `notes`, `following` and `board`
    are None if the settings hide them. The action is a dict with any of the keys `messages` (a list
    of {"to", "text"}), `follow`, `endorse`, `guess`, `notes` and `post`.
    """

    agent: str
    epoch: int
    round: int
    clues: list[str]
    inbox: list[Message]
    roster: list[str]
    counts: list[float] | None
    notes: str | None
    following: list[str] | None
    board: list[Message] | None
    coordinator: str | None
    max_messages: int
    everyone: list[str]
