"""Depth messages that wait for their images, and whether an image should wait for its depth."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Iterable
from typing import Any

from vidrec_ros.nodes.waiting import CAPACITY
from vidrec_ros.recordings.depth import OUT_OF_STEP, is_same_moment
from vidrec_ros.tf.buffer import stamp_of

GRACE = 0.015  # seconds; a driver publishes one moment's images in turn
REMEMBERED = 100  # images
LONGEST_REST = 256  # frames between two tries at waiting for depth that is always late
LATE = "it comes after its image has been answered"


class DepthQueue:
    def __init__(self) -> None:
        self._messages: deque[Any] = deque(maxlen=CAPACITY)
        self._depth_stamps: deque[int] = deque(maxlen=2)
        self._periods: dict[int, float] = {}  # nanoseconds since the image before, by stamp
        self._newest: int | None = None  # of the images' stamps
        self._awaited: int | None = None
        self._rest, self._next_rest = 0, 1  # frames that do not wait, after a wait in vain

    def add_image(self, stamp_ns: int) -> None:
        if self._newest is not None and stamp_ns < self._newest:
            self._messages.clear()
            self._depth_stamps.clear()
            self._periods.clear()
        self._periods[stamp_ns] = math.inf if self._newest is None else abs(stamp_ns - self._newest)
        self._newest = stamp_ns
        if len(self._periods) > REMEMBERED:
            del self._periods[next(iter(self._periods))]

    def add_depths(self, messages: Iterable[Any]) -> None:
        for message in messages:
            self._messages.append(message)
            self._depth_stamps.append(stamp_of(message))

    def is_coming(self, stamp_ns: int, waited: float) -> bool:
        """Whether this image's depth is due, and has lately been prompt. Only the newest image ever waits."""
        if waited >= GRACE or self._rest or stamp_ns != self._newest or self._find(stamp_ns) is not None:
            return False
        if len(self._depth_stamps) == 2:
            before, last = self._depth_stamps
            if stamp_ns < 2 * last - before - self._periods[stamp_ns] / 2:
                return False
        self._awaited = stamp_ns
        return True

    def take(self, stamp_ns: int) -> Any:
        """The depth message of this image's moment, or None. Call it once for each frame that is processed."""
        if (message := self._find(stamp_ns)) is not None:
            while self._messages.popleft() is not message:
                pass
            self._rest, self._next_rest = 0, 1
        elif stamp_ns == self._awaited:
            self._rest, self._next_rest = self._next_rest, min(2 * self._next_rest, LONGEST_REST)
        else:
            self._rest = max(self._rest - 1, 0)
        return message

    def why_unpaired(self) -> str:
        skews = ((depth - image, period) for depth in self._depth_stamps for image, period in self._periods.items())
        return LATE if any(is_same_moment(*skew) for skew in skews) else OUT_OF_STEP

    def _find(self, stamp_ns: int) -> Any:
        nearest = min(self._messages, key=lambda message: abs(stamp_of(message) - stamp_ns), default=None)
        period = self._periods.get(stamp_ns, math.inf)
        return nearest if nearest is not None and is_same_moment(stamp_of(nearest) - stamp_ns, period) else None
