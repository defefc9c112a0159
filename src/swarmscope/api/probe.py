"""`probe`: the standard experiments on a user's own program."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, get_args, overload

from swarmscope.api.arguments import Output, Resources, agent_patterns, listed
from swarmscope.api.programs import Place, run_program
from swarmscope.engine.inputs import Inputs
from swarmscope.errors import InputError, suggest
from swarmscope.log.manifest import PROGRAM, ProbePart
from swarmscope.programs.dry_run import ProgramEstimate
from swarmscope.programs.plan import ProgramPlan
from swarmscope.results.ci_gate import Gate
from swarmscope.results.probe import ProbeResult
from swarmscope.study.reading import read_study


@overload
def probe(command: Any = (), *, dry_run: Literal[True], **flags: Any) -> ProgramEstimate: ...
@overload
def probe(command: Any = (), *, dry_run: Literal[False] = False, **flags: Any) -> ProbeResult: ...
def probe(  # type: ignore[misc]
    command: str | Sequence[Place] = (),
    *,
    tasks: Place | None = None,
    function: str | None = None,
    python: Place | None = None,
    scorer: str | Callable[[dict[str, Any], str], float] | None = None,
    runs: int = 1,
    only: str | Sequence[str] = (),
    margin: float | str = 0.1,
    options: Mapping[str, Any] | None = None,
    agents: Mapping[str, str] | Sequence[str] = (),
    ignore: str | Sequence[str] = (),
    timeout: float | None = None,
    max_calls: int | None = None,
    max_tokens: int | None = None,
    stand_in: str | Callable[[dict[str, Any]], Any] | None = None,
    base_url: str | None = None,
    api_key_env: str | None = None,
    budget: float | None = None,
    price: tuple[float, float] | None = None,
    concurrency: int = 8,
    seed: int = 1,
    out: Place | None = None,
    reuse: Place | None = None,
    repair: bool = False,
    fail_on: str | Sequence[str] = (),
    baseline: Place | None = None,
    include: Sequence[int] = (),
    redact: bool = False,
    dry_run: bool = False,
    report: bool = True,
    progress: bool = True,
) -> ProbeResult | ProgramEstimate:
    """Find by experiment what each agent and edge of a program adds, and if its routing is fair.

    The program first answers every task unchanged. It then answers them again with one change at a
    time, such as an agent muted or a list of tools shuffled.

    Parameters
    ----------
    command : str or list of str
        It is run once for each task and change. It gets the question on standard input, and its
        last line of output is the answer.
    tasks : path
        JSON Lines or a table, with a `question` and perhaps an `answer` in each row.
    function : str, optional
        In place of a command, a "module:name" that takes the question and returns the answer.
    python : path, optional
        The interpreter that calls `function`. It does not need swarmscope.
    scorer : str or function, optional
        `scorer(task, answer)` gives a number, where higher is better and a failed run gets 0. By
        default, the answer is compared with the task's.
    runs : int
        How often to repeat each task.
    only : str or list of str, optional
        The parts to play, of "agents", "order", "edges", "errors", "solo" and "prune". By default,
        all.
    margin : float or str
        The smallest loss of success that matters, such as 0.1 or "10%".
    options : mapping, optional
        Your own settings, which reach the program as JSON in SWARMSCOPE_OPTIONS.
    agents : mapping or list of str, optional
        Names for the agents, each with a regular expression to look for in the system prompt, such
        as {"critic": "You review"}. By default, names are taken from the prompts.
    ignore : str or list of str, optional
        Regular expressions for parts of a request that vary, such as a timestamp. A stored reply is
        reused even if those parts differ.
    timeout : float, optional
        The seconds after which a run is stopped and scores 0. The default is 600.
    max_calls : int, optional
        A run that makes more model calls is stopped and scores 0. The default is 1,000, and in a
        changed run ten times the longest unchanged run, but at least 120.
    max_tokens : int, optional
        Under a budget, the output limit given to a request that has none and would otherwise
        reserve too much. The default is 4,096.
    stand_in : str or function, optional
        A function, or its "module:name", that answers each request in place of the model.
    base_url : str, optional
        The address of a compatible server, in place of the provider's.
    api_key_env : str, optional
        The environment variable that holds the server's key, if it is not the usual one.
    budget : float, optional
        A cap in dollars, over all resumes. The probe pauses when the next call might not fit.
    price : (float, float), optional
        Dollars per million input and output tokens. By default, the model's list price.
    concurrency : int
        The most runs to play, and model calls to have in flight, at once.
    seed : int
        The seed of the shuffles and of the altered values.
    out : path, optional
        The result folder, by default under results/. With the folder of an earlier call, the probe
        resumes.
    reuse : path, optional
        An earlier result folder, which is only read. Its replies are used wherever they fit, and
        are not paid for again.
    repair : bool
        Go on past damaged or lost lines of the journal of replies, by making those calls again.
    fail_on : str or list of str, optional
        Rules for the result's `gate`: a finding's id, or a limit such as "success<0.8".
    baseline : path, optional
        An earlier probe's folder. The gate fails if the unchanged program now does worse.
    include : list of int, optional
        The numbers of runs to put in the report whole, beyond its limit on size.
    redact : bool
        Leave message text out of the report, the summaries and any exports. The log and the journal
        still hold it.
    dry_run : bool
        Only say what would be run. The program is not started, so its cost is not known.
    report : bool
        Whether to write report.html and its figures.
    progress : bool
        Whether to show progress on standard error.

    Returns
    -------
    ProbeResult
        It is also written to `out`. A probe that pauses raises nothing: its `status` is "paused".
        With `dry_run`, the plan is returned instead, with its `tasks` and `runs`.

    Notes
    -----
    The program runs for real, tools included, hundreds of times. It must take its model's address
    from the environment. At the default margin, it takes at least 35 tasks to call an agent
    dispensable, and 43 to confirm a pruned team.

    Examples
    --------
    >>> swarmscope.probe("python team.py", tasks="tasks.jsonl", budget=5).agents
    """
    given = {
        "command": command or None,
        "function": function,
        "python": python,
        "tasks": tasks,
        "scorer": scorer,
        "options": options or None,
        "agents": agent_patterns(agents) or None,
        "ignore": ignore or None,
        "timeout": timeout,
        "max_calls": max_calls,
        "max_tokens": max_tokens,
        "stand_in": stand_in,
        "base_url": base_url,
        "api_key_env": api_key_env,
        "price": price,
    }
    if callable(function):
        raise InputError("'function' is imported by another process, so give it as 'module:name'.")
    if unknown := next((part for part in listed(only) if part not in get_args(ProbePart)), None):
        raise InputError(
            f"--only: unknown part '{unknown}'. {suggest(unknown, get_args(ProbePart))}"
        )
    asked = {"margin": _share(margin)} | ({"only": listed(only)} if only else {})
    keys = {"world": PROGRAM, "runs": runs, "seed": seed, "budget": budget, "probe": asked}
    settings = {key: value for key, value in given.items() if value is not None}
    try:
        study = read_study(keys | {"settings": settings}).study
    except InputError as error:
        raise InputError(str(error).removeprefix("study: ").replace("'probe.", "'")) from None
    plan, resources = ProgramPlan(study, Inputs(Path())), Resources(concurrency, progress=progress)
    output = Output(None, report, include, redact, gate=Gate(fail_on, baseline))
    result = run_program(plan, "probe", out, reuse, resources, output, repair, dry_run)
    assert isinstance(result, ProbeResult | ProgramEstimate)
    return result


def _share(margin: float | str) -> float:
    try:
        return float(str(margin).removesuffix("%")) / (100 if str(margin).endswith("%") else 1)
    except ValueError:
        raise InputError(f"--margin takes a loss of success such as 0.1, not '{margin}'.") from None
