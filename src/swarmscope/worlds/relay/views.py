"""What a speaker in the relay sees."""

from dataclasses import dataclass

from swarmscope.stats.arrays import Ints


@dataclass(frozen=True)
class RelayViews:
    """For each turn: the recipient, the facts it may state, and those already heard, in order."""

    recipient: Ints
    facts: Ints
    heard: Ints


@dataclass(frozen=True)
class RelayView:
    """One speaker's view. Its action is one of `facts`, or None to state nothing.

    `heard` holds all facts stated so far where visibility is shared, and those exchanged with this
    recipient where it is local.
    """

    agent: str
    recipient: str
    facts: list[str]
    heard: list[str]
    messages_left: int
