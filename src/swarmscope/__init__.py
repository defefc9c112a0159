"""A test bench for the social dynamics of LLM multi-agent systems.

The names in `__all__`, and `swarmscope.testing`, are the public interface. All else may change.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from swarmscope.errors import Diverged, IllegalAction, InputError, Paused
from swarmscope.version import __version__

if TYPE_CHECKING:
    from swarmscope.api.audit import audit
    from swarmscope.api.catalog import catalog as list
    from swarmscope.api.catalog import init
    from swarmscope.api.fit import fit
    from swarmscope.api.fork import fork
    from swarmscope.api.load import load
    from swarmscope.api.power import power
    from swarmscope.api.replay import replay
    from swarmscope.api.report import report
    from swarmscope.api.run import run
    from swarmscope.api.twin import twin
    from swarmscope.engine.plain_world import PlainWorld, Run
    from swarmscope.live.dti import DTI
    from swarmscope.live.monitor import Monitor
    from swarmscope.log import Log
    from swarmscope.results.run import RunResult

# Imported on first use, so that `swarmscope --help` loads no numerical library.
_LAZY = {
    "DTI": "live.dti:DTI",
    "Log": "log:Log",
    "Monitor": "live.monitor:Monitor",
    "PlainWorld": "engine.plain_world:PlainWorld",
    "Run": "engine.plain_world:Run",
    "RunResult": "results.run:RunResult",
    "audit": "api.audit:audit",
    "fit": "api.fit:fit",
    "fork": "api.fork:fork",
    "init": "api.catalog:init",
    "list": "api.catalog:catalog",
    "load": "api.load:load",
    "power": "api.power:power",
    "replay": "api.replay:replay",
    "report": "api.report:report",
    "run": "api.run:run",
    "twin": "api.twin:twin",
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
    "load",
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
