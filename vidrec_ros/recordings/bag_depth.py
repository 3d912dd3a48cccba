"""A bag's depth, read beside its images."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from vidrec_ros.errors import VidrecError
from vidrec_ros.frame import Frame
from vidrec_ros.recordings.depth import MAX_SKEW_NS, OUT_OF_STEP, DepthAligner, is_same_moment
from vidrec_ros.recordings.depth_images import decode_depth
from vidrec_ros.recordings.depth_topics import NOT_FOUND, OFF, TURNED_OFF, info_topic_of
from vidrec_ros.recordings.storage import Message, read_messages
from vidrec_ros.recordings.topics import Topic, choose_depth_topic
from vidrec_ros.settings import SourceSettings
from vidrec_ros.tf.buffer import TransformBuffer, stamp_of

MAX_DELAY_NS = 2 * 10**9  # between two arrivals; the same stamp further off is from before or after a jump in time


class BagDepth:
    def __init__(self, files: list[Path], topics: list[Topic], images: Topic, source: SourceSettings) -> None:
        self._files, self._source, self._image_frame_id = files, source, images.frame_id
        self.topic = choose_depth_topic(topics, images, source.depth_topic)
        self.numbers = _pair(images, self.topic) if self.topic else {}  # of the depth messages, by frame
        self.how = ""  # as DepthAligner says it
        self._refused: dict[int, str] = {}  # the cause, by frame
        info_topic = self.topic and info_topic_of(self.topic.name).lstrip("/")
        self._infos = next((it.calibrations for it in topics if it.name.lstrip("/") == info_topic), [])

    @property
    def why_none(self) -> str:
        """Why frames lack depth, as far as they have been read."""
        if self.topic is None:
            return TURNED_OFF if self._source.depth_topic == OFF else NOT_FOUND
        if not self.numbers:
            return f"{self.topic.name} is not used: {OUT_OF_STEP}"
        if self._refused:
            first, cause = min(self._refused.items())
            return f"{self.topic.name} is not used in {len(self._refused)} frame(s); in frame {first}, {cause}"
        return ""

    def attach(self, frames: Iterable[Frame], tf: TransformBuffer, warn: Callable[[str], None]) -> Iterator[Frame]:
        """Bad depth leaves its frame usable."""
        name = self.topic.name if self.topic else ""
        aligner = DepthAligner(self._source, tf, name)
        cursor = _Cursor(lambda: (message for file in self._files for message in read_messages(file, warn, name)))
        for frame in frames:
            if frame.index in self.numbers:
                infos = self._infos[: max(bisect_right(self._infos, frame.stamp_ns, key=stamp_of), 1)]
                try:
                    message = cursor.at(self.numbers[frame.index])
                    frame = aligner.attach(frame, self._image_frame_id, decode_depth(message), message.header, infos)
                    self.how = aligner.how
                except VidrecError as error:
                    self._refused[frame.index] = str(error)
            yield frame


class _Cursor:
    """A topic's messages by number. Only those that are asked for are parsed."""

    def __init__(self, read: Callable[[], Iterator[Message]]) -> None:
        self._read, self._messages, self._next = read, read(), 0

    def at(self, number: int) -> Any:
        if number < self._next:
            self._messages, self._next = self._read(), 0
        message = next(islice(self._messages, number - self._next, None), None)
        self._next = number + 1
        if message is None or (fields := message.parse()) is None:
            raise VidrecError("the message is damaged; record it again")
        return fields


def _pair(images: Topic, depth: Topic) -> dict[int, int]:
    stamps, arrivals = np.array(depth.stamps), np.array(depth.arrivals)
    order = np.argsort(stamps, kind="stable")
    starts, ends = np.searchsorted(stamps[order], np.add.outer([-MAX_SKEW_NS, MAX_SKEW_NS], images.frame_stamps))
    gaps = np.r_[np.inf, np.abs(np.diff(images.frame_stamps)), np.inf]
    numbers = {}
    for index, (stamp, arrival) in enumerate(zip(images.frame_stamps, images.arrivals, strict=True)):
        near = order[starts[index] : ends[index]]
        near = near[is_same_moment(stamps[near] - stamp, gaps[index : index + 2].min())]
        delays = np.abs(arrivals[near] - arrival)
        if len(near) and delays.min() < MAX_DELAY_NS:
            numbers[index] = int(near[delays.argmin()])
    return numbers
