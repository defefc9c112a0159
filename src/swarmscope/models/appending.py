"""Appending a line without letting other threads run.

Python's own write gives up the GIL. Passing that among the threads that call models takes many
times as long as the write, which only copies a few bytes to the system's cache.
"""

import ctypes
import os

if os.name == "posix":
    _write = ctypes.PyDLL(None).write
    _write.argtypes = ctypes.c_int, ctypes.c_char_p, ctypes.c_size_t
    _write.restype = ctypes.c_ssize_t


def append(descriptor: int, data: bytes) -> None:
    written = _write(descriptor, data, len(data)) if os.name == "posix" else 0
    # Whatever is left goes the usual way, which also raises any error.
    data = data[max(written, 0) :]
    while data:
        data = data[os.write(descriptor, data) :]
