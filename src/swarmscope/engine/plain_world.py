"""The public classes for writing a world in plain Python, without arrays."""

import random
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any, ClassVar

from pydantic import BaseModel, Field

from swarmscope.engine.topologies import Network, TopologySettings
from swarmscope.errors import IllegalAction
from swarmscope.log import NOTHING, TRAFFIC, Origin, Recorder
from swarmscope.stats.arrays import Floats


@dataclass
class BatchState:
    """What the runs of one batch share. `events` holds those not yet written to the log."""

    log: Recorder
    network: Network
    citations: Floats
    events: list[tuple[Any, ...]] = field(default_factory=list)


class Run:
    """The run in progress, as a `PlainWorld` sees it. The engine creates it and passes it in.

    Attributes
    ----------
    agents : int
        The number of agents. They are numbered from 0.
    round : int
        The current round, counted from 0.
    rng : random.Random
        The run's seeded generator. A world that draws from any other will not replay.

    Examples
    --------
    >>> def apply(self, state, agent, action, run):
    ...     run.record("message", agent, run.rng.choice(run.neighbours(agent)), chosen=False)
    """

    def __init__(self, shared: BatchState, row: int, number: int, seed: int) -> None:
        self._shared, self._row, self._number = shared, row, number
        self.agents = shared.network.agents
        self.round = 0
        self.rng = random.Random(seed)

    def neighbours(self, agent: int) -> list[int]:
        """Return the agents that `agent` may write to in this round."""
        neighbours: list[int] = self._shared.network.targets(self._row, agent).tolist()
        return neighbours

    def record(
        self,
        kind: str,
        agent: int,
        target: int | None = None,
        text: str | None = None,
        *,
        chosen: bool = True,
    ) -> None:
        """Log an event of the current round.

        Parameters
        ----------
        kind : str
            Any name. A "message", "delegation" or "handoff" must follow an edge of the topology.
        agent, target : int
            Who acted, and optionally on whom. A target that is not allowed raises IllegalAction.
        text : str, optional
            What was said.
        chosen : bool
            Pass False if the world picked the target, so that it is not measured as a choice.
        """
        shared = self._shared
        if target is not None:
            if not isinstance(target, Integral) or not 0 <= target < self.agents:
                raise IllegalAction(f"there is no agent {target!r}")
            if kind in TRAFFIC and not self._may_write(agent, target):
                raise IllegalAction(f"agent {agent} has no edge to agent {target}")
            shared.citations[self._row, target] += 1
        origin = Origin.AGENT if chosen else Origin.WORLD
        said = NOTHING if text is None else shared.log.text(str(text))
        to = NOTHING if target is None else target
        shared.events.append((self._number, self.round, agent, kind, to, origin, said))

    def _may_write(self, agent: int, target: int) -> bool:
        targets = self._shared.network.targets(self._row, agent)
        return target in (targets.tolist() if len(targets) < 100 else targets)


class PlainWorld(TopologySettings):
    """The base class for a world of your own. Override `start`, `view` and `apply`.

    In each round, every agent gets its view and chooses an action. The actions are then applied in
    a seeded random order. Add `scripted` for a default agent, or `prompt` and `Action` for models.

    Parameters
    ----------
    agents, rounds, topology, density, team_size, degree
        The settings of every world. Each annotated field of a subclass is one more setting. A
        study gives their values, and creates the world.

    Examples
    --------
    >>> class Gossip(PlainWorld):
    ...     def start(self, run):
    ...         return None
    ...     def view(self, state, agent, run):
    ...         return run.neighbours(agent)
    ...     def scripted(self, view, rng):
    ...         return rng.choice(view)
    ...     def apply(self, state, agent, action, run):
    ...         run.record("message", agent, action)
    >>> result = swarmscope.run({"world": Gossip, "factors": {"topology": ["ring", "star"]}})

    Notes
    -----
    One frozen instance serves many runs, so keep all that changes in the state that `start`
    returns, and draw only from `run.rng`. `swarmscope.testing.check_world` tests for both.
    """

    version: ClassVar[int] = 1
    Action: ClassVar[type[BaseModel] | None] = None
    """The form of a model agent's reply. `apply` receives an instance of it."""

    rounds: int = Field(10, ge=1, le=1_000_000)

    def start(self, run: Run) -> Any:
        """Return the state of a new run."""
        raise NotImplementedError("a world needs start(run)")

    def actors(self, state: Any, run: Run) -> Iterable[int]:
        """Return the agents who act in this round. By default, all do."""
        return range(run.agents)

    def view(self, state: Any, agent: int, run: Run) -> Any:
        """Return what the agent sees. Every agent answers before any action is applied."""
        raise NotImplementedError("a world needs view(state, agent, run)")

    def apply(self, state: Any, agent: int, action: Any, run: Run) -> None:
        """Change the state and call `run.record`. To refuse, raise IllegalAction before either."""
        raise NotImplementedError("a world needs apply(state, agent, action, run)")

    def score(self, state: Any) -> Mapping[str, float | None]:
        """Return the finished run's metrics, by name."""
        return {}

    def scripted(self, view: Any, rng: random.Random) -> Any:
        """Return the default agent's action, or None to pass."""
        raise NotImplementedError("write scripted(view, rng), or name a policy in the population")

    def prompt(self, view: Any) -> str:
        """Return the view as text, for model agents."""
        raise NotImplementedError("model agents need prompt(view)")
