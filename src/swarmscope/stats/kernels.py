"""Decorators for the loops that do not vectorise, which Numba compiles.

Loading Numba takes most of a second, and compiling a loop takes longer. A small log needs neither,
so the loops that every audit uses run as plain Python until they have had enough work.
"""

from collections.abc import Callable
from contextvars import ContextVar
from functools import cached_property, lru_cache, update_wrapper
from typing import Any, TypeVar, cast

import numpy as np

Function = TypeVar("Function", bound=Callable[..., Any])
_in_python = ContextVar("in_python", default=False)
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


class Kernel:
    """A function whose first `patience` steps are interpreted. `steps` counts those of a call."""

    haste = 1
    """How much a step counts. Once machine code has come from the cache, the rest is cheap too."""

    def __init__(
        self, function: Callable[..., Any], steps: Callable[..., int], patience: int
    ) -> None:
        self._function, self._steps, self._patience = function, steps, patience
        self.as_a_helper = function
        """What an interpreted kernel gets when it calls this one."""
        update_wrapper(self, function)

    def __call__(self, *arguments: Any) -> Any:
        if _in_python.get():
            return self.as_a_helper(*arguments)
        if self._patience > 0:
            self._patience -= self._steps(*arguments) * Kernel.haste
        if self._patience > 0:
            return self.interpreted(*arguments)
        result = self.machine_code(*arguments)
        if Kernel.haste == 1 and self.machine_code.stats.cache_hits:
            Kernel.haste = 50
        return result

    def interpreted(self, *arguments: Any) -> Any:
        """The kernels that it calls are interpreted too."""
        outside = _in_python.set(True)
        try:
            # As in machine code, a hash may overflow, and 0 / 0 is NaN.
            with np.errstate(all="ignore"):
                return self._function(*map(_quick_to_read, arguments))
        finally:
            _in_python.reset(outside)

    @cached_property
    def machine_code(self) -> Any:
        """Compiled on its first call, and cached wherever a folder is writable."""
        import numba

        try:
            return numba.njit(cache=True, **_OPTIONS)(self._function)
        except RuntimeError:
            return numba.njit(**_OPTIONS)(self._function)

    @cached_property
    def _numba_type_(self) -> Any:
        """How Numba sees this kernel when another one calls it. The code becomes part of the
        caller's, so it needs no cache and no way in from Python, which take long to make."""
        import numba

        self._inner = numba.njit(no_cpython_wrapper=True, **_OPTIONS)(self._function)
        return numba.typeof(self._inner)  # The type has only a weak reference to it.


def _quick_to_read(value: Any) -> Any:
    """Python is several times quicker with a list, which can stand in for a read-only array."""
    if isinstance(value, tuple):
        return type(value)(*map(_quick_to_read, value))
    is_fixed = isinstance(value, np.ndarray) and value.ndim == 1 and not value.flags.writeable
    return value.tolist() if is_fixed else value


def compiled(function: Function) -> Function:
    """Always run as machine code."""
    return cast(Function, Kernel(function, lambda *_: 0, 0))


def compiled_or_remembered(function: Function) -> Function:
    """For a function of plain numbers, which interpreted kernels ask the same things many times."""
    kernel = Kernel(function, lambda *_: 0, 0)
    kernel.as_a_helper = lru_cache(maxsize=2**16)(function)
    return cast(Function, kernel)


def compiled_after(patience: int, steps: Callable[..., int]) -> Callable[[Function], Function]:
    """Run as Python until the calls add up to `patience` steps, which should take about half a
    second. Both ways must give the same result: tests/stats/test_kernels.py compares them."""

    def decorate(function: Function) -> Function:
        return cast(Function, Kernel(function, steps, patience))

    return decorate
