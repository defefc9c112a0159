"""A test bench for the social dynamics of LLM multi-agent systems.

The names in `__all__`, and `swarmscope.testing`, are the public interface. All else may change.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from swarmscope.errors import Diverged, IllegalAction, InputError, Paused
from swarmscope.version import __version__

if TYPE_CHECKING:
    from swarmscope.commands.audit import audit
    from swarmscope.commands.catalog import catalog as list
    from swarmscope.commands.catalog import init
    from swarmscope.commands.fit import fit
    from swarmscope.commands.fork import fork
    from swarmscope.commands.power import power
    from swarmscope.commands.replay import replay
    from swarmscope.commands.report import report
    from swarmscope.commands.run import run
    from swarmscope.commands.twin import twin
    from swarmscope.engine.plain import PlainWorld, Run
    from swarmscope.live.dti import DTI
    from swarmscope.live.monitor import Monitor
    from swarmscope.log import Log
    from swarmscope.reporting.result import RunResult

# Imported on first use, so that `swarmscope --help` loads no numerical library.
_LAZY = {
    "DTI": "live.dti:DTI",
    "Log": "log:Log",
    "Monitor": "live.monitor:Monitor",
    "PlainWorld": "engine.plain:PlainWorld",
    "Run": "engine.plain:Run",
    "RunResult": "reporting.result:RunResult",
    "audit": "commands.audit:audit",
    "fit": "commands.fit:fit",
    "fork": "commands.fork:fork",
    "init": "commands.catalog:init",
    "list": "commands.catalog:catalog",
    "power": "commands.power:power",
    "replay": "commands.replay:replay",
    "report": "commands.report:report",
    "run": "commands.run:run",
    "twin": "commands.twin:twin",
}

__all__ = [
    "DTI",
    "Diverged",
    "IllegalAction",
    "InputError",
    "Log",
    "Monitor",
    "Paused",
    "PlainWorld",
    "Run",
    "RunResult",
    "__version__",
    "audit",
    "fit",
    "fork",
    "init",
    "list",
    "power",
    "replay",
    "report",
    "run",
    "twin",
]


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'swarmscope' has no attribute '{name}'")
    module, _, attribute = _LAZY[name].partition(":")
    return getattr(import_module(f"swarmscope.{module}"), attribute)


def __dir__() -> Any:
    return __all__
