"""Users' own code, named as `module:thing`."""

import importlib
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import reduce
from pathlib import Path
from typing import Any

from swarmscope.errors import InputError

# Things passed from Python, which may be lambdas or notebook functions that no import can find.
_PASSED: dict[str, Any] = {}


def is_plugin(name: object) -> bool:
    return isinstance(name, str) and bool(re.fullmatch(r"[\w.]+:[\w.<>#]+", name))


def name_of(thing: Any) -> str:
    """The name under which a study stores a function or class, and `load` finds it."""
    named = thing if hasattr(thing, "__qualname__") else type(thing)
    name = base = f"{named.__module__}:{named.__qualname__}"
    copies = 1
    while _PASSED.setdefault(name, thing) is not thing:
        copies += 1
        name = f"{base}#{copies}"
    return name


def load(name: str, folder: Path) -> Any:
    """Import `module:thing`, looking first in `folder` and the working directory."""
    if name in _PASSED:
        return _PASSED[name]
    module, _, attribute = name.partition(":")
    for place in (str(Path.cwd()), str(folder.resolve())):
        if place not in sys.path:
            sys.path.insert(0, place)
    importlib.invalidate_caches()
    with blaming(name):
        loaded = importlib.import_module(module.removesuffix(".py"))
        return reduce(getattr, attribute.split("."), loaded)


@contextmanager
def blaming(name: str) -> Iterator[None]:
    """Turn an exception in a user's code into a message that says where it was raised."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        where, frame = "", error.__traceback__
        while frame:
            file = Path(frame.tb_frame.f_code.co_filename)
            library = {"swarmscope", "site-packages", "importlib"} & set(file.parts[-4:-1])
            if not library and not file.is_relative_to(sys.base_prefix) and file.suffix:
                where = f" ({file.name}, line {frame.tb_lineno})"
            frame = frame.tb_next
        raise InputError(f"{name} failed{where}: {type(error).__name__}: {error}") from error
