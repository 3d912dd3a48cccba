"""A bag as a recording: one pass finds the camera, its stamps and TF, and later passes stream the images."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from vidrec_ros.errors import VidrecError
from vidrec_ros.geometry import Array, Camera
from vidrec_ros.recordings.camera_info import read_camera
from vidrec_ros.recordings.images import decode_image
from vidrec_ros.recordings.recording import NOMINAL_PERIOD_NS, Decoder, Recording
from vidrec_ros.recordings.storage import TF_KIND, Message, read_messages
from vidrec_ros.recordings.topics import IMAGE_KINDS, INFO_KIND, Topic, choose_image_topic, choose_info_topic
from vidrec_ros.settings import SourceSettings
from vidrec_ros.tf.buffer import TransformBuffer, TransformError


def survey(files: list[Path], warn: Callable[[str], None]) -> tuple[list[Topic], TransformBuffer]:
    topics: dict[str, Topic] = {}
    tf = TransformBuffer()
    for file in files:
        for message in read_messages(file, warn):
            topic = topics.get(message.topic) or topics.setdefault(message.topic, Topic(message.topic, message.kind))
            topic.count += 1
            if topic.kind in IMAGE_KINDS:
                topic.add_image(message.parse())
            elif topic.kind not in (INFO_KIND, TF_KIND):
                continue
            elif (fields := message.parse()) is None:
                warn(f"damaged messages on {topic.name} are skipped")
            elif topic.kind == INFO_KIND:
                topic.add_calibration(fields)
            else:
                tf.add_message(fields, static=topic.name.endswith("tf_static"), topic=topic.name)
    return list(topics.values()), tf


class Bag(Recording):
    kind = "bag"

    def __init__(self, path: Path, files: list[Path], source: SourceSettings) -> None:
        super().__init__(path)
        self.files, self._rectified = files, source.rectified
        self._cameras: dict[tuple[int, int, int], Camera | None] = {}
        self.topics, self.tf = survey(files, self.warn)
        try:
            self.image_topic = choose_image_topic(self.topics, source.image_topic)
            self.info_topic = choose_info_topic(self.topics, self.image_topic, source.camera_info_topic)
            self.frame_id = self.image_topic.frame_id or (self.info_topic.frame_id if self.info_topic else "")
            self.stamps = self.image_topic.stamps
            self.tf.choose_robot(self.frame_id, self.image_topic.name, source.tf_topic)
            self._find_fixed_frame(source.fixed_frame)
        except VidrecError as error:
            raise VidrecError(f"{path}: " + "; ".join([*self._warnings, str(error)])) from error
        if self.info_topic and self.image_topic.size:
            self._calibrate(self.stamps[0], *self.image_topic.size)
        elif others := [topic.name for topic in self.topics if topic.calibrations]:
            self.why_uncalibrated = f"{', '.join(others)} seems to be another camera's; if not, use --camera-info-topic"

    def _find_fixed_frame(self, requested: str) -> None:
        if len(self.stamps) > 1 and not any(self.stamps):
            self.stamps = range(0, len(self.stamps) * NOMINAL_PERIOD_NS, NOMINAL_PERIOD_NS)
            self.why_no_tf = "the images have no stamps, so TF cannot be used; make the driver stamp them"
            self.warn(self.why_no_tf)
        elif self.tf.frames or requested:
            try:
                fixed_frame = self.tf.fixed_frame(self.frame_id, requested)
                if all(self.tf.find(fixed_frame, self.frame_id, stamp) is None for stamp in self.stamps):
                    self.tf.lookup(fixed_frame, self.frame_id, self.stamps[0])  # raises, and names the link
                self.fixed_frame, self.why_no_tf = fixed_frame, ""
                if conflict := self.tf.conflict(fixed_frame, self.frame_id, self.stamps):
                    self.warn(f"some frames are read without TF: {conflict}")
            except TransformError as error:
                if requested:
                    raise
                self.why_no_tf = str(error)
                self.warn(f"read without TF: {error}")

    def _calibrate(self, stamp_ns: int, width: int, height: int) -> Camera | None:
        """The camera by the newest calibration at this time."""
        if self.info_topic is None:
            return None
        key = max(bisect_right(self.info_topic.stamps, stamp_ns) - 1, 0), width, height
        if key not in self._cameras:
            try:
                self._cameras[key] = read_camera(self.info_topic.calibrations[key[0]], width, height, self._rectified)
                self.why_uncalibrated = ""
            except VidrecError as error:
                self._cameras[key], self.why_uncalibrated = None, str(error)
                self.warn(f"no metric poses: {error}")
        return self._cameras[key]

    def _camera(self, stamp_ns: int, image: Array) -> Camera | None:
        return self._calibrate(stamp_ns, image.shape[1], image.shape[0])

    def _decoders(self) -> Iterator[Decoder]:
        for file in self.files:
            for message in read_messages(file, self.warn, self.image_topic.name):
                yield partial(_decode, message)


def _decode(message: Message) -> Array:
    if (fields := message.parse()) is None:
        raise VidrecError("the message is damaged; record it again")
    return decode_image(fields)
