"""What a study would cost, found by playing it with stand-ins for the models."""

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from swarmscope.engine.contracts import Actions, Game, Turns, World
from swarmscope.errors import InputError
from swarmscope.measures import phrases
from swarmscope.models.endpoint import Endpoint
from swarmscope.models.messages import Prompt, Usage
from swarmscope.models.prices import cost_of, worst_usage
from swarmscope.stats.arrays import Ints
from swarmscope.study.batches import batch_of, play_batch
from swarmscope.study.plan import Plan

_CHARACTERS_A_TOKEN = 3.5


@dataclass(frozen=True)
class Estimate:
    """A dry run. Tokens and `cost_usd` are rough. `cost_usd_at_most` has every reply use all of
    `max_tokens` and every byte sent be a token. Neither counts replies that are asked for again."""

    runs: int
    cells: list[dict[str, Any]]
    calls: int
    input_tokens: int
    output_tokens: int
    cost_usd: float | None
    cost_usd_at_most: float | None
    sample_prompt: str | None
    warnings: list[str]
    status: str = "dry_run"

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def __str__(self) -> str:
        lines = [
            f"{phrases.counted(self.runs, 'run')} in {phrases.counted(len(self.cells), 'cell')}:"
        ]
        lines += [
            f"  {phrases.cell(c['factors'])}: {phrases.counted(c['calls'], 'call')}"
            for c in self.cells
        ]
        if self.sample_prompt:
            lines += [
                "",
                "A sample prompt:",
                "",
                *(f"  {line}" for line in self.sample_prompt.split("\n")),
            ]
        cost = (
            f"about {phrases.dollars(self.cost_usd)}, and at worst "
            f"{phrases.dollars(self.cost_usd_at_most)}"
        )
        lines += [
            "",
            f"{self.calls:,} calls in the whole study, with about {self.input_tokens:,} "
            "tokens in and "
            f"{self.output_tokens:,} out.",
            f"Cost: {'unknown' if self.cost_usd is None else cost}. Nothing was spent or written.",
        ]
        return "\n".join(lines)


@dataclass
class _StandIn:
    """Notes the prompt that a model would get, and lets the world's scripted agent answer."""

    world: World
    endpoint: Endpoint
    usages: list[tuple[Usage, Usage]] = field(default_factory=list)
    last: Prompt | None = None

    def act(self, game: Game[Any], turns: Turns, views: Any, own: Ints) -> Actions | Iterator[Any]:
        for turn in own.tolist():
            if prompt := self.world.prompt(game.view(turns, views, turn)):
                length = len(prompt.system) + len(prompt.user) + len(json.dumps(prompt.schema))
                likely = Usage(
                    input_tokens=round(length / _CHARACTERS_A_TOKEN),
                    output_tokens=min(prompt.reply_tokens, self.endpoint.options.max_tokens),
                )
                self.usages.append(
                    (likely, worst_usage(self.endpoint, self.endpoint.request(prompt)))
                )
                self.last = self.last if len(self.usages) > 2 * self.world.agents else prompt
        try:
            return self.world.scripted(self.world.weights_type()).act(game, turns, views, own)
        except InputError as error:
            if not isinstance(error.__cause__, NotImplementedError):
                raise
            return iter([None] * len(own))


def estimate(plan: Plan) -> Estimate:
    """From one run of each cell that has a model."""
    runs, cells, players = plan.study.runs, [], list[_StandIn]()
    for cell in plan.cells:
        own = {e: _StandIn(cell.world, e) for e in cell.endpoints}
        if own:
            types = [
                replace(t, player=own[t.player]) if isinstance(t.player, Endpoint) else t
                for t in cell.types
            ]
            play_batch(replace(cell, types=types, metrics={}), batch_of(plan, cell, 0, 1))
        calls = runs * sum(len(player.usages) for player in own.values())
        cells.append({"factors": cell.factors, "runs": runs, "calls": calls})
        players += own.values()
    usages = [(player.endpoint, pair) for player in players for pair in player.usages]

    def cost(which: int) -> float | None:
        costs = [cost_of(endpoint, pair[which]) for endpoint, pair in usages]
        return None if None in costs else runs * sum(filter(None, costs))

    sample, budget = next((p.last for p in players if p.last), None), plan.study.budget
    likely, warnings = cost(0), list(plan.warnings)
    if likely is None:
        warnings.append("The price is unknown. Give --price IN,OUT in dollars per million tokens.")
    elif budget is not None and likely > budget:
        warnings.append(
            f"The study will probably pause at its budget of {phrases.dollars(budget)}."
        )
    return Estimate(
        runs=plan.runs,
        cells=cells,
        calls=runs * len(usages),
        input_tokens=runs * sum(pair[0].input_tokens for _, pair in usages),
        output_tokens=runs * sum(pair[0].output_tokens for _, pair in usages),
        cost_usd=likely,
        cost_usd_at_most=cost(1),
        sample_prompt=f"{sample.system}\n\n{sample.user}".strip() if sample else None,
        warnings=warnings,
    )
