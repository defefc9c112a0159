"""The tools with which frameworks hand work to another agent."""

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from typing import Any, NamedTuple

from swarmscope.io.json import embedded, first_of

_HANDS_OVER = re.compile(r"transfer_to_(other_)?agent|hand_?off(_to_agent)?")
_DELEGATES = re.compile(
    r"(delegate_work|ask_question)_to_co_?worker|(delegate|transfer|forward)_task_to_member"
    r"|delegate_(task|to_(sub_?)?agent)|spawn_(sub_?)?agent"
)
_MAY_SPAWN = ("task", "agent")
_BY_NAME = re.compile(r"(transfer|transfer_back|hand_?off|delegate)_to_(.+)")
_TARGETS = ["agent_name", "agentName", "coworker", "co_worker", "agent", "to_agent", "member_id"]
_TARGETS += ["subagent_type", "agent_type", "target_agent"]
_TEXTS = ("task", "question", "prompt", "message", "task_description", "description", "reason")
_TARGET_IN_TEXT = re.compile(
    rf"""\b(?:{"|".join(_TARGETS)})\\*["']?\s*[:=]\s*\\*(["'])(.{{1,200}}?)\\*\1"""
)
UNKNOWN_TARGET = "Transfer tools that name no known agent were left out"
UNREADABLE_TARGET = "Transfers whose target cannot be read were left out"


class Transfer(NamedTuple):
    """`certain` is False if the target may not be an agent, as in `transfer_to_savings`.

    `returns` is True if the sender waits for a result, and False if it gives up control.
    """

    target: str
    certain: bool
    text: str | None = None
    returns: bool = False


def transfer(tool: str, arguments: Any = None) -> Transfer | None:
    name = slug(tool)
    if name in _MAY_SPAWN:
        # Other tools have these names too. Only their arguments tell them apart.
        given = _unwrapped(arguments)
        described = first_of(given, "prompt") and first_of(given, "description")
        target = first_of(given, "subagent_type") or (described and "general-purpose")
    elif takes_a_target(tool):
        target = first_of(given := _unwrapped(arguments), *_TARGETS)
        if not target and (named := _TARGET_IN_TEXT.search(str(arguments))):
            target = named[2]
    elif found := _BY_NAME.fullmatch(name):
        return Transfer(found[2], False, instruction_in(arguments), found[1] == "delegate")
    else:
        return None
    if not isinstance(target, str) or not target.strip():
        return None
    return Transfer(target, True, instruction_in(given), not _HANDS_OVER.fullmatch(name))


def takes_a_target(tool: str) -> bool:
    """Whether every call of this tool is a transfer, to the agent that its arguments name."""
    return bool(_HANDS_OVER.fullmatch(name := slug(tool)) or _DELEGATES.fullmatch(name))


def instruction_in(arguments: Any) -> str | None:
    text = first_of(embedded(arguments), *_TEXTS, "input", "request", "query")
    return str(text) if text else None


def _unwrapped(arguments: Any) -> Any:
    """The object that names a target, which may be inside another or amid a model's words."""
    waiting = [arguments]
    for value in islice(waiting, 50):
        if isinstance(value := embedded(value), dict):
            if first_of(value, *_TARGETS):
                return value
            waiting += value.values()
        elif isinstance(value, list):
            waiting += value
        elif isinstance(value, str) and (start := value.find("{")) >= 0:
            with suppress(ValueError, RecursionError):
                waiting.append(json.JSONDecoder(strict=False).raw_decode(value, start)[0])
    return embedded(arguments)


class Resolver:
    """Finds the agent that a transfer means, whose name a tool may spell differently."""

    def __init__(self, agents: Iterable[str]) -> None:
        self._agents = set(agents)
        self._by_slug = {slug(name): name for name in sorted(self._agents)}

    def __call__(self, one: Transfer) -> str | None:
        if one.target in self._agents:
            return one.target
        return self._by_slug.get(slug(one.target), one.target if one.certain else None)


@lru_cache(maxsize=4096)
def slug(name: str) -> str:
    return re.sub(r"[\W_]+", "_", name.lower()).strip("_") or name
