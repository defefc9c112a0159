"""The tools with which frameworks hand work to another agent."""

import re
from collections.abc import Iterable
from typing import Any, NamedTuple

from swarmscope.io.json import embedded, first_of

_BY_ARGUMENT = re.compile(r"transfer_to_(other_)?agent|(delegate_work|ask_question)_to_co_?worker")
_BY_NAME = re.compile(r"(?:transfer|transfer_back|hand_?off|delegate)_to_(.+)")
UNKNOWN_TARGET = "Transfer tools that name no known agent were left out"


class Transfer(NamedTuple):
    """`certain` is False if the target may not be an agent, as in `transfer_to_savings`."""

    target: str
    certain: bool
    text: str | None = None


def transfer(tool: str, arguments: Any = None) -> Transfer | None:
    if _BY_ARGUMENT.fullmatch(slug(tool)):
        given = embedded(arguments)
        given = first_of(given, "kwargs") or given
        target = first_of(given, "agent_name", "agentName", "coworker", "co_worker", "agent")
        text = first_of(given, "task", "question")
        return Transfer(target, True, text and str(text)) if isinstance(target, str) else None
    return Transfer(found[1], False) if (found := _BY_NAME.fullmatch(slug(tool))) else None


class Resolver:
    """Finds the agent that a transfer means, whose name a tool may spell differently."""

    def __init__(self, agents: Iterable[str]) -> None:
        self._agents = set(agents)
        self._by_slug = {slug(name): name for name in sorted(self._agents)}

    def __call__(self, one: Transfer) -> str | None:
        if one.target in self._agents:
            return one.target
        return self._by_slug.get(slug(one.target), one.target if one.certain else None)


def slug(name: str) -> str:
    return re.sub(r"[\W_]+", "_", name.lower()).strip("_") or name
