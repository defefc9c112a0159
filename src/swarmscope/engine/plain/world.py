"""The public classes for writing a world in plain Python, without arrays."""

import random
from collections.abc import Iterable, Mapping
from typing import Annotated, Any, ClassVar, get_args

from pydantic import BaseModel, Field

from swarmscope.engine.plain.run import Run
from swarmscope.engine.topologies import TopologySettings
from swarmscope.errors import InputError

# Types, and not fields of PlainWorld, since a world may have a `tasks` or a `judge` of its own.
TaskFile = Annotated[str, "swarmscope.TaskFile"]
"""The type of the setting that names a file of questions. Each run gets one, as `run.task`."""
JudgeModel = Annotated[str | None, "swarmscope.JudgeModel"]
"""The type of the setting that names the model for `run.judge`. None means the first that plays."""


class PlainWorld(TopologySettings):
    """The base class for a world of your own. Override `start`, `view` and `apply`.

    In each round, every agent gets its view and chooses an action. The actions are then applied in
    a seeded random order. Add `scripted` for a default agent, or `prompt` and `Action` for models.
    Add `end_round(self, state, run)` for what happens once all of a round's actions are applied.

    Every world has the settings below, and each annotated field of a subclass is one more. A study
    gives their values, and creates the world.

    Parameters
    ----------
    agents : int, default 8
        The number of agents in a run.
    rounds : int, default 10
        The number of rounds in a run.
    topology : str or mapping, default "complete"
        Who may write to whom: a topology's name, a file of edges, or "module:function".
    density : float, default 0.5
        The share of all possible edges that the topology "erdos_renyi" has.
    team_size : int, optional
        The size of a team in "hierarchical" and "modular". By default, √agents rounded up.
    degree : int, optional
        Each agent's neighbours in "sparse_mesh". The default is 4.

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
        """Return the state of a new run: any object, which the other methods get as `state`.

        Parameters
        ----------
        run : Run
            The run in progress.
        """
        raise NotImplementedError("a world needs start(run)")

    def actors(self, state: Any, run: Run) -> Iterable[int]:
        """Return the agents who act in this round. By default, all do.

        Parameters
        ----------
        state : any
            What `start` returned for this run.
        run : Run
            The run in progress.
        """
        return range(run.agents)

    def view(self, state: Any, agent: int, run: Run) -> Any:
        """Return what an agent sees. Every agent answers before any action is applied.

        Parameters
        ----------
        state : any
            What `start` returned for this run.
        agent : int
            The agent that is about to choose.
        run : Run
            The run in progress.
        """
        raise NotImplementedError("a world needs view(state, agent, run)")

    def apply(self, state: Any, agent: int, action: Any, run: Run) -> None:
        """Carry out an action: change the state, and log it with `run.record`.

        To refuse the action, raise IllegalAction before doing either.

        Parameters
        ----------
        state : any
            What `start` returned for this run.
        agent : int
            The agent that chose the action.
        action : any
            What a scripted agent returned, or a model's reply as an instance of `Action`.
        run : Run
            The run in progress.
        """
        raise NotImplementedError("a world needs apply(state, agent, action, run)")

    def score(self, state: Any) -> Mapping[str, float | None]:
        """Return the finished run's metrics, by name.

        Parameters
        ----------
        state : any
            What `start` returned for this run.
        """
        return {}

    def scripted(self, view: Any, rng: random.Random) -> Any:
        """Return the default agent's action, or None to pass.

        Parameters
        ----------
        view : any
            What `view` returned for this agent.
        rng : random.Random
            The seeded generator to draw from.
        """
        raise NotImplementedError("write scripted(view, rng), or name a policy in the population")

    def prompt(self, view: Any) -> str:
        """Return the view as text, for model agents.

        Parameters
        ----------
        view : any
            What `view` returned for this agent.
        """
        raise NotImplementedError("model agents need prompt(view)")


def setting_of_type(plain: type[PlainWorld], kind: Any) -> str | None:
    """The name of the field that is a `TaskFile` or a `JudgeModel`, with or without `| None`."""
    mark, found = get_args(kind)[1], []
    for name, field in plain.model_fields.items():
        inner = (part for one in get_args(field.annotation) for part in get_args(one))
        if any(part is mark for part in (*field.metadata, *inner)):
            found.append(name)
    if len(found) > 1:
        raise InputError(f"{plain.__name__} can have one {mark}, and has {' and '.join(found)}.")
    return found[0] if found else None
