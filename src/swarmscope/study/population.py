"""From a study's population to the policies that play one cell."""

import inspect
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

from swarmscope.engine.contracts import Policy, World
from swarmscope.engine.inputs import Inputs
from swarmscope.engine.policies import FunctionPolicy
from swarmscope.errors import InputError, suggest
from swarmscope.models.endpoint import Endpoint
from swarmscope.models.options import ModelOptions
from swarmscope.models.providers import endpoint_for
from swarmscope.plugins import is_plugin
from swarmscope.study.spec import Member, validated

SCRIPTED = "scripted"


@dataclass(frozen=True)
class AgentType:
    """`options` holds every weight or model option that these agents take, as validated."""

    name: str
    kind: Literal["scripted", "custom", "model"]
    count: int
    player: Policy | Endpoint
    options: dict[str, Any]


def agent_types(
    members: list[Member], values: Mapping[str, Any], world: World, inputs: Inputs
) -> list[AgentType]:
    """`values` are the cell's settings. They override what a member says for itself."""
    members = _replaced(members, values)
    counts = _counts(members, world.agents)
    types = [
        _type(m, count, values, world, inputs) for m, count in zip(members, counts, strict=True)
    ]
    names = [kind.name for kind in types]
    return [
        replace(kind, name=f"{kind.name} {number}") if names.count(kind.name) > 1 else kind
        for number, kind in enumerate(types, 1)
    ]


def judge_of(world: World, types: list[AgentType], values: Mapping[str, Any]) -> Endpoint | None:
    """The model that the world names, or else the first that plays.

    A judge shares an address and a key only with players of its provider, and never their price.
    """
    players = [kind.player for kind in types if isinstance(kind.player, Endpoint)]
    same = [player for player in players if world.judge in (None, player.model)]
    if not world.wants_judge or same or not world.judge:
        return same[0] if world.wants_judge and same else None
    options = {
        key: values[key] for key in ModelOptions.model_fields if key in values and not players
    }
    for player in players:
        if player.provider == world.judge.partition("/")[0]:
            options = player.options.model_dump(include={"base_url", "api_key_env", "timeout"})
    return endpoint_for(world.judge, validated(ModelOptions, options))


def _replaced(members: list[Member], values: Mapping[str, Any]) -> list[Member]:
    """The population after a `model` or `policy` setting, which gives all agents that player.
    It may be the name of an entry."""
    if "model" in values and "policy" in values:
        raise InputError("set either 'model' or 'policy', not both.")
    player = values.get("model", values.get("policy"))
    if player is None:
        return members
    if named := [member for member in members if member.name == player]:
        return [named[0].model_copy(update={"count": None})]
    is_model = "model" in values and player != SCRIPTED
    alike = [m for m in members if (m.model if is_model else not m.model and _policy(m) == player)]
    options = alike[0].options if len(alike) == 1 else {}
    if is_model and alike and alike[0].model != player:
        # A price belongs to its model. An address and a key belong to the provider.
        same_provider = str(alike[0].model).partition("/")[0] == str(player).partition("/")[0]
        own = ["price", "provider"] + ([] if same_provider else ["base_url", "api_key_env"])
        options = {key: value for key, value in options.items() if key not in own}
    return [validated(Member, {"model" if is_model else "policy": player, **options})]


def _counts(members: list[Member], agents: int) -> list[int]:
    """Members without a count share out the agents that remain."""
    stated = sum(member.count or 0 for member in members)
    open_ended = [index for index, member in enumerate(members) if member.count is None]
    if agents - stated < len(open_ended) or (stated != agents and not open_ended):
        raise InputError(
            f"the population counts {stated} agents in {len(members)} entries, which does not fit "
            f"{agents} agents. Change 'agents', or leave out a count to have it take the rest."
        )
    counts = [member.count or 0 for member in members]
    for position, index in enumerate(open_ended):
        counts[index] = len(range(position, agents - stated, len(open_ended)))
    return counts


def _type(
    member: Member, count: int, values: Mapping[str, Any], world: World, inputs: Inputs
) -> AgentType:
    def options(known: list[str]) -> dict[str, Any]:
        for key in member.options.keys() - set(known):
            hint = suggest(key, [*known, *Member.model_fields])
            raise InputError(f"unknown key '{key}' in the population. {hint}")
        return member.options | {key: values[key] for key in known if key in values}

    if member.model and member.policy:
        raise InputError("an entry of the population has both 'model' and 'policy'. Keep one.")
    if member.model:
        chosen = validated(ModelOptions, options(list(ModelOptions.model_fields)))
        endpoint = endpoint_for(member.model, chosen)
        return AgentType(member.name or member.model, "model", count, endpoint, chosen.model_dump())
    policy = _policy(member)
    if policy == SCRIPTED:
        weights = validated(world.weights_type, options(list(world.weights_type.model_fields)))
        player = world.scripted(weights)
        return AgentType(member.name or policy, "scripted", count, player, weights.model_dump())
    if not is_plugin(policy) or not callable(function := inputs.load(policy)):
        raise InputError(f"the policy '{policy}' must be 'scripted' or module:function.")
    parameters = list(inspect.signature(function).parameters.values())[2:]
    defaults = {p.name: None if p.default is p.empty else p.default for p in parameters}
    given = options(list(defaults))
    player = FunctionPolicy(policy, partial(function, **given))
    return AgentType(member.name or policy, "custom", count, player, defaults | given)


def _policy(member: Member) -> str:
    return member.policy or SCRIPTED
