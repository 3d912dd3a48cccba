"""A search in the background gives way to the frames. Both need the interpreter, and only the frames are in a hurry."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from threading import Event
from typing import TypeVar

LONGEST_WAIT = 0.015  # seconds, so that a search ends even if the frames leave no gaps
Result = TypeVar("Result")
_gaps: ContextVar[Event | None] = ContextVar("gaps", default=None)


class RightOfWay:
    def __init__(self) -> None:
        self._gap = Event()
        self._gap.set()

    @contextmanager
    def held(self) -> Iterator[None]:
        self._gap.clear()
        try:
            yield
        finally:
            self._gap.set()

    def in_gaps(self, work: Callable[[], Result]) -> Result:
        """Do work that waits, wherever it calls `give_way`, while the right of way is held."""
        token = _gaps.set(self._gap)
        try:
            return work()
        finally:
            _gaps.reset(token)


def give_way() -> None:
    if gap := _gaps.get():
        gap.wait(LONGEST_WAIT)
