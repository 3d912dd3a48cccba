"""Choosing a bag's camera among its topics."""

from __future__ import annotations

import re
from array import array
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from vidrec_ros.errors import VidrecError
from vidrec_ros.recordings.images import decode_image, encoding_of, is_depth
from vidrec_ros.tf.buffer import frame_name, stamp_of

IMAGE_KINDS = ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage")
INFO_KIND = "sensor_msgs/msg/CameraInfo"
_NOT_THE_CAMERA = re.compile(r"(^|[/_])(depth(?!_cam)|disparity|infra(red)?\d*|ir\d*|debug)($|[/_])", re.IGNORECASE)


@dataclass
class Topic:
    """What one pass over a bag keeps of a topic."""

    name: str
    kind: str
    count: int = 0
    frame_id: str = ""
    stamps: array = field(default_factory=lambda: array("q"))  # of every image, or of each new calibration
    calibrations: list[Any] = field(default_factory=list)
    encoding: str = ""
    depth: bool = False
    colour: bool = False
    size: tuple[int, int] | None = None  # width and height of the first image that can be decoded

    def add_image(self, message: Any) -> None:
        if message is None:  # a damaged message keeps its number
            self.stamps.append(self.stamps[-1] if self.stamps else 0)
            return
        self.stamps.append(stamp_of(message))
        if self.depth or (self.size and (self.colour or self.count % 30)):  # a camera may start with black frames
            return
        self.frame_id, self.encoding = frame_name(message.header.frame_id), encoding_of(message)
        self.depth = is_depth(message)
        try:
            image = decode_image(message)
        except VidrecError:
            return
        self.size = self.size or (image.shape[1], image.shape[0])
        self.colour = bool(np.ptp(image[::8, ::8], axis=2).any())

    def add_calibration(self, message: Any) -> None:
        if not (self.calibrations and _values(message) == _values(self.calibrations[-1])):
            self.frame_id = frame_name(message.header.frame_id)
            self.stamps.append(stamp_of(message))
            self.calibrations.append(message)


def _values(info: Any) -> tuple[Any, ...]:
    matrices = b"".join(matrix.tobytes() for matrix in (info.k, info.d, info.r, info.p))
    return matrices, info.width, info.height, info.binning_x, info.binning_y, str(info.roi), info.distortion_model


def choose_image_topic(topics: list[Topic], requested: str) -> Topic:
    """Both colour and a camera's name speak for a topic. Where they disagree, the user chooses."""

    def rank(topic: Topic) -> tuple[int, ...]:
        return not topic.depth, topic.colour + (not _NOT_THE_CAMERA.search(topic.name)), topic.size is not None

    images = [topic for topic in topics if topic.kind in IMAGE_KINDS]
    if not images:
        raise VidrecError(f"has no image topic, only {_names(topics)}; record the camera's image topic too")
    if requested:
        images = [_named(images, requested, "--image-topic")]
    best = [topic for topic in images if rank(topic) == max(map(rank, images))]
    if best[0].depth:
        raise VidrecError(f"{_names(best)} holds depth; record or choose the colour camera's topic")
    if len({_camera_name(topic) for topic in best}) > 1:
        raise VidrecError(f"has several cameras: {_names(best)}; choose one with --image-topic")
    return max(best, key=lambda topic: (topic.count, -len(topic.name)))


def choose_info_topic(topics: list[Topic], image: Topic, requested: str) -> Topic | None:
    """The topic beside the image's, else one with the image's frame, else the only camera's."""
    infos = [topic for topic in topics if topic.calibrations]
    if requested:
        return _named(infos, requested, "--camera-info-topic")
    beside = _camera_name(image).rpartition("/")[0]
    near = [topic for topic in infos if _camera_name(topic).rpartition("/")[0] == beside]
    same_frame = [topic for topic in infos if topic.frame_id == image.frame_id]
    alone = len({_camera_name(topic) for topic in topics if topic.kind in IMAGE_KINDS}) == 1
    unplaced = [topic for topic in infos if alone and not (topic.frame_id and image.frame_id)]
    siblings = [topic for topic in near if topic.name.rpartition("/")[2] == "camera_info"]
    found = siblings or [topic for topic in near if topic in same_frame] or same_frame or unplaced
    if len({_values(topic.calibrations[0]) for topic in found}) > 1:
        raise VidrecError(f"has several calibrations: {_names(found)}; choose one with --camera-info-topic")
    return found[0] if found else None


def _camera_name(topic: Topic) -> str:
    return topic.name.lstrip("/").removesuffix("/compressed")


def _names(topics: list[Topic]) -> str:
    return ", ".join(sorted(topic.name for topic in topics)) or "nothing"


def _named(topics: list[Topic], name: str, option: str) -> Topic:
    for wanted in (name.strip("/"), f"{name.strip('/')}/compressed"):
        for topic in topics:
            if topic.name.lstrip("/") == wanted:
                return topic
    raise VidrecError(f"has no such topic as {name}; for {option} it has {_names(topics)}")
