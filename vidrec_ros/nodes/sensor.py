"""What the recognizer has heard of its camera besides the images: its calibration, and how its stamps run."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np

from vidrec_ros.errors import VidrecError
from vidrec_ros.frame import Frame
from vidrec_ros.geometry import Camera, Pose
from vidrec_ros.recordings.optics import Optics
from vidrec_ros.recordings.timing import Timing
from vidrec_ros.tf.buffer import TransformBuffer, TransformError

MAX_SENSORS = 8  # that share one camera_info topic
TIMED_IMAGES = 15


class Sensor:
    def __init__(self, tf: TransformBuffer) -> None:
        self._tf = tf
        self.infos: list[Any] = []  # the newest of each frame, and of all the last
        self._stance: tuple[str, Pose] | None = None  # the camera's frame, and its last known pose
        self._arrivals: deque[tuple[int, int, float]] = deque(maxlen=TIMED_IMAGES)  # as Timing takes them

    @property
    def has_info(self) -> bool:
        return bool(self.infos)

    def add_infos(self, infos: Iterable[Any]) -> None:
        for info in infos:
            # One without a frame could be any sensor's, so it and they replace each other.
            others = [it for it in self.infos if len({"", it.header.frame_id, info.header.frame_id}) == 3]
            self.infos = [*others, info][-MAX_SENSORS:]

    def add_arrival(self, stamp_ns: int, now_ns: int, camera: str, requested_frame: str) -> None:
        """Call it when TF has just been read."""
        if self._arrivals and self._arrivals[-1][0] == stamp_ns:
            return
        tf_stamp = None
        with suppress(TransformError):
            tf_stamp = self._tf.newest(self._tf.fixed_frame(camera, requested_frame), camera)
        self._arrivals.append((stamp_ns, now_ns, math.nan if tf_stamp is None else tf_stamp))

    def forget_arrivals(self) -> None:
        self._arrivals.clear()

    def frame_id(self, optics: Optics) -> str:
        """The optical frame. Where there is none, `camera` says so."""
        with suppress(VidrecError):
            return optics.frame(self._tf, self._info(optics))
        return optics.frame_id

    def camera(self, optics: Optics, frame: Frame) -> Camera:
        info = self._info(optics)
        optical_frame = optics.frame(self._tf, info)
        if frame.fixed_from_camera is not None:
            self._stance = optical_frame, frame.fixed_from_camera
        if self._stance and self._stance[0] == optical_frame:  # a body frame stays one while TF is late
            optics.check_stance(optical_frame, [self._stance[1]])
        return optics.camera(self._tf, info, *frame.image.shape[1::-1])

    def doubt(self, frame: Frame, fixed_frame: str) -> str:
        """Why TF at this frame's stamp may not be where the camera was."""
        if not (fixed_frame and self._arrivals):
            return ""
        timing = Timing.of(*map(np.array, zip(*self._arrivals, strict=True)))
        return timing.doubt(self._tf, fixed_frame, frame.frame_id, frame.stamp_ns)

    def _info(self, optics: Optics) -> Any:
        return optics.own(self._tf, self.infos)[-1] if self.infos else None
