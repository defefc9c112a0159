"""From a command's result or failure to its output and exit code."""

import json
import os
import shlex
import signal
import sys
import time
from collections.abc import Callable
from contextlib import redirect_stdout, suppress
from itertools import count
from pathlib import Path
from typing import Any, NoReturn

from swarmscope.cli.values import arguments
from swarmscope.errors import Diverged, InputError, Paused
from swarmscope.io.progress import showing
from swarmscope.io.secrets import mask_secrets, masked

DONE, FAILED, BAD_INPUT, PAUSED = range(4)
_STILL_HOLD_TEXT = (
    "Message text is left out of the report, the summaries, the figures and the exports. The log "
    "still holds it, as do a study's journal, study.lock.json, predictions and the folder "
    "afterwards: do not share those."
)


def conclude(command: Callable[..., Any], flags: dict[str, Any], pausable: bool = True) -> NoReturn:
    as_json = flags["as_json"]
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        # Whatever a user's own code prints must not end up in the JSON.
        with redirect_stdout(sys.stderr), showing():
            result = command(*flags.get("paths", ()), **arguments(flags))
    except (InputError, Diverged, Paused) as error:
        code = {Diverged: FAILED, Paused: PAUSED}.get(type(error), BAD_INPUT)
        sys.exit(_fail(str(error), code, as_json))
    except OSError as error:
        sys.exit(_fail(f"{error.filename or 'a file'}: {error.strerror}.", BAD_INPUT, as_json))
    except KeyboardInterrupt:
        code = _fail("Interrupted.", PAUSED, as_json)
        sys.stdout.flush()
        # A normal exit would wait for the calls that the user has chosen to abandon.
        os._exit(code)
    summary = {"path": str(result)} if isinstance(result, Path) else result.to_dict()
    # Warnings come first, so that however many there are, the summary stays on the screen.
    for warning in summary.get("warnings", []):
        _say(f"Warning: {warning}")
    if as_json:
        print(json.dumps(masked(summary), allow_nan=False))
    else:
        _show(result, summary, flags.get("name"))
    if flags.get("redact") and "out" in summary:
        _say(_STILL_HOLD_TEXT)
    for difference in summary["differences"] if summary.get("status") == "differs" else ():
        _say(difference)
    if summary.get("status") == "paused" and pausable:
        _say_paused(summary["pause_reason"], summary)
        sys.exit(PAUSED)
    judging: Any = summary.get("judging")
    if judging and judging["status"] == "paused":
        _say_paused(judging["pause_reason"])
        sys.exit(PAUSED)
    gate: Any = summary.get("gate") or {"passed": True, "checks": []}
    for check in gate["checks"]:
        _say(f"Gate {'failed' if check['failed'] else 'passed'} ({check['rule']}): {check['text']}")
    sys.exit(FAILED if summary.get("status") == "differs" or not gate["passed"] else DONE)


def serve(command: Callable[..., Any], flags: dict[str, Any]) -> None:
    """Start a server, say where it is, and wait to be stopped."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with suppress(KeyboardInterrupt), command(**arguments(flags)) as server:
            said = f"Open {server.url}\nPress Ctrl-C to stop."
            print(json.dumps({"url": server.url}) if flags["as_json"] else said, flush=True)
            while True:
                time.sleep(60)
    except InputError as error:
        sys.exit(_fail(str(error), BAD_INPUT, flags["as_json"]))


def _show(result: Any, summary: dict[str, Any], name: str | None) -> None:
    # Imported here, so that `--help` loads no numerical library, and an audit no world.
    from swarmscope.afterwards.rubric import RUBRICS
    from swarmscope.document.model import Table
    from swarmscope.render.terminal import show, show_line, show_table
    from swarmscope.results.result import Result

    if isinstance(result, Result):
        show(result._document)
        if result.report or "out" in summary:
            where = f"Report: {result.report}" if result.report else f"Log: {summary['out']}"
            show_line(f"\n{where}")
        return
    from swarmscope.api.catalog import Catalog

    match result:
        case Catalog():
            for title, rows in summary.items():
                show_table(Table(title, [title.capitalize(), ""], [[*r.values()] for r in rows]))
        case Path(suffix=".jinja"):
            show_line(f"Wrote {result}. Edit it, and use it with: --set prompt={result}")
        case Path() if name in RUBRICS:
            show_line(f"Wrote {result}. Use it with: swarmscope report DIR --judge {result}")
        case Path():
            show_line(f"Wrote {result}. Run it with: swarmscope run {result}")
        case _:
            show_line(str(result))


def _fail(message: str, code: int, as_json: bool) -> int:
    if code == PAUSED:
        _say_paused(message)
    else:
        _say(f"Error: {message}")
    if as_json:
        status = "paused" if code == PAUSED else "error"
        print(json.dumps({"status": status, "error": mask_secrets(message)}))
    return code


def _say_paused(reason: str, summary: dict[str, Any] | None = None) -> None:
    words, lead = ["swarmscope", *sys.argv[1:]], "Resume with"
    if summary and summary.get("try_with") and words[1:2] == ["run"]:
        # A flag that is given twice takes its last value.
        for key, value in summary["try_with"].items():
            words += ["--set", f"{key}={value}"]
        names = (f"{summary['out']}-{number}" for number in count(2))
        words, lead = [*words, "--out", next(n for n in names if not Path(n).exists())], "Try"
    _say(f"Paused: {reason}\n{lead}: {shlex.join(masked(words))}")
    if masked(words) != words:
        _say("A secret is masked in that command. Put it back before you run it.")


def _say(text: str) -> None:
    from swarmscope.document.phrases import printable

    print(printable(text), file=sys.stderr, flush=True)
