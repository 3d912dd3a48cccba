"""Which depth message goes with a frame, and how it becomes the frame's depth, for bags and for live topics."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from vidrec_ros.errors import VidrecError
from vidrec_ros.frame import Frame
from vidrec_ros.geometry import Array, Pose, turn_between
from vidrec_ros.recordings.depth_topics import info_topic_of, without_depth_transport
from vidrec_ros.recordings.optics import Optics
from vidrec_ros.recordings.registration import Imager, Registration, registration_between
from vidrec_ros.settings import SourceSettings
from vidrec_ros.tf.buffer import CAMERA_BODY_RADIUS, TransformBuffer, frame_name

MAX_SKEW_NS = 8_000_000  # a wrist at 0.25 m/s moves 2 mm in this time
MAX_TURN = math.radians(20)  # between two sensors of one camera
OUT_OF_STEP = f"its stamps are not within {MAX_SKEW_NS // 10**6} ms of the images'; synchronise them in the driver"


def is_same_moment(skew_ns: Any, image_period_ns: float) -> Any:
    """Whether depth that is stamped this far from an image is that image's, and not its neighbour's."""
    return abs(skew_ns) < min(MAX_SKEW_NS, image_period_ns / 2)


class DepthAligner:
    """For the messages of one depth topic."""

    def __init__(self, source: SourceSettings, tf: TransformBuffer, topic: str) -> None:
        self._source, self._tf, self._topic = source, tf, topic
        self.how = ""  # what was done to the last image

    def attach(self, frame: Frame, image_frame_id: str, metres: Array, header: Any, infos: Sequence[Any]) -> Frame:
        """The frame with this depth, or an error that says why not. `infos` are the depth's, the newest last."""
        frame_id = frame_name(header.frame_id)
        if not ((frame_id and frame.frame_id) or self._source.depth_topic):
            raise VidrecError("a frame_id is empty, so nothing says that it is aligned; if it is, set depth_topic")
        same_place = frame_id in (image_frame_id, frame.frame_id) or not (frame_id and frame.frame_id)
        own = SourceSettings(
            rectified=self._source.rectified and same_place, trust_camera_info=self._source.trust_camera_info
        )
        optics = Optics(own, without_depth_transport(self._topic), frame_id)
        info = optics.own(self._tf, infos)[-1] if infos else None
        try:
            registration = self._registration_of(frame, metres, optics, info)
        except VidrecError:
            if not (same_place and metres.shape == frame.image.shape[:2]):  # aligned depth needs no calibration
                raise
            self.how = "aligned"
            return replace(frame, depth=metres)
        if same_place:
            depth = registration.resampled(metres)
            self.how = "aligned" if depth is metres else "resampled"
        else:
            depth = registration.moved(metres, self._mounting(frame, optics.frame(self._tf, info)))
            self.how = "registered through TF"
        return replace(frame, depth=depth)

    def _registration_of(self, frame: Frame, metres: Array, optics: Optics, info: Any) -> Registration:
        if frame.camera is None:
            raise VidrecError("it must be registered, and the colour camera has no calibration")
        if info is None:
            raise VidrecError(f"it must be registered, and nothing has come on {info_topic_of(self._topic)}")
        size = metres.shape[::-1]
        depth = Imager(optics.camera(self._tf, info, *size), *size)
        colour = Imager(frame.camera, *frame.image.shape[1::-1])
        return registration_between(depth, colour)

    def _mounting(self, frame: Frame, depth_frame: str) -> Pose:
        """colour_from_depth."""
        pose = self._tf.lookup(frame.frame_id, depth_frame, frame.stamp_ns)
        distance, turn = math.hypot(*pose[:3, 3]), turn_between(pose, np.eye(4))
        if distance > CAMERA_BODY_RADIUS or turn > MAX_TURN:
            apart = f"{distance:.2f} m and {math.degrees(turn):.0f}° from {frame.frame_id!r}"
            raise VidrecError(f"its frame {depth_frame!r} is {apart}, so it seems to be another camera's")
        return pose
