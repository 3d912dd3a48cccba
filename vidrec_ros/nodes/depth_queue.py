"""Depth messages that wait for a frame. No frame ever waits for them."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Iterable
from concurrent.futures import Executor, Future
from typing import Any

from vidrec_ros.frame import Frame
from vidrec_ros.geometry import Array
from vidrec_ros.nodes.waiting import CAPACITY
from vidrec_ros.recordings.depth import OUT_OF_STEP, is_same_moment
from vidrec_ros.recordings.depth_images import decode_depth
from vidrec_ros.tf.buffer import stamp_of

REMEMBERED = 100  # images' stamps
UNSERVED = 8  # frames that are kept for their depth's sake
LATE = "it comes too long after its image has been answered"


class Arrival:
    """A depth message, whose decoding may begin before a frame needs it."""

    def __init__(self, message: Any) -> None:
        self.header, self._message = message.header, message
        self._decoding: Future[Array] | None = None

    def begin(self, executor: Executor) -> None:
        self._decoding = executor.submit(decode_depth, self._message)

    def give_way(self) -> None:
        """Unless it has begun, it is decoded only on demand."""
        if self._decoding and self._decoding.cancel():
            self._decoding = None

    def metres(self) -> Array:
        self.give_way()
        return self._decoding.result() if self._decoding else decode_depth(self._message)


class DepthQueue:
    def __init__(self, decompressor: Executor) -> None:
        self._decompressor = decompressor
        self._arrivals: deque[Arrival] = deque(maxlen=CAPACITY)
        self._unserved: deque[Frame] = deque(maxlen=UNSERVED)
        self._depth_stamp = 0  # of the newest
        self._periods: dict[int, float] = {}  # nanoseconds since the image before, by stamp
        self._newest: int | None = None  # of the images' stamps

    def add_image(self, stamp_ns: int) -> None:
        if self._newest is not None and stamp_ns < self._newest:
            self._arrivals.clear()
            self._unserved.clear()
            self._periods.clear()
        self._periods[stamp_ns] = math.inf if self._newest is None else abs(stamp_ns - self._newest)
        self._newest = stamp_ns
        if len(self._periods) > REMEMBERED:
            del self._periods[next(iter(self._periods))]

    def add_depths(self, messages: Iterable[Any]) -> None:
        for message in messages:
            arrival = Arrival(message)
            if hasattr(message, "format"):  # compressed
                if self._arrivals:
                    self._arrivals[-1].give_way()
                arrival.begin(self._decompressor)
            self._arrivals.append(arrival)
            self._depth_stamp = stamp_of(message)

    def take(self, frame: Frame) -> tuple[Frame, Arrival] | None:
        """The newest frame up to this one whose depth has come and has not served, and that depth."""
        self._unserved.append(frame)
        for owner in reversed(self._unserved):
            if arrival := self._find(owner.stamp_ns):
                _drop_up_to(self._arrivals, arrival)
                _drop_up_to(self._unserved, owner)
                return owner, arrival
        return None

    def why_unpaired(self) -> str:
        skews = ((self._depth_stamp - image, period) for image, period in self._periods.items())
        return LATE if any(is_same_moment(*skew) for skew in skews) else OUT_OF_STEP

    def _find(self, stamp_ns: int) -> Arrival | None:
        nearest = min(self._arrivals, key=lambda arrival: abs(stamp_of(arrival) - stamp_ns), default=None)
        period = self._periods.get(stamp_ns, math.inf)
        return nearest if nearest and is_same_moment(stamp_of(nearest) - stamp_ns, period) else None


def _drop_up_to(queue: deque[Any], last: object) -> None:
    while queue.popleft() is not last:
        pass
