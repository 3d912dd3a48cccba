"""Feeds a buffer from live topics: only the links above the frames that are asked for."""

from __future__ import annotations

import math
import time
from collections import defaultdict, deque
from collections.abc import Iterable

from vidrec_ros.tf.buffer import MAX_LIVE_LINKS, TransformBuffer, frame_name
from vidrec_ros.tf.cdr import Sample
from vidrec_ros.tf.links import DISPUTE_NS

HISTORY = 5.0  # seconds
OUT_OF_ORDER_NS = 250_000_000  # a link whose stamps go back further has started again
SET_ASIDE = 100  # samples of each other frame, so that it serves at once when it is asked for


class LinkClock:
    """How a link's stamps run. Two publishers whose clocks differ make them go back again and again."""

    def __init__(self) -> None:
        self.newest = 0
        self.is_double = False
        self._fell = (0, 0)  # from which stamp to which, when they last went back

    def starts_again(self, stamp_ns: int) -> bool:
        """Give it every stamp in turn."""
        previous, self.newest = self.newest, stamp_ns
        since_last_fall = previous - self._fell[0], stamp_ns - self._fell[1]
        if stamp_ns >= previous - OUT_OF_ORDER_NS:
            self.is_double &= min(abs(stamp_ns - end) for end in self._fell) < DISPUTE_NS
            return False
        self._fell = previous, stamp_ns
        # Both clocks have gone on a little. A recording that loops falls from and to the same stamps.
        self.is_double = all(0 < elapsed < DISPUTE_NS for elapsed in since_last_fall)
        return not self.is_double


class LiveFeed:
    def __init__(self, ignored_prefix: str) -> None:
        self.buffer = TransformBuffer(HISTORY)
        self.restarted_at = -math.inf
        self._ignored_prefix = ignored_prefix
        self._needed: set[str] = set()
        self._watched: set[str] = set()  # for jumps in time
        self._aside: dict[str, deque[tuple[str, Sample]]] = {}
        self._clocks: dict[tuple[str, str, str], LinkClock] = defaultdict(LinkClock)  # by topic, parent and child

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
        for clock in self._clocks.values():
            clock.newest = 0
        self.restarted_at = time.monotonic()

    def _meet(self, child: str, topic: str, sample: Sample) -> None:
        """A frame's first sample shows the buffer how the tree hangs together."""
        if len(self._aside) >= MAX_LIVE_LINKS:
            del self._aside[next(iter(self._aside))]
        self._aside[child] = deque(maxlen=SET_ASIDE)
        self.buffer.add(*sample, topic=topic)

    def _keep(self, topic: str, sample: Sample) -> None:
        parent, child, stamp_ns, _ = sample
        clock = self._clocks[topic, parent, child]
        if clock.starts_again(stamp_ns) and frame_name(child) in self._watched:
            self.restart()
            clock.newest = stamp_ns
        self.buffer.add(*sample, topic=topic)
        if clock.is_double:
            self.buffer.dispute(parent, child, topic, stamp_ns)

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
