"""COLMAP's logger takes SIGTERM for a crash as soon as it is loaded, and the process would not end in good order."""

from __future__ import annotations

import ctypes
import signal
from collections.abc import Iterator
from contextlib import contextmanager

# Python's `signal` works only in the main thread, and does not see what a library has set.
_get = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.c_int)(("PyOS_getsig", ctypes.pythonapi))
_set = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.c_int, ctypes.c_void_p)(("PyOS_setsig", ctypes.pythonapi))


@contextmanager
def keeping_sigterm() -> Iterator[None]:
    handler = _get(signal.SIGTERM)
    try:
        yield
    finally:
        _set(signal.SIGTERM, handler)
