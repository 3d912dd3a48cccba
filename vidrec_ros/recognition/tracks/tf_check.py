"""Whether the images and TF tell of the same motion. A driver that hangs may repeat itself under new stamps."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable, Sequence

import cv2
import numpy as np

from vidrec_ros.geometry import Array, Box, turn_between, unit
from vidrec_ros.recognition.tracks.changes import thumbnail
from vidrec_ros.recognition.tracks.motion import Moment, by_tf, common_points

# Motion is an angle: what it does to the sight of something at arm's length.
ARMS_LENGTH = 0.5
STILL, FAR = 0.002, 0.02
NOISE = 6  # levels of a thumbnail
QUORUM, FEWEST = 0.7, 12  # the share and the number of the room's trajectories that speak for the camera
LATE_NS = 300_000_000  # by which wrong stamps may make one stop before the other
BASELINE_NS = 300_000_000
CROSSWISE = 0.04  # the share of its parallax by which the room may stray from where TF sends it

Gauge = Callable[[Moment, Moment], float]  # NaN if it cannot tell


class Stall:
    """One source stands still while the other moves. That holds until it moves again, even if both stop."""

    def __init__(self, own: Gauge, other: Gauge) -> None:
        self._own, self._other = own, other
        self._anchor: Moment | None = None
        self._stopped_ns = -math.inf
        self._missed_ns: int | None = None  # when the other last got far ahead

    def holds(self, now: Moment) -> bool:
        stamp = now.frame.stamp_ns
        if self._anchor is None:
            self._anchor = now
        elif self._own(self._anchor, now) > STILL:
            self._anchor, self._stopped_ns, self._missed_ns = now, stamp, None
        elif (ahead := self._other(self._anchor, now)) > FAR:
            self._anchor, self._missed_ns = now, stamp
        elif math.isnan(ahead):
            self._anchor = now
        if self._missed_ns is None:
            return False
        return self._missed_ns - self._stopped_ns > LATE_NS or stamp - self._missed_ns < LATE_NS


class TfCheck:
    def __init__(self) -> None:
        self.fault = ""
        self._objects: Sequence[Box] = ()
        self._recent: deque[Moment] = deque()
        self._image_stall, self._tf_stall = Stall(_image_change, _tf_motion), Stall(_tf_motion, self._room_motion)

    def update(self, now: Moment, objects: Sequence[Box]) -> None:
        """What moves within the `objects`' boxes says nothing about the camera."""
        self._objects = objects
        if now.frame.fixed_from_camera is None or now.frame.camera_is_fixed:
            return
        self._recent.append(now)
        while len(self._recent) > 2 and now.frame.stamp_ns - self._recent[1].frame.stamp_ns > BASELINE_NS:
            self._recent.popleft()
        image_stalls, tf_stalls = self._image_stall.holds(now), self._tf_stall.holds(now)
        if image_stalls:
            self.fault = "the image stands still while TF moves; check the camera's driver"
        elif tf_stalls:
            self.fault = "TF stands still while the image moves; check the robot's driver"
        else:
            self.fault = ""

    def room_agrees(self) -> bool:
        """Whether the room has lately moved as TF says. If so, an object that strays has moved itself."""
        old, new = self._recent[0], self._recent[-1]
        before, after = self._room_points(old, new)
        if (motion := by_tf(old.frame, new.frame, 1.0)) is None or len(before) < FEWEST:
            return False
        turned, seen = unit(old.frame.lens.rays(before)) @ motion[:3, :3].T, unit(new.frame.lens.rays(after))
        crosswise = np.abs(np.sum(unit(np.cross(turned, 1000 * motion[:3, 3])) * seen, 1))
        return bool(np.median(crosswise) < STILL + CROSSWISE * np.median(np.linalg.norm(seen - turned, axis=1)))

    def _room_points(self, old: Moment, new: Moment) -> tuple[Array, Array]:
        before, after = common_points(old.tracks, new.tracks)
        free = ~np.any([np.zeros(len(after), bool), *(box.contains(after) for box in self._objects)], 0)
        return before[free], after[free]

    def _room_motion(self, old: Moment, new: Moment) -> float:
        before, after = self._room_points(old, new)
        if len(before) < FEWEST:
            return math.nan
        return float(np.quantile(np.linalg.norm(after - before, axis=1), 1 - QUORUM)) / new.frame.lens.focal


def _tf_motion(old: Moment, new: Moment) -> float:
    motion = by_tf(old.frame, new.frame, ARMS_LENGTH)
    return math.nan if motion is None else turn_between(np.eye(4), motion) + float(np.linalg.norm(motion[:3, 3]))


def _image_change(old: Moment, new: Moment) -> float:
    return math.inf if cv2.norm(thumbnail(old.frame), thumbnail(new.frame), cv2.NORM_INF) > NOISE else 0.0
