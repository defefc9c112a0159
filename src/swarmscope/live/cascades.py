"""The open cascades of a running system, kept up to date event by event."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field

_NO_CLAIM = ("endorse", "delegation", "delegate")


@dataclass(eq=False)
class Cascade:
    """`events` and `merges` count from its root, or from its last integration.

    `heads` are its claims that no claim builds on yet, and `participants` are the agents that took
    part. Both are in order, with the latest last.
    """

    root: Hashable
    events: int = 0
    merges: int = 0
    heads: dict[Hashable, None] = field(default_factory=dict)
    participants: dict[Hashable, None] = field(default_factory=dict)


class Cascades:
    """An event belongs to the cascade of its earliest parent, or else starts one."""

    def __init__(self) -> None:
        self._seen: dict[Hashable, tuple[int, Cascade]] = {}

    def add(
        self, event: Hashable, kind: str, parents: Iterable[Hashable], agent: Hashable = None
    ) -> Cascade:
        """Parents that were never added are ignored, and so is an event that is added again."""
        if event in self._seen:
            return self._seen[event][1]
        parents = [parents] if isinstance(parents, str) else parents
        known = {parent: self._seen[parent] for parent in parents if parent in self._seen}
        cascade = min(known.values(), key=lambda seen: seen[0])[1] if known else Cascade(event)
        self._seen[event] = len(self._seen), cascade
        cascade.events += 1
        cascade.merges += kind == "merge"
        if kind not in _NO_CLAIM:
            for parent, (_, owner) in known.items():
                owner.heads.pop(parent, None)
            cascade.heads[event] = None
        if agent is not None:
            cascade.participants[agent] = cascade.participants.pop(agent, None)
        return cascade
