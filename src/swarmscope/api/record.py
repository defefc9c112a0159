"""`record`: run a program once behind the gateway, and audit what its agents said."""

import json
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from itertools import count
from pathlib import Path
from typing import Any, TextIO

from swarmscope.api.arguments import Output, Resources, agent_patterns, listed
from swarmscope.api.programs import Place
from swarmscope.engine.inputs import Inputs
from swarmscope.errors import InputError, Paused
from swarmscope.folder import ResultFolder
from swarmscope.io.files import write_atomically
from swarmscope.io.secrets import masked
from swarmscope.log import Log
from swarmscope.log.manifest import PROGRAM, cycles_in
from swarmscope.log.writer import LogWriter, encode
from swarmscope.models.journal import Journal
from swarmscope.models.limits import CallLimiter
from swarmscope.programs.recording import play_once
from swarmscope.programs.running.bench import Bench
from swarmscope.programs.settings import ProgramSettings
from swarmscope.results.audit import AuditResult, audit_result
from swarmscope.results.ci_gate import Gate
from swarmscope.results.export import export_kinds
from swarmscope.results.gate.rules import RuleCheck
from swarmscope.study.execution.schedule import pause_reason
from swarmscope.study.layout import content_hash
from swarmscope.study.reading import to_jsonable
from swarmscope.study.spec import Study, validated

_MARK = "recording.json"


def record(
    command: str | Sequence[Place],
    *,
    agents: Mapping[str, str] | Sequence[str] = (),
    ignore: str | Sequence[str] = (),
    timeout: float | None = None,
    max_tokens: int = 4096,
    stand_in: str | Callable[[dict[str, Any]], Any] | None = None,
    base_url: str | None = None,
    api_key_env: str | None = None,
    budget: float | None = None,
    price: tuple[float, float] | None = None,
    concurrency: int = 256,
    expect_hub: str | Sequence[str] = (),
    expect_cycle: str | Sequence[str] = (),
    nulls: int | None = None,
    fail_on: str | Sequence[str] = (),
    baseline: Place | None = None,
    export: str | Sequence[str] = (),
    redact: bool = False,
    out: Place | None = None,
    report: bool = True,
    stdout: TextIO | None = None,
) -> AuditResult:
    """Run a command once, and audit the model calls that it makes. It needs no instrumentation.

    Parameters
    ----------
    command : str or list of str
        It reads our standard input, and must take its model's address from the environment.
    agents : mapping or list of str, optional
        Names for the agents, each with a regular expression to look for in the system prompt, such
        as {"critic": "You review"}. By default, names are taken from the prompts.
    ignore : str or list of str, optional
        Regular expressions for parts of a request that vary, such as a timestamp. A stored reply is
        reused even if those parts differ.
    timeout : float, optional
        The seconds after which the program is stopped. By default there is no limit.
    max_tokens : int
        Under a budget, the output limit given to a request that has none and would otherwise
        reserve too much.
    stand_in : str or function, optional
        A function, or its "module:name", that answers each request in place of the model.
    base_url : str, optional
        The address of a compatible server, in place of the provider's.
    api_key_env : str, optional
        The environment variable that holds the server's key, if it is not the usual one.
    budget : float, optional
        A cap in dollars on the program's model calls.
    price : (float, float), optional
        Dollars per million input and output tokens. By default, the model's list price.
    concurrency : int
        The most model calls to have in flight at once.
    expect_hub : str or list of str, optional
        Agents that are hubs by design, such as a supervisor. They are not reported as hubs.
    expect_cycle : str or list of str, optional
        Agents that go round in a cycle by design, such as "writer,critic". That cycle is a loop
        only if its text shows no progress.
    nulls : int, optional
        How many draws of the null model estimate what chance would give. The default is 199, and
        fewer for a large log. 0 skips them.
    fail_on : str or list of str, optional
        Rules for the result's `gate`: a finding's id, or a limit such as "top_share>0.4". A program
        that crashes fails any gate.
    baseline : path, optional
        An earlier result folder. The gate fails if the new result is worse.
    export : str or list of str, optional
        Any of "csv", "parquet" and "graphml", in which to write the agents, edges and events.
    redact : bool
        Leave message text out of the report, the summaries and any exports. The log and the journal
        still hold it.
    out : path, optional
        The result folder, by default a new one under results/. With the folder of an earlier call,
        the program gets the replies that are stored there, at no cost.
    report : bool
        Whether to write report.html and its figures.
    stdout : file, optional
        Where the program's output goes. By default, to our standard output.

    Returns
    -------
    AuditResult
        It is also written to `out`. Its `exit_code` is the program's.

    Raises
    ------
    InputError
        If none of the program's model calls reached swarmscope.

    Notes
    -----
    One run is too little for most verdicts, and shows association only. For causes, use `probe`.

    Examples
    --------
    >>> swarmscope.record("python team.py").agents
    """
    if not command:
        raise InputError("record needs a command, as in: swarmscope record -- python team.py")
    given: dict[str, Any] = {"command": command, "agents": agent_patterns(agents), "ignore": ignore}
    given |= {"timeout": timeout, "max_tokens": max_tokens, "stand_in": stand_in}
    given |= {"base_url": base_url, "api_key_env": api_key_env, "price": price}
    settings = validated(ProgramSettings, to_jsonable(given))
    study = validated(Study, {"world": PROGRAM, "budget": budget})
    limiter = CallLimiter(Resources(concurrency).concurrency, study.budget)
    gate, exports = Gate(fail_on, baseline), export_kinds(export)
    output = Output(nulls, report, redact=redact, gate=gate)
    gate.check_names()
    gate.open_baseline("audit", nulls)
    folder = ResultFolder(Path(_default_out(settings) if out is None else out).absolute())
    try:
        with folder.locked():
            if not (mark := folder.path / _MARK).exists():
                folder.claim_for_audit()
            write_atomically(mark, json.dumps({"command": masked(settings.command), "done": False}))
            with closing(Journal(folder.journal)) as journal:
                bench = Bench(settings, Inputs(Path()), journal, limiter, 1, progress=True)
                tables, manifest = play_once(bench, settings, stdout or sys.stdout)
            manifest.expected_hubs = listed(expect_hub)
            manifest.expected_cycles = cycles_in(expect_cycle)
            writer = LogWriter(folder.log)
            writer.add(encode([tables]))
            writer.commit(manifest)
            result = audit_result(analysis := output.analyze(Log.open(folder.log)), folder.path)
            result._summary["calls"] = dict(bench.supply.counts)
            try:
                if manifest.status == "complete":
                    write_atomically(
                        mark, json.dumps({"command": masked(settings.command), "done": True})
                    )
                    output.judge(result, analysis)
                if result.gate and "error" in analysis.log.runs["status"]:
                    failure = "The program crashed or timed out, so its log may hide a fault."
                    result.gate.checks.append(RuleCheck("the program finishes", True, failure))
            finally:
                output.publish(result, folder.path, exports)
            return result
    except OSError as error:
        raise Paused(pause_reason(error)) from None


def _default_out(settings: ProgramSettings) -> Path:
    """A new folder each time, unless this command's last recording was cut short."""
    stem = f"results/record-{content_hash(settings.command)[:8]}"
    folders = (Path(stem if number == 1 else f"{stem}-{number}") for number in count(1))
    marks = (folder / _MARK for folder in folders)
    return next(m.parent for m in marks if not (m.exists() and '"done": true' in m.read_text()))
