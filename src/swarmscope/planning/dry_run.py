"""What a study would cost, found by playing it with stand-ins for the models."""

import json
import textwrap
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from swarmscope.document import phrases
from swarmscope.engine.contracts import Actions, Batch, Game, Policy, Turns, World
from swarmscope.engine.services import Services
from swarmscope.errors import InputError
from swarmscope.log import Log, Recorder
from swarmscope.log.log import joined
from swarmscope.models.endpoint import Endpoint
from swarmscope.models.messages import CHARACTERS_A_TOKEN, CallKey, Prompt, Usage
from swarmscope.models.prices import cost_of, worst_usage
from swarmscope.stats.arrays import Ints
from swarmscope.study.execution.batches import batch_of, pieces, play_batch
from swarmscope.study.execution.pilots import calibrate
from swarmscope.study.plan import Cell, Plan
from swarmscope.study.population import AgentType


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
            lines += ["", "A sample prompt:", "", textwrap.indent(self.sample_prompt, "  ")]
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
    """Notes the prompts that a model would get, and lets the world's scripted agent answer.
    `times` is how many runs the one that it plays stands for."""

    world: World
    endpoint: Endpoint
    times: int
    usages: list[tuple[Usage, Usage]] = field(default_factory=list)
    last: Prompt | None = None

    def note(self, prompt: Prompt) -> None:
        length = len(prompt.system) + len(prompt.user) + len(json.dumps(prompt.schema))
        likely = Usage(
            input_tokens=round(length / CHARACTERS_A_TOKEN),
            output_tokens=min(prompt.reply_tokens, self.endpoint.options.max_tokens),
        )
        self.usages.append((likely, worst_usage(self.endpoint, self.endpoint.request(prompt))))

    def act(self, game: Game[Any], turns: Turns, views: Any, own: Ints) -> Actions | Iterator[Any]:
        for turn in own.tolist():
            if prompt := self.world.prompt(game.view(turns, views, turn)):
                self.note(prompt)
                self.last = self.last if len(self.usages) > 2 * self.world.agents else prompt
        try:
            return self.world.stand_in().act(game, turns, views, own)
        except InputError as error:
            if not isinstance(error.__cause__, NotImplementedError):
                raise
            return iter([None] * len(own))


@dataclass
class _DryServices(Services):
    """Asks no judge and calls no tool."""

    stand_in: _StandIn | None = None

    def judge(self, log: Recorder, questions: Mapping[CallKey, Prompt]) -> list[Any]:
        for prompt in questions.values():
            assert self.stand_in
            self.stand_in.note(prompt)
        return [None] * len(questions)

    def tool(self, key: CallKey, name: str, function: Callable[[str], object], text: str) -> str:
        return ""


def _recast(cell: Cell, players: Mapping[Endpoint, Policy]) -> list[AgentType]:
    return [
        replace(t, player=players[t.player]) if isinstance(t.player, Endpoint) else t
        for t in cell.types
    ]


def _rehearse(cell: Cell, batch: Batch, times: int) -> list[_StandIn]:
    """Play the batch's first run."""
    own = {endpoint: _StandIn(cell.world, endpoint, times) for endpoint in cell.endpoints}
    types = _recast(cell, own)
    if own:
        services = _DryServices(None, cell.judge, own[cell.judge] if cell.judge else None)
        play_batch(
            replace(cell, types=types, metrics={}), next(pieces(batch, 1)), services=services
        )
    return list(own.values())


def _rehearse_pilots(plan: Plan, players: list[_StandIn]) -> None:
    def play(batches: Sequence[tuple[Cell, Batch]]) -> Iterator[Log]:
        for cell, batch in batches:
            players.extend(_rehearse(cell, batch, len(batch)))
            types = _recast(cell, dict.fromkeys(cell.endpoints, cell.world.stand_in()))
            yield joined(
                [play_batch(replace(cell, types=types), batch, services=_DryServices()).tables]
            )

    calibrate(plan, play)


def estimate(plan: Plan) -> Estimate:
    """From one run of each cell, and of each pilot, that has a model."""
    runs, cells, players, warnings = plan.study.runs, [], list[_StandIn](), list(plan.warnings)
    try:
        if plan.endpoints:
            _rehearse_pilots(plan, players)
    except InputError as error:
        raise InputError(f"With scripted agents standing in for the models, {error}") from None
    if pilot_calls := sum(player.times * len(player.usages) for player in players):
        warnings.append(f"{pilot_calls:,} of the calls are for calibration, which no cell counts.")
    for cell in plan.cells:
        own = _rehearse(cell, batch_of(plan, cell, 0, 1), runs)
        calls = runs * sum(len(player.usages) for player in own)
        cells.append({"factors": cell.factors, "runs": runs, "calls": calls})
        players += own
    usages = [(player, pair) for player in players for pair in player.usages]

    def cost(which: int) -> float | None:
        costs = [(player.times, cost_of(player.endpoint, pair[which])) for player, pair in usages]
        known = [times * usd for times, usd in costs if usd is not None]
        return sum(known) if len(known) == len(costs) else None

    sample, budget = next((p.last for p in players if p.last), None), plan.study.budget
    likely = cost(0)
    if likely is None:
        warnings.append("The price is unknown. Give --price IN,OUT in dollars per million tokens.")
    elif budget is not None and likely > budget:
        warnings.append(f"The study will likely pause at its budget of {phrases.dollars(budget)}.")
    return Estimate(
        runs=plan.runs,
        cells=cells,
        calls=sum(player.times for player, _ in usages),
        input_tokens=sum(player.times * pair[0].input_tokens for player, pair in usages),
        output_tokens=sum(player.times * pair[0].output_tokens for player, pair in usages),
        cost_usd=likely,
        cost_usd_at_most=cost(1),
        sample_prompt=f"{sample.system}\n\n{sample.user}".strip() if sample else None,
        warnings=warnings,
    )
