"""Scenarios: the facts that agents hold, and those that they should end up sharing."""

from difflib import get_close_matches
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from swarmscope.engine.inputs import Files
from swarmscope.errors import InputError
from swarmscope.io.files import natural_order, parse_json, read_text
from swarmscope.stats.text import is_keyword, tokens
from swarmscope.topics.information.recovery import KEYWORD_PERCENT

MAX_FACTS = 2_000


class Scenario(NamedTuple):
    name: str
    hands: list[list[str]]
    expected: list[str]

    @property
    def facts(self) -> list[str]:
        return list(dict.fromkeys(fact for hand in self.hands for fact in hand))

    @property
    def unrecoverable(self) -> list[str]:
        """Expected facts that cannot be recovered, since the agents' facts lack their keywords."""
        held = {token for fact in self.facts for token in tokens(fact)}
        keywords = {fact: set(filter(is_keyword, tokens(fact))) for fact in self.expected}
        return [
            fact
            for fact, words in keywords.items()
            if 100 * len(words & held) < KEYWORD_PERCENT * len(words)
        ]

    def dealt(self, agents: int) -> list[list[str]]:
        """Each agent's facts: as in the file, or dealt in turn if the number of agents differs."""
        if agents == len(self.hands):
            return self.hands
        facts = self.facts
        return [facts[agent::agents] for agent in range(agents)]


@cache
def bundled() -> list[Scenario]:
    files = sorted((Path(__file__).parent / "scenarios").glob("*.json"))
    return parse({file.name: read_text(file) for file in files})


def parse(files: Files) -> list[Scenario]:
    """Each file holds one scenario, or a list of them."""
    scenarios = []
    for name, text in files.items():
        content, stem = parse_json(text, name), Path(name).stem
        if isinstance(content, list) and content:
            scenarios += [_scenario(f"{stem} {n}", name, one) for n, one in enumerate(content, 1)]
        else:
            scenarios.append(_scenario(stem, name, content))
    return scenarios


def _scenario(name: str, file: str, content: Any) -> Scenario:
    knowledge = content.get("per_agent_knowledge") if isinstance(content, dict) else None
    if isinstance(knowledge, list):
        knowledge = {str(agent): hand for agent, hand in enumerate(knowledge)}
    if not isinstance(knowledge, dict):
        raise InputError(f"{file}: needs 'per_agent_knowledge', with each agent's list of facts.")
    close = get_close_matches("expected_facts", content, n=1, cutoff=0.7)
    if close and close[0] != "expected_facts":
        raise InputError(f"{file}: unknown key '{close[0]}'. Did you mean 'expected_facts'?")
    agents = list(knowledge)
    if all(agent.isdecimal() for agent in agents):
        agents.sort(key=natural_order)
    hands = [_facts(knowledge[agent], f"{file}: per_agent_knowledge.{agent}") for agent in agents]
    held = Scenario(name, hands, []).facts
    expected = _facts(content.get("expected_facts", held), f"{file}: expected_facts")
    if not held or not expected:
        raise InputError(f"{file}: needs at least one fact that is held, and one that is expected.")
    if (most := max(len(held), len(expected))) > MAX_FACTS:
        raise InputError(f"{file}: has {most:,} facts, past the limit of {MAX_FACTS:,}.")
    for fact in expected:
        if not any(map(is_keyword, tokens(fact))):
            raise InputError(
                f"{file}: the expected fact {fact!r} has no keyword (a word of three or more "
                "characters), so its recovery cannot be measured. Reword it."
            )
    return Scenario(str(content.get("scenario_id", name)), hands, expected)


def _facts(facts: Any, where: str) -> list[str]:
    if not isinstance(facts, list) or not all(isinstance(f, str) and f.strip() for f in facts):
        raise InputError(f"{where} must be a list of sentences.")
    return list(dict.fromkeys(fact.strip() for fact in facts))
