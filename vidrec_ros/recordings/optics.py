"""Which TF frame and which calibration are an image topic's own, for bags and for live topics."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from vidrec_ros.errors import VidrecError
from vidrec_ros.geometry import BODY_FROM_OPTICAL, Camera, Pose, turn_between
from vidrec_ros.recordings.camera_info import is_rectified, read_camera
from vidrec_ros.settings import SourceSettings
from vidrec_ros.tf.buffer import CAMERA_BODY_RADIUS, TransformBuffer, frame_name

SAME_AXES, SAME_PLACE = math.radians(3), 0.001
LEVEL = math.sin(math.radians(10))
_OTHER_SENSORS = {"depth", "infra", "infrared", "ir", "imu", "gyro", "accel"}


@dataclass(frozen=True)
class Optics:
    source: SourceSettings
    topic: str  # of the images
    frame_id: str  # as the images give it

    def frame(self, tf: TransformBuffer, info: Any) -> str:
        """The frame with z forward. Gazebo and usb_cam often name the camera's body, which has x forward."""
        if self.source.optical_frame or _is_named_optical(self.frame_id):
            return frame_name(self.source.optical_frame) or self.frame_id
        if not (found := _optical_frames_of(tf, self.frame_id)):
            if self.frame_id.lower().endswith("link"):
                raise body_frame(self.frame_id, "its name")
            return self.frame_id
        if info is not None and _frame_of(info) in found:
            return _frame_of(info)
        first, *others = self._likeliest(list(found))
        if any(math.dist(found[first][:3, 3], found[other][:3, 3]) > SAME_PLACE for other in others):
            raise VidrecError(
                f"the images' frame {self.frame_id!r} is a body frame, with x forward, and has several optical frames; "
                f"set optical_frame to one of {', '.join([first, *others])}"
            )
        return first

    def check_stance(self, frame: str, fixed_from_camera: Sequence[Pose]) -> None:
        """Refuse a frame that mostly stands as a body does, with y level and z not down.

        A camera that looks straight up stands so too, as does a level one on its side. An optical name allows those.
        """
        low, high = (LEVEL, math.sqrt(1 - LEVEL**2)) if _is_named_optical(frame) else (-LEVEL, math.inf)
        upright = sum(abs(pose[2, 1]) < LEVEL and low < pose[2, 2] < high for pose in fixed_from_camera)
        if upright > len(fixed_from_camera) / 2 and not self.source.optical_frame:
            raise body_frame(frame, "how it stands")

    def own(self, tf: TransformBuffer, infos: Sequence[Any]) -> list[Any]:
        """Where sensors share a topic, this one's messages."""
        return [info for info in infos if self._is_own(tf, info)] or list(infos)

    def camera(self, tf: TransformBuffer, info: Any, width: int, height: int) -> Camera:
        source = self.source
        if not (source.trust_camera_info or source.camera_info_topic or self._is_own(tf, info)):
            raise VidrecError(
                f"camera_info is of the frame {_frame_of(info)!r} and the images of {self.frame_id!r}, so it seems to "
                "be another sensor's; use this camera's own, or set trust_camera_info"
            )
        return read_camera(info, width, height, source.rectified or is_rectified(self.topic), source.trust_camera_info)

    def _is_own(self, tf: TransformBuffer, info: Any) -> bool:
        theirs, ours = _frame_of(info), self.frame_id
        if not ours or theirs in ("", ours, frame_name(self.source.optical_frame)):
            return True
        return ours in _optical_frames_of(tf, theirs) or theirs in self._likeliest(list(_optical_frames_of(tf, ours)))

    def _likeliest(self, frames: list[str]) -> list[str]:
        """Those whose names fit the topic's best."""
        words = _words(self.topic)
        ranks = {frame: (-len(_words(frame) & _OTHER_SENSORS - words), len(_words(frame) & words)) for frame in frames}
        return sorted(frame for frame in frames if ranks[frame] == max(ranks.values()))


def body_frame(frame: str, evidence: str) -> VidrecError:
    return VidrecError(
        f"by {evidence}, the images' frame {frame!r} is a body frame, with x forward; publish an optical frame below "
        f"it, with a roll and a yaw of -90°, or if its z does look forward, set optical_frame to {frame!r}"
    )


def _optical_frames_of(tf: TransformBuffer, body: str) -> dict[str, Pose]:
    """body_from_optical, of the frames that are turned as its optical frame would be, below it or at its place."""
    found, root = {}, tf.chain(body)[-1]
    for frame in tf.frames - {body}:
        chain = tf.chain(frame)
        if body not in chain and not (_is_named_optical(frame) and chain[-1] == root):
            continue
        pose = tf.find(body, frame, tf.newest(body, frame) or 0)
        reach = CAMERA_BODY_RADIUS if body in chain else SAME_PLACE
        if (
            pose is not None
            and np.linalg.norm(pose[:3, 3]) < reach
            and turn_between(pose, BODY_FROM_OPTICAL) < SAME_AXES
        ):
            found[frame] = pose
    return found


def _frame_of(message: Any) -> str:
    return frame_name(message.header.frame_id)


def _is_named_optical(frame: str) -> bool:
    return "optical" in frame.lower()


def _words(name: str) -> set[str]:
    return set(re.findall("[a-z]+", name.lower().replace("rgb", "color")))
