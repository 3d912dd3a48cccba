"""Images that wait for their tracks and their TF."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

CAPACITY = 20  # images, and as many messages of tracks
BACKLOG = 3  # a hiccup, or a batch of TF, may leave this many ready; any more is overload


@dataclass(eq=False)
class Waiting:
    stamp_ns: int
    image: Any
    arrived_at: float
    tracks: Any = None


class WaitingRoom:
    """A bounded queue that keeps the order, and lets the newest frame win under overload."""

    def __init__(self, needs_tracks: bool) -> None:
        self.needs_tracks = needs_tracks
        self._images: deque[Waiting] = deque(maxlen=CAPACITY)
        self._dropped = 0
        self._early_tracks: deque[tuple[int, Any]] = deque(maxlen=CAPACITY)

    def add_image(self, waiting: Waiting) -> None:
        if self._images and waiting.stamp_ns < self._images[-1].stamp_ns:
            self._images.clear()
        waiting.tracks = dict(self._early_tracks).get(waiting.stamp_ns)
        while waiting.tracks is not None and self._early_tracks.popleft()[0] != waiting.stamp_ns:
            pass
        self._images.append(waiting)

    def add_tracks(self, stamp_ns: int, tracks: Any) -> None:
        for waiting in self._images:
            if waiting.stamp_ns == stamp_ns:
                waiting.tracks = tracks
                return
        self._early_tracks.append((stamp_ns, tracks))

    @property
    def paired(self) -> list[Waiting]:
        return [waiting for waiting in self._images if waiting.tracks is not None or not self.needs_tracks]

    @property
    def unmatched(self) -> bool:
        """Whether both images and tracks pile up, and none belong together."""
        return len(self._images) == len(self._early_tracks) == CAPACITY and not self.paired

    def pop(self, ready: Callable[[Waiting], bool] = lambda _: True) -> Waiting | None:
        """The next frame to process. Older ones are dropped."""
        due = self.paired
        while due and not ready(due[-1]):
            due.pop()
        if not due:
            return None
        chosen = due[0] if len(due) <= BACKLOG else due[-1]
        while self._images.popleft() is not chosen:
            self._dropped += 1
        return chosen

    def count_dropped(self) -> int:
        """How many images were passed over since the last call."""
        dropped, self._dropped = self._dropped, 0
        return dropped
