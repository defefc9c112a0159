"""A kernel gives the same result as Python and as machine code, and a small log needs none."""

import random
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest

import swarmscope
from swarmscope.stats.kernels import Kernel
from tests.support.logs import saved, table
from tests.support.talk import Run, audited

SOURCE = Path(swarmscope.__file__).parent


def patient_kernels():
    files = [
        file for file in SOURCE.rglob("*.py") if "\n@compiled_after(" in file.read_text("utf-8")
    ]
    for file in files:
        module = import_module(".".join(file.relative_to(SOURCE.parent).with_suffix("").parts))
        for name, value in vars(module).items():
            if isinstance(value, Kernel) and f"@compiled\ndef {name}(" not in file.read_text(
                "utf-8"
            ):
                yield from [value] * (value.__module__ == module.__name__)


def twin(value):
    if isinstance(value, tuple):
        return type(value)(*map(twin, value))
    return value.copy() if isinstance(value, np.ndarray) and value.flags.writeable else value


@pytest.fixture
def compared(monkeypatch):
    """Each kernel's first calls are made both ways. Gives the kernels that were."""
    calls, patient, usual = [], set(patient_kernels()), Kernel.__call__

    def both(kernel, *arguments):
        if kernel not in patient or calls.count(kernel) >= 3:
            return usual(kernel, *arguments)
        calls.append(kernel)
        # A kernel's results may be in its arguments, some of which start as uninitialised memory.
        others = tuple(map(twin, arguments))
        result = kernel.machine_code(*arguments)
        np.testing.assert_equal((kernel.interpreted(*others), others), (result, arguments))
        return result

    monkeypatch.setattr(Kernel, "__call__", both)
    return calls


def test_every_kernel_that_may_be_interpreted_gives_the_same_both_ways(compared, audit):
    rng, seen = random.Random(0), set()
    for agents in (5, 62, 70):
        names = [f"agent {number}" for number in range(agents)]
        ring = [(a, b, 0) for a, b in zip(names, names[1:] + names[:1], strict=True)]
        sent = [(*rng.sample(names[-5:], 2), 1 + turn // 3) for turn in range(60)]
        audit(table(ring + sent, "source,target,round"), nulls=3)
        seen.update(compared)
        compared.clear()
    run = Run()
    for turn in range(12):
        run.send(
            "ab"[turn % 2], "ba"[turn % 2], f"Zoë 中文 {run.prose(3)} the same long words again"
        )
    run.send("a", "b", run[0]["text"] + " too")
    audited([run])
    chat = Run(1)
    chat.call("b", f"Short.\n{chat.call('a', 'Go.')}\n" * 9)
    audited([chat])
    assert seen.union(compared) == set(patient_kernels())


def test_a_small_log_is_audited_without_the_slow_libraries():
    rng = random.Random(0)
    chat = [
        {"role": "user", "name": rng.choice("abcd"), "content": Run(turn).prose()}
        for turn in range(30)
    ]
    code = (
        "import sys, swarmscope; swarmscope.audit(sys.argv[1], report=True); "
        "print(*{'numba', 'matplotlib', 'swarmscope.worlds'} & sys.modules.keys())"
    )
    done = subprocess.run(
        [sys.executable, "-c", code, saved(chat)], capture_output=True, check=True
    )
    assert done.stdout.split() == []
