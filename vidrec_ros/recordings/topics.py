"""Choosing a bag's camera among its topics."""

from __future__ import annotations

import re
from array import array
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from vidrec_ros.errors import VidrecError
from vidrec_ros.recordings.depth_topics import OFF, depth_topics
from vidrec_ros.recordings.images import encoding_of, is_depth
from vidrec_ros.recordings.streams import IMAGE_KINDS, TRANSPORTS, ImageStream, codec_of, with_header, without_transport
from vidrec_ros.tf.buffer import frame_name, stamp_of

INFO_KIND = "sensor_msgs/msg/CameraInfo"
_NOT_THE_CAMERA = re.compile(r"(^|[/_])(depth(?!_cam)|disparity|infra(red)?\d*|ir\d*|debug)($|[/_])", re.IGNORECASE)
_VIEWER_DEPTH = re.compile(r"/Depth_\d+/image/data$")  # RealSense Viewer calls its encoding mono16
PROBE_EVERY = 30  # images: a camera may start with black frames


@dataclass
class Topic:
    """What one pass over a bag keeps of a topic."""

    name: str
    kind: str
    count: int = 0
    frame_id: str = ""
    stamps: array = field(default_factory=lambda: array("q"))  # of every image
    arrivals: array = field(default_factory=lambda: array("q"))  # of every image
    calibrations: list[Any] = field(default_factory=list)  # each that is new
    encoding: str = ""
    depth: bool = False
    video: bool = False
    colour: bool = False
    size: tuple[int, int] | None = None  # width and height of the first image that can be decoded

    @property
    def camera_name(self) -> str:
        return without_transport(self.name).lstrip("/")

    @property
    def frame_stamps(self) -> Sequence[int]:
        return sorted(self.stamps) if self.video else self.stamps  # B-frames come out of order

    def add_image(self, message: Any, arrival_ns: int, stream: ImageStream) -> None:
        self.arrivals.append(arrival_ns)
        if (message := with_header(message)) is None:  # a damaged message keeps its number
            self.stamps.append(self.stamps[-1] if self.stamps else 0)
            return
        self.stamps.append(stamp_of(message))
        due = self.count <= 2 * PROBE_EVERY if self.video else self.count % PROBE_EVERY == 0  # video allows no gaps
        if self.depth or (self.size and (self.colour or not due)):
            return
        self.frame_id, self.encoding = frame_name(message.header.frame_id), encoding_of(message)
        self.depth, self.video = is_depth(message) or bool(_VIEWER_DEPTH.search(self.name)), bool(codec_of(message))
        with suppress(VidrecError):
            for image in map(stream.decode, stream.unpack(message)):
                self.size = self.size or (image.shape[1], image.shape[0])
                self.colour = bool(np.ptp(image[::8, ::8], axis=2).any())

    def add_calibration(self, message: Any) -> None:
        """Gazebo may put several sensors' on one topic, so a change is one within a frame."""
        frame_id = frame_name(message.header.frame_id)
        earlier = (info for info in reversed(self.calibrations) if frame_name(info.header.frame_id) == frame_id)
        if (last := next(earlier, None)) is None or _values(message) != _values(last):
            self.frame_id = frame_id
            self.calibrations.append(message)


def _values(info: Any) -> tuple[Any, ...]:
    matrices = b"".join(matrix.tobytes() for matrix in (info.k, info.d, info.r, info.p))
    return matrices, info.width, info.height, info.binning_x, info.binning_y, str(info.roi), info.distortion_model


def choose_image_topic(topics: list[Topic], requested: str) -> Topic:
    """Both colour and a camera's name speak for a topic. Where they disagree, the user chooses."""

    def rank(topic: Topic) -> tuple[int, ...]:
        return not topic.depth, topic.colour + (not _is_other_sensor(topic)), topic.size is not None

    images = [topic for topic in topics if topic.kind in IMAGE_KINDS]
    if not images:
        raise VidrecError(f"has no image topic, only {_names(topics)}; record the camera's image topic too")
    if requested:
        images = [_named(images, requested, "--image-topic")]
    best = [topic for topic in images if rank(topic) == max(map(rank, images))]
    if best[0].depth:
        raise VidrecError(f"{_names(best)} holds depth; record or choose the colour camera's topic")
    if len({topic.camera_name for topic in best}) > 1:
        raise VidrecError(f"has several cameras: {_names(best)}; choose one with --image-topic")
    return max(best, key=lambda topic: (topic.count, -len(topic.name)))


def choose_info_topic(topics: list[Topic], image: Topic, requested: str) -> Topic | None:
    """The topic beside the image's, else one with the image's frame, else the only camera's."""
    infos = [topic for topic in topics if topic.calibrations]
    if requested:
        return _named(infos, requested, "--camera-info-topic")
    beside = image.camera_name.rpartition("/")[0]
    places = (beside, f"{beside.removesuffix('/image')}/info")  # the second is RealSense Viewer's
    near = [topic for topic in infos if topic.camera_name.rpartition("/")[0] in places]
    same_frame = [topic for topic in infos if topic.frame_id and topic.frame_id == image.frame_id]
    alone = len({topic.camera_name for topic in topics if topic.kind in IMAGE_KINDS}) == 1
    alike = [topic for topic in infos if _is_other_sensor(topic) == _is_other_sensor(image)]
    unplaced = [topic for topic in alike if alone and not (topic.frame_id and image.frame_id)]
    siblings = [topic for topic in near if topic.name.rpartition("/")[2] == "camera_info"]
    found = siblings or [topic for topic in near if topic in same_frame] or same_frame or unplaced
    if len({_values(topic.calibrations[0]) for topic in found}) > 1:
        raise VidrecError(f"has several calibrations: {_names(found)}; choose one with --camera-info-topic")
    return found[0] if found else None


def choose_depth_topic(topics: list[Topic], image: Topic, requested: str) -> Topic | None:
    if requested == OFF:
        return None
    depths = [topic for topic in topics if topic.depth or (topic.encoding == "mono16" and topic is not image)]
    by_name = {f"/{topic.name.lstrip('/')}": topic for topic in depths}
    found = next((by_name[name] for name in depth_topics(image.name, requested) if name in by_name), None)
    if requested and found is None:
        raise VidrecError(f"has no such depth topic as {requested}; for --depth-topic it has {_names(depths)}")
    return found


def _is_other_sensor(topic: Topic) -> bool:
    return bool(_NOT_THE_CAMERA.search(topic.name))


def _names(topics: list[Topic]) -> str:
    return ", ".join(sorted(topic.name for topic in topics)) or "nothing"


def _named(topics: list[Topic], name: str, option: str) -> Topic:
    for wanted in (name.strip("/"), *(f"{name.strip('/')}/{transport}" for transport in TRANSPORTS)):
        for topic in topics:
            if topic.name.lstrip("/") == wanted:
                return topic
    raise VidrecError(f"has no such topic as {name}; for {option} it has {_names(topics)}")
