"""A bag as a recording: one pass finds the camera, its stamps and TF, and later passes stream the images."""

from __future__ import annotations

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Container, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from vidrec_ros.errors import VidrecError
from vidrec_ros.frame import Frame
from vidrec_ros.geometry import Array, Camera
from vidrec_ros.recordings.bag_depth import BagDepth
from vidrec_ros.recordings.optics import Optics
from vidrec_ros.recordings.recording import NOMINAL_PERIOD_NS, Decoder, Recording
from vidrec_ros.recordings.storage import TF_KIND, Message, read_messages
from vidrec_ros.recordings.streams import IMAGE_KINDS, NO_PICTURE, ImageStream, pixels_of
from vidrec_ros.recordings.timing import TfArrivals, Timing
from vidrec_ros.recordings.topics import INFO_KIND, Topic, choose_image_topic, choose_info_topic
from vidrec_ros.recordings.video_packets import Picture
from vidrec_ros.settings import SourceSettings
from vidrec_ros.tf.buffer import TransformBuffer, TransformError, stamp_of


def survey(files: list[Path], warn: Callable[[str], None]) -> tuple[list[Topic], TransformBuffer, TfArrivals]:
    topics: dict[str, Topic] = {}
    streams: dict[str, ImageStream] = defaultdict(ImageStream)
    arrivals = TfArrivals()
    tf = TransformBuffer()
    for file in files:
        for message in read_messages(file, warn):
            topic = topics.get(message.topic) or topics.setdefault(message.topic, Topic(message.topic, message.kind))
            topic.count += 1
            if topic.kind in IMAGE_KINDS:
                topic.add_image(message.parse(), message.arrival_ns, streams[topic.name])
            elif topic.kind not in (INFO_KIND, TF_KIND):
                continue
            elif (fields := message.parse()) is None:
                warn(f"damaged messages on {topic.name} are skipped")
            elif topic.kind == INFO_KIND:
                topic.add_calibration(fields)
            elif topic.name.endswith("tf_static"):
                tf.add_message(fields, static=True, topic=topic.name, heard_ns=message.arrival_ns)
            else:
                arrivals.add(fields, message.arrival_ns)
                tf.add_message(fields, topic=topic.name)
    return list(topics.values()), tf, arrivals


