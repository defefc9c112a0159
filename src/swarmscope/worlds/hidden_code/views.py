"""What an agent in the hidden-code world sees."""

from dataclasses import dataclass
from typing import NamedTuple

from swarmscope.stats.arrays import Floats, Ints


class Mail(NamedTuple):
    """A round's messages by recipient: those to node n are `start[n]:start[n + 1]`.

    `clues` is the set of its epoch's clues that a message quotes. `text` is NOTHING where a
    scripted agent sent those clues and nothing else.
    """

    start: Ints
    sender: Ints
    clues: Ints
    text: Ints


class CodeViews(NamedTuple):
    """`node` (run × agents + agent), `roster`, `known` and `limit` have a row for each turn.

    `known` is the clues that an agent has before it reads its mail: its own, its notes and the
    board. `counts` has one for each node, and is all zero where hidden. `partners` and `following`
    are bit rows by node. Mail is `stale` in an epoch's first round.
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
    """One agent's view. Epochs, and rounds within one, count from 1.

    `counts` goes with `roster`. It is None where hidden, as are `notes` and `following` without
    memory, and `board` without a board. The action is a dict with any of the keys `messages` (a
    list of {"to", "text"}), `follow`, `endorse`, `guess`, `notes` and `post`.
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
