"""What the round loop asks of worlds, policies and interventions.

State is arrays whose leading axis is the batch's runs. Views and actions are arrays whose leading
axis is the turns. `engine.plain` adapts plain-Python worlds to the same contracts.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, model_validator

from swarmscope.engine.inputs import Inputs
from swarmscope.engine.services import Services
from swarmscope.log import Log, Recorder
from swarmscope.models.messages import Prompt
from swarmscope.stats.arrays import Bools, Floats, Ints, Keys
from swarmscope.stats.random import keys

Views = TypeVar("Views")
Actions = dict[str, NDArray[Any]]


class Settings(BaseModel):
    """Frozen, validated values with no unknown keys: a world's settings or an agent's weights."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, validate_default=True
    )

    @model_validator(mode="before")
    @classmethod
    def _no_flags_as_numbers(cls, values: dict[str, Any]) -> dict[str, Any]:
        for name, field in cls.model_fields.items():
            numeric = field.annotation in (int, float, int | None, float | None)
            if numeric and isinstance(values.get(name), bool):
                raise ValueError(f"'{name}' must be a number, not true or false")
        return values


@dataclass(frozen=True)
class Batch:
    """Runs of one cell that are played together."""

    seed: int
    cell: int
    run: Ints
    replicate: Ints

    def __len__(self) -> int:
        return len(self.run)

    def keys(
        self, purpose: str, round: int = 0, agent: int | Ints = 0, row: Ints | None = None
    ) -> Keys:
        """Random keys for each run, or for each (row, agent) pair.

        The cell is no part of the address, which is what matches replicates across cells.
        """
        replicate = self.replicate if row is None else self.replicate[row]
        return keys(replicate, agent, under=keys(self.seed, purpose, round))


@dataclass(frozen=True)
class Turns:
    """Who acts at once: `agent[i]` in the batch's run `row[i]`. Extra turns have a step above 0."""

    round: int
    row: Ints
    agent: Ints
    step: int = 0

    def __len__(self) -> int:
        return len(self.row)


class Intervention(Generic[Views]):
    """Changes views or schedules extra turns. It logs what it does, as origin `intervention`."""

    def change_views(self, turns: Turns, views: Views) -> Views:
        return views

    def extra_turns(self, round: int) -> Iterator[tuple[Ints, Ints]]:
        """Rows and agents who act after the round. Each pair is played before the next is asked."""
        return iter(())


class Game(ABC, Generic[Views]):
    """A batch of runs in progress."""

    interventions: Sequence[Intervention[Views]] = ()
    attributes: dict[str, Any]
    """Further columns of the `runs` table."""
    services: Services
    citations: Floats
    """`[row, agent]`: how often each agent has been addressed or cited."""
    gone: Bools | None = None
    """`[row, agent]`: those removed by a fork. The loop gives them no turn."""

    def __init__(self, batch: Batch, log: Recorder) -> None:
        self.batch, self.log, self.attributes = batch, log, {}

    @abstractmethod
    def names(self) -> list[str]:
        """The name of every agent, run by run."""

    @abstractmethod
    def begin_round(self, round: int) -> tuple[Ints, Ints]:
        """Do the world's part of a round, and give the rows and agents who act in it."""

    @abstractmethod
    def show(self, turns: Turns) -> Views:
        """What each turn's agent sees."""

    @abstractmethod
    def idle(self, turns: Turns, views: Views) -> Actions:
        """Actions that do nothing, for the policies to fill in."""

    @abstractmethod
    def view(self, turns: Turns, views: Views, turn: int) -> Any:
        """One turn's view as plain Python, for users' agents and for prompts."""

    @abstractmethod
    def encode(self, turns: Turns, views: Views, turn: int, action: Any, into: Actions) -> None:
        """Write a plain action into the arrays, or raise IllegalAction."""

    @abstractmethod
    def apply(self, turns: Turns, views: Views, actions: Actions) -> None:
        """Carry out the actions in the order given, and log them with what was shown."""

    def epoch(self, round: int) -> int:
        return 0

    def last_turns(self) -> tuple[Ints, Ints] | None:
        """The rows and agents who act once more, after the last round."""
        return None

    def finish(self) -> None:
        """Log the scores, after the last round."""


class Policy(Protocol):
    def act(self, game: Game[Any], turns: Turns, views: Any, own: Ints) -> Actions | Iterator[Any]:
        """Answer the turns `own`, as arrays or as one plain action each.

        Slow work starts at once and is awaited in the iterator, so that policies overlap.
        An IllegalAction in place of an action marks an answer that could not be read.
        """


@dataclass(frozen=True)
class Pilot:
    """Runs on separate seeds, which a world learns from before its own are played."""

    world: "World"
    runs: int
    learn: Callable[[Log], None]


class World(ABC):
    """Rules, fixed by one cell's settings. Raise `version` when a seed would log otherwise."""

    name: ClassVar[str]
    version: ClassVar[int]
    settings_type: ClassVar[type[Settings]]
    weights_type: ClassVar[type[Settings]] = Settings
    metrics: ClassVar[tuple[str, ...]]
    headline_metrics: tuple[str, ...] = ()
    keeps_scores: ClassVar[bool] = False
    """Whether it logs metrics of its own, whose names are known only once it has run."""

    agents: int
    rounds: int
    footprint: int
    """Roughly how many numbers one run holds and logs. It sets the size of a batch."""
    warnings: Sequence[str] = ()
    settings: Any
    changeable: ClassVar[tuple[str, ...]] = ()
    """The settings that `take_over` can change in the middle of a run."""
    forked = False
    uses_tools = False
    wants_judge = False
    judge: str | None = None
    """The model that judges, where that is not the first that plays."""

    @abstractmethod
    def __init__(self, settings: Any, inputs: Inputs) -> None: ...

    @abstractmethod
    def start(self, batch: Batch, log: Recorder) -> Game[Any]: ...

    @abstractmethod
    def scripted(self, weights: Any) -> Policy: ...

    @abstractmethod
    def prompt(self, view: Any) -> Prompt | None:
        """The view in words, or None where there is nothing to choose."""

    @property
    def turns(self) -> int:
        """Roughly, in one run."""
        return self.agents * self.rounds

    def take_over(self, game: Any) -> None:
        """Go on under these settings with a game that began under others, in a fork."""
        return

    def stand_in(self) -> Policy:
        """Plays in a model's place in a dry run, so that prompts have their real size."""
        return self.scripted(self.weights_type())

    def pilots(self) -> Iterator[Pilot]:
        """Each is played, and learnt from, before the next is asked for."""
        return iter(())


def everyone(rows: int, agents: int) -> tuple[Ints, Ints]:
    """Every (row, agent) pair, row by row."""
    return np.repeat(np.arange(rows), agents), np.tile(np.arange(agents), rows)
