"""Feeds a buffer from live topics: only the links above the frames that are asked for."""

from __future__ import annotations

import math
import time
from collections import deque
from collections.abc import Iterable

from vidrec_ros.tf.buffer import MAX_LIVE_LINKS, TransformBuffer, frame_name
from vidrec_ros.tf.cdr import Sample

HISTORY = 5.0  # seconds
OUT_OF_ORDER_NS = 250_000_000  # a link whose stamps go back further has started again
SET_ASIDE = 100  # samples of each other frame, so that it serves at once when it is asked for


class LiveFeed:
    def __init__(self, ignored_prefix: str) -> None:
        self.buffer = TransformBuffer(HISTORY)
        self.restarted_at = -math.inf
        self._ignored_prefix = ignored_prefix
        self._needed: set[str] = set()
        self._watched: set[str] = set()  # for jumps in time
        self._aside: dict[str, deque[tuple[str, Sample]]] = {}
        self._newest: dict[tuple[str, str, str], int] = {}

    def need(self, camera: str, others: Iterable[str]) -> None:
        self._watched = self._with_ancestors([camera])
        self._needed = self._watched | self._with_ancestors(others)

    def add(self, topic: str, samples: Iterable[Sample]) -> None:
        """Take in moving links."""
        for sample in samples:
            child = frame_name(sample[1])
            if child in self._needed:
                self._keep(topic, sample)
            elif child in self._aside:
                self._aside[child].append((topic, sample))
            elif not child.startswith(self._ignored_prefix):
                self._meet(child, topic, sample)

    def restart(self) -> None:
        self.buffer.reset()
        self._aside.clear()
        self._newest.clear()
        self.restarted_at = time.monotonic()

    def _meet(self, child: str, topic: str, sample: Sample) -> None:
        """A frame's first sample shows the buffer how the tree hangs together."""
        if len(self._aside) >= MAX_LIVE_LINKS:
            del self._aside[next(iter(self._aside))]
        self._aside[child] = deque(maxlen=SET_ASIDE)
        self.buffer.add(*sample, topic=topic)

    def _keep(self, topic: str, sample: Sample) -> None:
        parent, child, stamp_ns, _ = sample
        if frame_name(child) in self._watched:
            if stamp_ns < self._newest.get((topic, parent, child), 0) - OUT_OF_ORDER_NS:
                self.restart()
            self._newest[topic, parent, child] = stamp_ns
        self.buffer.add(*sample, topic=topic)

    def _with_ancestors(self, frames: Iterable[str]) -> set[str]:
        """Also brings what was set aside for them into the buffer."""
        found, waiting = set(), [frame_name(frame) for frame in frames]
        while waiting:
            if (frame := waiting.pop()) not in found and not frame.startswith(self._ignored_prefix):
                found.add(frame)
                for topic, sample in self._aside.pop(frame, ()):
                    self.buffer.add(*sample, topic=topic)
                waiting += self.buffer.parents(frame)
        return found