class Bag(Recording):
    kind = "bag"

    def __init__(self, path: Path, files: list[Path], source: SourceSettings) -> None:
        super().__init__(path)
        self.files = files
        self._cameras: dict[tuple[int, int, int], Camera | None] = {}
        self.topics, self.tf, tf_arrivals = survey(files, self.warn)
        try:
            self.image_topic = images = choose_image_topic(self.topics, source.image_topic)
            self.info_topic = infos = choose_info_topic(self.topics, images, source.camera_info_topic)
            self.depth = BagDepth(files, self.topics, images, source)
            self.has_depth = bool(self.depth.numbers)
            self.stamps = images.frame_stamps
            self._optics = Optics(source, images.camera_name, images.frame_id or (infos.frame_id if infos else ""))
            self.tf.choose_robot(source.optical_frame or self._optics.frame_id, images.name, source.tf_topic)
            self._calibrations = self._optics.own(self.tf, infos.calibrations) if infos else []
            self._find_optical_frame()
            self._find_fixed_frame(source.fixed_frame)
        except VidrecError as error:
            raise VidrecError(f"{path}: " + "; ".join([*self._warnings, str(error)])) from error
        if self.fixed_frame:
            self._check_tf(self.fixed_frame, tf_arrivals)
        else:
            self.misfit = ""  # without TF, poses have the optical axes whatever the frame is called
        if self.misfit:
            self.fixed_frame, self.why_no_tf = None, self.misfit
            self._refuse_calibration(self.misfit)
        elif infos and images.size:
            self._calibrate(self.stamps[0], *images.size)
        elif others := [topic.name for topic in self.topics if topic.calibrations]:
            self.why_uncalibrated = f"{', '.join(others)} seems to be another camera's; if not, use --camera-info-topic"

    @property
    def warnings(self) -> list[str]:
        lines = super().warnings
        if self.depth.topic and self.depth.why_none:
            lines.append(f"{self.path}: {self.depth.why_none}")
        return lines

    def frames(self, only: Container[int] | None = None) -> Iterator[Frame]:
        return self.depth.attach(super().frames(only), self.tf, self.warn)

    def calibration_of(self, index: int) -> int:
        return self._calibration_at(self.stamps[index])

    def _calibration_at(self, stamp_ns: int) -> int:
        """The number of the newest."""
        return max(bisect_right(self._calibrations, stamp_ns, key=stamp_of) - 1, 0)

    def _find_optical_frame(self) -> None:
        try:
            self.frame_id = self._optics.frame(self.tf, self._calibrations[0] if self._calibrations else None)
        except VidrecError as error:
            self.frame_id, self.misfit = self._optics.frame_id, str(error)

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

    def _check_tf(self, fixed_frame: str, tf_arrivals: TfArrivals) -> None:
        stamps, arrivals = np.array(self.stamps), np.array(self.image_topic.arrivals)
        if self.tf.newest(fixed_frame, self.frame_id) is not None:
            camera, fixed = self.tf.chain(self.frame_id), self.tf.chain(fixed_frame)
            between = [frame for frame in camera + fixed if (frame in camera) != (frame in fixed)]
            self.timing = Timing.of(stamps, arrivals, tf_arrivals.stamps_at(arrivals, between))
        if self.timing.fault:
            self.warn(self.timing.fault)
        poses = map(self.camera_pose, self.stamps[:: 1 + len(stamps) // 100])
        try:
            self._optics.check_stance(self.frame_id, [pose for pose in poses if pose is not None])
        except VidrecError as error:
            self.misfit = self.misfit or str(error)

    def _calibrate(self, stamp_ns: int, width: int, height: int) -> Camera | None:
        if self.misfit or not self._calibrations:
            return None
        key = self._calibration_at(stamp_ns), width, height
        if key not in self._cameras:
            try:
                self._cameras[key] = self._optics.camera(self.tf, self._calibrations[key[0]], width, height)
                self.why_uncalibrated = ""
            except VidrecError as error:
                self._cameras[key] = None
                self._refuse_calibration(str(error))
        return self._cameras[key]

    def _refuse_calibration(self, cause: str) -> None:
        self.why_uncalibrated = self._why_no_camera = cause
        self.warn(f"no metric poses: {cause}")

    def _camera(self, stamp_ns: int, image: Array) -> Camera | None:
        return self._calibrate(stamp_ns, image.shape[1], image.shape[0])

    def _decoders(self) -> Iterator[Decoder]:
        messages = (message for file in self.files for message in read_messages(file, self.warn, self.image_topic.name))
        if not self.image_topic.video:
            return (partial(_decode, message) for message in messages)
        return (partial(_decode_picture, it) for it in _by_stamp(_pictures(messages), sorted(self.image_topic.stamps)))


def _decode(message: Message) -> Array:
    if (fields := message.parse()) is None:
        raise VidrecError("the message is damaged; record it again")
    return pixels_of(fields)


def _decode_picture(picture: Picture | None) -> Array:
    if picture is None:
        raise VidrecError(NO_PICTURE)
    return pixels_of(picture)


def _pictures(messages: Iterator[Message]) -> Iterator[Any]:
    stream = ImageStream()
    for fields in filter(None, map(Message.parse, messages)):
        yield from stream.unpack(fields)
    yield from stream.flush()


def _by_stamp(pictures: Iterator[Picture], stamps: list[int]) -> Iterator[Picture | None]:
    """None for each message that gave no picture, so that the rest keep their numbers."""
    picture = next(pictures, None)
    for stamp in stamps:
        while picture and stamp_of(picture) < stamp:
            picture = next(pictures, None)
        if picture and stamp_of(picture) == stamp:
            yield picture
            picture = next(pictures, None)
        else:
            yield None
